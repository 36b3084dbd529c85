"""Whether nodes may join a run. They are admitted all together or not at all."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from graphlib import CycleError, TopologicalSorter
from typing import NamedTuple

from flowboard.domain.commands import Actor
from flowboard.domain.concerns import concerns
from flowboard.domain.errors import InputError, listed, suggest
from flowboard.domain.graph.spec import DEFAULT_LIMITS, SUPERVISOR, Check, ItemsFrom, Kind, NodeSpec
from flowboard.domain.graph.templates import placeholders, render, render_shell
from flowboard.domain.models.model import Candidate
from flowboard.domain.models.routing import route, skills_of
from flowboard.domain.rules.capabilities import STEPS, tools_of
from flowboard.domain.rules.lineage import built_on
from flowboard.domain.state import RunState
from flowboard.domain.value import Json

MAX_NODES = 100_000
_KIND_OF_ROLE: dict[str | None, Kind] = {
    "researcher": "research",
    "research-verifier": "verification",
    "research-writer": "writer",
    "research-reviewer": "reviewer",
}
_Faults = Iterator[tuple[str, str]]  # the key at fault, and what is wrong


class Problem(NamedTuple):
    node: str
    key: str
    message: str

    def __str__(self) -> str:
        return f"node '{self.node}': {self.message}"


def with_kinds(nodes: Sequence[NodeSpec], mode: str) -> tuple[NodeSpec, ...]:
    """A research role brings its kind along, so that nobody has to state both."""
    kinds = _KIND_OF_ROLE | ({"writer": "writer", "reviewer": "reviewer"} if mode == "research" else {})
    return tuple(
        spec.model_copy(update={"kind": kinds[spec.role]})
        if spec.kind == "work" and spec.role in kinds
        else spec
        for spec in nodes
    )


def size_of(nodes: Sequence[NodeSpec]) -> int:
    return sum(1 + (len(spec.for_each) if isinstance(spec.for_each, tuple) else 0) for spec in nodes)


def check_nodes(state: RunState, nodes: Sequence[NodeSpec], by: Actor, most: int = 20) -> list[Problem]:
    if len(state.nodes) + size_of(nodes) > MAX_NODES:
        return [Problem(nodes[0].id, "id", f"a run holds at most {MAX_NODES:,} nodes. Split the work.")]
    admission = Admission(state, nodes, by)
    problems = []
    for spec in nodes:
        problems += [Problem(spec.id, key, message) for key, message in admission.faults(spec)]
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

    def faults(self, spec: NodeSpec) -> _Faults:
        yield from self._identity(spec)
        yield from self._references(spec)
        yield from self._replacement(spec)
        yield from self._executor(spec)
        yield from self._text(spec)

    def chain(self, spec: NodeSpec) -> tuple[Candidate, ...]:
        """The models that an agent node would run on, as far as can be known before its needs finish."""
        assert spec.role is not None
        producers = [model for need in spec.needs if (model := self._model_of(need))]
        return route(self._state.start.snapshot, spec.role, spec.model, spec.thinking, producers)

    def cycle(self) -> list[Problem]:
        successor = {spec.replaces: spec.id for spec in self._new.values() if spec.replaces}
        graph = {
            node_id: [successor.get(gate, gate) for gate in spec.dependencies]
            for node_id, spec in self._specs.items()
        }
        try:
            TopologicalSorter(graph).prepare()
        except CycleError as error:
            ring = error.args[1][::-1]
            path = " → ".join(ring if len(ring) < 12 else [*ring[:5], "…", *ring[-5:]])
            culprit = next((node_id for node_id in ring if node_id in self._new), ring[0])
            return [Problem(culprit, "needs", f"these nodes form a cycle: {path}. Remove one of the needs.")]
        return []

    def _model_of(self, node_id: str) -> str | None:
        node, spec = self._state.nodes.get(node_id), self._specs.get(node_id)
        if node and node.last:
            return node.last.model
        if spec is None or not spec.traits.uses_model:
            return None
        try:
            return route(self._state.start.snapshot, spec.executor_name, spec.model, spec.thinking)[
                0
            ].model.key
        except InputError:
            return None  # reported against that node

    def _identity(self, spec: NodeSpec) -> _Faults:
        if spec.id.casefold() == SUPERVISOR:
            yield "id", f"the id '{SUPERVISOR}' is reserved. Choose another."
        items = spec.for_each if isinstance(spec.for_each, tuple) else ()
        for node_id in (spec.id, *(f"{spec.id}.{item.id}" for item in items)):
            if node_id.casefold() in self._taken:
                yield "id", f"duplicate id '{node_id}'. Give each node an id of its own."
                return
            self._taken.add(node_id.casefold())

    def _references(self, spec: NodeSpec) -> _Faults:
        for gate in spec.dependencies:
            key = (
                "needs"
                if gate in spec.needs
                else "when"
                if spec.when and gate == spec.when.node
                else "for_each"
            )
            known = self._state.nodes.get(gate)
            if gate not in self._specs:
                yield key, f"unknown node '{gate}' in `{key}`.{suggest(gate, self._specs.keys() - {spec.id})}"
            elif known and known.status == "superseded":
                yield key, f"'{gate}' was {known.reason}. Name that node instead."
        for target in spec.resolves or ():
            if target not in self._concerns:
                hint = suggest(target, self._concerns) or " Accept the result that raised it first."
                yield "resolves", f"no accepted result has a gap or conflict '{target}'.{hint}"

    @cached_property
    def _concerns(self) -> set[str]:
        return {concern.id for concern in concerns(self._state)}

    def _replacement(self, spec: NodeSpec) -> _Faults:
        if spec.replaces is None:
            return
        old = self._state.nodes.get(spec.replaces)
        if old is None:
            yield "replaces", f"unknown node '{spec.replaces}'.{suggest(spec.replaces, self._state.nodes)}"
        elif old.id in spec.dependencies:
            yield "needs", f"it cannot need '{old.id}', which it replaces. Put what it must know in its task."
        elif old.status == "superseded" or old.id in self._replaced:
            yield "replaces", f"'{old.id}' is replaced already."
        elif old.parent:
            yield "replaces", f"'{old.id}' is an item. Retry it, or replace '{old.parent}'."
        elif old.mid_attempt or (old.children and old.unsettled):
            yield "replaces", f"'{old.id}' is still at work. Cancel it first."
        elif old.change and old.change.to in ("applying", "applied", "undoing"):
            yield "replaces", f"the change of '{old.id}' is in the project. Add a node that builds on it."
        elif builders := built_on(self._state, old):
            yield "replaces", f"{listed(builders)} built on '{old.id}' already. Add a follow-up node instead."
        self._replaced.add(spec.replaces)

    def _executor(self, spec: NodeSpec) -> _Faults:
        if self._by == "supervisor":
            runs_shell = spec.traits.runs_shell or isinstance(spec.accept, Check)
            if runs_shell and "shell" not in self._state.settings.allow:
                yield "run", "commands need a run started with --allow shell. Give the work to a role."
            if spec.executor == "step":
                yield "step", "built-in steps are for graph files. Give the work to a role."
        if spec.executor == "step" and spec.step not in STEPS:
            yield "step", f"unknown step '{spec.step}'.{suggest(spec.executor_name, STEPS)}"
        if spec.traits.uses_model:
            yield from self._agent(spec, spec.executor_name)

    def _agent(self, spec: NodeSpec, name: str) -> _Faults:
        snapshot, settings = self._state.start.snapshot, self._state.settings
        role = snapshot.roles.get(name)
        if role is None or role.name == SUPERVISOR:
            yield "role", f"unknown role '{name}'.{suggest(name, snapshot.roles.keys() - {SUPERVISOR})}"
            return
        if role.problems:
            yield "role", f"the role '{name}' cannot be used: {' '.join(role.problems)}"
            return
        key = "tools"
        try:
            tools_of(spec, role, settings, by_person=self._by == "person")
            key = "skills"
            skills_of(snapshot, name, spec.skills)
            key = "model" if spec.model else "thinking" if spec.thinking else "role"
            unpriced = [link.model.key for link in self.chain(spec) if link.model.prices is None]
        except InputError as error:
            yield key, str(error)
            return
        if unpriced and settings.budget.cost and not settings.budget.tokens:
            yield key, no_price(unpriced)
        if self._by == "supervisor" and spec.limits:
            ceiling = role.limits.over(DEFAULT_LIMITS).model_dump()
            for limit, value in spec.limits.model_dump(exclude_none=True).items():
                if value > ceiling[limit]:
                    yield "limits", f"`{limit}` may be at most {ceiling[limit]:g}, the limit of its role."

    def _text(self, spec: NodeSpec) -> _Faults:
        check = spec.accept.run if isinstance(spec.accept, Check) else None
        texts = {"task": spec.task, "label": spec.label, "run": spec.run, "accept": check}
        for key, text in texts.items():
            if text and "{{" in text:
                try:
                    self._fill(spec, text, as_shell=key in ("run", "accept"))
                except InputError as error:
                    yield key, error.message

    def _fill(self, spec: NodeSpec, text: str, *, as_shell: bool) -> None:
        """Fill the text as a launch would, for every item that is known already."""
        values: dict[str, Json] = dict(self._state.start.inputs)
        for path in placeholders(text):
            root, _, rest = path.partition(".")
            if root == "nodes" and not any(f"{rest}.".startswith(f"{gate}.") for gate in spec.dependencies):
                raise InputError(f"{{{{ {path} }}}} must name a node that is in `needs`.")
            if root == "nodes" or (root == "item" and isinstance(spec.for_each, ItemsFrom)):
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


def no_price(models: Sequence[str]) -> str:
    return (
        f"a cost cap cannot work, because {listed(dict.fromkeys(models))} has no price. "
        "Cap tokens instead (--max-tokens, or `tokens` in the budget), or give the model a `cost`."
    )
