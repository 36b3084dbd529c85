"""The `Tool` type. To add a tool, write a module in this folder and list it in `registry`."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Any, TypeVar

from pydantic import BaseModel
from pydantic.json_schema import GenerateJsonSchema, JsonSchemaMode

from flowboard.domain.result import Artifact, Fact
from flowboard.domain.transcript import Image
from flowboard.domain.value import Json
from flowboard.worker.context import Context

_Arguments = TypeVar("_Arguments", bound=BaseModel)


@dataclass(frozen=True)
class Output:
    text: str
    error: bool = False
    images: tuple[Image, ...] = ()
    facts: tuple[Fact, ...] = ()
    artifacts: tuple[Artifact, ...] = ()
    ends_turn: bool = False  # ends the supervisor's round after this reply's calls


@dataclass(frozen=True)
class Tool:
    name: str
    description: str
    parameters: dict[str, Json]  # JSON Schema
    run: Callable[[Context, dict[str, Json]], Awaitable[Output]]  # may raise pydantic's ValidationError
    # It has no side effects, so it runs concurrently, and again after a kill. Others run in order, once.
    repeatable: bool = False
    origin: str = ""  # of an MCP tool: `mcp:SERVER/TOOL`, as a role names it


class _Untitled(GenerateJsonSchema):
    """Titles only repeat the names, and would be paid for in every request."""

    def field_title_should_be_set(self, schema: Any) -> bool:
        return False

    def generate(self, schema: Any, mode: JsonSchemaMode = "validation") -> dict[str, Json]:
        return {key: value for key, value in super().generate(schema, mode).items() if key != "title"}


def tool(
    name: str, arguments: type[_Arguments], *, repeatable: bool = False
) -> Callable[[Callable[[Context, _Arguments], Awaitable[Output]]], Tool]:
    """Turn a function into a tool. Its docstring is what the model reads."""

    def make(function: Callable[[Context, _Arguments], Awaitable[Output]]) -> Tool:
        async def run(context: Context, given: dict[str, Json]) -> Output:
            return await function(context, arguments.model_validate(given))

        description = " ".join((function.__doc__ or "").split())
        return Tool(
            name, description, arguments.model_json_schema(schema_generator=_Untitled), run, repeatable
        )

    return make
