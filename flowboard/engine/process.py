"""Hosting a run's controller: in a background process of its own, or in the caller's process."""

import asyncio
import logging
import os
import resource
import signal
import sys
from pathlib import Path

from flowboard.current_run import guarded_by
from flowboard.domain.errors import InputError, RunLostError
from flowboard.domain.events import PauseCause
from flowboard.engine.controller import Controller
from flowboard.engine.error_log import ErrorLogHandler
from flowboard.engine.ipc.server import listening
from flowboard.engine.stopping.listing import listed
from flowboard.gc_tuning import collect_less_often
from flowboard.store.folder import RunFolder
from flowboard.store.lock import write_owner

_STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
_DESCRIPTORS = 8192  # macOS starts a process with 256, and each request or command needs some


async def serve(controller: Controller, lock: int) -> None:
    """Run until there is nothing to do, then close the controller. An attended one also waits for a person.

    Cancelling it pauses the run. It changes nothing that belongs to the whole process.
    Raises RunLostError if the run is no longer to be read at its path.
    """
    guard = controller.guard
    guard.hold(lock)
    write_owner(lock)
    with guarded_by(guard):
        async with listed(controller):
            await _serve(controller)
    if guard.loss and guard.loss.code != "lock_removed":
        raise RunLostError(guard.loss.text, guard.loss.code, guard.loss.params)


async def _serve(controller: Controller) -> None:
    def finished() -> bool:
        waits_for_person = controller.attended and controller.state.status == "active"
        return controller.idle and not waits_for_person

    cause: PauseCause | None = None
    try:
        async with listening(controller):
            await controller.run(until=finished)
    except asyncio.CancelledError:
        cause = "asked"
        raise
    finally:
        if cause is None and controller.idle:
            cause = "waiting"
        await _close(controller, cause)


async def _close(controller: Controller, cause: PauseCause | None) -> None:
    """Close the controller. A cancellation, such as a second Ctrl-C, takes effect only afterwards."""
    closing = asyncio.create_task(controller.close(cause))
    cancellation = None
    while not closing.done():
        try:
            await asyncio.wait([closing])
        except asyncio.CancelledError as error:
            cancellation = error
    closing.result()
    if cancellation:
        raise cancellation


async def host(controller: Controller, lock: int) -> None:
    """`serve`, for a process that exists to run it: a signal or a cancellation pauses the run and returns.

    It also raises the process's limit on open files.
    """
    task = asyncio.current_task()
    assert task is not None
    raise_file_limit()
    loop = asyncio.get_running_loop()
    serving = True

    def interrupt() -> None:
        if serving:
            task.cancel()

    for number in _STOP_SIGNALS:
        if signal.getsignal(number) != signal.SIG_IGN:  # as under nohup
            loop.add_signal_handler(number, interrupt)
    try:
        await serve(controller, lock)
    except asyncio.CancelledError:
        while task.cancelling():
            task.uncancel()
    finally:
        serving = False


def raise_file_limit() -> None:
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    if 0 <= soft < _DESCRIPTORS:
        wanted = _DESCRIPTORS if hard == resource.RLIM_INFINITY else min(_DESCRIPTORS, hard)
        resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, hard))


async def _main(project: Path, folder: RunFolder, lock: int) -> None:
    os.set_inheritable(lock, False)
    try:
        controller = Controller(project, folder)
    except (InputError, OSError) as error:  # as when the run was moved or deleted while this process started
        sys.exit(f"The engine could not start: {error}")
    controller.on_trouble = lambda message: print(message, file=sys.stderr)
    # Left alone, Python would print tracebacks to engine.log as they are, with any key in them.
    logging.basicConfig(handlers=[ErrorLogHandler(controller.errors)])
    try:
        await host(controller, lock)
    except RunLostError as error:
        print(error, file=sys.stderr)
    except Exception as error:
        controller.errors.exception("the engine", error)
        sys.exit(1)


if __name__ == "__main__":
    collect_less_often()
    asyncio.run(_main(Path(sys.argv[1]), RunFolder(Path(sys.argv[2])), int(sys.argv[3])))
