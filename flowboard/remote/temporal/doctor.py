"""What `flowboard doctor --temporal` reports."""

from flowboard.config.health import Diagnostic
from flowboard.domain.messages.message import Message
from flowboard.remote import protocol
from flowboard.remote.temporal import connection
from flowboard.remote.temporal.connection import UNREACHABLE, Poller, cause_of


async def server_checks(address: str, queue: str) -> list[Diagnostic]:
    try:
        client = await connection.connect(address, None, "flowboard doctor")
        found = await connection.pollers(client, queue)
    except UNREACHABLE as error:
        return [Diagnostic("error", "temporal", f"{address} cannot be used: {cause_of(error)}")]
    checks = [Diagnostic("ok", "temporal", f"{address} answers, with the namespace {client.namespace}.")]
    if not found:
        missing = Message.of("queue_has_no_worker", queue=queue, address=address)
        checks.append(Diagnostic("warning", "worker", missing.text))
    return checks + [_worker_check(poller, queue) for poller in found]


def _worker_check(poller: Poller, queue: str) -> Diagnostic:
    name = f"{poller.name}, on the queue '{queue}',"
    if poller.version is None:
        return Diagnostic("warning", "worker", f"{name} is no flowboard worker. Choose another queue.")
    if poller.version != protocol.VERSION:
        text = f"{name} has flowboard {poller.version}, and takes no work from {protocol.VERSION}."
        return Diagnostic("warning", "worker", text)
    asked = f"last asked for work {poller.seconds_ago:.0f} s ago"
    if not poller.is_fresh:
        return Diagnostic("warning", "worker", f"{name} {asked}. It is full, or gone.")
    return Diagnostic("ok", "worker", f"{name} {asked}.")
