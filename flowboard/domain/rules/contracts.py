"""Builds the contract and the inputs of a node's next attempt."""

from flowboard.domain.best_of import contest
from flowboard.domain.graph.spec import DEFAULT_LIMITS, SUPERVISOR, Limits
from flowboard.domain.graph.templates import label_of, render, render_shell, values_for
from flowboard.domain.job import Contract, Input
from flowboard.domain.models.agent_routing import agent_for
from flowboard.domain.models.routing import denied_families, route, skills_of, system_prompt
from flowboard.domain.rules.capabilities import (
    CHANGING_TOOLS,
    CONTACT_TOOL,
    SUPERVISOR_TOOLS,
    WEB_TOOLS,
    tools_of,
)
from flowboard.domain.rules.reviews import VERDICTS
from flowboard.domain.state import Node, RunState
from flowboard.domain.subgraphs.nesting import enclosing_item, results_of, verdict_is_read
from flowboard.domain.subgraphs.scope import outer_needs
from flowboard.domain.value import Json

_PLANNING_TOOLS = ("add_nodes", "complete")
_NO_LIMITS = Limits()
# An outside agent's turns can only be estimated, so no limit on them applies unless someone sets it.
_OUTSIDE_LIMITS = DEFAULT_LIMITS.model_copy(update={"turns": None})


def contract_for(state: RunState, node: Node) -> Contract:
    """Raises InputError if the node cannot be launched in the current state."""
    spec = node.spec
    text = spec.run or spec.task or ""
    values = values_for(state, node, text)
    contract = Contract(
        node=node.id,
        attempt=len(node.attempts) if node.mid_attempt else len(node.attempts) + 1,
        executor=spec.executor,
        kind="supervisor" if node.id == SUPERVISOR else spec.kind,
        task="" if spec.traits.runs_shell else render(text, values),
        limits=spec.limits or _NO_LIMITS,
        shell=render_shell(text, values) if spec.traits.runs_shell else None,
        confined=node.added_by == "supervisor",
        writes=changes_files(state, node),
        step=spec.step,
        readable=state.settings.sources,
        allow=state.settings.allow,
        output_schema=spec.output_schema,
    )
    if spec.traits.uses_model:
        return _for_agent(state, node, contract)
    return contract


def _for_agent(state: RunState, node: Node, contract: Contract) -> Contract:
    snapshot, spec, name = state.start.snapshot, node.spec, node.spec.executor_name
    sources = [each for each in _input_nodes(state, node) if each.last]
    producers = list(dict.fromkeys(each.last.model for each in sources if each.last and each.last.model))
    agent = agent_for(snapshot, spec)
    chain = () if agent else route(snapshot, name, spec.model, spec.thinking, producers)
    role = snapshot.roles[name]
    skill_folders = [skill.path.rpartition("/")[0] for skill in skills_of(snapshot, name, spec.skills)]
    return contract.model_copy(
        update={
            "role": role.name,
            "system_prompt": system_prompt(snapshot, name, spec.skills),
            "chain": chain,
            "agent": agent,
            "deny_families": tuple(denied_families(snapshot, name)),
            "tools": tools_for(state, node),
            "verdicts": _verdicts(state, node),
            "reviews": node.review_of is not None,
            "ask_tools": role.ask_tools,
            "ask_changes": _servers_to_ask_about(state, node) or None,
            "readable": (*contract.readable, *skill_folders),
            "limits": contract.limits.over(role.limits.over(_OUTSIDE_LIMITS if agent else DEFAULT_LIMITS)),
            "inputs": tuple(f"{each.id}:{len(each.attempts)}" for each in sources),
        }
    )


def _servers_to_ask_about(state: RunState, node: Node) -> tuple[str, ...]:
    """Nobody named the servers behind a bare `mcp`, so they change things only where `write` could."""
    unnamed = state.start.snapshot.roles[node.spec.executor_name].unnamed_servers
    if not unnamed or (node.added_by == "person" and node.spec.tools):
        return ()
    judges = node.review_of or node.id == SUPERVISOR
    reads_web = any(tool in WEB_TOOLS for tool in tools_for(state, node))
    return unnamed if judges or reads_web or "write" not in state.settings.allow else ()


def _verdicts(state: RunState, node: Node) -> tuple[str, ...]:
    if node.picks:
        return (*map(contest.letter_of, node.picks.shown), contest.NONE)
    return VERDICTS if _gives_verdict(state, state.node(node.candidate_of or node.id)) else ()


def _gives_verdict(state: RunState, node: Node) -> bool:
    """A reviewer whose result is read by code, which would take a prose answer for a clean one."""
    if node.review_of:
        return True
    if node.spec.kind == "work" and verdict_is_read(state, node):
        return True
    names = {node.id, node.parent or node.id}
    readers = [state.nodes[each].spec for name in names for each in state.dependants.get(name, ())]
    return node.spec.role == "reviewer" and any(spec.step == "merge-findings" for spec in readers)


def tools_for(state: RunState, node: Node) -> tuple[str, ...]:
    if not node.spec.traits.uses_model:
        return ()
    role = state.start.snapshot.roles[node.spec.executor_name]
    tools = tools_of(node.spec, role, state.settings, by_person=node.added_by == "person")
    if node.review_of:
        return tuple(tool for tool in tools if tool not in CHANGING_TOOLS)
    if node.id != SUPERVISOR:
        return (*tools, CONTACT_TOOL) if tools else ()
    own = [tool for tool in SUPERVISOR_TOOLS if state.supervisor_planned or tool not in _PLANNING_TOOLS]
    return (*own, *(tool for tool in tools if tool not in CHANGING_TOOLS))


def changes_files(state: RunState, node: Node) -> bool:
    """Whether a model decides what the node writes. A person's own command works in the project itself."""
    if node.spec.traits.runs_shell:
        return node.added_by == "supervisor"
    return any(tool in CHANGING_TOOLS for tool in tools_for(state, node))


def _input_nodes(state: RunState, node: Node) -> list[Node]:
    """The nodes whose outcome it receives. A batch or a sub-graph stands for what it delivers."""
    if node.picks:
        return [state.nodes[each] for each in node.picks.shown]
    if node.review_of:
        return [state.nodes[node.review_of[0]]]
    return [each for need in outer_needs(state, node) for each in results_of(state, state.node(need))]


def inputs_for(state: RunState, node: Node) -> tuple[Input, ...]:
    if node.review_of:
        return ()  # what it judges is in its briefing
    return tuple(
        Input(
            node=each.id,
            label=label_of(state, each),
            status=each.status,
            item=_item_of(state, each, node),
            result=each.result if each.status == "accepted" else None,
            error=each.fault,
        )
        for each in _input_nodes(state, node)
    )


def _item_of(state: RunState, given: Node, reader: Node) -> Json:
    """The item that an input is about, unless its reader works on the same one."""
    row = enclosing_item(state, given)
    if row is None or row.item is None or reader.id.startswith(f"{row.id}."):
        return None
    return row.item.value
