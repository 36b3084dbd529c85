"""The plan as a checklist: each task is a phase, and its nodes are the entries."""

import re

from flowboard.domain.graph.templates import label_of
from flowboard.domain.state import FAULTY, RunState
from flowboard.domain.value import Json
from flowboard.i18n import mark
from flowboard.views.completion import is_done, is_entry
from flowboard.views.results.outcomes import display_status, listed_nodes, verdict_of
from flowboard.views.words import one_line

VERSION = 1
_WORDS = {"completed": "needs a verdict"}


def todo(state: RunState) -> dict[str, Json]:
    phases: dict[str, list[dict[str, Json]]] = {}
    for node in listed_nodes(state):
        if not is_entry(node):
            continue
        shown = display_status(state, node)
        entry = {
            "id": node.id,
            "label": label_of(state, node),
            "status": node.status,
            "done": is_done(node),
            "display_status": shown,
            "verdict": verdict_of(state, node),
        }
        phases.setdefault(node.spec.group or mark("Work"), []).append(entry)
    return {
        "version": VERSION,
        "run": state.id,
        "goal": state.goal,
        "seq": state.seq,
        "phases": [
            {"name": name, "status": _status(state, nodes), "nodes": nodes} for name, nodes in phases.items()
        ],
    }


def _status(state: RunState, nodes: list[dict[str, Json]]) -> str:
    if all(node["done"] for node in nodes):
        return "done"
    if state.status == "completed":  # it went on without the rest, so nothing is held up
        return "closed"
    if all(node["status"] in ("pending", "ready") for node in nodes):
        return "pending"
    remaining = {node["display_status"] for node in nodes if not node["done"]} - {"pending"}
    return "blocked" if remaining and remaining <= {*FAULTY, "undone"} else "in_progress"


def todo_markdown(state: RunState) -> str:
    lines = [f"# {_plain(state.goal)}"]
    for phase in todo(state)["phases"]:
        nodes = phase["nodes"]
        lines += ["", f"## {_plain(phase['name'])} ({sum(node['done'] for node in nodes)}/{len(nodes)})", ""]
        for node in nodes:
            box = "[x]" if node["done"] else "[ ]"
            line = f"- {box} {_plain(node['label'])}"
            shown = node["display_status"]
            if shown not in ("accepted", "pending"):
                line += f" ({_WORDS.get(shown, shown)})"
            lines.append(line)
    return "\n".join(lines) + "\n"


def _plain(text: str) -> str:
    return re.sub(r"[\\`*\[\]<>]", r"\\\g<0>", one_line(text, 300))
