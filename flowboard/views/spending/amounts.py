"""Caps as people type them into a form: `$5`, `2,000,000`, `500k`."""

import re
import unicodedata
from collections.abc import Mapping

from flowboard.domain.errors import InputError
from flowboard.domain.settings import Budget
from flowboard.i18n import tr

_AMOUNT = re.compile(r"\$? ?([1-9]\d{0,2}(?:[,_ ]\d{3})+|\d*)(\.\d+)? ?([km万]?)")
_TIMES = {"": 1, "k": 1_000, "万": 10_000, "m": 1_000_000}
_LARGEST = 1e12


def amount(text: str, name: str, *, multiples: bool = False) -> float | None:
    """None for an empty field. Only with `multiples` is `30m` a number: as minutes it would be misread."""
    typed = unicodedata.normalize("NFKC", text).strip().lower()
    if not typed:
        return None
    found = _AMOUNT.fullmatch(typed)
    if found and (found[1] or found[2]) and (multiples or not found[3]):
        value = float(re.sub(r"\D", "", found[1]) + (found[2] or "")) * _TIMES[found[3]]
        if 0 < value <= _LARGEST:
            return value
    example = "500k" if multiples else "2.5"
    raise InputError(
        tr(
            "{name}: '{text}' is not a number above zero, such as {example}.",
            name=name,
            text=text,
            example=example,
        )
    )


def whole(text: str, name: str, most: int = int(_LARGEST)) -> int | None:
    value = amount(text, name, multiples=True)
    if value is not None and (abs(value - round(value)) > 1e-6 or not 1 <= value <= most):
        raise InputError(tr("{name}: give a whole number from 1 to {most:,}.", name=name, most=most))
    return None if value is None else round(value)


def budget_of(typed: Mapping[str, str]) -> Budget:
    """Only the caps that were filled in are set."""
    caps = {
        "cost": amount(typed.get("cost", ""), tr("Cost")),
        "tokens": whole(typed.get("tokens", ""), tr("Tokens")),
        "minutes": amount(typed.get("minutes", ""), tr("Minutes")),
    }
    return Budget.model_validate({name: cap for name, cap in caps.items() if cap is not None})


def typed_form(cap: float | None) -> str:
    return "" if cap is None else f"{cap:,.10g}"
