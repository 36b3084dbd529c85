"""A run's connections to MCP servers: one to each, made when first needed and again if it is lost."""

import asyncio
import importlib
import os
import signal
import tempfile
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from flowboard.config.mcp import McpLaunch, launch_settings
from flowboard.config.secrets import redact
from flowboard.domain.errors import InputError
from flowboard.domain.value import Json
from flowboard.worker.context import RunResources, ToolError
from flowboard.worker.shell.output import last_line
from flowboard.worker.shell.processes import signal_group
from flowboard.worker.shell.watchdog import WATCHDOG
from flowboard.worker.tools.mcp_client.http import HttpTransport

if TYPE_CHECKING:
    from mcp import Client, types

# The SDK starts the process, so it registers its own group: its stderr is the watchdog's pipe until then.
# After that, the end of its stderr is kept, to explain a failure.
_WRAPPER_SCRIPT = """echo "+ $$" >&2; exec 2>/dev/null; echo $$ >"$0/group"
mkfifo "$0/pipe"; tail -c 2000 <"$0/pipe" >"$0/stderr" &
exec 2>"$0/pipe"; exec "$@"
"""
_MAX_PAGES = 100


class McpServers:
    def __init__(self, resources: RunResources) -> None:
        self._resources = resources
        self._connections: dict[str, _Connection] = {}

    async def tools(self, server: str) -> "dict[str, types.Tool]":
        return (await self._connected(server)).tools

    async def call(
        self, server: str, name: str, arguments: dict[str, Json], *, again: bool = True
    ) -> "types.CallToolResult":
        connection = await self._connected(server)
        from mcp import types
        from mcp.shared.exceptions import SessionNotFoundError

        try:
            return await connection.client.call_tool(name, arguments)
        except Exception as error:
            reason = connection.reason(error)
            forgotten = isinstance(error, SessionNotFoundError)
            if forgotten or getattr(error, "code", None) == types.CONNECTION_CLOSED:
                await connection.close()
            if forgotten and again:  # the server did not run the call, so it cannot happen twice
                return await self.call(server, name, arguments, again=False)
            raise ToolError(f"The MCP server '{server}' failed: {reason}") from error

    async def _connected(self, server: str) -> "_Connection":
        if server not in self._connections or self._connections[server].task.done():
            self._connections[server] = _Connection(self._resources, server)
        connection = self._connections[server]
        await connection.ready.wait()
        if connection.problem:
            raise ToolError(redact(f"'mcp:{server}': {connection.problem}", self._resources.snapshot))
        return connection

    async def aclose(self) -> None:
        await asyncio.gather(*(connection.close() for connection in self._connections.values()))


class _Connection:
    """Runs in its own task, because the SDK's client must be entered and exited in the same task."""

    client: "Client"

    def __init__(self, resources: RunResources, server: str) -> None:
        self.tools: dict[str, types.Tool] = {}
        self.problem: str | None = None
        self.ready = asyncio.Event()
        self._closing = asyncio.Event()
        self._stderr = ""
        self._http = HttpTransport()
        self.task = asyncio.create_task(self._run(resources, server))

    async def close(self) -> None:
        if not self.ready.is_set():
            self.problem = "the run ended."
            self.task.cancel()
        self._closing.set()
        await asyncio.wait([self.task])

    def reason(self, error: BaseException) -> str:
        while isinstance(error, BaseExceptionGroup):
            error = error.exceptions[0]
        return "; ".join(filter(None, [str(error) or type(error).__name__, self._http.refusal]))

    async def _run(self, resources: RunResources, server: str) -> None:
        try:
            await _import_sdk()
            await self._serve(await launch_settings(resources.project, resources.snapshot, server))
        except InputError as error:
            self.problem = str(error)
        except Exception as error:
            stderr = f" It said: {self._stderr}" if self._stderr else ""
            self.problem = (
                f"no connection to the server ({self.reason(error)}).{stderr} Check its entry in mcp.json."
            )
        finally:
            self.ready.set()

    async def _serve(self, launch: McpLaunch) -> None:
        from mcp import Client

        transport = self._http.streams(launch) if launch.url else self._over_stdio(launch)
        async with Client(transport, read_timeout_seconds=launch.timeout) as self.client:
            cursor = None
            for _ in range(_MAX_PAGES):
                page = await self.client.list_tools(cursor=cursor)
                self.tools |= {each.name: each for each in page.tools}
                if not (cursor := page.next_cursor):
                    break
            self.ready.set()
            await self._closing.wait()

    @asynccontextmanager
    async def _over_stdio(self, launch: McpLaunch) -> AsyncIterator[Any]:
        from mcp.client.stdio import StdioServerParameters, stdio_client

        with (
            tempfile.TemporaryDirectory() as scratch,
            os.fdopen(WATCHDOG.pipe, "w", closefd=False) as watchdog,
        ):
            parameters = StdioServerParameters(
                command="/bin/sh",
                args=["-c", _WRAPPER_SCRIPT, scratch, str(launch.command), *launch.args],
                env=dict(launch.env),
                cwd=launch.cwd,
            )
            try:
                async with stdio_client(parameters, errlog=watchdog) as streams:
                    yield streams
            finally:
                await self._end_group(Path(scratch))

    async def _end_group(self, scratch: Path) -> None:
        stderr, group = scratch / "stderr", scratch / "group"
        try:
            if not self.ready.is_set():
                await asyncio.sleep(0.1)  # for `tail` to write what it holds
                self._stderr = last_line(stderr.read_text(errors="replace")) if stderr.exists() else ""
        finally:
            if group.exists() and (number := group.read_text().strip()):
                signal_group(int(number), signal.SIGKILL)
                WATCHDOG.forget(int(number))


async def _import_sdk() -> None:
    try:
        await asyncio.to_thread(importlib.import_module, "mcp")
    except ModuleNotFoundError as error:
        raise InputError("the `mcp` package is missing. Install flowboard again.") from error
