"""Why a node may not have `best_of`, or may not name a candidate."""

from collections.abc import Iterator

from flowboard.domain.best_of import contest
from flowboard.domain.commands import Actor
from flowboard.domain.graph.spec import NodeSpec
from flowboard.domain.messages.message import Message
from flowboard.domain.state import RunState


def problems(state: RunState, spec: NodeSpec, by: Actor) -> Iterator[tuple[str, Message]]:
    """Each with the key that is wrong. The candidates' models are checked as any agent's are."""
    if spec.best_of and spec.kind != "work":
        yield "best_of", Message.of("best_of_research", kind=spec.kind)
    if spec.agent and any(each.thinking and not each.model for each in spec.variants):
        yield "best_of", Message.of("best_of_agent_thinking")
    for dependency in spec.dependencies:
        named = state.nodes.get(dependency)
        if named and named.candidate_of:
            yield "needs", Message.of("name_its_node", node=named.id, owner=named.candidate_of)
    old = state.nodes.get(spec.replaces or "")
    if old is None:
        return
    if old.candidate_of:
        yield "replaces", Message.of("name_its_node", node=old.id, owner=old.candidate_of)
    elif contest.is_open(old) and contest.at_work(state, old):
        yield "replaces", Message.of("replaces_running", node=old.id)
    elif by == "supervisor" and contest.picker_of(old) == "person":
        yield "replaces", Message.of("replaces_unjudged", node=old.id)
