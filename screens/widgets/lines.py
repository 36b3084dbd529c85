"""Widgets on Textual's Line API: they draw only the lines in view, and repaint only those that changed."""

from collections.abc import Callable, Sequence
from itertools import groupby
from typing import ClassVar

from rich.cells import cell_len
from rich.segment import Segment
from rich.style import Style
from textual import events
from textual.binding import Binding, BindingType
from textual.content import Content
from textual.geometry import Region, Size
from textual.message import Message
from textual.scroll_view import ScrollView
from textual.strip import Strip
from textual.style import Style as TextStyle
from textual.widget import Widget

from flowboard.i18n import mark, tr
from flowboard.screens.themes import Palette, palette_of
from flowboard.views.spans import Line, Span, said

CANNOT_DRAW = mark("cannot draw this")


def strip_of(line: Line, width: int, palette: Palette, base: Style) -> Strip:
    """Adjacent spans of one style become one segment, because each segment is costly in Textual."""
    segments = []
    for (names, link), spans in groupby((span for span in line if span.text), lambda span: span[1:]):
        segments.append(Segment("".join([span.text for span in spans]), palette.style(base, names, link)))
    return Strip(segments).adjust_cell_length(width, base)


def _palette(widget: Widget) -> Palette:
    return palette_of(widget.app.current_theme, widget.app.no_color)


def safely(draw: Callable[[], list[Line]]) -> list[Line]:
    """Show an error in place of the lines that raised it, so that the rest of the screen still works."""
    try:
        return draw()
    except Exception as error:
        return [[said(CANNOT_DRAW + f": {error!r}", "bad")]]


async def follow_link(widget: Widget, event: events.Click) -> bool:
    """Run the action of the link that was clicked. Returns whether there was one."""
    link = event.style.meta.get("link")
    if link:
        await widget.screen.run_action(link)
    return bool(link)


class Bar(Widget):
    """A few lines that do not scroll. It is as high as `draw(width)` makes it."""

    ALLOW_SELECT = False
    DEFAULT_CSS = "Bar { height: 1; padding: 0 1; }"

    def __init__(self, draw: Callable[[int], list[Line]], id: str) -> None:
        super().__init__(id=id)
        self._draw = draw
        self._lines: list[Line] | None = None

    def redraw(self) -> None:
        lines = safely(lambda: self._draw((self.outer_size.width or self.app.size.width) - 2))
        if lines != self._lines:
            self._lines = lines
            self.styles.height = len(lines)
            self.refresh()

    def on_mount(self) -> None:
        self.redraw()

    def on_resize(self) -> None:
        self.redraw()

    def render_line(self, y: int) -> Strip:
        lines = self._lines or []
        return strip_of(lines[y] if y < len(lines) else [], self.size.width, _palette(self), self.rich_style)

    async def on_click(self, event: events.Click) -> None:
        await follow_link(self, event)


