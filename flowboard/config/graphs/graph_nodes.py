"""Reading the nodes of a graph file, with the nodes inside them and the graphs that they `use`."""

from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import NamedTuple

from flowboard.config.graphs.graph_document import MAX_PROBLEMS, GraphDocument
from flowboard.config.graphs.items import ItemSources
from flowboard.config.graphs.library import SUFFIXES, find_graph, is_graph_name
from flowboard.config.graphs.top_level import MAX_NODES
from flowboard.config.links import refuse_unsafe_link
from flowboard.config.reach import out_of_reach, require_reach
from flowboard.domain.errors import InputError, listed
from flowboard.domain.graph.items import MAX_ITEMS
from flowboard.domain.graph.node_reader import check_nesting, parse_node
from flowboard.domain.graph.spec import MAX_DEPTH, NodeSpec, UsedGraph
from flowboard.domain.settings import Requirement, Settings
from flowboard.domain.subgraphs.admission import LATE, known_arguments
from flowboard.domain.validation import FieldError, KeyPath, describe_value, raise_problems
from flowboard.domain.value import Json
from flowboard.i18n import mark

MAX_USED_CHARACTERS = 32_000_000  # with each file counted as often as it is used


class _Place(NamedTuple):
    """Where a list of nodes is, and what it can name."""

    file: GraphDocument
    keys: KeyPath
    inputs: Mapping[str, Json]
    path: str = ""  # of the node that holds it, with a dot
    outer_ids: frozenset[str] = frozenset()
    using: tuple[Path, ...] = ()  # the files that led here, this one last
    depth: int = 0


