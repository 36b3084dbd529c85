"""An agent's conversation, in a form that is independent of the provider."""

from typing import Annotated, Literal

from pydantic import Field

from flowboard.domain.result import Artifact, Fact
from flowboard.domain.usage import NO_USAGE, Usage
from flowboard.domain.value import Json, Value

NOT_RUN = "Not run: "  # the prefix of a refused call's result; stored in transcripts


class Text(Value):
    type: Literal["text"] = "text"
    text: str
    native: dict[str, Json] | None = None  # ids and signatures, returned only to the model that made them


class Thought(Value):
    type: Literal["thought"] = "thought"
    text: str
    native: dict[str, Json] | None = None


class ToolCall(Value):
    type: Literal["call"] = "call"
    id: str
    name: str
    arguments: str  # JSON, as the model wrote it
    native: dict[str, Json] | None = None


class Image(Value):
    media_type: str
    path: str  # inside the run folder


class _Entry(Value):
    seq: int = 0  # the run's last event when this was written, so that a replay can cut the transcript


class Prompt(_Entry):
    """Sent to the model: its task, feedback, a message from a person, or an instruction from the loop."""

    type: Literal["prompt"] = "prompt"
    text: str
    origin: Literal["task", "feedback", "message", "engine"] = "task"
    shared: int | None = None  # how many characters at its start other conversations of the run have too


class Reply(_Entry):
    type: Literal["reply"] = "reply"
    model: str
    parts: tuple[Annotated[Text | Thought | ToolCall, Field(discriminator="type")], ...]
    usage: Usage = NO_USAGE
    resets_thinking: bool | None = None  # it was asked for without the thinking of the replies before it

    @property
    def text(self) -> str:
        return "".join(part.text for part in self.parts if isinstance(part, Text))

    @property
    def calls(self) -> list[ToolCall]:
        return [part for part in self.parts if isinstance(part, ToolCall)]


class ToolResult(_Entry):
    type: Literal["result"] = "result"
    call: str
    name: str
    text: str
    error: bool = False
    images: tuple[Image, ...] = ()
    facts: tuple[Fact, ...] = ()
    artifacts: tuple[Artifact, ...] = ()

    @property
    def not_run(self) -> bool:
        return self.error and self.text.startswith(NOT_RUN)


class Note(_Entry):
    """Never sent to the model: a retry, a model switch, a shortened history, or a command's output."""

    type: Literal["note"] = "note"
    text: str
    topic: str = "info"
    data: Json = None  # what the loop needs to resume after a restart


Entry = Annotated[Prompt | Reply | ToolResult | Note, Field(discriminator="type")]
