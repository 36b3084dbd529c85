"""Prepares a command to run. One that a model wrote needs the sandbox, or else a person's approval."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path

from flowboard.config.known_keys import last_known_keys
from flowboard.current_run import cancel_if_lost
from flowboard.domain.job import Shell
from flowboard.worker.approval import require_approval
from flowboard.worker.context import Context, RunResources, ToolError
from flowboard.worker.dependencies.provider import Dependencies
from flowboard.worker.git.client import find_repository, without_git_location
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
    async with _prepared(resources, command, workspace, context, confined=confined) as launch:
        await cancel_if_lost()
        yield launch


@asynccontextmanager
async def _prepared(
    resources: RunResources, command: Shell, workspace: Path, context: Context | None, *, confined: bool
) -> AsyncIterator[Launch]:
    inherited = resources.shared(environment)
    if workspace != resources.project:
        inherited = await environment_in_copy(resources, workspace, command)
    if not confined:
        with_keys = last_known_keys().with_keys  # those that the person wrote into it
        variables = {name: with_keys(value) for name, value in command.variables.items()}
        yield Launch(with_keys(command.command), workspace, inherited | variables)
        return
    allow = context.job.contract.allow if context else resources.settings.allow
    readable = context.job.contract.readable if context else resources.settings.sources
    problem = await asyncio.to_thread(sandbox_problem)
    if problem is None:
        async with sandboxed(
            resources, command, workspace, readable=readable, network="network" in allow, inherited=inherited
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
    yield unsandboxed(resources, command, workspace, inherited)


async def environment_in_copy(resources: RunResources, workspace: Path, command: Shell) -> dict[str, str]:
    """Also gives the copy its dependencies, which only commands need."""
    inherited = without_git_location(resources.shared(environment))
    if not resources.has_checkout:  # or what a command writes there would be lost without a word
        inherited["FLOWBOARD_PROJECT"] = str(workspace)
    words = " ".join([command.command, *command.variables.values()])
    imports = await asyncio.to_thread(python_path, resources.project, workspace, inherited, words)
    tools = await resources.shared(Dependencies).provide(workspace)
    return inherited | imports | tools | await _remote_locations(resources, inherited)


async def _remote_locations(resources: RunResources, inherited: dict[str, str]) -> dict[str, str]:
    """A remote such as ../origin.git is relative to the user's checkout, so a copy needs its full path."""
    repository = resources.shared(find_repository)
    if repository is None or not resources.settings.branch:
        return {}
    settings = (entry.partition("\n") for entry in await repository.git().names("config", "--list", "-z"))
    urls = {url for key, _, url in settings if key.startswith("remote.") and key.endswith("url")}
    count = int(inherited.get("GIT_CONFIG_COUNT") or 0)
    variables = {}
    for url in sorted(url for url in urls if url.startswith(("./", "../"))):
        variables[f"GIT_CONFIG_KEY_{count}"] = f"url.{(repository.root / url).resolve()}/.insteadOf"
        variables[f"GIT_CONFIG_VALUE_{count}"] = url
        count += 1
        variables["GIT_CONFIG_COUNT"] = str(count)
    return variables
