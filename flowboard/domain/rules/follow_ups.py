"""Follow-ups: a finished run takes another turn, and what earlier turns accepted stays as history."""

from math import ceil

from flowboard.domain import commands as cmd
from flowboard.domain import events as ev
from flowboard.domain.best_of import contest
from flowboard.domain.caps import HigherCap
from flowboard.domain.graph.ids import MAX_ID_BYTES
from flowboard.domain.graph.spec import NodeSpec
from flowboard.domain.graph.templates import literal, placeholders
from flowboard.domain.messages.actions import NextAction
from flowboard.domain.messages.message import Message
from flowboard.domain.rules.admission import check_nodes, not_added
from flowboard.domain.rules.errors import Refused, find_node, require_text
from flowboard.domain.rules.history import can_take_more_work, continue_action
from flowboard.domain.settings import Settings
from flowboard.domain.state import Node, RunState
from flowboard.domain.subgraphs.nesting import agents_in, ancestors, local_name


def require_finished(state: RunState) -> None:
    if state.status == "stopped":
        raise Refused(Message.of("run_has_ended", status=state.status), NextAction("fork", state.id))
    if state.status not in ("completed", "failed"):
        raise Refused(Message.of("run_not_finished", status=state.status))


def follow_up(state: RunState, command: cmd.Continue) -> list[ev.Event]:
    """One event, so that a kill leaves the whole follow-up or none of it."""
    require_finished(state)
    text = require_text(command.text, "follow-up")
    settings = command.settings or state.settings
    nodes, added_by = command.nodes, command.by
    if command.node is not None:
        agent = find_node(state, command.node)
        # Its check and its tools may be the supervisor's, and must not gain a person's rights.
        nodes, added_by = (_more_work(state, agent, text),), agent.added_by
    # The supervisor takes over from a caller, which has no say in a run that the person has followed up.
    led = state.supervisor_planned or not nodes or (state.caller_supervises and command.node is not None)
    _require_same_branch(state, settings)
    _require_room(state, settings, led=led)
    event = ev.RunContinued(
        text=text,
        led=led,
        settings=settings,
        place=command.place or state.place,
        snapshot=command.snapshot,
        model=command.model,
        agent=command.agent,
        nodes=nodes,
        added_by=added_by,
        deliver=None if led else nodes[-1].id,
        previous=ev.TurnEnding(
            status="completed" if state.status == "completed" else "failed",
            reason=state.reason,
            result=command.result,
        ),
    )
    after = state.copy()
    after.take_settings(event)
    if nodes and (problems := check_nodes(after, nodes, "person")):
        raise Refused(not_added(problems))
    return [event]


def _more_work(state: RunState, agent: Node, text: str) -> NodeSpec:
    """A node like the agent's own, with the same checks, that goes on from its conversation."""
    if agents := agents_in(state, agent):
        message = Message.of("name_an_agent_inside", node=agent.id, agents=agents)
        raise Refused(message, continue_action(state, agents[0]))
    if not can_take_more_work(agent):
        raise Refused(Message.of("cannot_take_more_work", node=agent.id), continue_action(state))
    roots = {path.partition(".")[0] for path in placeholders(agent.spec.check_command or "")}
    if roots and agent.parent:  # the values are those of its item or its sub-graph
        raise Refused(Message.of("check_needs_item", node=agent.id), continue_action(state))
    update = {
        "id": _next_id(state, agent),
        "task": literal(text),
        "continues": agent.id,
        "needs": agent.spec.needs if "nodes" in roots else (),
        **dict.fromkeys(("label", "group", "when", "replaces", "resolves", "queries", "best_of")),
    }
    return (contest.winner_of(state, agent) or agent).spec.model_copy(update=update)


def _next_id(state: RunState, agent: Node) -> str:
    first = agent
    while first.spec.continues:
        first = state.nodes[first.spec.continues]
    name = first.id
    if any(each.spec.executor == "graph" for each in ancestors(state, first)):
        name = local_name(first).replace(".", "-")  # the ids that begin with a sub-graph's are its members'
    stem = name.encode()[: MAX_ID_BYTES - 8].decode(errors="ignore")
    taken = {node_id.casefold() for node_id in state.nodes}
    number = state.turn + 1
    while f"{stem}-{number}".casefold() in taken:
        number += 1
    return f"{stem}-{number}"


def _require_same_branch(state: RunState, settings: Settings) -> None:
    """A change is undone where the run's changes go, so that place is settled by the first one."""
    if settings.branch == state.settings.branch:
        return
    if any(
        attempt.result.change for node in state.nodes.values() for attempt in node.attempts if attempt.result
    ):
        raise Refused(Message.of("branch_is_settled"), NextAction("fork", state.id))


def _require_room(state: RunState, settings: Settings, *, led: bool) -> None:
    """Caps count the whole run. With one used up, the new turn could do nothing but pause."""
    budget, spent = settings.budget, state.usage + state.held
    if budget.cost and spent.cost >= budget.cost:
        message = Message.of("follow_up_cost_cap", limit=budget.cost, used=spent.cost)
        higher = HigherCap(name="cost", value=ceil(spent.cost * 200) / 100)
    elif budget.tokens and spent.tokens >= budget.tokens:
        message = Message.of("follow_up_token_cap", limit=budget.tokens, used=spent.tokens)
        higher = HigherCap(name="tokens", value=2 * spent.tokens)
    elif budget.minutes and state.busy_seconds >= budget.minutes * 60:
        message = Message.of("follow_up_minutes_cap", limit=budget.minutes, seconds=state.busy_seconds)
        higher = HigherCap(name="minutes", value=ceil(state.busy_seconds / 30))
    elif led and len(state.nodes) >= settings.max_nodes:
        message = Message.of("follow_up_node_cap", limit=settings.max_nodes, used=len(state.nodes))
        higher = HigherCap(name="nodes", value=len(state.nodes) + settings.max_nodes)
    else:
        return
    raise Refused(message, NextAction("continue", state.id, args=higher.args, missing=("text",)))
