"""Finding the draft's writer and its reviewers, and parsing their reviews of the current draft."""

import json
from collections.abc import Iterator
from typing import Literal, NamedTuple

from flowboard.domain.graph.spec import NodeSpec
from flowboard.domain.result import Result
from flowboard.domain.state import Node, RunState
from flowboard.domain.subgraphs.nesting import ancestors
from flowboard.domain.value import Json
from flowboard.research.mode import RESEARCH_KINDS, mode_rules

VERDICTS = ("approve", "revise")
_VERDICT_SYNONYMS = {
    **dict.fromkeys(("approved", "accept", "accepted", "pass", "passed", "ok", "通过"), "approve"),
    **dict.fromkeys(("reject", "rejected", "fail", "failed", "不通过"), "revise"),
}
REVIEW_FORM = (
    '{"supported": ["LABEL", ...], "unsupported": [{"citation": "LABEL", "reason": "..."}], '
    '"notes": "anything else that the writer must fix"}'
)

Support = Literal["supported", "unsupported", "not judged"]


class Judgement(NamedTuple):
    support: Support = "not judged"
    reason: str = ""


class Plea(NamedTuple):
    """A reviewer's case for letting flagged words stand."""

    reason: str
    quote: str  # words of a source, or a calculation


class Review(NamedTuple):
    verdict: str
    judgements: dict[str, Judgement]  # by citation label
    notes: str


def upstream(state: RunState, node: Node) -> Iterator[Node]:
    """The node's direct and indirect dependencies, nearest first, with those of the nodes around it."""
    around = [need for each in ancestors(state, node) for need in each.spec.dependencies]
    queue = list(dict.fromkeys((*node.dependencies, *around)))
    seen = set(queue)
    for node_id in queue:
        if found := state.nodes.get(node_id):
            if not (found.in_past_round and is_writer(found.spec)):
                yield found
            unseen = [each for each in found.dependencies if each not in seen]
            seen.update(unseen)
            queue += unseen


def is_writer(spec: NodeSpec) -> bool:
    return spec.kind == "writer" or (spec.kind == "work" and spec.role == "writer")


def writes_from_claims(state: RunState, node: Node) -> bool:
    """Whether the node is given claims and has its citations checked. Never true in a legacy run."""
    if state.start.legacy:
        return False
    if not is_writer(node.spec) or node.spec.output_schema:
        return False
    if mode_rules(state).writers_use_all_claims:
        return True
    return any(each.spec.kind in RESEARCH_KINDS for each in upstream(state, node))


def writer_under_review(state: RunState, node: Node) -> Node | None:
    if node.spec.kind != "reviewer" or node.spec.output_schema:
        return None
    return next((each for each in upstream(state, node) if writes_from_claims(state, each)), None)


def current_writer(state: RunState) -> Node | None:
    """The node to deliver, if the run names one; otherwise the writer with the newest draft."""
    named = state.nodes.get(state.deliver or "")
    if named and (mode_rules(state).requires_report or writes_from_claims(state, named)):
        return named
    finished = state.of_this_turn("accepted", "completed")  # an earlier draft answers another question
    drafted = [node for node in finished if node.result and writes_from_claims(state, node)]
    return max(drafted, key=lambda node: node.attempts[-1].ended_at or 0.0, default=None)


def reviewers_of(state: RunState, writer: Node) -> list[Node]:
    """The writer's reviewers that are accepted or may still be, whichever draft they saw."""
    live = state.having("accepted", "completed", "running", "waiting", "ready", "pending")
    reviewers = []
    for node in live:
        reviewed = writer_under_review(state, node)
        if reviewed and reviewed.id == writer.id:
            reviewers.append(node)
    return reviewers


def current_reviews(state: RunState, writer: Node) -> dict[str, Review]:
    """The accepted reviews that began after the draft was finished. One of an older draft does not count."""
    written = writer.last.ended_at if writer.last else None
    if written is None:
        return {}
    return {
        node.id: read_review(node.result)
        for node in reviewers_of(state, writer)
        if node.status == "accepted" and node.result and node.attempts[-1].started_at >= written
    }


def judgements_of(reviews: dict[str, Review]) -> dict[str, Judgement]:
    """Merge the reviews' judgements. Where they disagree, "unsupported" wins."""
    every = [pair for review in reviews.values() for pair in review.judgements.items()]
    return dict(sorted(every, key=lambda pair: pair[1].support == "unsupported"))


def read_review(result: Result) -> Review:
    output = _as_object(result.output)
    judgements = {_label(entry): Judgement("supported") for entry in _as_list(output.get("supported"))}
    for entry in _as_list(output.get("unsupported")):
        reason = entry.get("reason") if isinstance(entry, dict) else None
        judgements[_label(entry)] = Judgement("unsupported", str(reason or ""))
    verdict = (result.verdict or "").strip(" .。\n").lower()
    return Review(_VERDICT_SYNONYMS.get(verdict, verdict), judgements, str(output.get("notes") or ""))


def pleas_to_clear(result: Result) -> dict[str, Plea]:
    """By flag id, as the reviewer gave them."""
    entries = (each for each in _as_list(_as_object(result.output).get("cleared")) if isinstance(each, dict))
    return {
        str(each.get("item")).strip("[] ").lower(): Plea(each["reason"], str(each.get("quote") or ""))
        for each in entries
        if isinstance(each.get("reason"), str)
    }


def _as_object(output: Json) -> dict[str, Json]:
    if isinstance(output, str):  # some models send an object as its JSON text
        try:
            output = json.loads(output)
        except (ValueError, RecursionError):
            return {}
    return output if isinstance(output, dict) else {}


def _as_list(value: Json) -> list[Json]:
    return value if isinstance(value, list) else []


def _label(entry: Json) -> str:
    return str(entry.get("citation", "") if isinstance(entry, dict) else entry).strip("[] ")
