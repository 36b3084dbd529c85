"""Choosing an export's format, and writing it to a file."""

from pathlib import Path

from flowboard.config.parsing.rows import holds_any
from flowboard.domain.errors import InputError
from flowboard.domain.state import RunState
from flowboard.store.folder import RunFolder
from flowboard.views.export import formats


def export(state: RunState, folder: RunFolder, format: str | None, output: Path | None) -> str:
    format = format_of(format, output)
    text = formats.export(state, folder, format)
    if output is not None:
        _check_not_input(output, state)
        _save(output, text.encode("utf-8", "surrogateescape" if format == "patch" else "backslashreplace"))
    return text


def format_of(given: str | None, output: Path | None) -> str:
    if given:
        ending = f".{given}"
    elif output:
        ending = output.suffix
    else:
        return "json"
    for name, endings in formats.FORMATS.items():
        if ending.lower() in endings:
            return name
    if given:
        return given
    names = ", ".join(formats.FORMATS)
    raise InputError(f"its ending names no format. Add --format with one of {names}.", file=output)


def _check_not_input(output: Path, state: RunState) -> None:
    """A run stores a batch's rows and not their file's name, so that file is recognised by its content."""
    for node in state.nodes.values():
        items = node.spec.for_each
        if isinstance(items, tuple) and holds_any(output, [item.value for item in items]):
            message = f"it holds the rows of '{node.id}', which the export would replace. Choose another -o."
            raise InputError(message, file=output)


def _save(output: Path, data: bytes) -> None:
    try:
        output.parent.mkdir(parents=True, exist_ok=True)
        output.write_bytes(data)
    except OSError as error:
        raise InputError(f"cannot write it: {error.strerror}. Choose another -o.", file=output) from error
