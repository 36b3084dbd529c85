"""An engine's link to its Temporal server. While the server is away, everything here waits and says so."""

import asyncio
import json
import socket
from contextlib import suppress
from datetime import timedelta
from typing import Any

from pydantic import ValidationError
from temporalio import activity
from temporalio.client import Client, WorkflowFailureError
from temporalio.common import WorkflowIDReusePolicy
from temporalio.exceptions import ActivityError, ApplicationError, WorkflowAlreadyStartedError
from temporalio.exceptions import TimeoutError as TimedOut
from temporalio.service import RPCError, RPCStatusCode
from temporalio.worker import UnsandboxedWorkflowRunner, Worker

from flowboard.domain.errors import InputError
from flowboard.domain.words import one_line
from flowboard.remote import protocol, wire
from flowboard.remote.protocol import Ending, Ticket
from flowboard.remote.sending.desk import Desk, RunLog
from flowboard.remote.sending.exchanges import Exchanges
from flowboard.remote.sending.names import engine_queue
from flowboard.remote.sending.waits import Lost, OtherVersion, QueueWaits
from flowboard.remote.temporal import connection, workflows
from flowboard.remote.temporal.connection import CALL_TIMEOUT, UNREACHABLE, cause_of
from flowboard.remote.wire import Reply, Request

WORKER_TIMEOUT = 30.0
_LOOK_SECONDS = 1.0
_END_SECONDS = 5.0  # for a worker to confirm a cancellation, and for the server to take a termination
_SLOTS = 1200  # above two calls for each of the most nodes that can run at once


