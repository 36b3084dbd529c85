"""Plain data built from a parser's events, so that size limits apply before the whole file is parsed."""

import math
from dataclasses import dataclass, field
from typing import NamedTuple

from flowboard.domain.errors import InputError
from flowboard.domain.validation import KeyPath
from flowboard.domain.value import Json
from flowboard.i18n import mark

MAX_DEPTH = 40
# The size of a document with its aliases expanded. Each value counts as `_VALUE_WEIGHT` characters of text.
MAX_WEIGHT = 48_000_000
_VALUE_WEIGHT = 64
_MERGE = "<<"


@dataclass
class Document:
    data: Json = None
    lines: dict[KeyPath, int] = field(default_factory=dict)  # of each key and list entry

    def line_of(self, path: KeyPath) -> int:
        """The line of this key, or of its nearest ancestor that has one."""
        while path and path not in self.lines:
            path = path[:-1]
        return self.lines.get(path, 1)


class _Anchored(NamedTuple):
    value: Json
    weight: int
    height: int


@dataclass
class _Open:
    value: dict[str, Json] | list[Json]
    path: KeyPath
    anchor: str | None
    weight_before: int
    key: str | None = None
    height: int = 1


class Builder:
    def __init__(self, file: object) -> None:
        self.document = Document()
        self.line = 1  # of the current event
        self._file = file
        self._open: list[_Open] = []
        self._anchors: dict[str, _Anchored] = {}
        self._weight = 0

    @property
    def wants_key(self) -> bool:
        return bool(self._open) and isinstance(self._open[-1].value, dict) and self._open[-1].key is None

    @property
    def path(self) -> KeyPath:
        """Where the next value goes."""
        if not self._open:
            return ()
        inner = self._open[-1]
        return (*inner.path, len(inner.value) if inner.key is None else inner.key)

    def error(self, message: str) -> InputError:
        return InputError(message, file=self._file, line=self.line)

    def scalar(self, value: Json, anchor: str | None = None) -> None:
        if isinstance(value, float) and not math.isfinite(value):
            raise self.error(
                mark("{value} is not a valid JSON number. Write null, or put it in quotes.", value=value)
            )
        weight = _VALUE_WEIGHT + (len(value) if isinstance(value, str) else 0)
        self._weigh(weight, 0)
        if anchor:
            self._anchors[anchor] = _Anchored(value, weight, 0)
        if self.wants_key:
            self._key(value)
        elif self._open or value is not None:  # a stray `---` begins an empty document
            self._begin_value()
            self._put(value, 0)

    def open(self, empty: dict[str, Json] | list[Json], anchor: str | None = None) -> None:
        self._begin_value()
        self._weigh(_VALUE_WEIGHT, 1)
        self._open.append(_Open(empty, self.path, anchor, self._weight - _VALUE_WEIGHT))

    def close(self) -> None:
        done = self._open.pop()
        value = self._merged(done.value) if isinstance(done.value, dict) else done.value
        if done.anchor:
            self._anchors[done.anchor] = _Anchored(value, self._weight - done.weight_before, done.height)
        self._put(value, done.height)

    def alias(self, anchor: str) -> None:
        if anchor not in self._anchors:
            raise self.error(
                mark(
                    "no anchor &{anchor} is complete above here. If this is text, put it in quotes.",
                    anchor=anchor,
                )
            )
        value, weight, height = self._anchors[anchor]
        self._begin_value()
        self._weigh(weight, height)
        self._put(value, height)

    def _weigh(self, weight: int, height: int) -> None:
        self._weight += weight
        if self._weight > MAX_WEIGHT:
            raise self.error(mark("this file is too large, counting each alias in full. Split it."))
        if len(self._open) + height > MAX_DEPTH:
            raise self.error(
                mark("this nests more than {max_depth} levels deep. Flatten it.", max_depth=MAX_DEPTH)
            )

    def _key(self, key: str) -> None:
        inner = self._open[-1]
        inner.key = key
        if key in inner.value:
            first = self.document.lines[self.path]
            raise self.error(
                mark(
                    "the key '{key}' is already on line {first}. Remove one, or begin a new entry.",
                    key=key,
                    first=first,
                )
            )
        self.document.lines[self.path] = self.line

    def _begin_value(self) -> None:
        if self.wants_key:
            raise self.error(
                mark('YAML reads an unquoted {{ name }} as a map. Put it in quotes: "{{ name }}".')
            )
        if not self._open and self.document.data is not None:
            raise self.error(mark("a second document begins here. Remove the --- above it."))
        self.document.lines.setdefault(self.path, self.line)

    def _put(self, value: Json, height: int) -> None:
        if not self._open:
            self.document.data = value
            return
        inner = self._open[-1]
        inner.height = max(inner.height, height + 1)
        if isinstance(inner.value, list):
            inner.value.append(value)
        else:
            inner.value[str(inner.key)], inner.key = value, None

    def _merged(self, own: dict[str, Json]) -> dict[str, Json]:
        if _MERGE not in own:
            return own
        bases = own.pop(_MERGE)
        for base in bases if isinstance(bases, list) else [bases]:
            if not isinstance(base, dict):
                raise self.error(mark("<< takes the alias of a map, or a list of them."))
            own.update({key: value for key, value in base.items() if key not in own})
        return own
