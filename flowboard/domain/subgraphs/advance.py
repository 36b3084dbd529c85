"""The automatic transitions of sub-graphs and loops. Their status sums up that of the nodes inside."""

from collections.abc import Callable

from flowboard.domain import events as ev
from flowboard.domain.errors import InputError
from flowboard.domain.graph.ids import MAX_NESTED_ID_BYTES
from flowboard.domain.graph.templates import arguments_of
from flowboard.domain.graph.when import When
from flowboard.domain.rules import conditions
from flowboard.domain.state import FAULTY, SETTLED, Node, RunState
from flowboard.domain.subgraphs.failures import blocker, causes, faults, is_broken
from flowboard.domain.subgraphs.nesting import children, is_batch, is_loop, judges_of, local_name


def follow_blocker(state: RunState, node: Node) -> list[ev.Event] | None:
    """For any node inside another. None leaves it to the ordinary rules."""
    is_open = node.children is not None and not is_batch(node)
    if node.status not in ("pending", "skipped") or node.mid_attempt or is_open:
        return None
    need = blocker(state, node)
    if need is None:
        return _move_to(node, "pending") if node.blocked else None
    if node.blocked:
        return []
    reason = need.reason if need.blocked else f"it needs {local_name(need)}, which is {need.status}"
    return [ev.NodeStatusChanged(node=node.id, to="skipped", reason=reason, blocked=True)]


def open_it(state: RunState, node: Node, room: int) -> list[ev.Event]:
    """For one whose needs are met. `room` is the number of nodes that the run can still take."""
    pending = ev.NodeStatusChanged(node=node.id, to="pending")
    revived: list[ev.Event] = [] if node.status == "pending" else [pending]
    names = ["1"] if is_loop(node) else [spec.id for spec in node.spec.members]
    try:
        _check_room(state, node, names, room)
        if is_loop(node):
            return [*revived, ev.RoundStarted(node=node.id)]
        return [*revived, ev.GraphOpened(node=node.id, inputs=arguments_of(state, node))]
    except InputError as error:
        return _move_to(node, "failed", error.message)


def _check_room(state: RunState, node: Node, names: list[str], room: int) -> None:
    if len(names) > room:
        raise InputError(f"it has {len(names):,} nodes, and this run has room for {max(room, 0):,} more.")
    for node_id in (f"{node.id}.{name}" for name in names):
        if node_id in state.nodes:
            raise InputError(f"a node called '{node_id}' exists already.")
        if len(node_id.encode()) > MAX_NESTED_ID_BYTES:
            raise InputError(f"the id '{node_id}' is over {MAX_NESTED_ID_BYTES} bytes. Use shorter ids.")


def sum_up(state: RunState, node: Node, has_step: Callable[[Node], bool]) -> list[ev.Event]:
    """For one that is open. `has_step` says whether a node's status is about to change."""
    # What it waited for may be retried later, and its own nodes then finish all the same.
    outside = sum(state.nodes[each].status not in SETTLED for each in node.spec.dependencies)
    if node.unsettled > outside:
        return _move_to(node, "pending")
    inside = children(state, node)[-1:] if is_loop(node) else children(state, node)
    if any(each.awaits_retry for each in inside):
        return _move_to(node, "pending")
    if any(has_step(each) for each in inside if each.status == "skipped" or each.children is not None):
        return []  # a kill cut the log before that step
    if is_loop(node):
        return _after_round(state, node, inside[0])
    return _ending(state, node, inside)


def _ending(state: RunState, node: Node, members: list[Node]) -> list[ev.Event]:
    if failed := faults(state, node) or [each for each in members if each.blocked]:
        return _move_to(node, "failed", causes(failed))
    return _delivery(node, members)


def _delivery(node: Node, members: list[Node]) -> list[ev.Event]:
    """It is accepted only with a result to pass on."""
    wanted = [each for each in members if node.spec.delivers in (None, local_name(each))]
    if not any(each.status == "accepted" for each in wanted):
        if node.spec.delivers and wanted[0].status in FAULTY:
            return _move_to(node, "failed", causes(wanted))
        return _move_to(node, "skipped", f"{local_name(wanted[0])} is skipped")
    return _move_to(node, "accepted")


def _after_round(state: RunState, loop: Node, last: Node) -> list[ev.Event]:
    assert loop.spec.repeat is not None
    if is_broken(state, last):
        return _move_to(loop, "failed", f"round {last.position + 1}: {last.fault}")
    until = _until_in(state, last, loop.spec.repeat.until)
    if problem := conditions.undecidable(state, until):
        return _move_to(loop, "failed", f"until: {problem}")
    reason = _why_again(state, last, until)
    if reason is None:
        return _delivery(loop, children(state, last)) if loop.spec.delivers else _move_to(loop, "accepted")
    rounds = last.position + 1
    if rounds >= loop.spec.repeat.max:
        count = "its only round" if rounds == 1 else f"{rounds} rounds"
        return _move_to(loop, "failed", f"`until` did not hold after {count} (`max`): {reason}")
    revived = _move_to(loop, "pending")
    return [*revived, ev.RoundStarted(node=loop.id, reason=reason)]


def _until_in(state: RunState, last: Node, until: When) -> When:
    """The condition on that round. A review that failed or was cut short may have no findings either."""
    subject = state.nodes[f"{last.id}.{until.node}"]
    until = until.model_copy(update={"node": subject.id})
    wants_clean = until.findings is False and until.verdict is None and subject.status == "accepted"
    if wants_clean and conditions.can_give_verdict(subject.spec) and judges_of(state, subject):
        return until.model_copy(update={"verdict": "pass"})
    return until


def _why_again(state: RunState, last: Node, until: When) -> str | None:
    """Why a round that has ended does not end its loop."""
    subject, unmet = state.nodes[until.node], conditions.unmet(state, until)
    failed = faults(state, last)
    if unmet is None and not subject.blocked:
        failed = [each for each in failed if each is not subject]  # `until` may ask for that failure
        return causes(failed) if failed else None
    if failed:
        return causes(failed)
    return (unmet or causes([subject])).replace(f"{last.id}.", "")


def _move_to(node: Node, to: ev.NodeStatus, reason: str | None = None) -> list[ev.Event]:
    return [] if to == node.status else [ev.NodeStatusChanged(node=node.id, to=to, reason=reason)]
