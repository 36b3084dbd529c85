"""Serves flowboard's tools to an agent by MCP, on a socket that `pipe.py` joins to the agent.

Four methods are needed. The ACP SDK's JSON-RPC connection carries them, which saves loading a second SDK.
"""

import asyncio
import shutil
import sys
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import asynccontextmanager
from pathlib import Path
from typing import cast

from acp import RequestError
from acp.connection import Connection

from flowboard.domain.value import Json
from flowboard.llm.request import ToolSpec
from flowboard.worker.outside import pipe
from flowboard.worker.outside.wire import MAX_LINE_BYTES, JsonLines, fields, string
from flowboard.worker.tools.base import Output

SERVER_NAME = "flowboard"
_VERSIONS = ("2025-11-25", "2025-06-18", "2025-03-26", "2024-11-05")
_MAX_CONNECTIONS = 16


class ToolServer:
    def __init__(
        self,
        folder: Path,
        tools: Sequence[ToolSpec],
        call: Callable[[str, dict[str, Json]], Awaitable[Output]],
    ) -> None:
        self._socket, self._script = folder / "tools.sock", folder / "pipe.py"
        self._tools, self._call = tools, call
        self._connections: set[Connection] = set()
        self.listed = False  # whether the agent has ever asked for the tools

    @property
    def command(self) -> list[str]:
        """What the agent starts as its MCP server."""
        return [str(Path(sys.executable).resolve()), "-I", "-S", str(self._script), str(self._socket)]

    @asynccontextmanager
    async def serving(self) -> AsyncIterator[None]:
        shutil.copyfile(pipe.__file__, self._script)  # the sandbox may not show flowboard's own files
        server = await asyncio.start_unix_server(self._serve, self._socket, limit=MAX_LINE_BYTES)
        try:
            yield
        finally:
            server.close()
            await asyncio.gather(*(each.close() for each in self._connections), return_exceptions=True)

    async def _serve(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        if len(self._connections) >= _MAX_CONNECTIONS:
            writer.close()
            return
        connection = Connection(self._answer, JsonLines(reader, cast(asyncio.Transport, writer.transport)))
        self._connections.add(connection)
        try:
            await connection.main_loop()
        finally:
            await connection.close()
            self._connections.discard(connection)

    async def _answer(self, method: str, params: Json, is_notification: bool) -> Json:
        given = fields(params)
        if is_notification or method == "ping":
            return {}
        if method == "initialize":
            asked = given.get("protocolVersion")
            return {
                "protocolVersion": asked if asked in _VERSIONS else _VERSIONS[0],
                "capabilities": {"tools": {}},
                "serverInfo": {"name": SERVER_NAME, "version": "1"},
            }
        if method == "tools/list":
            self.listed = True
            return {"tools": [_described(tool) for tool in self._tools]}
        if method == "tools/call":
            output = await self._call(string(given.get("name")), fields(given, "arguments"))
            return {"content": [{"type": "text", "text": output.text}], "isError": output.error}
        raise RequestError.method_not_found(method)


def _described(tool: ToolSpec) -> Json:
    return {
        "name": tool.name,
        "description": tool.description,
        "inputSchema": tool.parameters,
        # Claude Code would otherwise hide the tool behind its tool search.
        "_meta": {"anthropic/alwaysLoad": True},
    }
