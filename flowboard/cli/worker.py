"""`flowboard worker`."""

from typing import TYPE_CHECKING, Annotated

import typer

from flowboard.cli.common import warn
from flowboard.domain.errors import InputError

if TYPE_CHECKING:
    from flowboard.config.health import Diagnostic


def register(app: typer.Typer) -> None:
    app.command()(worker)


def worker(
    temporal: Annotated[
        str | None,
        typer.Option(metavar="HOST:PORT", help="The server. Default: that of Temporal's settings."),
    ] = None,
    queue: Annotated[str, typer.Option(metavar="NAME", help="The queue to take work from.")] = "flowboard",
    concurrency: Annotated[int, typer.Option(min=1, max=512, metavar="N", help="Attempts at once.")] = 4,
    allow: Annotated[
        list[str] | None,
        typer.Option(metavar="LIST", help="The most for agents: write, shell, network, unsandboxed."),
    ] = None,
    name: Annotated[
        str | None, typer.Option("--name", metavar="NAME", help="As the board shows it. Default: the host's.")
    ] = None,
) -> None:
    """Do attempts for runs on other machines. Whoever can reach the queue can run commands here."""
    import asyncio
    import shutil
    import socket

    from flowboard.api.prepare import settings_of
    from flowboard.domain.graph.queues import LOCAL
    from flowboard.domain.words import one_line
    from flowboard.engine.process import raise_file_limit
    from flowboard.remote.extra import require_extra
    from flowboard.remote.starting import checked_address, checked_queue
    from flowboard.remote.working.storage import own_storage
    from flowboard.remote.working.workshop import Workshop

    grants, queue = settings_of({"allow": allow}).allow, checked_queue(queue)
    if queue == LOCAL:
        raise InputError("`local` means the engine's own machine. Give the queue another name.")
    if not shutil.which("git"):
        raise InputError("a worker needs git, which is not installed.")
    require_extra()
    from flowboard.remote.temporal.connection import configuration
    from flowboard.remote.temporal.serving import Service

    given = temporal or configuration().get("target_host")
    if not given:
        raise InputError("name the server with --temporal HOST:PORT, or set TEMPORAL_ADDRESS.")
    address = checked_address(given)

    async def serve() -> None:
        with own_storage() as storage:
            host = socket.gethostname().partition(".")[0]
            default = host if storage.path.name == "1" else f"{host}-{storage.path.name}"
            workshop = Workshop(one_line(name or "", 60) or default, grants, storage, warn)
            try:
                await Service(workshop, address, queue, warn).run(concurrency)
            finally:
                await workshop.close()

    raise_file_limit()
    asyncio.run(serve())


def temporal_checks(address: str | None, queue: str | None) -> "list[Diagnostic]":
    """For `doctor`, which connects only to a server that it is given."""
    if address is None:
        if queue is not None:
            raise InputError("--queue needs --temporal HOST:PORT.")
        return []
    import asyncio

    from flowboard.config.health import Diagnostic
    from flowboard.domain.graph.queues import DEFAULT_QUEUE
    from flowboard.remote.extra import missing_extra
    from flowboard.remote.starting import checked_address, checked_queue

    if missing := missing_extra():
        return [Diagnostic("error", "temporal", missing.text)]
    from flowboard.remote.temporal.doctor import server_checks

    return asyncio.run(server_checks(checked_address(address), checked_queue(queue or DEFAULT_QUEUE)))
