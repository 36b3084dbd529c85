"""`engine.log`: the tracebacks of internal errors, without keys."""

import asyncio
import errno
import logging
import time
import traceback
from contextlib import suppress

from flowboard.config.secrets import redact
from flowboard.domain.errors import InputError
from flowboard.domain.result import Failure
from flowboard.domain.snapshot import Snapshot
from flowboard.store.folder import RunFolder

_MAX_ENTRY = 100_000  # characters


class ErrorLog:
    def __init__(self, folder: RunFolder, snapshot: Snapshot) -> None:
        self.path = folder.engine_log
        self._snapshot = snapshot
        self._last_error: BaseException | None = None

    def write(self, where: str, text: str) -> None:
        """A log that cannot be written is no reason to fail as well."""
        entry = redact(text, self._snapshot)[-_MAX_ENTRY:].rstrip("\n")
        heading = f"{time.strftime('%Y-%m-%d %H:%M:%S')} error in {where}"
        with suppress(OSError), self.path.open("a", encoding="utf-8", errors="backslashreplace") as file:
            file.write(f"{heading}\n{entry}\n")

    def exception(self, where: str, error: BaseException) -> None:
        if error is not self._last_error:  # it may pass several handlers on its way up
            self._last_error = error
            self.write(where, "".join(traceback.format_exception(error)))

    def failure_of(self, where: str, error: BaseException) -> Failure:
        """The error as a node's failure. If it is an internal one, its traceback is logged."""
        failure = failure_of(error)
        message = redact(failure.message, self._snapshot)
        if failure.kind == "internal":
            self.exception(where, error)
            message += f"\nThe traceback is in {self.path}"
        return failure.model_copy(update={"message": message})


class ErrorLogHandler(logging.Handler):
    """For what asyncio and other libraries log."""

    def __init__(self, errors: ErrorLog) -> None:
        super().__init__(logging.WARNING)
        self._errors = errors

    def emit(self, record: logging.LogRecord) -> None:
        self._errors.write(record.name, self.format(record))


def failure_of(error: BaseException) -> Failure:
    if isinstance(error, InputError):
        return Failure(kind="denied", message=str(error))
    if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT):
        return Failure(kind="disk", message=f"The disk is full ({error.strerror}). Free some space.")
    if isinstance(error, asyncio.CancelledError):
        return Failure(kind="internal", message="the work was cancelled from within")
    return Failure(kind="internal", message=f"{type(error).__name__}: {error}")
