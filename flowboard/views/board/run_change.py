"""The page with a run's whole change."""

from flowboard.domain.errors import InputError, listed
from flowboard.domain.state import RunState
from flowboard.store.folder import RunFolder
from flowboard.views.board.inspector.blocks import Block, separated
from flowboard.views.board.inspector.result import file_blocks
from flowboard.views.outcomes import destination, unfinished_message
from flowboard.views.run_diff import run_diff, unapplied
from flowboard.views.words import plural


def change_version(state: RunState) -> object:
    """A value that stays equal while the page need not be rebuilt."""
    return [node.change for node in state.nodes.values() if node.change], unapplied(state)


def run_change_blocks(state: RunState, folder: RunFolder) -> list[Block]:
    """Reads files, so call it in a thread."""
    try:
        files = run_diff(state, folder)
    except (InputError, OSError) as error:
        return [Block(body=f"The change cannot be read: {error}", style="bad")]
    total = f"{plural(len(files), 'file')} changed" if files else "Nothing is changed"
    notes = [Block(body=f"{total} {'on' if state.settings.branch else 'in'} {destination(state)}.")]
    if waiting := unapplied(state):
        notes.append(Block(body=f"Not applied yet, and left out: {listed(waiting)}.", style="warn"))
    if undone := [node.id for node in state.nodes.values() if node.undone]:
        notes.append(Block(body=f"Undone, and left out: {listed(undone)}.", style="warn"))
    if unfinished := unfinished_message(state):
        notes.append(Block(body=unfinished.text, style="warn"))
    notes += [Block(body=f"{file.path}: {file.note}.", style="warn") for file in files if file.note]
    return separated(notes, file_blocks([(file.path, file.patch) for file in files]))
