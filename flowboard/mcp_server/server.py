"""The protocol's side: lists the tools, and turns each call into one bounded reply that comes in time."""

import asyncio
import inspect
import sys
import traceback
from importlib.metadata import version
from typing import Any

from mcp import types
from mcp.server.context import ServerRequestContext
from mcp.server.lowlevel import Server
from mcp.server.stdio import stdio_server
from pydantic import ValidationError

from flowboard.api.errors import file_errors
from flowboard.domain.errors import InputError, suggest
from flowboard.domain.graph.fields import supervisor_schema
from flowboard.domain.graph.spec import NodeSpec
from flowboard.domain.value import Json
from flowboard.mcp_server import arguments as args
from flowboard.mcp_server.ceiling import Ceiling
from flowboard.mcp_server.introduction import INSTRUCTIONS
from flowboard.mcp_server.runs import CallerRuns
from flowboard.mcp_server.tools import TOOLS, Tools
from flowboard.mcp_server.waiting import wait
from flowboard.views.words import one_line, safe_text

REPLY_SECONDS = 49
MAX_REPLY = 24_000  # characters
_WAIT = (
    f"Wait until a run needs you or the person, has a failure, or ends; for at most {args.WAIT_SECONDS} "
    "seconds. It says what changed since you last waited. Call it again while the run is active."
)
_NODE_FIELDS = {
    "role": "A role that status lists.",
    "model": "A model that status lists. Default: the role's.",
    "skills": "Names of the project's skills.",
    "accept": "Stages in order. In add_nodes, leave it out to judge the node yourself.",
}
_LATE = "This is taking long, and may still take effect. Call status before you try it again."


async def serve(ceiling: Ceiling) -> None:
    """Until stdin ends. Meanwhile the SDK sends whatever else is written to stdout to stderr."""
    server = build_server(ceiling)
    async with stdio_server() as (reader, writer):
        await server.run(reader, writer, server.create_initialization_options())


def build_server(ceiling: Ceiling) -> Server[Any]:
    tools = Tools(CallerRuns(ceiling))

    async def list_tools(context: ServerRequestContext[Any], params: object) -> types.ListToolsResult:
        return types.ListToolsResult(tools=_listing())

    async def call_tool(
        context: ServerRequestContext[Any], params: types.CallToolRequestParams
    ) -> types.CallToolResult:
        client = context.session.client_params
        if client and client.client_info.name.strip():
            tools.host = one_line(client.client_info.name, 40)
        text, failed = await _reply(tools, params.name, params.arguments or {})
        return types.CallToolResult(content=[types.TextContent(text=_bounded(text))], is_error=failed)

    return Server(
        "flowboard",
        version=version("flowboard"),
        instructions=INSTRUCTIONS,
        on_list_tools=list_tools,
        on_call_tool=call_tool,
    )


async def _reply(tools: Tools, name: str, given: dict[str, Json]) -> tuple[str, bool]:
    """The text, and whether the call failed."""
    try:
        async with asyncio.timeout(REPLY_SECONDS):
            with file_errors():
                return await _call(tools, name, given), False
    except TimeoutError:
        return _LATE, True
    except InputError as error:
        return f"Refused: {error}", True
    except Exception as error:
        print(safe_text(traceback.format_exc()), file=sys.stderr)
        return f"{name} failed: {type(error).__name__}: {error}", True


async def _call(tools: Tools, name: str, given: dict[str, Json]) -> str:
    if name == "wait":
        waiting = _parsed(args.Wait, given)
        run = await asyncio.to_thread(tools.runs.find, waiting.run)
        return await wait(run, min(waiting.seconds, args.WAIT_SECONDS))
    if name not in TOOLS:
        raise InputError(f"there is no tool '{name[:80]}'.{suggest(name[:80], [*TOOLS, 'wait'])}")
    tool = TOOLS[name]
    return await asyncio.to_thread(tool.call, tools, _parsed(tool.arguments, given))


def _parsed(kind: type[args.Given], given: dict[str, Json]) -> args.Given:
    try:
        return kind.model_validate({name: value for name, value in given.items() if value is not None})
    except ValidationError as error:
        problems = [f"{'.'.join(map(str, each['loc']))}: {each['msg']}" for each in error.errors()[:10]]
        raise InputError("\n".join([f"the tool takes {', '.join(kind.model_fields)}.", *problems])) from None


def _bounded(text: str) -> str:
    text = safe_text(text)
    if len(text) <= MAX_REPLY:
        return text
    return f"{text[:MAX_REPLY]}\n[CUT: {len(text) - MAX_REPLY:,} characters more]"


def _listing() -> list[types.Tool]:
    rows = [(name, inspect.getdoc(t.call), t.arguments, t.read_only) for name, t in TOOLS.items()]
    rows.insert(1, ("wait", _WAIT, args.Wait, True))
    return [
        types.Tool(
            name=name,
            description=description,
            input_schema=_schema(arguments),
            annotations=types.ToolAnnotations(read_only_hint=read_only),
        )
        for name, description, arguments, read_only in rows
    ]


def _schema(arguments: type[args.Arguments]) -> dict[str, Json]:
    schema = arguments.model_json_schema()
    fields = {
        name: {key: value for key, value in field.items() if key in ("type", "anyOf", "items", "description")}
        for name, field in schema["properties"].items()
    }
    if "nodes" in fields:
        fields["nodes"]["items"] = _node_schema()
    return {"type": "object", "properties": fields, "required": schema.get("required", [])}


def _node_schema() -> dict[str, Json]:
    """The supervisor's, but a caller has no briefing: `status` tells it what there is."""
    schema = supervisor_schema(NodeSpec)
    for name, description in _NODE_FIELDS.items():
        schema["properties"][name]["description"] = description
    return schema
