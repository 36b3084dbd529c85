"""The flags of every command that starts a run, and the three ways to start one."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer.core import TyperCommand

from flowboard.cli.common import emit, interactive, warn, warn_of
from flowboard.domain.errors import InputError

if TYPE_CHECKING:
    from flowboard.api.options import StartOptions, TurnOptions
    from flowboard.domain.settings import Settings
    from flowboard.engine.starting.launch import Prepared
    from flowboard.store.folder import RunFolder

Headless = Annotated[bool, typer.Option("--headless", help="No board: progress to stderr, result to stdout.")]
Detach = Annotated[bool, typer.Option("--detach", help="Leave it running in the background; print its id.")]
Concurrency = Annotated[int | None, typer.Option(min=1, max=512, metavar="N", help="Nodes at once.")]
MaxCost = Annotated[
    float | None, typer.Option(metavar="USD", help="Pause before the run costs more. Soft with --agent.")
]
MaxTokens = Annotated[
    int | None, typer.Option(metavar="N", help="Pause before it uses more tokens. Soft with --agent.")
]
MaxMinutes = Annotated[float | None, typer.Option(metavar="N", help="Pause when it has worked this long.")]
MaxNodes = Annotated[int | None, typer.Option(min=1, metavar="N", help="Cap on the supervisor's nodes.")]
MaxAttempts = Annotated[int | None, typer.Option(min=1, metavar="N", help="Cap on its retries of a node.")]
OutageMinutes = Annotated[
    float | None, typer.Option(metavar="N", help="Wait this long for a provider that is down (30).")
]
WaitForQuota = Annotated[bool | None, typer.Option(help="Go on by itself when a spent quota resets.")]
Setup = Annotated[str | None, typer.Option(metavar="COMMAND", help="Make each copy of the project ready.")]
Inputs = Annotated[
    list[str] | None, typer.Option("--input", metavar="K=V", help="Set an input. Repeat for more.")
]


@dataclass
class Flags:
    """The flags that all starting commands share."""

    headless: Headless = False
    detach: Detach = False
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Check and show the plan; run nothing.")] = False
    run_id: Annotated[str | None, typer.Option("--id", metavar="RUN", help="The new run's id.")] = None
    model: Annotated[
        str | None, typer.Option(metavar="P/ID", help="For the supervisor, and roles that have none.")
    ] = None
    agent: Annotated[
        str | None, typer.Option(metavar="NAME", help="Run the roles on a coding agent, such as claude.")
    ] = None
    concurrency: Concurrency = None
    allow: Annotated[
        list[str] | None, typer.Option(metavar="LIST", help="Any of: write, shell, network, unsandboxed.")
    ] = None
    branch: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="Commit accepted changes there; leave your files alone."),
    ] = None
    setup: Setup = None
    temporal: Annotated[
        str | None, typer.Option(metavar="HOST:PORT", help="Run attempts on this Temporal server's workers.")
    ] = None
    queue: Annotated[
        str | None, typer.Option(metavar="NAME", help="Their queue, for nodes that name none (flowboard).")
    ] = None
    max_cost: MaxCost = None
    max_tokens: MaxTokens = None
    max_minutes: MaxMinutes = None
    max_nodes: MaxNodes = None
    max_attempts: MaxAttempts = None
    provider_concurrency: Annotated[
        int | None, typer.Option(min=1, max=512, metavar="N", help="Requests at once to one provider.")
    ] = None
    outage_minutes: OutageMinutes = None
    wait_for_quota: WaitForQuota = None
    review_plan: Annotated[
        bool | None, typer.Option(help="Approve the supervisor's plans first. Default: only on the board.")
    ] = None
    notify: Annotated[
        str | None, typer.Option(metavar="COMMAND", help="Run this when the run ends or needs you.")
    ] = None
    variant: Annotated[str | None, typer.Option(metavar="NAME", help="A label for `benchmark`.")] = None

    @property
    def on_board(self) -> bool:
        return interactive() and not (self.headless or self.detach)

    def options(self) -> "StartOptions":
        """The flags as the API's keyword arguments."""
        return {"id": self.run_id, **self.turn_options()}

    def turn_options(self) -> "TurnOptions":
        """Those that a follow-up takes too."""
        return {
            "model": self.model,
            "agent": self.agent,
            "concurrency": self.concurrency,
            "allow": self.allow,
            "max_cost": self.max_cost,
            "max_tokens": self.max_tokens,
            "max_minutes": self.max_minutes,
            "max_nodes": self.max_nodes,
            "max_attempts": self.max_attempts,
            "provider_concurrency": self.provider_concurrency,
            "outage_minutes": self.outage_minutes,
            "wait_for_quota": self.wait_for_quota,
            "review_plan": self.on_board if self.review_plan is None else self.review_plan,
            "notify": self.notify,
            "variant": self.variant,
            "branch": self.branch,
            "setup": self.setup,
            "temporal": self.temporal,
            "queue": self.queue,
        }

    def settings(self, base: "Settings | None" = None) -> "Settings":
        """`base`, overridden by the flags that were given."""
        from flowboard.api.prepare import settings_of

        return settings_of(self.options(), base)


class StartCommand(TyperCommand):
    """A command that also takes every field of Flags. Its function finds them in `context.obj`."""

    def __init__(self, name: str | None, **settings: Any) -> None:
        super().__init__(name, **settings)
        self.params.extend(_flags_command().params)

    def invoke(self, ctx: Any) -> Any:
        shared = _flags_command()
        given = {parameter.name: ctx.params.pop(parameter.name) for parameter in shared.params}
        flags: Flags = shared.callback(**given)
        if flags.headless and flags.detach:
            raise InputError("--headless stays in this terminal and --detach leaves it. Choose one.")
        flags.settings()  # a bad flag is refused before any work
        ctx.obj = flags
        return super().invoke(ctx)


@cache
def _flags_command() -> Any:
    """Flags as a command of its own, so that Typer builds an option from each field."""
    app = typer.Typer(add_completion=False)
    app.command()(Flags)
    return typer.main.get_command(app)


def given_inputs(pairs: list[str] | None) -> dict[str, str]:
    if malformed := [pair for pair in pairs or () if "=" not in pair]:
        raise InputError(f"--input takes NAME=VALUE, and '{malformed[0]}' has no '='.")
    return dict(pair.split("=", 1) for pair in pairs or ())


def begin(prepared: "Prepared", flags: Flags) -> None:
    project = Path.cwd()
    if flags.dry_run:
        from flowboard.api.prepare import plan_of

        plan = plan_of(prepared)
        emit(plan.text)
        warn_of(prepared, roles=False)  # the plan has those
        for missing in plan.missing_keys:
            warn(f"It could not start yet: {missing}")
    elif flags.on_board or flags.detach:
        from flowboard.engine.starting.launcher import launch

        warn_of(prepared)
        show(launch(project, prepared), detach=flags.detach)
    else:
        from flowboard.cli.headless import start_here

        start_here(project, prepared)


def show(folder: "RunFolder", *, detach: bool) -> None:
    """Print the id of a run that a background engine has, or open its board."""
    if detach:
        emit(folder.id)
        warn(f"Running in the background. Watch it with: flowboard board {folder.id}")
    else:
        from flowboard.cli.fast_path import watch

        watch(folder)
