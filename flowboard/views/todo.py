"""The plan as a checklist: each task is a phase, and its nodes are the entries."""

import re

from flowboard.domain.graph.templates import label_of
from flowboard.domain.state import FAULTY, RunState
from flowboard.domain.value import Json
from flowboard.views.words import one_line

VERSION = 1
_WORDS = {"completed": "needs a verdict"}
_DONE = ("accepted", "skipped", "superseded")


def todo(state: RunState) -> dict[str, Json]:
    phases: dict[str, list[dict[str, Json]]] = {}
    for node in state.nodes.values():
        if not node.children:
            entry = {"id": node.id, "label": label_of(state, node), "status": node.status}
            phases.setdefault(node.spec.group or "Work", []).append(entry | {"done": node.status in _DONE})
    return {
        "version": VERSION,
        "run": state.id,
        "goal": state.goal,
        "seq": state.seq,
        "phases": [
            {"name": name, "status": _status(nodes), "nodes": nodes} for name, nodes in phases.items()
        ],
    }


def _status(nodes: list[dict[str, Json]]) -> str:
    if all(node["done"] for node in nodes):
        return "done"
    if all(node["status"] in ("pending", "ready") for node in nodes):
        return "pending"
    idle = all(node["done"] or node["status"] in FAULTY or node["status"] == "pending" for node in nodes)
    return "blocked" if idle and any(node["status"] in FAULTY for node in nodes) else "in_progress"


def todo_markdown(state: RunState) -> str:
    lines = [f"# {_plain(state.goal)}"]
    for phase in todo(state)["phases"]:
        nodes = phase["nodes"]
        lines += ["", f"## {_plain(phase['name'])} ({sum(node['done'] for node in nodes)}/{len(nodes)})", ""]
        for node in nodes:
            box = "[x]" if node["done"] else "[ ]"
            line = f"- {box} {_plain(node['label'])}"
            if node["status"] not in ("accepted", "pending"):
                line += f" ({_WORDS.get(node['status'], node['status'])})"
            lines.append(line)
    return "\n".join(lines) + "\n"


def _plain(text: str) -> str:
    return re.sub(r"[\\`*\[\]<>]", r"\\\g<0>", one_line(text, 300))
