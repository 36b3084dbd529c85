"""Whether a node runs on an outside agent in place of a model, and whether its role may use that agent."""

from collections.abc import Sequence

from flowboard.domain.errors import InputError, listed, suggest
from flowboard.domain.graph.spec import SUPERVISOR, NodeSpec
from flowboard.domain.models.families import is_denied
from flowboard.domain.models.routing_checks import is_on_list
from flowboard.domain.outside_agent import OutsideAgent
from flowboard.domain.snapshot import FrozenRole, Snapshot


def agent_name(snapshot: Snapshot, spec: NodeSpec) -> str | None:
    """The node's own `agent` or `model` comes first, and then its role's agent."""
    if not spec.traits.uses_model:
        return None
    if spec.agent:
        return spec.agent
    if spec.model and spec.model != "inherit":
        return None
    role = snapshot.roles.get(SUPERVISOR if spec.model else spec.executor_name)
    return role.agent if role else None


def agent_for(snapshot: Snapshot, spec: NodeSpec) -> OutsideAgent | None:
    """None if the node runs on a model. Raises InputError if it may not use its agent."""
    name = agent_name(snapshot, spec)
    if name is None:
        return None
    role = snapshot.roles.get(spec.executor_name)
    if role is None:
        hint = suggest(spec.executor_name, snapshot.roles)
        raise InputError(f"there is no role '{spec.executor_name}'.{hint}")
    if role.problems:
        raise InputError(f"the role '{role.name}' cannot start: " + "\n  also: ".join(role.problems))
    agent = find_agent(snapshot, name)
    if problem := scope_problem(role, agent):
        raise InputError(problem)
    return agent


def find_agent(snapshot: Snapshot, name: str) -> OutsideAgent:
    agents = snapshot.agents or {}
    if name in agents:
        return agents[name]
    if reason := (snapshot.unavailable_agents or {}).get(name):
        raise InputError(reason)
    hint = suggest(name, agents) or " A run can use only the agents that were named when it started."
    raise InputError(f"the agent '{name}' is not one of this run's.{hint}")


def scope_problem(role: FrozenRole, agent: OutsideAgent) -> str | None:
    """Why `modelScope` or a routing policy keeps this role from the agent."""
    if problem := veto_problem(agent, role.deny_families):
        return problem
    for allowed in role.allow:
        if not is_on_list(agent.key, allowed, None):
            return (
                f"the agent '{agent.name}' is outside modelScope.allow in settings.json, which has "
                f"{listed(allowed) or 'nothing'}. Add '{agent.key}' to it."
            )
    if role.routing:
        return (
            f"routing-policy.json limits the role '{role.name}' to the models of the profile "
            f"'{role.routing}', so it cannot run on the agent '{agent.name}'. Use another role."
        )
    return None


def veto_problem(agent: OutsideAgent, denied: Sequence[str]) -> str | None:
    """An agent chooses its own model, so a veto holds only if its entry says which families it runs."""
    if not denied:
        return None
    if not agent.families:
        return (
            f"the agent '{agent.name}' may run any model, so modelScope.denyFamilies in settings.json "
            f"cannot be kept. Say which it runs, in flowboard.agents.{agent.name}.families."
        )
    for family in denied:
        if any(is_denied(name, [family]) for name in (*agent.families, agent.options.get("model", ""))):
            return (
                f"the agent '{agent.name}' runs the family '{family}', which modelScope.denyFamilies in "
                "settings.json forbids."
            )
    return None
