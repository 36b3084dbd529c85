"""Which files a graph may name. A person's graph may name any, and a model's only those that it may read."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path

from flowboard.domain.errors import InputError

_objection: ContextVar[Callable[[Path], str | None] | None] = ContextVar("objection", default=None)


@contextmanager
def limited_reach(objection: Callable[[Path], str | None]) -> Iterator[None]:
    """In the block, graphs read only the files for which `objection` gives no reason."""
    token = _objection.set(objection)
    try:
        yield
    finally:
        _objection.reset(token)


def is_models_graph() -> bool:
    return _objection.get() is not None


def out_of_reach(path: Path) -> str | None:
    objection = _objection.get()
    return objection(path) if objection else None


def require_reach(path: Path) -> None:
    """Call it before the file is looked for, so that the answer does not tell whether it exists."""
    if reason := out_of_reach(path):
        raise InputError(f"it {reason}, so a model's graph cannot use it.", file=path)
