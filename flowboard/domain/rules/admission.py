"""Validates new nodes. They join a run all together or not at all."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from graphlib import CycleError, TopologicalSorter
from typing import NamedTuple

from flowboard.domain.best_of import admission as best_of
from flowboard.domain.commands import Actor
from flowboard.domain.concerns import concerns
from flowboard.domain.errors import InputError
from flowboard.domain.graph.items import ItemsInInput
from flowboard.domain.graph.spec import (
    DEFAULT_LIMITS,
    SUPERVISOR,
    ItemsFrom,
    Kind,
    NodeSpec,
    all_specs,
    with_members,
)
from flowboard.domain.graph.templates import placeholders, render, render_shell
from flowboard.domain.messages.message import Message, suggestion
from flowboard.domain.models.agent_routing import agent_for, agent_name
from flowboard.domain.models.model import Candidate
from flowboard.domain.models.routing import route, skills_of
from flowboard.domain.outside_agent import agent_key
from flowboard.domain.rules.capabilities import STEPS, tools_of
from flowboard.domain.rules.conditions import condition_problems
from flowboard.domain.rules.continuations import continuation_problems
from flowboard.domain.rules.history import gate_problem, is_history
from flowboard.domain.rules.lineage import built_on
from flowboard.domain.rules.soft_caps import cap_problem, measurable
from flowboard.domain.state import RunState
from flowboard.domain.subgraphs import admission as subgraphs
from flowboard.domain.subgraphs.order import order_problems
from flowboard.domain.value import Json

MAX_NODES = 100_000
_KIND_OF_ROLE: dict[str | None, Kind] = {
    "researcher": "research",
    "research-verifier": "verification",
    "research-writer": "writer",
    "research-reviewer": "reviewer",
}
_Problems = Iterator[tuple[str, Message]]  # the key that is wrong, and why


class Problem(NamedTuple):
    node: str
    key: str
    message: str
    code: str | None = None  # with `params`: the catalogue entry that `message` was made from, if any
    params: dict[str, Json] | None = None

    @classmethod
    def of(cls, node: str, key: str, message: Message) -> "Problem":
        return cls(node, key, message.reason, message.code, message.params)

    def as_message(self) -> Message:
        problem = Message.stored(self.message, self.code, self.params)
        return Message.of("node_problem", node=self.node, problem=problem)

    def __str__(self) -> str:
        return self.as_message().text


def not_added(problems: Sequence[Problem]) -> Message:
    return Message.of("nodes_not_added", problems=[problem.as_message() for problem in problems])


def concern_hint(target: str, known: Iterable[str]) -> Message:
    return suggestion(target, known) or Message.of("accept_its_source")


def with_kinds(nodes: Sequence[NodeSpec], mode: str) -> tuple[NodeSpec, ...]:
    """A research role implies its kind, so that nobody has to state both."""
    kinds = dict(_KIND_OF_ROLE)
    if mode == "research":
        kinds |= {"writer": "writer", "reviewer": "reviewer"}
    specs = []
    for spec in nodes:
        if spec.kind == "work" and spec.role in kinds:
            specs.append(spec.model_copy(update={"kind": kinds[spec.role]}))
        elif spec.members:
            specs.append(with_members(spec, with_kinds(spec.members, mode)))
        else:
            specs.append(spec)
    return tuple(specs)


def size_of(nodes: Sequence[NodeSpec]) -> int:
    """As far as is known before they run: a loop counts with its first round."""
    total = 0
    for spec in nodes:
        each = 1 + (spec.repeat is not None) + size_of(spec.members) + len(spec.variants)
        if spec.for_each is None:
            total += each
        else:
            total += 1 + (each * len(spec.for_each) if isinstance(spec.for_each, tuple) else 0)
    return total


def check_nodes(state: RunState, nodes: Sequence[NodeSpec], by: Actor, most: int = 20) -> list[Problem]:
    if len(state.nodes) + size_of(nodes) > MAX_NODES:
        return [Problem.of(nodes[0].id, "id", Message.of("too_many_nodes", limit=MAX_NODES))]
    admission = Admission(state, nodes, by)
    problems = []
    for spec in nodes:
        problems += [Problem.of(spec.id, key, message) for key, message in admission.problems(spec)]
        problems += admission.nested_problems(spec)
        if len(problems) >= most:
            break
    return problems or admission.cycle()


class Admission:
    def __init__(self, state: RunState, nodes: Sequence[NodeSpec], by: Actor) -> None:
        self._state, self._by = state, by
        self._new = {spec.id: spec for spec in nodes}
        self._specs = {node.id: node.spec for node in state.nodes.values()} | self._new
        # Ids name files, and some file systems ignore letter case.
        self._taken = {node_id.casefold() for node_id in state.nodes}
        self._replaced: set[str] = set()

    def problem_texts(self, spec: NodeSpec) -> Iterator[tuple[str, str]]:
        """`problems` in words."""
        return ((key, message.text) for key, message in self.problems(spec))

    def problems(self, spec: NodeSpec) -> _Problems:
        yield from self._identity(spec)
        yield from self._references(spec)
        yield from self._replacement(spec)
        if spec.continues:
            found = continuation_problems(self._state, spec, self._specs, by_person=self._by == "person")
            yield from (("continues", problem) for problem in found)
        yield from self._executor(spec)
        yield from best_of.problems(self._state, spec, self._by)
        yield from order_problems(self._state, spec, by_person=self._by == "person")
        yield from self.text_problems(spec)

    def structure_problems(self, spec: NodeSpec) -> _Problems:
        """Those that no role, model or flag has a part in."""
        yield from self._identity(spec)
        yield from self._references(spec)
        yield from self.text_problems(spec)

    def nested_problems(self, spec: NodeSpec) -> list[Problem]:
        """Those of its sub-graph. A member is named by a path such as `polish.edit`."""
        if spec.executor != "graph":
            return []
        start = self._state.start
        scope = subgraphs.Scope(start.inputs, self._specs, start.snapshot.graphs)
        return [Problem.of(*each) for each in subgraphs.nested_problems(self._apart, spec, scope)]

    def _apart(self, nodes: Sequence[NodeSpec], inputs: dict[str, Json]) -> "Admission":
        start = self._state.start.model_copy(update={"inputs": inputs})
        apart = RunState(start, self._state.settings, self._state.place, seq=self._state.seq)
        return Admission(apart, nodes, self._by)

    @cached_property
    def _holders(self) -> set[str]:
        """The nodes with a sub-graph, whose ids are the start of their members' ids."""
        return {node_id.casefold() for node_id, spec in self._specs.items() if spec.executor == "graph"}

    @cached_property
    def _stems(self) -> dict[str, str]:
        """An id for each start of one, such as `a` of `a.b`."""
        return {stem: node_id for node_id in self._specs for stem in _stems_of(node_id)}

    def chain(self, spec: NodeSpec) -> tuple[Candidate, ...]:
        """The models that an agent node would run on, as far as is known before its inputs are ready.

        There are none if it runs on an outside agent.
        """
        assert spec.role is not None
        if agent_for(self._state.start.snapshot, spec):
            return ()
        producers = [model for model in map(self._model_of, spec.needs) if model]
        return route(self._state.start.snapshot, spec.role, spec.model, spec.thinking, producers)

    def cycle(self) -> list[Problem]:
        successor = {spec.replaces: spec.id for spec in self._new.values() if spec.replaces}
        graph = {
            node_id: [successor.get(dependency, dependency) for dependency in spec.dependencies]
            for node_id, spec in self._specs.items()
        }
        try:
            TopologicalSorter(graph).prepare()
        except CycleError as error:
            ring = error.args[1][::-1]
            culprit = next((node_id for node_id in ring if node_id in self._new), ring[0])
            return [Problem.of(culprit, "needs", Message.of("dependency_cycle", nodes=ring))]
        return []

    def _model_of(self, node_id: str) -> str | None:
        node, spec = self._state.nodes.get(node_id), self._specs.get(node_id)
        if node and node.last:
            return node.last.model
        if spec is None or not spec.traits.uses_model:
            return None
        if name := agent_name(self._state.start.snapshot, spec):
            return agent_key(name)
        try:
            chain = route(self._state.start.snapshot, spec.executor_name, spec.model, spec.thinking)
        except InputError:
            return None  # reported against that node
        return chain[0].model.key

    def _identity(self, spec: NodeSpec) -> _Problems:
        if spec.id.casefold() == SUPERVISOR:
            yield "id", Message.of("id_reserved", id=SUPERVISOR)
        if holder := next((stem for stem in _stems_of(spec.id) if stem in self._holders), None):
            yield "id", Message.of("id_inside_graph", id=spec.id, holder=holder)
        elif spec.executor == "graph" and self._stems.get(spec.id.casefold()) in self._state.nodes:
            yield "id", Message.of("id_inside_graph", id=self._stems[spec.id.casefold()], holder=spec.id)
        items = spec.for_each if isinstance(spec.for_each, tuple) else ()
        for node_id in (spec.id, *(f"{spec.id}.{item.id}" for item in items)):
            if node_id.casefold() in self._taken:
                yield "id", Message.of("id_duplicate", id=node_id)
                return
            self._taken.add(node_id.casefold())

    def _references(self, spec: NodeSpec) -> _Problems:
        for dependency in spec.dependencies:
            key = _key_naming(spec, dependency)
            known = self._state.nodes.get(dependency)
            if dependency not in self._specs:
                hint = suggestion(dependency, self._specs.keys() - {spec.id})
                yield key, Message.of("dependency_unknown", node=dependency, key=key, hint=hint)
            elif known and known.status == "superseded":
                yield key, Message.of("dependency_replaced", node=dependency, replacement=known.replaced_by)
        if spec.when and spec.when.node in self._specs:
            yield from (("when", each) for each in condition_problems(spec.when, self._specs[spec.when.node]))
        for target in spec.resolves or ():
            if target not in self._concerns:
                hint = concern_hint(target, self._concerns)
                yield "resolves", Message.of("resolves_unknown", target=target, hint=hint)

    @cached_property
    def _concerns(self) -> set[str]:
        return {concern.id for concern in concerns(self._state)}

    def _replacement(self, spec: NodeSpec) -> _Problems:
        if spec.replaces is None:
            return
        old = self._state.nodes.get(spec.replaces)
        if old is None:
            hint = suggestion(spec.replaces, self._state.nodes)
            yield "replaces", Message.of("replaces_unknown", node=spec.replaces, hint=hint)
        elif old.id in spec.dependencies:
            yield "needs", Message.of("replaces_dependency", node=old.id)
        elif old.status == "superseded" or old.id in self._replaced:
            yield "replaces", Message.of("replaces_twice", node=old.id)
        elif is_history(self._state, old):
            yield "replaces", Message.of("node_is_history", node=old.id, turn=old.turn)
        elif self._by == "supervisor" and (held := gate_problem(self._state, old)):
            yield "replaces", held
        elif old.review_of:
            yield "replaces", Message.of("judge_the_reviewed_node", node=old.id, reviewed=old.review_of[0])
        elif self._by == "supervisor" and any(each.ask is not None for each in all_specs([old.spec])):
            yield "replaces", Message.of("replaces_gate", node=old.id)
        elif old.parent:
            yield "replaces", Message.of("replaces_item", node=old.id, parent=old.parent)
        elif old.mid_attempt or (old.children and old.unsettled):
            yield "replaces", Message.of("replaces_running", node=old.id)
        elif old.change and old.change.to in ("applying", "applied", "undoing"):
            yield "replaces", Message.of("replaces_applied", node=old.id)
        elif self._by == "supervisor" and old.status == "completed" and old.spec.judged_by_person:
            yield "replaces", Message.of("replaces_unjudged", node=old.id)
        elif dependants := built_on(self._state, old):
            yield "replaces", Message.of("replaces_in_use", node=old.id, dependants=dependants)
        self._replaced.add(spec.replaces)

    def _executor(self, spec: NodeSpec) -> _Problems:
        if self._by == "supervisor":
            runs_shell = spec.traits.runs_shell or spec.check_command
            if runs_shell and "shell" not in self._state.settings.allow:
                yield "run", Message.of("shell_not_allowed")
            # A step needs no grant, and the graphs that come with flowboard have some.
            opens_callers_run = self._state.caller_supervises and self._state.seq == 1
            if spec.executor == "step" and not opens_callers_run:
                yield "step", Message.of("step_not_allowed")
        if spec.executor == "step" and spec.step not in STEPS:
            hint = suggestion(spec.executor_name, STEPS)
            yield "step", Message.of("step_unknown", step=spec.step, hint=hint)
        if spec.traits.uses_model:
            yield from self._workers(spec)
        if reviewer := spec.reviewer:
            yield from (("accept", problem) for _, problem in self._agent(reviewer, reviewer.executor_name))

    def _workers(self, spec: NodeSpec) -> _Problems:
        """A fault that several candidates share is reported once."""
        reported = set()
        for worker in spec.workers:
            for key, message in self._agent(worker, spec.executor_name):
                if key in ("model", "thinking", "agent") and getattr(worker, key) != getattr(spec, key):
                    key = "best_of"
                if message.reason not in reported:
                    reported.add(message.reason)
                    yield key, message

    def _agent(self, spec: NodeSpec, name: str) -> _Problems:
        snapshot, settings = self._state.start.snapshot, self._state.settings
        role = snapshot.roles.get(name)
        if role is None or role.name == SUPERVISOR:
            hint = suggestion(name, snapshot.roles.keys() - {SUPERVISOR})
            yield "role", Message.of("role_unknown", role=name, hint=hint)
            return
        if role.problems:
            yield "role", Message.of("role_unusable", role=name, problems=role.problems)
            return
        # An agent brings tools, settings and variables of its own, so only a person may hand a role to one.
        chosen = agent_name(snapshot, spec)
        if self._by == "supervisor" and chosen not in (None, role.agent):
            yield _routing_key(spec), Message.of("agent_not_allowed", agent=chosen, role=name)
            return
        key = "tools"
        try:
            tools_of(spec, role, settings, by_person=self._by == "person")
            key = "skills"
            skills_of(snapshot, name, spec.skills)
            key = _routing_key(spec)
            unpriced = [link.model.key for link in self.chain(spec) if link.model.prices is None]
        except InputError as error:
            yield key, Message(reason=str(error))
            return
        if unpriced and settings.budget.cost and not settings.budget.tokens:
            yield key, no_price_message(unpriced)
        agent = agent_for(snapshot, spec)
        if agent and (problem := cap_problem(settings.budget, agent, measurable(self._state, agent))):
            yield key, problem
        if self._by == "supervisor" and spec.limits:
            ceiling = role.limits.over(DEFAULT_LIMITS).model_dump()
            for limit, value in spec.limits.model_dump(exclude_none=True).items():
                if value > ceiling[limit]:
                    yield "limits", Message.of("limit_above_role", name=limit, limit=ceiling[limit])

    def text_problems(self, spec: NodeSpec) -> _Problems:
        texts = {"task": spec.task, "label": spec.label, "run": spec.run, "accept": spec.check_command}
        texts["ask"] = spec.ask
        for key, text in texts.items():
            if text and "{{" in text:
                try:
                    self._fill(spec, text, as_shell=key in ("run", "accept"))
                except InputError as error:
                    yield key, Message(reason=error.message)

    def _fill(self, spec: NodeSpec, text: str, *, as_shell: bool) -> None:
        """Fill the text as a launch would, for every item that is known already."""
        values: dict[str, Json] = dict(self._state.start.inputs)
        for path in placeholders(text):
            root, _, rest = path.partition(".")
            names_dependency = any(f"{rest}.".startswith(f"{each}.") for each in spec.dependencies)
            if root == "nodes" and not names_dependency:
                raise InputError(f"{{{{ {path} }}}} must name a node that is in `needs`.")
            if root == "nodes" or (root == "item" and isinstance(spec.for_each, ItemsFrom | ItemsInInput)):
                values[path] = "0"  # not known until launch
        fill = render_shell if as_shell else render
        if not isinstance(spec.for_each, tuple):
            fill(text, values)
            return
        for position, item in enumerate(spec.for_each, 1):
            try:
                fill(text, values | {"item": item.value})
            except InputError as error:
                raise InputError(f"item {position} ({item.id}): {error.message}") from error


def _stems_of(node_id: str) -> list[str]:
    parts = node_id.casefold().split(".")
    return [".".join(parts[:length]) for length in range(1, len(parts))]


def _key_naming(spec: NodeSpec, dependency: str) -> str:
    if dependency in spec.needs:
        return "needs"
    if spec.when and dependency == spec.when.node:
        return "when"
    if dependency == spec.continues:
        return "continues"
    return "for_each"


def _routing_key(spec: NodeSpec) -> str:
    """The key that decides the node's model."""
    if spec.agent:
        return "agent"
    if spec.model:
        return "model"
    return "thinking" if spec.thinking else "role"


def no_price_message(models: Sequence[str]) -> Message:
    return Message.of("model_has_no_price", models=list(dict.fromkeys(models)))


def no_price(models: Sequence[str]) -> str:
    return no_price_message(models).text
