"""Wraps an MCP server's tools as flowboard tools."""

import asyncio
import base64
import hashlib
import json
import re
from typing import TYPE_CHECKING

from flowboard.domain.errors import suggest
from flowboard.domain.value import Json
from flowboard.worker.context import Context, RunResources, ToolError
from flowboard.worker.tools.base import Output, Tool
from flowboard.worker.tools.filesystem.reading import image_type, shown_image
from flowboard.worker.tools.mcp_client.schema import flattened
from flowboard.worker.tools.mcp_client.servers import McpServers

if TYPE_CHECKING:
    from mcp import types

_MAX_NAME_LENGTH = 64  # the providers' limit


async def mcp_tools(resources: RunResources, wanted: str) -> list[Tool]:
    """`wanted` is `mcp:SERVER` for all its tools, or `mcp:SERVER/TOOL`."""
    server, _, only = wanted.removeprefix("mcp:").partition("/")
    offered = await resources.shared(McpServers).tools(server)
    if only and only not in offered:
        raise ToolError(
            f"'{wanted}': the MCP server '{server}' has no tool '{only}'.{suggest(only, offered)}"
        )
    return [_tool(server, each) for name, each in offered.items() if only in ("", name)]


def _tool(server: str, offered: "types.Tool") -> Tool:
    async def run(context: Context, arguments: dict[str, Json]) -> Output:
        result = await context.resources.shared(McpServers).call(server, offered.name, arguments)
        return await asyncio.to_thread(_output, context, result)

    origin = f"mcp:{server}/{offered.name}"
    name = re.sub(r"[^A-Za-z0-9_]", "_", f"mcp__{server}__{offered.name}")
    if len(name) > _MAX_NAME_LENGTH or not origin.isascii():
        name = f"{name[: _MAX_NAME_LENGTH - 9]}_{hashlib.sha256(origin.encode()).hexdigest()[:8]}"
    read_only = bool(offered.annotations and offered.annotations.read_only_hint)
    parameters, choices = flattened(offered.input_schema)
    description = f"{offered.description or offered.name} {choices}".strip()
    return Tool(name, description, parameters, run, read_only, origin)


def _output(context: Context, result: "types.CallToolResult") -> Output:
    parts = [_part(context, block) for block in result.content]
    structured = result.structured_content
    if structured is not None and not _repeats(structured, [part.text for part in parts]):
        parts.append(Output(json.dumps(structured, ensure_ascii=False)))
    text = "\n".join(part.text for part in parts) or "(no output)"
    images = tuple(image for part in parts for image in part.images)
    return Output(text, error=bool(result.is_error), images=images)


def _repeats(structured: Json, texts: list[str]) -> bool:
    """Servers are advised to send the same data as text too, and it would be paid for twice."""
    values = [_json_or_text(text) for text in texts]
    if structured in values:
        return True
    # The Python SDK wraps what is not an object, and sends a list as one text for each item.
    wrapped = [*texts, *values, texts, values] if texts else []
    return any(structured == {"result": each} for each in wrapped)


def _json_or_text(text: str) -> Json:
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return text


def _part(context: Context, block: "types.ContentBlock") -> Output:
    if block.type == "text":
        return Output(block.text)
    if block.type == "image" and (kind := image_type(data := base64.b64decode(block.data))):
        return shown_image(context, data, kind, "The result")
    if block.type == "resource":
        return Output(getattr(block.resource, "text", f"[Binary content of {block.resource.uri}]"))
    if block.type == "resource_link":
        return Output(f"{block.name}: {block.uri}")
    return Output(f"[Content of the type {block.mime_type}, which cannot be shown]")
