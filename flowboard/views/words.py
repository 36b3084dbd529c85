"""Glyphs and formats for figures and statuses. Imports nothing heavy."""

import re
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from flowboard.config.known_keys import known_keys
from flowboard.domain import words
from flowboard.domain.messages.terms import term
from flowboard.domain.words import Spend as Spend
from flowboard.domain.words import clip as clip
from flowboard.domain.words import cost as cost
from flowboard.domain.words import count as count
from flowboard.domain.words import duration as duration
from flowboard.domain.words import has_spend as has_spend
from flowboard.domain.words import money as money
from flowboard.domain.words import narrow as narrow
from flowboard.domain.words import plural as plural
from flowboard.domain.words import tokens as tokens
from flowboard.i18n import deferred, is_english, tr

if TYPE_CHECKING:
    from flowboard.domain.graph.spec import NodeSpec
    from flowboard.domain.settings import Checkout
    from flowboard.domain.state import RunState

# Shown in place of `accepted`.
FAIL = "verdict: fail"  # English: a term
NO_VERDICT = "no verdict"  # English: a term
OVERRULED = "accepted anyway"  # English: a term
UNDONE = "undone"

GLYPHS = {
    "pending": "○",
    "ready": "◌",
    "running": "◐",
    "waiting": "?",
    "completed": "⚑",
    "accepted": "✓",
    "rejected": "⊘",
    "failed": "✗",
    "cancelled": "■",
    "superseded": "↷",
    "skipped": "–",
    "won": "★",
    "lost": "·",
    **dict.fromkeys(("in check", "in review", "finished", "applying", "undoing"), "◑"),  # English: terms
    FAIL: "✗",
    NO_VERDICT: "!",
    OVERRULED: "!",
    UNDONE: "↶",
}
RUN_GLYPHS = {
    "active": "▶",
    "paused": "‖",
    "completed": "✓",
    "stopped": "■",
    "failed": "✗",
    "interrupted": "!",
}

# Control codes, line and direction overrides, and lone surrogates: none may reach a terminal.
_UNPRINTABLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(text: str) -> str:
    """The text with every control code made visible. Line feeds and tabs stay."""

    def visible(match: re.Match[str]) -> str:
        code = ord(match[0])
        return chr(0x2400 + code) if code < 0x20 else f"\\u{code:04x}"

    return _UNPRINTABLE.sub(visible, text.replace("\r\n", "\n"))


def safe_text(text: str) -> str:
    """For a pipe, a file or the clipboard: without keys, and printable but for CRLF."""
    return "\r\n".join(map(printable, known_keys().text(text).split("\r\n")))


def not_for_git(patch: str) -> str:  # English: it goes to a file or a pipe
    """A patch in which something is hidden. Once it is indented, `git apply` refuses it."""
    lines = "".join(f"  {line}\n" for line in patch.removesuffix("\n").split("\n"))
    return f"A key or a control code is hidden in this diff, so it cannot be applied.\n{lines}"


def one_line(text: str, most: int = 160) -> str:
    return words.one_line(text, most)


def counted(number: int, status: str) -> str:
    return tr("{number} {status}", number=number, status=term(status))


def aligned(text: str, width: int) -> str:
    """`str.rjust` in terminal cells."""
    if text.isascii():
        return text.rjust(width)
    from rich.cells import cell_len

    return " " * (width - cell_len(text)) + text


def age(seconds: float) -> str:
    for unit, length in (("d", 86_400), ("h", 3600), ("m", 60)):
        if seconds >= length:
            return f"{int(seconds // length)}{unit}"
    return tr("now")


def place_name(place: "Checkout") -> str:
    return (
        tr("{folder}, on {branch}", folder=place.folder, branch=place.branch)
        if place.branch
        else place.folder
    )


def policy(spec: "NodeSpec") -> str:
    """How the node's result is judged."""
    accept = spec.accept
    if isinstance(accept, str):
        return term(accept)
    stages = []
    if accept.run:
        stages.append(tr("`{command}` passes", command=accept.run))
    if accept.review:
        stages.append(tr("the role {role} passes it", role=accept.review))
    condition = tr(" and ").join(stages)
    if accept.then:
        return tr("if {condition}, then {judge}", condition=condition, judge=term(accept.then))
    return tr("if {condition}", condition=condition)


def shown_status(state: "RunState", alive: bool) -> str:
    """A run is not complete while one of its changes is being applied or undone."""
    from flowboard.views.results.outcomes import unfinished_changes

    status = state.status
    if status == "completed" and unfinished_changes(state):
        status = "active"
    return "interrupted" if status == "active" and not alive else status


def stored_text(message: Mapping[str, Any]) -> str:
    """The sentence of a message from JSON, marked."""

    def word() -> str:
        if is_english():
            return str(message["reason"])
        from flowboard.domain.messages.wording import worded

        return worded(message["code"], message["params"]) or str(message["reason"])

    return deferred(word)


def interrupted_advice(run_id: str) -> str:
    from flowboard.domain.messages.actions import NextAction
    from flowboard.domain.messages.wording import sentence, with_advice

    return with_advice(sentence("next_interrupted"), NextAction("resume", run_id), "terminal")
