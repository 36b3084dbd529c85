"""The text of an outline row: its name for any view, and its figures for the graph view."""

from collections.abc import Sequence
from typing import NamedTuple

from rich.cells import cell_len

from flowboard.domain.best_of import contest
from flowboard.domain.messages.terms import term
from flowboard.domain.models.agent_routing import agent_name
from flowboard.domain.state import FAULTY, SETTLED, Node, RunState
from flowboard.domain.subgraphs.nesting import is_loop, is_round, workers_of
from flowboard.i18n import tr
from flowboard.views import words
from flowboard.views.best_of.names import for_person, is_blind
from flowboard.views.best_of.text import waiting_text
from flowboard.views.board.model import BoardModel
from flowboard.views.board.outline import OutlineRow
from flowboard.views.bundled_texts import shown_name
from flowboard.views.completion import entries_under
from flowboard.views.names import executor_of, shown_label
from flowboard.views.spans import Line, Span, fitted, said, spread, width_of
from flowboard.views.spending.costs import total
from flowboard.views.styles import FLAG, STYLES
from flowboard.views.workers import whereabouts

_MEASURED = 60  # rows that set the columns' widths


class Columns(NamedTuple):
    """Widths in cells. A column for which there is no room has none."""

    name: int
    role: int
    time: int
    tokens: int
    cost: int
    note: int


class Longest(NamedTuple):
    name: int
    role: int


