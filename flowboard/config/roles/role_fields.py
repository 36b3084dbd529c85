"""The keys of a role's front matter, under the spellings that Pi and its relatives use."""

import re
from dataclasses import dataclass, field
from difflib import get_close_matches
from pathlib import Path
from typing import NamedTuple, TypeVar

from flowboard.config.parsing.front_matter import folded
from flowboard.domain.errors import InputError
from flowboard.domain.models.model import Thinking
from flowboard.domain.models.thinking import LEVELS
from flowboard.domain.value import Json

_Choice = TypeVar("_Choice", bound=str)

_SPELLINGS = {
    "name": "",
    "description": "",
    "package": "",
    "aliases": "alias",
    "agent": "",
    "model": "",
    "modelProvider": "",
    "fallbackModels": "",
    "thinking": "",
    "effort": "",
    "temperature": "",
    "omitClaudeMd": "",
    "isolation": "",
    "tools": "allowedTools",
    "excludeTools": "disallowedTools denyTools deniedTools",
    "readonly": "",
    "permission": "permissions",
    "permissionMode": "",
    "acceptanceRole": "",
    "systemPrompt": "",
    "systemPromptMode": "promptMode",
    "inheritProjectContext": "",
    "inheritGlobalContext": "",
    "inheritSkills": "",
    "defaultContext": "",
    "inheritContext": "",
    "skills": "skill",
    "skillPath": "",
    "defaultReads": "",
    "extensions": "",
    "subagentOnlyExtensions": "",
    "runner": "",
    "fast": "",
    "disabled": "",
    "invocation": "",
    "timeoutMs": "",
    "turnBudget": "",
    "maxTurns": "",
    "toolBudget": "",
    "maxToolCalls": "",
}
_CANONICAL = {folded(word): key for key, others in _SPELLINGS.items() for word in (key, *others.split())}
# An unknown key is kept and ignored, unless it looks like a restriction on the role.
_RESTRICTING = re.compile(
    r"^(deny|denied|disallow|forbid|exclude|block|restrict|sandbox|permission|hooks|allowed(?!agents))|tools?$"
)
_LIMITING = ("tools", "excludetools", "disallowedtools", "readonly", "permission")  # to catch misspellings
_HARMLESS = {"mutationtools"}


def canonical(key: str) -> str:
    return _CANONICAL.get(folded(key), key)


def is_unknown_restriction(key: str) -> bool:
    word = folded(key)
    if word in _CANONICAL or word in _HARMLESS:
        return False
    return bool(_RESTRICTING.search(word) or get_close_matches(word[:40], _LIMITING, 1, 0.8))


def is_known(key: str) -> bool:
    return folded(key) in _CANONICAL


def is_setting(key: str) -> bool:
    return is_known(key) or is_unknown_restriction(key)


class Written(NamedTuple):
    key: str
    value: Json
    file: Path
    line: int | None = None


@dataclass
class RoleFields:
    """Typed access to the fields. A value of the wrong kind is an InputError with its file and line."""

    written: dict[str, Written] = field(default_factory=dict)

    def __contains__(self, key: str) -> bool:
        return key in self.written

    def raw(self, key: str) -> Json:
        return self.written[key].value if key in self.written else None

    def error(self, key: str, message: str) -> InputError:
        spelled, _, file, line = self.written[key]
        return InputError(f"{spelled}: {message}", file=file, line=line)

    def text(self, key: str) -> str | None:
        value = self.raw(key)
        if isinstance(value, list | dict) or value is True:
            raise self.error(key, "should be text.")
        if value is None or value is False:
            return None
        return str(value).strip() or None

    def flag(self, key: str, default: bool = False) -> bool:
        value = self.raw(key)
        if value is None:
            return default
        word = str(value).lower()
        if word not in ("true", "yes", "on", "false", "no", "off"):
            raise self.error(key, "should be true or false.")
        return word in ("true", "yes", "on")

    def choice(self, key: str, choices: tuple[_Choice, ...]) -> _Choice | None:
        word = self.text(key)
        if word is None:
            return None
        for choice in choices:
            if choice == word.lower():
                return choice
        raise self.error(key, f"should be one of {', '.join(choices)}.")

    def level(self, key: str) -> Thinking | None:
        return "off" if self.raw(key) is False else self.choice(key, LEVELS)

    def names(self, key: str) -> list[str]:
        """A YAML list or a comma string. A comma inside brackets, as in `Bash(a, b)`, separates nothing."""
        value = self.raw(key)
        if value is None or value is False:
            return []
        items = re.findall(r"(?:\([^()]*+\)|[^,，、;\n])++", value) if isinstance(value, str) else value
        if not isinstance(items, list) or not all(isinstance(item, str) for item in items):
            raise self.error(key, "should be a list of names, as in `a, b`.")
        return list(dict.fromkeys(item.strip() for item in items if item.strip()))

    def number(self, key: str, most: float) -> float | None:
        """None unless it is a number from 0 to `most`."""
        value = str(self.raw(key))
        if re.fullmatch(r"[0-9]*\.?[0-9]+", value) and float(value) <= most:
            return float(value)
        return None

    def count(self, key: str, part: str | None = None, least: int = 1) -> int | None:
        value = self.raw(key)
        if part and value is not None:
            if not isinstance(value, dict):
                raise self.error(key, f'should be like {{"{part}": 20}}.')
            value = value.get(part)
        if isinstance(value, str) and re.fullmatch(r"[0-9]{1,12}", value):
            value = int(value)
        if value is not None and (type(value) is not int or not least <= value < 10**12):
            raise self.error(key, f"should be a whole number, at least {least}.")
        return value