class Lines(ScrollView, can_focus=True, inherit_bindings=False):
    """Any number of lines under a fixed heading, with a cursor. A subclass supplies the lines."""

    ALLOW_SELECT = False
    DEFAULT_CSS = """
    Lines {
        overflow-x: hidden; background: $background; padding-left: 1;
        border: round $foreground 25%; border-title-color: $foreground; border-subtitle-color: $text-muted;
        scrollbar-size-vertical: 1; scrollbar-gutter: stable;
        scrollbar-background: $background; scrollbar-color: $foreground 25%;
        &:focus { border: round $primary; }
    }
    """
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("up,k", "step(-1)", show=False),
        Binding("down,j", "step(1)", show=False),
        Binding("pageup,ctrl+u", "page(-1)", show=False),
        Binding("pagedown,ctrl+d", "page(1)", show=False),
        Binding("home,g", "edge(False)", show=False),
        Binding("end,G", "edge(True)", show=False),
    ]

    class Chosen(Message):
        """The line under the cursor was clicked twice."""

    class Resized(Message):
        """For an owner whose lines depend on the width."""

    def __init__(self, id: str) -> None:
        super().__init__(id=id)
        self.cursor = 0
        self._heading: list[Line] = []
        self._line_cache: dict[int, Line] = {}  # by index, since the last `redraw`
        self._painted: dict[int, tuple[Line, str]] = {}  # by screen row

    def count(self) -> int:
        raise NotImplementedError

    def line(self, index: int, width: int) -> Line:
        raise NotImplementedError

    def heading(self, width: int) -> Sequence[Line]:
        return ()

    def moved(self) -> None:
        """The person has moved the cursor."""

    def ground(self, index: int) -> str:
        """The background style of a line."""
        if index != self.cursor:
            return ""
        return "cursor" if self.has_focus else "resting"

    @property
    def inner_width(self) -> int:
        return self.scrollable_content_region.width

    @property
    def page(self) -> int:
        return max(1, self.size.height - len(self._heading))

    def redraw(self, *, reveal: bool = False) -> None:
        """Call this when the lines may have changed. With `reveal`, the cursor is brought into view."""
        width, count = self.inner_width, self.count()
        self._line_cache.clear()
        self._heading = safely(lambda: list(self.heading(width)))
        self.cursor = max(0, min(self.cursor, count - 1))
        self.virtual_size = Size(0, count + len(self._heading))
        self.scroll_y = min(self.scroll_y, self.max_scroll_y)
        top = self.scroll_offset.y
        if reveal and self.size.height and not top <= self.cursor < top + self.page:
            top = self.cursor if self.cursor < top else self.cursor - self.page + 1
            self.scroll_to(y=top, animate=False, force=True)
            return
        changed = [y for y in range(self.size.height) if self._painted.get(y) != self._row_at(y, width)]
        if changed:
            self.refresh(*(Region(0, y, width, 1) for y in changed))

    def watch_show_vertical_scrollbar(self) -> None:
        # Textual does not move a hidden scrollbar, and `redraw` may scroll before the layout shows it.
        self.vertical_scrollbar.position = self.scroll_y

    def render_lines(self, crop: Region) -> list[Strip]:
        # Computed once for all the lines of this paint.
        self._paint_context = self.inner_width, _palette(self), self.rich_style
        return super().render_lines(crop)

    def render_line(self, y: int) -> Strip:
        width, palette, base = self._paint_context
        line, background = self._painted[y] = self._row_at(y, width)
        return strip_of(line, width, palette, palette.style(base, background))

    def _row_at(self, y: int, width: int) -> tuple[Line, str]:
        if y < len(self._heading):
            return self._heading[y], ""
        index = self.scroll_offset.y + y - len(self._heading)
        if index >= self.count():
            return [Span("")], ""
        if index not in self._line_cache:
            self._line_cache[index] = safely(lambda: [self.line(index, width)])[0]
        return self._line_cache[index], self.ground(index)

    def move_to(self, index: int) -> None:
        self.cursor = max(0, min(index, self.count() - 1))
        self.moved()
        self.redraw(reveal=True)

    def action_step(self, by: int) -> None:
        self.move_to(self.cursor + by)

    def action_page(self, by: int) -> None:
        self.move_to(self.cursor + by * self.page)

    def action_edge(self, end: bool) -> None:
        self.move_to(self.count() if end else 0)

    def on_resize(self) -> None:
        self.redraw(reveal=True)
        self.post_message(self.Resized())

    async def on_click(self, event: events.Click) -> None:
        offset = event.get_content_offset(self)
        if await follow_link(self, event) or offset is None or offset.y < len(self._heading):
            return
        index = self.scroll_offset.y + offset.y - len(self._heading)
        if index < self.count():
            self.move_to(index)
            if event.chain == 2:
                self.post_message(self.Chosen())


class Rows(Lines):
    """Lines that are supplied by callbacks instead of a subclass."""

    def __init__(
        self,
        id: str,
        count: Callable[[], int],
        line: Callable[[int, int], Line],
        heading: Callable[[int], Sequence[Line]] = lambda width: (),
        moved: Callable[[], None] = lambda: None,
    ) -> None:
        super().__init__(id)
        self._count, self._line, self._draw_heading, self._moved = count, line, heading, moved

    def count(self) -> int:
        return self._count()

    def line(self, index: int, width: int) -> Line:
        return self._line(index, width)

    def heading(self, width: int) -> Sequence[Line]:
        return self._draw_heading(width)

    def moved(self) -> None:
        self._moved()


def redraw(*widgets: Bar | Lines) -> None:
    for widget in widgets:
        widget.redraw()


def tab_title(names: Sequence[str], current: str, action: str, width: int) -> Content:
    """Tabs for a border. A click runs `action` with the name. If narrow, only the current shows."""
    shown = names if sum(cell_len(tr(name)) + 2 for name in names) + 6 <= width else [current]
    tabs = []
    for name in shown:
        style = "bold $primary reverse" if name == current else "$foreground 66%"
        tab = Content.styled(f" {tr(name)} ", style)
        tabs.append(tab.stylize(TextStyle.from_meta({"link": f"{action}({name!r})"})))
    return Content("").join(tabs)
