"""The files under `--sources`: those to index, and those left out."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path


@dataclass
class FileList:
    roots: list[Path]
    files: dict[Path, None] = field(default_factory=dict)  # an ordered set of real paths
    skipped: dict[Path, str] = field(default_factory=dict)  # with the reason
    unread: set[Path] = field(default_factory=set)  # the skipped ones that were not left out on purpose


def source_name(path: Path, project: Path) -> str:
    """What a file is cited as: its path within the project, or else its absolute path."""
    name = (path.relative_to(project) if path.is_relative_to(project) else path).as_posix()
    return name.encode("utf-8", "replace").decode()


def by_reason(skipped: Iterable[tuple[str, str]]) -> dict[str, list[str]]:
    """Group sources by reason, rarest first: one unreadable PDF matters more than a hundred images."""
    sources: dict[str, list[str]] = {}
    for source, reason in skipped:
        sources.setdefault(reason, []).append(source)
    return dict(sorted(sources.items(), key=lambda entry: len(entry[1])))