def longest(board_model: BoardModel, rows: Sequence[OutlineRow]) -> Longest:
    sample = rows[:: max(1, len(rows) // _MEASURED)]
    # With room for the counts that a row gains as the run goes on.
    names = (width_of(row_name(board_model, row)) + (6 if row.members else 2) for row in sample)
    state = board_model.state
    roles = (cell_len(_role(state, state.node(row.key))) for row in sample if row.task is None)
    return Longest(max(names, default=0) + 1, max(roles, default=0) + 1)


def columns(board_model: BoardModel, most: Longest, width: int) -> Columns:
    usage = board_model.state.usage
    priced, counted = bool(usage.cost or usage.unpriced), bool(usage.tokens or usage.unreported)
    wanted = {
        "time": 7,
        "cost": 9 if priced else 0,
        "role": min(max(most.role, 5), 19),
        "tokens": (8 if usage.unreported else 7) if counted else 0,
    }
    room = width - min(most.name, 26, width * 3 // 5)
    for column, size in wanted.items():
        wanted[column] = size if size <= room else 0
        room -= wanted[column]
    rest, name = width - sum(wanted.values()), min(max(most.name, 12), 40)
    note = rest - name if rest - name >= 14 else 0
    return Columns(name=rest - note, note=note, **wanted)


def column_titles(sizes: Columns) -> Line:
    return _cells(
        sizes,
        [Span("  " + tr("NODE"), "faint")],
        tr("ROLE"),
        (tr("TIME"), tr("TOKENS"), tr("COST")),
        Span(""),
        "faint",
    )


def row_name(board_model: BoardModel, row: OutlineRow, style: str = "") -> Line:
    fold = Span("▸ " if row.folded else "▾ ", "muted", f"fold({row.key!r})")
    if row.task is not None:
        return [
            fold,
            said(shown_name(board_model.state, row.task), "strong"),
            *_tally(board_model, list(dict.fromkeys(entries_under(board_model.state, row.members)))),
        ]
    node = board_model.state.node(row.key)
    inactive = node.status in ("superseded", "skipped", "cancelled", "lost")
    depth = row.depth + bool(row.under and node.spec.group)
    if node.review_of or node.candidate_of:
        depth += 1
    indent = Span("  " * depth)
    name = [
        indent,
        board_model.glyph(node),
        Span(" "),
        said(_short_name(board_model.state, node), "muted" if inactive else style),
    ]
    if row.members and node.spec.repeat and is_loop(node):
        rounds = tr("round {number}/{most}", number=len(node.children or ()), most=node.spec.repeat.max)
        count = Span(f" {rounds}", "muted")
        flag = [Span(f" {FLAG}", "warn")] if row.folded and node.id in board_model.inbox_holders else []
        return [*name, Span(" "), fold._replace(text=fold.text[0]), count, *flag]
    if row.members:
        return [*name, Span(" "), fold._replace(text=fold.text[0]), *_tally(board_model, row.members)]
    repeats = [Span(f" ×{len(node.attempts)}", "muted")] if len(node.attempts) > 1 else []
    return [*name, *repeats]


def _short_name(state: RunState, node: Node) -> str:
    """Inside a sub-graph or a loop, the rows above have the rest of the id."""
    label = shown_label(state, node)
    subject = state.nodes[node.review_of[0]] if node.review_of else node
    if label != node.id or subject.parent is None:
        return label
    if is_round(state, node):
        return tr("round {number}", number=node.position + 1)
    if subject.item and state.nodes[subject.parent].parent is None:
        return label
    return label.removeprefix(f"{subject.parent}.")


def workers(board_model: BoardModel, row: OutlineRow, *, folded_only: bool = False) -> list[Node]:
    """The nodes whose work a row shows: itself, or all that fold under it."""
    state = board_model.state
    if not row.members:
        return [state.node(row.key)]
    if folded_only and not row.folded:
        return []
    return [each for member in row.members for each in workers_of(state, state.nodes[member])]


def graph_line(board_model: BoardModel, row: OutlineRow, sizes: Columns, style: str = "") -> Line:
    name = row_name(board_model, row, style)
    if row.task is not None:
        name = _shortened_heading(name, sizes.name if row.folded else sum(sizes))
        if not row.folded:
            return name
    nodes = [
        each for node in workers(board_model, row) for each in contest.spenders_of(board_model.state, node)
    ]
    figures = _figures(board_model, [node for node in nodes if node.attempts])
    if row.task is not None:
        return _cells(sizes, name, "", figures, Span(""), "muted")
    node = board_model.state.node(row.key)
    return _cells(sizes, name, _role(board_model.state, node), figures, _note(board_model, node), "muted")


def _shortened_heading(line: Line, width: int) -> Line:
    """Its words are cut, and not the counts after them."""
    if width_of(line) <= width:
        return line
    fold, title, *counts = line
    return [fold, *fitted([title], width - width_of([fold, *counts])), *counts]


def _role(state: RunState, node: Node) -> str:
    """The agent comes first, since a narrow column cuts the end."""
    agent = agent_name(state.start.snapshot, node.spec)
    if agent is None or is_blind(state, node):
        return executor_of(node.spec)
    return f"{agent} {executor_of(node.spec)}"


def _cells(sizes: Columns, name: Line, role: str, figures: Sequence[str], note: Span, style: str) -> Line:
    line = [*fitted(name, sizes.name), *fitted([Span(" "), said(role, style)], sizes.role)]
    for text, size in zip(figures, (sizes.time, sizes.tokens, sizes.cost), strict=True):
        if size:
            line += spread([], [Span(text, style)], size)
    return [*line, *fitted([Span("  "), note], sizes.note)]


def _figures(board_model: BoardModel, nodes: Sequence[Node]) -> tuple[str, str, str]:
    if not nodes:
        return "", "", ""
    usage = total(attempt.usage for node in nodes for attempt in node.attempts)
    time = words.duration(sum(map(board_model.seconds, nodes)))
    if usage.unreported:
        return time, words.narrow(words.tokens(usage)), words.narrow(words.cost(usage))
    if not usage.tokens:
        return time, "", ""
    return time, words.tokens(usage), words.cost(usage) if usage.cost or not usage.unpriced else "?"


def _tally(board_model: BoardModel, members: Sequence[str]) -> Line:
    by_status = board_model.state.by_status
    inside = set(members)
    counts = {status: len(by_status[status].keys() & inside) for status in SETTLED}
    failed = sum(counts[status] for status in FAULTY)
    qualified = [status for node_id, status in board_model.qualified.items() if node_id in inside]
    undone = qualified.count(words.UNDONE)
    blocked = sum(board_model.state.nodes[each].blocked for each in by_status["skipped"].keys() & inside)
    done = sum(counts[status] for status in SETTLED) - failed - undone - blocked
    line = [Span(f" {done}/{len(members)}", "good" if done == len(members) and not qualified else "muted")]
    extras = (
        (words.GLYPHS["failed"], failed + qualified.count(words.FAIL), "bad"),
        (words.GLYPHS[words.UNDONE], undone, "muted"),
        (FLAG, len(board_model.inbox_holders & inside), "warn"),
    )
    return line + [Span(f" {glyph} {count}", style) for glyph, count, style in extras if count]


def _note(board_model: BoardModel, node: Node) -> Span:
    if node.question:
        return said(node.question.question.text, "warn")
    if node.status == "running":
        switched = node.last and node.last.switches and tr("now on {model}", model=node.last.model)
        if is_blind(board_model.state, node):
            switched = None
        doing = board_model.streams.last_line(node) or switched or ""
        return said(" · ".join(filter(None, [whereabouts(board_model.state, node), doing])), "busy")
    if place := whereabouts(board_model.state, node):
        return said(place, "busy")
    if contest.is_open(node):
        return said(waiting_text(board_model.state, node), "muted")
    if node.failure and not node.reason:
        return said(node.failure.message, "bad")
    if node.status in ("accepted", "completed") and node.result:
        status = board_model.status(node)
        if status != node.status and node is not board_model.state.supervisor:
            summary = for_person(board_model.state, node, node.result.summary)
            return said(f"{term(status)} · {summary}", STYLES.get(status, "muted"))
        return said(node.result.summary, "muted")
    return said(node.reason or "", "muted")
