"""`/` on a screen that has no search of its own: it goes to the next line that has the text."""

from collections.abc import Callable
from typing import Any, NamedTuple

from textual.containers import ScrollableContainer
from textual.content import Content
from textual.widget import Widget
from textual.widgets import OptionList, Static

from flowboard.i18n import tr
from flowboard.screens.keys import CommonScreen
from flowboard.screens.widgets.lines import Lines
from flowboard.screens.widgets.search_bar import SearchBar
from flowboard.views.spans import text_of

_HIT = "-found"


class _Pane(NamedTuple):
    texts: list[str]
    at: int
    go_to: Callable[[int], None]


def _pane(widget: Widget | None) -> _Pane | None:
    if isinstance(widget, Lines):
        lines = [text_of(widget.line(index, widget.inner_width)) for index in range(widget.count())]
        return _Pane(lines, widget.cursor, widget.move_to)
    if isinstance(widget, OptionList):
        return _of_options(widget)
    if isinstance(widget, ScrollableContainer):
        return _of_blocks(widget)
    return None


def _of_options(options: OptionList) -> _Pane:
    def go_to(index: int) -> None:
        if index < options.option_count:
            options.highlighted = index

    return _Pane([str(option.prompt) for option in options.options], options.highlighted or 0, go_to)


def _of_blocks(page: ScrollableContainer) -> _Pane:
    blocks = [each for each in page.query(Static) if each.display and isinstance(each.content, Content | str)]

    def go_to(index: int) -> None:
        for position, block in enumerate(blocks):
            block.set_class(position == index, _HIT)
        if index >= 0:
            page.scroll_to_widget(blocks[index], animate=False, top=True)

    at = next((index for index, block in enumerate(blocks) if block.has_class(_HIT)), -1)
    return _Pane([str(block.content) for block in blocks], at, go_to)


def _next_hit(pane: _Pane, text: str) -> int | None:
    count = len(pane.texts)
    after = ((pane.at + step) % count for step in range(1, count + 1))
    return next((index for index in after if text.casefold() in pane.texts[index].casefold()), None)


async def search_pane(screen: CommonScreen[Any]) -> None:
    pane = _pane(screen.focused)
    if pane is None or not pane.texts:
        screen.notify(tr("There is nothing to search here."))
        return

    def typed(text: str) -> None:
        screen.searched = text
        hit = _next_hit(pane, text) if text else None
        pane.go_to(pane.at if hit is None else hit)

    await screen.ask(SearchBar(tr("search"), screen.searched, typed))
    if screen.searched and _next_hit(pane, screen.searched) is None:
        screen.notify(tr("Nothing here has '{text}'.", text=screen.searched), severity="warning")
