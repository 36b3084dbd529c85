"""The lines above the panes: the run's status, and what it waits for."""

from rich.cells import cell_len

from flowboard.domain.messages.terms import term
from flowboard.domain.rules.soft_caps import has_soft_caps
from flowboard.i18n import tr, trn
from flowboard.views import words
from flowboard.views.board.model import BoardModel
from flowboard.views.board.tour import tour_lines
from flowboard.views.bundled_texts import bundled_text
from flowboard.views.spans import Line, Span, by_rank, meter, notice, said, spread, text_of, width_of
from flowboard.views.styles import FLAG, run_badge
from flowboard.views.waits import countdown, current_waits
from flowboard.views.workers import queue_waits

_LEAST_FOR_GOAL = 14
_SPENDING, _PROGRESS = 2, 3  # ranks: where the line is short, the highest is dropped first


def status_line(board_model: BoardModel, width: int, status: str = "") -> Line:
    """`status` takes the place of the log's, if the board knows that the log does not tell it."""
    state = board_model.state
    done, total, left = board_model.progress
    count, branch = len(board_model.inbox), state.settings.branch
    needs = f"{FLAG} " + trn("{n} needs you", "{n} need you", count)
    brand = (
        Span(f" {tr('REPLAY')} ", "strong code reverse")
        if board_model.replay
        else Span("flowboard", "strong accent")
    )
    meter_width = 12 if width > 110 else 8
    budget = state.settings.budget
    has_money = state.usage.cost or budget.cost or has_soft_caps(state)
    figures: list[tuple[int, Line]] = [
        (0, [run_badge(status or words.shown_status(state, board_model.alive))]),
        (
            4,
            [Span(tr("on", context="branch") + " ", "muted"), said(words.one_line(branch, 30), "accent")]
            if branch
            else [],
        ),
        (7, meter(done / total, meter_width) if total else []),
        (_PROGRESS, [Span(f"{done}/{total}")] if total else []),
        (5, [Span(tr("~{time} left", time=words.duration(left)), "busy")] if left is not None else []),
        (6, [Span(words.duration(state.elapsed(board_model.now))), *_of_cap(board_model, "minutes")]),
        (_SPENDING if budget.tokens else 8, _tokens(board_model)),
        (_SPENDING if has_money else 4, _money(board_model)),
        (_SPENDING, _possibly_billed(board_model)),
        (1, [Span(needs, "strong warn", "do('inbox')")] if count and not board_model.replay else []),
    ]
    turn = "  " + tr("Turn {turn}: ", turn=state.turn) if state.follow_ups else "  "
    title = (
        [brand, Span(turn, "muted"), said(bundled_text(state.request), "strong")]
        if width >= 60 or board_model.replay
        else []
    )
    reserved = min(width // 2, cell_len(brand.text) + 4 + _LEAST_FOR_GOAL) if title else 0
    right = by_rank(figures, width - reserved)
    spending = (part for rank, part in figures if rank == _SPENDING)
    if title and any(text_of(part) not in text_of(right) for part in spending):
        # It may be why the run has paused, so the goal gives way to it, and then the program's name.
        essential = [each for each in figures if each[0] <= _PROGRESS]
        right, alone = by_rank(essential, width - cell_len(brand.text) - 4), by_rank(essential, width)
        if right != alone and not board_model.replay:
            return alone
    return spread(title, [Span("  "), *right], width) if title else right


def guidance_lines(board_model: BoardModel, width: int) -> list[Line]:
    """The same sentence as `flowboard status` gives, with keys in place of commands."""
    state = board_model.state
    text = board_model.guidance
    status = words.shown_status(state, board_model.alive)
    style = {"completed": "good", "failed": "bad"}.get(status, "warn")
    if status == "completed":
        text = " ".join([tr("Completed."), *board_model.warnings, tr("Press R to read the result.")])
        if board_model.warnings:
            style = "warn"
    if status == "active" and not board_model.inbox:
        style = "muted"
    if status == "active" and (waits := current_waits(state)):
        text, style = countdown(waits[0], board_model.now), "warn"
    if board_model.alive and (held := queue_waits(state)) and (status == "active" or not board_model.inbox):
        return notice(held[0].text, "warn", width, 2)
    # While the run is active the text changes often, and a second line would make the panes jump.
    return [*notice(text, style, width, 1 if status == "active" else 3), *tour_lines(board_model, width)]


def _tokens(board_model: BoardModel) -> Line:
    usage, cap = board_model.state.usage, _of_cap(board_model, "tokens")
    return [Span(words.tokens(usage)), *cap, Span(" tok", "muted")] if words.has_spend(usage) or cap else []


def _money(board_model: BoardModel) -> Line:
    usage, cap = board_model.state.usage, _of_cap(board_model, "cost")
    if not words.has_spend(usage) and not width_of(cap):
        return []
    unknown = usage.unpriced and not usage.cost
    return [
        Span(f"{term('cost')} " if unknown else "", "muted"),
        Span(words.cost(usage), "muted" if unknown else ""),
        *cap,
    ]


def _possibly_billed(board_model: BoardModel) -> Line:
    held, budget = board_model.state.held, board_model.state.settings.budget
    if not held.tokens:
        return []
    amount = f"{words.count(held.tokens)} tok"
    if held.cost and (budget.cost or not budget.tokens):
        amount = words.money(held.cost)
    return [Span(tr("+{amount} possibly billed", amount=amount), "warn")]


def _of_cap(board_model: BoardModel, name: str) -> Line:
    cap = getattr(board_model.state.settings.budget, name)
    if cap is None:
        return []
    if name == "cost":
        shown = words.money(cap)
    elif name == "tokens":
        shown = words.count(cap)
    else:
        shown = f"{cap:g}m"
    if name != "minutes" and has_soft_caps(board_model.state):
        shown = tr("{cap} soft", cap=shown)
    return [Span(f" / {shown}", "muted")]
