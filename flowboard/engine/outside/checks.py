"""Whether an outside agent may start or go on: the run's caps, the daily cap, and a veto made meanwhile."""

from collections.abc import Iterable
from math import ceil

from flowboard.config.daily_cap import CapWatch
from flowboard.config.freeze import denied_now
from flowboard.config.pi_settings import ANY_ROLE
from flowboard.domain.caps import HigherCap
from flowboard.domain.errors import InputError
from flowboard.domain.graph.spec import agent_specs
from flowboard.domain.messages.message import Message
from flowboard.domain.models.agent_routing import agent_name, veto_problem
from flowboard.domain.outside_agent import OutsideAgent
from flowboard.domain.result import Failure
from flowboard.domain.rules.soft_caps import cap_problem, measurable
from flowboard.domain.settings import Budget
from flowboard.domain.state import RunState
from flowboard.domain.usage import NO_USAGE, Usage
from flowboard.engine.interface import Engine
from flowboard.engine.spending.budget import budget_failure, out_of_time
from flowboard.engine.spending.daily_budget import agent_problem

_FINISHED = ("accepted", "skipped", "superseded", "cancelled")
_MORE_MINUTES = 30  # that a pause suggests, when only a cap on time can stop the agent


def agents_problem(state: RunState, budget: Budget, agents: Iterable[OutsideAgent]) -> Message | None:
    """Why the run may not start or resume with this budget."""
    for agent in {agent.name: agent for agent in agents}.values():
        measured = measurable(state, agent)
        try:
            daily = agent_problem(CapWatch().current(), agent, measured)
        except InputError as error:
            return Message.of("daily_cap_invalid", error=str(error))
        if problem := cap_problem(budget, agent, measured) or daily:
            return problem
    return None


def agents_with_work(state: RunState) -> list[OutsideAgent]:
    snapshot = state.start.snapshot
    if not snapshot.agents:
        return []
    specs = list(agent_specs(node.spec for node in state.nodes.values() if node.status not in _FINISHED))
    if state.supervised:
        specs.append(state.supervisor.spec)
    names = {agent_name(snapshot, spec) for spec in specs}
    return [agent for name, agent in snapshot.agents.items() if name in names]


async def objection_to_agent(
    engine: Engine, node_id: str, agent: OutsideAgent, total: Usage
) -> Failure | None:
    """The runner asks before the agent starts, and again and again while it works."""
    state = engine.state
    role = state.start.snapshot.roles[state.node(node_id).spec.executor_name].name
    if veto := veto_problem(
        agent, [*denied_now(engine.project, role), *denied_now(engine.project, ANY_ROLE)]
    ):
        return Failure(kind="denied", message=veto)
    measured = measurable(state, agent)
    if total.unpriced and "cost" in measured:  # a turn has ended, with tokens and no cost
        measured.remove("cost")
    if problem := cap_problem(state.settings.budget, agent, measured):
        minutes = ceil(state.busy_seconds / 60) + _MORE_MINUTES
        return budget_failure(problem, HigherCap(name="minutes", value=minutes))
    failure = engine.budget.exhausted() or out_of_time(state, engine.log.now())
    failure = failure or engine.daily.cannot_stop(agent, measured)
    return failure or await engine.daily.exhausted(agent.key, NO_USAGE)
