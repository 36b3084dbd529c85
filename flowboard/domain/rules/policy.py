"""The rules that a kind of run adds to the general ones. The engine uses only this interface."""

from collections.abc import Sequence
from pathlib import Path
from typing import Protocol

from flowboard.domain.graph.spec import NodeSpec
from flowboard.domain.job import DraftTerms
from flowboard.domain.state import Node, RunState


class RunPolicy(Protocol):
    def node_problems(self, state: RunState, nodes: Sequence[NodeSpec]) -> list[tuple[str, str]]:
        """Why nodes may not join the run, as pairs of a node's id and a problem."""

    def decision_problem(self, state: RunState, target: str, kind: str) -> str | None:
        """Why a decision may not be recorded."""

    def held_back(self, state: RunState, node: Node) -> str | None:
        """Why a node whose dependencies are accepted may not start yet."""

    def blockers(self, state: RunState, deliver: str | None) -> list[str]:
        """Why the run may not complete with this node as its result."""

    def briefing(self, state: RunState, node: Node) -> str:
        """What is added to the node's first prompt."""

    def citable(self, state: RunState, node: Node) -> tuple[str, ...] | None:
        """The ids that the node's result may cite. None if citations are not checked."""

    def draft_terms(self, state: RunState, node: Node) -> DraftTerms | None:
        """What the node's draft, or its review of one, is checked against."""

    def publish(self, state: RunState, folder: Path) -> None:
        """Write the files that are derived from the state."""
