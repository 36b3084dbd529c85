"""Saves the lines that grep and git showed, so that an agent can quote them."""

import asyncio
import re
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from flowboard.config.secrets import redact
from flowboard.research.sources.documents import with_plain_line_ends
from flowboard.research.sources.shown import EXCERPTS, Excerpt, Lines, excerpt_text, pack, text_hash
from flowboard.worker.context import Context, ToolError
from flowboard.worker.tools.access import Access
from flowboard.worker.tools.sources import name_of

_COMPARED_BYTES = 16 << 20  # the most that one call reads to compare lines with the current files
_CUT_WORD = re.compile(r"(?<=^…)\w+|\b\w+(?=…$)", re.ASCII)


class Subject(NamedTuple):
    """A source that is not a file, such as a commit message."""

    name: str
    aliases: tuple[str, ...] = ()


class ShownLine(NamedTuple):
    source: Path | Subject
    number: int
    text: str
    version: str = ""  # see `Lines.version`


async def record_shown(context: Context, lines: Iterable[ShownLine]) -> None:
    """One call to the host, however many files there are. `lines` is consumed in a thread.

    It records no fact, because seeing a few lines of a file is not opening it.
    """
    excerpts = await asyncio.to_thread(_excerpts, context, lines)
    if excerpts:
        await context.host.save_source(EXCERPTS, pack(excerpts), [])


def current_texts(context: Context, paths: Iterable[str]) -> dict[str, str]:
    """Those of these files that the agent may read, as they are in its workspace. Blocking."""
    files, texts = _CurrentFiles(context), {}
    for path in paths:
        text = files.text(Path(path))
        if text is not None and "\0" not in text:
            texts[path] = text
    return texts


def _excerpts(context: Context, lines: Iterable[ShownLine]) -> list[Excerpt]:
    by_source: dict[Path | Subject, list[ShownLine]] = defaultdict(list)
    for line in lines:
        by_source[line.source].append(line)
    files, excerpts = _CurrentFiles(context), []
    for source, shown in by_source.items():
        runs = _runs(shown)
        if isinstance(source, Subject):
            excerpts.append(Excerpt(source.name, list(source.aliases), excerpt_text(runs), None))
            continue
        current, sha256 = files.text(source), None
        if current is not None:
            sha256 = text_hash(current)
            runs = _current_first(runs, current.split("\n"))
        excerpts.append(Excerpt(name_of(context, source), [str(source)], excerpt_text(runs), sha256))
    return excerpts


def _runs(shown: list[ShownLine]) -> list[Lines]:
    groups: list[list[ShownLine]] = []
    latest: dict[str, list[ShownLine]] = {}  # a diff interleaves the lines of two versions
    for line in shown:
        group = latest.get(line.version)
        if group and line.number == group[-1].number + 1:
            group.append(line)
        else:
            latest[line.version] = [line]
            groups.append(latest[line.version])
    return [Lines(group[0].number, "\n".join(map(_text, group)), group[0].version) for group in groups]


def _text(line: ShownLine) -> str:
    """Drops a word that was cut: `…safe` may be the end of `unsafe`."""
    text = line.text.removesuffix("\r").replace("\f", " ")
    return _CUT_WORD.sub("", text) if len(text) > 100 else text


def _current_first(runs: list[Lines], current: list[str]) -> list[Lines]:
    """Lines that the file has now, at the same place, are located in the file and not in a revision."""
    located = []
    for run in runs:
        lines = run.text.split("\n")
        is_current = current[run.first - 1 : run.first - 1 + len(lines)] == lines
        located.append(run._replace(version="") if is_current else run)
    return sorted(located, key=lambda run: bool(run.version))


class _CurrentFiles:
    def __init__(self, context: Context) -> None:
        self._access, self._snapshot = Access(context), context.resources.snapshot
        self._room = _COMPARED_BYTES

    def text(self, path: Path) -> str | None:
        """The text as `read` saves it. None if the file is gone, closed to agents or too large."""
        with suppress(OSError, ToolError):
            path = self._access.readable(str(path))
            if path.is_file() and path.stat().st_size <= self._room:
                data = path.read_bytes()
                self._room -= len(data)
                return redact(with_plain_line_ends(data.decode("utf-8-sig", "replace")), self._snapshot)
        return None
