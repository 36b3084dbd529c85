"""`runs` and `status` as text. Made from plain data, so that neither has to load the engine's types."""

import time
from collections import Counter
from collections.abc import Sequence
from typing import Any

from rich.cells import cell_len

from flowboard.domain.messages.terms import term
from flowboard.domain.words import possibly_billed
from flowboard.i18n import tr, translated, trn
from flowboard.views import words
from flowboard.views.summary import Summary, Totals, counted_nodes
from flowboard.views.waits import countdown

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
        return tr("There are no runs here yet. Start one with: flowboard run GRAPH.yaml")
    rows = [
        (
            each.id,
            f"{term(each.status)} (!)" if each.warnings else term(each.status),
            f"{each.done}/{each.nodes}",
            words.age(now - each.started_at) if each.started_at else "",
            words.cost(each.usage) if words.has_spend(each.usage) else "",
            words.one_line(translated(each.goal), 200 if each.status == "unreadable" else 60),
        )
        for each in summaries
    ]
    text = table([(tr("RUN"), tr("STATUS"), tr("NODES"), tr("AGE"), tr("COST"), tr("GOAL")), *rows])
    if any(each.warnings for each in summaries):
        text += "\n\n" + tr("(!) has warnings. Read them with: flowboard status RUN")
    return text


def status_text(status: dict[str, Any], board_advice: str | None = None) -> str:
    """With `board_advice` it is for a screen, which names nodes by their labels and gives no commands."""
    nodes = status["nodes"]
    counts = Counter(node["display_status"] for node in counted_nodes(status))
    facts = [term(status["status"]), *(words.counted(number, name) for name, number in counts.items())]
    if status["branch"]:
        facts.insert(1, tr("branch {branch}", branch=status["branch"]))
    facts += [words.duration(status["seconds"]), *_spend(status)]
    held = status.get("possibly_billed")  # an earlier release's manifest lacks it
    if held and Totals.of(held).tokens:
        facts.append(possibly_billed(Totals.of(held)))
    parts = [f"{status['id']}: {words.one_line(status['goal'])}\n{' · '.join(facts)}"]
    if status["turn"] > 1:
        parts.append(table([_turn_row(turn) for turn in status["turns"][-_MOST_ROWS:]]))
    place = {node_id: position for position, node_id in enumerate(nodes)}
    shown = sorted(nodes.items(), key=lambda pair: [place[each] for each in _path(nodes, pair[0])])
    if len(shown) > _MOST_ROWS:
        notable = [
            pair for pair in shown if pair[1]["display_status"] not in ("accepted", "pending", "ready")
        ]
        shown = notable[:_MOST_ROWS]
    hidden = len(nodes) - len(shown)
    if status["supervisor"]:
        shown.insert(0, ("supervisor", status["supervisor"]))
    if shown:
        rows = []
        for node_id, node in shown:
            name = node_id if board_advice is None else words.one_line(node["label"], 60)
            rows.append(_row(node_id, name, node, _note(nodes, node_id, node)))
        parts.append(table(rows))
    if hidden and board_advice is None:
        parts.append(tr("{count} more nodes are listed by --json.", count=hidden))
    elif hidden:
        parts.append(tr("{count} more nodes are on the board.", count=hidden))
    if status["warnings"]:
        parts.append(
            "\n".join(f"! {translated(words.stored_text(warning))}" for warning in status["warnings"])
        )
    parts.append("\n  ".join(_next_lines(status)) if board_advice is None else board_advice)
    return "\n\n".join(parts)


def _turn_row(turn: dict[str, Any]) -> tuple[str, ...]:
    return tr("Turn {turn}", turn=turn["turn"]), term(turn["status"]), words.one_line(turn["request"], 100)


def _path(nodes: dict[str, Any], node_id: str) -> list[str]:
    """The nodes that it is listed under, outermost first, and then itself."""
    node = nodes[node_id]
    above = node["review_of"] or node.get("candidate_of") or node["parent"]
    return [*_path(nodes, above), node_id] if above else [node_id]


