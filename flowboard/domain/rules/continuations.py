"""Nodes with `continues`: more work for a finished agent, which goes on from its conversation."""

from collections.abc import Iterator, Mapping

from flowboard.domain.best_of import contest
from flowboard.domain.graph.spec import NodeSpec
from flowboard.domain.messages.message import Message
from flowboard.domain.rules.capabilities import CHANGING_TOOLS, WEB_TOOLS
from flowboard.domain.state import RunState
from flowboard.domain.subgraphs.nesting import agents_in


def like_its_agent(state: RunState, spec: NodeSpec) -> NodeSpec:
    """It has the agent's tools, skills and model, unless it names its own."""
    earlier = state.nodes.get(spec.continues or "")
    if earlier is None or earlier.spec.role != spec.role:
        return spec
    earlier = contest.winner_of(state, earlier) or earlier
    names = ["tools", "skills"]
    if not (spec.model or spec.thinking or spec.agent):
        names += ["model", "thinking", "agent"]
    unset = (name for name in names if getattr(spec, name) is None)
    return spec.model_copy(update={name: getattr(earlier.spec, name) for name in unset})


def continuation_problems(
    state: RunState, spec: NodeSpec, specs: Mapping[str, NodeSpec], *, by_person: bool
) -> Iterator[Message]:
    earlier = specs.get(spec.continues or "")
    if earlier is None:
        return  # reported as an unknown dependency
    if earlier.id in state.nodes and (agents := agents_in(state, state.nodes[earlier.id])):
        yield Message.of("name_an_agent_inside", node=earlier.id, agents=agents)
    elif earlier.executor != "agent" or earlier.for_each is not None:
        yield Message.of("continues_no_agent", node=earlier.id)
    elif earlier.role != spec.role:
        yield Message.of("continues_other_role", node=earlier.id, role=earlier.role)
    elif not by_person and _has_read_web(state, earlier, specs) and _could_change_files(state, spec):
        yield Message.of("continues_web_reader", node=earlier.id)


def _asked_tools(state: RunState, spec: NodeSpec) -> set[str]:
    role = state.start.snapshot.roles.get(spec.role or "")
    if spec.tools is not None or role is None:
        return set(spec.tools or ())
    return set(role.tools)


def _has_read_web(state: RunState, spec: NodeSpec, specs: Mapping[str, NodeSpec]) -> bool:
    """Whether its conversation, with all that it inherits, may hold a web page's instructions."""
    seen = set()
    current: NodeSpec | None = spec
    while state.start.settings.web and current and current.id not in seen:
        if _asked_tools(state, current).intersection(WEB_TOOLS):
            return True
        seen.add(current.id)
        current = specs.get(current.continues or "")
    return False


def _could_change_files(state: RunState, spec: NodeSpec) -> bool:
    tools = _asked_tools(state, spec)
    if state.settings.web and tools.intersection(WEB_TOOLS):
        return False  # `tools_of` takes them from it
    return bool(tools.intersection(CHANGING_TOOLS))
