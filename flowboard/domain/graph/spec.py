"""A node, as a graph file or the supervisor describes it."""

from typing import Annotated, Literal

from pydantic import Field, model_validator

from flowboard.domain.executors import EXECUTORS, Executor, ExecutorKind, selected_executors
from flowboard.domain.models.model import Thinking
from flowboard.domain.value import Json, Value

SUPERVISOR = "supervisor"  # its role, and the reserved node id that its rounds are logged under
DEFAULT_ATTEMPTS = EXECUTORS["agent"].default_attempts

Kind = Literal["work", "research", "verification", "writer", "reviewer"]
Settled = Literal["accepted", "rejected", "failed", "cancelled", "skipped"]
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


class When(Value):
    """Run only if `node` ends in one of these states; otherwise be skipped."""

    node: str
    status: tuple[Settled, ...] = ("accepted",)
    findings: bool | None = None  # also require that its result has findings, or has none


class Check(Value):
    """Acceptance by a command's exit code. With `then`, a pass still needs that verdict."""

    run: str
    then: Literal["human", "supervisor"] | None = None


class Item(Value):
    id: str
    value: Json = None


class ItemsFrom(Value):
    """`for_each` over a list in another node's result, such as `output.files` or `findings`."""

    node: str
    path: str = "output"


class NodeSpec(Value):
    """Exactly one of `role`, `run` and `step` is set. Text keeps its `{{ placeholders }}` until launch."""

    id: str
    executor: ExecutorKind = "agent"  # follows from which of `role`, `run` and `step` is given
    label: str | None = None
    group: str | None = None
    kind: Kind = "work"
    role: str | None = None
    run: str | None = None
    step: str | None = None  # work that flowboard does itself, with no model
    task: str | None = None
    needs: tuple[str, ...] = ()
    when: When | None = None
    for_each: tuple[Item, ...] | ItemsFrom | None = None
    # `pick` is `human`, where the person also ticks which findings to keep.
    accept: Literal["auto", "human", "pick", "supervisor"] | Check = "auto"
    model: str | None = None
    thinking: Thinking | None = None
    tools: tuple[str, ...] | None = None
    skills: tuple[str, ...] | None = None
    attempts: Annotated[int, Field(ge=1, le=20)] | None = None
    limits: Limits | None = None
    output_schema: dict[str, Json] | None = None
    replaces: str | None = None
    resolves: tuple[str, ...] | None = None  # ids of the gaps and conflicts that it looks into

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
        return tuple(dict.fromkeys((*self.needs, *extra)))

    @property
    def supervised(self) -> bool:
        return (self.accept.then if isinstance(self.accept, Check) else self.accept) == "supervisor"

    @property
    def executor_name(self) -> str:
        """What people are shown as doing the node: its role, its step, or `command`."""
        return self.role or self.step or self.executor
