"""Research with no language model: its graph, and the query plan by which each lane selects passages."""

from collections.abc import Callable
from typing import NamedTuple

from flowboard.domain.errors import InputError
from flowboard.domain.graph.spec import NodeSpec
from flowboard.domain.settings import Graph, Settings
from flowboard.research.sources.ranking import Hit, Query, distinct
from flowboard.research.sources.terms import terms_of

LEAST_COVERAGE = 0.6  # below this share of the question's weight, a passage is about something else
_NEAR_BEST = 0.7  # the minimum score, as a share of the best passage's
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


# By node id. Each lane leaves out what those above it select.
PLANS = {
    "closest": Plan(
        "Closest passages",
        "最相关的段落",
        "passages that hold the question's rarest words, close together",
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
INDEX, REPORT = "index", "report"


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
    index = NodeSpec(id=INDEX, label="Index the sources", group="Prepare", step="index-sources")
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


class Selection(NamedTuple):
    candidates: list[Hit]
    chosen: list[Hit]


def select(query: Query, lane: str) -> Selection:
    """Select one lane's passages. It recomputes what earlier lanes take, so that lanes run in parallel."""
    everything = query.hits()
    min_score = _NEAR_BEST * max((hit.score for hit in everything), default=0)
    taken: list[Hit] = []
    for name, plan in PLANS.items():
        within = plan.within(query) if everything else None
        candidates = query.hits(within) if within else everything
        strong = [hit for hit in candidates if hit.coverage >= LEAST_COVERAGE and hit.score >= min_score]
        if taken and taken[0].closeness:
            # The files have the question's phrases, so passages with only scattered words add little.
            strong = [hit for hit in strong if hit.closeness]
        chosen = distinct(taken + strong, len(taken) + plan.most)[len(taken) :]
        if name == lane:
            break
        taken += chosen
    return Selection(candidates, chosen)
