"""The read-only keys, which the live board and a replay share."""

import asyncio

from flowboard.i18n import mark, tr
from flowboard.screens.board.navigator import VIEWS
from flowboard.screens.board.screen import Board
from flowboard.screens.keys import Action, KeySection
from flowboard.views.board.inspector.blocks import as_plain_text

LOOKING: KeySection[Board] = KeySection("View")
TAKING: KeySection[Board] = KeySection("Export")
_EXPORTED = {
    "json": mark("every node's result, for a program"),
    "csv": mark("a row for each node, or for each item of a batch"),
    "mermaid": mark("the graph, as a diagram"),
    "html": mark("one page to share, which needs no other file"),
    "markdown": mark("the report"),
    "patch": mark("the run's whole change, for git apply"),
    "docx": mark("the report for Word, with footnotes"),
    "xlsx": mark("the rows of csv, for Excel"),
    "graph": mark("its nodes as a graph file, to run again"),
}


def _choose_label(board: Board) -> str:
    if board.inspecting:
        block = board.inspector.block
        if block and block.key:
            return tr("fold")
        return tr("go to") if block and block.goes_to else ""
    row = board.navigator.row
    if row is None:
        return ""
    return tr("fold") if row.members else tr("inspect")


@LOOKING.key("enter", _choose_label)
def choose(board: Board) -> None:
    """Inspect the node, fold a task or tool call, or follow a name."""
    block, row = board.inspector.block, board.navigator.row
    if not board.inspecting and row and row.members:
        fold(board)
    elif not board.inspecting:
        board.inspect(True)
    elif block and block.goes_to:
        board.go_to(*block.goes_to)
    else:
        board.inspector.fold()


def _attempt_with_change(board: Board) -> int:
    """The one in the inspector, or else the latest that changed files. 0 if there is none."""
    attempts = board.node.attempts[: board.inspector.attempt] if board.node else ()
    return next((each.number for each in reversed(attempts) if each.result and each.result.change), 0)


@LOOKING.key("d", "review", _attempt_with_change, pinned=True)
async def review_change(board: Board) -> None:
    """Review the node's change, and comment on its lines."""
    from flowboard.screens.diff.opening import review

    if board.node and (attempt := _attempt_with_change(board)):
        await review(board, board.node.id, attempt)
    else:
        board.notify(tr("Select a node that has changed files. D shows the whole run's change."))


def _can_go_back(board: Board) -> bool:
    return board.inspecting or board.navigator.choices.filtering or bool(board.navigator.choices.marks)


@LOOKING.key(
    "escape", lambda board: tr("back") if board.inspecting else tr("clear"), _can_go_back, pinned=True
)
def back(board: Board) -> None:
    """Clear the search, marks or filter, or leave the inspector."""
    choices = board.navigator.choices
    if board.inspecting and board.inspector.needle:
        board.inspector.search("")
    elif board.inspecting:
        board.inspect(False)
    elif choices.marks:
        choices.marks.clear()
    elif choices.filtering:
        choices.text, choices.faults = "", False
        if node := board.node:
            board.go_to(node.id)


@LOOKING.key("tab shift+tab")
def other_pane(board: Board) -> None:
    """Go to the other pane."""
    board.inspect(not board.inspecting)


def _view_action(number: int, view: str) -> Action[Board]:
    def show(board: Board) -> None:
        board.action_view(view)

    about = f"Show the {view.lower()}"  # English: the help looks it up
    return Action(str(number), LOOKING.title, show, id=f"view_{view.lower()}", about=about)


LOOKING.extend(_view_action(number, view) for number, view in enumerate(VIEWS, 1))


@LOOKING.key("v", lambda board: "" if board.inspecting else tr("view"))
def next_view(board: Board) -> None:
    """Show the next view."""
    board.action_view(VIEWS[(VIEWS.index(board.navigator.view) + 1) % len(VIEWS)])


@LOOKING.key("]", "page", lambda board: board.inspector.subject)
def next_page(board: Board) -> None:
    """Turn to the inspector's next page."""
    turn_page(board, 1)


@LOOKING.key("[")
def previous_page(board: Board) -> None:
    """Turn to the inspector's previous page."""
    turn_page(board, -1)


def turn_page(board: Board, by: int) -> None:
    if subject := board.inspector.subject:
        board.inspector.tab = subject.tabs[(subject.tabs.index(subject.tab) + by) % len(subject.tabs)]


def _has_history(board: Board) -> bool:
    return board.node is not None and len(board.node.attempts) > 1


@LOOKING.key(",", lambda board: tr("earlier") if board.inspecting else "", _has_history)
def earlier_attempt(board: Board) -> None:
    """Inspect the attempt before."""
    _change_attempt(board, -1)


@LOOKING.key(".", applies=_has_history)
def later_attempt(board: Board) -> None:
    """Inspect the attempt after."""
    _change_attempt(board, 1)


