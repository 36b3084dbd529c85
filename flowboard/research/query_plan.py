"""The query plan of a research lane, so that parallel lanes do not all run the same searches."""

import re
from datetime import UTC, datetime
from typing import NamedTuple

from flowboard.domain.graph.templates import label_of, task_of
from flowboard.domain.state import FAULTY, Node, RunState
from flowboard.domain.words import one_line
from flowboard.research.language import is_chinese

_MAX_OTHER_LANES = 12
_MAX_TERMS = 8
_QUESTION_WORDS = re.compile(
    r"\b(?:an?|the|of|to|in|on|for|and|or|is|are|was|were|do|does|did|it|its|with|about|what|which|who|how|why"
    r"|long|many|much"
    r"|when|where|whether|find|out|look|up|into|research|investigate|check|search|establish|determine|please)\b"
    r"|请|调查|研究|查找|查明|搜索|什么|如何|怎样|怎么|为什么|是否|哪些|多少|[的吗呢、，]",
    re.IGNORECASE,
)


class Angle(NamedTuple):
    """One way to search for a topic."""

    name: str
    english: str  # what a query adds to the lane's topic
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
    topic = _topic(task_of(state, node) or label_of(state, node))
    year = datetime.fromtimestamp(state.start.at, UTC).year
    lines = [
        "## Query plan",
        "Starting points; reword them as you learn the sources' own terms. The first angle is your lane's "
        "own, so spend most on it. Skip an angle once your question is answered and it has nothing to add.",
    ]
    for angle in ANGLES[first:] + ANGLES[:first]:
        added = (angle.chinese if is_chinese(topic) else angle.english).format(year=year)
        kinds = angle.on_the_web if state.settings.web else angle.in_files
        # Local files do not call themselves official, so such words would only add noise to a search of them.
        query = f"{topic} {added}" if state.settings.web or angle.narrows_files else topic
        lines.append(f'- {angle.name}: "{query}". Look for {kinds}.')
    others = [lane for lane in lanes if lane.id != node.id and lane.status not in FAULTY | {"superseded"}]
    if others:
        lines += ["", "Other lanes cover these, so leave them alone:"]
        lines += [f"- {lane.id}: {one_line(task_of(state, lane), 160)}" for lane in others[:_MAX_OTHER_LANES]]
    return "\n".join(lines)


def _topic(task: str) -> str:
    """The keywords of the task's first sentence."""
    sentence = re.split(r"[.?!:;](?:\s|$)|[。？！：；\n]", task.strip()[:400])[0]
    words = [word.strip("\"',()") for word in sentence.split() if not _QUESTION_WORDS.fullmatch(word)]
    terms = []
    for word in words:
        if word.isascii():
            terms.append(word)
        else:
            terms += _QUESTION_WORDS.sub(" ", word).split()
    return one_line(" ".join(terms[:_MAX_TERMS]) or sentence, 100)
