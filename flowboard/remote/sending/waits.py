"""Puts into the log why a queue's work is not being done, so that every screen can say it."""

import time
from dataclasses import dataclass

from flowboard.domain import events as ev
from flowboard.domain.messages.message import Message
from flowboard.remote import protocol
from flowboard.remote.sending.desk import RunLog

QUIET_SECONDS = 2.0  # work that is taken within this time has not waited
_MISMATCH_SECONDS = 45.0  # longer than the wait before such work is sent again


@dataclass(frozen=True)
class Lost:
    """A workflow ended without a word from its worker."""

    timed_out: bool = False


@dataclass(frozen=True)
class OtherVersion(Lost):
    worker: str = ""
    version: str = ""


class QueueWaits:
    def __init__(self, log: RunLog) -> None:
        self._log, self._state = log, log.state
        self._untaken_since: dict[str, float] = {}
        self._mismatches: dict[str, tuple[float, Message]] = {}

    @property
    def queues(self) -> set[str]:
        return {each.queue for each in self._state.placements.values()} | self._state.queue_waits.keys()

    def unreachable(self, error: str) -> None:
        for queue in self.queues:
            wait = self._state.queue_waits.get(queue)
            if wait is None or wait.code != "temporal_unreachable":  # its wording changes with each try
                address = self._state.settings.temporal
                self._set(queue, Message.of("temporal_unreachable", address=address, error=error))

    def other_version(self, queue: str, ending: OtherVersion) -> None:
        message = Message.of(
            "worker_other_version",
            worker=ending.worker,
            theirs=ending.version,
            ours=protocol.VERSION,
            queue=queue,
        )
        self._mismatches[queue] = time.monotonic(), message
        self._set(queue, message)

    def taken(self, queue: str) -> None:
        self._untaken_since.pop(queue, None)
        self._mismatches.pop(queue, None)
        self._set(queue, None)

    def seen(self, queue: str, workers: list[str]) -> None:
        """The server has answered, and lists these workers."""
        now = time.monotonic()
        takers = [each.worker for each in self._state.placements.values() if each.queue == queue]
        if not takers or any(takers):  # a full worker does not poll, but it is there
            self.taken(queue)
            return
        at, mismatch = self._mismatches.get(queue, (0.0, None))
        if mismatch and now - at < _MISMATCH_SECONDS:
            self._set(queue, mismatch)
        elif now - self._untaken_since.setdefault(queue, now) < QUIET_SECONDS:
            self._set(queue, None)
        elif workers:
            self._set(queue, Message.of("queue_not_served", queue=queue, workers=workers))
        else:
            address = self._state.settings.temporal
            self._set(queue, Message.of("queue_has_no_worker", queue=queue, address=address))

    def _set(self, queue: str, message: Message | None) -> None:
        wait = self._state.queue_waits.get(queue)
        if message is None:
            if wait:
                self._log.commit([ev.QueueWaiting(queue=queue)])
        elif wait is None or wait.reason != message.reason:
            self._log.commit([ev.QueueWaiting(queue=queue, **message.as_json())])
