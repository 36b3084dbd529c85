"""A worker's hold on one attempt's activity. The work outlasts the activity, and so an outage of the server.

A server that was away times out every activity when it is back. The workflow then offers a new one on a queue
of its own, which only the worker that still has the work polls.
"""

import asyncio
import time
from collections.abc import Callable
from contextlib import suppress

from temporalio.api.taskqueue.v1 import TaskQueue
from temporalio.api.workflowservice.v1 import PollActivityTaskQueueRequest
from temporalio.client import AsyncActivityCancelledError, Client, WorkflowExecutionStatus
from temporalio.service import RPCError, RPCStatusCode

from flowboard.remote.temporal.connection import CALL_TIMEOUT
from flowboard.remote.temporal.workflows import rejoin_queue
from flowboard.remote.working.channel import Channel
from flowboard.remote.working.workshop import STOPPED

_HEARTBEAT_SECONDS = 0.25  # a cancellation comes with the answer to one


class Lease:
    """It reports by the activity's token, since the SDK would not say whether a result was taken."""

    def __init__(
        self, client: Client, token: bytes, channel: Channel, work: "asyncio.Task[bytes]", patience: float
    ) -> None:
        self._client, self._channel, self._work = client, channel, work
        self._token: bytes | None = token  # None once the server has timed the activity out
        self._patience = patience  # seconds for which the server may be out of reach
        self._is_given_up = False

    async def hold(self, say: Callable[[str], None]) -> None:
        """Returns when the work has ended, and the server has its result or cannot use it."""
        reached_at = time.monotonic()
        try:
            while True:
                try:
                    if await self._step() or (self._is_given_up and self._token is None):
                        return
                    reached_at = time.monotonic()
                except RPCError:
                    if self._is_given_up or time.monotonic() - reached_at > self._patience:
                        say(f"Ending {self._channel.workflow}: the server is out of reach.")
                        return
                    await asyncio.sleep(_HEARTBEAT_SECONDS)
        finally:
            await self._end_work()

    def give_up(self) -> None:
        """End the work, and tell the server only if it answers at once."""
        self._is_given_up = True
        self._cancel_work()

    async def _step(self) -> bool:
        """True when there is no more to do."""
        try:
            return await self._report(self._token) if self._token else not await self._rejoin()
        except RPCError as error:
            if error.status != RPCStatusCode.NOT_FOUND:
                raise
            workflow_is_gone, self._token = self._token is None, None
            return workflow_is_gone

    async def _report(self, token: bytes) -> bool:
        activity = self._client.get_async_activity_handle(task_token=token)
        await asyncio.wait([self._work], timeout=_HEARTBEAT_SECONDS)
        if self._channel.is_gone:
            await self._end_work()
        if self._work.done():
            result = STOPPED if self._work.cancelled() else self._work.result()
            await activity.complete(result, rpc_timeout=4 * CALL_TIMEOUT)
            return True
        try:
            await activity.heartbeat(rpc_timeout=CALL_TIMEOUT)
        except AsyncActivityCancelledError:
            await self._end_work()
            with suppress(RPCError):  # the engine terminates a workflow that does not confirm
                await activity.report_cancellation(rpc_timeout=CALL_TIMEOUT)
            return True
        return False

    async def _rejoin(self) -> bool:
        """False if the workflow has ended: the run has stopped it, or has given this worker up."""
        client, workflow = self._client, self._channel.workflow
        described = await client.get_workflow_handle(workflow).describe(rpc_timeout=CALL_TIMEOUT)
        if described.status != WorkflowExecutionStatus.RUNNING or self._channel.is_gone:
            return False
        request = PollActivityTaskQueueRequest(
            namespace=client.namespace,
            task_queue=TaskQueue(name=rejoin_queue(workflow)),
            identity=client.identity,
        )
        offer = await client.workflow_service.poll_activity_task_queue(request, timeout=CALL_TIMEOUT)
        self._token = offer.task_token or None
        return True

    def _cancel_work(self) -> None:
        if not self._work.cancelling():  # a second cancellation would cut its clean-up short
            self._work.cancel()

    async def _end_work(self) -> None:
        self._cancel_work()
        await self._channel.close()  # first, or a last call in its clean-up would wait for no engine
        await asyncio.wait([self._work])
