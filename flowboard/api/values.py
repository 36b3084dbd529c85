"""The plain values that a Run's attributes return. Each is a copy, and does not change afterwards."""

from copy import deepcopy
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from flowboard.domain import state as domain
from flowboard.domain import usage
from flowboard.domain.best_of import contest
from flowboard.domain.events import ChangeStage, NodeStatus, PauseCause
from flowboard.domain.graph.templates import label_of
from flowboard.domain.messages.actions import NextAction
from flowboard.domain.result import Result
from flowboard.views.results import outcomes

# `interrupted`: the log says that the run is active, but no engine is alive.
RunStatus = Literal["active", "paused", "completed", "stopped", "failed", "interrupted"]


@dataclass(frozen=True)
class Usage:
    """Tokens, and their cost in USD."""

    input: int  # cached tokens included
    output: int
    cached: int
    cost: float
    estimated: bool  # some counts are estimates, because the provider sent none
    unpriced: bool  # `cost` leaves out a model that has no known price
    # Beyond the figures above: the most that requests which failed, or reported no usage, may have used.
    possibly_billed_tokens: int = 0
    possibly_billed_cost: float = 0.0
    # `cost`, `tokens` or both, if an outside agent has not reported all. Those figures are lower bounds.
    unreported: tuple[str, ...] = ()

    @property
    def tokens(self) -> int:
        return self.input + self.output


@dataclass(frozen=True)
class Action:
    """A suggested call: `getattr(run, method)(**arguments)`, plus the `missing` arguments that you choose."""

    method: str
    arguments: dict[str, Any]
    missing: tuple[str, ...]


@dataclass(frozen=True)
class Reason:
    """Why a run is paused or has failed."""

    text: str
    cause: PauseCause | None  # None for a failure
    code: str
    params: dict[str, Any]
    action: Action | None


@dataclass(frozen=True)
class InboxItem:
    """Something that waits for a person. The fields are those of `flowboard status --json`."""

    kind: str  # plan, question, approval, verdict, clash (a merge conflict), retry, budget or pause
    node: str | None
    title: str
    detail: str
    options: tuple[str, ...]  # the answers that a question suggests
    command: str  # the command line that resolves it
    code: str
    params: dict[str, Any]
    action: Action | None


@dataclass(frozen=True)
class Evidence:
    """A quote that was found in its source."""

    source: str
    quote: str
    locator: str | None  # such as "line 12" or "page 3"


@dataclass(frozen=True)
class Finding:
    """A claim of an agent, with its evidence."""

    claim: str
    confidence: Literal["low", "medium", "high"]
    evidence: tuple[Evidence, ...]
    severity: Literal["low", "medium", "high"] | None = None  # of a defect


@dataclass(frozen=True)
class Change:
    """What a node wrote in its own worktree."""

    files: tuple[str, ...]
    patch: Path
    status: ChangeStage | None  # None until it is accepted; `clashed` is a merge conflict
    commit: str | None = None  # that applied or undid it on the run's branch


@dataclass(frozen=True)
class Node:
    """One node. `output` is there before the verdict too, so check `status` before relying on it."""

    id: str
    label: str
    status: NodeStatus
    output: Any  # text or JSON data; for a `for_each` node, the list of its items' outputs
    summary: str | None
    partial: bool  # a limit cut the work short
    findings: tuple[Finding, ...]
    change: Change | None
    error: str | None
    usage: Usage
    attempts: int
    parent: str | None  # of an item: its `for_each` node
    items: tuple[str, ...]  # of a `for_each` node: the ids of its items
    verdict: str | None = None  # the result's own. A reviewer that says `fail` is `accepted` all the same.
    check: Literal["pass", "fail"] | None = None  # of `accept.run`, on the latest attempt
    review: Literal["pass", "fail", "error"] | None = None  # of `accept.review`, on the latest attempt
    review_of: str | None = None  # of a reviewer: the node that it reviews
    undone: bool = False
    candidates: tuple[str, ...] = ()  # of a `best_of` node. What each has used is in its own `usage`.
    winner: str | None = None
    candidate_of: str | None = None
    reason: str | None = None  # given with its verdict; of a candidate, why it won or lost


@dataclass(frozen=True)
class Plan:
    """What a dry run found. Nothing was written, and no request was made."""

    text: str  # as `--dry-run` prints it
    nodes: tuple[str, ...]
    models: dict[str, tuple[str, ...]]  # by agent node: its model, then its fallbacks
    missing_keys: tuple[str, ...]  # why the run could not start yet


@dataclass(frozen=True)
class Turn:
    """A run's goal or one of its follow-ups, and how that ended."""

    number: int  # from 1
    request: str
    status: RunStatus
    output: str | None  # None unless it completed
    reason: str | None  # why it failed


def usage_of(used: usage.Usage, held: usage.Usage = usage.NO_USAGE) -> Usage:
    return Usage(
        used.input,
        used.output,
        used.cached,
        used.cost,
        used.estimated,
        used.unpriced,
        held.tokens,
        held.cost,
        used.unreported or (),
    )


_METHODS = {"approve_plan": "approve", "add_nodes": "add", "retry_failed": "retry", "continue": "follow_up"}


def action_of(action: NextAction) -> Action:
    arguments = deepcopy(action.args)
    if action.node is not None:
        arguments["node"] = action.node
    if action.command == "retry_failed":
        arguments["failed"] = True
    missing = tuple("node" if name == "nodes" else name for name in action.missing)
    return Action(_METHODS.get(action.command, action.command), arguments, missing)


def node_of(state: domain.RunState, node_id: str, run_folder: Path) -> Node:
    node = state.nodes[node_id]
    result = node.result
    change = None
    if result and result.change:
        stage = node.change.to if node.change else None
        commit = node.change.commit if node.change else None
        change = Change(result.change.files, run_folder / result.change.patch, stage, commit)
    return Node(
        id=node.id,
        label=label_of(state, node),
        status=node.status,
        output=deepcopy(state.output(node_id)),
        summary=result.summary if result else None,
        partial=result.partial if result else False,
        findings=_findings(result) if result else (),
        change=change,
        error=node.fault,
        usage=usage_of(node.usage, node.held),
        attempts=len(node.attempts),
        parent=node.parent,
        items=node.children or (),
        verdict=outcomes.verdict_of(state, node),
        check=outcomes.check_outcome(node.last),
        review=outcomes.review_outcome(node.last),
        review_of=node.review_of[0] if node.review_of else None,
        undone=node.undone,
        candidates=contest.candidate_ids(node),
        winner=node.contest.winner if node.contest else None,
        candidate_of=node.candidate_of,
        reason=node.reason,
    )


def _findings(result: Result) -> tuple[Finding, ...]:
    findings = []
    for finding in result.findings:
        evidence = tuple(Evidence(each.source, each.quote, each.locator) for each in finding.evidence)
        findings.append(Finding(finding.claim, finding.confidence, evidence, finding.severity))
    return tuple(findings)
