"""`flowboard review`. It prepares the inputs of a graph file, and reports what the reviewers found."""

import io
import json
from contextlib import redirect_stdout
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, NoReturn

import typer

from flowboard.cli.common import COMPLETED, FAILED, emit, emit_json, warn
from flowboard.cli.start import Flags, Inputs, StartCommand, begin, given_inputs
from flowboard.config.links import refuse_unsafe_link
from flowboard.domain.errors import InputError
from flowboard.domain.words import plural

if TYPE_CHECKING:
    from flowboard.api.options import ReviewOptions
    from flowboard.api.reviews import Review
    from flowboard.engine.starting.launch import Prepared

_MOST_LEFT_OUT = 10
_LEVELS = ("high", "medium", "low")
_FORMATS = ("text", "json", "sarif")


@dataclass(frozen=True)
class _Output:
    """How the outcome is to be reported."""

    format: str
    sarif: Path | None
    fail_on: str | None

    @property
    def for_scripts(self) -> bool:
        return self.format != "text" or self.sarif is not None or self.fail_on is not None


def register(app: typer.Typer) -> None:
    app.command(cls=StartCommand)(review)


def review(
    context: typer.Context,
    paths: Annotated[
        list[str] | None, typer.Argument(help="Only these files or folders, or a range of commits A..B.")
    ] = None,
    base: Annotated[
        str | None, typer.Option(metavar="REF", help="Also the commits since the branch left REF.")
    ] = None,
    staged: Annotated[bool, typer.Option("--staged", help="Only what is staged.")] = False,
    fix: Annotated[
        bool, typer.Option("--fix", help="Tick findings and have them fixed. Implies --allow write.")
    ] = False,
    test: Annotated[str | None, typer.Option(metavar="COMMAND", help="What a fix must pass.")] = None,
    graph: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Your own copy of the review graph.")
    ] = None,
    inputs: Inputs = None,
    commit: Annotated[str | None, typer.Option(metavar="SHA", help="Only this commit.")] = None,
    focus: Annotated[str | None, typer.Option(metavar="TEXT", help="What to look hardest at.")] = None,
    fail_on: Annotated[
        str | None,
        typer.Option(metavar="LEVEL", help="Exit 1 on a finding of high, medium or low severity, or worse."),
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="The same as --format json.")] = False,
    form: Annotated[
        str | None, typer.Option("--format", metavar="FORMAT", help="For stdout: text, json or sarif.")
    ] = None,
    sarif: Annotated[Path | None, typer.Option(metavar="FILE", help="Also write SARIF to FILE.")] = None,
) -> None:
    """Review uncommitted changes, or commits, for correctness, security and tests."""
    from flowboard.api import NothingToReviewError
    from flowboard.api.prepare import diff_to_review, prepare_review
    from flowboard.api.reviews import Review, merge_nodes
    from flowboard.engine.starting.review import scope_of
    from flowboard.worker.steps.review_report import report_of

    flags: Flags = context.obj
    output = _Output(_format_of(form, as_json), sarif, _choice("--fail-on", fail_on, _LEVELS))
    _check_output(output, flags)
    options: ReviewOptions = {
        **flags.options(),
        "base": base,
        "staged": staged,
        "commit": commit,
        "focus": focus,
        "fix": fix,
        "test": test,
        "graph": graph,
        "inputs": given_inputs(inputs),
    }
    if output.for_scripts:
        options["review_plan"] = bool(flags.review_plan)
    diff = diff_to_review(Path.cwd(), paths, options)
    for path, why in list(diff.left_out.items())[:_MOST_LEFT_OUT]:
        warn(f"Left out: {path} {why}.")
    if len(diff.left_out) > _MOST_LEFT_OUT:
        warn(f"Left out: {len(diff.left_out) - _MOST_LEFT_OUT} more files.")
    try:
        prepared = prepare_review(Path.cwd(), diff, options)
    except NothingToReviewError as nothing:
        _finish(Review(report_of([], scope_of(diff))), output, str(nothing), COMPLETED)
    if fix and not any(node.spec.check_command for node in prepared.state.nodes.values()):
        warn("No --test command was given, so the fix will not be tested.")
    merges = merge_nodes(prepared.state)
    if output.for_scripts and not merges:
        raise InputError("--fail-on, --json and SARIF need a `merge-findings` step in the graph.", file=graph)
    if output.for_scripts or (merges and not (flags.on_board or flags.detach or flags.dry_run)):
        _run_headless(prepared, output)
    begin(prepared, flags)


def _choice(flag: str, given: str | None, choices: tuple[str, ...]) -> str | None:
    if given is None:
        return None
    if given.lower() not in choices:
        raise InputError(f"{flag} takes {', '.join(choices[:-1])} or {choices[-1]}, not '{given}'.")
    return given.lower()


def _format_of(form: str | None, as_json: bool) -> str:
    chosen = _choice("--format", form, _FORMATS)
    if not as_json:
        return chosen or "text"
    if chosen not in (None, "json"):
        raise InputError(f"--json and --format {chosen} both say what stdout gets. Choose one.")
    return "json"


def _check_output(output: _Output, flags: Flags) -> None:
    """Refuse now what would otherwise fail after the review has been paid for."""
    if output.for_scripts and (flags.detach or flags.dry_run):
        raise InputError("--fail-on, --json and SARIF report a finished review. Drop --detach and --dry-run.")
    if output.sarif and (output.sarif.is_dir() or not output.sarif.parent.is_dir()):
        raise InputError("--sarif takes a file in a folder that exists.", file=output.sarif)
    if output.sarif:
        refuse_unsafe_link(Path.cwd(), output.sarif)


def _run_headless(prepared: "Prepared", output: _Output) -> NoReturn:
    from flowboard.api.reviews import read_review
    from flowboard.cli.headless import start_here

    delivered = io.StringIO()
    try:
        with redirect_stdout(delivered):
            start_here(Path.cwd(), prepared)
    except typer.Exit as ending:
        code = ending.exit_code
    outcome = read_review(prepared.folder)
    _finish(outcome, output, delivered.getvalue() or outcome.text, code)


def _finish(outcome: "Review", output: _Output, text: str, code: int) -> NoReturn:
    if output.format == "json":
        emit_json(outcome.as_json())
    elif output.format == "sarif":
        emit_json(outcome.as_sarif())
    else:
        emit(text)
    if output.sarif:
        output.sarif.write_text(json.dumps(outcome.as_sarif(), indent=2) + "\n")
    if output.fail_on and outcome.fails_on(output.fail_on):
        found = len(outcome.report.at_least(output.fail_on))
        reason = f"{plural(found, 'finding')} of that severity or a higher one"
        warn(f"--fail-on {output.fail_on}: {reason if found else 'the review is incomplete'}.")
        if code == COMPLETED:
            code = FAILED
    raise typer.Exit(code)
