"""The keys of a role's front matter that flowboard reads past."""

from collections.abc import Iterator

from flowboard.config.parsing.front_matter import folded
from flowboard.config.roles.role_fields import RoleFields, Written, is_setting

_READ_PARTS = {"turnBudget": "maxTurns", "toolBudget": "hard"}
_LOOSENING_MODES = ("acceptedits", "auto", "bypasspermissions")


def ignored_keys(fields: RoleFields) -> Iterator[Written]:
    """A key that is obeyed for some values only is named with its value."""
    for key, written in fields.written.items():
        if not is_setting(key):
            yield written
        elif key in _READ_PARTS and isinstance(written.value, dict):
            parts = (part for part in written.value if part != _READ_PARTS[key])
            yield from (written._replace(key=f"{written.key}.{part}") for part in parts)
        elif _value_is_ignored(key, folded(str(written.value))):
            yield written._replace(key=f"{written.key}: {written.value}")


def _value_is_ignored(key: str, value: str) -> bool:
    if key == "permissionMode":
        return value in _LOOSENING_MODES
    return key == "invocation" and value not in ("disabled", "both")
