"""A node, as a graph file or the supervisor describes it.

To add a field, declare it here. Its parser and its entry in the supervisor's schema follow from its type
and its `Authored` metadata.
"""

from collections.abc import Iterable, Iterator, Mapping
from typing import Annotated, Literal, get_args

from pydantic import ConfigDict, Field, model_validator
from pydantic_core import PydanticCustomError

from flowboard.domain.executors import EXECUTORS, Executor, ExecutorKind, selected_executors
from flowboard.domain.graph.best_of import Variant, parse_best_of
from flowboard.domain.graph.fields import Authored, parse_choice, parse_names, parse_object, parse_text
from flowboard.domain.graph.gate_fields import parse_options, parse_question
from flowboard.domain.graph.ids import parse_id
from flowboard.domain.graph.items import Item as Item
from flowboard.domain.graph.items import ItemsFrom as ItemsFrom
from flowboard.domain.graph.items import ItemsInInput, parse_items
from flowboard.domain.graph.output_schema import parse_schema
from flowboard.domain.graph.queues import parse_queue
from flowboard.domain.graph.subgraph_fields import Repeat, parse_arguments, parse_repeat
from flowboard.domain.graph.when import Settled as Settled
from flowboard.domain.graph.when import When as When
from flowboard.domain.graph.when import parse_when
from flowboard.domain.models.model import Thinking
from flowboard.domain.validation import FieldError
from flowboard.domain.value import Json, Value
from flowboard.i18n import mark

SUPERVISOR = "supervisor"  # the name of its role, and the reserved node id that its rounds are logged under
REVIEW_SUFFIX = "+review"  # of the node that reviews another. No id that people write has a plus.
MAX_DEPTH = 8  # of graphs inside graphs
DEFAULT_ATTEMPTS = EXECUTORS["agent"].default_attempts
_MOST_QUERIES, _LONGEST_QUERY = 8, 300

Kind = Literal["work", "research", "verification", "writer", "reviewer"]
# `pick` is like `human`, but the person also selects which findings to keep.
AcceptMode = Literal["auto", "human", "pick", "supervisor"]
Count = Annotated[int, Field(gt=0)]
Amount = Annotated[float, Field(gt=0)]


class Limits(Value):
    """Bounds on one attempt."""

    turns: Count | None = None
    tool_calls: Annotated[int, Field(ge=0)] | None = None
    tokens: Count | None = None
    minutes: Amount | None = None

    def over(self, base: "Limits") -> "Limits":
        """These limits, with `base` filling what they leave unset."""
        return base.model_copy(update=self.model_dump(exclude_none=True))


DEFAULT_LIMITS = Limits(turns=40, tool_calls=150, tokens=2_000_000, minutes=30)


def _parse_command(value: Json) -> str:
    command = parse_text(value)
    if not command.strip():
        raise FieldError((), "the command is empty.")
    if "\0" in command:
        raise FieldError((), "a command cannot contain a NUL character.")
    return command


def _parse_agent(value: Json) -> str:
    name = parse_text(value).strip().casefold()
    if not name:
        raise FieldError((), "name an agent, such as claude, or leave the field out.")
    return name


def _parse_queries(value: Json) -> tuple[str, ...]:
    """One string is one query, whatever commas it holds."""
    queries = parse_names([value] if isinstance(value, str) else value)
    if len(queries) > _MOST_QUERIES or any(len(query) > _LONGEST_QUERY for query in queries):
        raise FieldError((), f"give at most {_MOST_QUERIES} queries, of {_LONGEST_QUERY} characters each.")
    return queries


def _parse_then(value: Json) -> str | None:
    choice = parse_choice(value, ("human", "supervisor", "auto"))
    return None if choice == "auto" else choice


