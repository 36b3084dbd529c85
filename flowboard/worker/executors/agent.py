"""Agent nodes, and the supervisor's rounds: a model with tools, or an outside agent."""

import asyncio
from contextlib import AsyncExitStack
from importlib import import_module

from flowboard.domain.errors import InputError
from flowboard.domain.job import Outcome
from flowboard.domain.result import Failure
from flowboard.worker.agent.initial_messages import open_conversation
from flowboard.worker.agent.loop import AgentLoop
from flowboard.worker.agent.project_notes import uses_copies
from flowboard.worker.context import Context, ToolError
from flowboard.worker.tools.filesystem.node_copies import NodeCopies, rivals_of
from flowboard.worker.tools.registry import tools_for


async def run(context: Context) -> Outcome:
    try:
        async with AsyncExitStack() as cleanup:
            offered = await tools_for(context)
            judges_many = context.job.contract.kind == "supervisor" or rivals_of(context.job.contract)
            if judges_many and uses_copies(context):
                copies = NodeCopies(cleanup)
                offered = [copies.with_node_argument(tool) for tool in offered]
            tools = {tool.name: tool for tool in offered}
            if agent := context.job.contract.agent:
                # In a thread, because the protocol's SDK takes over a second to import.
                outside = await asyncio.to_thread(import_module, "flowboard.worker.outside.attempt")
                outcome: Outcome = await outside.run(context, agent, tools)
                return outcome
            conversation = await open_conversation(context, tools)
            return await AgentLoop(context, conversation, tools).run()
    except (ToolError, InputError) as error:
        return Failure(kind="denied", message=str(error))
