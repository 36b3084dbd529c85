"""The YAML between a Markdown file's two `---` lines, read as people write it and edited line by line."""

import json
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from flowboard.config.parsing.yaml_text import load_yaml, parse_yaml, unix_lines
from flowboard.domain.errors import InputError
from flowboard.domain.value import Json

MAX_BYTES = 256 << 10
_MAX_LINES = 2000
_KEY = re.compile(r"""(["']?)([^\W\d][\w.-]*)\1[ \t]*:""")
_PLAIN = re.compile(r"[^\W\d][\w ./:@+-]*")
_BLOCK = re.compile(r"[|>][-+\d]*(\s|$)")
_INVISIBLE = re.compile(r"\x1b\[[\d;]*m|[\x00-\x08\x0e-\x1f\u200b-\u200f\u2060\ufeff]")
_FIRST_LINE = re.compile(r"\s*---[ \t]*\n")
_LAST_LINE = re.compile(r"^---[ \t]*(?:\n|\Z)", re.MULTILINE)


def folded(key: str) -> str:
    """`max_turns`, `max-turns` and `maxTurns` are one key."""
    return re.sub(r"[-_]", "", key).lower()


class _Entry(NamedTuple):
    key: str
    start: int
    end: int


@dataclass(frozen=True)
class Markdown:
    path: Path
    lines: list[str]  # of the front matter
    first_line: int
    body: str
    is_setting: Callable[[str], bool]  # whether a line that starts with this word ends a description

    def fields(self) -> dict[str, tuple[Json, int]]:
        """Each value and its line, by key as written."""
        lines = list(self.lines)
        for key, start, end in self._entries():
            if folded(key) == "description" and (prose := _prose(lines[start:end])):
                lines[start:end] = [f"{key}: {_quoted(prose)}", *[""] * (end - start - 1)]
        document = parse_yaml("\n".join(lines), self.path, self.first_line)
        if not isinstance(document.data, dict | None):
            message = "the front matter should be lines of `key: value`."
            raise InputError(message, file=self.path, line=self.first_line)
        data = document.data or {}
        return {key: (value, document.line_of((key,)) or self.first_line) for key, value in data.items()}

    def edited(self, changes: Mapping[str, Json], body: str | None, same: Callable[[str], str]) -> str:
        """The file with only these keys changed; None removes one. `same` maps a key's spellings to one."""
        lines, left = list(self.lines), {same(key): (key, value) for key, value in changes.items()}
        for key, start, end in reversed(self._entries()):
            if same(key) in left:
                lines[start:end] = _rewritten(key, left.pop(same(key))[1], lines[start:end])
        lines += [f"{key}: {_yaml(value)}" for key, value in left.values() if value is not None]
        rest = self.body if body is None else f"\n{body.strip()}\n"
        return "\n".join(["---", *lines, "---", rest])

    def _entries(self) -> list[_Entry]:
        """Descriptions hold examples, whose unindented lines look like keys and are not."""
        starts: list[tuple[str, int]] = []
        in_description = False
        unindented = False  # the description continues on unindented lines
        for number, line in enumerate(self.lines):
            match = _KEY.match(line)
            key = match[2] if match else None
            if key and not (in_description and unindented and not self.is_setting(key)):
                starts.append((key, number))
                in_description = folded(key) == "description"
                unindented = "<example>" in line and "</ex" not in line
            elif in_description:
                self._refuse_hidden_setting(number, self.lines[starts[-1][1]], unindented)
                unindented = unindented or bool(line[:1].strip(" #"))
        ends = [number for _, number in starts[1:]] + [len(self.lines)]
        return [
            _Entry(key, start, self._trimmed(start, end))
            for (key, start), end in zip(starts, ends, strict=False)
        ]

    def _refuse_hidden_setting(self, number: int, opening: str, unindented: bool) -> None:
        """A mistyped `tools:` below a description would become part of it, and so limit nothing."""
        line = _INVISIBLE.sub("", self.lines[number])
        in_block = line[:1].isspace() and _BLOCK.match(opening.partition(":")[2].strip())
        typo = re.match(r"\s*([\w-]+)\s*[:：=]", line)
        if not typo and not unindented:
            typo = re.match(r"([a-z][\w-]*) ", line)
        if typo and not in_block and self.is_setting(typo[1]):
            message = f"begin the line with `{typo[1]}: ` and an ASCII colon, or quote the description."
            raise InputError(message, file=self.path, line=self.first_line + number)

    def _trimmed(self, start: int, end: int) -> int:
        """Blank lines and comments after a value belong to what follows."""
        while end > start + 1 and (not self.lines[end - 1].strip() or self.lines[end - 1].startswith("#")):
            end -= 1
        return end


def split(text: str, path: Path, is_setting: Callable[[str], bool]) -> Markdown:
    text = unix_lines(text)
    opening = _FIRST_LINE.match(text)
    if not opening:
        raise InputError("it should begin with a line of `---`, then its settings.", file=path, line=1)
    first_line = opening[0].count("\n") + 1
    closing = _LAST_LINE.search(text, opening.end())
    if not closing:
        raise InputError(
            "this `---` has no second `---` to end the settings.", file=path, line=first_line - 1
        )
    lines = text[opening.end() : closing.start()].split("\n")[:-1]
    if len(lines) > _MAX_LINES:
        raise InputError(f"the front matter is over {_MAX_LINES} lines long.", file=path, line=first_line)
    return Markdown(path, lines, first_line, text[closing.end() :], is_setting)


def _prose(lines: list[str]) -> str | None:
    """The full text of an unquoted description. YAML would stop at its first ` #` and refuse a `: `."""
    parts = [lines[0].partition(":")[2], *(line for line in lines[1:] if not line.startswith("#"))]
    text = "\n".join(part.strip() for part in parts).strip()
    if _BLOCK.match(text):
        return None
    if text[:1] in "\"'":
        try:
            load_yaml("\n".join(lines), None)
        except InputError:
            return text
        return None
    return text if any(line[:1].strip() for line in lines[1:]) else " ".join(text.split("\n"))


def _quoted(text: str) -> str:
    escaped = json.dumps(text, ensure_ascii=False)
    return re.sub(
        r"[\x7f-\x9f\u2028\u2029\ufeff\ufffe\uffff]", lambda match: f"\\u{ord(match[0]):04x}", escaped
    )


def _yaml(value: Json) -> str:
    if isinstance(value, list):
        # A comma string is the one form of list that every reader of these files takes.
        simple = value and all(isinstance(item, str) and _yaml(item) == item for item in value)
        return ", ".join(value) if simple else json.dumps(value, ensure_ascii=False)
    if not isinstance(value, str):
        return json.dumps(value, ensure_ascii=False)
    plain = _PLAIN.fullmatch(value) and ": " not in value and value[-1] not in ": "
    return value if plain and value.lower() not in ("true", "false", "null") else _quoted(value)


def _rewritten(key: str, value: Json, old: list[str]) -> list[str]:
    """The entry with its new value, and the comments that it had."""
    prose = folded(key) == "description"
    comments = [line.strip() for line in old[1:] if (line if prose else line.lstrip()).startswith("#")]
    beside = None if prose else re.search(r"""[ \t]#[^"']*$""", old[0])
    if value is None:
        return comments
    return [*comments, f"{key}: {_yaml(value)}{' ' + beside[0] if beside else ''}"]
