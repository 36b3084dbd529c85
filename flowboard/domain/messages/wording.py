"""Fills the catalogue's templates, in the language that is in use. A param is never read as a template."""

from collections.abc import Callable, Mapping
from functools import cache
from string import Formatter
from types import SimpleNamespace
from typing import Any, Literal

from flowboard.domain import words
from flowboard.domain.errors import listed
from flowboard.domain.messages import english
from flowboard.domain.messages.actions import KEYS, TOOLS, NextAction, command_line
from flowboard.domain.messages.terms import term
from flowboard.i18n import tr, translated

# Who reads the words. `plain` proposes no action: in a replay or a form, none could be taken.
Reader = Literal["terminal", "board", "supervisor", "plain"]
# These are only a provider's error, which stays English. So a translation says what it means first.
INTRODUCED = ("provider_auth", "provider_quota")


def sentence(code: str, /, **params: Any) -> str:
    return _fill(_template(code), params)


def title(code: str, params: Mapping[str, Any]) -> str:
    """The title of an inbox item."""
    return _fill(tr(english.TITLES[code]), params)


def worded(code: str, params: Mapping[str, Any]) -> str | None:
    """None if the code is unknown or the params do not fit it, as may be so for a later release's log."""
    try:
        return _fill(_template(code), params)
    except (LookupError, TypeError, ValueError, AttributeError, OverflowError):
        return None


def advice(action: NextAction | None, reader: Reader) -> str:
    """The sentence that proposes the action. It is empty if this reader cannot take it."""
    if action is None:
        return ""
    return named_advice(_advice_name(action), action, reader)


def named_advice(name: str, action: NextAction, reader: Reader) -> str:
    """`advice` in the words of this entry, for an action that has more than one use."""
    template = english.ADVICE.get(name, {}).get(reader)
    if template is None:
        return ""
    fields = {
        "command": command_line(action),
        "key": KEYS.get(action.command),
        "tool": TOOLS.get(action.command),
        "node": action.node,
    }
    return _fill(tr(template), fields)


def with_advice(text: str, action: NextAction | None, reader: Reader, separator: str = " ") -> str:
    proposal = advice(action, reader)
    return f"{text}{separator}{proposal}" if proposal else text


def _template(code: str) -> str:
    return tr(english.TEMPLATES[code], context=code if code in INTRODUCED else "")


def _advice_name(action: NextAction) -> str:
    if action.command == "retry" and action.node is None:
        return "retry_any"
    if action.command == "fork" and "redo" in action.args:
        return "fork_redo"
    return action.command


@cache
def _parsed(template: str) -> list[tuple[str, str | None, str]]:
    return [(literal, name, spec or "") for literal, name, spec, _ in Formatter().parse(template)]


def _fill(template: str, params: Mapping[str, Any]) -> str:
    parts = []
    for literal, name, spec in _parsed(template):
        parts.append(literal)
        if name is not None:
            parts.append(_formatted(params[name], spec))
    return "".join(parts)


def _formatted(value: Any, spec: str) -> str:
    kind, _, argument = spec.partition(" ")
    if kind == "list":
        return translated(listed(map(str, value), int(argument or 5)))
    if kind == "plural":
        return words.plural(value, argument)
    if kind in _FORMATS:
        return _FORMATS[kind](value)
    return format(translated(value) if isinstance(value, str) else value, spec)


def _nested(value: str | Mapping[str, Any]) -> str:
    """A param that is a message itself, or text that has no code."""
    if isinstance(value, str):
        return translated(value)
    text = worded(value["code"], value["params"])
    return translated(value["reason"]) if text is None else text


def _spend(usage: dict[str, Any]) -> words.Spend:
    return SimpleNamespace(**{"unreported": None, **usage})


def _path(names: list[str]) -> str:
    if len(names) >= 12:
        names = [*names[:5], "…", *names[-5:]]
    return " → ".join(names)


_FORMATS: dict[str, Callable[[Any], str]] = {
    "message": _nested,
    "optional": lambda value: f" {_nested(value)}" if value else "",
    "sentences": lambda values: " ".join(map(_nested, values)),
    "term": term,
    "and": lambda values: tr(" and ").join(map(term, values)),
    "or": lambda values: tr(" or ").join(map(term, values)),
    "lines": lambda values: "\n".join(map(_nested, values)),
    "bullets": lambda values: "\n".join(f"- {_nested(value)}" for value in values),
    "path": _path,
    "money": words.money,
    "count": words.count,
    "duration": words.duration,
    "tokens": lambda usage: words.tokens(_spend(usage)),
    "cost": lambda usage: words.cost(_spend(usage)),
}
