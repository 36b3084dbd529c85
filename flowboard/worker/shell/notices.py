"""Runs a `notify` command that a model wrote. It has no copy of the project, so it can change no file."""

import asyncio
import tempfile
from pathlib import Path

from flowboard.domain.job import Shell
from flowboard.worker.context import RunResources
from flowboard.worker.shell.output import Capture
from flowboard.worker.shell.processes import run_process
from flowboard.worker.shell.sandbox import sandbox_problem, sandboxed, unsandboxed


async def notify_in_sandbox(resources: RunResources, shell: Shell, minutes: float) -> None:
    """With no sandbox it runs only under `--allow unsandboxed`, since nobody could be asked."""
    allow = resources.settings.allow
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        empty = Path(folder).resolve()
        if await asyncio.to_thread(sandbox_problem) is None:
            async with sandboxed(resources, shell, empty, readable=(), network="network" in allow) as launch:
                await run_process(launch, Capture(), seconds=minutes * 60)
        elif "unsandboxed" in allow:
            await run_process(unsandboxed(resources, shell, empty), Capture(), seconds=minutes * 60)
