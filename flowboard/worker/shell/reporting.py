"""Describes what a command printed and how it ended. Used by command nodes and by checks."""

import errno

from flowboard.config.secrets import redact
from flowboard.domain.errors import InputError
from flowboard.worker.context import RunResources, ToolError
from flowboard.worker.shell.output import Capture, clip, last_line
from flowboard.worker.shell.processes import WAIT_FOR_WATCHDOG

START_ERRORS = (OSError, ValueError, ToolError, InputError)


def why_not_started(error: Exception) -> str:
    if isinstance(error, OSError) and error.errno == errno.E2BIG:
        return "The command and its values are too long to start. Pass a large value in a file."
    if isinstance(error, UnicodeEncodeError) and error.encoding != "utf-8":
        return (
            f"The command or its values have text that this locale's encoding ({error.encoding}) lacks. "
            "Set PYTHONUTF8=1 or a UTF-8 locale, such as LC_ALL=C.UTF-8, and retry."
        )
    if isinstance(error, ToolError):
        return str(error)
    return f"The command could not start: {error}"


def output_text(output: Capture, resources: RunResources) -> str:
    """The output with keys redacted and, as `$(...)` gives it, without trailing newlines."""
    # A shell quotes a line that it cannot parse, and that line starts with our own prefix.
    text = output.text.rstrip("\r\n").replace(WAIT_FOR_WATCHDOG, "")
    if not text:
        return ""
    return redact(text, resources.snapshot)


def tail(text: str) -> str:
    return clip(text, "end", size=8000, lines=120)


def failure_message(code: int | None, minutes: float | None, text: str) -> str:
    """`code` is None if the command timed out."""
    message = f"still running after {minutes:g} minutes" if code is None else f"exit code {code}"
    last = last_line(text)
    if last:
        message += f": {last}"
    if last != text.strip():
        message += f"\n{tail(text)}"
    return message
