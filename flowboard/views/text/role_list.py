"""The order in which the supervisor is told of roles, and how much of each."""

import re
from collections.abc import Sequence

from flowboard.domain.snapshot import FrozenRole

_MOST_DESCRIBED = 8  # of the imported roles, of which a person can have hundreds
_NAMES_ROOM = 1200
_LONGEST_NAME = 64


def described_and_named(roles: Sequence[FrozenRole], goal: str) -> tuple[list[FrozenRole], list[FrozenRole]]:
    """Those to describe, the built-in ones first, and the imported ones that are only named."""
    own = [role for role in roles if role.origin != "imported"]
    own.sort(key=lambda role: role.origin != "built-in")
    imported = [role for role in roles if role.origin == "imported" and len(role.name) <= _LONGEST_NAME]
    wanted = _words(goal)
    imported.sort(key=lambda role: _nearness(role, goal, wanted), reverse=True)
    return [*own, *imported[:_MOST_DESCRIBED]], imported[_MOST_DESCRIBED:]


def names_line(roles: Sequence[FrozenRole], room: int) -> str:
    names: list[str] = []
    room = min(room, _NAMES_ROOM)
    for role in roles:
        room -= len(role.name) + 2
        if room < 0:
            break
        names.append(" ".join(role.name.split()))
    if not names:
        return f"({len(roles)} more)" if roles else ""
    rest = f" and {len(roles) - len(names)} more" if len(roles) > len(names) else ""
    return f"Other roles: {', '.join(names)}{rest}."


def _nearness(role: FrozenRole, goal: str, wanted: set[str]) -> tuple[bool, int, int]:
    named = role.name.lower() in goal.lower()
    return named, len(_words(role.name) & wanted), len(_words(role.description[:200]) & wanted)


def _words(text: str) -> set[str]:
    return set(re.findall(r"[^\W_]{3,}", text.lower()))
