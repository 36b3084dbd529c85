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

In a table of keys, a section's title, a label that is a literal, and the first line of an action's docstring
need no mark: the footer, the help and the palette translate them. A label that is a function calls `tr`.

What is stored, sent to a model or printed as JSON is English. Code that makes such text with the help of
functions that call `tr` does so inside `with english():`.
"""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar
from gettext import NullTranslations

ENGLISH = NullTranslations()

_of_process = ENGLISH
_of_task: ContextVar[NullTranslations | None] = ContextVar("catalog", default=None)


class Marked(str):
    """English text that remembers how it was made. What is cut from it or joined to it is a plain `str`."""

    template: str
    context: str
    params: dict[str, object]


def catalog() -> NullTranslations:
    """The catalog in use. A cache of translated text has it in its key."""
    return _of_task.get() or _of_process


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


def english() -> AbstractContextManager[None]:
    return using(ENGLISH)


def tr(template: str, /, *, context: str = "", **params: object) -> str:
    if context:
        return _filled(catalog().pgettext(context, template), params)
    return _filled(catalog().gettext(template), params) if template else ""


def trn(singular: str, plural: str, n: int, /, **params: object) -> str:
    return _filled(catalog().ngettext(singular, plural, n), {"n": n, **params})


def mark(template: str, /, *, context: str = "", **params: object) -> Marked:
    text = Marked(template.format_map(params) if params else template)
    text.template, text.context, text.params = template, context, params
    return text


def translated(text: str) -> str:
    if isinstance(text, Marked):
        return tr(text.template, context=text.context, **text.params)
    return text


def _filled(template: str, params: dict[str, object]) -> str:
    """A param is never read as a template. One that was marked is translated too."""
    if not params:
        return template
    shown = {name: translated(value) if isinstance(value, str) else value for name, value in params.items()}
    return template.format_map(shown)
