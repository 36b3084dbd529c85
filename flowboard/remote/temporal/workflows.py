"""The two workflows. The engine runs both, on a queue of the run's own, so a worker has only an activity.

A worker's call is a workflow too. It waits on the server while there is no engine, needs no open port,
and adds nothing to the history of the attempt, however long that goes on.
"""

from datetime import timedelta

from temporalio import workflow
from temporalio.common import RetryPolicy

from flowboard.remote.protocol import Ticket

ATTEMPT, WORK = "flowboard.attempt", "flowboard.work"
CALL, ANSWER = "flowboard.call", "flowboard.answer"
TASK_TIMEOUT = timedelta(seconds=5)  # how long a task that a killed engine had taken is stuck
ONCE = RetryPolicy(maximum_attempts=1)  # only the engine decides to retry


@workflow.defn(name=ATTEMPT, sandboxed=False)
class AttemptWorkflow:
    @workflow.run
    async def run(self, data: bytes) -> bytes:
        ticket = Ticket.model_validate_json(data)
        ending: bytes = await workflow.execute_activity(
            WORK,
            data,
            task_queue=ticket.queue,
            start_to_close_timeout=timedelta(days=365),  # the job has its own limit
            heartbeat_timeout=timedelta(seconds=ticket.timeout),
            retry_policy=ONCE,
            cancellation_type=workflow.ActivityCancellationType.WAIT_CANCELLATION_COMPLETED,
        )
        return ending


@workflow.defn(name=CALL, sandboxed=False)
class CallWorkflow:
    @workflow.run
    async def run(self, frame: bytes) -> bytes:
        reply: bytes = await workflow.execute_local_activity(
            ANSWER, frame, start_to_close_timeout=timedelta(minutes=1), retry_policy=ONCE
        )
        return reply
