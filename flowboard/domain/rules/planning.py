"""Commands that shape the plan, and the one that closes it."""

from collections.abc import Sequence

from flowboard.domain import commands as cmd
from flowboard.domain import events as ev
from flowboard.domain.caps import HigherCap
from flowboard.domain.concerns import concerns, open_concerns
from flowboard.domain.errors import listed, suggest
from flowboard.domain.graph.spec import NodeSpec
from flowboard.domain.result import Failure
from flowboard.domain.rules.admission import check_nodes, size_of, with_kinds
from flowboard.domain.rules.errors import Refused, find_node, require_text
from flowboard.domain.rules.interruption import cut_off
from flowboard.domain.rules.lineage import reviews_of
from flowboard.domain.state import RunState


def add_nodes(state: RunState, command: cmd.AddNodes) -> list[ev.Event]:
    nodes = with_kinds(command.nodes, state.start.mode)
    if not nodes:
        raise Refused("Give at least one node.")
    if command.by == "person":
        _admit(state, nodes, "person")
        return _added(state, nodes, "person")
    whole = (*state.proposal, *nodes)
    _admit(state, whole, command.by)
    if (size := len(state.nodes) + size_of(whole)) > (most := state.settings.max_nodes):
        higher = HigherCap(name="nodes", value=max(size, most * 2))
        raise Refused(f"The plan would pass {most} nodes, the cap of this run.", cap=higher)
    if state.settings.plan_review:
        return [ev.PlanProposed(nodes=nodes)]
    return _added(state, nodes, command.by)


def approve_plan(state: RunState, command: cmd.ApprovePlan) -> list[ev.Event]:
    _require_proposal(state)
    nodes = with_kinds(state.proposal if command.nodes is None else command.nodes, state.start.mode)
    if not nodes:
        raise Refused("Every node is dropped. Send feedback instead, so that the supervisor plans again.")
    # Approval is not authorship: the nodes keep the supervisor's limits, and its commands the sandbox.
    _admit(state, nodes, "supervisor")
    events: list[ev.Event] = [ev.PlanReviewed(approved=True, feedback=_changes(state.proposal, nodes))]
    if command.always:
        settings = state.settings.model_copy(update={"plan_review": False})
        events.append(ev.RunAdjusted(settings=settings, place=state.place))
    return [*events, *_added(state, nodes, "supervisor")]


def revise_plan(state: RunState, command: cmd.RevisePlan) -> list[ev.Event]:
    _require_proposal(state)
    proposed = "; ".join(
        f"{spec.id} ({spec.executor_name}): {(spec.task or spec.run or '')[:200]}"
        for spec in state.proposal[:20]
    )
    said = require_text(command.feedback, "The feedback")
    return [ev.PlanReviewed(approved=False, feedback=f"{said}\n(They turned down this plan: {proposed})")]


def record_decision(state: RunState, command: cmd.RecordDecision) -> list[ev.Event]:
    if command.kind == "waive" and command.by != "person":
        raise Refused("Only a person can waive a check. Mend what it names, or use ask_user.")
    closes_concern = command.by == "person" and command.kind == "resolved"
    if closes_concern or ":gap" in command.target or ":conflict" in command.target:
        known = [concern.id for concern in concerns(state)]
        if command.target not in known:
            hint = suggest(command.target, known) or " Accept the result that raised it first."
            raise Refused(f"No accepted result has a gap or conflict '{command.target}'.{hint}")
    target, reason = require_text(command.target, "The target"), require_text(command.reason, "The reason")
    return [ev.DecisionRecorded(target=target, kind=command.kind, reason=reason, by=command.by)]


def complete(state: RunState, command: cmd.Complete) -> list[ev.Event]:
    if not state.supervisor_planned:
        raise Refused("A graph completes by itself once its nodes are accepted.")
    node = find_node(state, command.node)
    found = unfinished(state)
    if node.status != "accepted":
        found.insert(0, f"'{node.id}' is {node.status}: only an accepted node can be delivered")
    if command.by == "supervisor" and state.last_message_seq > state.round_start_seq:
        found.append("the person has just written to you: end your round to read it")
    if found:
        raise Refused("Not complete yet:\n" + "\n".join(f"- {blocker}" for blocker in found))
    completed = ev.RunStatusChanged(to="completed", by=command.by, deliver=node.id)
    if command.by == "person" and state.supervisor.mid_attempt:  # or it would spend on an ended run
        over = Failure(kind="cancelled", message="the person completed the run")
        return [completed, *cut_off(state, state.supervisor, over)]
    return [completed]


def unfinished(state: RunState) -> list[str]:
    """What stands between a led run and its completion, each with its remedy."""
    remedies: dict[ev.NodeStatus, str] = {
        "completed": "unjudged, accept or reject",
        "waiting": "waiting for an answer, reply or cancel",
        "running": "running, wait or cancel",
        "ready": "about to start, wait or cancel",
        "pending": "not started, wait or cancel",
    }
    found = [
        f"{what}: {listed(ids, 10)}" for status, what in remedies.items() if (ids := state.by_status[status])
    ]
    if state.proposal:
        found.append("a plan waits for the person's review")
    if conflicts := [concern.id for concern in open_concerns(state) if concern.kind == "conflict"]:
        found.append(f"open conflicts, add a verifier or record a decision: {listed(conflicts, 10)}")
    return found


def _require_proposal(state: RunState) -> None:
    if not state.proposal:
        raise Refused("No plan waits for review.")


def _admit(state: RunState, nodes: Sequence[NodeSpec], by: cmd.Actor) -> None:
    if problems := check_nodes(state, nodes, by):
        raise Refused("No node was added:\n" + "\n".join(f"- {problem}" for problem in problems))


def _added(state: RunState, nodes: tuple[NodeSpec, ...], by: cmd.Actor) -> list[ev.Event]:
    replaced = {spec.replaces for spec in nodes if spec.replaces}
    stale = [review for old in sorted(replaced) for review in reviews_of(state, state.nodes[old])]
    reopened = [ev.NodeReopened(node=review, by=by) for review in stale if review not in replaced]
    return [ev.NodesAdded(nodes=nodes, by=by), *reopened]


def _changes(proposed: Sequence[NodeSpec], approved: Sequence[NodeSpec]) -> str:
    before, after = {spec.id: spec for spec in proposed}, {spec.id: spec for spec in approved}
    parts = []
    if dropped := [node_id for node_id in before if node_id not in after]:
        parts.append(f"dropped {listed(dropped, 20)}")
    if edited := [node_id for node_id, spec in after.items() if before.get(node_id) != spec]:
        parts.append(f"edited {listed(edited, 20)}")
    return f"They approved your plan, but {' and '.join(parts)}. Keep to that." if parts else ""
