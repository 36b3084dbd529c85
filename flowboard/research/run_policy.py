"""The research rules, as the one object through which the engine reaches them."""

from collections.abc import Sequence
from pathlib import Path

from flowboard.domain.graph.spec import NodeSpec
from flowboard.domain.job import DraftTerms
from flowboard.domain.rules.policy import RunPolicy
from flowboard.domain.state import Node, RunState
from flowboard.research import bundles
from flowboard.research.mode import RESEARCH_KINDS
from flowboard.research.prompts import briefing
from flowboard.research.quality import gates


class ResearchPolicy:
    """Applies to every run, as any run may have research nodes. `research.mode` says what is enforced."""

    def node_problems(self, state: RunState, nodes: Sequence[NodeSpec]) -> list[tuple[str, str]]:
        return gates.admission_problems(state, nodes)

    def decision_problem(self, state: RunState, target: str, kind: str) -> str | None:
        return gates.decision_problem(state, target, kind)

    def held_back(self, state: RunState, node: Node) -> str | None:
        return gates.held_back(state, node)

    def blockers(self, state: RunState, deliver: str | None) -> list[str]:
        return gates.blockers(state, deliver)

    def briefing(self, state: RunState, node: Node) -> str:
        return briefing.briefing_for(state, node)

    def citable(self, state: RunState, node: Node) -> tuple[str, ...] | None:
        return briefing.citable(state, node)

    def draft_terms(self, state: RunState, node: Node) -> DraftTerms | None:
        return briefing.draft_terms(state, node)

    def publish(self, state: RunState, folder: Path) -> None:
        if any(node.spec.kind in RESEARCH_KINDS for node in state.nodes.values()):
            bundles.write_bundles(state, folder)


_POLICY = ResearchPolicy()


def policy_for(state: RunState) -> RunPolicy:
    return _POLICY
