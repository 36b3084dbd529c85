"""The two workflows. The engine runs both, on a queue of the run's own, so a worker has only an activity.

A worker's call is a workflow too. It waits on the server while there is no engine, needs no open port,
and adds nothing to the history of the attempt, however long that goes on.
"""

from datetime import timedelta

from temporalio import workflow
from temporalio.common import RetryPolicy
from temporalio.exceptions import ActivityError, TimeoutType
from temporalio.exceptions import TimeoutError as TimedOut

from flowboard.remote.protocol import Ticket

ATTEMPT, WORK = "flowboard.attempt", "flowboard.work"
CALL, ANSWER = "flowboard.call", "flowboard.answer"
TASK_TIMEOUT = timedelta(seconds=5)  # how long a task that a killed engine had taken is stuck
ONCE = RetryPolicy(maximum_attempts=1)  # only the engine decides to retry
_MOST_REJOINS = 500  # each adds six events to the history, and the server warns at 10,000
_LATE = timedelta(seconds=3)


def rejoin_queue(workflow_id: str) -> str:
    return f"{workflow_id}/rejoin"


@workflow.defn(name=ATTEMPT, sandboxed=False)
class AttemptWorkflow:
    """Only its first activity begins work. A later one is for the same worker to go on with: see `Lease`.

    Half of the ticket's timeout is for a heartbeat, and half for the worker to rejoin.
    """

    @workflow.run
    async def run(self, data: bytes) -> bytes:
        ticket = Ticket.model_validate_json(data)
        half, rejoins = timedelta(seconds=ticket.timeout / 2), 0
        while True:
            offered_at = workflow.now()
            try:
                ending: bytes = await workflow.execute_activity(
                    WORK,
                    data,
                    task_queue=rejoin_queue(ticket.workflow) if rejoins else ticket.queue,
                    schedule_to_start_timeout=half if rejoins else None,
                    start_to_close_timeout=timedelta(days=365),  # the job has its own limit
                    heartbeat_timeout=half,
                    retry_policy=ONCE,
                    cancellation_type=workflow.ActivityCancellationType.WAIT_CANCELLATION_COMPLETED,
                )
            except ActivityError as error:
                if not isinstance(error.cause, TimedOut) or rejoins == _MOST_REJOINS:
                    raise
                # A timeout that comes late says that the server was away again, and nothing of the worker.
                is_late = workflow.now() - offered_at > half + _LATE
                if error.cause.type == TimeoutType.SCHEDULE_TO_START and not is_late:
                    raise
                rejoins += 1
            else:
                return ending


@workflow.defn(name=CALL, sandboxed=False)
class CallWorkflow:
    @workflow.run
    async def run(self, frame: bytes) -> bytes:
        reply: bytes = await workflow.execute_local_activity(
            ANSWER, frame, start_to_close_timeout=timedelta(minutes=1), retry_policy=ONCE
        )
        return reply
