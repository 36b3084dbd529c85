"""The names of a run's things on a Temporal server, which many people and projects may share."""

import hashlib
import socket
from pathlib import Path

from flowboard.domain.state import RunState

_PREFIX = "flowboard/"


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode("utf-8", "backslashreplace")).hexdigest()[:16]


def run_key(state: RunState) -> str:
    """From the first event alone, so that every engine of the run has the same."""
    return _digest(f"{state.id} {state.start.at} {state.start.place.folder}")


def project_key(project: Path) -> str:
    return _digest(f"{socket.gethostname()} {project}")


def engine_queue(state: RunState) -> str:
    return f"{_PREFIX}{state.id[:40]}-{run_key(state)}"


def workflow_id(state: RunState, node: str, *, check: bool) -> str:
    """An attempt is sent again after an answer, and a check after a kill. The last part tells those apart."""
    kind = "check-" if check else ""
    return f"{engine_queue(state)}/{node[-120:]}@{len(state.node(node).attempts)}/{kind}{state.seq}"


def is_workflow(token: str) -> bool:
    return token.startswith(_PREFIX)
