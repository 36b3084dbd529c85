"""The ids of nodes and of items. Both become file names."""

import hashlib
import json
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Callable, Mapping, Sequence

from flowboard.domain.graph.spec import Item
from flowboard.domain.value import Json

MAX_ID_BYTES = 120
_MAX_SLUG_BYTES = 48


def _is_id_character(character: str) -> bool:
    return character in "_-." or unicodedata.category(character)[0] in "LMN"


def slug(text: str) -> str:
    kept = "".join(each if _is_id_character(each) else "-" for each in text[:200])
    tidy = re.sub(r"[-.]{2,}", "-", kept).strip("-.")
    return tidy.encode()[:_MAX_SLUG_BYTES].decode(errors="ignore").strip("-.")


def id_problem(text: str) -> str | None:
    """Why this cannot be a node's id, if it cannot."""
    if not all(map(_is_id_character, text)):
        return "an id has only letters, digits, '_', '-' and '.'"
    if not text or text[0] in "-." or text.endswith(".") or ".." in text:
        return "an id cannot be empty, begin with '-' or '.', end with '.' or hold '..'"
    if len(text.encode()) > MAX_ID_BYTES:
        return f"an id has at most {MAX_ID_BYTES} bytes"
    return None


def own_id(value: Json) -> str | None:
    """What a row holds in its `id` column, in whatever case that is spelled."""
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
    """As a file system that ignores case and Unicode form sees it."""
    return unicodedata.normalize("NFD", item_id).casefold()


def _wanted_id(identity: Json) -> str:
    name = _name(identity)
    if not isinstance(identity, Mapping | list) and name and name == str(identity):
        return name
    return f"{name or 'item'}-{_digest(identity)[:6]}"


def items_of(values: Sequence[Json], identity: Callable[[Json], Json] = _identity) -> tuple[Item, ...]:
    """An item's id comes from its value and not its position, so it outlasts edits to the list."""
    wanted = [_wanted_id(identity(value)) for value in values]
    rivals: dict[str, list[int]] = defaultdict(list)
    for position, item_id in enumerate(wanted):
        rivals[_folded(item_id)].append(position)
    for positions in (group for group in rivals.values() if len(group) > 1):
        digests = [_digest(values[position]) for position in positions]
        if len(set(digests)) > 1:
            for position, digest in zip(positions, digests, strict=True):
                wanted[position] += f"-{digest[:8]}"
    return tuple(Item(id=each, value=value) for each, value in zip(_numbered(wanted), values, strict=True))


def _numbered(wanted: Sequence[str]) -> list[str]:
    """Repeats of one value get `-2`, `-3` and so on, passing over ids that other values have."""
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
