"""Agent nodes, and the supervisor's rounds: a model with tools."""

from flowboard.domain.errors import InputError
from flowboard.domain.job import Outcome
from flowboard.domain.result import Failure
from flowboard.worker.agent.initial_messages import open_conversation
from flowboard.worker.agent.loop import AgentLoop
from flowboard.worker.context import Context, ToolError
from flowboard.worker.tools.registry import tools_for


async def run(context: Context) -> Outcome:
    try:
        tools = {tool.name: tool for tool in await tools_for(context)}
        conversation = await open_conversation(context, tools)
        return await AgentLoop(context, conversation, tools).run()
    except (ToolError, InputError) as error:
        return Failure(kind="denied", message=str(error))
