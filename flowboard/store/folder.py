"""Where a run keeps its files. Imports nothing heavy, so that listing runs stays quick."""

import hashlib
import re
from dataclasses import dataclass
from pathlib import Path

from flowboard.domain.errors import InputError
from flowboard.store.artifacts import artifact_exists, masked_artifact, write_artifact

ARTIFACT_PATH = re.compile(r"artifacts/[0-9a-f]{24}\.[a-z]{1,10}")


@dataclass(frozen=True)
class RunFolder:
    path: Path

    @property
    def id(self) -> str:
        return self.path.name

    @property
    def legacy(self) -> bool:
        """Written by pi-agents-flow, and only ever read."""
        return self.path.parent.name == "workflows"

    @property
    def events(self) -> Path:
        return self.path / "events.jsonl"

    @property
    def manifest(self) -> Path:
        return self.path / "manifest.json"

    @property
    def lock(self) -> Path:
        return self.path / "engine.lock"

    @property
    def engine_log(self) -> Path:
        return self.path / "engine.log"

    @property
    def artifacts(self) -> Path:
        return self.path / "artifacts"

    @property
    def sources(self) -> Path:
        return self.path / "sources"

    @property
    def bundles(self) -> Path:
        return self.path / "bundles"

    @property
    def final(self) -> Path:
        return self.path / "delivery" / "final.md"

    def turn_result(self, turn: int) -> Path:
        """What an earlier turn delivered."""
        return self.path / "delivery" / f"turn-{turn}.md"

    def contract(self, digest: str) -> Path:
        return self._file_in("contracts", f"{digest}.json")

    def transcript(self, node: str, attempt: int) -> Path:
        return self._file_in("transcripts", f"{node}@{attempt}.jsonl")

    def journal(self, name: str) -> Path:
        return self._file_in("changes", f"{name}.json")

    def artifact(self, path: str) -> Path:
        return self._file_in("artifacts", path.removeprefix("artifacts/"))

    def _file_in(self, part: str, name: str) -> Path:
        """The name comes from the log, which may be a stranger's and could name any file."""
        if "/" in name or "\0" in name:
            raise InputError(f"this run names {name!r}, which is not one of its {part}.", file=self.path)
        return self.path / part / name

    def save_artifact(self, content: str | bytes, suffix: str = ".txt") -> str:
        """Store content under its hash, and return its path inside the run folder."""
        data = content.encode("utf-8", "backslashreplace") if isinstance(content, str) else content
        data = masked_artifact(data, suffix)
        path = self.path / artifact_path(data, suffix)
        if not artifact_exists(path):
            write_artifact(path, data)
        return path.relative_to(self.path).as_posix()


def artifact_path(data: bytes, suffix: str) -> str:
    """Inside a run's folder. An artifact is named after its content."""
    return f"artifacts/{hashlib.sha256(data).hexdigest()[:24]}{suffix}"
