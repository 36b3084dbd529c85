"""Prepares a command to run. One that a model wrote needs the sandbox, or else a person's approval."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path

from flowboard.domain.job import Shell
from flowboard.worker.approval import require_approval
from flowboard.worker.context import Context, RunResources, ToolError
from flowboard.worker.shell.processes import Launch, environment
from flowboard.worker.shell.python_path import python_path
from flowboard.worker.shell.sandbox import sandbox_problem, sandboxed, unsandboxed


@asynccontextmanager
async def prepare_launch(
    resources: RunResources,
    command: Shell,
    workspace: Path,
    context: Context | None = None,
    *,
    confined: bool = True,
) -> AsyncIterator[Launch]:
    """Raises ToolError if the command may not run. Without a context there is no way to ask."""
    inherited = resources.shared(environment)
    if workspace != resources.project:
        imports = await asyncio.to_thread(python_path, resources.project, workspace, inherited)
        command = command.model_copy(update={"variables": imports | command.variables})
    if not confined:
        yield Launch(command.command, workspace, inherited | command.variables)
        return
    allow = context.job.contract.allow if context else resources.settings.allow
    readable = context.job.contract.readable if context else resources.settings.sources
    problem = await asyncio.to_thread(sandbox_problem)
    if problem is None:
        async with sandboxed(
            resources, command, workspace, readable=readable, network="network" in allow
        ) as launch:
            yield launch
        return
    if "unsandboxed" not in allow:
        if context is None or not context.job.attended:
            raise ToolError(
                f"Not run: there is no sandbox, and nobody to approve the command. {problem} "
                "Or start the run with --allow unsandboxed."
            )
        values = "".join(f"\n{name}={value}" for name, value in command.variables.items())
        require_approval(
            context, f"Run this command without a sandbox?\n{command.command}{values}\n\n{problem}"
        )
    yield unsandboxed(resources, command, workspace)
