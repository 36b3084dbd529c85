"""Command nodes: a shell command, whose output is the result."""

import asyncio
import json
from dataclasses import replace
from typing import NoReturn

from flowboard.domain.errors import InputError
from flowboard.domain.job import Outcome, Shell
from flowboard.domain.result import Artifact, Fact, Failure, Result
from flowboard.domain.value import Json
from flowboard.worker.context import Context, NeedsAnswer, RunResources
from flowboard.worker.output_schema import schema_problems
from flowboard.worker.shell.confinement import prepare_launch
from flowboard.worker.shell.output import KEPT_BYTES, Capture, clip, last_line
from flowboard.worker.shell.processes import run_process
from flowboard.worker.shell.progress import CommandProgress
from flowboard.worker.shell.reporting import START_ERRORS, failure_message, output_text, tail, why_not_started

INLINE_BYTES = 256 << 10  # longer output is saved as an artifact, and the result holds only its end


async def run(context: Context) -> Outcome:
    """Returns a Question only to get approval for a confined command when there is no sandbox."""
    contract, context = context.job.contract, replace(context, call="command")
    assert contract.shell
    output, stdout = Capture(), Capture()
    progress = CommandProgress(context)
    code = None

    def show(data: bytes) -> None:
        output(data)
        progress(data)

    def show_and_keep(data: bytes) -> None:
        stdout(data)
        show(data)

    sinks = (show, None) if contract.output_schema is None else (show_and_keep, show)
    minutes = contract.limits.minutes
    variables = contract.shell.variables | {"FLOWBOARD_ATTEMPT": str(contract.attempt)}
    shell = Shell(command=contract.shell.command, variables=variables)
    try:
        async with prepare_launch(
            context.resources, shell, context.workspace, context, confined=contract.confined
        ) as launch:
            code = await run_process(launch, *sinks, seconds=minutes and minutes * 60)
    except NeedsAnswer as waiting:
        return waiting.question
    except START_ERRORS as error:
        return Failure(kind="denied", message=why_not_started(error))
    finally:
        await progress.finish(failed=code != 0)
    text = output_text(output, context.resources)
    if code != 0:
        return Failure(
            kind="timeout" if code is None else "exit_code", message=failure_message(code, minutes, text)
        )
    return await _result(context, contract.shell, text, stdout)


async def _result(context: Context, shell: Shell, text: str, stdout: Capture) -> Result | Failure:
    resources, schema = context.resources, context.job.contract.output_schema
    facts = (Fact(kind="ran", subject=shell.command, detail="0"),)
    result = Result(summary=last_line(text) or "exit code 0", output=text, facts=facts)
    if schema is not None:
        try:
            output = await asyncio.to_thread(_structured, stdout, schema, resources)
        except InputError as error:
            return Failure(kind="invalid_result", message=f"{error}\n{tail(text)}".rstrip())
        return result.model_copy(update={"output": output, "summary": "exit code 0"})
    end = clip(text, "end", size=INLINE_BYTES, lines=INLINE_BYTES)
    if end == text:
        return result
    path = await asyncio.to_thread(context.artifacts.save_artifact, text)
    output = f"[The start is left out here. It is in {context.artifacts.path / path}]\n{end}"
    return result.model_copy(update={"output": output, "artifacts": (Artifact(name="output", path=path),)})


def _structured(stdout: Capture, schema: dict[str, Json], resources: RunResources) -> Json:
    if stdout.lost:
        raise InputError(f"stdout is over {KEPT_BYTES >> 20} MB. Write it to a file instead.")
    try:
        output = json.loads(output_text(stdout, resources), parse_constant=_not_json)
        problems = schema_problems(output, schema)
    except (ValueError, RecursionError) as error:
        raise InputError(f"with an output_schema, stdout must be JSON and nothing else: {error}") from error
    if problems:
        raise InputError("stdout does not fit the output_schema: " + "; ".join(problems))
    return output


def _not_json(word: str) -> NoReturn:
    raise ValueError(f"{word} is not a JSON number")
