"""The items of a `for_each`: how they are written, and the id that each one gets."""

import hashlib
import json
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Callable, Mapping, Sequence

from flowboard.domain.graph.fields import parse_object, parse_text
from flowboard.domain.graph.ids import id_problem, slug
from flowboard.domain.validation import FieldError, describe_value
from flowboard.domain.value import Json, Value

MAX_ITEMS = 100_000
_RESULT_PART = re.compile(r"(.+?)(?:\.((?:output|findings|gaps|conflicts)(?:\..+)?))?")
_NODE_PLACEHOLDER = re.compile(r"\{\{\s*nodes\.([^{}\s]+)\s*\}\}")


class Item(Value):
    id: str
    value: Json = None


class ItemsFrom(Value):
    """`for_each` over a list in another node's result, such as `output.files` or `findings`."""

    node: str
    path: str = "output"


class ItemsInInput(Value):
    """Inside a sub-graph: `for_each` over a list that it is given only while the run goes."""

    input: str


Items = tuple[Item, ...] | ItemsFrom | ItemsInInput


def items_from(text: str) -> ItemsFrom | None:
    """Read `scan`, `scan.output.files` or `{{ nodes.scan.output.files }}`."""
    placeholder = _NODE_PLACEHOLDER.fullmatch(text)
    parts = _RESULT_PART.fullmatch(placeholder[1] if placeholder else text)
    if parts is None or id_problem(parts[1]):
        return None
    return ItemsFrom(node=parts[1], path=parts[2] or "output")


def listed_items(values: list[Json]) -> tuple[Item, ...]:
    if len(values) > MAX_ITEMS:
        raise FieldError((), f"{len(values):,} items are over the limit of {MAX_ITEMS:,}. Split the list.")
    return items_of(values)


def node_items(text: str) -> Items:
    if source := items_from(text):
        return source
    raise FieldError((), f"{describe_value(text)} names no node. Give a list, or NODE.output.FIELD.")


def parse_items(value: Json, source: Callable[[str], Items] = node_items) -> Items:
    """A list, a map that names a node, or text for `source` to resolve."""
    if isinstance(value, list | tuple):
        return listed_items(list(value))
    if isinstance(value, Mapping):
        return parse_object(ItemsFrom, value)
    return source(parse_text(value).strip())


def own_id(value: Json) -> str | None:
    """The value of a row's `id` column, whose name may be in any letter case."""
    if isinstance(value, Mapping):
        for column, cell in value.items():
            if column.strip().casefold() == "id" and isinstance(cell, str | int | float):
                return str(cell).strip() or None
    return None


def _identity(value: Json) -> Json:
    if isinstance(value, Mapping) and len(value) == 1:
        return next(iter(value.values()))
    return own_id(value) or value


def _name(identity: Json) -> str:
    if isinstance(identity, Mapping | list):
        cells = identity.values() if isinstance(identity, Mapping) else identity
        return next((slug(str(cell)) for cell in cells if isinstance(cell, str | int) and cell != ""), "")
    return slug(str(identity))


def _digest(value: Json) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()


def _folded(item_id: str) -> str:
    """The id as a file system that ignores case and Unicode form compares it."""
    return unicodedata.normalize("NFD", item_id).casefold()


def _wanted_id(identity: Json) -> str:
    name = _name(identity)
    if not isinstance(identity, Mapping | list) and name and name == str(identity):
        return name
    return f"{name or 'item'}-{_digest(identity)[:6]}"


def items_of(values: Sequence[Json], identity: Callable[[Json], Json] = _identity) -> tuple[Item, ...]:
    """An item's id comes from its value and not its position, so it survives edits to the list."""
    wanted = [_wanted_id(identity(value)) for value in values]
    by_id: dict[str, list[int]] = defaultdict(list)
    for position, item_id in enumerate(wanted):
        by_id[_folded(item_id)].append(position)
    for positions in (group for group in by_id.values() if len(group) > 1):
        digests = [_digest(values[position]) for position in positions]
        if len(set(digests)) > 1:
            for position, digest in zip(positions, digests, strict=True):
                wanted[position] += f"-{digest[:8]}"
    return tuple(Item(id=each, value=value) for each, value in zip(_numbered(wanted), values, strict=True))


def _numbered(wanted: Sequence[str]) -> list[str]:
    """Repeats of one value get `-2`, `-3` and so on, skipping ids that other values have."""
    taken = set(map(_folded, wanted))
    seen: Counter[str] = Counter()
    unique = []
    for base in wanted:
        key = _folded(base)
        seen[key] += 1
        while seen[key] > 1 and f"{key}-{seen[key]}" in taken:
            seen[key] += 1
        unique.append(base if seen[key] == 1 else f"{base}-{seen[key]}")
    return unique
