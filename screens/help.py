"""Every key of a screen, and what the glyphs mean."""

from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import Any, ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType

from flowboard.domain.messages.terms import term
from flowboard.i18n import mark, tr, translated
from flowboard.screens.keys import Action
from flowboard.screens.widgets.dialogs import Dialog
from flowboard.screens.widgets.lines import Rows
from flowboard.views.spans import Line, Span, fitted, wrapped
from flowboard.views.styles import STYLES
from flowboard.views.words import GLYPHS

_TEXT_WIDTH = 63  # what the frame, the scrollbar and the keys leave of 78 cells
_MOVING = {
    "↑ ↓ j k": mark("Move"),
    "pgup pgdn": mark("Move by a page"),
    "g G": mark("Go to the first or the last line"),
}
_MEANINGS = {
    "pending": mark("waits for other nodes"),
    "ready": mark("waits for a slot"),
    "waiting": mark("has asked a question"),
    "completed": mark("needs a verdict, or needs you"),
    "superseded": mark("another node replaces it"),
    "won": mark("the candidate whose result its node has"),
    "lost": mark("a candidate that is not used"),
    "finished": mark("a candidate that waits for its rivals or a pick"),
}
_GUTTER = {
    "◆": mark("needs no other node"),
    "●": mark("needs the results on the lines that reach it"),
    "│": mark("carries results down to the nodes that need them"),
    "├─●": mark("this node needs that line, which goes on to others"),
    "╰─●": mark("this node is the last to need that line"),
    "●▸┤": mark("this node adds its result to the line on its right"),
    "├◂●": mark("this node adds its result to the line on its left"),
    "┊": mark("several lines in one, where there is no room for each"),
    "↑": mark("the selected node waits for this one, at any distance"),
    "↓": mark("this one waits for the selected node"),
}


class HelpDialog(Dialog[None]):
    DEFAULT_CSS = "HelpDialog Rows { width: 78; max-width: 100%; height: 100%; background: $surface; }"
    BINDINGS: ClassVar[list[BindingType]] = [Binding("escape,q,question_mark", "dismiss", "Close")]

    def __init__(self, actions: Sequence[Action[Any]], *, legend: bool = True) -> None:
        super().__init__()
        entries = list(_help([action for action in actions if not action.hidden], legend))[1:]
        self._lines = [line for entry in entries for line in _wrapped(entry)]

    def compose(self) -> ComposeResult:
        rows = Rows("help", lambda: len(self._lines), lambda index, width: fitted(self._lines[index], width))
        rows.border_title, rows.border_subtitle = tr("Keys"), tr("↑ ↓ scroll · esc close")
        yield rows


def _help(actions: Sequence[Action[Any]], legend: bool) -> Iterator[Line]:
    for title, group in groupby(actions, lambda action: action.section):
        yield from _title(tr(title))
        yield from (_entry(action.key, tr(action.help)) for action in group)
    yield from (_entry(key, translated(text)) for key, text in _MOVING.items() if legend or key != "g G")
    if not legend:
        return
    yield from _title(tr("States of a node"))
    for status, glyph in GLYPHS.items():
        text = term(status)
        if status in _MEANINGS:
            text = tr("{status}: {meaning}", status=text, meaning=_MEANINGS[status])
        yield _entry(glyph, text, STYLES.get(status, "muted"))
    yield from _title(tr("The lines of the graph"))
    yield from (_entry(glyphs, translated(meaning), "accent") for glyphs, meaning in _GUTTER.items())


def _wrapped(entry: Line) -> list[Line]:
    """A long text goes on under itself, and not under its key."""
    if len(entry) < 2:
        return [entry]
    key, text = entry
    first, *rest = wrapped(text.text, _TEXT_WIDTH)
    return [[key, Span(first)], *([Span(" " * len(key.text) + line)] for line in rest)]


def _title(text: str) -> list[Line]:
    return [[], [Span(text, "strong")]]


def _entry(key: str, text: str, style: str = "strong accent") -> Line:
    return [Span(f"{key:>9}  ", style), Span(text)]
