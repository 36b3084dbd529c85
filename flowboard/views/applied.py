"""A run's applied changes, and whether anything has tested them together."""

from flowboard.domain.state import Node, RunState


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


def _passed(node: Node) -> bool:
    if node.last is None or node.result is None or node.undone:
        return False
    if node.last.check:
        return node.last.check.passed
    return node.spec.traits.runs_shell
