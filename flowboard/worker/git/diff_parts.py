"""Splits a diff into parts small enough for one reviewer: whole files where they fit, or else hunks."""

import re
from collections.abc import Iterable, Iterator, Sequence

from flowboard.domain.errors import InputError
from flowboard.domain.value import Json
from flowboard.worker.git.frozen_diff import FileDiff

PART_SIZE = 32_000  # characters
MAX_PARTS = 100
_MAX_LINE = 1_000
_HUNK = re.compile(r"@@ -(\d+)(?:,\d+)? \+(\d+)(?:,\d+)? @@")


def parts_of(files: Sequence[FileDiff], size: int = PART_SIZE) -> list[dict[str, Json]]:
    pieces = [(file.path, piece) for file in files for piece in _pieces(file.patch, size)]
    groups = [pieces[span] for span in _packed([len(text) for _, text in pieces], size)]
    if len(groups) > MAX_PARTS:
        raise InputError(
            f"this change makes {len(groups):,} parts, and a review holds {MAX_PARTS}. "
            "Name the folders to review, or list generated files in .gitignore."
        )
    return [_part(number, group) for number, group in enumerate(groups, 1)]


def has_cut_lines(patch: str) -> bool:
    """Whether the change adds a line that is too long to be shown whole."""
    return re.search(rf"(?m)^\+[^\r\n]{{{_MAX_LINE}}}", patch) is not None


def _part(number: int, pieces: list[tuple[str, str]]) -> dict[str, Json]:
    paths = list(dict.fromkeys(path for path, _ in pieces))
    label = paths[0]
    if len(paths) > 1:
        label += f" and {len(paths) - 1} more"
    return {"id": number, "label": label, "files": paths, "diff": "".join(text for _, text in pieces)}


def _packed(lengths: Sequence[int], size: int) -> Iterator[slice]:
    start = used = 0
    for position, length in enumerate(lengths):
        if used and used + length > size:
            yield slice(start, position)
            start, used = position, 0
        used += length
    if lengths:
        yield slice(start, None)


def _pieces(patch: str, size: int) -> list[str]:
    """Each piece repeats the file's header."""
    patch = re.sub(rf"(?m)^(.{{{_MAX_LINE}}}).+$", r"\1 [line cut]", patch.replace("\r\n", "\n"))
    if len(patch) <= size:
        return [patch]
    header, *hunks = re.split(r"(?m)^(?=@@ )", patch)
    room = size - len(header)
    hunks = [piece for hunk in hunks for piece in ([hunk] if len(hunk) <= room else _split(hunk, room))]
    return [header + "".join(hunks[span]) for span in _packed(list(map(len, hunks)), room)]


def _split(hunk: str, room: int) -> Iterable[str]:
    """Smaller hunks, each with the correct line numbers in its header."""
    heading, *lines = re.findall(r"[^\n]*\n", hunk)
    found = _HUNK.match(heading)
    assert found is not None
    old, new = int(found[1]), int(found[2])
    for span in _packed(list(map(len, lines)), room - len(heading) - 20):
        before, after = (sum(line[0] in signs for line in lines[span]) for signs in (" -", " +"))
        yield f"@@ -{old},{before} +{new},{after} @@\n" + "".join(lines[span])
        old, new = old + before, new + after
