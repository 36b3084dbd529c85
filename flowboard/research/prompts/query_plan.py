"""The query plan of a research lane, so that parallel lanes do not all run the same searches."""

from datetime import UTC, datetime
from typing import NamedTuple

from flowboard.domain.graph.templates import queries_of, task_of
from flowboard.domain.state import FAULTY, Node, RunState
from flowboard.domain.words import one_line
from flowboard.research.language import is_chinese

_MAX_OTHER_LANES = 12


class Angle(NamedTuple):
    """One way to search for a topic."""

    name: str
    english: str  # what to add to a query
    chinese: str
    on_the_web: str  # the kinds of source to look for
    in_files: str
    narrows_files: bool = False  # whether the added words also help in a search of local files


ANGLES = (
    Angle("coverage", "overview", "概述", "surveys and reference works", "overviews, READMEs and indexes"),
    Angle(
        "primary",
        "official documentation",
        "官方 文档",
        "the maker's own documents, standards, papers, data and code",
        "specifications, code, configuration and data",
    ),
    Angle(
        "counter-evidence",
        "limitations problems",
        "局限 问题",
        "independent tests, criticism, errata and bug reports",
        "known issues, incident notes, and files that say otherwise",
        narrows_files=True,
    ),
    Angle(
        "freshness",
        "latest changes {year}",
        "最新 变更 {year}",
        "release notes, changelogs and dated announcements",
        "changelogs and the most recently dated notes",
        narrows_files=True,
    ),
)


def query_plan(state: RunState, node: Node) -> str:
    lanes = [n for n in state.nodes.values() if n.spec.kind == "research" and n.spec.for_each is None]
    first = next((number for number, lane in enumerate(lanes) if lane.id == node.id), 0) % len(ANGLES)
    year = datetime.fromtimestamp(state.start.at, UTC).year
    lines = [
        "## Query plan",
        *_first_queries(state, node),
        "The first angle below is your lane's own, so spend most on it. Skip an angle once your question "
        "is answered and it has nothing to add.",
    ]
    for angle in ANGLES[first:] + ANGLES[:first]:
        line = f"- {angle.name}: look for {angle.on_the_web if state.settings.web else angle.in_files}."
        # Local files do not call themselves official, so such words would only add noise to a search of them.
        if state.settings.web or angle.narrows_files:
            added = angle.chinese if is_chinese(task_of(state, node)) else angle.english
            line += f' Try adding "{added.format(year=year)}".'
        lines.append(line)
    others = [lane for lane in lanes if lane.id != node.id and lane.status not in FAULTY | {"superseded"}]
    if others:
        lines += ["", "Other lanes cover these, so leave them alone:"]
        lines += [f"- {lane.id}: {one_line(task_of(state, lane), 160)}" for lane in others[:_MAX_OTHER_LANES]]
    return "\n".join(lines)


def _first_queries(state: RunState, node: Node) -> list[str]:
    """Code writes no query: it cannot tell where a Chinese word ends, or what the sources call a thing."""
    queries = queries_of(state, node)
    if not queries:
        return ["Write your own queries: a few key words each, as the sources would put them."]
    intro = "Start with these queries, and reword them as you learn the sources' own terms:"
    return [intro, *(f'- "{one_line(query, 300)}"' for query in queries), ""]
