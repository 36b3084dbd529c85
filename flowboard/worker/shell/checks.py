"""Runs a command that checks a result."""

from contextlib import nullcontext
from pathlib import Path

from flowboard.domain.job import Shell
from flowboard.worker.context import RunResources
from flowboard.worker.git.client import worktree_git
from flowboard.worker.git.trees import removing_new_files
from flowboard.worker.shell.confinement import prepare_launch
from flowboard.worker.shell.output import Capture
from flowboard.worker.shell.processes import run_process
from flowboard.worker.shell.reporting import START_ERRORS, failure_message, output_text, tail, why_not_started


async def run_check(
    resources: RunResources,
    shell: Shell,
    workspace: Path,
    stdin: str,
    minutes: float,
    *,
    confined: bool = False,
) -> tuple[bool, str]:
    """Whether the command passed, and the end of what it printed."""
    output = Capture()
    data = stdin.encode("utf-8", "backslashreplace")
    try:
        git = worktree_git(resources, workspace)
        async with (
            removing_new_files(git) if git else nullcontext(),
            prepare_launch(resources, shell, workspace, confined=confined) as launch,
        ):
            code = await run_process(launch, output, stdin=data, seconds=minutes * 60)
    except START_ERRORS as error:
        return False, why_not_started(error)
    text = output_text(output, resources)
    if code != 0:
        return False, failure_message(code, minutes, text)
    return True, tail(text)
