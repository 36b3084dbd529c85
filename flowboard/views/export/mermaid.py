"""A run's graph as a Mermaid flowchart. A batch is one box, however many items it has."""

import re
from collections import defaultdict

from flowboard.domain.graph.templates import label_of
from flowboard.domain.state import FAULTY, Node, RunState
from flowboard.domain.subgraphs.nesting import top_level
from flowboard.views.results.outcomes import display_status, listed_nodes
from flowboard.views.words import FAIL, GLYPHS, one_line, printable

_CSS = {
    "good": "fill:#dcfce7,stroke:#15803d,color:#14532d",
    "bad": "fill:#fee2e2,stroke:#b91c1c,color:#7f1d1d",
    "busy": "fill:#fef3c7,stroke:#b45309,color:#78350f",
    "idle": "fill:#f1f5f9,stroke:#64748b,color:#334155",
}


def style_of(status: str) -> str:
    if status in ("accepted", "won"):
        return "good"
    if status in FAULTY or status == FAIL:
        return "bad"
    return "idle" if status in ("pending", "ready", "skipped", "superseded", "undone", "lost") else "busy"


def boxes_of(state: RunState) -> dict[str, list[str]]:
    """The nodes that get a box, each with the boxes that lead to it. Items and their reviewers get none."""
    boxes = {}
    for node in listed_nodes(state):
        sources = [node.review_of[0]] if node.review_of else node.spec.dependencies
        if node.contest:
            sources = node.contest.candidates
        if _box_of(state, node.id) == node.id:
            boxes[node.id] = [_box_of(state, source) for source in sources]
    return boxes


def _box_of(state: RunState, node_id: str) -> str:
    node = state.nodes[node_id]
    subject = state.nodes[node.review_of[0]] if node.review_of else node
    return top_level(state, subject).id if subject.parent else node_id


def caption_of(state: RunState, node: Node) -> str:
    if node.children is None or node.spec.for_each is None:
        return f"{node.spec.executor_name} · {display_status(state, node)}"
    items = [display_status(state, state.nodes[child]) for child in node.children]
    status = display_status(state, node) if node.status == "accepted" else "accepted"
    return f"{node.spec.executor_name} · {items.count(status)} of {len(items)} {status}"


def as_mermaid(state: RunState) -> str:
    # A node's own id could be a Mermaid keyword, such as `end`.
    sources = boxes_of(state)
    numbers = {node_id: number for number, node_id in enumerate(state.nodes)}
    names = {node_id: f"n{numbers[node_id]}" for node_id in sources}
    nodes = [state.nodes[node_id] for node_id in names]
    groups: dict[str | None, list[str]] = defaultdict(list)
    for node in nodes:
        status = display_status(state, node)
        label = f"{GLYPHS[status]} {_text(label_of(state, node))}<br>{_text(caption_of(state, node))}"
        groups[node.spec.group].append(f'{names[node.id]}["{label}"]:::{style_of(status)}')
    lines = groups.pop(None, [])
    for number, (group, boxes) in enumerate(groups.items()):
        lines += [f'subgraph t{number}["{_text(group or "") or " "}"]', *(f"  {box}" for box in boxes), "end"]
    for node in nodes:
        condition = _box_of(state, node.spec.when.node) if node.spec.when else None
        for source in sources[node.id]:
            arrow = "-.->" if source == condition else "-->"
            lines.append(f"{names[source]} {arrow} {names[node.id]}")
    lines += [f"classDef {name} {css}" for name, css in _CSS.items()]
    return "flowchart LR\n" + "".join(f"  {line}\n" for line in lines)


def _text(text: str) -> str:
    """Mermaid reads HTML, Markdown, maths and icon names in a label, so punctuation becomes entities."""
    return re.sub(r"[!-+/:-@\[-`{-~]", lambda mark: f"#{ord(mark[0])};", printable(one_line(text, 80)))
