"""Text shortening and number formats that every layer shares."""

from collections.abc import Mapping
from typing import Any, Protocol

from flowboard.i18n import tr


class Spend(Protocol):
    @property
    def tokens(self) -> int: ...
    @property
    def cost(self) -> float: ...
    @property
    def estimated(self) -> bool: ...
    @property
    def unpriced(self) -> bool: ...
    @property
    def unreported(self) -> tuple[str, ...] | None: ...


def clip(text: str, most: int) -> str:
    return text if len(text) <= most else text[: most - 1].rstrip() + "…"


def both_ends(text: str, most: int) -> str:
    """A long text without its middle. A question or a command's conclusion may stand last."""
    if len(text) <= most:
        return text
    half = most // 2
    return f"{text[:half]}\n[{len(text) - 2 * half:,} characters are left out here.]\n{text[-half:]}"


def one_line(text: str, most: int | None = None) -> str:
    """Collapse white space. With `most`, also clip, and read only the start of a long text."""
    if most is None:
        return " ".join(text.split())
    return clip(" ".join(text.lstrip()[: most * 8].split()), most)


def plural(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"


def duration(seconds: float) -> str:
    if seconds < 9.95:
        return f"{seconds:.1f}s"
    minutes, rest = divmod(round(seconds), 60)
    if minutes >= 60:
        return f"{minutes // 60}h{minutes % 60:02}m"
    return f"{minutes}m{rest:02}s" if minutes else f"{rest}s"


def count(number: float, /) -> str:
    if number < 1000:
        return f"{number:.0f}"
    if number < 999_500:
        return f"{number / 1000:.1f}k" if number < 9950 else f"{number / 1000:.0f}k"
    return f"{number / 1e6:.1f}M"


def money(amount: float, /) -> str:
    if 0 < amount < 0.00005:
        return "<$0.0001"
    return f"${amount:.4f}" if 0 < amount < 0.01 else f"${amount:.2f}"


def has_spend(usage: Spend) -> bool:
    """An outside agent may report a cost and no tokens, or neither."""
    return bool(usage.tokens or usage.cost or usage.unreported)


def tokens(usage: Spend) -> str:
    if "tokens" in (usage.unreported or ()):
        return _at_least(count(usage.tokens)) if usage.tokens else tr("unknown")
    return _marked(count(usage.tokens), usage)


def cost(usage: Spend) -> str:
    if "cost" in (usage.unreported or ()):
        return _at_least(money(usage.cost)) if usage.cost else tr("unknown")
    if usage.unpriced:
        return f">{money(usage.cost)}" if usage.cost else tr("not measured")
    return _marked(money(usage.cost), usage)


def narrow(figure: str) -> str:
    """For a column that has no room for the words."""
    return figure.replace(_at_least(""), "≥")


def spend_json(fields: Mapping[str, Any]) -> dict[str, Any]:
    """A usage's fields for JSON. An unreported figure is null, or a lower bound if a part is known."""
    shown = dict(fields)
    unreported = shown.pop("unreported", None)
    if not unreported:
        return shown
    counts = [name for name in ("input", "output", "cached", "tokens") if name in shown]
    for measure, names in (("cost", ["cost"]), ("tokens", counts)):
        if measure in unreported and not any(shown[name] for name in names):
            shown |= dict.fromkeys(names)
    return shown | {"unreported": list(unreported)}


def possibly_billed(held: Spend) -> str:
    price = f" ({money(held.cost)})" if held.cost else ""
    return tr("{tokens} more tokens{price} possibly billed", tokens=count(held.tokens), price=price)


def _at_least(figure: str) -> str:
    return tr("at least {figure}", figure=figure)


def _marked(figure: str, usage: Spend) -> str:
    return f"~{figure}" if usage.estimated else figure
