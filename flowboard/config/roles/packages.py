"""The role folders that Pi's installed packages declare, found as pi-subagents finds them."""

import json
import os
import re
from collections.abc import Iterator
from pathlib import Path
from shutil import which
from typing import NamedTuple

from flowboard.config.parsing.json_file import MAX_BYTES
from flowboard.config.parsing.yaml_text import read_text
from flowboard.config.paths import SCOPES, ConfigPaths, Scope, entries_of, is_plain_file
from flowboard.config.pi_settings import PiSettings
from flowboard.domain.errors import InputError
from flowboard.domain.value import Json

_DECLARATIONS = (("pi-graph", "agents"), ("pi-subagents", "agents"), ("pi", "subagents", "agents"))
_NPM = re.compile(r"npm:\s*(@?[^@]+)")
_GIT = re.compile(r"(?:git:\s*)?(?:[a-z+]+://)?(?:[^@/]+@)?([^/:]+)(?::\d+(?=/))?[/:]([^@#]+)", re.IGNORECASE)


class Package(NamedTuple):
    manifest: Path
    scope: Scope
    folders: list[Path]


def packages_with_roles(paths: ConfigPaths, settings: PiSettings | None) -> list[Package]:
    """Highest precedence first."""
    roots: dict[Path, Scope] = {}
    for root, scope in _roots(paths, settings):
        roots.setdefault(Path(os.path.normpath(root)), scope)
    found = (Package(root / "package.json", scope, _declared(root)) for root, scope in roots.items())
    return [package for package in found if package.folders]


def _roots(paths: ConfigPaths, settings: PiSettings | None) -> Iterator[tuple[Path, Scope]]:
    yield paths.root, "project"
    for scope in SCOPES:
        base = paths.settings_file(scope).parent
        yield from ((root, scope) for root in _installed(base / "npm/node_modules"))
        listed = settings.files[scope].packages if settings else None
        for entry in listed if isinstance(listed, list) else ():
            source = _inside(entry, ("source",)) or entry
            if isinstance(source, str) and (place := _place_of(source.strip())):
                yield paths.named(place, base), scope
    if prefix := _npm_prefix():
        yield from ((root, "global") for root in _installed(prefix / "lib/node_modules"))


def _installed(modules: Path) -> Iterator[Path]:
    for entry in entries_of(modules):
        if entry.name.startswith("@"):
            yield from entries_of(entry)
        elif not entry.name.startswith("."):
            yield entry


def _place_of(source: str) -> str | None:
    """Where Pi keeps an entry of `packages`, from the folder of its settings.json."""
    if match := _NPM.match(source):
        place = f"npm/node_modules/{match[1]}"
    elif source.startswith(("git:", "http://", "https://", "ssh://")):
        match = _GIT.match(source.replace("git://", "https://", 1))
        if not match:
            return None
        place = f"git/{match[1]}/{match[2].removesuffix('.git')}"
    else:
        return source.removeprefix("file:") or None
    return None if ".." in place.split("/") else place


def _npm_prefix() -> Path | None:
    """Where `npm install -g` installs. Asking npm would start Node for every command."""
    if named := os.environ.get("npm_config_prefix") or os.environ.get("NPM_CONFIG_PREFIX"):  # noqa: SIM112
        return Path(named)
    node = which("node")
    return Path(node).parent.parent if node else None


def _declared(root: Path) -> list[Path]:
    manifest = root / "package.json"
    if not is_plain_file(manifest):
        return []
    try:
        data = json.loads(read_text(manifest, MAX_BYTES))
    except (InputError, ValueError, RecursionError):
        return []  # most of these are dependencies that have nothing to do with roles
    lists = (_inside(data, keys) for keys in _DECLARATIONS)
    names = [name for each in lists if isinstance(each, list) for name in each if isinstance(name, str)]
    return [Path(os.path.normpath(ConfigPaths.named(name, root))) for name in names if name.strip()]


def _inside(data: Json, keys: tuple[str, ...]) -> Json:
    for key in keys:
        data = data.get(key) if isinstance(data, dict) else None
    return data
