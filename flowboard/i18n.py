"""Text in the person's language. English is the source, and the default until another is turned on.

Mark whole sentences, with named placeholders. A translator cannot reorder pieces that the code joins.

    tr("Cancel {node}?", node=label)                       # not an f-string: the literal is the catalog's key
    trn("{n} node waits", "{n} nodes wait", len(nodes))    # `n` is always a placeholder
    tr("open", context="state")                            # a word that has two meanings

Call `tr` when the text is drawn, never at import time, and do not keep its result: the language can change.
Text that is made earlier is marked where it is made, and translated where it is shown:

    TITLES = {"todo": mark("Todo")}                        # an English `str`
    raise InputError(mark("no run {id}", id=prefix))       # English in a log, in JSON and for a model
    translated(TITLES[name])                               # text that was not marked comes back as it is

Below `views`, text is marked, and `tr` is only called through `deferred`. `Message.text` and
`str(InputError)` keep their marks. A toast, `literal`, `said` and `notice` translate what they are given.
A status or another stored value is shown with `term`.

In a table of keys, a section's title, a label that is a literal, and the first line of an action's docstring
need no mark: the footer, the help and the palette translate them. A label that is a function calls `tr`.

What is stored, sent to a model or printed as JSON is English. Code that makes such text with the help of
functions that call `tr` does so inside `with english():`.

`python -m tests.translation` lists what is unmarked or has no translation. docs/translating.md has the terms.
"""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from gettext import NullTranslations

ENGLISH = NullTranslations()

_of_process = ENGLISH
_of_task: ContextVar[NullTranslations | None] = ContextVar("catalog", default=None)


class Marked(str):
    """English text that can be worded again. Only `+` and `joined` keep that: an f-string does not."""

    word: Callable[[], str]

    def __add__(self, other: str) -> str:
        return joined("", [self, other])

    def __radd__(self, other: str) -> str:
        return joined("", [other, self])

    def __reduce__(self) -> tuple[type[str], tuple[str]]:
        return str, (str(self),)


def catalog() -> NullTranslations:
    """The catalog in use. A cache of translated text has it in its key."""
    return _of_task.get() or _of_process


def is_english() -> bool:
    return catalog() is ENGLISH


def install(chosen: NullTranslations) -> None:
    """Set the language of the whole process, as the app does."""
    global _of_process
    _of_process = chosen


@contextmanager
def using(chosen: NullTranslations) -> Iterator[None]:
    """Set the language of a block, and of the tasks that it starts."""
    token = _of_task.set(chosen)
    try:
        yield
    finally:
        _of_task.reset(token)


@contextmanager
def english() -> Iterator[None]:
    with using(ENGLISH):
        yield


def tr(template: str, /, *, context: str = "", **params: object) -> str:
    if isinstance(template, Marked) and not params:
        return translated(template)
    if context:
        return _filled(catalog().pgettext(context, template), params)
    return _filled(catalog().gettext(template), params) if template else ""


def trn(singular: str, plural: str, n: int, /, **params: object) -> str:
    return _filled(catalog().ngettext(singular, plural, n), {"n": n, **params})


def mark(template: str, /, *, context: str = "", **params: object) -> str:
    return deferred(lambda: tr(template, context=context, **params))


def deferred(word: Callable[[], str]) -> str:
    """`mark` for a text that takes more than one template. `translated` calls `word` again."""
    with english():
        text = Marked(word())
    text.word = word
    return text


def joined(separator: str, texts: Iterable[str]) -> str:
    """`str.join` that keeps the marks."""
    parts = list(texts)
    return deferred(lambda: translated(separator).join(map(translated, parts)))


def translated(text: str) -> str:
    if isinstance(text, Marked) and not is_english():
        return text.word()
    return text


def _filled(template: str, params: dict[str, object]) -> str:
    """A param is never read as a template. One that was marked is translated too."""
    if not params:
        return template
    shown = {name: translated(value) if isinstance(value, str) else value for name, value in params.items()}
    return template.format_map(shown)
