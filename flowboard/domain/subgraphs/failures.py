"""What a failure inside a sub-graph means for the nodes around it."""

from flowboard.domain.best_of import contest
from flowboard.domain.rules import conditions
from flowboard.domain.state import FAULTY, SETTLED, Node, RunState
from flowboard.domain.subgraphs.nesting import ancestors, children, is_subgraph, local_name
from flowboard.domain.words import one_line

_MOST_NAMED = 3  # failed members whose error is part of a reason
_JUDGING_FAILURES = ("exit_code", "timeout")


def is_handled(state: RunState, node: Node) -> bool:
    """A failure is handled if an accepted node's `when` was waiting for it."""
    dependants = (state.nodes[each] for each in state.dependants.get(node.id, ()))
    return any(
        each.status == "accepted" and each.spec.when and each.spec.when.node == node.id for each in dependants
    )


def faults(state: RunState, node: Node) -> list[Node]:
    """The nodes directly inside it that have no result, and whose failure nothing has handled."""
    return [each for each in children(state, node) if each.status in FAULTY and not is_handled(state, each)]


def blocker(state: RunState, node: Node) -> Node | None:
    """The need that keeps a member from running.

    Such a member is skipped so that its sub-graph can end. It is marked, so that no `when` takes that for
    a choice.
    """
    if not any(map(is_subgraph, ancestors(state, node))):
        return None
    when = node.spec.when
    if when:
        subject = state.nodes[when.node]
        if subject.blocked:
            return subject
        if subject.status not in SETTLED or subject.awaits_retry or conditions.unmet(state, when):
            return None
    if node.unsettled:
        return None
    needs = [state.nodes[each] for each in node.spec.dependencies if not (when and each == when.node)]
    if any(each.awaits_retry for each in needs):
        return None
    return next((each for each in needs if each.blocked or each.status in FAULTY), None)


def is_broken(state: RunState, node: Node) -> bool:
    """Whether it failed for a reason that is no verdict on the work, so that another round is no remedy."""
    if node.status not in FAULTY:
        return False
    if node.status == "cancelled" or (node.spec.executor == "graph" and node.moved_by != "engine"):
        return True
    if node.status == "rejected":
        return False
    if node.children is not None:
        return any(is_broken(state, each) for each in faults(state, node))
    if node.contest:
        return not any(each.result for each in contest.candidates_of(state, node))
    judged = node.failure is not None and node.failure.kind in _JUDGING_FAILURES
    return not (judged and node.spec.traits.runs_shell)


def causes(failed: list[Node]) -> str:
    parts = [_cause(each) for each in failed[:_MOST_NAMED]]
    if len(failed) > _MOST_NAMED:
        parts.append(f"and {len(failed) - _MOST_NAMED} more")
    return "; ".join(parts)


def _cause(member: Node) -> str:
    first_line = (member.fault or member.reason or "").partition("\n")[0]
    return f"{local_name(member)} {member.status}: {one_line(first_line, 200).rstrip('.')}"
