"""Command nodes, and the commands that check a result."""

import asyncio
import errno
import json
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path
from typing import NoReturn

from flowboard.config.secrets import redact
from flowboard.domain.errors import InputError
from flowboard.domain.job import Outcome, Shell
from flowboard.domain.result import Artifact, Fact, Failure, Result
from flowboard.domain.value import Json
from flowboard.worker.context import Context, NeedsAnswer, RunResources, ToolError
from flowboard.worker.git.client import worktree_git
from flowboard.worker.git.trees import removing_new_files
from flowboard.worker.output_schema import schema_problems
from flowboard.worker.shell.confinement import prepare_launch
from flowboard.worker.shell.output import KEPT_BYTES, Capture, clip, last_line
from flowboard.worker.shell.processes import WAIT_FOR_WATCHDOG, run_process
from flowboard.worker.shell.progress import CommandProgress

INLINE_BYTES = 256 << 10  # longer output is an artifact, and the result has its end
_NOT_STARTED = (OSError, ValueError, ToolError, InputError)


async def run(context: Context) -> Outcome:
    """A Question comes only from a confined command, where there is no sandbox."""
    contract, context = context.job.contract, replace(context, call="command")
    assert contract.shell
    output, stdout, progress, code = Capture(), Capture(), CommandProgress(context), None

    def show(data: bytes) -> None:
        output(data)
        progress(data)

    def show_and_keep(data: bytes) -> None:
        stdout(data)
        show(data)

    sinks = (show, None) if contract.output_schema is None else (show_and_keep, show)
    minutes = contract.limits.minutes
    try:
        async with prepare_launch(
            context.resources, contract.shell, context.workspace, context, confined=contract.confined
        ) as launch:
            code = await run_process(launch, *sinks, seconds=minutes and minutes * 60)
    except NeedsAnswer as waiting:
        return waiting.question
    except _NOT_STARTED as error:
        return Failure(kind="denied", message=_why_not_started(error))
    finally:
        await progress.finish(failed=code != 0)
    text = _text(output, context.resources)
    if code != 0:
        return Failure(
            kind="timeout" if code is None else "exit_code", message=_failure_message(code, minutes, text)
        )
    return await _result(context, contract.shell, text, stdout)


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
    output, given = Capture(), stdin.encode("utf-8", "backslashreplace")
    try:
        git = worktree_git(resources, workspace)
        async with (
            removing_new_files(git) if git else nullcontext(),
            prepare_launch(resources, shell, workspace, confined=confined) as launch,
        ):
            code = await run_process(launch, output, stdin=given, seconds=minutes * 60)
    except _NOT_STARTED as error:
        return False, _why_not_started(error)
    text = _text(output, resources)
    return (True, _tail(text)) if code == 0 else (False, _failure_message(code, minutes, text))


def _why_not_started(error: Exception) -> str:
    if isinstance(error, OSError) and error.errno == errno.E2BIG:
        return "The command and its values are too long to start. Pass a large value in a file."
    return str(error) if isinstance(error, ToolError) else f"The command could not start: {error}"


def _text(output: Capture, resources: RunResources) -> str:
    """Without its last line ends, as `$(...)` gives it. A shell quotes the line that it cannot parse."""
    text = output.text.rstrip("\r\n").replace(WAIT_FOR_WATCHDOG, "")
    return text and redact(text, resources.snapshot)


def _tail(text: str) -> str:
    return clip(text, "end", size=8000, lines=120)


def _failure_message(code: int | None, minutes: float | None, text: str) -> str:
    headline = f"exit code {code}" if code is not None else f"still running after {minutes:g} minutes"
    last = last_line(text)
    return headline + (f": {last}" if last else "") + (f"\n{_tail(text)}" if last != text.strip() else "")


async def _result(context: Context, shell: Shell, text: str, stdout: Capture) -> Result | Failure:
    resources, schema = context.resources, context.job.contract.output_schema
    facts = (Fact(kind="ran", subject=shell.command, detail="0"),)
    result = Result(summary=last_line(text) or "exit code 0", output=text, facts=facts)
    if schema is not None:
        try:
            output = await asyncio.to_thread(_structured, stdout, schema, resources)
        except InputError as error:
            return Failure(kind="invalid_result", message=f"{error}\n{_tail(text)}".rstrip())
        return result.model_copy(update={"output": output, "summary": "exit code 0"})
    if (end := clip(text, "end", size=INLINE_BYTES, lines=INLINE_BYTES)) == text:
        return result
    path = await asyncio.to_thread(context.artifacts.save_artifact, text)
    output = f"[The start is left out here. It is in {context.artifacts.path / path}]\n{end}"
    return result.model_copy(update={"output": output, "artifacts": (Artifact(name="output", path=path),)})


def _structured(stdout: Capture, schema: dict[str, Json], resources: RunResources) -> Json:
    if stdout.lost:
        raise InputError(f"stdout is over {KEPT_BYTES >> 20} MB. Write it to a file instead.")
    try:
        output = json.loads(_text(stdout, resources), parse_constant=_not_json)
        problems = schema_problems(output, schema)
    except (ValueError, RecursionError) as error:
        raise InputError(f"with an output_schema, stdout must be JSON and nothing else: {error}") from error
    if problems:
        raise InputError("stdout does not fit the output_schema: " + "; ".join(problems))
    return output


def _not_json(word: str) -> NoReturn:
    raise ValueError(f"{word} is not a JSON number")
