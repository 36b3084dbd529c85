"""One graph file as text: its top-level keys, and problems with their lines."""

import re
from pathlib import Path

from flowboard.config.graphs.top_level import IGNORED_KEYS, TopLevel
from flowboard.config.parsing.document import Document
from flowboard.config.parsing.yaml_text import parse_json, parse_yaml, read_text, unfenced, unix_lines
from flowboard.config.reach import is_models_graph, require_reach
from flowboard.domain.errors import InputError
from flowboard.domain.graph.fields import field_parsers, field_synonyms, parse_fields
from flowboard.domain.settings import Settings
from flowboard.domain.validation import FieldError, Problem, describe_value, validate
from flowboard.i18n import joined, mark

MAX_BYTES = 8 * 1024 * 1024
MAX_PROBLEMS = 20


class GraphDocument:
    """A parsed file, and the problems found in it so far."""

    def __init__(self, path: Path) -> None:
        require_reach(path)
        self.path = path
        text = unfenced(unix_lines(read_text(path, MAX_BYTES)))
        self.size = len(text)
        self.document = _parse(text, path)
        self._text_lines = text.split("\n")
        raw = self.document.data
        if not isinstance(raw, dict):
            raise InputError(
                mark("a graph is a map with 'goal' and 'nodes', not {value}.", value=describe_value(raw)),
                file=path,
                line=1,
            )
        own = {key: value for key, value in raw.items() if key != "allow" and not re.match(IGNORED_KEYS, key)}
        self.fields, self.problems = parse_fields(own, field_parsers(TopLevel), field_synonyms(TopLevel))
        self.check_not_truncated(("goal",), self.fields.get("goal"))
        self.check_not_truncated(("description",), self.fields.get("description"))
        if "allow" in raw:
            message = mark("a graph file cannot grant itself anything. Pass --allow when you run it.")
            if is_models_graph():  # English: for a model, which has no flags to pass
                message = "a graph cannot grant itself anything. Leave out `allow`: only the person can."
            self.problems.append(Problem(("allow",), message))
        if not self.problems and not self.fields.get("nodes"):
            self.problems.append(Problem(("nodes",), mark("a graph needs at least one node.")))

    def settings(self) -> Settings:
        try:
            return validate(
                Settings, {key: self.fields[key] for key in Settings.model_fields.keys() & self.fields}
            )
        except FieldError as error:
            self.problems += error.problems
            return Settings()

    def check_not_truncated(self, path: tuple[str | int, ...], text: str | None) -> None:
        """In `task: Fix bug #12`, YAML would silently drop the number as a comment."""
        number = min(self.document.line_of(path), len(self._text_lines))
        if text and re.match(r"[^\s#]", self._text_lines[number - 1][:2000].partition(f": {text} #")[2]):
            self.problems.append(
                Problem(path, mark("YAML drops all from ' #' on as a comment. Put the text in quotes."))
            )

    def raise_problems(self) -> None:
        found = sorted(
            (self.document.line_of(problem.key_path), self._describe(problem)) for problem in self.problems
        )
        if found:
            (line, first), *rest = found[:MAX_PROBLEMS]
            more = [f"{self.path}:{number}: " + words for number, words in rest]
            if len(found) > MAX_PROBLEMS:
                more.append(mark("There are more errors. Fix these first."))
            raise InputError(joined("\n", [first, *more]), file=self.path, line=line)

    def _describe(self, problem: Problem) -> str:
        """A node is named by its id, and one inside another by a path such as `polish.edit`."""
        raw, keys, names = self.fields, problem.key_path, []
        while len(keys) >= 2 and keys[0] == "nodes" and isinstance(keys[1], int):
            raw, position, keys = raw["nodes"][keys[1]], keys[1] + 1, keys[2:]
            names.append(raw.get("id") if isinstance(raw, dict) else None)
        if not names:
            return str(problem)
        if names[-1] is None:
            name = str(position)
        else:
            name = describe_value(".".join(map(str, names)) if len(names) > 1 else names[0])
        return mark("node {name}: {problem}", name=name, problem=str(Problem(keys, problem.message)))


def _parse(text: str, path: Path) -> Document:
    if path.suffix.lower() == ".json":
        return parse_json(text, path)
    return parse_yaml(text, path, as_spelled=lambda keys: "output_schema" not in keys)
