"""Checking hand-written data against a model, with every fault named in plain words."""

from collections.abc import Callable, Collection, Mapping, Sequence
from typing import NamedTuple, TypeVar

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from flowboard.domain.errors import InputError, suggest
from flowboard.domain.value import Json

KeyPath = tuple[str | int, ...]
_Model = TypeVar("_Model", bound=BaseModel)


class Fault(NamedTuple):
    key_path: KeyPath
    message: str

    def __str__(self) -> str:
        keys = ".".join(key for key in self.key_path if isinstance(key, str))
        return f"{keys}: {self.message}" if keys else self.message


class ShapeError(InputError):
    """A key or a value is not what it should be. `faults` holds this fault and any found with it."""

    def __init__(self, key_path: KeyPath, message: str, others: Sequence[Fault] = ()) -> None:
        self.key_path = key_path
        self.faults = (Fault(key_path, message), *others)
        super().__init__("\n".join(map(str, self.faults)))

    def under(self, *keys: str | int) -> list[Fault]:
        return [Fault((*keys, *fault.key_path), fault.message) for fault in self.faults]


def refuse(faults: Sequence[Fault]) -> None:
    if faults:
        raise ShapeError(*faults[0], others=faults[1:])


def shown(value: Json) -> str:
    """A value as a message names it."""
    if isinstance(value, Mapping | list | tuple):
        return "a map" if isinstance(value, Mapping) else "a list"
    if value is None or isinstance(value, bool):
        return {None: "nothing", True: "true", False: "false"}[value]
    text = str(value)
    return repr(text if len(text) <= 60 else text[:59] + "…")


def fields_of(
    raw: Mapping[str, Json],
    readers: Mapping[str, Callable[[Json], Json]],
    meant: Mapping[str, str] | None = None,
) -> tuple[dict[str, Json], list[Fault]]:
    """Read each key that has a value. `meant` maps other tools' words to ours, which spelling cannot."""
    fields, faults = {}, []
    for key, value in raw.items():
        if key not in readers:
            hint = f" Did you mean '{meant[key]}'?" if meant and key in meant else suggest(key[:80], readers)
            faults.append(Fault((key,), f"there is no such key.{hint}"))
        elif value is not None:
            try:
                fields[key] = readers[key](value)
            except ShapeError as error:
                faults += error.under(key)
    return fields, faults


def text_of(value: Json) -> str:
    """YAML reads `7` and `true` as a number and a truth value, also where text is meant."""
    if isinstance(value, bool):
        return "true" if value else "false"
    if isinstance(value, str | int | float):
        return str(value)
    raise ShapeError((), f"expected text, not {shown(value)}. If it is text, put it in quotes.")


def names_of(value: Json) -> tuple[str, ...]:
    """A list of names, or one string with commas between them."""
    if isinstance(value, Mapping):
        raise ShapeError((), "expected a name or a list of names, not a map.")
    parts = value if isinstance(value, list | tuple) else text_of(value).replace("，", ",").split(",")
    return tuple(dict.fromkeys(name for part in parts if (name := text_of(part).strip())))


def choice_of(value: Json, choices: Collection[str]) -> str:
    if (word := text_of(value).strip().casefold()) not in choices:
        raise ShapeError((), f"{shown(value)} is not one of the choices.{suggest(word[:80], choices)}")
    return word


def number_of(value: Json) -> int | float:
    try:
        number = float(text_of(value))
    except (ValueError, ShapeError):
        raise ShapeError((), f"expected a plain number, not {shown(value)}.") from None
    return int(number) if number.is_integer() else number


def numbers_of(model: type[_Model], value: Json) -> _Model:
    """A map of limits, such as a budget."""
    if not isinstance(value, Mapping):
        keys = ", ".join(model.model_fields)
        raise ShapeError((), f"expected a map with any of {keys}, not {shown(value)}.")
    return built(model, *fields_of(value, dict.fromkeys(model.model_fields, number_of)))


def built(model: type[_Model], fields: Mapping[str, Json], faults: Sequence[Fault] = ()) -> _Model:
    """The model, unless it or `faults` has something to object."""
    try:
        value = model.model_validate(fields)
    except ValidationError as error:
        # A key that is missing beside another fault is most likely that fault again.
        fresh = (each for each in error.errors() if not (faults and each["type"] == "missing"))
        faults = [*faults, *map(_fault, fresh)]
    refuse(faults)
    return value


def _fault(error: ErrorDetails) -> Fault:
    if error["type"] == "missing":
        return Fault(error["loc"], "this key is missing.")
    expected = error["msg"].replace("Input should be", "must be").partition(", ")[0]
    return Fault(error["loc"], f"{expected}, not {shown(error['input'])}.")
