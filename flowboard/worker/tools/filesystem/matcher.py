"""grep's matching, as a separate program: only a process can be stopped in the middle of a regex.

It reads a JSON request, and prints each line as JSON: [file's position, line number, ":" or "-", text].
It imports nothing from flowboard, so it starts fast.
"""

import json
import re
import sys
from collections import deque
from collections.abc import Iterator

BAD_PATTERN, MORE_MATCHES = 2, 3
_WIDTH = 500
_PIECE = 4 << 20  # a longer line is searched piece by piece


def _lines(path: str, converted: str | None) -> Iterator[tuple[int, str]]:
    if converted is not None:
        yield from enumerate(converted.replace("\f", "\n").removesuffix("\n").split("\n"), 1)
        return
    try:
        with open(path, encoding="utf-8-sig", errors="replace") as file:  # noqa: PTH123
            if "\0" in file.read(8000):
                return
            file.seek(0)
            number = 1
            while piece := file.readline(_PIECE):
                yield number, piece.removesuffix("\n")
                if piece.endswith("\n"):
                    number += 1
    except OSError:
        return


def _excerpt(line: str, position: int) -> str:
    start = 0 if position < _WIDTH - 100 or len(line) <= _WIDTH else position - 100
    excerpt = line[start : start + _WIDTH]
    if start > 0:
        excerpt = "…" + excerpt
    if start + _WIDTH < len(line):
        excerpt += "…"
    return excerpt


def _show(file: int, number: int, mark: str, text: str) -> None:
    print(json.dumps([file, number, mark, text], ensure_ascii=False), flush=mark == ":")


def _search(
    pattern: re.Pattern[str], files: list[tuple[str, str]], texts: dict[str, str], context: int, limit: int
) -> int:
    for file, (path, _) in enumerate(files):
        before: deque[tuple[int, str]] = deque(maxlen=context)
        context_left = 0
        for number, line in _lines(path, texts.get(path)):
            if found := pattern.search(line):
                if not limit:
                    return MORE_MATCHES
                limit, context_left = limit - 1, context
                for earlier, text in before:
                    _show(file, earlier, "-", text)
                before.clear()
                _show(file, number, ":", _excerpt(line, found.start()))
            elif context_left:
                context_left -= 1
                _show(file, number, "-", _excerpt(line, 0))
            elif context:
                before.append((number, _excerpt(line, 0)))
    return 0


def _main() -> int:
    request = json.load(sys.stdin)
    source = re.escape(request["pattern"]) if request["literal"] else request["pattern"]
    try:
        pattern = re.compile(source, re.IGNORECASE if request["ignore_case"] else 0)
    except (re.error, OverflowError, RecursionError) as error:
        print(error)
        return BAD_PATTERN
    return _search(pattern, request["files"], request["texts"], request["context"], request["limit"])


if __name__ == "__main__":
    sys.stdout.reconfigure(encoding="utf-8", errors="replace")  # type: ignore[union-attr]
    sys.exit(_main())
