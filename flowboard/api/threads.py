"""Running a coroutine on a thread and an event loop of its own.

This is why the API works inside a running loop and from any thread, and needs no signal handler.
"""

import asyncio
import threading
from collections.abc import Callable, Coroutine
from concurrent.futures import Future
from contextlib import suppress
from typing import Any, Generic, TypeVar

_T = TypeVar("_T")
_SIGNAL_POLL_SECONDS = 0.1  # a signal that is delivered to another thread does not end a wait


class LoopThread(Generic[_T]):
    """One coroutine, which any thread may cancel or wait for."""

    def __init__(
        self, work: Callable[[], Coroutine[Any, Any, _T]], on_done: Callable[[], None] = lambda: None
    ) -> None:
        self._work, self._on_done = work, on_done
        self._outcome: Future[_T] = Future()
        self._done = threading.Event()
        self._cancelled = False
        self._task: asyncio.Task[Any] | None = None
        # A daemon, so that a forgotten stream cannot keep the interpreter from exiting.
        self._thread = threading.Thread(target=self._run, name="flowboard", daemon=True)

    def start(self) -> None:
        self._thread.start()

    @property
    def done(self) -> bool:
        return self._done.is_set()

    def wait(self, seconds: float) -> bool:
        return self._done.wait(seconds)

    def result(self) -> _T:
        """Once it is done."""
        self._thread.join()
        return self._outcome.result()

    def cancel(self) -> None:
        if self._cancelled:
            return
        self._cancelled = True
        if self._task:
            with suppress(RuntimeError):  # its loop has closed
                self._task.get_loop().call_soon_threadsafe(self._task.cancel)

    def stop(self) -> None:
        """Cancel it, and wait for its clean-up. A second Ctrl-C does not cut that short."""
        self.cancel()
        if self._thread.ident is None:
            return  # if it starts after all, it finds itself cancelled
        while not self.done:
            with suppress(KeyboardInterrupt):
                self._done.wait()
        self._thread.join()

    def _run(self) -> None:
        try:
            self._outcome.set_result(asyncio.run(self._main()))
        except BaseException as error:  # `result` raises it in the caller's thread
            self._outcome.set_exception(error)
        finally:
            self._done.set()
            self._on_done()

    async def _main(self) -> _T:
        self._task = asyncio.current_task()
        if self._cancelled:
            raise asyncio.CancelledError
        return await self._work()


def block_on(work: Callable[[], Coroutine[Any, Any, _T]]) -> _T:
    """Wait for the coroutine's result. Ctrl-C cancels it, and is raised once it has cleaned up."""
    thread = LoopThread(work)
    cancellations = _cancellations()
    try:
        thread.start()
        while not thread.wait(_SIGNAL_POLL_SECONDS):
            # Under `asyncio.run`, the first Ctrl-C raises nothing. It only cancels the task that we block.
            if _cancellations() > cancellations:
                raise KeyboardInterrupt
    except BaseException:
        thread.stop()
        raise
    return thread.result()


def _cancellations() -> int:
    try:
        task = asyncio.current_task()
    except RuntimeError:  # no loop is running
        return 0
    return task.cancelling() if task else 0
