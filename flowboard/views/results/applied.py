"""A run's applied changes, and whether anything has tested them together."""

from flowboard.domain.state import Attempt, Node, RunState


def applied_nodes(state: RunState) -> list[Node]:
    """The nodes whose change is in the project or on the run's branch, in the order of applying."""
    applied = [node for node in state.nodes.values() if node.change and node.change.to == "applied"]
    return sorted(applied, key=lambda node: node.applied_seq)


def saw_all(node: Node, applied: list[Node]) -> bool:
    """Whether the node's last check, or else its last attempt, began after every other change was applied."""
    latest = next((each for each in reversed(applied) if each.id != node.id), None)
    if latest is None or latest.change is None:
        return True
    attempt = node.attempts[-1]
    if attempt.check_start_seq:
        return latest.applied_seq < attempt.check_start_seq
    return latest.change.at <= attempt.started_at


def tested_together(state: RunState, applied: list[Node]) -> bool:
    """Whether a check or a command has passed on files that had all these changes."""
    return any(_passed(node) and saw_all(node, applied) for node in state.having("accepted"))


def untested_together(state: RunState) -> list[Node]:
    """The applied changes whose check passed, if nothing has passed on files that had them all."""
    applied = applied_nodes(state)
    if any(node.status != "accepted" for node in applied):
        return []
    checked = [node for node in applied if has_checked_change(node)]
    return checked if checked and not tested_together(state, applied) else []


def has_checked_change(node: Node) -> bool:
    attempt = node.last
    return bool(attempt and attempt.result and attempt.result.change and _check_passed(attempt))


def checked_on_older_files(state: RunState, node: Node) -> bool:
    """Whether accepting it would apply a change to other files than those on which its check passed."""
    if not has_checked_change(node) or not (node.status in ("completed", "rejected") or node.undone):
        return False
    if node.change is None:
        return state.check_is_outdated(node)
    if node.change.to not in ("clashed", "undone"):
        return False
    # Its own apply and undo have moved the run's last change, so only the others count.
    others = (each.change for each in state.nodes.values() if each.change and each.id != node.id)
    began = node.attempts[-1].check_start_seq
    return any(0 < began < change.seq and change.to != "clashed" for change in others)


def _check_passed(attempt: Attempt) -> bool:
    return attempt.check is not None and attempt.check.passed


def _passed(node: Node) -> bool:
    if node.last is None or node.result is None or node.undone:
        return False
    if node.last.check:
        return node.last.check.passed
    return node.spec.traits.runs_shell
