"""The keys that move through a change, and change nothing."""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from typing import TYPE_CHECKING

from flowboard.i18n import tr
from flowboard.screens.diff.pane import Place
from flowboard.screens.keys import KeySection
from flowboard.views.diff.comments import WHOLE_FILE

if TYPE_CHECKING:
    from flowboard.screens.diff.screen import DiffScreen

MOVING: KeySection["DiffScreen"] = KeySection("Move")
LOOKING: KeySection["DiffScreen"] = KeySection("View")
LEAVING: KeySection["DiffScreen"] = KeySection("General")


def _jump(screen: "DiffScreen", places: Sequence[Place], by: int) -> None:
    here = screen.pane.place
    index = bisect_right(places, here) if by > 0 else bisect_left(places, here) - 1
    if 0 <= index < len(places):
        screen.pane.go_to(places[index])
    else:
        screen.notify(tr("That was the last.") if by > 0 else tr("That was the first."), timeout=1.5)


def _files_or_hits(screen: "DiffScreen") -> Sequence[Place]:
    if screen.pane.needle:
        return screen.pane.hits
    return [(index, WHOLE_FILE) for index in range(len(screen.files))]


@MOVING.key("] right l", "hunk", lambda screen: screen.files, pinned=True)
def next_hunk(screen: "DiffScreen") -> None:
    """Go to the next hunk."""
    _jump(screen, screen.pane.laid_out.stops, 1)


@MOVING.key("[ left h", applies=lambda screen: screen.files)
def previous_hunk(screen: "DiffScreen") -> None:
    """Go to the previous hunk."""
    _jump(screen, screen.pane.laid_out.stops, -1)


def _next_label(screen: "DiffScreen") -> str:
    if screen.pane.needle:
        return tr("next hit")
    return tr("next file") if len(screen.files) > 1 else ""


@MOVING.key("n", _next_label)
def next_file(screen: "DiffScreen") -> None:
    """Go to the next file, or the next search hit."""
    _jump(screen, _files_or_hits(screen), 1)


@MOVING.key("N")
def previous_file(screen: "DiffScreen") -> None:
    """Go to the previous file, or the previous search hit."""
    _jump(screen, _files_or_hits(screen), -1)


@MOVING.key("tab shift+tab", "files", lambda screen: screen.file_list.display)
def other_pane(screen: "DiffScreen") -> None:
    """Go to the other pane."""
    to_files = screen.focused is screen.pane and screen.file_list.display
    screen.set_focus(screen.file_list if to_files else screen.pane)


@LOOKING.key("/", "search", lambda screen: screen.files)
async def search(screen: "DiffScreen") -> None:
    """Search the lines and the paths."""
    from flowboard.screens.widgets.search_bar import SearchBar

    pane, start = screen.pane, screen.pane.place

    def typed(text: str) -> None:
        pane.search(text, start)
        screen.acted()

    await screen.ask(SearchBar(tr("search"), pane.needle, typed))


@LOOKING.key("enter z space", applies=lambda screen: screen.file)
def choose(screen: "DiffScreen") -> None:
    """Fold or unfold the file; in the list, go to it."""
    if screen.focused is screen.file_list:
        screen.set_focus(screen.pane)
    elif file := screen.file:
        screen.pane.fold(screen.pane.folded ^ {file.path})


@LOOKING.key("Z", applies=lambda screen: screen.files)
def fold_all(screen: "DiffScreen") -> None:
    """Fold or unfold everything."""
    screen.pane.fold(set() if screen.pane.folded else {file.path for file in screen.files})


@LOOKING.key("y", applies=lambda screen: screen.files)
def copy_diff(screen: "DiffScreen") -> None:
    """Copy the whole diff to the clipboard, also over SSH."""
    text = screen.pane.laid_out.change.patch.decode("utf-8", "backslashreplace")
    screen.app.copy_to_clipboard(text)
    screen.notify(tr("Sent {count:,} characters to the terminal's clipboard.", count=len(text)))


@LEAVING.key("escape", "back", pinned=True)
def back(screen: "DiffScreen") -> None:
    """Clear the selection or the search, or go back."""
    pane = screen.pane
    if pane.range_start is not None:
        pane.range_start = None
    elif pane.needle:
        pane.search("", pane.place)
    else:
        leave(screen)


@LEAVING.key("q")
def leave(screen: "DiffScreen") -> None:
    """Go back; comments are kept."""
    if screen.comments:
        key = "d" if screen.node_id else "D"
        screen.notify(tr("Your comments are kept, and not sent yet. {key} shows them again.", key=key))
    screen.dismiss()
