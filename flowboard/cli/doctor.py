"""`flowboard doctor` and `flowboard trust`."""

import sys
from pathlib import Path
from shutil import which
from typing import Annotated

import typer

from flowboard.cli.arguments import JsonFlag
from flowboard.cli.common import BAD_INPUT, emit, emit_json
from flowboard.domain.errors import InputError

_MARKS = {"ok": "✓", "warning": "!", "error": "✗"}


def register(app: typer.Typer) -> None:
    for command in (doctor, trust):
        app.command()(command)


def doctor(
    as_json: JsonFlag = False,
    temporal: Annotated[
        str | None, typer.Option(metavar="HOST:PORT", help="Also check this server, and list its workers.")
    ] = None,
    queue: Annotated[str | None, typer.Option(metavar="NAME", help="Their queue (flowboard).")] = None,
) -> None:
    """Check the configuration, the keys, the sandbox and the outside agents."""
    from flowboard.cli.worker import temporal_checks
    from flowboard.config.health import Diagnostic, check_configuration
    from flowboard.views.text.agent_checks import agent_checks
    from flowboard.views.text.daily_cap_checks import daily_cap_checks
    from flowboard.views.words import printable
    from flowboard.worker.shell.sandbox import sandbox_problem

    diagnostics = [*check_configuration(Path.cwd()), *daily_cap_checks(Path.cwd())]
    if problem := sandbox_problem():
        diagnostics.append(
            Diagnostic("warning", "sandbox", f"{problem} Until then, agents ask before each command.")
        )
    else:
        diagnostics.append(Diagnostic("ok", "sandbox", "agents' commands are sandboxed."))
    diagnostics += agent_checks(Path.cwd(), problem)
    if not which("git"):
        diagnostics.append(
            Diagnostic("warning", "git", "install it, so that agents who write get a copy each.")
        )
    diagnostics += temporal_checks(temporal, queue)
    healthy = all(diagnostic.status != "error" for diagnostic in diagnostics)
    if as_json:
        emit_json({"ok": healthy, "checks": [diagnostic._asdict() for diagnostic in diagnostics]})
    else:
        emit(
            printable(
                "\n".join(f"{_MARKS[status]} {subject:<8} {text}" for status, subject, text in diagnostics)
            )
        )
    raise typer.Exit(0 if healthy else BAD_INPUT)


def trust(
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Do not ask. Implied without a terminal.")] = False,
    show: Annotated[bool, typer.Option("--list", help="Only show what the project asks for.")] = False,
    revoke: Annotated[bool, typer.Option("--revoke", help="Revoke all trust in this project.")] = False,
    run: Annotated[
        str | None,
        typer.Option("--run", metavar="RUN", help="A run that came with the project. Scripts need --yes."),
    ] = None,
) -> None:
    """Allow this project's own endpoints, commands and links, or a run that came with it."""
    from flowboard.cli.trust_run import trust_run
    from flowboard.config.approval import grant, requests_of
    from flowboard.config.trust import set_trusted
    from flowboard.views.words import printable

    if run is not None:
        if revoke:
            raise InputError(f"trust in a run cannot be revoked. To remove the run: flowboard delete {run}")
        return trust_run(run, yes=yes, show=show)
    project = Path.cwd()
    if revoke:
        set_trusted(project, [])
        return emit("This project is no longer trusted. Runs that have already begun are not affected.")
    asked = requests_of(project)
    for heading, requests in (
        ("This project is trusted to:", asked.granted),
        ("This project asks to:", asked.pending),
    ):
        if requests:
            emit(printable("\n".join([heading, *(f"  - {request.line}" for request in requests)])))
    if not asked.pending:
        return emit("This project asks for nothing " + ("more." if asked.granted else "that needs trust."))
    if show:
        return None
    if not (yes or not sys.stdin.isatty() or typer.confirm("Allow this?")):
        emit("Nothing was allowed.")
        raise typer.Exit(1)
    grant(project, asked.pending)
    if requests_of(project).pending:
        return emit("Trusted. The files behind its links ask for more, so run `flowboard trust` again.")
    return emit("Trusted. `flowboard trust --revoke` undoes this.")