def _change_attempt(board: Board, by: int) -> None:
    node = board.node
    if node and node.attempts:
        number = max(1, (board.inspector.attempt or len(node.attempts)) + by)
        board.following = False
        board.inspector.attempt = number if number < len(node.attempts) else None


@LOOKING.key("/", lambda board: tr("search") if board.inspecting else tr("filter"))
async def find(board: Board) -> None:
    """Filter the nodes and events, or search the inspector's page."""
    from flowboard.screens.widgets.search_bar import SearchBar

    inspecting, choices = board.inspecting, board.navigator.choices

    def typed(text: str) -> None:
        if inspecting:
            board.inspector.search(text)
        else:
            board.following = False
            board.navigator.filter(text)
        board.flush()

    label, value = (tr("search"), board.inspector.needle) if inspecting else (tr("filter"), choices.text)
    await board.ask(SearchBar(label, value, typed))


@LOOKING.key("f", lambda board: tr("failures") if board.board_model.causes else "")
def failures_only(board: Board) -> None:
    """Show only what failed, was rejected or was cancelled."""
    board.navigator.choices.faults ^= True
    board.following = False


@LOOKING.key("z")
def fold(board: Board) -> None:
    """Fold or unfold."""
    row = board.navigator.row
    if board.inspecting:
        board.inspector.fold()
    elif row and row.members:
        board.action_fold(row.key)
    elif row and row.under:
        board.action_fold(row.under)


@LOOKING.key("Z")
def fold_all(board: Board) -> None:
    """Fold or unfold everything."""
    if board.inspecting:
        return board.inspector.fold_all()
    rows = [row for row in board.navigator.graph.rows if row.members]
    tasks = [row for row in rows if row.kind == "task"] or rows
    board.navigator.choices.folds = {row.key: not any(task.folded for task in tasks) for row in tasks}
    board.following = False
    return None


@TAKING.key("R", "report", lambda board: board.state.status == "completed", pinned=True)
async def read_report(board: Board) -> None:
    """Read the run's result."""
    from flowboard.screens.report import ReportScreen

    await board.ask(ReportScreen(board.state.copy(), board.board_model.folder, board.ask_again))


@TAKING.key("D", "diff", lambda board: board.board_model.has_changes, pinned=True)
async def show_run_diff(board: Board) -> None:
    """Show the whole run's change, by file."""
    from flowboard.screens.diff.opening import review

    await review(board)


@TAKING.key("y", lambda board: tr("copy") if board.inspecting else "")
async def copy_page(board: Board) -> None:
    """Copy the inspector's page to the clipboard, also over SSH."""
    text = await _page_text(board)
    board.app.copy_to_clipboard(text.encode("utf-8", "backslashreplace").decode())
    board.notify(tr("Sent {count:,} characters to the terminal's clipboard.", count=len(text)))


@TAKING.key("w", lambda board: tr("save") if board.inspecting else "")
async def save_page(board: Board) -> None:
    """Save the inspector's page to a file."""
    if subject := board.inspector.subject:
        name = f"{subject.node.id if subject.node else 'task'}-{subject.tab.lower()}.txt"
        await _save(board, tr("Save this page"), name, await _page_text(board))


@TAKING.key("E")
async def export_run(board: Board) -> None:
    """Export the run as HTML, Word, Excel, Markdown, JSON, CSV, Mermaid, a patch or a graph file."""
    from flowboard.screens.widgets.dialogs import Choice, ChoiceDialog
    from flowboard.views.export.formats import FORMATS, OFFICE_FORMATS, export, export_office

    endings = FORMATS | OFFICE_FORMATS
    offered = [name for name in _EXPORTED if name != "patch" or board.board_model.has_changes]
    choices = [Choice(str(number), name, _EXPORTED[name]) for number, name in enumerate(offered, 1)]
    chosen = await board.ask(ChoiceDialog(tr("Export the run as"), choices))
    if chosen is not None:
        form = choices[chosen].label
        text: str | bytes
        if form in OFFICE_FORMATS:
            text = await asyncio.to_thread(export_office, board.state.copy(), form)
        else:
            text = await asyncio.to_thread(export, board.state.copy(), board.board_model.folder, form)
        errors = "surrogateescape" if form == "patch" else "backslashreplace"  # a patch keeps every byte
        await _save(board, tr("Export the run"), f"{board.state.id}{endings[form][0]}", text, errors)


async def _page_text(board: Board) -> str:
    await board.inspector.current.wait()
    return await asyncio.to_thread(as_plain_text, board.inspector.blocks)


async def _save(
    board: Board, title: str, name: str, text: str | bytes, errors: str = "backslashreplace"
) -> None:
    from flowboard.screens.saving import save_new
    from flowboard.screens.widgets.form import Field, FormDialog

    form = FormDialog(
        title,
        [Field("file", tr("File"), name)],
        lambda given: save_new(given["file"], text, errors),
        tr("Save"),
    )
    if path := await board.ask(form):
        board.notify(tr("Saved {path}", path=path))
