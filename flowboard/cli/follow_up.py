"""`flowboard continue`: a follow-up to a finished run."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from flowboard.cli import completion, start
from flowboard.cli.common import open_run, warn_of
from flowboard.cli.runs import EmbeddingModel, Length, NoWeb, Outline, Semantic, Sources, confirm_move
from flowboard.cli.start import Flags, StartCommand
from flowboard.domain.errors import InputError
from flowboard.store.folder import RunFolder

if TYPE_CHECKING:
    from flowboard.api.options import FollowUpOptions


def register(app: typer.Typer) -> None:
    app.command("continue", cls=StartCommand)(follow_up)


def follow_up(
    context: typer.Context,
    words: Annotated[list[str], typer.Argument(metavar="[RUN] TEXT", autocompletion=completion.runs)],
    node: Annotated[
        str | None, typer.Option("--node", metavar="NODE", help="Send it straight to this finished agent.")
    ] = None,
    here: Annotated[
        bool, typer.Option("--here", help="Go on though the folder or branch is another.")
    ] = False,
    as_json: Annotated[
        bool, typer.Option("--json", help="Headless, and print `status --json` in place of the result.")
    ] = False,
    sources: Sources = None,
    no_web: NoWeb = False,
    semantic: Semantic = False,
    embedding_model: EmbeddingModel = None,
    length: Length = None,
    outline: Outline = None,
) -> None:
    """Follow up a finished run with a new request."""
    from flowboard.api.following import detach_turn, planned_turn, request_of
    from flowboard.api.threads import block_on
    from flowboard.cli.headless import follow_up_here
    from flowboard.store.runs import read_state

    flags: Flags = context.obj
    project = Path.cwd()
    folder, text = _run_and_text(words)
    if flags.run_id is not None:
        raise InputError("a follow-up stays in its run, so it takes no --id. For a new run: flowboard fork")
    if as_json and (flags.detach or flags.dry_run):
        raise InputError(
            "--json prints how the follow-up ended, so it goes with neither --detach nor --dry-run."
        )
    flags.headless |= as_json
    if flags.on_board and not (here or flags.dry_run or folder.legacy):
        here = confirm_move(read_state(folder).place)
    options: FollowUpOptions = {
        **flags.turn_options(),
        "node": node,
        "here": here,
        "sources": sources,
        "no_web": no_web,
        "semantic": semantic,
        "embedding_model": embedding_model,
        "length": length,
        "outline": outline,
    }
    request = request_of(project, folder, text, options)
    if flags.dry_run:
        start.begin(planned_turn(project, folder, request), flags)
    elif flags.on_board or flags.detach:
        warn_of(block_on(lambda: detach_turn(project, folder, request)), roles=False)
        start.show(folder, detach=flags.detach)
    else:
        follow_up_here(project, folder, request, as_json=as_json)


def _run_and_text(words: list[str]) -> tuple[RunFolder, str]:
    from flowboard.store.runs import list_runs

    if len(words) > 2:
        raise InputError('put the follow-up in quotes: flowboard continue [RUN] "TEXT"')
    if len(words) == 2:
        return open_run(words[0]), words[1]
    # Otherwise a forgotten text would send the name of one run to another, at a cost.
    if any(folder.id == words[0] for folder in list_runs(Path.cwd())):
        raise InputError(f'say what you want next: flowboard continue {words[0]} "TEXT"')
    return open_run(None), words[0]