class NodeReader:
    """Reads one graph, and collects what its files say beside their nodes."""

    def __init__(self, project: Path) -> None:
        self._project = project
        self._documents: dict[Path, GraphDocument] = {}
        self._used_nodes = self._used_items = self._used_characters = 0
        self.lines: dict[str, int] = {}
        self.files: dict[str, str] = {}
        self.row_notes: list[str] = []
        self.notes: dict[str, None] = {}
        self.requires: dict[Requirement, None] = {}

    def read(self, file: GraphDocument, inputs: Mapping[str, Json]) -> tuple[NodeSpec, ...]:
        """Its problems are added to those of `file`."""
        self.lines |= {f"/{keys[0]}": line for keys, line in file.document.lines.items() if len(keys) == 1}
        return self._file_nodes(_Place(file, ("nodes",), inputs, using=(file.path.resolve(),)))

    def _file_nodes(self, place: _Place) -> tuple[NodeSpec, ...]:
        self.requires |= dict.fromkeys(place.file.fields.get("requires", ()))
        try:
            return self._nodes(place.file.fields.get("nodes", []), place)
        except FieldError as error:
            place.file.problems += error.under("nodes")
            return ()

    def _nodes(self, raws: list[Json], place: _Place) -> tuple[NodeSpec, ...]:
        ids = place.outer_ids | {str(raw.get("id")) for raw in raws if isinstance(raw, dict)}
        sources = ItemSources(self._project, place.file.path.parent, place.inputs, ids, self.row_notes)
        nodes, problems = [], []
        for index, raw in enumerate(raws):
            try:
                nodes.append(
                    self._node(raw, place._replace(keys=(*place.keys, index), outer_ids=ids), sources)
                )
            except FieldError as error:
                problems += error.under(index)
                # A broken file that is used many times over would be read as often.
                if len(problems) > MAX_PROBLEMS or error.key_path[-1:] == ("use",):
                    break
        raise_problems(problems)
        return tuple(nodes)

    def _node(self, raw: Json, place: _Place, sources: ItemSources) -> NodeSpec:
        members = partial(self._members, holder=raw, place=place)
        spec = parse_node(raw, source=partial(sources.items, node=raw), members=members)
        file, path = place.file, place.path + spec.id
        file.check_not_truncated((*place.keys, "task"), spec.task)
        file.check_not_truncated((*place.keys, "label"), spec.label)
        if str(raw.get("for_each")).lower().endswith(".xlsx"):  # `book.xlsx #Sheet`
            file.check_not_truncated((*place.keys, "for_each"), str(raw["for_each"]))
        for name, value in (spec.arguments or {}).items():
            file.check_not_truncated((*place.keys, "with", name), value if isinstance(value, str) else None)
        self.lines[path] = file.document.line_of(place.keys)
        self.lines |= {f"{path}/{key}": file.document.line_of((*place.keys, key)) for key in raw}
        if len(place.using) > 1:
            self.files[path] = str(file.path)
            self._used_nodes += 1
            self._used_items += len(spec.for_each) if isinstance(spec.for_each, tuple) else 0
        if spec.use is None:
            return spec
        try:
            return spec.model_copy(update={"used": self._used(spec.use, spec, place)})
        except InputError as error:
            raise FieldError(("use",), str(error)) from None

    def _members(self, value: Json, holder: Mapping[str, Json], place: _Place) -> tuple[NodeSpec, ...]:
        given = holder.get("with")
        around = _with_late_values(place.inputs, holder.get("for_each"), holder.get("repeat"))
        inside = place._replace(
            keys=(*place.keys, "nodes"),
            inputs=around | _known(given if isinstance(given, dict) else {}, around),
            path=f"{place.path}{holder.get('id')}.",
            depth=place.depth + 1,
        )
        return self._nodes(check_nesting(value, inside.depth), inside)

    def _used(self, name: str, spec: NodeSpec, place: _Place) -> UsedGraph:
        path = self._locate(name, place.file.path.parent)
        if path.resolve() in place.using:
            ring = [*place.using[place.using.index(path.resolve()) :], path]
            names = " → ".join(each.name for each in ring)
            raise InputError(
                mark("a graph cannot use itself: {names}. For a loop, use `repeat`.", names=names)
            )
        if place.depth >= MAX_DEPTH:
            raise InputError(
                mark(
                    "graphs can be nested {max_depth} deep, and this is deeper. Flatten some.",
                    max_depth=MAX_DEPTH,
                )
            )
        file = self._document(path)
        declared = file.fields.get("inputs", {})
        around = _with_late_values(place.inputs, spec.for_each, spec.repeat)
        inputs = _with_late_values({}, None, spec.repeat) | declared | _known(spec.arguments or {}, around)
        using = (*place.using, path.resolve())
        inside = _Place(
            file, ("nodes",), inputs, f"{place.path}{spec.id}.", using=using, depth=place.depth + 1
        )
        nodes = self._file_nodes(inside)
        file.raise_problems()
        return UsedGraph(nodes=nodes, inputs=declared, deliver=file.fields.get("deliver"))

    def _document(self, path: Path) -> GraphDocument:
        if path not in self._documents:
            file = self._documents[path] = GraphDocument(path)
            if ignored := [f"`{key}`" for key in file.fields if key in Settings.model_fields]:
                self.notes[
                    f"{path.name} is used as a sub-graph, so its {listed(ignored, 9)} has no effect."
                ] = None
        self._used_characters += self._documents[path].size
        too_many = self._used_nodes > MAX_NODES or self._used_items > MAX_ITEMS
        if too_many or self._used_characters > MAX_USED_CHARACTERS:
            raise InputError(
                mark(
                    "the used graphs hold over {max_nodes:,} nodes, {max_items:,} items or "
                    "{max_used_characters:,} characters. To use one many times, give its node a "
                    "`for_each`.",
                    max_nodes=MAX_NODES,
                    max_items=MAX_ITEMS,
                    max_used_characters=MAX_USED_CHARACTERS,
                )
            )
        return self._documents[path]

    def _locate(self, name: str, folder: Path) -> Path:
        """Beside the file that uses it first, so that a folder of graphs works wherever it is."""
        if "{{" in name:
            raise InputError(
                mark("the graph is read before anything runs, so its name cannot hold a placeholder.")
            )
        try:
            if is_graph_name(name):
                paths = [folder / (name + suffix) for suffix in SUFFIXES]
            else:
                paths = [each / Path(name).expanduser() for each in (folder, self._project)]
            found = next((path for path in paths if not out_of_reach(path) and path.is_file()), None)
        except (OSError, ValueError, RuntimeError):
            raise InputError(mark("{name} is no path that can be read.", name=describe_value(name))) from None
        if found:
            refuse_unsafe_link(self._project, found.absolute())
            return found
        if is_graph_name(name):
            return find_graph(name, self._project).path
        require_reach(paths[-1])
        raise InputError(
            mark("there is no file {name} beside this graph or in the project.", name=describe_value(name))
        )


def _with_late_values(inputs: Mapping[str, Json], for_each: Json, repeat: Json) -> dict[str, Json]:
    values = dict(inputs)
    if for_each is not None:
        values["item"] = LATE
    if repeat is not None:
        values.setdefault("previous", LATE)
    return values


def _known(given: Mapping[str, Json], inputs: Mapping[str, Json]) -> dict[str, Json]:
    try:
        return known_arguments(given, inputs)
    except InputError:
        return dict.fromkeys(given, LATE)  # admission reports it
