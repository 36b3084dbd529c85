"""Commands that change the plan, record a decision or complete the run."""

from collections.abc import Sequence

from flowboard.domain import commands as cmd
from flowboard.domain import events as ev
from flowboard.domain.best_of import contest
from flowboard.domain.caps import HigherCap
from flowboard.domain.concerns import concerns, open_concerns
from flowboard.domain.errors import listed
from flowboard.domain.graph.spec import NodeSpec
from flowboard.domain.messages.actions import NextAction
from flowboard.domain.messages.message import Message
from flowboard.domain.result import Failure
from flowboard.domain.rules.admission import check_nodes, concern_hint, not_added, size_of, with_kinds
from flowboard.domain.rules.continuations import like_its_agent
from flowboard.domain.rules.errors import Refused, find_node, require_text
from flowboard.domain.rules.interruption import cut_off
from flowboard.domain.rules.lineage import reviews_of
from flowboard.domain.rules.pauses import resume_action
from flowboard.domain.state import RunState


def add_nodes(state: RunState, command: cmd.AddNodes) -> list[ev.Event]:
    nodes = _with_groups(state, with_kinds(_with_graphs(state, command.nodes), state.start.mode))
    nodes = tuple(like_its_agent(state, spec) if spec.continues else spec for spec in nodes)
    if not nodes:
        raise Refused(Message.of("no_nodes_given"))
    if command.by == "person":
        _admit(state, nodes, "person")
        return _added(state, nodes, "person")
    whole = (*state.proposal, *nodes)
    _admit(state, whole, command.by)
    size = len(state.nodes) + contest.unstarted_candidates(state) + size_of(whole)
    limit = state.settings.max_nodes
    if size > limit:
        higher = HigherCap(name="nodes", value=max(size, limit * 2))
        raise Refused(
            Message.of("node_cap_reached", limit=limit), resume_action(state.id, higher), cap=higher
        )
    if state.settings.plan_review:
        return [ev.PlanProposed(nodes=nodes)]
    return _added(state, nodes, command.by)


def approve_plan(state: RunState, command: cmd.ApprovePlan) -> list[ev.Event]:
    _require_proposal(state)
    nodes = state.proposal if command.nodes is None else command.nodes
    nodes = with_kinds(_with_graphs(state, nodes), state.start.mode)
    if not nodes:
        raise Refused(Message.of("plan_empty"))
    # Approved nodes are still the supervisor's: they keep its limits, and their commands stay sandboxed.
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
    feedback = require_text(command.feedback, "feedback")
    return [ev.PlanReviewed(approved=False, feedback=f"{feedback}\n(They rejected this plan: {proposed})")]


def record_decision(state: RunState, command: cmd.RecordDecision) -> list[ev.Event]:
    if command.kind == "waive" and command.by != "person":
        raise Refused(Message.of("waiver_person_only"), NextAction("ask", state.id, missing=("text",)))
    closes_concern = command.by == "person" and command.kind == "resolved"
    if closes_concern or ":gap" in command.target or ":conflict" in command.target:
        known = [concern.id for concern in concerns(state)]
        if command.target not in known:
            hint = concern_hint(command.target, known)
            raise Refused(Message.of("unknown_concern", target=command.target, hint=hint))
    target, reason = require_text(command.target, "target"), require_text(command.reason, "reason")
    return [ev.DecisionRecorded(target=target, kind=command.kind, reason=reason, by=command.by)]


def complete(state: RunState, command: cmd.Complete) -> list[ev.Event]:
    if not state.supervisor_planned:
        raise Refused(Message.of("graph_completes_itself"))
    summary = None if command.summary is None else require_text(command.summary, "summary")
    if state.start.mode == "research" and (summary or command.node is None):
        raise Refused(Message.of("report_required"))  # a summary's statements have no checked citations
    found = completion_blockers(state)
    if command.node is not None:
        node = find_node(state, command.node)
        if node.status != "accepted":
            found.insert(0, Message.of("result_not_accepted", node=node.id, status=node.status))
        elif node.turn < state.turn:
            found.insert(0, Message.of("result_of_earlier_turn", node=node.id, turn=node.turn))
    elif summary is None:
        raise Refused(Message.of("result_required"))
    elif not state.by_status["accepted"]:
        found.insert(0, Message.of("nothing_accepted"))
    elif not any(state.of_this_turn("accepted")):
        found.insert(0, Message.of("nothing_accepted_in_turn"))
    if command.by == "supervisor" and state.last_message_seq > state.round_start_seq:
        found.append(Message.of("unread_message"))
    if found:
        raise Refused(Message.of("not_complete", blockers=found))
    completed = ev.RunStatusChanged(to="completed", by=command.by, deliver=command.node, summary=summary)
    if command.by == "person" and state.supervisor.mid_attempt:  # or it would spend on an ended run
        cancelled = Failure(kind="cancelled", message="the person completed the run")
        return [completed, *cut_off(state, state.supervisor, cancelled)]
    return [completed]


