"""Candidates that change files need a copy each, and only a git repository can give them one."""

from collections.abc import Iterable
from pathlib import Path

from flowboard.config.secrets import child_environment
from flowboard.domain.commands import Actor
from flowboard.domain.graph.spec import NodeSpec, all_specs
from flowboard.domain.messages.message import Message
from flowboard.domain.rules.admission import Problem
from flowboard.domain.rules.contracts import changes_files
from flowboard.domain.state import Node, RunState
from flowboard.worker.git.client import repository_at


def copy_problems(state: RunState, nodes: Iterable[NodeSpec], by: Actor) -> list[Problem]:
    """For nodes that admission has passed."""
    rivalled = (spec for spec in all_specs(nodes) if spec.best_of)
    writers = [spec for spec in rivalled if changes_files(state, Node(spec, added_by=by))]
    if not writers or repository_at(Path(state.place.folder), child_environment(state.start.snapshot)):
        return []
    return [Problem.of(spec.id, "best_of", Message.of("best_of_needs_git")) for spec in writers]
