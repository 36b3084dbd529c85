"""Resolving a graph file's `for_each`, which names a node, an input, a file of rows or a glob."""

import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from flowboard.config.graphs.graph_inputs import PLACEHOLDER, json_value, with_inputs
from flowboard.config.links import refuse_unsafe_link
from flowboard.config.parsing.patterns import matching_files
from flowboard.config.parsing.rows import ENDINGS, read_rows
from flowboard.config.parsing.table import column_key
from flowboard.config.reach import out_of_reach, require_reach
from flowboard.domain.errors import InputError, suggest
from flowboard.domain.graph.items import MAX_ITEMS, Items, ItemsInInput, items_from, items_of, listed_items
from flowboard.domain.graph.templates import placeholders
from flowboard.domain.subgraphs.admission import LATE
from flowboard.domain.validation import FieldError, describe_value
from flowboard.domain.value import Json
from flowboard.i18n import mark

_JSON_LIST = re.compile(r'\s*\[\s*(?:["{\]]|[0-9]+\s*,)')  # and not a glob such as [0-9]*.txt
_WITH_SHEET = re.compile(r"(.+?\.xlsx) ?#(.*)", re.IGNORECASE)
_ITEM_FIELD = re.compile(r"\{\{\s*item\.([^{}]+)\}\}")


@dataclass(frozen=True)
class ItemSources:
    project: Path
    graph_folder: Path
    inputs: Mapping[str, Json]
    node_ids: Collection[str]
    notes: list[str] = field(default_factory=list)  # how files of rows were read, where that took a guess

    def items(self, text: str, node: Mapping[str, Json]) -> Items:
        late = [path for path in placeholders(text) if self.inputs.get(path.partition(".")[0]) is LATE]
        if late and not re.fullmatch(r"\{\{[^{}]*\}\}", text):
            raise FieldError(
                (),
                mark(
                    "{{{{ {late} }}}} is known only while the run goes, when no file is read. Pass a list.",
                    late=late[0],
                ),
            )
        if late:
            return ItemsInInput(input=late[0])
        for name in PLACEHOLDER.findall(text):
            if name not in self.inputs:
                raise FieldError(
                    (),
                    mark(
                        "this graph has no input '{name}'.{hint}", name=name, hint=suggest(name, self.inputs)
                    ),
                )
            if self.inputs[name] is None:
                return ()  # reported with the inputs
        placeholder = PLACEHOLDER.fullmatch(text)
        if placeholder and isinstance(self.inputs[placeholder[1]], list):
            return listed_items(self.inputs[placeholder[1]])
        text = with_inputs(text, self.inputs)
        if placeholder and _JSON_LIST.match(text):
            return listed_items(json_value(text))
        source = items_from(text)
        if source and (source.node in self.node_ids or text.startswith("{{")):
            return source
        try:
            return self._from_disk(text, node)
        except InputError as error:
            raise FieldError((), str(error)) from error
        except (OSError, ValueError, RuntimeError) as error:
            raise FieldError(
                (), mark("{text} is no path that can be read.", text=describe_value(text))
            ) from error

    def _from_disk(self, text: str, node: Mapping[str, Json]) -> Items:
        sheet = None
        if found := _WITH_SHEET.fullmatch(text):
            text, sheet = found.groups()
        paths = [folder / Path(text).expanduser() for folder in (self.project, self.graph_folder)]
        if all(map(out_of_reach, paths)):
            require_reach(paths[0])
        paths = [path for path in paths if not out_of_reach(path)]
        if path := next((path for path in paths if path.is_file()), None):
            refuse_unsafe_link(self.project, path.absolute())
            texts = " ".join(str(node.get(key)) for key in ("task", "run", "with", "nodes"))
            used = frozenset(map(column_key, _ITEM_FIELD.findall(texts)))
            return listed_items(read_rows(path, used, sheet, self.notes.append))
        if sheet is None and re.search(r"[*?[{]", text):
            return self._globbed(text)
        raise InputError(self._not_found(text, paths))

    def _globbed(self, pattern: str) -> Items:
        files = matching_files(self.project, pattern, MAX_ITEMS)
        files = [file for file in files if not out_of_reach(self.project / file)]
        if not files:
            raise InputError(
                mark(
                    "no file that git does not ignore matches {pattern} in {project}.",
                    pattern=describe_value(pattern),
                    project=self.project,
                )
            )
        values = [{"path": file, "name": Path(file).name, "stem": Path(file).stem} for file in files]
        return items_of(values, identity=lambda value: value["path"])

    def _not_found(self, text: str, paths: list[Path]) -> str:
        if any(path.is_dir() for path in paths):
            return mark(
                '{text} is a folder. For the files in it, write "{value}/**/*".',
                text=describe_value(text),
                value=text.rstrip("/"),
            )
        if Path(text).suffix.lower() in ENDINGS:
            beside = {each.name for path in paths for each in path.parent.glob(f"*{path.suffix}")}
            hint = suggest(paths[0].name, beside)
            return mark(
                "there is no file {text} in the project or beside the graph.{hint}",
                text=describe_value(text),
                hint=hint,
            )
        hint = (
            mark(" For a list, write [a, b].")
            if "," in text
            else suggest(text.partition(".")[0], self.node_ids)
        )
        return mark("{text} is no node, file or glob.{hint}", text=describe_value(text), hint=hint)
