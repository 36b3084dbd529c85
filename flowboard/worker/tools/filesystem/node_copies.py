"""A judge's read access to a writer's files: the `node` argument of the tools that read."""

import asyncio
from contextlib import AsyncExitStack
from dataclasses import replace
from pathlib import Path

from flowboard.domain.best_of.contest import NONE
from flowboard.domain.commands import Refusal
from flowboard.domain.job import Contract
from flowboard.domain.result import Change
from flowboard.domain.value import Json
from flowboard.worker.context import Context, ToolError
from flowboard.worker.git.copies import temporary_copy
from flowboard.worker.tools.base import Output, Tool

_READING_TOOLS = ("read", "grep", "find", "ls", "git")
_NODE: Json = {"type": "string", "description": "Look in this node's copy, which has its change."}


def rivals_of(contract: Contract) -> list[str]:
    """The candidates among which a reviewer is to pick, if it is."""
    if not contract.reviews or NONE not in contract.verdicts:
        return []
    return [each.rpartition(":")[0] for each in contract.inputs]


class NodeCopies:
    """The copies that one round has read. Each is made on first use, and removed when `cleanup` closes."""

    def __init__(self, cleanup: AsyncExitStack) -> None:
        self._cleanup = cleanup
        self._paths: dict[Change, Path] = {}
        self._lock = asyncio.Lock()  # the calls of one turn run at once

    def with_node_argument(self, tool: Tool) -> Tool:
        if tool.name not in _READING_TOOLS:
            return tool

        async def run(context: Context, given: dict[str, Json]) -> Output:
            arguments = dict(given)
            node = arguments.pop("node", None)
            if node:
                context = replace(context, workspace=await self._copy_of(context, str(node)))
            return await tool.run(context, arguments)

        properties = {**tool.parameters["properties"], "node": _NODE}
        return replace(tool, parameters={**tool.parameters, "properties": properties}, run=run)

    async def _copy_of(self, context: Context, node: str) -> Path:
        change = await context.host.change_of(node)
        if isinstance(change, Refusal):
            raise ToolError(change.reason)
        async with self._lock:
            if change not in self._paths:
                copy = temporary_copy(context, node, change)
                self._paths[change] = await self._cleanup.enter_async_context(copy)
            return self._paths[change]
