"""What `flowboard show` prints."""

from collections.abc import Iterator

from flowboard.domain import commands as cmd
from flowboard.domain.best_of import contest
from flowboard.domain.masking import REDACTED
from flowboard.domain.messages.actions import command_line
from flowboard.domain.result import Change
from flowboard.domain.rules.decide import decide
from flowboard.domain.state import ENDED, Node, RunState
from flowboard.store.folder import RunFolder
from flowboard.views.best_of.comparison import comparison_table
from flowboard.views.best_of.names import for_person
from flowboard.views.best_of.text import pick_commands
from flowboard.views.guidance import why_not_running
from flowboard.views.results import outcomes
from flowboard.views.text.results import account
from flowboard.views.words import not_for_git, safe_text


def node_page(state: RunState, node: Node, folder: RunFolder) -> str:
    if contest.is_open(node):
        return _contest_page(state, node, folder)
    attempt = f", attempt {len(node.attempts)}" if node.attempts else ""
    lines = [f"{node.id}{attempt}: {why_not_running(state, node.id)}"]
    lines += [f"! {warning.text}" for warning in outcomes.node_warnings(state, node)]
    lines.append(account(state, node))
    if node.contest:
        lines += ["", comparison_table(state, node)]
    if node.change and node.change.to == "clashed":
        lines.append(f"The merge conflict in full: {node.change.detail}")
    if node.change and node.change.commit:
        lines.append(f"Commit: {node.change.commit} on {state.settings.branch}")
    if commands := list(_commands(state, node)):
        lines += ["", "To judge this attempt:", *(f"  {command}" for command in commands)]
    if node.result and node.result.change:  # last, so that the output can be piped to `git apply`
        lines += ["", _patch(folder, node.result.change)]
    return "\n".join(lines)


def _contest_page(state: RunState, node: Node, folder: RunFolder) -> str:
    """The diffs are indented, so that `git apply` cannot take several of them at once."""
    lines = [f"{node.id}: {why_not_running(state, node.id)}", "", comparison_table(state, node)]
    for candidate in contest.survivors(state, node):
        assert candidate.result is not None
        lines += ["", f"== {candidate.id}, attempt {len(candidate.attempts)}"]
        lines.append(for_person(state, candidate, account(state, candidate)))
        if candidate.result.change:
            lines += [f"  {line}" for line in _patch(folder, candidate.result.change).splitlines()]
    if contest.picker_of(node) in ("person", "supervisor") and state.status not in ENDED:
        lines += [
            "",
            "To pick one, or refuse them all:",
            *(f"  {each}" for each in pick_commands(state, node)),
        ]
    return "\n".join(lines)


def _patch(folder: RunFolder, change: Change) -> str:
    patch = folder.artifact(change.patch).read_bytes().decode("utf-8", "replace")
    return not_for_git(patch) if REDACTED in patch or safe_text(patch) != patch else patch


def _commands(state: RunState, node: Node) -> Iterator[str]:
    if not node.attempts or (node.status == "accepted" and not node.undone):
        return
    for command in (cmd.Accept(node=node.id), cmd.Reject(node=node.id), cmd.Retry(node=node.id)):
        if not isinstance(decide(state, command), cmd.Refusal):
            yield command_line(outcomes.verdict_action(command.type, state, node))
