"""Reading hand-written YAML and JSON, with size limits, line numbers and a remedy for each syntax error."""

import json
import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from flowboard.config.parsing.document import Builder, Document
from flowboard.domain.errors import InputError
from flowboard.domain.validation import KeyPath
from flowboard.domain.value import Json
from flowboard.i18n import mark

_JSON_REMEDY = mark("JSON has double quotes only, no comments, and no comma after the last entry.")
_MAX_JSON_MARKS = 2_000_000
_WORDS = {
    **dict.fromkeys(("", "~", "null", "Null", "NULL")),
    **dict.fromkeys(("true", "True", "TRUE"), True),
    **dict.fromkeys(("false", "False", "FALSE"), False),
}
_INTEGER = re.compile(r"[-+]?[0-9](?:_?[0-9]){0,30}")
_DECIMAL = re.compile(r"[-+]?(?:[0-9]{1,30}(?:\.[0-9]{0,30})?|\.[0-9]{1,30})(?:[eE][-+]?[0-9]{1,2})?")
_JSON_TOKEN = re.compile(r'"(?:[^"\\]++|\\.)*+"|[][{}\n]|[^][{}\s,:"]+')
_FENCED = re.compile(r"(\n*+)```\w*+(\n.*\n)```\s*+", re.DOTALL)
_WIDE_SPACE_AFTER_KEY = re.compile(r"[ -]*+\w+:[\xa0\u3000]")
_REMEDIES = (
    (r"^ *\t", mark("Indent with spaces, not tabs.")),
    (r"\xa0|\u3000", mark("This line has a no-break or full-width space. Type plain spaces.")),
    (r"(?:: |- )\s*\{\{", mark('Put a value that begins with {{ in quotes: "{{ name }}".')),
    (r"^[\s-]*\w+：", mark("Write an ASCII colon and a space after the key.")),
    (r": +[*@`%\[{'\"]", mark("Put the whole value in quotes, or write it as a | block.")),
    (r": .*:(?: |$)", mark("Put a value that holds ': ' in quotes, or write it as a | block.")),
    (r"", mark("Check the indentation and the quotes here and on the line above.")),
)


