"""Reading how a `best_of` node and its candidates stand."""

from flowboard.domain.state import Node, RunState
from flowboard.domain.subgraphs.nesting import workers_of

NONE = "none"  # the verdict of a reviewer that refuses them all


def letter_of(candidate_id: str) -> str:
    return candidate_id.rpartition("+")[2]


def candidate_ids(node: Node) -> tuple[str, ...]:
    """In the order of their letters. There are none until the node first starts."""
    return node.contest.candidates if node.contest else ()


def candidates_of(state: RunState, node: Node) -> list[Node]:
    return [state.nodes[each] for each in candidate_ids(node)]


def spenders_of(state: RunState, node: Node) -> list[Node]:
    """The nodes whose time and cost are its own."""
    return [each for worker in workers_of(state, node) for each in candidates_of(state, worker) or [worker]]


def is_open(node: Node) -> bool:
    """Whether it waits for a winner. Any move of the node since its candidates started has ended that."""
    return node.contest is not None and node.seq == node.contest.start_seq


def has_passed(candidate: Node) -> bool:
    """Whether its latest attempt has a result, and passed the check if there is one."""
    attempt = candidate.last
    if attempt is None or attempt.result is None:
        return False
    if attempt.check:
        return attempt.check.passed
    return candidate.spec.check_command is None


def is_survivor(candidate: Node) -> bool:
    return candidate.status == "completed" and has_passed(candidate) and not candidate.attempts[-1].review


def survivors(state: RunState, node: Node) -> list[Node]:
    return [each for each in candidates_of(state, node) if is_survivor(each)]


def at_work(state: RunState, node: Node) -> list[Node]:
    """The candidates that may yet pass."""
    candidates = candidates_of(state, node)
    return [each for each in candidates if each.status not in ("won", "lost") and not is_survivor(each)]


def picker_of(node: Node) -> str | None:
    """Who has been asked to pick, and has not yet: `review`, `supervisor` or `person`."""
    if node.contest and node.contest.request and is_open(node):
        return node.contest.request.judge
    return None


def winner_of(state: RunState, node: Node) -> Node | None:
    if node.contest and node.contest.winner:
        return state.nodes[node.contest.winner]
    return None


def sent_back(state: RunState, node: Node) -> list[Node]:
    """The candidates that feedback on the node goes to."""
    winner = winner_of(state, node)
    return [winner] if winner else candidates_of(state, node)


def affected_by(node: Node) -> tuple[str, ...]:
    """The nodes, other than its dependants, whose next step depends on this one."""
    if node.candidate_of:
        return (node.candidate_of,)
    return candidate_ids(node)


def unstarted_candidates(state: RunState) -> int:
    """The nodes that the run will gain when its `best_of` nodes start."""
    waiting = (node for node in state.having("pending") if node.contest is None and not node.children)
    return sum(len(node.spec.variants) for node in waiting)
