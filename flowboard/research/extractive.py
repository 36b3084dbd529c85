"""Research with no language model: its graph, and the query plan by which each lane selects passages."""

from collections.abc import Callable
from typing import NamedTuple

from flowboard.domain.errors import InputError
from flowboard.domain.graph.spec import NodeSpec
from flowboard.domain.graph.templates import literal
from flowboard.domain.settings import Graph, Settings
from flowboard.research.sources.ranking import LEAST_COVERAGE as LEAST_COVERAGE
from flowboard.research.sources.ranking import Hit, Query, distinct, match_of
from flowboard.research.sources.terms import terms_of

MOST_PASSAGES = 8
_NEAR_BEST = 1 / 3  # the minimum score, as a share of the best passage's
_CAVEAT_WORDS = (
    *("never", "unless", "except", "however", "cannot", "warning", "caution", "deprecated", "instead"),
    *("no longer", "changed in"),
    *("不能", "不会", "不得", "不要", "除非", "但是", "注意", "警告", "不再", "弃用"),
)
_CAVEATS = "body: (" + " OR ".join(f'"{word}"' for word in _CAVEAT_WORDS) + ")"


class Plan(NamedTuple):
    """How one lane selects passages."""

    label: str
    chinese_label: str
    method: str
    most: int  # passages
    within: Callable[[Query], str | None]  # an FTS5 expression that a passage must also match


INDEX, CLOSEST, REPORT = "index", "closest", "report"
# By node id. The lanes share out the best passages: the first keeps its `most`, and all that no other takes.
PLANS = {
    CLOSEST: Plan(
        "Closest passages",
        "最相关的段落",
        "the passages that match the question best",
        4,
        lambda query: None,
    ),
    "sections": Plan(
        "From sections on the subject",
        "相关章节中的段落",
        "passages under a heading that has one of the question's rarer words",
        2,
        lambda query: f"heading: ({query.rarer_words})",
    ),
    "caveats": Plan(
        "Exceptions and changes",
        "例外与变更",
        "passages on the subject with a word of warning, exception or change",
        2,
        lambda query: _CAVEATS,
    ),
}


def extractive_graph(question: str, settings: Settings) -> Graph:
    if not settings.sources:
        raise InputError(
            "with no model, research quotes from your own files. Name them with --sources PATH, "
            "or run `flowboard` to set up a model."
        )
    if not terms_of(question):
        raise InputError("the question has no words to search for.")
    # As an input, the question stays text even if it holds something like a placeholder.
    task = "{{ question }}"
    index = NodeSpec(id=INDEX, label="Index the sources", group="Prepare", step="index-sources", task=task)
    lanes = [
        NodeSpec(
            id=name,
            label=plan.label,
            group="Extract",
            kind="research",
            step="extract-passages",
            task=task,
            needs=(INDEX,),
        )
        for name, plan in PLANS.items()
    ]
    report = NodeSpec(
        id=REPORT,
        label="Extractive report",
        group="Compose",
        kind="writer",
        step="compose-extracts",
        task=task,
        needs=(INDEX, *PLANS),
    )
    return Graph(goal=question, nodes=(index, *lanes, report), inputs={"question": question}, deliver=REPORT)


def follow_up_nodes(question: str, settings: Settings, turn: int) -> tuple[NodeSpec, ...]:
    """The same graph for a later question, with the turn's number in each id. The report is last."""
    return tuple(
        spec.model_copy(
            update={
                "id": f"{spec.id}-{turn}",
                "needs": tuple(f"{need}-{turn}" for need in spec.needs),
                "task": literal(question.strip()),
                "group": None,
            }
        )
        for spec in extractive_graph(question, settings).nodes
    )


def lane_of(node_id: str) -> str:
    return node_id.partition("-")[0]


class Selection(NamedTuple):
    candidates: list[Hit]
    chosen: list[Hit]


def select(query: Query, lane: str) -> Selection:
    """Select one lane's passages. Each lane computes the whole selection, so that lanes run in parallel."""
    candidates = query.hits()
    best = best_passages(candidates)
    by_lane = {CLOSEST: best}
    if match_of(best) == "close":  # the other lanes' titles would claim too much for a weak match
        for name, plan in PLANS.items():
            within = plan.within(query) if query.terms else None
            if within:
                fitting = query.hits(within)
                later = by_lane[CLOSEST][PLANS[CLOSEST].most :]
                by_lane[name] = [hit for hit in later if hit in fitting][: plan.most]
                by_lane[CLOSEST] = [hit for hit in by_lane[CLOSEST] if hit not in by_lane[name]]
    return Selection(candidates, by_lane.get(lane, []))


def best_passages(hits: list[Hit]) -> list[Hit]:
    """The passages of the whole report, best first."""
    return distinct([hit for hit in hits if hit.score >= _NEAR_BEST * hits[0].score], MOST_PASSAGES)
