"""Which pages the inspector has for what is selected, and what is on each."""

from typing import Literal, NamedTuple

from flowboard.domain.best_of import contest
from flowboard.domain.graph.spec import DEFAULT_ATTEMPTS
from flowboard.domain.messages.terms import term
from flowboard.domain.result import as_text
from flowboard.domain.rules.conditions import condition_text
from flowboard.domain.state import Attempt, Node
from flowboard.i18n import tr, trn
from flowboard.views import words
from flowboard.views.best_of.names import is_blind
from flowboard.views.best_of.page import candidate_blocks
from flowboard.views.board.inspector import record
from flowboard.views.board.inspector.blocks import GAP, Block, section, separated
from flowboard.views.board.inspector.result import (
    change_blocks,
    failure_blocks,
    result_blocks,
    warning_blocks,
)
from flowboard.views.board.inspector.transcript import TranscriptReader, transcript_blocks
from flowboard.views.board.model import BoardModel
from flowboard.views.board.outline import OutlineRow
from flowboard.views.event_lines import done_by
from flowboard.views.guidance import why_not_running
from flowboard.views.names import executor_of, shown_label
from flowboard.views.spans import Line, Span, by_rank, fitted, said, width_of
from flowboard.views.styles import FLAG, STYLES
from flowboard.views.text.gates import delivered_to

Tab = Literal["Live", "Result", "Diff", "Inputs", "Contract", "Attempts", "Nodes", "Items", "Compare"]


class Subject(NamedTuple):
    """What the inspector shows: a task or a node, one of its attempts, and one page of that."""

    row: OutlineRow
    node: Node | None
    attempt: Attempt | None
    tabs: tuple[Tab, ...]
    tab: Tab


def subject_of(  # English: a tab is translated where it is drawn
    board_model: BoardModel, row: OutlineRow, number: int | None, wanted: Tab | None
) -> Subject:
    """With no attempt or tab wanted, the latest attempt and the page that matters most in its state."""
    if row.task is not None:
        return Subject(row, None, None, ("Nodes",), "Nodes")
    node = board_model.state.node(row.key)
    attempt = node.attempts[number - 1] if number and number <= len(node.attempts) else node.last
    changed = bool(attempt and attempt.result and attempt.result.change)
    tabs: tuple[Tab, ...]
    if node.spec.for_each is not None:
        tabs = ("Items", "Inputs", "Contract")
    elif node.spec.executor == "graph":
        tabs = ("Nodes", "Inputs", "Contract")
    elif node.spec.ask is not None:
        tabs = ("Result", "Inputs", "Attempts")
    elif node is board_model.state.supervisor:
        tabs = ("Live", "Contract", "Attempts")
    else:
        diff: tuple[Tab, ...] = ("Diff",) if changed else ()
        tabs = ("Live", "Result", *diff, "Inputs", "Contract", "Attempts")
    ended = attempt and attempt.ended_at and (number or node.status not in ("pending", "ready"))
    default: Tab = "Result" if ended and "Result" in tabs else tabs[0]
    if changed and node.status == "completed":
        default = "Diff"
    if contest.is_open(node) and not number:
        attempt, tabs, default = None, ("Compare", "Inputs", "Contract"), "Compare"
    elif node.contest:
        tabs = ("Compare", *tabs[1:])  # the candidates have the transcripts
        if node.status != "completed":
            default = "Compare"
    elif node.candidate_of and is_blind(board_model.state, node):
        tabs = tuple(tab for tab in tabs if tab not in ("Contract", "Attempts"))  # they name its model
    return Subject(row, node, attempt, tabs, wanted if wanted and wanted in tabs else default)


def version(board_model: BoardModel, subject: Subject) -> object:
    """A value that stays equal while the page need not be rebuilt."""
    row, node, attempt, _, tab = subject
    settled = node and node.status == "accepted" and tab in ("Live", "Result", "Diff", "Contract")
    place = (row.key, attempt and attempt.number, tab, node and node.seq, node and node.change)
    if settled:
        return place
    if node and tab == "Compare" and contest.is_open(node):
        return (
            *place,
            board_model.state.seq,
            board_model.alive,
            board_model.state.busy and int(board_model.now),
        )
    if node and node.status == "running":
        # A transcript also grows with no event and no streamed text, when a tool returns.
        return (
            *place,
            node.last,
            board_model.streams.of(node),
            board_model.streams.turns(node.id),
            int(board_model.now),
            board_model.replay and board_model.state.seq,
        )
    return (*place, board_model.state.seq, board_model.alive)


