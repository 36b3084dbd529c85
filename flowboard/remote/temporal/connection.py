"""Connects as Temporal's own tools do: by its TEMPORAL_* variables and its temporal.toml."""

import logging
import math
import os
import re
import time
from contextlib import suppress
from datetime import timedelta
from functools import cache
from typing import NamedTuple

from temporalio.api.enums.v1 import TaskQueueType
from temporalio.api.taskqueue.v1 import TaskQueue
from temporalio.api.workflowservice.v1 import DescribeTaskQueueRequest
from temporalio.client import Client
from temporalio.envconfig import ClientConfig, ClientConnectConfig
from temporalio.runtime import Runtime, TelemetryConfig
from temporalio.service import KeepAliveConfig, RPCError, RPCStatusCode

from flowboard.config.known_keys import remember
from flowboard.domain.errors import InputError
from flowboard.domain.words import one_line

CALL_TIMEOUT = timedelta(seconds=5)
UNREACHABLE = (RPCError, RuntimeError)  # the second is what a failed connection raises
_VERSION_MARK = " flowboard/"
_POLL_SECONDS = 75  # a free worker polls once a minute, and the server lists it for five


class Poller(NamedTuple):
    name: str
    version: str | None  # None if it is no flowboard worker
    seconds_ago: float

    @property
    def is_fresh(self) -> bool:
        return self.seconds_ago < _POLL_SECONDS


@cache
def _runtime() -> Runtime:
    """The SDK would write each retry to the terminal, under the board."""
    logger = logging.getLogger("temporalio")
    logger.addHandler(logging.NullHandler())
    logger.setLevel(logging.ERROR)
    return Runtime(telemetry=TelemetryConfig(logging=None), worker_heartbeat_interval=None)


def configuration() -> ClientConnectConfig:
    try:
        config = ClientConfig.load_client_connect_config()
    except (RuntimeError, OSError, ValueError) as error:
        raise InputError(f"Temporal's settings cannot be read: {one_line(str(error), 300)}") from None
    remember(config.get("api_key") or "", {})
    return config


def seconds_from(variable: str, default: float) -> float:
    with suppress(ValueError):
        seconds = float(os.environ.get(variable, ""))
        if math.isfinite(seconds):
            return min(max(seconds, 2.0), 86_400.0)
    return default


def default_namespace() -> str:
    return configuration().get("namespace") or "default"


async def connect(address: str, namespace: str | None, identity: str) -> Client:
    config = configuration()
    config["target_host"] = address
    config["namespace"] = namespace or default_namespace()
    return await Client.connect(
        **config,
        identity=identity,
        runtime=_runtime(),
        connect_timeout=CALL_TIMEOUT,
        keep_alive_config=KeepAliveConfig(interval_millis=15_000, timeout_millis=10_000),
    )


def identity_of(name: str, version: str) -> str:
    return f"{name}{_VERSION_MARK}{version}"


async def pollers(client: Client, queue: str) -> list[Poller]:
    request = DescribeTaskQueueRequest(
        namespace=client.namespace,
        task_queue=TaskQueue(name=queue),
        task_queue_type=TaskQueueType.TASK_QUEUE_TYPE_ACTIVITY,
    )
    answer = await client.workflow_service.describe_task_queue(request, timeout=CALL_TIMEOUT)
    found = []
    for poller in answer.pollers:
        name, _, version = one_line(poller.identity, 100).partition(_VERSION_MARK)
        found.append(Poller(name, version or None, max(0, time.time() - poller.last_access_time.seconds)))
    return sorted(found, key=lambda poller: poller.name)


def cause_of(error: BaseException) -> str:
    """The SDK's messages quote its whole chain of errors, with the cause last."""
    if isinstance(error, RPCError) and error.status == RPCStatusCode.CANCELLED:
        return "it has stopped answering"  # the SDK says that an operation was cancelled
    text = str(error)
    quoted = re.findall(r'message: "([^"]+)"', text)
    return one_line(quoted[-1] if quoted else text or type(error).__name__, 160)
