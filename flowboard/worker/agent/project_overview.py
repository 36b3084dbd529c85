"""A short listing of the project and its likely test command, which save an agent its first turns."""

import json
import os
import re
from collections import deque
from pathlib import Path

from flowboard.config.parsing.patterns import Ignores
from flowboard.domain.words import one_line
from flowboard.worker.context import ToolError
from flowboard.worker.tools.access import Access
from flowboard.worker.tools.filesystem import walk

_LISTING_SIZE = 1200  # characters
_MAX_PER_FOLDER = 24
_SHORTEST_LINE = 100
_MAX_MANIFEST_BYTES = 200_000
_NODE_LOCKS = {"pnpm-lock.yaml": "pnpm test", "yarn.lock": "yarn test"}
_PYTEST_SETTINGS = ("pyproject.toml", "setup.cfg", "tox.ini", "requirements-dev.txt", "requirements.txt")
_OTHER_TOOLS = {"Cargo.toml": "cargo test", "go.mod": "go test ./..."}


def listing(access: Access) -> str:
    """A line for each folder, the shallowest first. It has only what `find` would show. Blocking."""
    lines: list[str] = []
    room = _LISTING_SIZE
    folders = deque([access.workspace])
    while folders and room > _SHORTEST_LINE:
        folder = folders.popleft()
        entries = _visible_entries(access, folder)
        entries.sort(key=lambda entry: (entry.name.startswith("."), not entry.is_dir()))
        shown = entries[:_MAX_PER_FOLDER]
        names = [entry.name + ("/" if entry.is_dir() else "") for entry in shown]
        if len(entries) > len(shown):
            names.append(f"and {len(entries) - len(shown)} more")
        line = one_line(f"- {access.name(folder)}/: {', '.join(names) or '(empty)'}", _LISTING_SIZE)
        if len(line) > room:
            continue  # a later folder may fit, and those below this one are left out
        lines.append(line)
        room -= len(line)
        for entry in shown:
            if entry.is_dir(follow_symlinks=False) and not entry.name.startswith((".", "_")):
                folders.append(Path(entry.path))
    return "\n".join(lines)


def _visible_entries(access: Access, folder: Path) -> list[os.DirEntry[str]]:
    try:
        ignores = (Ignores.above(folder, access.workspace) or Ignores()).within(folder)
        found = walk.entries(access, folder)
    except OSError:
        return []
    return [each for each in found if not ignores.cover(each.path, folder=each.is_dir(follow_symlinks=False))]


def likely_test_commands(access: Access, project: Path) -> list[str]:
    """Chosen from a fixed list by the project's files, so no text of theirs becomes a command. Blocking."""
    root = access.workspace
    commands = []
    if _has_test_script(_text_of(access, "package.json")):
        managers = [command for lock, command in _NODE_LOCKS.items() if (root / lock).exists()]
        commands.append(managers[0] if managers else "npm test")
    if _uses_pytest(access):
        commands.append(f"{_python_of(project)} -m pytest -q")
    commands += [command for name, command in _OTHER_TOOLS.items() if (root / name).is_file()]
    if not commands and re.search(r"^test\s*:", _text_of(access, "Makefile"), re.MULTILINE):
        commands.append("make test")
    return commands


def _has_test_script(manifest: str) -> bool:
    try:
        script = json.loads(manifest)["scripts"]["test"]
    except (ValueError, KeyError, TypeError, RecursionError):
        return False
    return isinstance(script, str) and "no test specified" not in script  # what `npm init` writes


def _uses_pytest(access: Access) -> bool:
    if any(
        (access.workspace / name).is_file() for name in ("pytest.ini", "conftest.py", "tests/conftest.py")
    ):
        return True
    return any("pytest" in _text_of(access, name) for name in _PYTEST_SETTINGS)


def _python_of(project: Path) -> str:
    for folder in (".venv", "venv"):
        if (project / folder / "bin" / "python").exists():
            return f"{folder}/bin/python"
    return "python3"


def _text_of(access: Access, name: str) -> str:
    try:
        path = access.readable(name)
        if not path.is_file():
            return ""
        with path.open("rb") as file:
            return file.read(_MAX_MANIFEST_BYTES).decode("utf-8-sig", "replace")
    except (ToolError, OSError):
        return ""
