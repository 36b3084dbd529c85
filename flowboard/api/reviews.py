"""A review's outcome, read from its run. The run need not have completed."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

from flowboard.api.errors import file_errors
from flowboard.api.sarif import sarif_of
from flowboard.domain.errors import InputError
from flowboard.domain.job import Input
from flowboard.domain.rules.contracts import inputs_for
from flowboard.domain.state import Node, RunState
from flowboard.domain.value import Json
from flowboard.research.sources.library import SourceLibrary
from flowboard.store.folder import RunFolder
from flowboard.store.runs import read_state
from flowboard.worker.steps.review_report import SCOPE_SOURCE, ReviewReport, Scope, report_of

if TYPE_CHECKING:
    from flowboard.api.handle import Run


class Review:
    """What the reviewers of one run found, and what they did not cover."""

    def __init__(self, report: ReviewReport, state: RunState | None = None) -> None:
        """There is no state where there was nothing to review."""
        self.report = report
        self._state = state

    @property
    def complete(self) -> bool:
        return self.report.complete

    @property
    def text(self) -> str:
        return self.report.text

    def fails_on(self, level: str) -> bool:
        """Whether `--fail-on LEVEL` exits with 1."""
        return self.report.fails_on(level)

    def as_json(self) -> dict[str, Json]:
        """What `--json` prints."""
        run = {"run": None, "status": "nothing_to_review"}
        if self._state is not None:
            run = {"run": self._state.id, "status": self._state.status}
        return run | self.report.as_json()

    def as_sarif(self) -> dict[str, Json]:
        """What `--sarif` writes."""
        nodes: Mapping[str, Node] = self._state.nodes if self._state else {}
        rules = {node.id: node.parent or node.id for node in nodes.values()}
        return sarif_of(self.report, rules)


@file_errors()
def review_of(run: "Run") -> Review:
    """The outcome of a run that `review` started, or of any other that has a `merge-findings` step."""
    return read_review(RunFolder(run.path))


def read_review(folder: RunFolder) -> Review:
    state = read_state(folder)
    if not merge_nodes(state):
        raise InputError(f"the run '{state.id}' has no `merge-findings` step, so it has no review.")
    library = SourceLibrary(folder.sources)
    versions = library.versions(SCOPE_SOURCE)
    scope = Scope.parse(library.text(versions[-1])) if versions else None
    return Review(report_of(_reviewers(state), scope), state)


def merge_nodes(state: RunState) -> list[Node]:
    return [node for node in state.nodes.values() if node.spec.step == "merge-findings"]


def _reviewers(state: RunState) -> list[Input]:
    """The inputs of every merge, apart from other merges."""
    merges = {node.id: node for node in merge_nodes(state)}
    inputs = {each.node: each for node in merges.values() for each in inputs_for(state, node)}
    return [each for each in inputs.values() if each.node not in merges]
