"""A caller of `flowboard mcp`: the SDK's client, connected to a server in this process."""

import asyncio
from contextlib import asynccontextmanager

from mcp import Client, types

import flowboard
from flowboard.mcp_server.ceiling import Ceiling
from flowboard.mcp_server.server import build_server
from flowboard.store.folder import RunFolder
from flowboard.store.runs import read_events, read_state
from tests.support.runs import PATIENCE


class Caller:
    """Its calls are about the run `r`, unless they name another."""

    def __init__(self, client, project):
        self.client, self.project = client, project

    async def _call(self, tool, arguments):
        result = await self.client.call_tool(tool, {"id" if tool == "start_run" else "run": "r", **arguments})
        return result.content[0].text, result.is_error

    async def do(self, tool, **arguments):
        text, failed = await self._call(tool, arguments)
        assert not failed, text
        return text

    async def refused(self, tool, **arguments):
        text, failed = await self._call(tool, arguments)
        assert failed and text.startswith("Refused"), text
        return text

    async def start(self, *nodes, id="r", **graph):
        return await self.do("start_run", graph={"nodes": list(nodes), **graph}, id=id)

    async def until(self, words, run="r"):
        """Wait, as a model would, for a reply with these words."""
        async with asyncio.timeout(PATIENCE):
            while words not in (text := await self.do("wait", run=run, seconds=0.2)):
                assert not any(f" is {end}:" in text for end in ("completed", "failed", "stopped")), text
        return text

    async def judge(self, tool, node, run="r"):
        await self.do("get_result", run=run, node=node)
        return await self.do(tool, run=run, node=node, **{"feedback" if tool == "retry" else "reason": "So."})

    def person(self, run="r"):
        return flowboard.open_run(run, project=self.project)

    def state(self, run="r"):
        return read_state(RunFolder(self.person(run).path))

    def events(self, run="r"):
        return read_events(RunFolder(self.person(run).path))


@asynccontextmanager
async def calling(project, max_runs=8, **flags):
    server = build_server(Ceiling.of(project, flags, max_runs))
    async with Client(server, client_info=types.Implementation(name="some-host", version="1")) as client:
        yield Caller(client, project)


def scout(node_id="a", **more):
    return {"id": node_id, "role": "scout", "task": f"Do {node_id}.", **more}
