"""Resolves the tool names in a contract to tools."""

from flowboard.domain.errors import suggest
from flowboard.worker.context import Context, ToolError
from flowboard.worker.tools import bash, git_tool, sources, supervision, web
from flowboard.worker.tools.base import Tool
from flowboard.worker.tools.filesystem import reading, searching, writing
from flowboard.worker.tools.mcp_client.tools import mcp_tools

BUILT_IN = {
    each.name: each
    for module in (reading, searching, git_tool, writing, bash, sources, web, supervision)
    for each in module.TOOLS
}


async def tools_for(context: Context) -> list[Tool]:
    """Raises ToolError, naming each tool that is not available."""
    tools: dict[str, Tool] = {}
    problems = []
    for name in context.job.contract.tools:
        try:
            for each in await _resolve(context, name):
                if tools.setdefault(each.name, each).origin != each.origin:
                    raise ToolError(f"'{each.origin}' would have the same name as another tool: {each.name}.")
        except ToolError as error:
            problems.append(str(error))
    if problems:
        raise ToolError("\n".join(dict.fromkeys(problems)))
    return list(tools.values())


async def _resolve(context: Context, name: str) -> list[Tool]:
    if name.startswith("mcp:"):
        return await mcp_tools(context.resources, name)
    if name not in BUILT_IN:
        raise ToolError(f"There is no tool '{name}'.{suggest(name, BUILT_IN)}")
    return [supervision.fitted_to_run(BUILT_IN[name], context)]
