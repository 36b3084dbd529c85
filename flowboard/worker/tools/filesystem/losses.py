"""Refuses a write or an edit that would damage a file because the model saw only a view of it.

What `read` shows has line numbers and notices, hides keys, and replaces bytes that are not UTF-8.
"""

import re
from statistics import median_low

from flowboard.config.secrets import REDACTED, redact
from flowboard.domain.snapshot import Snapshot
from flowboard.domain.words import one_line
from flowboard.worker.context import ToolError
from flowboard.worker.git.hidden_text import UTF16_MARKS

_NUMBER_COLUMNS = re.compile(r"(?: *\d+\t)*")
_NOTICE = re.compile(
    r"\[(?:Lines \d+-\d+ of \d+\.|Line \d+ has [\d,]+ characters\.|Cut to [\d,]+ of [\d,]+ characters\."
    r"|[\d,]+ bytes left out|\ufffd stands for bytes).*\]"
)
_ISO_2022_SHIFT = re.compile(rb"\x1b\$[@AB()]")
_UNDECODED = re.compile("[\udc80-\udcff]")
_CONVERT = "Convert the file first, as with iconv, if its encoding may change."
_AS_IS = "If the file must really hold this, set `verbatim`."


def decoded(name: str, data: bytes) -> str:
    """A file's text, with any bytes that are not UTF-8 preserved. Requires that ASCII means ASCII in it."""
    if data.startswith(UTF16_MARKS) or b"\0" in data[:8000]:
        cause = "is UTF-16, UTF-32 or binary"
    elif _ISO_2022_SHIFT.search(data):
        cause = "has the escape sequences of an ISO-2022 encoding"
    else:
        return data.decode("utf-8", "surrogateescape")
    raise ToolError(f"{name} {cause}, and this tool writes UTF-8. {_CONVERT} To replace it, delete it first.")


def has_other_encoding(text: str) -> bool:
    return _UNDECODED.search(text) is not None


def require_same_encoding(name: str, before: str, new: str) -> None:
    if new.isascii() or not has_other_encoding(before):
        return
    if "\ufffd" in new:
        cause = "\ufffd only stands for its bytes, which would be lost"
    else:
        cause = "text that is not ASCII would be written in another encoding than the file's"
    raise ToolError(f"{name} is not UTF-8: {cause}. Use edit on its ASCII text only. {_CONVERT}")


def require_keys_kept(name: str, before: str, after: str, snapshot: Snapshot) -> None:
    if REDACTED in after and _count_keys(after, snapshot) < _count_keys(before, snapshot):
        raise ToolError(
            f"{name} holds a key that you see as {REDACTED}, and this would replace the key with those "
            "words. Use edit on the text before or after it."
        )


def _count_keys(text: str, snapshot: Snapshot) -> int:
    return redact(text, snapshot).count(REDACTED) - text.count(REDACTED)


def require_no_notice(label: str, before: str, new: str) -> None:
    for line in new.splitlines():
        if _NOTICE.fullmatch(line.strip()) and line.strip() not in before:
            raise ToolError(
                f"{label} has a tool's notice, so it may be only a part of the text: {one_line(line, 100)} "
                f"Leave the notice out, and use edit to change part of a file. {_AS_IS}"
            )


def require_no_line_numbers(label: str, before: str, new: str) -> None:
    """A table whose rows start with numbers may get more such rows, but no further column of numbers."""
    numbered = [line for line in new.splitlines() if _number_columns(line)]
    if not numbered:
        return
    lines = before.splitlines()
    known = set(lines)
    usual = median_low(map(_number_columns, lines[-1000:] or [""]))
    for line in numbered:
        if line not in known and _number_columns(line) > usual:
            raise ToolError(
                f"{label} has a line that starts with a number and a tab, as read shows lines: "
                f"'{one_line(line, 60)}'. Leave out the line numbers. {_AS_IS}"
            )


def _number_columns(line: str) -> int:
    found = _NUMBER_COLUMNS.match(line)
    return found[0].count("\t") if found else 0
