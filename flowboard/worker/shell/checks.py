"""Runs a command that checks a result."""

import os
import re
from collections.abc import Collection
from contextlib import nullcontext
from pathlib import Path

from flowboard.domain.job import CheckJob, CheckOutcome, Shell
from flowboard.worker.context import RunResources
from flowboard.worker.git.client import worktree_git
from flowboard.worker.git.trees import removing_new_files
from flowboard.worker.shell.confinement import prepare_launch
from flowboard.worker.shell.output import Capture
from flowboard.worker.shell.processes import run_process
from flowboard.worker.shell.processes import shell as shell_program
from flowboard.worker.shell.reporting import START_ERRORS, failure_message, output_text, tail, why_not_started

_NO_PYTEST = re.compile(r".*python[\d.]*: No module named pytest")
# npm prints a script's command line, and then its shell finds no such program.
_NO_SCRIPT_PROGRAM = re.compile(
    r"(?m)^> ([\w.-]+)\b.*\n\s*sh: (?:line )?(?:\d+: )?\1: (?:command )?not found$"
)
# What a shell, env or timeout says of a program that it was asked to run.
_NO_WRAPPED_PROGRAM = re.compile(
    r"(?:(?:ba)?sh: (?:line )?(?:\d+: )?|env: |timeout: failed to run command )"
    r"['\u2018]?(.+?)['\u2019]?: (?:(?:command )?not found|No such file or directory|Permission denied)"
)
_NO_RECIPE_PROGRAM = re.compile(r"(?m)^make(?:\[\d+\])?: (.+): No such file or directory\nmake.* Error 127$")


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
    job = CheckJob(node="", shell=shell, stdin=stdin, minutes=minutes, confined=confined)
    outcome = await check_in(resources, job, workspace)
    return outcome.passed, outcome.output


async def check_in(resources: RunResources, job: CheckJob, workspace: Path) -> CheckOutcome:
    output = Capture()
    data = job.stdin.encode("utf-8", "backslashreplace")
    try:
        git = worktree_git(resources, workspace)
        async with (
            removing_new_files(git) if git else nullcontext(),
            prepare_launch(resources, _command_of(job), workspace, confined=job.confined) as launch,
        ):
            code = await run_process(launch, output, stdin=data, seconds=job.minutes * 60)
    except START_ERRORS as error:
        return CheckOutcome(passed=False, output=why_not_started(error), started=False)
    text = output_text(output, resources)
    if code == 0:
        return CheckOutcome(passed=True, output=tail(text))
    started = not _lacks_program(job.shell, code, text, job.change.files if job.change else ())
    return CheckOutcome(passed=False, output=failure_message(code, job.minutes, text), started=started)


def _command_of(job: CheckJob) -> Shell:
    """Models shorten output by habit, and `pytest | tail` would always pass. A person's runs as written."""
    if job.confined and "|" in job.shell.command and Path(shell_program()[0]).name == "bash":
        return job.shell.model_copy(update={"command": f"set -o pipefail; {job.shell.command}"})
    return job.shell


def _lacks_program(shell: Shell, code: int | None, text: str, changed: Collection[str]) -> bool:
    """Whether the check's own program could not be run, through no doing of the change."""
    last = text.rpartition("\n")[2]
    if code == 1:
        return _NO_PYTEST.fullmatch(text) is not None
    if code == 2 and (found := _NO_RECIPE_PROGRAM.search(text)):
        edits_recipes = any(name.lower().endswith(("makefile", ".mk")) for name in changed)
        return not edits_recipes and os.path.normpath(found[1]) not in changed
    if code not in (126, 127):
        return False
    # The shell that runs the check names itself by its full path, unlike a script that it starts.
    if found := re.match(rf"{re.escape(shell_program()[0])}: (?:\D+ \d+: |\d+: )?(.+?): ", last):
        return os.path.normpath(found[1]) not in changed
    words = re.split(r"""[\s'";&|()]+""", " ".join([shell.command, *shell.variables.values()]))
    if (found := _NO_WRAPPED_PROGRAM.fullmatch(last)) and found[1] in words:
        return os.path.normpath(found[1]) not in changed
    if any(Path(name).name == "package.json" for name in changed):
        return False
    return _NO_SCRIPT_PROGRAM.search(text) is not None
