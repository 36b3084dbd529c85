"""`flowboard quality`, `waive` and `benchmark`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from flowboard.cli.arguments import JsonFlag, NamedRun, RunArgument
from flowboard.cli.common import emit, emit_json, open_handle, open_run
from flowboard.cli.control import say_next
from flowboard.domain.errors import InputError

if TYPE_CHECKING:
    from flowboard.research.quality.assessment import Quality
    from flowboard.research.quality.benchmark import Sample
    from flowboard.store.folder import RunFolder


def register(app: typer.Typer) -> None:
    for command in (quality, waive, benchmark):
        app.command()(command)


def quality(
    run: RunArgument = None,
    as_json: JsonFlag = False,
    draft: Annotated[bool, typer.Option("--draft", help="Print the newest draft, marked as one.")] = False,
) -> None:
    """Show a run's research checks, and what to do about those that block its report."""
    from flowboard.research.reports.report import render_report
    from flowboard.views.text.quality import quality_text
    from flowboard.views.words import printable

    assessed = _assess(open_run(run))
    research = assessed.research
    if draft:
        if not (research.writer and research.draft):
            raise InputError(
                f"'{research.state.id}' has no draft yet. See: flowboard quality {research.state.id}"
            )
        text = render_report(research.state, research.writer.id, draft=True)
        if as_json:
            emit_json({"draft": text})
        else:
            emit(text)
    elif as_json:
        emit_json(assessed.as_json())
    else:
        emit(printable(quality_text(assessed)))


def waive(
    run: NamedRun,
    check: Annotated[str, typer.Argument(help="A check's name, as `flowboard quality` lists it.")],
    reason: Annotated[str, typer.Argument(help="Why. It is logged, and printed in the report.")],
) -> None:
    """Let a failed quality check pass, on the record."""
    handle = open_handle(run)
    handle.waive(check, reason)
    say_next(handle)


def benchmark(
    runs: Annotated[
        list[str] | None, typer.Argument(metavar="[RUN]...", help="Ids or folders. By default, all research.")
    ] = None,
    variant: Annotated[
        str | None,
        typer.Option(
            metavar="NAME", help="Labels the RUNs that have no variant. With no RUN, picks its runs."
        ),
    ] = None,
    as_json: JsonFlag = False,
) -> None:
    """Compare research runs: the mean and standard deviation of each metric, by variant."""
    from flowboard.research.quality.benchmark import compare, sample_of
    from flowboard.views.text.quality import benchmark_text
    from flowboard.views.words import printable

    folders = dict.fromkeys(open_run(run) for run in runs or ())
    samples = [sample_of(_assess(folder).research.state) for folder in folders] or _every_sample(variant)
    variants = compare(samples, variant)
    if not as_json:
        emit(printable(benchmark_text(variants)))
        return
    groups = {
        name: group._asdict() | {"metrics": {key: each._asdict() for key, each in group.metrics.items()}}
        for name, group in variants.items()
    }
    emit_json({"variants": groups, "runs": [sample._asdict() for sample in samples]})


def _assess(folder: "RunFolder") -> "Quality":
    from flowboard.api.quality import quality_of
    from flowboard.store.runs import read_state

    return quality_of(read_state(folder), folder.id)


def _every_sample(variant: str | None) -> "list[Sample]":
    from flowboard.research.mode import has_research
    from flowboard.research.quality.benchmark import sample_of
    from flowboard.store.runs import list_runs, read_state

    states = filter(has_research, map(read_state, list_runs(Path.cwd())))
    samples = [sample_of(state) for state in states if variant in (None, state.settings.variant)]
    if not samples:
        which = f" with the variant '{variant}'" if variant else ""
        raise InputError(
            f'there is no research run{which} here. Start one with: flowboard research "QUESTION"'
        )
    return samples
