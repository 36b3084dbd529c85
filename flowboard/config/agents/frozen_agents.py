"""The outside agents of a run's snapshot."""

from collections.abc import Iterable
from pathlib import Path

from flowboard.config.agents.catalogue import AgentCatalogue
from flowboard.config.agents.programs import with_version
from flowboard.domain.errors import InputError
from flowboard.domain.graph.spec import SUPERVISOR, NodeSpec, agent_specs
from flowboard.domain.models.agent_routing import agent_name
from flowboard.domain.outside_agent import OutsideAgent
from flowboard.domain.snapshot import Snapshot

# What an entry does not decide, or what gives its program no rights.
_NOT_COMPARED = {"version", "stamp", "title", "install", "login"}


def with_agents(snapshot: Snapshot, catalogue: AgentCatalogue, wanted: Iterable[str]) -> Snapshot:
    """Add those that are wanted and those that a role names. No others are looked for."""
    names = dict.fromkeys([*wanted, *(role.agent for role in snapshot.roles.values() if role.agent)])
    if not names:
        return snapshot
    found = {name: catalogue.for_run(name) for name in names}
    agents = {name: each for name, each in found.items() if isinstance(each, OutsideAgent)}
    reasons = {name: each for name, each in found.items() if isinstance(each, str)}
    return snapshot.model_copy(update={"agents": agents or None, "unavailable_agents": reasons or None})


def named_agents(nodes: Iterable[NodeSpec]) -> list[str]:
    return [spec.agent for spec in agent_specs(nodes) if spec.agent]


def with_versions(snapshot: Snapshot, project: Path, nodes: Iterable[NodeSpec], *, planned: bool) -> Snapshot:
    """Asking a program for its version takes a second, so only those that the run will start are asked."""
    if not snapshot.agents:
        return snapshot
    specs = list(nodes)
    used = {agent_name(snapshot, spec) for spec in agent_specs(specs)}
    if planned:
        used |= {role.agent for role in snapshot.roles.values()}
    elif any(spec.supervised for spec in specs):
        used.add(snapshot.roles[SUPERVISOR].agent)
    agents = dict(snapshot.agents)
    for name in agents.keys() & used:
        agents[str(name)] = with_version(agents[str(name)], project)
    return snapshot.model_copy(update={"agents": agents})


def check_agents(catalogue: AgentCatalogue, snapshot: Snapshot) -> None:
    """Check a run that began elsewhere. Its folder can name any program, and any variables to hand it."""
    for name, agent in (snapshot.agents or {}).items():
        here = catalogue.find(name)
        if isinstance(here, str):
            raise InputError(f"this run began elsewhere, and {here}")
        if here.model_dump(exclude=_NOT_COMPARED) != agent.model_dump(exclude=_NOT_COMPARED):
            raise InputError(
                f"this run began elsewhere, and would run {agent.command[0]} as the agent '{name}', which is "
                "set up differently here. Go on with `flowboard fork`, which uses the agent as it is here."
            )