class Check(Value):
    """Acceptance in stages, each optional: a command's exit code, a reviewer's verdict, then a judge's."""

    run: Annotated[
        str | None,
        Authored(
            parse=_parse_command,
            supervisor="A command that must pass in its copy.",
        ),
    ] = None
    review: Annotated[
        str | None, Authored(synonyms=("reviewer",), supervisor="A role that must pass it.")
    ] = None
    then: Annotated[
        Literal["human", "supervisor"] | None,
        Authored(
            parse=_parse_then,
            written_as=Literal["human", "supervisor", "auto"],
            supervisor="supervisor, human or auto (default).",
        ),
    ] = None

    @model_validator(mode="before")
    @classmethod
    def _require_a_stage(cls, fields: Json) -> Json:
        """A later release's stage would be ignored here, and must not turn into acceptance by nobody."""
        if isinstance(fields, dict) and fields and fields.keys().isdisjoint(("run", "review", "then")):
            raise PydanticCustomError("unknown_form", "unknown stage", {"name": next(iter(fields))})
        return fields


def _parse_accept(value: Json) -> str | Check:
    if not isinstance(value, Mapping):
        return parse_choice(value, get_args(AcceptMode))
    if all(part is None for part in value.values()):
        raise FieldError((), "give at least one of run, review and then.")
    check = parse_object(Check, value)
    if check.run is None and check.review is None:
        return check.then or "auto"
    return check


class UsedGraph(Value):
    """A graph file as `use` takes it. Its text keeps its placeholders."""

    nodes: tuple["NodeSpec", ...]
    inputs: dict[str, Json] = {}  # each with its default, or None
    deliver: str | None = None
    description: str = ""


