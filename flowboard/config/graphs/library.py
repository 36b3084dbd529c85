"""Saved graphs: finding a graph file by its name. No file is read here, so shell completion stays quick."""

import re
from pathlib import Path
from typing import Literal, NamedTuple

from flowboard import bundled
from flowboard.config.links import require_trusted_link
from flowboard.config.paths import ConfigPaths, agent_folder, entries_of, is_plain_file
from flowboard.domain.errors import InputError, suggest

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
    """Raises InputError if there is none, or if a link that is not trusted leads to it."""
    graphs = saved_graphs(project)
    for graph in graphs:
        if graph.name.casefold() == name.casefold():
            require_trusted_link(ConfigPaths(project.absolute()), graph.path)
            return graph
    hint = suggest(name[:80], (graph.name for graph in graphs))
    raise InputError(f"there is no saved graph '{name[:80]}'.{hint} `flowboard graphs` lists them.")


def _graph_files(folder: Path) -> list[Path]:
    files = [
        path
        for path in entries_of(folder)
        if path.suffix.lower() in SUFFIXES and is_graph_name(path.stem) and is_plain_file(path)
    ]
    return sorted(files, key=lambda path: SUFFIXES.index(path.suffix.lower()))
