"""`flowboard usage`."""

from dataclasses import asdict
from typing import Annotated

import typer

from flowboard.cli.arguments import JsonFlag
from flowboard.cli.common import emit, emit_json


def register(app: typer.Typer) -> None:
    app.command()(usage)


def usage(
    days: Annotated[int, typer.Option(min=1, metavar="N", help="How many days, today included.")] = 7,
    as_json: JsonFlag = False,
) -> None:
    """Show the tokens and cost of all your runs, by day, project and model."""
    from flowboard.domain.words import spend_json
    from flowboard.views.spending.usage_report import usage_report
    from flowboard.views.text.usage import usage_text

    report = usage_report(days)
    if as_json:
        emit_json(asdict(report, dict_factory=lambda pairs: spend_json(dict(pairs))))
    else:
        emit(usage_text(report))
    if report.problems:
        raise typer.Exit(1)
