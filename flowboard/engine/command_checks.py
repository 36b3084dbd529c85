"""`decide`, with the research rules and the checks on keys that the domain cannot know."""

from collections.abc import Iterable, Iterator
from contextlib import suppress

from flowboard.config.providers.credentials import missing_credential
from flowboard.domain import commands as cmd
from flowboard.domain import events as ev
from flowboard.domain.errors import InputError
from flowboard.domain.graph.spec import NodeSpec
from flowboard.domain.models.model import ModelDef
from flowboard.domain.rules.admission import Admission, no_price
from flowboard.domain.rules.decide import decide
from flowboard.domain.state import RunState
from flowboard.research.run_policy import policy_for


def validate_command(state: RunState, command: cmd.Command) -> list[ev.Event] | cmd.Refusal:
    events = decide(state, command)
    if isinstance(events, cmd.Refusal):
        return events
    reason = _objection(state, command, events)
    return cmd.Refusal(reason=reason) if reason else events


def _objection(state: RunState, command: cmd.Command, events: list[ev.Event]) -> str | None:
    if isinstance(command, cmd.Complete) and (found := policy_for(state).blockers(state, command.node)):
        return "Not complete yet:\n" + "\n".join(f"- {blocker}" for blocker in found)
    if isinstance(command, cmd.RecordDecision):
        return policy_for(state).decision_problem(state, command.target, command.kind)
    if isinstance(command, cmd.Resume) and command.budget.cost:
        budget = state.settings.budget
        return None if budget.tokens or command.budget.tokens else cost_cap_problem(_models_of(state))
    for event in events:
        if isinstance(event, ev.NodesAdded | ev.PlanProposed):
            earlier = state.proposal if isinstance(event, ev.PlanProposed) else ()
            return _against_nodes(state, (*earlier, *event.nodes))
    return None


def _models_of(state: RunState) -> Iterator[ModelDef]:
    admission = Admission(state, (), "person")
    specs = [node.spec for node in state.nodes.values() if node.spec.traits.uses_model and not node.parent]
    for spec in [*specs, state.supervisor.spec] if state.supervised else specs:
        with suppress(InputError):  # such a node makes no request
            yield from (link.model for link in admission.chain(spec))


def _against_nodes(state: RunState, nodes: tuple[NodeSpec, ...]) -> str | None:
    problems = policy_for(state).node_problems(state, nodes)
    admission = Admission(state, nodes, "person")
    for spec in (each for each in nodes if each.traits.uses_model):
        try:
            missing = missing_credential(admission.chain(spec)[0].model)
        except InputError as error:
            missing = str(error)
        if missing:
            problems.append((spec.id, missing))
    lines = [f"- node '{node}': {message}" for node, message in problems]
    return "\n".join(["No node was added:", *lines]) if lines else None


def cost_cap_problem(models: Iterable[ModelDef]) -> str | None:
    """A cap on cost alone must be able to bite: no model may lack a price, and not all may be free."""
    every = list(models)
    unknown = [model.key for model in every if model.prices is None]
    all_free = all(model.prices and model.prices.free for model in every)
    return no_price(unknown or [model.key for model in every]) if every and (unknown or all_free) else None
