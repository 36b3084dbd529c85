"""`flowboard mcp`: the server's flags, which are the ceiling of every run that it starts."""

from pathlib import Path
from typing import Annotated

import typer

from flowboard.cli.start import Concurrency, MaxAttempts, MaxNodes
from flowboard.domain.errors import InputError

_SHARED = "For all its runs of the last 24 hours together."


def mcp(
    allow: Annotated[
        list[str] | None, typer.Option(metavar="LIST", help="Any of: write, shell, network, unsandboxed.")
    ] = None,
    max_cost: Annotated[float | None, typer.Option(metavar="USD", help=_SHARED)] = None,
    max_tokens: Annotated[int | None, typer.Option(metavar="N", help=_SHARED)] = None,
    max_minutes: Annotated[float | None, typer.Option(metavar="N", help=_SHARED)] = None,
    max_runs: Annotated[int, typer.Option(min=1, metavar="N", help="Unfinished runs at once.")] = 8,
    max_nodes: MaxNodes = None,
    max_attempts: MaxAttempts = None,
    concurrency: Concurrency = None,
    model: Annotated[str | None, typer.Option(metavar="P/ID", help="For roles that have none.")] = None,
    agent: Annotated[
        str | None, typer.Option(metavar="NAME", help="Run the roles on a coding agent, such as claude.")
    ] = None,
    sources: Annotated[
        list[str] | None, typer.Option(metavar="PATH", help="Files or folders that its runs may read.")
    ] = None,
    no_web: Annotated[bool, typer.Option("--no-web", help="Give its runs no web tools.")] = False,
    notify: Annotated[
        str | None, typer.Option(metavar="COMMAND", help="Run this when a run ends or needs you.")
    ] = None,
    project: Annotated[
        Path | None, typer.Option(metavar="FOLDER", help="Default: the folder that it is started in.")
    ] = None,
) -> None:
    """Serve MCP on stdio, so that a coding agent can start and supervise runs within these limits."""
    import asyncio
    import os

    from flowboard.api.checks import project_folder
    from flowboard.api.options import CallerOptions
    from flowboard.mcp_server.ceiling import Ceiling
    from flowboard.mcp_server.server import serve

    folder = project_folder(project)
    if project is None and Path.home().resolve().is_relative_to(folder):
        raise InputError(f"the host has started the server in {folder}, which is no project. Add --project.")
    os.chdir(folder)
    options: CallerOptions = {
        "allow": allow,
        "max_cost": max_cost,
        "max_tokens": max_tokens,
        "max_minutes": max_minutes,
        "max_nodes": max_nodes,
        "max_attempts": max_attempts,
        "concurrency": concurrency,
        "model": model,
        "agent": agent,
        "sources": sources,
        "no_web": no_web,
        "notify": notify,
    }
    asyncio.run(serve(Ceiling.of(folder, options, max_runs)))


def register(app: typer.Typer) -> None:
    app.command()(mcp)
