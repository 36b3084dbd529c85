"""The two things that can be reviewed: one attempt's change, and the run's. These functions read files."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from flowboard.config.known_keys import known_keys
from flowboard.domain.errors import InputError, listed
from flowboard.domain.state import Node, RunState
from flowboard.i18n import tr
from flowboard.store.comments import Drafts
from flowboard.store.folder import RunFolder
from flowboard.views.board.inspector.blocks import stored
from flowboard.views.board.inspector.result import change_status
from flowboard.views.diff.patch import ChangedFile, parse_patch
from flowboard.views.names import names_of
from flowboard.views.results.outcomes import node_warnings, unfinished_message
from flowboard.views.results.run_diff import readable_diff, unapplied
from flowboard.views.spans import Span


@dataclass(frozen=True)
class ShownChange:
    files: Sequence[ChangedFile] = ()
    patch: bytes = b""  # without keys
    writers: Mapping[str, str] = field(default_factory=dict)  # by path: the node that changed it last
    warnings: Mapping[str, str] = field(default_factory=dict)  # by path: why its diff may not be exact
    error: str = ""


def attempt_change(folder: RunFolder, node: Node, number: int) -> ShownChange:
    result = node.attempts[number - 1].result
    assert result is not None and result.change is not None
    path = stored(folder, result.change.patch)
    if isinstance(path, str):
        return _unreadable(path)
    try:
        patch = known_keys().data(path.read_bytes())
        files = parse_patch(patch)
    except (OSError, ValueError) as error:
        return _unreadable(error)
    missing = len(result.change.files) - len(files) - sum(bool(file.old_path) for file in files)
    error_text = ""
    if missing > 0:
        error_text = tr("The stored diff lacks {count} of the files that this change writes.", count=missing)
    return ShownChange(files, patch, {file.path: node.id for file in files}, error=error_text)


def run_change(state: RunState, folder: RunFolder) -> ShownChange:
    try:
        diff = readable_diff(state, folder)
        patch = known_keys().data(diff.patch)
        return ShownChange(parse_patch(patch), patch, diff.writers, diff.notes)
    except (InputError, OSError, ValueError) as error:
        return _unreadable(error)


def _unreadable(error: object) -> ShownChange:
    return ShownChange(error=tr("The change cannot be read: {error}", error=str(error)))


def change_version(state: RunState) -> object:
    """A value that stays equal while the run's change does."""
    return [node.change for node in state.nodes.values() if node.change], unapplied(state)


def run_notes(state: RunState) -> list[Span]:
    """What the run's diff is, and what it leaves out."""
    notes = [Span(tr("This is what the run has applied to the project."), "muted")]
    if branch := state.settings.branch:
        notes = [Span(tr("This is what the run has applied to the branch {branch}.", branch=branch), "muted")]
    if waiting := unapplied(state):
        notes.append(
            Span(
                tr("Not applied yet, and left out: {nodes}.", nodes=listed(names_of(state, waiting))), "warn"
            )
        )
    if undone := [node.id for node in state.nodes.values() if node.undone]:
        notes.append(
            Span(tr("Undone, and left out: {nodes}.", nodes=listed(names_of(state, undone))), "warn")
        )
    if unfinished := unfinished_message(state):
        notes.append(Span(unfinished.text, "warn"))
    return notes


def attempt_notes(state: RunState, node: Node, number: int) -> list[Span]:
    """How the change stands, with what its check and its reviewer made of it."""
    attempt = node.attempts[number - 1]
    status = change_status(state, node, attempt)
    notes = [Span(str(status.body), status.style)]
    if attempt.check and not attempt.check.passed:
        notes.append(Span(tr("Its check failed."), "bad"))
    if attempt.review and attempt.review.outcome != "pass":
        notes.append(Span(tr("Its reviewer did not pass it."), "bad"))
    if attempt is node.last:
        notes += [Span(warning.text, "warn") for warning in node_warnings(state, node)]
    else:
        text = tr(
            "The node is at attempt {n} now, so nothing here can be judged or sent.", n=len(node.attempts)
        )
        notes.append(Span(text, "bad"))
    return notes


def unsent_notes(state: RunState, node: Node, number: int) -> list[Span]:
    """Comments are never moved to a later attempt, so say where they are."""
    return [
        Span(tr("Comments on attempt {n} were never sent. They stay with that attempt.", n=earlier), "warn")
        for earlier in range(1, number)
        if Drafts(state, node.id, earlier).path.exists()
    ]
