"""The line at the foot of the screen, with what it could become above it."""

import asyncio
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, ClassVar

from textual import on, work
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal, Vertical
from textual.screen import ModalScreen
from textual.widgets import Input, Static

from flowboard.domain.errors import InputError
from flowboard.i18n import tr
from flowboard.screens.commands.catalogue import parse
from flowboard.screens.commands.completion import Completion, completions, named_action
from flowboard.screens.keyboard.bursts import BurstRules
from flowboard.screens.keys import Action, hint
from flowboard.screens.widgets.dialogs import LineInput
from flowboard.screens.widgets.lines import Bar
from flowboard.store.runs import list_runs
from flowboard.views.spans import Line, Span, by_rank, fitted, notice, said, spread, width_of

_MAX_ROWS = 8


class CommandLine(BurstRules, ModalScreen[str | None]):
    """Returns the line to run."""

    DEFAULT_CSS = """
    CommandLine { background: transparent; }
    CommandLine Vertical { dock: bottom; height: auto; background: $surface; border-top: solid $primary; }
    CommandLine Horizontal { height: 1; background: $panel; }
    CommandLine Static { width: auto; padding: 0 1; color: $text-primary; text-style: bold; }
    CommandLine Input, CommandLine Input:focus {
        width: 1fr; background: $panel; background-tint: transparent;
    }
    """
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("escape,ctrl+c", "dismiss(None)", priority=True),
        Binding("tab", "complete(1)", priority=True),
        Binding("shift+tab", "complete(-1)", priority=True),
        Binding("up", "arrow(-1)"),
        Binding("down", "arrow(1)"),
    ]

    def __init__(
        self,
        project: Path,
        actions: Sequence[Action[Any]],
        offered: Sequence[Action[Any]],
        history: Sequence[str],
        text: str = "",
        problem: str = "",
    ) -> None:
        """Only the `offered` actions are suggested. The others run by their whole name, and say why not."""
        super().__init__()
        self._project, self._actions, self._offered, self._history = project, actions, offered, history
        self._typed, self._problem = text, problem
        self._runs: list[str] = []
        self._found = completions(text, offered, ())
        self._chosen: int | None = None  # the completion that is in the field
        self._recalled = 0  # how far back in the history the field is
        self._input = LineInput(text, compact=True, select_on_focus=False)
        self._list = Bar(self._lines, "completions")

    def submit_decides(self) -> bool:
        parsed = parse(self._input.value)
        return not (parsed and parsed[0].only_looks)

    def compose(self) -> ComposeResult:
        yield Vertical(self._list, Horizontal(Static(":"), self._input))

    @work
    async def on_mount(self) -> None:
        self._input.action_end()
        with suppress(InputError, OSError):
            self._runs = [run.id for run in await asyncio.to_thread(list_runs, self._project)]
        if self._chosen is None:
            self._suggest()

    @on(Input.Changed)
    def _changed(self) -> None:
        if self._input.value != self._typed:
            self._problem = ""
        self._typed, self._recalled = self._input.value, 0
        self._suggest()

    def _suggest(self) -> None:
        self._found, self._chosen = completions(self._input.value, self._offered, self._runs), None
        self._list.redraw()

    def _put(self, text: str) -> None:
        self._problem = ""
        with self._input.prevent(Input.Changed):
            self._input.value = text
        # In a template, the cursor goes to the first blank.
        self._input.cursor_position = text.find('""') + 1 or len(text)

    def action_complete(self, by: int) -> None:
        if not self._found:
            return
        if self._chosen is None:
            skips_itself = self._found[0].line.strip() == self._input.value.strip()
            self._chosen = 0 if skips_itself or by < 0 else -1
        self._chosen = (self._chosen + by) % len(self._found)
        self._put(self._found[self._chosen].line)
        if len(self._found) == 1:  # nothing to cycle through, so the next Tab goes on to the argument
            self._suggest()
        self._list.redraw()

    def action_arrow(self, by: int) -> None:
        """Up goes back through the lines that start with what was typed. Down goes through the list."""
        if self._chosen is not None or (by > 0 and not self._recalled):
            self.action_complete(by)
            return
        lines = [self._typed, *(line for line in reversed(self._history) if line.startswith(self._typed))]
        self._recalled = max(0, min(self._recalled - by, len(lines) - 1))
        self._put(lines[self._recalled])
        self._suggest()

    def action_take(self, index: int) -> None:
        self._put(self._found[index].line)
        self._suggest()
        if self._found and self._found[0].ready:
            self._submitted()

    def _guess(self) -> Completion | None:
        """What Enter takes, if the line is not a whole command or name."""
        line = self._input.value
        if not line.strip() or parse(line) or named_action(line, self._actions):
            return None
        return next(iter(self._found), None)

    @on(Input.Submitted)
    def _submitted(self) -> None:
        guess = self._guess()
        if guess and not guess.ready:
            self._put(guess.line)
            self._suggest()
        else:
            self.dismiss((guess.line if guess else self._input.value).strip() or None)

    def _lines(self, width: int) -> list[Line]:
        current = 0 if self._guess() else self._chosen
        rows = max(1, min(_MAX_ROWS, self.app.size.height - 8))
        first = max(0, (current or 0) - rows + 1)
        shown = self._found[first : first + rows]
        column = min(width // 2, max((width_of([said(each.shown)]) for each in shown), default=0) + 2)
        lines = [_row(each, at, at == current, column, width) for at, each in enumerate(shown, first)]
        keys = [("tab", tr("complete")), ("↑", tr("history")), ("enter", tr("run")), ("esc", tr("cancel"))]
        footer = by_rank([(0, hint(key, label, "")) for key, label in keys], width)
        count = [Span(f"{first + len(shown)}/{len(self._found)}", "muted")] if len(self._found) > rows else []
        problem = notice(self._problem, "bad", width, 4) if self._problem else []
        return [*lines, *problem, spread(footer, count, width)]


def _row(completion: Completion, index: int, current: bool, column: int, width: int) -> Line:
    link = f"take({index})"
    name = fitted([said(completion.shown, "strong accent" if current else "strong", link)], column)
    key = [Span(" " + tr("key {key}", key=completion.key), "muted", link)] if completion.key else []
    left = [Span("▸ " if current else "  ", "accent"), *name, said(completion.help, "", link)]
    return spread(left, key, width)