def read_bytes(path: Path, limit: int) -> bytes:
    try:
        with path.open("rb") as file:
            data = file.read(limit + 1)
    except OSError as error:
        raise InputError(
            mark("cannot read it: {strerror}. Check the path.", strerror=error.strerror), file=path
        ) from error
    if len(data) > limit:
        raise InputError(
            mark("it is over the limit of {limit:,} KB. Split it.", limit=limit // 1024), file=path
        )
    return data


def read_text(path: Path, limit: int) -> str:
    """A UTF-8 file of at most `limit` bytes. The BOM is dropped; line endings are kept."""
    data = read_bytes(path, limit)
    try:
        return data.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        message = mark("this is not UTF-8 text. Save it again as UTF-8 (in a spreadsheet, as 'CSV UTF-8').")
        raise InputError(message, file=path, line=data.count(b"\n", 0, error.start) + 1) from error


def unix_lines(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n")


def unfenced(text: str) -> str:
    """Drop the ``` lines around a file that was pasted from a chat. Line numbers do not change."""
    found = _FENCED.fullmatch(text)
    return found[1] + found[2] if found else text


def load_yaml(text: str, file: object, first_line: int = 1) -> Json:
    """Plain data. Keys are text, and so are `off`, `no` and dates. `first_line` is where `text` begins."""
    return parse_yaml(text, file, first_line).data


def parse_yaml(
    text: str, file: object, first_line: int = 1, as_spelled: Callable[[KeyPath], bool] = lambda path: False
) -> Document:
    """Where `as_spelled` is true, a number that would lose its spelling (007, 3.10) stays text."""
    from ruamel.yaml import YAML
    from ruamel.yaml.error import YAMLError

    def attempt(*, pure: bool) -> Document:
        events = YAML(typ="safe", pure=pure).parse(text)
        return _build(events, Builder(file), first_line, as_spelled)

    text = unix_lines(text)
    try:
        return attempt(pure=False)
    except (YAMLError, UnicodeError):
        pass  # The C parser is twelve times as fast, but refuses some of YAML 1.2, such as [mcp:docs].
    try:
        return attempt(pure=True)
    except (YAMLError, ValueError, OverflowError, AssertionError) as error:
        raise _syntax_error(error, text, file, first_line) from error


def _build(
    events: Iterator[Any], builder: Builder, first_line: int, as_spelled: Callable[[KeyPath], bool]
) -> Document:
    for event in events:
        kind = type(event).__name__
        if event.start_mark:
            builder.line = event.start_mark.line + first_line
        if kind in ("ScalarEvent", "MappingStartEvent", "SequenceStartEvent"):
            if event.tag and str(event.tag) != "tag:yaml.org,2002:str":
                raise builder.error(mark("YAML reads a leading ! as a tag. Put the whole value in quotes."))
            if kind != "ScalarEvent":
                builder.open({} if kind == "MappingStartEvent" else [], event.anchor)
            elif event.style or event.tag or builder.wants_key:
                builder.scalar(event.value, event.anchor)
            else:
                builder.scalar(_plain(event.value, as_spelled(builder.path)), event.anchor)
        elif kind in ("MappingEndEvent", "SequenceEndEvent"):
            builder.close()
        elif kind == "AliasEvent":
            builder.alias(event.anchor)
    return builder.document


def _plain(text: str, as_spelled: bool) -> Json:
    if text in _WORDS:
        return _WORDS[text]
    number: int | float
    if _INTEGER.fullmatch(text):
        number = int(text)
    elif _DECIMAL.fullmatch(text):
        number = float(text)
    else:
        return text
    if as_spelled and str(number) != text:
        return text
    return number


def _syntax_error(error: Exception, text: str, file: object, first_line: int) -> InputError:
    lines = text.split("\n")
    positions = (getattr(error, name, None) for name in ("problem_mark", "context_mark"))
    marks = [min(position.line, len(lines) - 1) for position in positions if position]
    if not marks:
        marks = [text.count("\n", 0, getattr(error, "position", 0))]
    problem = getattr(error, "problem", None) or str(error).partition("\n")[0]
    # For an unclosed quote or a key without its colon, the mistake is where that began.
    # ruamel.yaml has no error codes, so only its text tells these two from the rest.
    if "end of stream" in problem or "expected ':'" in problem:
        marks.reverse()
    line = marks[0]
    # A key with a wide space after its colon is read as text, and the parser only fails on the next line.
    if line > 0 and _WIDE_SPACE_AFTER_KEY.match(lines[line - 1]):
        line -= 1
    remedy = next(words for pattern, words in _REMEDIES if re.search(pattern, lines[line][:500]))
    return InputError(
        mark("this is not valid YAML: {problem}. {remedy}", problem=problem, remedy=remedy),
        file=file,
        line=line + first_line,
    )


def check_json_size(text: str, file: object) -> None:
    """Call this before parsing, since `[],` takes twenty times as much memory parsed as it does as text."""
    if sum(map(text.count, ",[{")) > _MAX_JSON_MARKS:
        raise InputError(mark("this JSON has too many values. Split it."), file=file)


def parse_json(text: str, file: object, first_line: int = 1) -> Document:
    """JSON under the same limits as YAML, with line numbers. A repeated key is an error."""
    builder = Builder(file)
    builder.line = first_line
    check_json_size(text, file)
    try:
        json.loads(text)
    except json.JSONDecodeError as error:
        message = mark(
            "this is not valid JSON: {msg} (column {colno}). {json_remedy}",
            msg=error.msg,
            colno=error.colno,
            json_remedy=_JSON_REMEDY,
        )
        raise InputError(message, file=file, line=error.lineno + first_line - 1) from error
    except (RecursionError, ValueError) as error:
        raise builder.error(
            mark("this JSON nests too deeply, or holds a number that is too long.")
        ) from error
    for match in _JSON_TOKEN.finditer(text):
        token = match[0]
        if token == "\n":
            builder.line += 1
        elif token in ("{", "["):
            builder.open({} if token == "{" else [])
        elif token in ("}", "]"):
            builder.close()
        else:
            builder.scalar(json.loads(token))
    return builder.document
