"""The flags of every command that starts a run, and the three ways to start one."""

import inspect
import os
from collections.abc import Callable
from dataclasses import dataclass, fields
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, get_args

import typer

from flowboard.cli.common import emit, interactive, warn
from flowboard.domain.errors import InputError, suggest

if TYPE_CHECKING:
    from flowboard.domain.settings import Budget, RunRequest, Settings
    from flowboard.engine.launch import Prepared
    from flowboard.store.folder import RunFolder

Headless = Annotated[bool, typer.Option("--headless", help="No board: progress to stderr, result to stdout.")]
Detach = Annotated[bool, typer.Option("--detach", help="Leave it running in the background; print its id.")]
Concurrency = Annotated[int | None, typer.Option(min=1, max=512, metavar="N", help="Nodes at once.")]
MaxCost = Annotated[float | None, typer.Option(metavar="USD", help="Pause before the run costs more.")]
MaxTokens = Annotated[int | None, typer.Option(metavar="N", help="Pause before it uses more tokens.")]
MaxMinutes = Annotated[float | None, typer.Option(metavar="N", help="Pause when it has worked this long.")]
MaxNodes = Annotated[int | None, typer.Option(min=1, metavar="N", help="Cap on the supervisor's nodes.")]
MaxAttempts = Annotated[int | None, typer.Option(min=1, metavar="N", help="Cap on its retries of a node.")]
Inputs = Annotated[
    list[str] | None, typer.Option("--input", metavar="K=V", help="Set an input. Repeat for more.")
]


@dataclass
class Flags:
    headless: Headless = False
    detach: Detach = False
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Check and show the plan; run nothing.")] = False
    run_id: Annotated[str | None, typer.Option("--id", metavar="RUN", help="The new run's id.")] = None
    model: Annotated[
        str | None, typer.Option(metavar="P/ID", help="For the supervisor, and roles that have none.")
    ] = None
    concurrency: Concurrency = None
    allow: Annotated[
        list[str] | None, typer.Option(metavar="LIST", help="Any of: write, shell, network, unsandboxed.")
    ] = None
    max_cost: MaxCost = None
    max_tokens: MaxTokens = None
    max_minutes: MaxMinutes = None
    max_nodes: MaxNodes = None
    max_attempts: MaxAttempts = None
    provider_concurrency: Annotated[
        int | None, typer.Option(min=1, max=512, metavar="N", help="Requests at once to one provider.")
    ] = None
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

    def settings(self, base: "Settings | None" = None) -> "Settings":
        """`base`, with the flags that were given in place of its fields."""
        from flowboard.domain.settings import Settings

        base = base or Settings()
        plain = ("concurrency", "provider_concurrency", "max_nodes", "max_attempts", "notify", "variant")
        given = {name: value for name in plain if (value := getattr(self, name)) is not None}
        given["budget"] = budget_of(self.max_cost, self.max_tokens, self.max_minutes)
        given["plan_review"] = self.on_board if self.review_plan is None else self.review_plan
        if self.allow:
            given["allow"] = tuple(dict.fromkeys((*base.allow, *_grants(self.allow))))
        return base.model_copy(update=given)


def budget_of(cost: float | None, tokens: int | None, minutes: float | None) -> "Budget":
    from flowboard.domain.settings import Budget

    for name, value in (("cost", cost), ("tokens", tokens), ("minutes", minutes)):
        if value is not None and not 0 < value < 1e15:
            raise InputError(f"--max-{name} must be a number above 0, with at most 15 digits.")
    return Budget(cost=cost, tokens=tokens, minutes=minutes)


def given_inputs(pairs: list[str] | None) -> dict[str, str]:
    if malformed := [pair for pair in pairs or () if "=" not in pair]:
        raise InputError(f"--input takes NAME=VALUE, and '{malformed[0]}' has no '='.")
    return dict(pair.split("=", 1) for pair in pairs or ())


def _grants(lists: list[str]) -> list[str]:
    from flowboard.domain.settings import Grant

    grants = " ".join(lists).replace(",", " ").lower().split()
    for grant in grants:
        if grant not in get_args(Grant):
            raise InputError(f"--allow does not know '{grant}'.{suggest(grant, get_args(Grant))}")
    return grants


def with_flags(command: Callable[..., None]) -> Callable[..., None]:
    """Show Typer each field of Flags in place of the command's first parameter, which then gets them."""

    @wraps(command)
    def flagged(**given: Any) -> None:
        flags = Flags(**{field.name: given.pop(field.name) for field in fields(Flags)})
        if flags.headless and flags.detach:
            raise InputError("--headless stays in this terminal and --detach leaves it. Choose one.")
        command(flags, **given)

    own = list(inspect.signature(command).parameters.values())[1:]
    parameters = [*own, *inspect.signature(Flags).parameters.values()]
    flagged.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    flagged.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return flagged


def starts_run(make_request: "Callable[..., RunRequest | None]") -> Callable[..., None]:
    @wraps(make_request)
    def command(flags: Flags, **own: Any) -> None:
        flags.settings()  # a bad flag is refused before any work
        if request := make_request(**own):
            from flowboard.engine.launch import prepare

            update = {"id": flags.run_id, "model": flags.model, "settings": flags.settings(request.settings)}
            begin(prepare(Path.cwd(), request.model_copy(update=update)), flags)

    first = inspect.Parameter("flags", inspect.Parameter.POSITIONAL_ONLY)
    own = inspect.signature(make_request).parameters.values()
    command.__signature__ = inspect.Signature([first, *own])  # type: ignore[attr-defined]
    return with_flags(command)


def begin(prepared: "Prepared", flags: Flags) -> None:
    project = Path.cwd()
    if flags.dry_run:
        from flowboard.views.text.dry_run import plan_text

        emit(plan_text(prepared.state, prepared.chains))
        for missing in prepared.missing_keys():
            warn(f"It could not start yet: {missing}")
    elif flags.on_board or flags.detach:
        from flowboard.engine.launcher import launch

        show(launch(project, prepared), detach=flags.detach)
    else:
        from flowboard.cli.headless import run_here
        from flowboard.engine.launch import create

        folder, lock = create(prepared)
        try:
            run_here(project, folder, lock)
        finally:
            os.close(lock)


def show(folder: "RunFolder", *, detach: bool) -> None:
    """What follows once a background engine has the run."""
    if detach:
        emit(folder.id)
        warn(f"Running in the background. Watch it with: flowboard board {folder.id}")
    else:
        from flowboard.cli.fast_path import watch

        watch(folder)
