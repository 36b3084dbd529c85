"""Caps and outside agents. Nothing can be reserved for one, so a cap works only on what it reports."""

from collections.abc import Collection

from flowboard.domain import events as ev
from flowboard.domain.job import Outcome
from flowboard.domain.messages.message import Message
from flowboard.domain.outside_agent import OutsideAgent, agent_in
from flowboard.domain.result import Failure, Result
from flowboard.domain.settings import Budget
from flowboard.domain.spending import DailyCap
from flowboard.domain.state import Node, RunState
from flowboard.domain.usage import MEASURES, Measure

# The agent worked until its turn ended or was ended, which is when it reports.
_AFTER_WORK = ("invalid_result", "limit", "timeout", "refused", "loop")


def has_soft_caps(state: RunState) -> bool:
    return bool(state.start.snapshot.agents)


def agent_of_key(state: RunState, model: str | None) -> OutsideAgent | None:
    return (state.start.snapshot.agents or {}).get(agent_in(model) or "")


def _promised(agent: OutsideAgent) -> list[Measure]:
    reports = {"cost": agent.reports_cost, "tokens": agent.reports_tokens}
    return [measure for measure in MEASURES if reports[measure]]


def measurable(state: RunState, agent: OutsideAgent) -> list[Measure]:
    """What its entry says that it reports, less what it has failed to report in this run."""
    return [measure for measure in _promised(agent) if (agent.key, measure) not in state.missed_reports]


def _why(agent: OutsideAgent, caps: Collection[Measure]) -> Message:
    if any(measure in caps for measure in _promised(agent)):
        return Message.of("agent_did_not_report", agent=agent.name, measures=list(caps))
    return Message.of("agent_does_not_report", agent=agent.name, measures=list(caps))


def cap_problem(budget: Budget, agent: OutsideAgent, measured: Collection[Measure]) -> Message | None:
    """Why none of the run's caps could ever stop this agent."""
    caps = [measure for measure in MEASURES if getattr(budget, measure)]
    if not caps or budget.minutes or any(cap in measured for cap in caps):
        return None
    flags = ["--max-minutes", *(f"--max-{measure}" for measure in measured)]
    return Message.of("cap_cannot_stop_agent", why=_why(agent, caps), flags=flags)


def daily_cap_problem(
    cap: DailyCap, agent: OutsideAgent, measured: Collection[Measure], setting: str, file: str
) -> Message | None:
    if not cap.limits or any(each in measured for each in cap.limits):
        return None
    why = _why(agent, cap.limits)
    if measured:
        other = next(iter(measured))
        return Message.of("daily_cap_needs_other_measure", why=why, measure=other, setting=setting, file=file)
    return Message.of("daily_cap_cannot_stop_agent", why=why, setting=setting, file=file)


def closing_report(state: RunState, node: Node, outcome: Outcome) -> list[ev.Event]:
    """What stays unknown of an attempt that ends. After a failure, any report may lack the last part."""
    attempt = node.attempts[-1]
    agent, usage = agent_of_key(state, attempt.model), attempt.usage
    if agent is None or not usage.unreported:
        return []
    reported = {"cost": usage.cost > 0, "tokens": usage.tokens > 0}
    missed = tuple(measure for measure in _promised(agent) if not reported[measure])
    if isinstance(outcome, Result):
        # An agent that is not known to count all its tokens may give those of its last request alone.
        whole = {"cost": reported["cost"], "tokens": reported["tokens"] and agent.reports_tokens}
        lacking = tuple(measure for measure in MEASURES if not whole[measure])
        return [ev.UsageUnreported(node=node.id, model=agent.key, measures=lacking, missed=missed)]
    if isinstance(outcome, Failure) and outcome.kind in _AFTER_WORK and missed:
        return [ev.UsageUnreported(node=node.id, model=agent.key, measures=MEASURES, missed=missed)]
    return []
