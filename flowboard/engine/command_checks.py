"""Validates a command: `decide`, plus the run's policy and the checks on API keys, which need I/O."""

from collections.abc import Iterable, Iterator
from contextlib import suppress

from flowboard.config.providers.credentials import missing_credential
from flowboard.domain import commands as cmd
from flowboard.domain import events as ev
from flowboard.domain.errors import InputError
from flowboard.domain.graph.spec import NodeSpec, agent_specs
from flowboard.domain.messages.message import Message
from flowboard.domain.models.model import ModelDef
from flowboard.domain.outside_agent import OutsideAgent
from flowboard.domain.rules.admission import Admission, Problem, no_price, no_price_message, not_added
from flowboard.domain.rules.decide import decide
from flowboard.domain.rules.soft_caps import has_soft_caps
from flowboard.domain.state import RunState
from flowboard.engine.outside.checks import agents_problem, agents_with_work
from flowboard.engine.spending.daily_budget import still_no_room
from flowboard.engine.starting.candidate_copies import copy_problems
from flowboard.research.run_policy import policy_for


def validate_command(state: RunState, command: cmd.Command) -> list[ev.Event] | cmd.Refusal:
    events = decide(state, command)
    if isinstance(events, cmd.Refusal):
        return events
    message = _objection(state, command, events)
    return cmd.Refusal.because(message) if message else events


def _objection(state: RunState, command: cmd.Command, events: list[ev.Event]) -> Message | None:
    if isinstance(command, cmd.Complete):
        blockers = policy_for(state).blockers(state, command.node)
        return Message.of("not_complete", blockers=blockers) if blockers else None
    if isinstance(command, cmd.RecordDecision):
        problem = policy_for(state).decision_problem(state, command.target, command.kind)
        return Message.of("decision_not_allowed", problem=problem) if problem else None
    if isinstance(command, cmd.Resume) and state.cause == "daily_cap" and (full := still_no_room(state)):
        return full
    if isinstance(command, cmd.Resume) and has_soft_caps(state):
        budget = state.settings.budget.model_copy(update=command.budget.model_dump(exclude_none=True))
        if problem_with_caps := agents_problem(state, budget, agents_with_work(state)):
            return problem_with_caps
    if isinstance(command, cmd.Resume) and command.budget.cost:
        if state.settings.budget.tokens or command.budget.tokens:
            return None
        unpriced = _unpriced(_models_of(state), agents_with_work(state))
        return no_price_message(unpriced) if unpriced else None
    for event in events:
        if isinstance(event, ev.NodesAdded | ev.PlanProposed):
            if unisolated := copy_problems(state, event.nodes, command.by):
                return not_added(unisolated)
            earlier = state.proposal if isinstance(event, ev.PlanProposed) else ()
            return _node_problems(state, (*earlier, *event.nodes))
    return None


def _models_of(state: RunState) -> Iterator[ModelDef]:
    admission = Admission(state, (), "person")
    specs = list(agent_specs(node.spec for node in state.nodes.values() if not node.parent))
    if state.supervised:
        specs.append(state.supervisor.spec)
    for spec in specs:
        with suppress(InputError):  # such a node makes no request
            yield from (link.model for link in admission.chain(spec))


def _node_problems(state: RunState, nodes: tuple[NodeSpec, ...]) -> Message | None:
    problems = policy_for(state).node_problems(state, nodes)
    admission = Admission(state, nodes, "person")
    for spec in agent_specs(nodes):
        try:
            chain = admission.chain(spec)
            missing = missing_credential(chain[0].model) if chain else None
        except InputError as error:
            missing = str(error)
        if missing:
            problems.append((spec.id, missing))
    if not problems:
        return None
    return not_added([Problem(node, "", text) for node, text in problems])


def cost_cap_problem(models: Iterable[ModelDef], agents: Iterable[OutsideAgent] = ()) -> str | None:
    """Why a cap on cost alone would have no effect."""
    unpriced = _unpriced(models, agents)
    return no_price(unpriced) if unpriced else None


def _unpriced(models: Iterable[ModelDef], agents: Iterable[OutsideAgent]) -> list[str]:
    """The models with no price; or all of them, if nothing in the run has a cost."""
    every = list(models)
    if not any(agent.reports_cost for agent in agents) and all(
        model.prices and model.prices.free for model in every
    ):
        return [model.key for model in every]
    return [model.key for model in every if model.prices is None]
