"""`runs` and `status` as text. Made from plain data, so that neither has to load the engine's types."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

from rich.cells import cell_len

from flowboard.views import words
from flowboard.views.summary import Summary, Totals

_MOST_ROWS = 60


def table(rows: Sequence[Sequence[str]]) -> str:
    """Columns measured in cells, so that Chinese lines up. The last column is not padded."""
    cells = [[words.printable(cell) for cell in row] for row in rows]
    widths = [max(map(cell_len, column)) for column in zip(*cells, strict=True)]
    return "\n".join(
        "  ".join(
            cell + " " * (width - cell_len(cell)) for cell, width in zip(row, widths, strict=True) if width
        ).rstrip()
        for row in cells
    )


def runs_text(summaries: Sequence[Summary], now: float) -> str:
    if not summaries:
        return "There are no runs here yet. Start one with: flowboard run GRAPH.yaml"
    rows = [
        (
            each.id,
            each.status,
            f"{each.accepted}/{each.nodes}",
            words.age(now - each.started_at) if each.started_at else "",
            words.cost(each.usage) if each.usage.tokens else "",
            words.one_line(each.goal, 200 if each.status == "unreadable" else 60),
        )
        for each in summaries
    ]
    return table([("RUN", "STATUS", "NODES", "AGE", "COST", "GOAL"), *rows])


def status_text(status: dict[str, Any]) -> str:
    nodes = status["nodes"]
    counts = Counter(node["status"] for node in nodes.values())
    facts = [status["status"], *(f"{number} {name}" for name, number in counts.items())]
    facts += [words.duration(status["seconds"]), *_spend(Totals.of(status["usage"]), status["budget"])]
    parts = [f"{status['id']}: {words.one_line(status['goal'])}\n{' · '.join(facts)}"]
    place = {node_id: position for position, node_id in enumerate(nodes)}
    shown = sorted(nodes.items(), key=lambda pair: place[pair[1]["parent"] or pair[0]])
    if len(shown) > _MOST_ROWS:
        notable = [pair for pair in shown if pair[1]["status"] not in ("accepted", "pending", "ready")]
        shown = notable[:_MOST_ROWS]
    hidden = len(nodes) - len(shown)
    if status["supervisor"]:
        shown.insert(0, ("supervisor", status["supervisor"]))
    if shown:
        parts.append(table([_row(node_id, node) for node_id, node in shown]))
    if hidden:
        parts.append(f"{hidden} more nodes are listed by --json.")
    parts.append("\n  ".join([status["next"], *(item["command"] for item in status["inbox"][:_MOST_ROWS])]))
    return "\n\n".join(parts)


def _spend(usage: Totals, budget: dict[str, Any]) -> list[str]:
    if not (usage.tokens or budget["tokens"] or budget["cost"]):
        return []
    token_cap = f" of {words.count(budget['tokens'])}" if budget["tokens"] else ""
    cost_cap = f" of {words.money(budget['cost'])}" if budget["cost"] else ""
    return [f"{words.tokens(usage)}{token_cap} tokens", f"cost {words.cost(usage)}{cost_cap}"]


def _row(node_id: str, node: dict[str, Any]) -> tuple[str, ...]:
    attempts, state = node["attempts"], node["status"]
    seconds = sum(attempt["seconds"] or 0 for attempt in attempts)
    unit = "round" if node_id == "supervisor" else "attempt"
    idle = node_id == "supervisor" and state != "running"
    return (
        f"{'·' if idle else words.GLYPHS[state]} {node_id}",
        "idle" if idle else state,
        node["role"],
        words.duration(seconds) if attempts and attempts[-1]["seconds"] is not None else "",
        words.plural(len(attempts), unit) if len(attempts) > 1 else "",
        words.one_line((node["error"] or "").partition("\n")[0], 100),
    )
