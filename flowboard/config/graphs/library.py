"""Saved graphs: finding a graph file by its name. Listing them reads no file, so completion stays quick."""

import hashlib
import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Literal, NamedTuple

from flowboard import bundled
from flowboard.config.links import link_request
from flowboard.config.paths import ConfigPaths, agent_folder, entries_of, is_plain_file
from flowboard.domain.errors import InputError, suggest
from flowboard.i18n import mark

if TYPE_CHECKING:
    from flowboard.config.trust import TrustRequest

Origin = Literal["project", "global", "built-in"]
SUFFIXES = (".yaml", ".yml", ".json")  # in one folder, an earlier one hides a later one
_NAME = re.compile(r"\w[\w.-]*")


class SavedGraph(NamedTuple):
    name: str
    path: Path
    origin: Origin
    hides: tuple["SavedGraph", ...] = ()  # the others of that name, which are found later


def is_graph_name(text: str) -> bool:
    """Whether it could name a saved graph. Anything else is a path."""
    return _NAME.fullmatch(text) is not None and not text.lower().endswith(SUFFIXES)


def graph_folders(project: Path) -> dict[Origin, Path]:
    """In the order in which they are searched."""
    paths = ConfigPaths(project.absolute())
    return {
        "project": paths.roles_folder("project").with_name("graphs"),
        "global": agent_folder() / "graphs",
        "built-in": bundled.GRAPHS,
    }


def saved_graphs(project: Path) -> list[SavedGraph]:
    """The graph that each name leads to, sorted by name. Letter case does not tell two names apart."""
    by_name: dict[str, list[SavedGraph]] = {}
    for origin, folder in graph_folders(project).items():
        for path in _graph_files(folder):
            by_name.setdefault(path.stem.casefold(), []).append(SavedGraph(path.stem, path, origin))
    return [first._replace(hides=tuple(rest)) for _, (first, *rest) in sorted(by_name.items())]


def find_graph(name: str, project: Path) -> SavedGraph:
    """Raises InputError if there is none, or if the project is not trusted with it."""
    from flowboard.config.trust import Trust

    graphs = saved_graphs(project)
    for graph in graphs:
        if graph.name.casefold() == name.casefold():
            for request in trust_requests(graph, project):
                if not Trust(project).allows(request):
                    raise InputError(request.refusal)
            return graph
    hint = suggest(name[:80], (graph.name for graph in graphs))
    raise InputError(
        mark(
            "there is no saved graph '{name}'.{hint} `flowboard graphs` lists them.",
            name=name[:80],
            hint=hint,
        )
    )


def trust_requests(graph: SavedGraph, project: Path) -> Iterator["TrustRequest"]:
    """A clone must not put its own commands behind a name that the person knows from elsewhere.

    Stop at the first request that is not granted: the next one reads the file.
    """
    from flowboard.config.trust import TrustRequest

    if graph.origin != "project":
        return
    paths = ConfigPaths(project.absolute())
    if link := link_request(paths, graph.path):
        yield link
    if known := next((each for each in graph.hides if each.origin != "project"), None):
        text = mark(
            "run its {path}, and the commands in it, in place of the {origin} graph '{name}'",
            path=paths.shown(graph.path),
            origin=mark(known.origin, context="term"),
            name=known.name,
        )
        yield TrustRequest(text, _digest(graph.path))


def named_graph(text: str, project: Path) -> SavedGraph | None:
    """The saved graph that an argument names, or None if it is a path."""
    if not is_graph_name(text):
        return None
    is_saved = any(graph.name.casefold() == text.casefold() for graph in saved_graphs(project))
    if os.path.lexists(project / text) and not os.path.isdir(project / text):  # noqa: PTH112
        if is_saved:
            raise InputError(
                mark(
                    "'{text}' is a saved graph and also a file here. For the file, write ./{text}.", text=text
                )
            )
        return None
    files = [text + suffix for suffix in SUFFIXES if is_plain_file(project / (text + suffix))]
    if files and not is_saved:
        raise InputError(
            mark(
                "there is no saved graph '{text}'. For the file here, write {files}.",
                text=text,
                files=files[0],
            )
        )
    return find_graph(text, project)


def source_note(graph: SavedGraph, project: Path) -> str:
    """Says which file a name has led to."""
    if graph.origin == "built-in":
        return mark("'{name}' is the built-in graph.", name=graph.name)
    paths = ConfigPaths(project.absolute())
    note = mark(
        "'{name}' is the {origin} graph {path}",
        name=graph.name,
        origin=mark(graph.origin, context="term"),
        path=paths.shown(graph.path),
    )
    if graph.hides:
        return mark(
            "{note}, in place of the {origin} one, {path}.",
            note=note,
            origin=mark(graph.hides[0].origin, context="term"),
            path=paths.shown(graph.hides[0].path),
        )
    return mark("{sentence}.", sentence=note)


def _digest(path: Path) -> str:
    try:
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except OSError as error:
        raise InputError(mark("cannot read it: {strerror}.", strerror=error.strerror), file=path) from error


def _graph_files(folder: Path) -> list[Path]:
    files = [
        path
        for path in entries_of(folder)
        if path.suffix.lower() in SUFFIXES and is_graph_name(path.stem) and is_plain_file(path)
        if not path.name.endswith(".schema.json")
    ]
    return sorted(files, key=lambda path: SUFFIXES.index(path.suffix.lower()))
