"""The Typer app, built from each group of commands."""

from collections.abc import Callable
from functools import cache
from importlib import import_module
from typing import Annotated

import typer

from flowboard.cli.common import emit

_GROUPS = (
    "runs",
    "follow_up",
    "graphs",
    "review",
    "inspect",
    "diff",
    "control",
    "quality",
    "export",
    "usage",
    "models",
    "doctor",
    "mcp",
    "worker",
    "other_names",
)


def _top(
    context: typer.Context,
    version: Annotated[bool, typer.Option("--version", help="Show the version.")] = False,
) -> None:
    """Run graphs of LLM agents and supervise them. With no command, open the home screen.

    RUN is a run's id or a unique prefix of it; where it is optional, the newest run is meant.
    Exit codes: 0 completed, 1 failed or stopped, 2 bad input, 3 paused or waiting for a person.
    """
    if version:
        from importlib.metadata import version as version_of

        emit(f"flowboard {version_of('flowboard')}")
        raise typer.Exit
    if context.invoked_subcommand is None:
        emit(context.get_help())  # with a terminal, `fast_path` has opened the home screen


def build_app() -> typer.Typer:
    app = typer.Typer(
        rich_markup_mode=None,
        pretty_exceptions_enable=False,  # they would show local variables, keys among them
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
    )
    app.callback(invoke_without_command=True)(_top)
    for group in _GROUPS:
        import_module(f"flowboard.cli.{group}").register(app)
    return app


@cache
def command_line() -> Callable[..., object]:
    """Calling the app itself would build every command from its signature again."""
    return typer.main.get_command(build_app())
