"""A fork of a run that was followed up: it has the same turns, and only the last one goes on."""

from collections.abc import Iterator, Sequence

from flowboard.domain import events as ev
from flowboard.domain.errors import InputError
from flowboard.domain.state import SETTLED, Node, RunState


def history_of(old: RunState) -> dict[str, Node]:
    """The nodes that earlier turns settled. A fork keeps them as they are, failures included."""
    return {node.id: node for node in old.having(*sorted(SETTLED)) if node.turn < old.turn}


def refuse_redo_of_history(old: RunState, redo: Sequence[str]) -> None:
    """Later turns were asked for in view of that result, and would no longer fit."""
    history = history_of(old)
    for node_id in redo:
        if node := history.get(node_id):
            end = old.follow_ups[node.turn - 1].seq - 1
            raise InputError(
                f"'{node_id}' belongs to turn {node.turn}. To do it again, fork at that turn's end: "
                f"flowboard fork {old.id} --at {end} --redo {node_id}"
            )


def end_of_turn(old: RunState, new: RunState) -> Iterator[ev.Event]:
    """Once a turn's accepted results are carried: how its other nodes ended, and the follow-up after it."""
    turn = new.turn
    for node in history_of(old).values():
        if node.turn != turn or node.id not in new.nodes:
            continue
        if new.nodes[node.id].status != node.status:
            reason = node.fault or node.reason
            yield ev.NodeStatusChanged(node=node.id, to=node.status, by=node.moved_by, reason=reason)
        if node.undone:
            yield ev.ChangeStatusChanged(node=node.id, to="undone", by="person")
    earlier = old.follow_ups[turn - 1]
    yield ev.RunContinued(
        text=earlier.text,
        previous=earlier.previous,
        led=new.supervisor_planned,
        settings=new.settings,
        place=new.place,
        deliver=new.start.deliver,
    )
    # The fork has had all its nodes from the start. This puts each in its own turn.
    for node in old.nodes.values():
        if node.turn == turn + 1 and node.id in new.nodes:
            yield ev.NodeStatusChanged(node=node.id, to="pending")
