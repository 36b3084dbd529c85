"""The shared widgets, each on an otherwise empty screen."""

from contextlib import asynccontextmanager

from textual.screen import Screen

from flowboard.screens.widgets.dialogs import TextDialog
from flowboard.screens.widgets.lines import Rows
from flowboard.screens.widgets.search_bar import SearchBar
from flowboard.views.spans import Span
from tests.support.boards import seated


@asynccontextmanager
async def showing(project, screen, callback=None):
    async with seated(project, None, size=(60, 12)) as seat:
        await seat.app.push_screen(screen, callback)
        yield seat


async def test_a_paste_of_several_lines_becomes_one_line(project):
    answers = []
    async with showing(project, TextDialog("Message"), answers.append) as seat:
        await seat.type("one\ntwo\r\n三")
        await seat.press("enter")
        await seat.until(lambda: answers)
    assert answers == ["one two 三"]


async def test_the_search_bar_is_the_last_line_and_leaves_the_screen_visible(project):
    async with showing(project, SearchBar("Filter", "", lambda text: None)) as seat:
        await seat.shows("Filter")
        assert "Filter" in seat.lines[-1] and "esc clear" in seat.lines[-1]
        assert seat.screen.styles.background.is_transparent


async def test_the_scrollbar_follows_a_list_that_grows_and_shrinks(project):
    names = ["row 0"]
    rows = Rows("rows", lambda: len(names), lambda index, width: [Span(names[index] + ".")])

    def scrollbar():
        bar = rows.vertical_scrollbar
        return rows.show_vertical_scrollbar and (bar.window_virtual_size, bar.position)

    async with showing(project, Screen()) as seat:
        await seat.screen.mount(rows)
        await seat.shows("row 0.")
        names[:] = [f"row {number}" for number in range(100)]
        rows.move_to(99)
        await seat.shows("row 90.", "row 99.")
        await seat.until(lambda: scrollbar() == (100, 90))
        del names[50:]
        rows.redraw()
        await seat.shows("row 40.", "row 49.")
        await seat.until(lambda: scrollbar() == (50, 40))
        del names[3:]
        rows.redraw()
        await seat.shows("row 0.", "row 2.")
        await seat.until(lambda: not scrollbar())
