"""The tools' arguments. Blank values mean "not given", since models fill in every field that they see."""

from typing import Annotated, Any, TypeVar

from pydantic import BaseModel, ConfigDict, Field

from flowboard.domain.value import Json

WAIT_SECONDS = 45  # some hosts give up on a call after 60


class Arguments(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False, coerce_numbers_to_str=True)


Given = TypeVar("Given", bound=Arguments)


class Start(Arguments):
    graph: str | dict[str, Any] = Field(
        "", description="A saved graph's name, a graph file's path, or a graph as YAML text or an object."
    )
    inputs: dict[str, Any] = Field({}, description="Values for the graph's inputs.")
    goal: str = Field("", description="A goal that flowboard's own supervisor plans and judges.")
    question: str = Field("", description="A question to research, with every citation checked.")
    review: str = Field("", description="What to review: uncommitted, staged, a commit, or a range A..B.")
    paths: list[str] = Field([], description="Review only these paths.")
    focus: str = Field("", description="What the reviewers should look hardest at.")
    fix: bool = Field(False, description="After a review, fix the findings that the person picks.")
    test: str = Field("", description="A command that such a fix must pass.")
    id: str = Field("", description="A name for the run. The same request with the same id starts one run.")
    branch: str = Field("", description="A new git branch for accepted changes, in place of the checkout.")
    max_cost: float = Field(
        0, ge=0, lt=1e15, description="USD. Default: all that is left, so give it if runs are to overlap."
    )
    max_tokens: int = Field(0, ge=0, lt=1e15, description="The same for tokens.")
    max_minutes: float = Field(0, ge=0, lt=1e15, description="The same for minutes of work.")


class OfRun(Arguments):
    run: str = Field(description="The run's id.")


class Wait(OfRun):
    seconds: float = Field(WAIT_SECONDS, ge=0, description=f"The longest to wait, up to {WAIT_SECONDS}.")


class Status(Arguments):
    run: str = Field("", description="Leave it out to list the runs, the roles and what you may do.")
    offset: int = Field(0, ge=0, description="In rows, to continue a long list.")


class Result(OfRun):
    node: str = Field("", description="Leave it out for the result of a completed run.")
    page: int = Field(0, ge=0, description="From 1, to read all of a result that was cut.")


class Nodes(OfRun):
    nodes: list[Json]


class OfNode(OfRun):
    node: str


class _OnAttempt(OfNode):
    attempt: Annotated[int, Field(ge=0, description="The attempt that you read. Any other is refused.")] = 0


class Verdict(_OnAttempt):
    reason: str = Field(description="One sentence, for the record.")


class Retry(_OnAttempt):
    feedback: str = Field(description="What was wrong, and what to do instead.")


class Answer(OfNode):
    text: str
