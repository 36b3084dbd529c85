"""Hosting a run's controller: in a background process of its own, or in the terminal when headless."""

import asyncio
import os
import resource
import signal
import sys
from contextlib import suppress
from pathlib import Path

from flowboard.engine.controller import Controller
from flowboard.engine.ipc.server import listening
from flowboard.store.folder import RunFolder

_ENDING_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
_DESCRIPTORS = 8192  # macOS starts a process with 256, and each request or command needs some


async def host(controller: Controller, lock: int) -> None:
    """Run until there is nothing to do. A background engine also waits for a person."""
    state, task = controller.state, asyncio.current_task()
    assert task is not None
    _make_room()
    with suppress(OSError):
        os.ftruncate(lock, 0)
        os.pwrite(lock, b"%d\n" % os.getpid(), 0)
    loop = asyncio.get_running_loop()
    signalled = leaving = False

    def interrupt() -> None:
        if not leaving:  # a second Ctrl-C must not cut the tidying short
            task.cancel()

    for number in _ENDING_SIGNALS:
        if signal.getsignal(number) != signal.SIG_IGN:  # as under nohup
            loop.add_signal_handler(number, interrupt)
    try:
        async with listening(controller):
            await controller.run(
                until=lambda: controller.idle and (state.status != "active" or not controller.attended)
            )
    except asyncio.CancelledError:
        signalled = True
        task.uncancel()
    finally:
        leaving = True
        await controller.close("asked" if signalled else "waiting" if controller.idle else None)


def _make_room() -> None:
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    if 0 <= soft < _DESCRIPTORS:
        wanted = _DESCRIPTORS if hard == resource.RLIM_INFINITY else min(_DESCRIPTORS, hard)
        resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, hard))


async def _main(project: Path, folder: RunFolder, lock: int) -> None:
    os.set_inheritable(lock, False)
    controller = Controller(project, folder)
    controller.on_trouble = lambda message: print(message, file=sys.stderr)
    await host(controller, lock)


if __name__ == "__main__":
    asyncio.run(_main(Path(sys.argv[1]), RunFolder(Path(sys.argv[2])), int(sys.argv[3])))
