"""All the work of one worker, and what the attempts of each run share there."""

import asyncio
import errno
import hashlib
import traceback
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from dataclasses import dataclass

from flowboard.config.known_keys import watch_keys_of
from flowboard.config.secrets import child_environment
from flowboard.domain.errors import InputError
from flowboard.domain.job import CheckOutcome
from flowboard.domain.result import Failure
from flowboard.domain.settings import Grant
from flowboard.remote import wire
from flowboard.remote.protocol import Ending, Order
from flowboard.remote.working.assignment import Assignment, fetch_files
from flowboard.remote.working.cache import ProjectCache
from flowboard.remote.working.ceiling import Ceiling
from flowboard.remote.working.channel import Channel
from flowboard.remote.working.host import WorkerHost
from flowboard.remote.working.storage import Storage
from flowboard.store.folder import artifact_path
from flowboard.worker.context import RunResources
from flowboard.worker.git.client import git_variables

STOPPED = wire.split(b'{"stopped":true}')[0]
IDLE_SECONDS = 30.0  # then a run's copies are removed, and its MCP servers stopped


@dataclass
class _OpenRun:
    resources: RunResources
    users: int = 0
    closing: "asyncio.Task[None] | None" = None


class Workshop:
    def __init__(
        self, name: str, allow: tuple[Grant, ...], storage: Storage, say: Callable[[str], None]
    ) -> None:
        """Raises InputError if the worker's own configuration is broken."""
        self.name, self._storage, self._say = name, storage, say
        self._ceiling = Ceiling(allow, storage.empty_project)
        snapshot = self._ceiling.snapshot()
        watch_keys_of(snapshot)
        self._git_variables = git_variables(child_environment(snapshot))
        self._caches: dict[str, ProjectCache] = {}
        self._runs: dict[str, _OpenRun] = {}
        self._lock = asyncio.Lock()

    async def work(self, channel: Channel) -> bytes:
        """Take an order and do it. Returns its ending, which fits in a payload."""
        host = WorkerHost(channel)
        try:
            order: Order = await host.take(self.name)
            label = f"{order.run} {order.node}{' (check)' if order.check else ''}"
            self._say(f"{label}: begun")
            try:
                ending = await self._do(order, host)
                data = await _packed(ending, host)
            except asyncio.CancelledError:
                self._say(f"{label}: ended early")
                raise
            except Exception as error:
                ending = await self._failed(order, error, host)
                data = b"".join(wire.split(wire.dump(ending.model_dump())))
            self._say(f"{label}: refused: {ending.refusal}" if ending.refusal else f"{label}: done")
            return data
        finally:
            host.close()

    async def close(self) -> None:
        for key, run in list(self._runs.items()):
            if run.closing:
                run.closing.cancel()
            await self._close_run(key)

    async def _do(self, order: Order, host: WorkerHost) -> Ending:
        try:
            order = await asyncio.to_thread(self._ceiling.vetted, order)
            path = self._storage.project(order.project_key)
            cache = self._caches.setdefault(order.project_key, ProjectCache(path, self._git_variables))
            start, skills = await fetch_files(cache, order.trees, host)
        except InputError as error:
            return Ending(refusal=str(error))
        async with self._resources(order) as resources:
            return await Assignment(order, resources, host).carry_out(start, skills)

    async def _failed(self, order: Order, error: Exception, host: WorkerHost) -> Ending:
        if isinstance(error, InputError):
            failure = Failure(kind="denied", message=str(error))
        elif isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT):
            failure = Failure(kind="disk", message=f"The disk of the worker {self.name} is full.")
        else:
            trace = "".join(traceback.format_exception(error))
            self._say(trace)
            failure = Failure(
                kind="internal", message=f"on {self.name}: {type(error).__name__}: {error}"[:2000]
            )
            await asyncio.gather(host.report_error(trace), return_exceptions=True)
        if order.check:
            return Ending(check=CheckOutcome(passed=False, output=failure.message, started=False))
        return Ending(outcome=failure)

    @asynccontextmanager
    async def _resources(self, order: Order) -> AsyncIterator[RunResources]:
        # A follow-up may bring other grants, and the engine may have moved.
        terms = f"{order.run} {order.run_key} {order.project_key} {order.settings.model_dump_json()}"
        key = hashlib.sha256(terms.encode()).hexdigest()[:16]
        async with self._lock:
            if key not in self._runs:
                snapshot = await asyncio.to_thread(self._ceiling.snapshot)
                watch_keys_of(snapshot)
                folder, project = self._storage.run(key, order.run), self._storage.project(order.project_key)
                folder.artifacts.mkdir(parents=True, exist_ok=True)
                resources = RunResources(project, folder, order.settings, snapshot, has_checkout=False)
                self._runs[key] = _OpenRun(resources)
            run = self._runs[key]
            run.users += 1
            if run.closing:
                run.closing.cancel()
        if order.role:
            run.resources.snapshot.roles[order.role.name] = order.role
        delay = 0.0  # after a cancellation, the run may have been stopped
        try:
            yield run.resources
            delay = IDLE_SECONDS
        finally:
            run.users -= 1
            if not run.users:
                run.closing = asyncio.create_task(self._close_later(key, delay))

    async def _close_later(self, key: str, delay: float) -> None:
        await asyncio.sleep(delay)
        await asyncio.shield(self._close_run(key))

    async def _close_run(self, key: str) -> None:
        async with self._lock:
            run = self._runs.get(key)
            if run and not run.users:
                del self._runs[key]
                await run.resources.aclose()
                await asyncio.to_thread(self._storage.remove_run, run.resources.folder)


async def _packed(ending: Ending, host: WorkerHost) -> bytes:
    parts = await asyncio.to_thread(wire.split, wire.dump(ending.model_dump()))
    if len(parts) > 1:
        data = b"".join(parts)
        path = artifact_path(data, ".ending")
        await host.save_artifact(path, data)
        parts = wire.split(wire.dump({"saved_as": path}))
    await host.flush()
    return parts[0]
