"""Works out which file or commit, and which line of it, each line of git's output shows."""

import codecs
import os
import re
from collections.abc import Iterator
from pathlib import Path

from flowboard.worker.tools.quotable import ShownLine, Subject

_HUNK = re.compile(r"@@+ ((?:-\d+(?:,\d+)? )+)\+(\d+)")
_COMMIT = re.compile(r"commit ([0-9a-f]{40,})")
_LOG_ENTRY = re.compile(r"([0-9a-f]{4,}) \d{4}-\d\d-\d\d .*?: (.*)")
_BLAMED = re.compile(r".*? \d{4}-\d\d-\d\d +(\d+)\) (.*)")
_SHORT = 7  # digits of a commit's hash
_IN_MESSAGE = "of the commit message"


def at(commit: str) -> str:
    return f"at {commit[:_SHORT]}"


def diff_versions(revision: str, staged: bool) -> tuple[str, str]:
    """The old and the new side of `git diff`. `revision` is empty, a commit's hash or a range of two."""
    left, dots, right = revision.partition("..." if "..." in revision else "..")
    if dots == "...":
        return f"at the merge base of {left[:_SHORT]} and {right[:_SHORT]}", at(right)
    if dots:
        return at(left), at(right)
    new = "as staged" if staged else "after the uncommitted change"
    if left:
        return at(left), new
    return ("before the staged change" if staged else "before the uncommitted change"), new


def file_lines(text: str, path: Path, version: str) -> Iterator[ShownLine]:
    for number, line in enumerate(text.split("\n"), 1):
        yield ShownLine(path, number, line, version)


def output_lines(text: str, command: str) -> Iterator[ShownLine]:
    """The output as it is, under the name of its command."""
    for number, line in enumerate(text.split("\n"), 1):
        yield ShownLine(Subject(f"git {command}"), number, line, "of the output")


def blamed_lines(text: str, path: Path, version: str) -> Iterator[ShownLine]:
    for found in filter(None, map(_BLAMED.fullmatch, text.split("\n"))):
        yield ShownLine(path, int(found[1]), found[2], version)


def log_subjects(text: str) -> Iterator[ShownLine]:
    for found in filter(None, map(_LOG_ENTRY.fullmatch, text.split("\n"))):
        yield ShownLine(_commit(found[1]), 1, found[2], _IN_MESSAGE)


def _commit(digits: str) -> Subject:
    hashes = dict.fromkeys(digits[:length] for length in (*range(_SHORT, 13), len(digits)))
    return Subject(f"commit {digits[:_SHORT]}", (*hashes, *(f"commit {each}" for each in hashes)))


def commit_messages(text: str) -> Iterator[ShownLine]:
    """From `git show`, where each commit has a header, an empty line and its indented message."""
    lines = iter(text.split("\n"))
    for found in filter(None, map(_COMMIT.match, lines)):
        commit = _commit(found[1])
        for number, line in enumerate(iter(lambda: next(lines, ""), ""), 2):
            yield ShownLine(commit, number, line, "of the commit's header")
        for number, line in enumerate(iter(lambda: next(lines, ""), ""), 1):
            yield ShownLine(commit, number, line.removeprefix("    "), _IN_MESSAGE)


def diff_lines(text: str, root: Path, old: str = "", new: str = "") -> Iterator[ShownLine]:
    """Both sides of each hunk. In `git show`, each commit's header replaces `old` and `new`."""
    old_path = new_path = root
    hunk: _Hunk | None = None
    for line in text.split("\n"):
        if hunk and line.startswith((" ", "+", "-", "\\")):
            yield from hunk.read(line)
            continue
        hunk = None
        if commit := _COMMIT.match(line):
            old, new = f"before {commit[1][:_SHORT]}", at(commit[1])
        elif line.startswith("--- "):
            old_path = root / _file_name(line)
        elif line.startswith("+++ "):
            new_path = root / _file_name(line)
        elif header := _HUNK.match(line):
            starts = map(int, re.findall(r"-(\d+)", header[1]))
            parents = [ShownLine(old_path, start, "", old) for start in starts]
            hunk = _Hunk(parents, ShownLine(new_path, int(header[2]), "", new))


def _file_name(header: str) -> str:
    name = header[4:].removesuffix("\t")
    if name.startswith('"'):  # quoted as in C, with bytes in octal
        escaped = name[1:-1].encode("utf-8", "replace")
        name = os.fsdecode(codecs.decode(escaped, "unicode_escape").encode("latin-1"))
    return name[2:]


class _Hunk:
    """Holds the next line of each side. A merge has several old sides, each with a column of markers."""

    def __init__(self, parents: list[ShownLine], result: ShownLine) -> None:
        if len(parents) > 1:
            parents = [
                each._replace(version=f"{each.version}, in parent {number}")
                for number, each in enumerate(parents, 1)
            ]
        self._sides = [result, *parents]

    def read(self, line: str) -> Iterator[ShownLine]:
        if line.startswith("\\"):  # No newline at end of file
            return
        width = len(self._sides) - 1
        markers, text = line[:width], line[width:]
        removed = "-" in markers
        present = "-" if removed else " "
        on_side = [not removed, *(marker == present for marker in markers)]
        for position, has_line in enumerate(on_side):
            if has_line:
                side = self._sides[position]
                self._sides[position] = side._replace(number=side.number + 1)
                yield side._replace(text=text)
