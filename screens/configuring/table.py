"""A list with columns that shrink to fit, so that it never scrolls sideways."""

from collections.abc import Sequence
from typing import ClassVar, NamedTuple

from rich.cells import cell_len
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Vertical
from textual.content import Content
from textual.events import Click
from textual.message import Message
from textual.widgets import OptionList, Static

from flowboard.screens.widgets.literal import literal

_GAP = 2
_MARKS = {"✓": "$text-success", "!": "$text-warning", "✗": "$text-error"}


class Row(NamedTuple):
    key: str
    cells: Sequence[str]
    mark: str = ""


class _Options(OptionList):
    BINDINGS: ClassVar[list[BindingType]] = [Binding("enter", "select", "choose", tooltip="Open the row")]

    def action_select(self) -> None:
        self.post_message(Table.Chosen())  # also when the list is empty, which has a menu too

    def on_click(self, event: Click) -> None:
        """A single click only moves the cursor."""
        event.prevent_default()
        index = event.style.meta.get("option")
        if index is not None:
            self.highlighted = index
            if event.chain > 1 or not self.can_focus:
                self.action_select()


class Table(Vertical):
    DEFAULT_CSS = """
    Table > Static { height: 1; color: $text-muted; text-wrap: nowrap; }
    Table > OptionList, Table > OptionList:focus {
        height: 1fr; max-height: 100%; margin: 0; padding: 0; border: none;
        background: transparent; background-tint: transparent; text-wrap: nowrap; text-overflow: ellipsis;
        scrollbar-size-vertical: 1; scrollbar-background: $background; scrollbar-color: $foreground 25%;
    }
    Table > OptionList > .option-list--option-highlighted {
        color: $block-cursor-foreground; background: $block-cursor-background; text-style: none;
    }
    """

    class Chosen(Message):
        pass

    def __init__(self, classes: str = "") -> None:
        super().__init__(classes=classes)
        self.headings: Sequence[str] = ()
        self.rows: Sequence[Row] = ()
        self.options = _Options()
        self._header = Static()

    def compose(self) -> ComposeResult:
        yield self._header
        yield self.options

    @property
    def selected(self) -> str | None:
        index = self.options.highlighted
        return self.rows[index].key if index is not None and index < len(self.rows) else None

    def show(self, headings: Sequence[str], rows: Sequence[Row], select: str | None = None) -> None:
        """The cursor goes to `select`, or else stays on its row."""
        keys = [row.key for row in rows]
        wanted = select if select in keys else self.selected
        self.headings, self.rows = headings, rows
        self._draw(keys.index(wanted) if wanted in keys else 0)

    def on_resize(self) -> None:
        self._draw(self.options.highlighted or 0)

    def _draw(self, cursor: int) -> None:
        mark_width = 2 if any(row.mark for row in self.rows) else 0
        lines = [[literal(" ".join(cell[:300].split())) for cell in row.cells] for row in self.rows]
        widths = self._widths(lines, self.size.width - 1 - mark_width)
        header = " " * mark_width + _joined(list(map(Content, self.headings)), widths)
        self._header.update(header if lines else "")
        marks = (Content.styled(row.mark.ljust(mark_width), _MARKS.get(row.mark, "")) for row in self.rows)
        self.options.set_options(
            mark + _joined(line, widths) for mark, line in zip(marks, lines, strict=True)
        )
        self.options.highlighted = cursor if lines else None

    def _widths(self, lines: list[list[Content]], room: int) -> list[int]:
        widths = [
            max([cell_len(heading), *(line[column].cell_length for line in lines)])
            for column, heading in enumerate(self.headings)
        ]
        while widths and max(widths) > 3 and sum(widths) + _GAP * (len(widths) - 1) > room:
            # The first two columns matter most, so they shrink last.
            column = max(range(len(widths)), key=lambda column: widths[column] * (1 if column < 2 else 2.4))
            widths[column] -= 1
        return widths


def _joined(cells: list[Content], widths: list[int]) -> Content:
    fitted = (
        cell.truncate(width, ellipsis=True, pad=True) for cell, width in zip(cells, widths, strict=True)
    )
    return Content(" " * _GAP).join(fitted)
