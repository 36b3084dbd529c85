"""The files that the configuration is read from, and a digest of them for detecting changes."""

import hashlib
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from flowboard.config.mcp import server_files
from flowboard.config.models.policy_file import policy_files
from flowboard.config.parsing.json_file import MAX_BYTES
from flowboard.config.paths import SCOPES, ConfigPaths, is_plain_file
from flowboard.config.pi_settings import PiSettings, read_settings
from flowboard.config.providers.pi_providers import providers_file
from flowboard.config.roles.context_files import context_paths
from flowboard.config.roles.discovery import imported_listings, role_folders, role_paths
from flowboard.config.trust import Trust
from flowboard.domain.errors import InputError


def _settings(paths: ConfigPaths) -> PiSettings | None:
    with suppress(InputError):
        return read_settings(paths, Trust(paths.project))
    return None


def _own_folders(paths: ConfigPaths, settings: PiSettings | None) -> list[Path]:
    return [folder for folder, scope in role_folders(paths, settings).items() if scope != "built-in"]


def source_folders(paths: ConfigPaths) -> list[Path]:
    """The folders that may contain roles, except the built-in one."""
    settings = _settings(paths)
    listings = imported_listings(paths, settings).values()
    return [*_own_folders(paths, settings), *(folder for listing in listings for folder in listing.folders)]


def source_files(paths: ConfigPaths) -> list[Path]:
    """Every file that would be read, whether or not it exists."""
    files = [*map(paths.models_file, SCOPES), *map(paths.settings_file, SCOPES), providers_file()]
    files += [*policy_files(), *server_files(paths), *context_paths(paths)]
    settings = _settings(paths)
    for folder in _own_folders(paths, settings):
        with suppress(InputError):
            files += role_paths(folder)
    return files + [path for listing in imported_listings(paths, settings).values() for path in listing.files]


def contents_digest(paths: Iterable[Path]) -> str:
    """A digest of names and contents, so that moving a project or saving a file unchanged keeps it."""
    digest = hashlib.sha256()
    for path in filter(is_plain_file, paths):
        with suppress(OSError), path.open("rb") as file:
            digest.update(bytes(Path(*path.parts[-2:]) if path.suffix == ".json" else Path(path.name)))
            digest.update(hashlib.sha256(file.read(MAX_BYTES)).digest())
    return digest.hexdigest()
