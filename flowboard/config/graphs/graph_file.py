"""Reading a graph file. Its syntax is checked here; admission checks it against the run."""

import re
from collections.abc import Mapping
from functools import partial
from pathlib import Path

from flowboard.config.graphs.graph_inputs import resolve_inputs, with_inputs
from flowboard.config.graphs.items import ItemSources
from flowboard.config.graphs.top_level import IGNORED_KEYS, TopLevel
from flowboard.config.graphs.top_level import MAX_NODES as MAX_NODES
from flowboard.config.parsing.document import Document
from flowboard.config.parsing.yaml_text import parse_json, parse_yaml, read_text, unfenced, unix_lines
from flowboard.config.reach import require_reach
from flowboard.domain.errors import InputError
from flowboard.domain.graph.fields import (
    field_parsers,
    field_synonyms,
    parse_fields,
)
from flowboard.domain.graph.node_reader import parse_node
from flowboard.domain.graph.spec import NodeSpec
from flowboard.domain.settings import Graph, Settings
from flowboard.domain.validation import FieldError, Problem, describe_value, validate
from flowboard.domain.value import Json

MAX_BYTES = 8 * 1024 * 1024
_MAX_PROBLEMS = 20


class _GraphFile:
    """A parsed file, and the problems found in it so far."""

    def __init__(self, path: Path) -> None:
        require_reach(path)
        self.path = path
        self.row_notes: list[str] = []
        text = unfenced(unix_lines(read_text(path, MAX_BYTES)))
        self.document = _parse(text, path)
        self._text_lines = text.split("\n")
        raw = self.document.data
        if not isinstance(raw, dict):
            raise InputError(
                f"a graph is a map with 'goal' and 'nodes', not {describe_value(raw)}.", file=path, line=1
            )
        own = {key: value for key, value in raw.items() if key != "allow" and not re.match(IGNORED_KEYS, key)}
        self.fields, self.problems = parse_fields(own, field_parsers(TopLevel), field_synonyms(TopLevel))
        self._check_not_truncated(("goal",), self.fields.get("goal"))
        self._check_not_truncated(("description",), self.fields.get("description"))
        if "allow" in raw:
            message = "a graph file cannot grant itself anything. Pass --allow when you run it."
            self.problems.append(Problem(("allow",), message))
        if not self.problems and not self.fields.get("nodes"):
            self.problems.append(Problem(("nodes",), "a graph needs at least one node."))

    def settings(self) -> Settings:
        try:
            return validate(
                Settings, {key: self.fields[key] for key in Settings.model_fields.keys() & self.fields}
            )
        except FieldError as error:
            self.problems += error.problems
            return Settings()

    def nodes(self, inputs: Mapping[str, Json], project: Path) -> tuple[NodeSpec, ...]:
        raws = self.fields.get("nodes", [])
        ids = {str(raw.get("id")) for raw in raws if isinstance(raw, dict)}
        sources = ItemSources(project, self.path.parent, inputs, ids, self.row_notes)
        nodes = []
        for index, raw in enumerate(raws):
            try:
                nodes.append(parse_node(raw, source=partial(sources.items, node=raw)))
                self._check_not_truncated(("nodes", index, "task"), nodes[-1].task)
                self._check_not_truncated(("nodes", index, "label"), nodes[-1].label)
                if str(raw.get("for_each")).lower().endswith(".xlsx"):  # `book.xlsx #Sheet`
                    self._check_not_truncated(("nodes", index, "for_each"), str(raw["for_each"]))
            except FieldError as error:
                self.problems += error.under("nodes", index)
            if len(self.problems) > _MAX_PROBLEMS:
                break
        return tuple(nodes)

    def _check_not_truncated(self, path: tuple[str | int, ...], text: str | None) -> None:
        """In `task: Fix bug #12`, YAML would silently drop the number as a comment."""
        number = min(self.document.line_of(path), len(self._text_lines))
        if text and re.match(r"[^\s#]", self._text_lines[number - 1][:2000].partition(f": {text} #")[2]):
            self.problems.append(
                Problem(path, "YAML drops all from ' #' on as a comment. Put the text in quotes.")
            )

    def lines(self, nodes: tuple[NodeSpec, ...]) -> dict[str, int]:
        lines = {}
        for path, line in self.document.lines.items():
            if len(path) == 1:
                lines[f"/{path[0]}"] = line
            elif path and path[0] == "nodes" and len(path) <= 3:
                lines["/".join((nodes[int(path[1])].id, *map(str, path[2:])))] = line
        return lines

    def raise_problems(self) -> None:
        found = sorted(
            (self.document.line_of(problem.key_path), self._describe(problem)) for problem in self.problems
        )
        if found:
            (line, first), *rest = found[:_MAX_PROBLEMS]
            more = [f"{self.path}:{number}: {words}" for number, words in rest]
            if len(found) > _MAX_PROBLEMS:
                more.append("There are more errors. Fix these first.")
            raise InputError("\n".join([first, *more]), file=self.path, line=line)

    def _describe(self, problem: Problem) -> str:
        match problem.key_path:
            case ("nodes", int(index), *inner):
                raw = self.fields["nodes"][index]
                has_id = isinstance(raw, dict) and raw.get("id") is not None
                name = describe_value(raw["id"]) if has_id else index + 1
                return f"node {name}: {Problem(tuple(inner), problem.message)}"
        return str(problem)


def _parse(text: str, path: Path) -> Document:
    if path.suffix.lower() == ".json":
        return parse_json(text, path)
    return parse_yaml(text, path, as_spelled=lambda keys: "output_schema" not in keys)


def graph_inputs(path: Path) -> dict[str, Json]:
    """The inputs that a graph declares, each with its default or None."""
    file = _GraphFile(path)
    file.raise_problems()
    return dict(file.fields.get("inputs", {}))


def load_graph(path: Path, inputs: Mapping[str, Json], project: Path) -> Graph:
    file = _GraphFile(path)
    values, input_problems = resolve_inputs(file.fields.get("inputs", {}), inputs)
    file.problems += input_problems
    return _graph(file, values, file.nodes(values, project))


def outline_graph(path: Path, project: Path) -> Graph:
    """The graph before it is given inputs, to describe it. A `for_each` that uses an input has no items."""
    file = _GraphFile(path)
    defaults = file.fields.get("inputs", {})
    return _graph(file, defaults, file.nodes(dict.fromkeys(defaults), project))


def _graph(file: _GraphFile, values: dict[str, Json], nodes: tuple[NodeSpec, ...]) -> Graph:
    path, settings = file.path, file.settings()
    known = {name: value for name, value in values.items() if value is not None}
    file.raise_problems()
    return Graph(
        goal=with_inputs(file.fields.get("goal", ""), known).strip() or path.stem,
        description=file.fields.get("description", "").strip(),
        requires=file.fields.get("requires", ()),
        nodes=nodes,
        inputs=values,
        settings=settings,
        deliver=file.fields.get("deliver"),
        file=str(path),
        lines=file.lines(nodes),
        row_notes=tuple(dict.fromkeys(file.row_notes)),
    )