def heading(board_model: BoardModel, subject: Subject, width: int) -> list[Line]:
    row, node, attempt, _, _ = subject
    if node is None:
        return [
            [
                said(row.task or "", "strong"),
                Span("  " + tr("a task of {count}", count=len(row.members)), "muted"),
            ]
        ]
    status, label = board_model.status(node), shown_label(board_model.state, node)
    if node is board_model.state.supervisor:
        status = {"pending": "idle", "accepted": "done", "running": "thinking"}.get(status, status)
    shown_status = tr("needs a verdict") if status == "completed" else term(status)
    name = [said(label, "strong")]
    parts: list[tuple[int, Line]] = [
        (0, [board_model.glyph(node), Span(" "), *fitted(name, min(width_of(name), width // 2))]),
        (1, [Span(shown_status, STYLES.get(board_model.status(node), "muted"))]),
    ]
    if label != node.id:
        parts.append((5, [said(node.id, "muted")]))
    if attempt:
        style = "" if attempt is node.last else "warn"
        parts.append((2, [Span(_numbered(board_model, node, attempt), style)]))
    if node is not board_model.state.supervisor:
        parts.append((4, [said(executor_of(node.spec), "muted")]))
    if attempt and attempt.model and not is_blind(board_model.state, node):
        parts.append((3, [said(attempt.model, "warn" if attempt.switches else "muted")]))
    return [by_rank(parts, width)]


def page(board_model: BoardModel, subject: Subject, reader: TranscriptReader) -> list[Block]:
    row, node, attempt, _, tab = subject
    if node is None:
        return record.listing(board_model, row.members, summaries=True)
    if tab == "Inputs":
        return record.input_blocks(board_model, node)
    if tab == "Contract":
        return record.contract_blocks(board_model, node, attempt)
    if tab == "Attempts":
        return record.attempt_blocks(board_model, node)
    if tab == "Nodes":
        return _inside(board_model, node)
    if tab == "Items":
        return _items(board_model, node)
    if tab == "Compare":
        verdict = _status_blocks(board_model, node) if node.status in ("rejected", "cancelled") else []
        return separated([*verdict, *warning_blocks(board_model, node)], candidate_blocks(board_model, node))
    return _attempt_page(board_model, node, attempt, tab, reader)


def _attempt_page(
    board_model: BoardModel, node: Node, attempt: Attempt | None, tab: Tab, reader: TranscriptReader
) -> list[Block]:
    if attempt is None:
        return [*_status_blocks(board_model, node), *record.task_blocks(board_model, node)]
    if tab == "Diff" and attempt.result and attempt.result.change:
        return change_blocks(board_model, node, attempt, attempt.result.change)
    switched = []
    if attempt.switches and not is_blind(board_model.state, node):
        switched = [Block(body=record.switch_text(attempt), style="warn"), GAP]
    status = []
    if attempt is node.last:
        status = separated(_status_blocks(board_model, node), warning_blocks(board_model, node))
    if tab == "Result" and node.spec.ask is not None and node.question:
        return status or result_blocks(board_model, node, attempt)
    if tab == "Result":
        result = result_blocks(board_model, node, attempt) or [
            Block(body=tr("No result yet."), style="muted")
        ]
        return separated(status, [*switched, *result])
    transcript = transcript_blocks(board_model, node, attempt, reader)
    if not transcript:
        transcript = _no_transcript(board_model, node, attempt)
    check = attempt.result.draft_check if attempt.result else None
    if check and check.flags:
        unmarked = tr("This is the draft as it was written. The Result tab marks what failed a check.")
        caution = Block(body=unmarked, style="warn")
        transcript = [caution, GAP, *transcript, GAP, caution]  # the page may open at either end
    return separated([*switched, *transcript], [*failure_blocks(attempt), *status])


def _numbered(board_model: BoardModel, node: Node, attempt: Attempt) -> str:
    if node is board_model.state.supervisor:
        return tr("round {number} of {most}", number=attempt.number, most=len(node.attempts))
    allowed = (node.spec.attempts or DEFAULT_ATTEMPTS) - node.spent_attempts - 1
    more = max(0, allowed) if node.status == "running" and node.spec.traits.uses_model else 0
    most = len(node.attempts) + more
    if most > attempt.number:
        return tr("attempt {number} of {most}", number=attempt.number, most=most)
    return tr("attempt {number}", number=attempt.number)


def _status_blocks(board_model: BoardModel, node: Node) -> list[Block]:
    """Its question, the verdict on it, or why it is not running."""
    if asked := node.question:
        asks = tr("It asks you") if asked.of == "person" else tr("It asks the supervisor")
        options = "".join(f"\n• {option}" for option in asked.question.options)
        blocks = [Block((Span(f"{FLAG} {asks}", "strong warn"),), asked.question.text + options)]
        if node.spec.ask is not None:
            for title, text in delivered_to(board_model.state, node, 2_000, board_model.reader):
                blocks += section(tr("From {source}", source=title), Block(body=text))
        return blocks
    if node is board_model.state.supervisor:
        plan = next((item.detail for item in board_model.inbox if item.kind == "plan"), None)
        if plan:
            return [Block((Span(f"{FLAG} {tr('It proposes a plan')}", "strong warn"),), plan)]
        if node.failure:
            return [Block(body=node.failure.message, style="bad")]
        return [] if node.attempts else [Block(body=tr("It has not been needed yet."), style="muted")]
    if node.change and node.change.to == "clashed":
        return [
            Block(
                (Span(f"{FLAG} {tr('Its change has a merge conflict')}", "strong bad"),), node.change.detail
            )
        ]
    if node.status in ("pending", "ready"):
        return [
            Block(
                (Span(tr("Why it is not running"), "strong accent"),),
                why_not_running(board_model.state, node.id, board_model.reader),
            )
        ]
    if node.reason:
        what = done_by(term(node.status).capitalize(), node.moved_by)
        style = f"strong {STYLES.get(node.status, 'muted')}"
        return [Block((Span(what, style),), node.reason)]
    return []


def _no_transcript(board_model: BoardModel, node: Node, attempt: Attempt) -> list[Block]:
    if attempt.ended_at is None:
        blocks = record.task_blocks(board_model, node)
        if node.status == "running":
            blocks.insert(0, Block(body=tr("No output yet."), style="muted"))
        return blocks
    return [Block(body=tr("This attempt has no transcript."), style="muted")]


def _inside(board_model: BoardModel, node: Node) -> list[Block]:
    """Of a sub-graph or a loop: how it stands, what it delivers, and its members or rounds."""
    state, repeat = board_model.state, node.spec.repeat
    blocks = _status_blocks(board_model, node)
    if repeat:
        rule = trn(
            "until {condition}, at most {n} round",
            "until {condition}, at most {n} rounds",
            repeat.max,
            condition=condition_text(repeat.until),
        )
        blocks += section(tr("Repeats"), Block(body=rule))
    if node.children is None:
        planned = (Block(label=spec.id, body=executor_of(spec), style="muted") for spec in node.spec.members)
        return [*blocks, *section(tr("Nodes"), *planned)]
    blocks += section(
        tr("Rounds") if repeat else tr("Nodes"), *record.listing(board_model, node.children, summaries=True)
    )
    if node.status == "accepted":
        blocks += section(tr("It delivers"), Block(body=words.clip(as_text(state.output(node.id)), 20_000)))
    return blocks


def _items(board_model: BoardModel, node: Node) -> list[Block]:
    if node.children is None:
        return [*_status_blocks(board_model, node), *record.task_blocks(board_model, node)]
    by_status, inside = board_model.state.by_status, set(node.children)
    counts: dict[str, int] = {status: len(ids.keys() & inside) for status, ids in by_status.items()}
    for node_id, status in board_model.qualified.items():
        if node_id in inside:
            counts["accepted"] -= 1
            counts[status] = counts.get(status, 0) + 1
    tally = "  ".join(
        f"{words.GLYPHS[status]} {words.counted(count, status)}" for status, count in counts.items() if count
    )
    causes = {cause: len(inside.intersection(ids)) for cause, ids in board_model.causes.items()}
    failures = [Block(label=f"{n} ×", body=cause, style="bad") for cause, n in causes.items() if n]
    return [
        Block(body=tally or tr("It has no items.")),
        *section(tr("Failures by cause"), *failures),
        *section(tr("Items"), *record.listing(board_model, node.children)),
    ]
