"""Checks of the arguments that Python callers pass. On the command line, Typer does this."""

import math
import os
import reprlib
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any, NoReturn, TypeVar, cast

from flowboard.api.errors import file_errors
from flowboard.config.links import refuse_unsafe_link
from flowboard.domain.errors import InputError, suggest
from flowboard.domain.settings import MAX_OUTAGE_MINUTES
from flowboard.domain.value import Json

_Options = TypeVar("_Options", bound=Mapping[str, object])
_NUMBER_LIMIT = 10**15
_MAX_DEPTH = 36  # the file readers allow a little more; this also ends the walk of a circular value


def _wrong(name: str, wanted: str, value: object) -> NoReturn:
    raise InputError(f"{name} must be {wanted}, not {reprlib.repr(value)}.")


def text(name: str, value: object) -> str:
    if not isinstance(value, str):
        _wrong(name, "a string", value)
    return value


def flag(name: str, value: object) -> bool:
    if not isinstance(value, bool):
        _wrong(name, "True or False", value)
    return value


def integer(name: str, value: object) -> int:
    if isinstance(value, bool) or not isinstance(value, int):
        _wrong(name, "an integer", value)
    return value


def integer_or_text(name: str, value: object) -> int | str:
    return value if isinstance(value, str) else count(name, value)


def count(name: str, value: object, most: int = _NUMBER_LIMIT - 1) -> int:
    if isinstance(value, bool) or not isinstance(value, int) or not 1 <= value <= most:
        _wrong(name, f"an integer from 1 to {most:,}", value)
    return value


def amount(name: str, value: object) -> float:
    if isinstance(value, bool) or not isinstance(value, int | float) or not 0 < value < _NUMBER_LIMIT:
        _wrong(name, "a number above 0, with at most 15 digits", value)
    return float(value)


def _outage_minutes(name: str, value: object) -> float:
    if isinstance(value, bool) or not isinstance(value, int | float) or not 0 <= value <= MAX_OUTAGE_MINUTES:
        _wrong(name, f"a number from 0 to {MAX_OUTAGE_MINUTES:,}", value)
    return float(value)


def os_text(name: str, value: object) -> str:
    """Text that is passed to the operating system: a command, a git ref or a path."""
    checked = text(name, value)
    try:
        valid = b"\0" not in os.fsencode(checked)
    except UnicodeEncodeError:
        valid = False
    if not valid:
        _wrong(name, "a string without NUL characters or lone surrogates", value)
    return checked


def path(name: str, value: object, wanted: str = "a path") -> Path:
    spelled = os.fspath(value) if isinstance(value, os.PathLike) else value
    if not isinstance(spelled, str) or not spelled:
        _wrong(name, wanted, value)
    try:
        return Path(os_text(name, spelled)).expanduser()
    except RuntimeError:
        _wrong(name, "a path whose ~ names a known user", value)


def several(check: Callable[[str, object], object], name: str, value: object) -> list[Any]:
    """A list of values that pass `check`. One string or path stands for a list of one."""
    if isinstance(value, str | os.PathLike):
        return [check(name, value)]
    if not isinstance(value, Sequence) or isinstance(value, bytes):
        _wrong(name, "a list", value)
    return [check(f"{name}[{index}]", each) for index, each in enumerate(value)]


def json_data(name: str, value: object, depth: int = 0) -> Json:
    """A copy that holds only what a JSON file could. A tuple becomes a list, and a path a string."""
    if depth > _MAX_DEPTH:
        raise InputError(f"{name} contains itself, or nests more than {_MAX_DEPTH} levels deep.")
    if isinstance(value, Mapping):
        for key in value:
            text(f"each key of {name}", key)
        return {key: json_data(f"{name}[{key!r}]", each, depth + 1) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return [json_data(f"{name}[{index}]", each, depth + 1) for index, each in enumerate(value)]
    if isinstance(value, os.PathLike):
        return os.fsdecode(value)
    if isinstance(value, float) and not math.isfinite(value):
        _wrong(name, "a finite number", value)
    if value is not None and not isinstance(value, str | int | float):
        _wrong(name, "a string, a number, a bool, None, a list or a dict", value)
    return value


def json_map(name: str, value: object) -> dict[str, Json]:
    if not isinstance(value, Mapping):
        _wrong(name, "a dict", value)
    return dict(json_data(name, value))


def locate(project: Path, relative: Path) -> Path:
    """A path that starts at the project. In the working directory it stays as given, to keep errors short."""
    refuse_unsafe_link(project, relative)
    with suppress(OSError):  # the working directory has been removed
        if project == Path.cwd():
            return relative
    return project / relative


@file_errors()
def project_folder(value: object) -> Path:
    """The real path, as the working directory is, because a run records it and trust is given to it."""
    if value is None:
        return Path.cwd()
    folder = Path(os.path.realpath(path("project", value)))
    if not folder.is_dir():
        raise InputError("there is no such folder. Check `project`.", file=folder)
    return folder


def _folder_or_name(name: str, value: object) -> str:
    """Text stays as it is: as a path, `./a/b` would turn into the name `a/b`."""
    return os_text(name, value) if isinstance(value, str) else os.fspath(path(name, value))


_CHECKS: dict[str, Callable[[str, object], object]] = {
    **dict.fromkeys(("id", "node", "model", "agent", "variant", "task", "focus", "temporal", "queue"), text),
    **dict.fromkeys(("notify", "branch", "setup", "base", "commit", "test"), os_text),
    **dict.fromkeys(("detach", "here", "review_plan", "no_web", "extractive", "staged", "fix"), flag),
    **dict.fromkeys(("max_tokens", "max_nodes", "max_attempts", "sample", "at"), count),
    **dict.fromkeys(("concurrency", "provider_concurrency"), partial(count, most=512)),
    **dict.fromkeys(("max_cost", "max_minutes"), amount),
    **dict.fromkeys(("allow", "redo"), partial(several, text)),
    "outage_minutes": _outage_minutes,
    "wait_for_quota": flag,
    "semantic": flag,
    "embedding_model": _folder_or_name,
    **dict.fromkeys(("graph", "outline"), path),
    "length": integer_or_text,
    "sources": partial(several, path),
    "inputs": json_map,
}


def options(kind: type[_Options], given: _Options) -> _Options:
    """A checked copy of keyword arguments, without those that are None. `kind` is their TypedDict."""
    known = kind.__annotations__
    checked = {}
    for name, value in given.items():
        if name not in known:
            raise InputError(f"there is no argument '{name}'.{suggest(name, known)}")
        if value is not None:
            checked[name] = _CHECKS[name](name, value)
    return cast(_Options, checked)