def _next_lines(status: dict[str, Any]) -> list[str]:
    items = status["inbox"][:_MOST_ROWS]
    lines = [status["next"]]
    if items and items[0]["code"] in ("inbox_setup", "inbox_checkout"):  # one line cannot hold the ways on
        lines = [tr("Waiting for: {title}", title=items[0]["title"]), *items[0]["detail"].splitlines()]
    if status["status"] == "active" and status.get("waits"):
        waits = [words.printable(countdown(wait, time.time())) for wait in status["waits"]]
        lines = [*waits, *lines] if items else waits
    remote = status.get("temporal") or {}
    if items:  # otherwise `next` has them
        lines = [*(words.printable(wait["reason"]) for wait in remote.get("waits", ())), *lines]
    if status["status"] in ("stopped", "failed", "completed") and remote.get("open_workflows"):
        still_open = trn(
            "{n} workflow may still be open at {address}, which did not answer.",
            "{n} workflows may still be open at {address}, which did not answer.",
            len(remote["open_workflows"]),
            address=remote["address"],
        )
        lines.append(still_open + tr(" To end that work: flowboard stop {run}", run=status["id"]))
    return [*lines, *(line for item in items for line in _inbox_lines(item))]


def _inbox_lines(item: dict[str, Any]) -> list[str]:
    """The command that settles it. A question comes first, or nobody could answer it from here."""
    if item["kind"] != "question":
        return [item["command"]]
    lines = [words.one_line(item["detail"], 300)]
    if item["options"]:
        lines.append(words.one_line(tr("Options: {options}", options=" | ".join(item["options"])), 300))
    return [*lines, item["command"]]


def _spend(status: dict[str, Any]) -> list[str]:
    usage, budget = Totals.of(status["usage"]), status["budget"]
    if not (words.has_spend(usage) or budget["tokens"] or budget["cost"]):
        return []
    tokens, cost, soft = words.tokens(usage), words.cost(usage), bool(status.get("soft_budget"))
    if budget["tokens"]:
        tokens = _of_cap(tokens, words.count(budget["tokens"]), soft)
    if budget["cost"]:
        cost = _of_cap(cost, words.money(budget["cost"]), soft)
    return [tr("{tokens} tokens", tokens=tokens), tr("cost {cost}", cost=cost)]


def _of_cap(used: str, cap: str, soft: bool) -> str:
    if soft:
        return tr("{used} of a soft {cap}", used=used, cap=cap)
    return tr("{used} of {cap}", used=used, cap=cap)


def _note(nodes: dict[str, Any], node_id: str, node: dict[str, Any]) -> str:
    """Its error, or why a candidate has won or lost."""
    if owner := node.get("candidate_of"):
        return next(
            each["reason"] or "" for each in nodes[owner]["best_of"]["candidates"] if each["id"] == node_id
        )
    return node["error"] or ""


def _shows_agent(node: dict[str, Any]) -> bool:
    """Not for a candidate, which the person may still have to judge without knowing who made it."""
    return bool(node.get("agent")) and not node.get("candidate_of")


def _worker(attempt: dict[str, Any]) -> str:
    if attempt.get("worker"):
        return tr("on {worker}", worker=attempt["worker"])
    return (
        tr("in the queue {queue}", queue=attempt["queue"])
        if attempt.get("queue") and attempt["status"] == "running"
        else ""
    )


def _row(node_id: str, name: str, node: dict[str, Any], note: str) -> tuple[str, ...]:
    attempts, state = node["attempts"], node["display_status"]
    seconds = sum(attempt["seconds"] or 0 for attempt in attempts)
    tries = tr("{count} attempts", count=len(attempts))
    if node_id == "supervisor":
        tries = tr("{count} rounds", count=len(attempts))
    idle = node_id == "supervisor" and state != "running"
    return (
        f"{'·' if idle else words.GLYPHS[state]} {name}",
        term("idle" if idle else state),
        tr("{role} on {agent}", role=node["role"], agent=node["agent"])
        if _shows_agent(node)
        else node["role"],
        words.duration(seconds) if attempts and attempts[-1]["seconds"] is not None else "",
        tries if len(attempts) > 1 else "",
        words.one_line(_worker(attempts[-1]), 60) if attempts else "",
        (node["commit"] or "")[:10],
        words.one_line(note.partition("\n")[0], 100),
    )
