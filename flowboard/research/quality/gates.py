"""Quality gates: the reasons to refuse a plan or a decision, to delay the writer, or to block delivery."""

from collections.abc import Iterator, Sequence

from flowboard.domain.errors import listed, suggest
from flowboard.domain.graph.spec import NodeSpec, all_specs
from flowboard.domain.rules.capabilities import WEB_TOOLS
from flowboard.domain.state import Node, RunState
from flowboard.research.claims import WITHDRAW, accepted_research, ledger, unfinished_research
from flowboard.research.mode import RESEARCH_KINDS, mode_rules
from flowboard.research.quality.assessment import assess, check
from flowboard.research.quality.policy import RULES
from flowboard.research.quality.reviews import is_writer
from flowboard.research.state import WAIVE, ResearchState

CHECK_NAMES = tuple(RULES)
_SEARCH_TOOLS = (*WEB_TOOLS, "search_sources")


def admission_problems(state: RunState, nodes: Sequence[NodeSpec]) -> list[tuple[str, str]]:
    """Why these nodes may not be added to a research run, as pairs of a node's id and a problem."""
    if not mode_rules(state).enforces_workflow:
        return []
    nodes = list(all_specs(nodes))
    specs = {node.id: node.spec for node in state.nodes.values()} | {spec.id: spec for spec in nodes}
    return [(spec.id, problem) for spec in nodes for problem in _problems(state, spec, specs)]


def _problems(state: RunState, spec: NodeSpec, specs: dict[str, NodeSpec]) -> Iterator[str]:
    needed = {
        "writer" if is_writer(specs[need]) else specs[need].kind
        for need in spec.dependencies
        if need in specs
    }
    if spec.kind in ("writer", "reviewer") and (spec.output_schema or spec.for_each):
        yield f"a {spec.kind} takes no `output_schema` or `for_each`: its output has a fixed form."
    if spec.kind == "reviewer" and "writer" not in needed:
        yield "a reviewer must have the research-writer whose draft it judges in its `needs`."
    if is_writer(spec):
        if not needed.intersection(RESEARCH_KINDS) and not accepted_research(state):
            yield "a writer has only accepted claims to write from: put the research nodes in its `needs`."
        searching = [tool for tool in _tools_of(state, spec) if tool in _SEARCH_TOOLS]
        if searching:
            yield f"a writer may not search, but this one has {listed(searching)}. Give it `tools: []`."


def _tools_of(state: RunState, spec: NodeSpec) -> Sequence[str]:
    if spec.tools is not None:
        return spec.tools
    role = state.start.snapshot.roles.get(spec.role or "")
    return role.tools if role else ()


def decision_problem(state: RunState, target: str, kind: str) -> str | None:
    """Refuse a waiver or a withdrawal with an unknown target, which would be recorded but have no effect."""
    if kind == WAIVE and target not in CHECK_NAMES:
        return f"There is no check '{target}'.{suggest(target, CHECK_NAMES)}"
    if kind == WITHDRAW:
        claims = ledger(state).by_id
        if target not in claims:
            return f"No accepted claim has the id '{target}'.{suggest(target, claims)}"
    return None


def held_back(state: RunState, node: Node) -> str | None:
    """Why a writer whose dependencies are accepted may not start yet."""
    if not is_writer(node.spec) or not mode_rules(state).enforces_workflow:
        return None
    conflicts = check(ResearchState(state), "open-conflicts")
    if conflicts.standing == "blocked":
        return f"open conflicts hold back the writer. {conflicts.action}"
    unfinished = unfinished_research(state)
    if unfinished:
        return f"the writer waits for a verdict on the research of {listed(unfinished)}."
    return None


def blockers(state: RunState, deliver: str | None) -> list[str]:
    """Why the report may not be delivered, each with its next action."""
    if not mode_rules(state).enforces_quality:
        return []
    return [blocker.complaint for blocker in assess(state, deliver).having("blocked")]
