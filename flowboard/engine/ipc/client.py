"""Reaching a run from outside: through its engine's socket or, with none alive, by taking the lock."""

import asyncio
import json
import os
import subprocess
import sys
from collections.abc import AsyncIterator, Callable
from contextlib import suppress
from pathlib import Path

from pydantic import ValidationError

from flowboard.domain.commands import Command, Pause, Refusal, Resume, Stop
from flowboard.domain.errors import InputError
from flowboard.domain.job import LiveText
from flowboard.domain.messages.message import Message
from flowboard.domain.settings import Checkout, FollowUp
from flowboard.engine.ipc.address import DONE, LOG_GREW, MAX_MESSAGE, WATCH, socket_path
from flowboard.engine.ipc.escalation import Escalation
from flowboard.engine.project.checkout import elsewhere
from flowboard.store import registry
from flowboard.store.codec import encode
from flowboard.store.folder import RunFolder
from flowboard.store.lock import engine_alive, take_lock, write_owner

_TIMEOUT_SECONDS = 60
_POLL_SECONDS = 0.02  # while an engine holds the lock but is still starting, or already shutting down
_GATHER_SECONDS = 0.02  # many agents stream a thousand words a second, and each would wake the reader


def start_engine(project: Path, folder: RunFolder, lock: int) -> None:
    """The engine inherits the lock, so the run is never without an owner. The caller closes its own copy."""
    # Listed from here, so that it can be stopped while it is still starting. The engine reports a failure.
    with suppress(OSError):
        registry.save(registry.entry_for(project, folder))
    # -P keeps the project's own modules from shadowing ours.
    command = [
        sys.executable,
        *(["-X", "utf8"] if sys.flags.utf8_mode else []),  # a flag is not inherited
        "-P",
        "-m",
        "flowboard.engine.process",
        str(project),
        str(folder.path),
        str(lock),
    ]
    with folder.engine_log.open("ab") as errors:
        # The shell exits at once, so the engine is not our child and cannot become our zombie.
        shell = subprocess.run(
            ["/bin/sh", "-c", '"$@" >&2 & echo $!', "flowboard", *command],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=errors,
            cwd=project,
            pass_fds=[lock],
            start_new_session=True,
            check=True,
        )
    write_owner(lock, int(shell.stdout))


def _unwritable(error: OSError) -> Refusal:
    return Refusal.because(Message.of("folder_unwritable", error=error.strerror))


def _parse_answer(line: bytes) -> Refusal | None:
    """The engine may be of a newer release, so anything unknown in its answer is ignored."""
    if line == DONE:
        return None
    fields = json.loads(line)
    try:
        return Refusal.model_validate(fields, extra="ignore")
    except ValidationError:
        return Refusal(reason=str(fields.get("reason", "The engine refused the command.")))


def _parse_live_text(line: bytes) -> LiveText | None:
    """None for any other line: the notice that the log has grown, or a newer engine's message."""
    if line == LOG_GREW:
        return None
    try:
        return LiveText.model_validate(json.loads(line), extra="ignore")
    except ValueError:
        return None


