"""Serves the calls of the worker that has one attempt or check. It may make only those that it needs."""

import asyncio
from collections.abc import Callable, Iterable
from typing import Protocol

from flowboard.config.known_keys import last_known_keys
from flowboard.domain import events as ev
from flowboard.domain.errors import InputError
from flowboard.domain.job import CheckJob, Job, LiveText, Redirect, RequestTerms, Reservation
from flowboard.domain.models.model import Candidate
from flowboard.domain.result import Failure
from flowboard.domain.runner import Host
from flowboard.domain.settings import Settings
from flowboard.domain.state import RunState
from flowboard.domain.value import Json
from flowboard.domain.words import one_line
from flowboard.remote import protocol, wire
from flowboard.remote.protocol import Order, Trees
from flowboard.remote.sending.names import project_key, run_key
from flowboard.remote.sending.project_files import ProjectFiles
from flowboard.remote.sending.returned_change import as_draft
from flowboard.store.changes import FileChanges
from flowboard.store.folder import artifact_path
from flowboard.worker.context import RunResources

_OF_CHECKS = {"take", "trees", "blobs", "missing_artifacts", "save_artifact", "read_artifact", "report_error"}
_OF_COMMANDS = _OF_CHECKS | {"live", "messages", "read_transcript", "append_transcript", "save_draft"}
# Not `command` and `describe`: the supervisor, whose they are, works on the engine's machine.
_OF_AGENTS = _OF_COMMANDS | {
    *("reserve", "settle", "report_usage", "back_off", "switched", "checkpoint", "delivered", "change_of"),
    *("save_source", "save_source_failure", "find_source", "read_source"),
}


class RunLog(Protocol):
    """What a remote runner needs of its engine."""

    state: RunState
    watchers: list[Callable[[LiveText], None]]

    def commit(self, events: Iterable[ev.Event]) -> None: ...

    async def synced(self) -> None: ...


class NotWanted(Exception):
    """The worker is to end the work. That is no fault."""


def is_held_by_pause(state: RunState, job: Job | CheckJob) -> bool:
    """A paused run starts no attempt. Its checks go on, and so does an attempt that has had an answer."""
    return state.status == "paused" and isinstance(job, Job) and not job.answers


class Desk:
    def __init__(
        self, log: RunLog, resources: RunResources, workflow: str, job: Job | CheckJob, host: Host
    ) -> None:
        self._log, self._resources, self._host = log, resources, host
        self._files = resources.shared(ProjectFiles)
        self.workflow, self.job = workflow, job
        self.may_begin = True
        self.withdrawn = asyncio.Event()  # the run was paused before a worker took it
        self.withheld: list[str] = []
        self._uploaded = 0
        self.node = job.node if isinstance(job, CheckJob) else job.contract.node

    async def serve(self, method: str, arguments: list[Json]) -> Json:
        if method not in self._methods:
            raise InputError(f"the worker called {one_line(method, 40)}, which this work may not.")
        handler = getattr(self, method, None) or getattr(self._host, method)
        return wire.pack_result(method, await handler(*wire.unpack_arguments(method, arguments)))

    @property
    def _methods(self) -> set[str]:
        if isinstance(self.job, CheckJob):
            return _OF_CHECKS
        return _OF_AGENTS if self.job.contract.executor == "agent" else _OF_COMMANDS

    def withdraw_if_paused(self) -> None:
        placement = self._log.state.placements.get(self.workflow)
        if placement and placement.worker is None and is_held_by_pause(self._log.state, self.job):
            self.withdrawn.set()

    async def take(self, worker: str) -> Order:
        state, job = self._log.state, self.job
        trees = await self.trees()
        self.withdraw_if_paused()
        if not self.may_begin or self.withdrawn.is_set():
            raise NotWanted
        await self._record(ev.WorkTaken(node=self.node, workflow=self.workflow, worker=one_line(worker, 60)))
        needed = {"allow", "web", "branch", "sandboxed_setup"}
        return Order(
            run=state.id,
            run_key=run_key(state),
            project_key=project_key(self._resources.project),
            run_folder=str(self._resources.folder.path),
            settings=Settings(**state.settings.model_dump(include=needed)),
            role=state.start.snapshot.roles.get(job.contract.role or "") if isinstance(job, Job) else None,
            job=job if isinstance(job, Job) else None,
            check=job if isinstance(job, CheckJob) else None,
            trees=trees,
            has_no_transcript=isinstance(job, Job)
            and not await self._host.read_transcript(job.contract.attempt),
        )

    async def trees(self) -> Trees:
        skills = self.job.contract.readable if isinstance(self.job, Job) else ()
        trees, self.withheld = await self._files.listing(skills)
        return trees

    async def blobs(self, ids: list[str]) -> list[bytes | None]:
        return await asyncio.to_thread(self._files.read, ids)

    async def save_draft(self, files: FileChanges) -> None:
        draft = await asyncio.to_thread(as_draft, files, self._resources.folder)
        await self._record(ev.WorkSaved(node=self.node, draft=draft))

    async def reserve(
        self, candidate: Candidate, input_tokens: int, max_output: int, terms: RequestTerms | None = None
    ) -> Reservation | Redirect | Failure:
        """The prices are those that the run froze, whatever the worker says."""
        assert isinstance(self.job, Job)
        for link in self.job.contract.chain:
            if link.model.key == candidate.model.key:
                return await self._host.reserve(link, input_tokens, max_output, terms)
        raise InputError(f"the worker asked for {candidate.model.key}, which is not this node's model.")

    async def save_artifact(self, path: str, data: bytes) -> None:
        """Under any other name it could replace a file of a change that has been judged already."""
        self._uploaded += len(data)
        if self._uploaded > protocol.MAX_UPLOAD_BYTES:
            raise InputError(
                f"the worker sent over {protocol.MAX_UPLOAD_BYTES >> 20} MB of files, which is the limit for "
                "one attempt. List generated files in .gitignore, or give this node `queue: local`."
            )
        name, _, suffix = path.partition(".")
        if name != artifact_path(data, "") or suffix in ("files", "patch"):
            raise InputError(f"the worker sent {one_line(path, 60)}, which is not named after its content.")
        await self._host.save_artifact(path, data)

    async def read_artifact(self, path: str) -> bytes | None:
        data = await self._host.read_artifact(path)
        if data and last_known_keys().data(data) != data:
            raise InputError("a file of this change holds one of your keys, so no worker is sent it.")
        return data

    async def _record(self, event: ev.Event) -> None:
        state = self._log.state
        if isinstance(self.job, CheckJob):
            is_current = self.node in state.checking
        else:
            node = state.node(self.node)
            is_current = node.status == "running" and node.attempts[-1].workflow == self.workflow
        if not is_current or self.workflow not in state.placements:
            raise NotWanted
        self._log.commit([event])
        await self._log.synced()
