"""Everything that the run's mode changes about research. Other modules ask here, and do not read the mode."""

from dataclasses import dataclass

from flowboard.domain.state import RunState

RESEARCH_KINDS = ("research", "verification")


@dataclass(frozen=True)
class ModeRules:
    # The run's result is one writer's report. So its quality is measured from the start, a missing writer
    # fails the `draft` check, and whichever node is delivered is checked as the draft.
    requires_report: bool = False
    # A blocking check prevents completion unless the user waives it, and the supervisor is told the checks.
    # Otherwise the checks are only reported.
    enforces_quality: bool = False
    # Every writer writes from all accepted claims. Otherwise a writer gets the claims of the research nodes
    # upstream of it, and is an ordinary node if there are none.
    writers_use_all_claims: bool = False
    # Nodes must follow the order research, writer, reviewer. A writer may not search, and does not start
    # while there is unfinished research or an open conflict.
    enforces_workflow: bool = False
    # The draft needs a review. Otherwise the review checks are measured only if the graph has a reviewer.
    requires_review: bool = False
    # No model is used: the report quotes passages, and checks that need a model are not measured.
    extractive: bool = False


_SUPERVISED_RESEARCH = ModeRules(
    requires_report=True,
    enforces_quality=True,
    writers_use_all_claims=True,
    enforces_workflow=True,
    requires_review=True,
)
_EXTRACTIVE_RESEARCH = ModeRules(
    requires_report=True,
    enforces_quality=True,
    writers_use_all_claims=True,
    extractive=True,
)
_OTHER_RUNS = ModeRules()  # a graph or a swarm, which may still have research nodes


def mode_rules(state: RunState) -> ModeRules:
    if state.start.mode != "research":
        return _OTHER_RUNS
    if state.supervisor_planned:
        return _SUPERVISED_RESEARCH
    return _EXTRACTIVE_RESEARCH


def has_research(state: RunState) -> bool:
    """Whether there is anything to measure. A legacy run saved no sources to check its quotes against."""
    if state.start.legacy:
        return False
    if mode_rules(state).requires_report:
        return True
    return any(node.spec.kind in RESEARCH_KINDS for node in state.nodes.values())