class RunLink:
    """Sends commands to one run, and receives its live text."""

    def __init__(
        self,
        project: Path,
        folder: RunFolder,
        *,
        wakes: bool = True,
        warn: Callable[[str], None] = lambda warning: None,
        force: bool = False,
    ) -> None:
        """With `wakes`, any command that gives the run work starts an engine; otherwise only Resume.

        Pause and Stop end an engine that does not answer, and `warn` of it. A user's own program that
        hosts the run is ended only with `force`.
        """
        self._warn, self._force = warn, force
        self._project, self._folder, self._wakes = project, folder, wakes

    def elsewhere(self, recorded: Checkout) -> Checkout | None:
        return elsewhere(self._project, recorded)

    async def send(self, command: Command) -> Refusal | None:
        """If the caller is cancelled, a command that is already being written still takes effect."""
        # An order left for the engine is logged as the person's, and only they may have an engine ended.
        if not isinstance(command, Pause | Stop) or command.from_caller:
            return await self._finish(command, await self.send_or_lock(command))
        escalation = Escalation(self._folder, command.type, self._warn, force=self._force)
        escalating = asyncio.create_task(escalation.run())
        try:
            outcome = await self.send_or_lock(command, escalating)
        finally:
            escalating.cancel()
        return escalation.outcome(await self._finish(command, outcome))

    async def follow_up(self, request: FollowUp) -> Refusal | None:
        # A thread does it, as for `_finish`. Once begun, it ends with an engine or with nothing logged.
        loop = asyncio.get_running_loop()
        outcome = await asyncio.shield(loop.run_in_executor(None, self._launch_turn, request))
        if isinstance(outcome, Refusal):
            return outcome
        for warning in outcome:
            self._warn(warning)
        return None

    def _launch_turn(self, request: FollowUp) -> Refusal | list[str]:
        from flowboard.engine.turns.opening import launch_turn

        outcome = asyncio.run(launch_turn(self._project, self._folder, request))
        return outcome if isinstance(outcome, Refusal) else outcome.warnings

    async def _finish(self, command: Command, outcome: Refusal | int | None) -> Refusal | None:
        if not isinstance(outcome, int):
            return outcome
        # Replaying a long log takes seconds, so a thread does it. That thread releases the lock, and the
        # shield makes sure that it starts.
        appending = asyncio.get_running_loop().run_in_executor(None, self._append, command, outcome)
        return await asyncio.shield(appending)

    async def send_or_lock(
        self, command: Command, escalating: "asyncio.Task[Refusal | None] | None" = None
    ) -> Refusal | int | None:
        """The engine's answer. With no engine alive, nothing is sent and the run's lock is returned."""
        if self._folder.legacy:
            return Refusal.because(Message.of("legacy_run"))
        try:
            async with asyncio.timeout(_TIMEOUT_SECONDS):
                while True:
                    lock = None if engine_alive(self._folder) else take_lock(self._folder)
                    if lock is not None:
                        return lock
                    if escalating and escalating.done():
                        return escalating.result()
                    if answer := await self._ask_until(command, escalating):
                        return _parse_answer(answer)
                    await asyncio.sleep(_POLL_SECONDS)
        except TimeoutError:
            return Refusal.because(Message.of("engine_not_answering", lock=str(self._folder.lock)))
        except OSError as error:
            return _unwritable(error)

    async def live(self) -> AsyncIterator[LiveText | None]:
        while engine_alive(self._folder):
            with suppress(OSError):
                reader, writer = await self._connect()
                try:
                    writer.write(WATCH)
                    rest = b""
                    while data := await reader.read(MAX_MESSAGE):
                        *lines, rest = (rest + data).split(b"\n")
                        for line in lines:
                            yield _parse_live_text(line + b"\n")
                        await asyncio.sleep(_GATHER_SECONDS)
                finally:
                    writer.close()
            yield None
            await asyncio.sleep(_POLL_SECONDS)

    async def _connect(self) -> tuple[asyncio.StreamReader, asyncio.StreamWriter]:
        return await asyncio.open_unix_connection(socket_path(self._folder), limit=MAX_MESSAGE)

    async def _ask_until(self, command: Command, other: "asyncio.Task[Refusal | None] | None") -> bytes:
        """A hung engine takes the connection and never answers, so this also ends when `other` does."""
        if other is None:
            return await self._ask_engine(command)
        asking = asyncio.create_task(self._ask_engine(command))
        try:
            await asyncio.wait([asking, other], return_when=asyncio.FIRST_COMPLETED)
            return asking.result() if asking.done() else b""
        except InputError:  # the sockets' folder is not safe to use, and these commands can do without it
            return b""
        finally:
            asking.cancel()

    async def _ask_engine(self, command: Command) -> bytes:
        """Its answer, or nothing if it is not listening."""
        try:
            reader, writer = await self._connect()
        except OSError:
            return b""
        try:
            writer.write(encode(command))
            return await reader.readline()
        except ConnectionError:
            return b""
        finally:
            writer.close()

    def _append(self, command: Command, lock: int) -> Refusal | None:
        """Runs in a worker thread, and releases the lock."""
        try:
            from flowboard.engine.ipc.offline import append_command

            wakes = self._wakes or isinstance(command, Resume)
            refusal, needs_engine = asyncio.run(
                append_command(self._project, self._folder, command, wakes=wakes)
            )
            if needs_engine:
                start_engine(self._project, self._folder, lock)
            return refusal
        except InputError as error:
            return Refusal.because(Message.of("run_unusable", error=str(error)))
        except OSError as error:
            return _unwritable(error)
        finally:
            os.close(lock)
