"""A run's graph as a Mermaid flowchart. A batch is one box, however many items it has."""

import re
from collections import defaultdict

from flowboard.domain.graph.templates import label_of
from flowboard.domain.state import FAULTY, Node, RunState
from flowboard.views.words import GLYPHS, one_line, printable

_CSS = {
    "good": "fill:#dcfce7,stroke:#15803d,color:#14532d",
    "bad": "fill:#fee2e2,stroke:#b91c1c,color:#7f1d1d",
    "busy": "fill:#fef3c7,stroke:#b45309,color:#78350f",
    "idle": "fill:#f1f5f9,stroke:#64748b,color:#334155",
}


def style_of(status: str) -> str:
    if status == "accepted":
        return "good"
    if status in FAULTY:
        return "bad"
    return "busy" if status in ("running", "waiting", "completed") else "idle"


def caption_of(state: RunState, node: Node) -> str:
    if node.children is None:
        return f"{node.spec.executor_name} · {node.status}"
    accepted = sum(state.nodes[child].status == "accepted" for child in node.children)
    return f"{node.spec.executor_name} · {accepted} of {len(node.children)} accepted"


def as_mermaid(state: RunState) -> str:
    # A node's own id could be a Mermaid keyword, such as `end`.
    names = {node.id: f"n{number}" for number, node in enumerate(state.nodes.values()) if not node.parent}
    nodes = [state.nodes[node_id] for node_id in names]
    groups: dict[str | None, list[str]] = defaultdict(list)
    for node in nodes:
        label = f"{GLYPHS[node.status]} {_text(label_of(state, node))}<br>{_text(caption_of(state, node))}"
        groups[node.spec.group].append(f'{names[node.id]}["{label}"]:::{style_of(node.status)}')
    lines = groups.pop(None, [])
    for number, (group, boxes) in enumerate(groups.items()):
        lines += [f'subgraph t{number}["{_text(group or "") or " "}"]', *(f"  {box}" for box in boxes), "end"]
    for node in nodes:
        for dependency in node.spec.dependencies:
            arrow = "-.->" if node.spec.when and dependency == node.spec.when.node else "-->"
            lines.append(f"{names[state.nodes[dependency].parent or dependency]} {arrow} {names[node.id]}")
    lines += [f"classDef {name} {css}" for name, css in _CSS.items()]
    return "flowchart LR\n" + "".join(f"  {line}\n" for line in lines)


def _text(text: str) -> str:
    """Mermaid reads HTML, Markdown, maths and icon names in a label, so punctuation becomes entities."""
    return re.sub(r"[!-+/:-@\[-`{-~]", lambda mark: f"#{ord(mark[0])};", printable(one_line(text, 80)))