def completion_blockers(state: RunState) -> list[Message]:
    """What keeps a run that the supervisor plans from completing, each with its remedy."""
    by_status = state.by_status
    found = []
    if by_status["completed"]:
        found.append(Message.of("nodes_unjudged", nodes=list(by_status["completed"])))
    if by_status["waiting"]:
        found.append(Message.of("nodes_waiting", nodes=list(by_status["waiting"])))
    if by_status["running"]:
        found.append(Message.of("nodes_running", nodes=list(by_status["running"])))
    if by_status["ready"]:
        found.append(Message.of("nodes_ready", nodes=list(by_status["ready"])))
    if by_status["pending"]:
        found.append(Message.of("nodes_pending", nodes=list(by_status["pending"])))
    if state.proposal:
        found.append(Message.of("plan_in_review"))
    conflicts = [concern.id for concern in open_concerns(state) if concern.kind == "conflict"]
    if conflicts:
        found.append(Message.of("conflicts_open", conflicts=conflicts))
    return found


def unfinished(state: RunState) -> list[str]:
    """`completion_blockers` in words."""
    return [blocker.text for blocker in completion_blockers(state)]


def _with_graphs(state: RunState, nodes: Sequence[NodeSpec]) -> tuple[NodeSpec, ...]:
    """`use` names a graph that the run froze at its start. Admission refuses any other."""
    graphs = {name.casefold(): graph for name, graph in state.start.snapshot.graphs.items()}
    resolved = []
    for spec in nodes:
        if spec.use and spec.used is None:
            spec = spec.model_copy(update={"used": graphs.get(spec.use.casefold())})
        elif spec.nodes:
            spec = spec.model_copy(update={"nodes": _with_graphs(state, spec.nodes)})
        resolved.append(spec)
    return tuple(resolved)


def _with_groups(state: RunState, nodes: tuple[NodeSpec, ...]) -> tuple[NodeSpec, ...]:
    """A node that replaces another is listed where that one was."""
    grouped = []
    for spec in nodes:
        old = state.nodes.get(spec.replaces or "")
        if old and spec.group is None:
            spec = spec.model_copy(update={"group": old.spec.group})
        grouped.append(spec)
    return tuple(grouped)


def _require_proposal(state: RunState) -> None:
    if not state.proposal:
        raise Refused(Message.of("no_plan"))


def _admit(state: RunState, nodes: Sequence[NodeSpec], by: cmd.Actor) -> None:
    if problems := check_nodes(state, nodes, by):
        raise Refused(not_added(problems))


def _added(state: RunState, nodes: tuple[NodeSpec, ...], by: cmd.Actor) -> list[ev.Event]:
    replaced = {spec.replaces for spec in nodes if spec.replaces}
    stale = [review for old in sorted(replaced) for review in reviews_of(state, state.nodes[old])]
    reopened = [ev.NodeReopened(node=review, by=by) for review in stale if review not in replaced]
    return [ev.NodesAdded(nodes=nodes, by=by), *reopened]


def _changes(proposed: Sequence[NodeSpec], approved: Sequence[NodeSpec]) -> str:
    before, after = {spec.id: spec for spec in proposed}, {spec.id: spec for spec in approved}
    parts = []
    dropped = [node_id for node_id in before if node_id not in after]
    if dropped:
        parts.append(f"dropped {listed(dropped, 20)}")
    edited = [node_id for node_id, spec in after.items() if before.get(node_id) != spec]
    if edited:
        parts.append(f"edited {listed(edited, 20)}")
    return f"They approved your plan, but {' and '.join(parts)}. Follow their version." if parts else ""
