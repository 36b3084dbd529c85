"""The page with a run's whole change."""

from flowboard.domain.errors import InputError, listed
from flowboard.domain.state import RunState
from flowboard.i18n import tr, trn
from flowboard.store.folder import RunFolder
from flowboard.views.board.inspector.blocks import Block, separated
from flowboard.views.board.inspector.result import file_blocks
from flowboard.views.outcomes import unfinished_message
from flowboard.views.run_diff import run_diff, unapplied


def change_version(state: RunState) -> object:
    """A value that stays equal while the page need not be rebuilt."""
    return [node.change for node in state.nodes.values() if node.change], unapplied(state)


def run_change_blocks(state: RunState, folder: RunFolder) -> list[Block]:
    """Reads files, so call it in a thread."""
    try:
        files = run_diff(state, folder)
    except (InputError, OSError) as error:
        return [Block(body=tr("The change cannot be read: {error}", error=str(error)), style="bad")]
    total = trn("{n} file changed", "{n} files changed", len(files)) if files else tr("Nothing is changed")
    if state.settings.branch:
        notes = [Block(body=tr("{total} on the branch {branch}.", total=total, branch=state.settings.branch))]
    else:
        notes = [Block(body=tr("{total} in the project.", total=total))]
    if waiting := unapplied(state):
        notes.append(
            Block(body=tr("Not applied yet, and left out: {nodes}.", nodes=listed(waiting)), style="warn")
        )
    if undone := [node.id for node in state.nodes.values() if node.undone]:
        notes.append(Block(body=tr("Undone, and left out: {nodes}.", nodes=listed(undone)), style="warn"))
    if unfinished := unfinished_message(state):
        notes.append(Block(body=unfinished.text, style="warn"))
    notes += [
        Block(body=tr("{file}: {note}.", file=file.path, note=file.note), style="warn")
        for file in files
        if file.note
    ]
    return separated(notes, file_blocks([(file.path, file.patch) for file in files]))
