"""`flowboard worker`: takes tickets from a queue until it is told to drain."""

import asyncio
import json
import signal
import time
import uuid
from collections.abc import Callable
from contextlib import suppress
from datetime import timedelta
from functools import partial

from temporalio import activity
from temporalio.client import Client, WorkflowFailureError
from temporalio.exceptions import ApplicationError, WorkflowAlreadyStartedError
from temporalio.service import RPCError
from temporalio.worker import Worker

from flowboard.domain.errors import InputError
from flowboard.remote import protocol
from flowboard.remote.protocol import Ticket
from flowboard.remote.temporal import connection, workflows
from flowboard.remote.temporal.connection import CALL_TIMEOUT, UNREACHABLE, cause_of
from flowboard.remote.temporal.lease import Lease
from flowboard.remote.working.channel import Channel
from flowboard.remote.working.workshop import STOPPED, Workshop

OUTAGE_TIMEOUT = 600.0
_LOOK_SECONDS = 1.0
_ABSENT_SECONDS = 5.0
_CALL_LIFE = timedelta(seconds=30)  # so that a dead worker's call does not stay open


class Service:
    def __init__(self, workshop: Workshop, address: str, queue: str, say: Callable[[str], None]) -> None:
        self._workshop, self._address, self._queue, self._say = workshop, address, queue, say
        self._work: dict[Lease, asyncio.Task[None]] = {}
        self._draining = asyncio.Event()
        self._patience = connection.seconds_from("FLOWBOARD_OUTAGE_TIMEOUT", OUTAGE_TIMEOUT)
        self._is_down = False
        self._absent_until: dict[str, float] = {}  # by the queue of an engine that did not answer

    async def run(self, concurrency: int) -> None:
        for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
            if signal.getsignal(number) != signal.SIG_IGN:  # as under nohup
                asyncio.get_running_loop().add_signal_handler(number, self._signalled)
        client = await self._connect()
        if client is None:
            return
        worker = Worker(
            client,
            task_queue=self._queue,
            activities=[activity.defn(name=workflows.WORK)(self._activity(client))],
            max_concurrent_activities=concurrency,
            graceful_shutdown_timeout=timedelta(days=365),
            build_id=protocol.VERSION,
        )
        running = asyncio.create_task(worker.run())
        others = [asyncio.create_task(each) for each in (self._watch(client), self._drain(worker))]
        self._say(f"{self._workshop.name} takes work from the queue '{self._queue}' at {self._address}.")
        try:
            await running
        except RuntimeError as error:
            raise InputError(f"the Temporal server at {self._address} refused: {cause_of(error)}") from None
        finally:
            tasks = [*others, *self._work.values()]
            for task in tasks:
                task.cancel()
            await asyncio.wait(tasks)

    def _signalled(self) -> None:
        if not self._draining.is_set():
            self._say(
                f"Draining: {len(self._work)} under way, and no more are taken. Signal again to end them."
            )
            self._draining.set()
            return
        for lease in self._work:
            lease.give_up()

    async def _drain(self, worker: Worker) -> None:
        await self._draining.wait()
        await worker.shutdown()

    async def _connect(self) -> Client | None:
        identity = connection.identity_of(self._workshop.name, protocol.VERSION)
        while not self._draining.is_set():
            try:
                client = await connection.connect(self._address, None, identity)
                await connection.pollers(client, self._queue)
            except UNREACHABLE as error:
                self._lost_server(error)
                await asyncio.sleep(_LOOK_SECONDS)
            else:
                self._is_down = False
                return client
        return None

    def _lost_server(self, error: BaseException) -> None:
        if not self._is_down:
            self._say(f"Waiting for the Temporal server at {self._address}: {cause_of(error)}")
        self._is_down = True

    async def _watch(self, client: Client) -> None:
        while True:
            await asyncio.sleep(_LOOK_SECONDS)
            try:
                await connection.pollers(client, self._queue)
            except UNREACHABLE as error:
                self._lost_server(error)
                continue
            if self._is_down:
                self._say("The server answers again.")
            self._is_down = False

    def _activity(self, client: Client) -> Callable[[bytes], object]:
        async def work(data: bytes) -> bytes:
            if json.loads(data).get("version") != protocol.VERSION:
                self._say(f"Turned down work from a flowboard that is not {protocol.VERSION}.")
                raise ApplicationError(
                    json.dumps([self._workshop.name, protocol.VERSION]), type="other_version"
                )
            ticket = Ticket.model_validate_json(data)
            if time.monotonic() < self._absent_until.get(ticket.engine_queue, 0):
                return STOPPED  # or each ticket of a dead engine would hold a slot in its turn
            channel = Channel(ticket.workflow, partial(_call, client, ticket))
            task = asyncio.create_task(self._workshop.work(channel))
            lease = Lease(client, activity.info().task_token, channel, task, self._patience)
            self._work[lease] = asyncio.create_task(lease.hold(self._say))
            try:
                await _keep_slot(self._work[lease])
            finally:
                del self._work[lease]
                if channel.engine_is_away:
                    self._absent_until[ticket.engine_queue] = time.monotonic() + _ABSENT_SECONDS
            return activity.raise_complete_async()  # the lease has reported it

        return work


async def _keep_slot(holding: "asyncio.Task[None]") -> None:
    """The SDK sees none of a lease's heartbeats, so it cancels the activity, which means nothing."""
    while not holding.done():
        with suppress(asyncio.CancelledError):
            await asyncio.wait([holding])
    holding.result()


async def _call(client: Client, ticket: Ticket, frame: bytes) -> bytes | None:
    """None if neither the server nor the engine gave an answer. The frame may then be sent again."""
    handle = client.get_workflow_handle(f"{ticket.workflow}/{uuid.uuid4().hex[:12]}", result_type=bytes)
    try:
        with suppress(WorkflowAlreadyStartedError):
            await client.start_workflow(
                workflows.CALL,
                frame,
                id=handle.id,
                task_queue=ticket.engine_queue,
                execution_timeout=_CALL_LIFE,
                task_timeout=workflows.TASK_TIMEOUT,
                rpc_timeout=4 * CALL_TIMEOUT,
            )
        reply: bytes = await handle.result()
    except (RPCError, WorkflowFailureError):
        await asyncio.sleep(_LOOK_SECONDS)
        return None
    except asyncio.CancelledError:
        with suppress(RPCError, TimeoutError):
            await asyncio.wait_for(handle.terminate(), 1)
        raise
    return reply
