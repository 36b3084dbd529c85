"""Makes Textual and Rich wrap Chinese by Unicode's rules.

Both break at spaces only and have no hook for it, so the private function that finds their words is replaced.
If a release drops that function, its own wrapping stays, and tests/views/test_line_breaks.py fails.
"""

from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import cache
from importlib import import_module

from flowboard.line_breaks import has_cjk, unbreakable

_Words = Callable[[str], Iterable[tuple[int, int, str]]]  # the start, the end and the text of each
_WORD_FINDERS = {
    "rich._wrap": "words",  # labels, dialogs, toasts and Markdown
    "textual._wrap": "chunks",  # TextArea
}


def _with_cjk(original: _Words) -> _Words:
    def words(text: str) -> Iterator[tuple[int, int, str]]:
        if not has_cjk(text):
            yield from original(text)
            return
        start = 0
        for piece in unbreakable(text):
            yield start, start + len(piece), piece
            start += len(piece)

    return words


@cache
def wrap_cjk_everywhere() -> None:
    for module, name in _WORD_FINDERS.items():
        with suppress(ImportError, KeyError):
            names = vars(import_module(module))
            names[name] = _with_cjk(names[name])
