"""The hints of the bundled tour. Each follows from the run's state, so it holds whatever was pressed."""

from flowboard.domain.state import RunState
from flowboard.i18n import tr
from flowboard.views.board.model import BoardModel
from flowboard.views.bundled_texts import TOUR_GOAL
from flowboard.views.spans import Line, Span, fitted, notice

_JUDGED, _FAILING = "kinds", "stumble"  # nodes of config_examples/tour.yaml
_STEPS = 6


def is_tour(state: RunState) -> bool:
    return state.goal == TOUR_GOAL and _JUDGED in state.nodes and _FAILING in state.nodes


def tour_lines(board_model: BoardModel, width: int) -> list[Line]:
    if not is_tour(board_model.state):
        return []
    step, hint = _in_replay(board_model.state) if board_model.replay else _on_board(board_model)
    badge = Span(f" {step}/{_STEPS} ", "strong accent reverse")
    lines = notice(hint, "strong accent", width - len(badge.text) - 1)
    margins = [badge, Span(" " * len(badge.text))]
    return [fitted([margin, Span(" "), *line], width) for margin, line in zip(margins, lines, strict=False)]


def _in_replay(state: RunState) -> tuple[int, str]:
    if state.status == "completed":
        return 6, tr("That is the whole tour. q leaves, and ? lists the keys of any screen.")
    return 6, tr("This is a replay. space plays it, ← and → step, and End goes to its end.")


def _on_board(board_model: BoardModel) -> tuple[int, str]:
    state = board_model.state
    step = _step(state)
    if state.status == "completed":
        return 5, tr("Done. R shows the result, and esc comes back. Then press H to replay.")
    if state.status == "stopped":
        return step, tr("You stopped the tour. F starts a fork that keeps what was accepted.")
    if state.cause == "asked" or (state.status == "active" and not board_model.alive):
        return step, tr("Nothing new starts for now. Press r to resume.")
    if state.nodes[_JUDGED].status == "completed":
        return 2, tr("A result waits (⚑). n goes to it. Read it, and press a to accept.")
    if state.by_status["failed"]:
        return step, tr("A node failed (✗). n goes to it. Read why, and press t to retry.")
    if state.by_status["rejected"] or state.by_status["cancelled"]:
        return step, tr("Others need what you turned down. Go to it with j or k, and press t.")
    running = {
        1: tr("Nodes run side by side (◐). j and k move, enter looks in, esc returns."),
        3: tr("Accepted (✓), so the node that needs it starts. That one will fail."),
        4: tr("The retry is a new attempt. What was accepted does not run again."),
    }
    return step, running[step]


def _step(state: RunState) -> int:
    if state.nodes[_JUDGED].status != "accepted":
        return 1
    failing = state.nodes[_FAILING]
    if len(failing.attempts) > 1 or failing.status == "accepted":
        return 4
    return 3
