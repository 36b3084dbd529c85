"""Validates what is inside new sub-graphs and loops, with the rules that hold for any node."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, NamedTuple

from flowboard.domain.errors import InputError
from flowboard.domain.graph.ids import MAX_NESTED_ID_BYTES
from flowboard.domain.graph.items import Item, ItemsInInput
from flowboard.domain.graph.spec import MAX_DEPTH, NodeSpec
from flowboard.domain.graph.templates import OUTCOME_PARTS, fill_value, lookup, placeholders_in
from flowboard.domain.messages.message import Message, suggestion
from flowboard.domain.rules.conditions import condition_problems
from flowboard.domain.value import Json

if TYPE_CHECKING:
    from flowboard.domain.rules.admission import Admission

LATE = object()  # stands for a value that is known only while the run goes
_Problems = Iterator[tuple[str, str, Message]]  # the node's path, the key that is wrong, and why
# Makes the admission of these nodes alone, with these inputs.
Admit = Callable[[Sequence[NodeSpec], dict[str, Json]], "Admission"]


class Scope(NamedTuple):
    """What the nodes of one graph can name."""

    inputs: Mapping[str, Json]
    nodes: Mapping[str, NodeSpec]
    graphs: Collection[str] = ()  # the saved graphs that the run holds
    outer: tuple[str, ...] = ()  # those of `nodes` that the node around them waits for
    round_members: tuple[str, ...] | None = None  # what `previous` has
    path: str = ""
    id_bytes: int = 0  # of the longest prefix that the ids get
    depth: int = 0


def known_arguments(given: Mapping[str, Json], inputs: Mapping[str, Json]) -> dict[str, Json]:
    """The values of a `with`, as far as they are known before the run starts."""
    values = {}
    for name, value in given.items():
        sources = [inputs.get(path.partition(".")[0]) for path in placeholders_in(value)]
        is_late = any(source is None or source is LATE for source in sources)
        values[name] = LATE if is_late else fill_value(value, inputs)
    return values


def nested_problems(admit: Admit, spec: NodeSpec, scope: Scope) -> _Problems:
    """The problems of a node that holds a graph, and of all that is inside."""
    path = scope.path + spec.id
    own = list(_own_problems(spec, scope))
    yield from ((path, key, message) for key, message in own)
    if own or not spec.members:
        return
    for number, (position, item) in enumerate(_unlike_items(spec)):
        found = list(_instance_problems(admit, spec, scope, item))
        for node, key, message in found:
            if number and item:
                message = Message.of("in_item", position=position, item=item.id, problem=message)
            yield node, key, message
        if found:
            return


def _own_problems(spec: NodeSpec, scope: Scope) -> Iterator[tuple[str, Message]]:
    key = "use" if spec.use else "nodes"
    if not spec.members:
        yield key, Message.of("graph_unknown", graph=spec.use, hint=suggestion(spec.use or "", scope.graphs))
    if scope.depth >= MAX_DEPTH:
        yield key, Message.of("nested_too_deep", limit=MAX_DEPTH)
    names = [member.id for member in spec.members]
    if not names:
        return
    if spec.delivers and spec.delivers not in names:
        hint = suggestion(spec.delivers, names)
        yield "deliver", Message.of("member_unknown", key="deliver", node=spec.delivers, hint=hint)
    if spec.repeat and spec.repeat.until.node not in names:
        wrong = spec.repeat.until.node
        yield "repeat", Message.of("member_unknown", key="until", node=wrong, hint=suggestion(wrong, names))
    if spec.used:
        yield from _input_problems(spec, spec.used.inputs)


def _input_problems(spec: NodeSpec, declared: Mapping[str, Json]) -> Iterator[tuple[str, Message]]:
    given = spec.arguments or {}
    unknown = [name for name in given if name not in declared]
    for name in unknown:
        hint = suggestion(name, declared) or Message.of("graph_has_inputs", inputs=list(declared) or ["none"])
        yield "with", Message.of("input_unknown", graph=spec.use, name=name, hint=hint)
    missing = [name for name, default in declared.items() if default is None and given.get(name) is None]
    if missing and not unknown:
        key = "with" if given else "use"
        yield key, Message.of("input_missing", graph=spec.use, inputs=missing, first=missing[0])
    names_item = any(path.partition(".")[0] == "item" for path in placeholders_in(given))
    if spec.for_each is not None and not (names_item or missing or unknown):
        yield "for_each", Message.of("item_not_passed", graph=spec.use)


def _unlike_items(spec: NodeSpec) -> list[tuple[int, Item | None]]:
    """The first item of each shape, with its position: the others have the same fields."""
    if spec.for_each is None:
        return [(0, None)]
    if not isinstance(spec.for_each, tuple) or not spec.for_each:
        return [(0, Item(id="1", value=LATE))]
    found: dict[object, tuple[int, Item | None]] = {}
    for position, item in enumerate(spec.for_each, 1):
        found.setdefault(_shape(item.value), (position, item))
    return list(found.values())


def _shape(value: Json) -> object:
    if isinstance(value, Mapping):
        return frozenset((key, _shape(each)) for key, each in value.items())
    return tuple(map(_shape, value)) if isinstance(value, list) else None


def _instance_problems(admit: Admit, spec: NodeSpec, scope: Scope, item: Item | None) -> _Problems:
    path = scope.path + spec.id
    if item:
        scope = scope._replace(inputs={**scope.inputs, "item": item.value})
    if spec.repeat:
        scope = scope._replace(round_members=tuple(member.id for member in spec.members))
    try:
        _check_arguments(spec, scope)
        inner = _inside(spec, scope)
    except InputError as error:
        yield path, "with", Message(reason=error.message)
        return
    found = list(_member_problems(admit, spec.members, inner))
    yield from found
    if spec.repeat and not found:
        until = spec.repeat.until
        yield from ((path, "repeat", each) for each in condition_problems(until, inner.nodes[until.node]))


def _check_arguments(spec: NodeSpec, scope: Scope) -> None:
    paths = placeholders_in(spec.arguments)
    visible = (*spec.dependencies, *scope.outer)
    values = _stand_ins(paths, scope)
    for path in paths:
        if path.partition(".")[0] != "nodes":
            lookup(path, values)
        elif not any(_names(path, "nodes", name) for name in visible):
            raise InputError(f"{{{{ {path} }}}} must name a node that is in `needs`.")


def _names(path: str, root: str, name: str) -> bool:
    return f"{path}.".startswith(f"{root}.{name}.")


def _stand_ins(paths: Sequence[str], scope: Scope) -> dict[str, Json]:
    """The inputs, with a value for each of these placeholders that cannot be known yet."""
    values = {name: value for name, value in scope.inputs.items() if value is not LATE}
    for path in paths:
        root = path.partition(".")[0]
        if root == "previous" and root not in scope.inputs:
            _check_previous(path, scope.round_members)
            values[path] = "0"
        elif scope.inputs.get(root) is LATE:
            values[path] = "0"
    return values


def _check_previous(path: str, members: tuple[str, ...] | None) -> None:
    if members is None:
        raise InputError(f"{{{{ {path} }}}} is the round before, so it belongs inside a `repeat`.")
    wanted = [f"{name}.{part}" for name in members for part in OUTCOME_PARTS] + list(members)
    is_whole = path == "previous" or path.removeprefix("previous.") in members
    if not is_whole and not any(_names(path, "previous", each) for each in wanted[: -len(members)]):
        hint = suggestion(path.removeprefix("previous."), wanted)
        advice = hint.text if hint else f"Write previous.NODE.PART, with one of {', '.join(OUTCOME_PARTS)}."
        raise InputError(f"{{{{ {path} }}}} names nothing in the round before. {advice}")


def _inside(spec: NodeSpec, scope: Scope) -> Scope:
    members = {member.id: member for member in spec.members}
    around = () if spec.used else (*spec.dependencies, *scope.outer)
    outer = {name: scope.nodes[name] for name in around if name in scope.nodes and name not in members}
    # Their own needs are names of another graph.
    alone = {"needs": (), "when": None, "for_each": None, "replaces": None, "continues": None}
    given = spec.used.inputs if spec.used else scope.inputs
    items = spec.for_each if isinstance(spec.for_each, tuple) else ()
    item_bytes = max((len(item.id.encode()) + 1 for item in items), default=0)
    round_bytes = len(str(spec.repeat.max)) + 1 if spec.repeat else 0
    return Scope(
        inputs={**given, **known_arguments(spec.arguments or {}, scope.inputs)},
        nodes={name: each.model_copy(update=alone) for name, each in outer.items()} | members,
        graphs=scope.graphs,
        outer=tuple(outer),
        round_members=scope.round_members if spec.repeat or not spec.used else None,
        path=f"{scope.path}{spec.id}.",
        id_bytes=scope.id_bytes + len(spec.id.encode()) + 1 + item_bytes + round_bytes,
        depth=scope.depth + 1,
    )


def _member_problems(admit: Admit, members: Sequence[NodeSpec], scope: Scope) -> _Problems:
    inputs: dict[str, Json] = {}
    paths_of = {member.id: _placeholders_of(member) for member in members}
    for member in members:
        try:
            inputs |= _stand_ins(paths_of[member.id], scope)
            if isinstance(member.for_each, ItemsInInput):
                lookup(member.for_each.input, inputs)
        except InputError as error:
            yield scope.path + member.id, _key_with_placeholder(member), Message(reason=error.message)
            return
    admission = admit(list(scope.nodes.values()), inputs)
    clean = True
    for member in members:
        paths = paths_of[member.id]
        named = [name for name in scope.outer if any(_names(path, "nodes", name) for path in paths)]
        found = list(admission.problems(member.model_copy(update={"needs": (*member.needs, *named)})))
        found += _placement_problems(member, scope)
        clean &= not found
        yield from ((scope.path + member.id, key, _with_remedy(each, scope)) for key, each in found)
        if member.executor == "graph" and not found:
            yield from nested_problems(admit, member, scope)
    if clean:
        for each in admission.cycle():
            yield scope.path + each.node, each.key, Message.stored(each.message, each.code, each.params)


def _placement_problems(member: NodeSpec, scope: Scope) -> Iterator[tuple[str, Message]]:
    if scope.id_bytes + len(member.id.encode()) > MAX_NESTED_ID_BYTES:
        yield "id", Message.of("nested_id_too_long", limit=MAX_NESTED_ID_BYTES)


def _with_remedy(message: Message, scope: Scope) -> Message:
    if message.code != "dependency_unknown":
        return message
    return Message.of("dependency_not_inside", problem=message, holder=scope.path.rstrip("."))


def _placeholders_of(spec: NodeSpec) -> list[str]:
    """Those of its own text. `with` is checked apart, since a loop's can name that loop's rounds."""
    texts = [value for value in vars(spec).values() if isinstance(value, str)]
    late_list = [spec.for_each.input] if isinstance(spec.for_each, ItemsInInput) else []
    paths = placeholders_in([texts, spec.check_command, list(spec.queries or ())])
    if spec.for_each is not None:  # its own item hides that of a node around it
        paths = [path for path in paths if path.partition(".")[0] != "item"]
    return paths + late_list


def _key_with_placeholder(spec: NodeSpec) -> str:
    keys = (key for key, value in vars(spec).items() if isinstance(value, str) and "{{" in value)
    return next(keys, "for_each" if spec.for_each is not None else "accept")
