"""Make Python import a worktree's code, where an editable install would import the project's."""

import os
import re
from collections.abc import Iterator, Mapping
from pathlib import Path

# For a flat layout, setuptools installs a module that maps each top-level package to its folder.
_MAPPING = re.compile(r"(?m)^MAPPING\b.*")
_PACKAGE = re.compile(r"'\w+': '([^']+)'")
_PROGRAM_PREFIX = re.compile(r"""(?:(?<![^\s"'=])|(~|\$HOME|\$\{HOME\}))(/[^\s"']*)/bin/""")
# Where pyenv, asdf, mise and conda keep their environments, beside the folder that they put on PATH.
_MANAGED = ("versions/*", "versions/*/envs/*", "installs/python/*", "envs/*")
_PACKAGE_FOLDERS = ("lib/python*/site-packages", "lib/python*/dist-packages")


def python_path(
    project: Path, workspace: Path, variables: Mapping[str, str], command: str = ""
) -> dict[str, str]:
    """PYTHONPATH, if it needs to be set. It reads files, so call it in a thread."""
    project, workspace = project.resolve(), workspace.resolve()
    given = list(filter(None, variables.get("PYTHONPATH", "").split(os.pathsep)))
    environments = dict.fromkeys(_environments(project, variables, command))
    roots = [*given, *(root for each in environments for root in _editable_roots(each))]
    own = [root for root in map(_real, filter(os.path.isabs, roots)) if root.is_relative_to(project)]
    copies = [str(copy) for root in own if (copy := workspace / root.relative_to(project)).is_dir()]
    if not copies:
        return {}
    return {"PYTHONPATH": os.pathsep.join(dict.fromkeys((*copies, *given)))}


def _real(path: str) -> Path:
    return Path(os.path.realpath(path))


def _environments(project: Path, variables: Mapping[str, str], command: str) -> Iterator[Path]:
    """Each prefix whose Python the command may run. One too many is harmless, and none is run to ask."""
    for name in ("VIRTUAL_ENV", "CONDA_PREFIX", "PYTHONUSERBASE"):
        if variables.get(name):
            yield Path(variables[name])
    yield from (project / ".venv", project / "venv")
    home = variables.get("HOME", "")
    for in_home, prefix in _PROGRAM_PREFIX.findall(command):
        yield Path(home + prefix if in_home else prefix)
    for folder in filter(os.path.isabs, variables.get("PATH", "").split(os.pathsep)):
        parent = Path(folder).parent
        yield parent
        if Path(folder).name in ("shims", "condabin"):
            yield from _matches(parent, *_MANAGED)
    if home:  # pip install --user
        yield from _matches(Path(home), ".local", "Library/Python/*")


def _editable_roots(environment: Path) -> Iterator[str]:
    for packages in _matches(environment, *_PACKAGE_FOLDERS):
        for file in _matches(packages, "*.pth"):
            for line in _text(file).splitlines():
                yield from _sources_of(line)
        for file in _matches(packages, "__editable__*finder.py"):
            mapping = "".join(_MAPPING.findall(_text(file)))
            yield from map(os.path.dirname, _PACKAGE.findall(mapping))


def _sources_of(root: str) -> list[str]:
    """In its strict mode, setuptools installs a tree of links to the source files."""
    if not Path(root).name.startswith("__editable__."):
        return [root]
    links = {str(file.relative_to(root)): str(_real(str(file))) for file in _matches(Path(root), "**/*.py")}
    return sorted({real.removesuffix(f"/{name}") for name, real in links.items()})


def _matches(folder: Path, *patterns: str) -> list[Path]:
    try:
        return [path for pattern in patterns for path in sorted(folder.glob(pattern))]
    except OSError:
        return []


def _text(file: Path) -> str:
    try:
        return file.read_text("utf-8", "replace") if file.is_file() else ""
    except OSError:
        return ""  # Python cannot read it either
