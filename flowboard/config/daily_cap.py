"""The daily cap. It is read from the user's own settings alone, and again whenever they change."""

import os
import re
from collections.abc import Iterator
from difflib import SequenceMatcher
from pathlib import Path
from typing import Annotated, Self

from pydantic import Field, model_validator

from flowboard.config.models.model_file import WholeNumber
from flowboard.config.parsing.json_file import ConfigObject, JsonFile, StrictConfigObject, read_json
from flowboard.config.paths import agent_folder
from flowboard.domain.errors import InputError
from flowboard.domain.spending import DailyCap
from flowboard.domain.validation import FieldError

_PLACE = ("flowboard", "dailyCap")
SETTING = ".".join(_PLACE)
_MISPLACED = 'the daily cap is written {"flowboard": {"dailyCap": {"cost": 5, "tokens": 2000000}}}.'


class CapSetting(StrictConfigObject):
    cost: Annotated[float, Field(ge=0)] | None = None
    tokens: Annotated[int, Field(ge=0), WholeNumber] | None = None

    @model_validator(mode="after")
    def _caps_something(self) -> Self:
        if self.cost is None and self.tokens is None:
            raise ValueError("should have cost, tokens or both. For no cap, leave it out")
        return self


class _Section(ConfigObject):
    daily_cap: CapSetting | None = None


class _Settings(ConfigObject):
    flowboard: _Section | None = None


def cap_file() -> Path:
    return agent_folder() / "settings.json"


def read_daily_cap(path: Path) -> DailyCap:
    file = read_json(path)
    mentions = list(cap_mentions(file))
    for place in mentions:
        if place != _PLACE:
            raise file.error(place, _MISPLACED)
    section = file.parse(_Settings).flowboard if mentions else None
    if section is None or section.daily_cap is None:
        return DailyCap()
    return DailyCap(**section.daily_cap.model_dump())


def cap_mentions(file: JsonFile) -> Iterator[tuple[str, ...]]:
    """Each key that seems meant as the daily cap. Misspelt or misplaced, it must not be ignored."""
    for name, value in file.data.items():
        if _letters(name).removeprefix("flowboard").startswith("dailycap"):
            yield (name,)
        if not isinstance(value, dict):
            continue
        for key in value:
            word = _letters(key)
            is_near = "daily" in word or SequenceMatcher(None, word, "dailycap").ratio() > 0.7
            if word == "dailycap" or (is_near and _letters(name) == "flowboard"):
                yield name, key


def _letters(key: str) -> str:
    return re.sub("[^a-z]", "", key.lower())


class CapWatch:
    def __init__(self) -> None:
        self.path = cap_file()
        self._cap = DailyCap()
        self._read_from: bytes | None = None

    def current(self) -> DailyCap:
        """Raises InputError if the file has a cap that cannot be understood.

        An editor may remove or empty the file as it saves. So one that is gone, or that is broken and has no
        cap in it, leaves the last cap in force.
        """
        if not os.path.lexists(self.path):
            return self._cap
        try:
            content = self.path.read_bytes()
        except OSError as error:
            raise InputError(f"it cannot be read: {error.strerror}.", file=self.path) from None
        if content != self._read_from and content.strip():
            try:
                self._cap = read_daily_cap(self.path)
            except InputError as error:
                if isinstance(error, FieldError) or b"daily" in content.lower().replace(b"\0", b""):
                    raise
            self._read_from = content
        return self._cap
