"""`flowboard export`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from flowboard.cli.arguments import RunArgument
from flowboard.cli.common import emit, open_run, warn
from flowboard.domain.errors import InputError

if TYPE_CHECKING:
    from flowboard.domain.state import RunState


def register(app: typer.Typer) -> None:
    app.command()(export)


def export(
    run: RunArgument = None,
    format: Annotated[
        str | None,
        typer.Option("--format", "-f", help="json (the default), csv, mermaid, html or markdown."),
    ] = None,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", metavar="FILE", help="Its ending sets the format.")
    ] = None,
) -> None:
    """Write a run's results, its graph or its report."""
    from flowboard.store.runs import read_state
    from flowboard.views.export.formats import export as exported

    folder = open_run(run)
    state = read_state(folder)
    text = exported(state, folder, _format(format, output))
    if output is None:
        emit(text)
    else:
        _check_not_input(output, state)
        _save(output, text)
        warn(f"Wrote {output}.")


def _format(given: str | None, output: Path | None) -> str:
    from flowboard.views.export.formats import FORMATS

    ending = f".{given}" if given else output.suffix if output else ".json"
    if known := next((name for name, endings in FORMATS.items() if ending.lower() in endings), given):
        return known
    raise InputError(
        f"its ending names no format. Add --format with one of {', '.join(FORMATS)}.", file=output
    )


def _check_not_input(output: Path, state: "RunState") -> None:
    """A run keeps a batch's rows and not its file's name, so the file is known by what it holds."""
    from flowboard.config.parsing.rows import holds_any

    for node in state.nodes.values():
        items = node.spec.for_each
        if isinstance(items, tuple) and holds_any(output, [item.value for item in items]):
            message = f"it holds the rows of '{node.id}', which the export would replace. Choose another -o."
            raise InputError(message, file=output)


def _save(output: Path, text: str) -> None:
    try:
        output.parent.mkdir(parents=True, exist_ok=True)
        output.write_bytes(text.encode("utf-8", "backslashreplace"))
    except OSError as error:
        raise InputError(f"cannot write it: {error.strerror}. Choose another -o.", file=output) from error