class Link:
    def __init__(self, log: RunLog) -> None:
        self._log, self._state = log, log.state
        self._queue = engine_queue(log.state)
        self.waits = QueueWaits(log)
        self._client: Client | None = None
        self._connecting = asyncio.Lock()
        self._exchanges: dict[str, Exchanges] = {}
        self._desks: set[Desk] = set()
        self._refusals: dict[str, str] = {}  # by workflow: why the server would not start it
        self._watching: asyncio.Task[None] | None = None
        self._serving: tuple[Worker, asyncio.Task[None]] | None = None
        self._is_serving = asyncio.Event()
        self._is_down = False

    async def follow(self, desk: Desk, queue: str, *, start: bool) -> Ending | Lost:
        """Answer the workflow's worker until it ends. Raises the error of a call that could not be served."""
        exchanges = self._exchanges[desk.workflow] = Exchanges(desk.serve)
        self._watching = self._watching or asyncio.create_task(self._watch())
        result = asyncio.create_task(self._result(desk.workflow, queue, start))
        withdrawn = asyncio.create_task(desk.withdrawn.wait())
        self._desks.add(desk)
        try:
            waited: list[asyncio.Future[Any]] = [result, withdrawn, exchanges.error, self._watching]
            await asyncio.wait(waited, return_when=asyncio.FIRST_COMPLETED)
            if exchanges.error.done():
                raise exchanges.error.result()
            if self._watching.done():
                self._watching.result()
            return result.result() if result.done() else Lost()
        finally:
            result.cancel()
            withdrawn.cancel()
            self._desks.remove(desk)
            self._refusals.pop(desk.workflow, None)
            await exchanges.close()
            del self._exchanges[desk.workflow]

    async def cancel(self, workflow: str) -> bool:
        """Returns once the worker has ended the work, if it answers. False if the server does not."""
        if self._client is None or self._is_down:
            return False
        handle = self._client.get_workflow_handle(workflow)
        with suppress(TimeoutError, RPCError):
            async with asyncio.timeout(_END_SECONDS):
                await handle.cancel()
                with suppress(WorkflowFailureError):
                    await handle.result()
                return True
        return await self.terminate(workflow)

    async def terminate(self, workflow: str) -> bool:
        """Its worker hears of it with its next heartbeat. False if the server does not answer."""
        try:
            async with asyncio.timeout(_END_SECONDS):
                client = await self._connected()
                await client.get_workflow_handle(workflow).terminate(reason="The run no longer wants it.")
        except RPCError as error:
            return error.status == RPCStatusCode.NOT_FOUND
        except (TimeoutError, RuntimeError, InputError):
            return False
        return True

    async def close(self) -> None:
        if self._watching:
            self._watching.cancel()
            await asyncio.wait([self._watching])
        if self._serving:
            worker, running = self._serving
            await asyncio.wait([asyncio.create_task(worker.shutdown()), running], timeout=_END_SECONDS)

    async def _connected(self) -> Client:
        async with self._connecting:
            if self._client is None:
                settings = self._state.settings
                assert settings.temporal is not None
                identity = f"engine@{socket.gethostname()}"
                self._client = await connection.connect(settings.temporal, settings.namespace, identity)
        return self._client

    async def _watch(self) -> None:
        while True:
            for desk in self._desks:
                desk.withdraw_if_paused()
            try:
                client = await self._connected()
                if self._refusals:  # as with a key that may only read
                    raise RuntimeError(next(iter(self._refusals.values())))
                for queue in self.waits.queues:
                    found = await connection.pollers(client, queue)
                    self.waits.seen(queue, [each.name for each in found if each.is_fresh])
                self._is_down = False
                self._serve(client)
            except (*UNREACHABLE, InputError) as error:
                self._is_down = True
                self.waits.unreachable(cause_of(error))
            await asyncio.sleep(_LOOK_SECONDS)

    def _serve(self, client: Client) -> None:
        """The SDK's worker outlasts an outage, but ends at an error such as a key that is refused."""
        if self._serving:
            running = self._serving[1]
            if not running.done():
                return
            self._serving = None
            raise RuntimeError(cause_of(running.exception() or RuntimeError("the link ended")))
        worker = Worker(
            client,
            task_queue=self._queue,
            workflows=[workflows.AttemptWorkflow, workflows.CallWorkflow],
            activities=[self._answer],
            workflow_runner=UnsandboxedWorkflowRunner(),
            no_remote_activities=True,
            max_cached_workflows=2 * _SLOTS,
            max_concurrent_workflow_tasks=_SLOTS,
            max_concurrent_local_activities=_SLOTS,
            sticky_queue_schedule_to_start_timeout=timedelta(seconds=1),  # or a dead engine's tasks wait
            build_id=protocol.VERSION,  # the default is a hash of every loaded module
            debug_mode=True,  # or a machine that stalls for two seconds counts as a deadlock
        )
        self._serving = worker, asyncio.create_task(worker.run())
        self._is_serving.set()

    async def _result(self, workflow: str, queue: str, start: bool) -> Ending | Lost:
        await self._is_serving.wait()
        client = await self._connected()
        while True:
            try:
                if start:
                    await self._start(client, workflow, queue)
                    start = False
                    self._refusals.pop(workflow, None)
                data = await client.get_workflow_handle(workflow, result_type=bytes).result()
                return Ending.model_validate(wire.join([data]))
            except WorkflowFailureError as error:
                return _lost(error)
            except RPCError as error:
                if start:
                    self._refusals[workflow] = cause_of(error)
                elif error.status == RPCStatusCode.NOT_FOUND:
                    return Lost()
            await asyncio.sleep(_LOOK_SECONDS)

    async def _start(self, client: Client, workflow: str, queue: str) -> None:
        ticket = Ticket(
            workflow=workflow,
            queue=queue,
            engine_queue=self._queue,
            version=protocol.VERSION,
            timeout=connection.seconds_from("FLOWBOARD_WORKER_TIMEOUT", WORKER_TIMEOUT),
        )
        with suppress(WorkflowAlreadyStartedError):  # by an earlier engine, or a try whose answer was lost
            await client.start_workflow(
                workflows.ATTEMPT,
                ticket.model_dump_json().encode(),
                id=workflow,
                task_queue=self._queue,
                id_reuse_policy=WorkflowIDReusePolicy.REJECT_DUPLICATE,
                task_timeout=workflows.TASK_TIMEOUT,
                rpc_timeout=CALL_TIMEOUT,
            )

    @activity.defn(name=workflows.ANSWER)
    async def _answer(self, data: bytes) -> bytes:
        raw, body = wire.unframe(data)
        try:
            head = Request.model_validate_json(raw)
        except ValidationError:
            return wire.frame(Reply(status="gone"))
        if head.version != protocol.VERSION or head.workflow not in self._state.placements:
            return wire.frame(Reply(status="gone"))
        exchanges = self._exchanges.get(head.workflow)
        if exchanges is None:  # it is about to be attached to, or to be ended
            await asyncio.sleep(0.2)
            return wire.frame(Reply(status="again"))
        reply, body = await exchanges.take_frame(head, body)
        placement = self._state.placements.get(head.workflow)
        if head.exchange == 1 and placement and placement.worker:
            self.waits.taken(placement.queue)
        return wire.frame(reply.model_copy(update={"watched": bool(self._log.watchers)}), body)


def _lost(error: WorkflowFailureError) -> Lost:
    cause = error.cause.cause if isinstance(error.cause, ActivityError) else None
    if isinstance(cause, ApplicationError) and cause.type == "other_version":
        with suppress(ValueError, TypeError):
            worker, version = (one_line(str(each), 60) for each in json.loads(cause.message))
            return OtherVersion(worker=worker, version=version)
    return Lost(timed_out=isinstance(cause, TimedOut))
