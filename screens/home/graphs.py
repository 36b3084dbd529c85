"""Choosing a graph to run: a saved one, a bundled example, or a file of the project."""

import asyncio
import re
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING

from flowboard.bundled import EXAMPLES
from flowboard.config.graphs.graph_file import load_graph, outline_graph
from flowboard.config.graphs.library import find_graph, source_note
from flowboard.config.graphs.overview import GraphOverview, graph_overviews
from flowboard.config.links import unsafe_link
from flowboard.config.paths import ConfigPaths
from flowboard.domain.errors import InputError
from flowboard.domain.messages.terms import term
from flowboard.domain.settings import Graph
from flowboard.i18n import tr
from flowboard.screens.home.forms import graph_form, typed_path
from flowboard.screens.widgets.dialogs import MAX_LABEL_WIDTH, Choice, ChoiceDialog
from flowboard.screens.widgets.form import Answers, Field, FormDialog
from flowboard.store.folder import RunFolder
from flowboard.views.bundled_texts import bundled_text
from flowboard.views.spans import fitted, said, text_of

if TYPE_CHECKING:
    from flowboard.screens.home.screen import HomeScreen

_PATTERNS = [f"{depth}*.{ending}" for depth in ("", "*/") for ending in ("yaml", "yml", "json")]
_MOST_LOOKED_AT = 200  # files of each pattern
_NODES_KEY = re.compile(rb'^nodes:|"nodes"\s*:', re.MULTILINE)


def _preview(path: Path, project: Path) -> Graph | None:
    try:
        return load_graph(path, {}, project)
    except InputError:
        return None


def examples(project: Path) -> list[tuple[Path, Graph]]:
    """Those that run as they are, the ones that need no model first."""
    found = [(path, graph) for path in sorted(EXAMPLES.glob("*.yaml")) if (graph := _preview(path, project))]
    return sorted(found, key=lambda entry: any(spec.traits.uses_model for spec in entry[1].nodes))


def graph_files(project: Path) -> list[Path]:
    found, paths = [], ConfigPaths(project)
    for path in (path for pattern in _PATTERNS for path in islice(project.glob(pattern), _MOST_LOOKED_AT)):
        with suppress(OSError):
            if path.name.endswith(".schema.json"):
                continue
            if path.is_file() and not unsafe_link(paths, path) and _NODES_KEY.search(_head(path)):
                found.append(path)
    return sorted(found)


def _head(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(8192).removeprefix(b"\xef\xbb\xbf")


def _numbered(number: int) -> str:
    return str(number) if number < 10 else ""


def _cut(text: str, cells: int) -> str:
    return text_of(fitted([said(text)], cells)).rstrip()


async def _form(home: "HomeScreen", path: Path, note: str = "") -> FormDialog[RunFolder]:
    outline = await asyncio.to_thread(outline_graph, path, home.project)
    return graph_form(path, outline, home.project, home.launcher(), note)


async def saved_form(home: "HomeScreen") -> FormDialog[RunFolder] | None:
    found = await asyncio.to_thread(graph_overviews, home.project)
    column = min(MAX_LABEL_WIDTH, max((len(graph.saved.name) for graph in found), default=0))
    choices = [
        Choice(_numbered(number), graph.saved.name, _cut(_about(graph), 66 - column))
        for number, graph in enumerate(found, 1)
    ]
    detail = tr("Save your own as .pi/graphs/NAME.yaml.")
    chosen = await home.ask(ChoiceDialog(tr("Run which saved graph?"), choices, detail))
    if chosen is None:
        return None
    saved = await asyncio.to_thread(find_graph, found[chosen].saved.name, home.project)
    if error := found[chosen].error:
        raise InputError(error)
    return await _form(home, saved.path, source_note(saved, home.project))


def _about(graph: GraphOverview) -> str:
    origin = term(graph.saved.origin)
    if graph.error:
        return tr("{origin} · broken: choose it to see why", origin=origin)
    if graph.untrusted:
        return tr("{origin} · not trusted yet", origin=origin)
    return f"{origin} · {bundled_text(graph.description)}"


async def example_form(home: "HomeScreen") -> FormDialog[RunFolder] | None:
    found = await asyncio.to_thread(examples, home.project)
    choices = [
        Choice(_numbered(number), path.stem, _cut(bundled_text(graph.goal), 62))
        for number, (path, graph) in enumerate(found, 1)
    ]
    chosen = await home.ask(ChoiceDialog(tr("Run which example, on this folder?"), choices))
    return None if chosen is None else await _form(home, found[chosen][0])


async def file_form(home: "HomeScreen") -> FormDialog[RunFolder] | None:
    found = await asyncio.to_thread(graph_files, home.project)
    choices = [
        Choice(_numbered(number), str(path.relative_to(home.project))) for number, path in enumerate(found, 1)
    ]
    chosen: int | None = 0
    if found:
        chosen = await home.ask(
            ChoiceDialog(tr("Run which graph?"), [*choices, Choice("o", tr("Another file…"))])
        )
    if chosen is None:
        return None
    if chosen < len(found):
        return await _form(home, found[chosen])

    async def submit(typed: Answers) -> FormDialog[RunFolder]:
        return await _form(home, await asyncio.to_thread(typed_path, home.project, typed["file"]))

    return await home.ask(
        FormDialog(tr("Run a graph file"), [Field("file", tr("File"), "", "graph.yaml")], submit, tr("Open"))
    )
