"""Make Python import a worktree's code, where an editable install would import the project's."""

import os
import re
from collections.abc import Iterator, Mapping
from pathlib import Path

# For a flat layout, setuptools installs a module that maps each top-level package to its folder.
_MAPPING = re.compile(r"(?m)^MAPPING\b.*")
_PACKAGE = re.compile(r"'\w+': '([^']+)'")


def python_path(project: Path, workspace: Path, variables: Mapping[str, str]) -> dict[str, str]:
    """PYTHONPATH, if it needs to be set. It reads files, so call it in a thread."""
    project, workspace = project.resolve(), workspace.resolve()
    given = list(filter(None, variables.get("PYTHONPATH", "").split(os.pathsep)))
    prefixes = filter(None, map(variables.get, ("VIRTUAL_ENV", "CONDA_PREFIX")))
    environments = [*map(Path, prefixes), project / ".venv", project / "venv"]
    roots = [*given, *(root for each in environments for root in _editable_roots(each))]
    own = [root for root in map(_real, filter(os.path.isabs, roots)) if root.is_relative_to(project)]
    copies = [str(copy) for root in own if (copy := workspace / root.relative_to(project)).is_dir()]
    if not copies:
        return {}
    return {"PYTHONPATH": os.pathsep.join(dict.fromkeys((*copies, *given)))}


def _real(path: str) -> Path:
    return Path(os.path.realpath(path))


def _editable_roots(environment: Path) -> Iterator[str]:
    for packages in environment.glob("lib/python*/site-packages"):
        for file in filter(Path.is_file, sorted(packages.glob("*.pth"))):
            yield from file.read_text("utf-8", "replace").splitlines()
        for file in filter(Path.is_file, sorted(packages.glob("__editable__*finder.py"))):
            mapping = "".join(_MAPPING.findall(file.read_text("utf-8", "replace")))
            yield from map(os.path.dirname, _PACKAGE.findall(mapping))