class NodeSpec(Value):
    """One field selects its executor. Text keeps its `{{ placeholders }}` until launch."""

    model_config = ConfigDict(validate_by_name=True, serialize_by_alias=True)

    id: Annotated[str, Authored(parse=parse_id, supervisor="Short and new, such as read-parser.")]
    # Follows from which executor's field is set; see `EXECUTORS`.
    executor: Annotated[ExecutorKind, Authored(stored_only=True)] = "agent"
    label: Annotated[
        str | None,
        Authored(synonyms=("name",), supervisor="A few words for the person, in the goal's language."),
    ] = None
    group: Annotated[str | None, Authored(supervisor="Its phase, in the goal's language.")] = None
    kind: Kind = "work"
    role: Annotated[str | None, Authored(supervisor="A role from your briefing.")] = None
    run: Annotated[
        str | None,
        Authored(
            parse=_parse_command,
            synonyms=("command", "cmd", "shell", "script"),
            supervisor="A shell command in place of role and task.",
        ),
    ] = None
    step: str | None = None  # work that flowboard does itself, with no model
    ask: Annotated[str | None, Authored(parse=parse_question, synonyms=("question", "gate"))] = None
    options: Annotated[
        tuple[str, ...] | None, Authored(parse=parse_options, only_for=("ask",), synonyms=("choices",))
    ] = None
    use: Annotated[
        str | None,
        Authored(
            synonyms=("uses", "graph", "include"), supervisor="A saved graph, in place of role and task."
        ),
    ] = None
    used: Annotated[UsedGraph | None, Authored(stored_only=True)] = None  # what `use` led to
    # `node_reader` parses these.
    nodes: Annotated[
        tuple["NodeSpec", ...] | None, Authored(parse=tuple, only_for=("graph",), synonyms=("steps",))
    ] = None
    arguments: Annotated[
        dict[str, Json] | None,
        Field(alias="with"),
        Authored(
            parse=parse_arguments,
            only_for=("graph",),
            synonyms=("inputs",),
            supervisor="The inputs of the saved graph.",
            offered_as=dict,
        ),
    ] = None
    repeat: Annotated[
        Repeat | None, Authored(parse=parse_repeat, only_for=("graph",), synonyms=("loop", "until", "while"))
    ] = None
    deliver: Annotated[str | None, Authored(only_for=("graph",))] = None
    task: Annotated[
        str | None,
        Authored(
            synonyms=("prompt", "instructions", "objective"),
            required_for={"agent": mark("an agent needs a 'task' that says what to do.")},
            supervisor="All that the agent must know: it sees neither the goal nor this conversation.",
        ),
    ] = None
    needs: Annotated[
        tuple[str, ...],
        Authored(
            synonyms=("depends_on", "dependsOn", "depends", "deps", "after", "requires"),
            supervisor="Ids of nodes. It starts when all are accepted, and is given their results.",
        ),
    ] = ()
    when: Annotated[When | None, Authored(parse=parse_when, synonyms=("if",))] = None
    for_each: Annotated[
        tuple[Item, ...] | ItemsFrom | ItemsInInput | None,
        Authored(
            parse=parse_items,
            synonyms=("matrix", "items"),
            supervisor="One agent for each item, which the task names as {{ item }}.",
            offered_as=tuple[str, ...],
            written_as=str | list[Json] | ItemsFrom,
        ),
    ] = None
    accept: Annotated[
        AcceptMode | Check,
        Authored(
            parse=_parse_accept,
            supervisor="Stages in order. Leave out to judge it yourself.",
            offered_as=Check,
        ),
    ] = "auto"
    # An outside coding agent, which does the role's work in place of a model.
    agent: Annotated[str | None, Authored(parse=_parse_agent, only_for=("agent",))] = None
    model: Annotated[
        str | None,
        Authored(only_for=("agent",), supervisor="From your briefing. Default: the role's."),
    ] = None
    thinking: Annotated[
        Thinking | None,
        Authored(
            only_for=("agent",),
            supervisor="off, minimal, low, medium, high, xhigh or max. Default: the role's.",
        ),
    ] = None
    tools: Annotated[
        tuple[str, ...] | None,
        Authored(
            only_for=("agent",),
            if_null="write [] for no tools, or leave the field out for the role's own.",
            supervisor="Fewer of the role's tools. Default: all.",
        ),
    ] = None
    skills: Annotated[
        tuple[str, ...] | None, Authored(only_for=("agent",), supervisor="Skills from your briefing.")
    ] = None
    best_of: Annotated[
        int | tuple[Variant, ...] | None,
        Authored(
            parse=parse_best_of,
            only_for=("agent",),
            synonyms=("candidates", "bestOf"),
            supervisor="2 to 8 rival tries; one is kept.",
            offered_as=int,
        ),
    ] = None
    attempts: Annotated[int | None, Field(ge=1, le=20), Authored(synonyms=("retries", "retry"))] = None
    limits: Annotated[
        Limits | None,
        Authored(
            synonyms=("timeout",), suggest_as="limits: {minutes: N}", supervisor="Lower than the role's."
        ),
    ] = None
    queue: Annotated[
        str | None,
        Authored(
            parse=parse_queue, only_for=("agent", "command", "graph"), synonyms=("task_queue", "runs_on")
        ),
    ] = None
    output_schema: Annotated[dict[str, Json] | None, Authored(parse=parse_schema)] = None
    replaces: Annotated[
        str | None,
        Authored(supervisor="A node to replace. What needed it needs this one."),
    ] = None
    continues: Annotated[
        str | None,
        Authored(only_for=("agent",), supervisor="A node whose agent goes on with this."),
    ] = None
    resolves: Annotated[
        tuple[str, ...] | None,
        Authored(supervisor="Ids of the gaps and conflicts that it settles."),
    ] = None

    queries: Annotated[
        tuple[str, ...] | None,
        Authored(parse=_parse_queries, only_for=("agent",), supervisor="A researcher's first searches."),
    ] = None

    @model_validator(mode="before")
    @classmethod
    def _name_executor(cls, fields: Json) -> Json:
        """Graph files do not state the executor, and nor do the logs of the first release."""
        if isinstance(fields, dict) and "executor" not in fields:
            for kind in selected_executors(fields):
                return {**fields, "executor": kind}
        return fields

    @property
    def traits(self) -> Executor:
        return EXECUTORS[self.executor]

    @property
    def dependencies(self) -> tuple[str, ...]:
        """Every node that this one waits for, once each."""
        extra = [part.node for part in (self.when, self.for_each) if isinstance(part, When | ItemsFrom)]
        if self.continues:
            extra.append(self.continues)
        return tuple(dict.fromkeys((*self.needs, *extra)))

    @property
    def members(self) -> tuple["NodeSpec", ...]:
        """The nodes of its sub-graph, with their own ids."""
        return self.used.nodes if self.used else self.nodes or ()

    @property
    def delivers(self) -> str | None:
        return self.deliver or (self.used.deliver if self.used else None)

    @property
    def judges(self) -> tuple[str, ...]:
        """The members whose verdict is that of its sub-graph or loop."""
        if self.repeat and self.repeat.until.verdict:
            return (self.repeat.until.node,)
        if self.delivers:
            return (self.delivers,)
        needed = {dependency for member in self.members for dependency in member.dependencies}
        return tuple(member.id for member in self.members if member.id not in needed)

    @property
    def holds_nodes(self) -> bool:
        """Whether the nodes inside it do its work: items, rounds or members."""
        return self.for_each is not None or self.executor == "graph"

    @property
    def supervised(self) -> bool:
        return (self.accept.then if isinstance(self.accept, Check) else self.accept) == "supervisor"

    @property
    def judged_by_person(self) -> bool:
        mode = self.accept.then if isinstance(self.accept, Check) else self.accept
        return mode in ("human", "pick")

    @property
    def check_command(self) -> str | None:
        return self.accept.run if isinstance(self.accept, Check) else None

    @property
    def review_role(self) -> str | None:
        return self.accept.review if isinstance(self.accept, Check) else None

    @property
    def reviewer(self) -> "NodeSpec | None":
        """The node that reviews each of this one's results."""
        if self.review_role is None:
            return None
        task = f"Review the result of '{self.id}' against its task."
        return NodeSpec(id=self.id + REVIEW_SUFFIX, group=self.group, role=self.review_role, task=task)

    @property
    def variants(self) -> tuple[Variant, ...]:
        """One for each candidate of a `best_of` node."""
        if isinstance(self.best_of, int):
            return (Variant(),) * self.best_of
        return self.best_of or ()

    def candidate(self, variant: int, node_id: str) -> "NodeSpec":
        own = {"id": node_id, "best_of": None, "for_each": None, "replaces": None, "resolves": None}
        return self.model_copy(update=own | self.variants[variant].overrides)

    @property
    def workers(self) -> "tuple[NodeSpec, ...]":
        """What does its work: itself, or its candidates, numbered until a run deals them letters."""
        count = len(self.variants)
        return tuple(self.candidate(each, f"{self.id}+{each + 1}") for each in range(count)) or (self,)

    @property
    def executor_name(self) -> str:
        """The name shown for what runs the node: its role, its step, or `command`."""
        if self.executor == "graph":
            return self.use or ("loop" if self.repeat else "graph")
        return self.role or self.step or self.executor


def with_members(spec: NodeSpec, members: tuple[NodeSpec, ...]) -> NodeSpec:
    if spec.used:
        return spec.model_copy(update={"used": spec.used.model_copy(update={"nodes": members})})
    return spec.model_copy(update={"nodes": members})


def all_specs(specs: Iterable[NodeSpec], prefix: str = "") -> Iterator[NodeSpec]:
    """Each, and then the members of its sub-graph, with ids such as `polish.edit`."""
    for spec in specs:
        if prefix:
            update = {"id": prefix + spec.id, "needs": tuple(prefix + need for need in spec.needs)}
            spec = spec.model_copy(update=update)
        yield spec
        if spec.executor == "graph":
            yield from all_specs(spec.members, f"{spec.id}.")


def agent_specs(specs: Iterable[NodeSpec]) -> Iterator[NodeSpec]:
    """Those that use a model, and the reviewers of any."""
    for spec in all_specs(specs):
        if spec.traits.uses_model:
            yield from spec.workers
        if reviewer := spec.reviewer:
            yield reviewer
