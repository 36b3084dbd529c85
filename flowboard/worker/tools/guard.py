"""Wraps every tool call with approval, error handling, redaction and truncation."""

import asyncio
import json
import traceback
from dataclasses import replace

from pydantic import ValidationError

from flowboard.config.secrets import redact
from flowboard.current_run import cancel_if_lost, cancel_if_reinstalled
from flowboard.domain.errors import InputError
from flowboard.domain.result import Artifact
from flowboard.domain.value import Json
from flowboard.llm.replies.arguments import repaired
from flowboard.worker.approval import require_approval
from flowboard.worker.context import Context, NeedsAnswer, ToolError
from flowboard.worker.shell.output import KEPT_BYTES, MAX_BYTES, MAX_LINES, clip
from flowboard.worker.tools.base import Output, Tool

_NOTICE_BYTES, _NOTICE_LINES = 1024, 8  # room for a tool that cuts its own output to say so


async def call_tool(tool: Tool, context: Context, arguments: dict[str, Json]) -> Output:
    """A failed call is returned as an error for the model to read. Only NeedsAnswer is raised."""
    try:
        arguments = repaired(arguments, tool.parameters)  # first, so that a person approves what will run
        if _needs_approval(tool, context):
            shown = json.dumps(arguments, ensure_ascii=False, indent=2)
            require_approval(context, f"Allow this call of {tool.name}?\n{shown}")
        await cancel_if_lost()
        output = await tool.run(context, arguments)
    except NeedsAnswer:
        raise
    except Exception as error:
        if not isinstance(error, ToolError | InputError | ValidationError | OSError):
            cancel_if_reinstalled(after_failure=True)
            await context.host.report_error(redact(traceback.format_exc(), context.resources.snapshot))
        output = Output(_explain(tool, error), error=True)
    if output.error and tool.repeatable:
        cancel_if_reinstalled()  # or the model would spend turns on an error that is not its own
    return await _truncated(tool, context, _redacted(output, context))


def _needs_approval(tool: Tool, context: Context) -> bool:
    contract, server = context.job.contract, tool.origin.partition("/")[0]
    if server in (contract.ask_changes or ()) and not tool.repeatable:
        return True
    return any(name in contract.ask_tools for name in (tool.name, tool.origin, server))


def _explain(tool: Tool, error: Exception) -> str:
    if isinstance(error, ToolError | InputError):
        return str(error)
    if isinstance(error, ValidationError):
        problems = (f"{'.'.join(map(str, each['loc']))}: {each['msg']}" for each in error.errors()[:10])
        takes = ", ".join(tool.parameters.get("properties", ()))
        return f"Wrong arguments for {tool.name}, which takes {takes}.\n" + "\n".join(problems)
    if isinstance(error, OSError):
        reason = error.strerror or str(error)
        return f"{reason}: {error.filename}" if error.filename else reason
    return f"{tool.name} failed: {type(error).__name__}: {error}"


def _redacted(output: Output, context: Context) -> Output:
    snapshot = context.resources.snapshot
    facts = tuple(
        fact.model_copy(
            update={"subject": redact(fact.subject, snapshot), "detail": redact(fact.detail, snapshot)}
        )
        for fact in output.facts
    )
    return replace(output, text=redact(output.text, snapshot), facts=facts)


def shown_part(text: str, context: Context) -> str:
    """What the model is shown of a tool's output that is cut at its end. A cut line ends in an ellipsis."""
    text = redact(text, context.resources.snapshot)
    if _fits(text):
        return text
    shown = clip(text)
    return shown if text[len(shown)] == "\n" else f"{shown}…"


def _fits(text: str) -> bool:
    return clip(text, size=MAX_BYTES + _NOTICE_BYTES, lines=MAX_LINES + _NOTICE_LINES) == text


async def _truncated(tool: Tool, context: Context, output: Output) -> Output:
    if _fits(output.text):
        return output
    folder = context.artifacts
    # A command's outcome is at the end; anything else is best read from its start.
    shown = clip(output.text, "end" if tool.name == "bash" else "start")
    cut = f"Cut to {len(shown):,} of {len(output.text):,} characters."
    try:
        path = await asyncio.to_thread(folder.save_artifact, output.text[: KEPT_BYTES + _NOTICE_BYTES])
    except OSError as error:
        return replace(output, text=f"{shown}\n\n[{cut} The rest could not be saved: {error.strerror}]")
    artifacts = (*output.artifacts, Artifact(name=f"{tool.name} output", path=path))
    text = f"{shown}\n\n[{cut} To see more, read or grep {folder.path / path}]"
    return replace(output, text=text, artifacts=artifacts)
