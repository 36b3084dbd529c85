"""Reaching a run from outside: through its engine's socket or, with none alive, by taking the lock."""

import asyncio
import json
import os
import subprocess
import sys
from collections.abc import AsyncIterator
from contextlib import suppress
from pathlib import Path

from flowboard.domain.commands import Command, Refusal, Resume
from flowboard.domain.errors import InputError
from flowboard.domain.job import LiveText
from flowboard.domain.settings import Checkout
from flowboard.engine.checkout import elsewhere
from flowboard.engine.ipc.address import DONE, LOG_GREW, MAX_MESSAGE, WATCH, socket_path
from flowboard.store.codec import encode
from flowboard.store.folder import RunFolder
from flowboard.store.lock import engine_alive, take_lock

_PATIENCE_SECONDS = 60
_POLL_SECONDS = 0.02  # while an engine holds the lock but is still starting, or already leaving


def start_engine(project: Path, folder: RunFolder, lock: int) -> None:
    """The engine inherits the lock, so the run is never without an owner. The caller closes its own copy."""
    # -P keeps the project's own modules from shadowing ours.
    command = [
        sys.executable,
        "-P",
        "-m",
        "flowboard.engine.process",
        str(project),
        str(folder.path),
        str(lock),
    ]
    with (folder.path / "engine.log").open("ab") as errors:
        # The shell ends at once, so the engine is nobody's child and leaves no zombie.
        subprocess.run(
            ["/bin/sh", "-c", '"$@" &', "flowboard", *command],
            stdin=subprocess.DEVNULL,
            stdout=errors,
            stderr=errors,
            cwd=project,
            pass_fds=[lock],
            start_new_session=True,
            check=True,
        )


def _unwritable(error: OSError) -> Refusal:
    return Refusal(reason=f"The run's folder cannot be written: {error.strerror}.")


class RunLink:
    def __init__(self, project: Path, folder: RunFolder, *, wakes: bool = True) -> None:
        """With `wakes`, any command that gives the run work starts an engine; otherwise only Resume."""
        self._project, self._folder, self._wakes = project, folder, wakes

    def elsewhere(self, recorded: Checkout) -> Checkout | None:
        return elsewhere(self._project, recorded)

    async def send(self, command: Command) -> Refusal | None:
        if self._folder.legacy:
            return Refusal(reason="This is a run of pi-agents-flow, which flowboard only reads.")
        try:
            async with asyncio.timeout(_PATIENCE_SECONDS):
                while (lock := take_lock(self._folder)) is None:
                    if answer := await self._ask_engine(command):
                        return None if answer == DONE else Refusal.model_validate(json.loads(answer))
                    await asyncio.sleep(_POLL_SECONDS)
        except TimeoutError:
            return Refusal(reason=f"The engine does not answer. Its process id is in {self._folder.lock}.")
        except OSError as error:
            return _unwritable(error)
        try:
            return await self._append(command, lock)
        except InputError as error:
            return Refusal(reason=str(error))
        except OSError as error:
            return _unwritable(error)
        finally:
            os.close(lock)

    async def live(self) -> AsyncIterator[LiveText | None]:
        while engine_alive(self._folder):
            with suppress(OSError, asyncio.IncompleteReadError):
                reader, writer = await asyncio.open_unix_connection(
                    socket_path(self._folder), limit=MAX_MESSAGE
                )
                try:
                    writer.write(WATCH)
                    while True:
                        line = await reader.readuntil()
                        yield None if line == LOG_GREW else LiveText.model_validate(json.loads(line))
                finally:
                    writer.close()
            yield None
            await asyncio.sleep(_POLL_SECONDS)

    async def _ask_engine(self, command: Command) -> bytes:
        try:
            reader, writer = await asyncio.open_unix_connection(socket_path(self._folder), limit=MAX_MESSAGE)
        except OSError:
            return b""
        try:
            writer.write(encode(command))
            return await reader.readline()
        except ConnectionError:
            return b""
        finally:
            writer.close()

    async def _append(self, command: Command, lock: int) -> Refusal | None:
        from flowboard.engine.ipc.offline import append_command

        refusal, wants_engine = await append_command(
            self._project, self._folder, command, wakes=self._wakes or isinstance(command, Resume)
        )
        if wants_engine:
            start_engine(self._project, self._folder, lock)
        return refusal
