"""What a person should know of a run's roles before it starts."""

from collections.abc import Iterable, Iterator

from flowboard.domain.errors import InputError, listed
from flowboard.domain.graph.spec import SUPERVISOR, NodeSpec, all_specs
from flowboard.domain.models.agent_routing import agent_for, agent_name
from flowboard.domain.models.routing import notes_of, routing_of
from flowboard.domain.rules.soft_caps import cap_problem, measurable
from flowboard.domain.snapshot import FrozenRole
from flowboard.domain.state import RunState


def grouped(notes: Iterable[tuple[str, str]]) -> list[str]:
    """One line for each note, with the roles that have it."""
    roles_by_note: dict[str, list[str]] = {}
    for role, note in dict.fromkeys(notes):
        roles_by_note.setdefault(note, []).append(role)
    return [f"{listed(roles, 3)}: {note}" for note, roles in roles_by_note.items()]


def role_notes(state: RunState) -> list[str]:
    return grouped(_notes(state))


def plan_notes(state: RunState) -> list[str]:
    """For a dry run, which also checks the fallbacks and entries of the roles that the run does not use."""
    snapshot, notes = state.start.snapshot, list(_notes(state))
    for role in snapshot.roles.values():
        if role.origin != "imported" and not role.problems and not role.agent:
            notes += [(role.name, f"not a fallback: {why}") for why in routing_of(snapshot, role).dropped]
    return [*grouped(notes), *snapshot.notes]


def _notes(state: RunState) -> Iterator[tuple[str, str]]:
    snapshot = state.start.snapshot
    for spec, role in _uses(state):
        if agent_name(snapshot, spec):
            yield from ((role.name, note) for note in (*role.notes, *_agent_notes(state, spec)))
            continue
        routing = routing_of(snapshot, role, spec.model, spec.thinking)
        yield from ((role.name, note) for note in notes_of(role, routing))


def _agent_notes(state: RunState, spec: NodeSpec) -> Iterator[str]:
    """A node of the graph is refused for these. A role that the supervisor may use is only left out."""
    try:
        agent = agent_for(state.start.snapshot, spec)
    except InputError as error:
        yield f"it cannot be used: {error}"
        return
    assert agent is not None
    if problem := cap_problem(state.settings.budget, agent, measurable(state, agent)):
        yield f"it cannot be used. {problem.text}"
    if spec.thinking:
        yield f"a node's `thinking` has no effect on the agent '{agent.name}'."


def _uses(state: RunState) -> Iterator[tuple[NodeSpec, FrozenRole]]:
    """A supervisor that plans may use any role. Imported ones are too many to warn of."""
    roles = state.start.snapshot.roles
    names = [SUPERVISOR] if state.supervised else []
    if state.supervisor_planned:
        names += [name for name, role in roles.items() if role.origin != "imported" and not role.problems]
    yield from ((NodeSpec(id=SUPERVISOR, role=name), roles[name]) for name in names)
    specs = list(all_specs(node.spec for node in state.nodes.values() if not node.parent))
    workers = [worker for spec in specs for worker in spec.workers]
    for spec in (*workers, *(spec.reviewer for spec in specs)):
        if spec and spec.traits.uses_model and spec.executor_name in roles:
            yield spec, roles[spec.executor_name]
