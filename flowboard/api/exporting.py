"""Choosing an export's format, and writing it to a file."""

from pathlib import Path

from flowboard.config.parsing.rows import holds_any
from flowboard.config.parsing.yaml_text import read_bytes
from flowboard.domain.errors import InputError
from flowboard.domain.state import RunState
from flowboard.office.limits import MAX_UNPACKED
from flowboard.store.folder import RunFolder
from flowboard.views.export import formats
from flowboard.views.export.office import is_untouched_export

_ENDINGS = formats.FORMATS | formats.OFFICE_FORMATS


def export(state: RunState, folder: RunFolder, format: str | None, output: Path | None) -> str | bytes:
    format = format_of(format, output)
    if output is not None:
        _check_not_input(output, state)
        _check_not_document(output)
    if output is not None and format == "graph":
        _check_graph_file(output)
    content: str | bytes
    if format in formats.OFFICE_FORMATS:
        content = formats.export_office(state, format)
    else:
        content = formats.export(state, folder, format)
    if output is not None:
        _save(output, content, "surrogateescape" if format == "patch" else "backslashreplace")
    return content


def format_of(given: str | None, output: Path | None) -> str:
    if given:
        ending = f".{given}"
    elif output:
        ending = output.suffix
    else:
        return "json"
    for name, endings in _ENDINGS.items():
        if ending.lower() in endings:
            return name
    if given:
        return given
    names = ", ".join(_ENDINGS)
    raise InputError(f"its ending names no format. Add --format with one of {names}.", file=output)


def _check_not_input(output: Path, state: RunState) -> None:
    """A run stores a batch's rows and not their file's name, so that file is recognised by its content."""
    for node in state.nodes.values():
        items = node.spec.for_each
        if isinstance(items, tuple) and holds_any(output, [item.value for item in items]):
            message = f"it holds the rows of '{node.id}', which the export would replace. Choose another -o."
            raise InputError(message, file=output)


def _check_not_document(output: Path) -> None:
    """A workbook or a document may be a source, a batch's input or somebody's edits."""
    if output.suffix.lower().removeprefix(".") not in formats.OFFICE_FORMATS or not output.is_file():
        return
    data = read_bytes(output, MAX_UNPACKED)
    if data and not is_untouched_export(data):
        message = "it is not an export, or was edited since, so it is not replaced. Choose another -o."
        raise InputError(message, file=output)


def _check_graph_file(output: Path) -> None:
    from flowboard.views.export.graph import EXPORT_MARK

    if output.suffix.lower() == ".json":
        raise InputError("a graph is exported as YAML, so end the name in .yaml.", file=output)
    if not output.is_file():
        return
    with output.open("rb") as file:
        head = file.read(200)
    if head and EXPORT_MARK.encode() not in head:
        raise InputError("it is not an export, so it is not replaced. Choose another -o.", file=output)


def _save(output: Path, content: str | bytes, errors: str) -> None:
    try:
        output.parent.mkdir(parents=True, exist_ok=True)
        with output.open("wb") as file:
            if isinstance(content, bytes) and file.isatty():
                raise InputError(
                    "this is a terminal, and the format is not text. Choose another -o.", file=output
                )
            file.write(content if isinstance(content, bytes) else content.encode("utf-8", errors))
    except OSError as error:
        raise InputError(f"cannot write it: {error.strerror}. Choose another -o.", file=output) from error
