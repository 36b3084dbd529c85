"""The record of what a person has allowed a project's files to do. It is kept outside the project."""

import hashlib
import json
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from pydantic import Field

from flowboard.config.parsing.json_file import ConfigObject, read_json
from flowboard.config.paths import agent_folder
from flowboard.config.saving import bytes_of, save
from flowboard.domain.value import Json
from flowboard.i18n import deferred, mark, translated


def digest_of(value: Json) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()


@dataclass(frozen=True)
class TrustRequest:
    """One permission that a project's files ask for. If either field changes, it must be granted again."""

    text: str  # what the person is shown
    content: Json = None

    @property
    def digest(self) -> str:
        return digest_of([self.text, self.content])

    @property
    def line(self) -> str:
        """The text on one line. Blank lines could push the dangerous part of a command off the screen."""
        return deferred(lambda: " ".join(translated(self.text).split()))

    @property
    def refusal(self) -> str:
        return mark(
            "this project is not trusted to {request}. Run `flowboard trust` to review that.",
            request=self.line,
        )


class _Record(ConfigObject):
    projects: dict[str, list[str]] = Field(default_factory=dict)


def trust_file() -> Path:
    return agent_folder() / "flowboard-trust.json"


def _projects() -> dict[str, list[str]]:
    file = read_json(trust_file())
    return file.parse(_Record).projects if file.data else {}


class Trust:
    """Checks one project's requests, and records them so that `flowboard trust` can list them."""

    def __init__(self, project: Path) -> None:
        self._granted = set(_projects().get(str(project.resolve()), ()))
        self.asked: dict[str, TrustRequest] = {}

    def allows(self, request: TrustRequest) -> bool:
        self.asked[request.digest] = request
        return request.digest in self._granted

    @property
    def pending(self) -> list[TrustRequest]:
        return [request for digest, request in self.asked.items() if digest not in self._granted]

    @property
    def granted(self) -> list[TrustRequest]:
        return [request for digest, request in self.asked.items() if digest in self._granted]


def set_trusted(project: Path, requests: Iterable[TrustRequest]) -> None:
    """Trust these and nothing else."""
    _record(project, {request.digest for request in requests})


def add_trusted(project: Path, request: TrustRequest | None) -> None:
    if request:
        _record(project, {request.digest, *_projects().get(str(project.resolve()), ())})


def _record(project: Path, digests: set[str]) -> None:
    seen = bytes_of(trust_file())
    projects = _projects() | {str(project.resolve()): sorted(digests)}
    record = {"projects": {folder: granted for folder, granted in projects.items() if granted}}
    save(trust_file(), json.dumps(record, indent=2) + "\n", seen)
