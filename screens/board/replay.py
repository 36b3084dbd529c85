"""The board at any event of a run. It has no way to send a command."""

import time
from typing import ClassVar

from textual import events
from textual.app import ComposeResult
from textual.binding import BindingType
from textual.timer import Timer

from flowboard.i18n import tr
from flowboard.screens.board import view_actions
from flowboard.screens.board.fork_dialog import offer_fork
from flowboard.screens.board.read_only import READ_ONLY, explain_read_only
from flowboard.screens.board.screen import FLUSH_SECONDS, Board, Fork
from flowboard.screens.keys import GENERAL, KeySection, bindings_of
from flowboard.screens.widgets.lines import Bar
from flowboard.views.board.model import BoardModel
from flowboard.views.board.replay_log import Cursor, ReplayLog
from flowboard.views.board.scrubber import SPEEDS, Playback, Track
from flowboard.views.event_lines import node_of
from flowboard.views.spans import Line

REPLAY_KEYS: KeySection["ReplayBoard"] = KeySection("Replay")
EXIT_KEYS: KeySection["ReplayBoard"] = KeySection("General")


@REPLAY_KEYS.key("right l", "step")
def step_forward(board: "ReplayBoard") -> None:
    """Step to the next event."""
    board.seek(board.state.seq + 1)


@REPLAY_KEYS.key("left h", lambda board: tr("back", context="replay"))
def step_back(board: "ReplayBoard") -> None:
    """Step to the previous event."""
    board.seek(board.state.seq - 1)


@REPLAY_KEYS.key("shift+right L")
def skip_forward(board: "ReplayBoard") -> None:
    """Skip forward by a twentieth of the run."""
    board.seek(board.state.seq + max(1, len(board.history.events) // 20))


@REPLAY_KEYS.key("shift+left H")
def skip_back(board: "ReplayBoard") -> None:
    """Skip back by a twentieth of the run."""
    board.seek(board.state.seq - max(1, len(board.history.events) // 20))


@REPLAY_KEYS.key("home")
def to_start(board: "ReplayBoard") -> None:
    """Jump to the first event."""
    board.seek(1)


@REPLAY_KEYS.key("end")
def to_end(board: "ReplayBoard") -> None:
    """Jump to the last event."""
    board.seek(len(board.history.events) + board.history.backlog)


@REPLAY_KEYS.key("space", lambda board: tr("pause") if board.playing else tr("play"))
def play(board: "ReplayBoard") -> None:
    """Play, or pause."""
    if board.playing:
        board.stop_playing()
    else:
        board.start_playing()


@REPLAY_KEYS.key("+ =", lambda board: tr("faster") if board.playing else "")
def faster(board: "ReplayBoard") -> None:
    """Play faster."""
    board.speed = next((speed for speed in SPEEDS if speed > board.speed), board.speed)


@REPLAY_KEYS.key("-", lambda board: tr("slower") if board.playing else "")
def slower(board: "ReplayBoard") -> None:
    """Play slower."""
    board.speed = next((speed for speed in reversed(SPEEDS) if speed < board.speed), board.speed)


@REPLAY_KEYS.key("n", "next failure/verdict", lambda board: board.cursor.landmark(forward=True))
def next_landmark(board: "ReplayBoard") -> None:
    """Jump to the next failure, verdict or search hit."""
    _jump(board, forward=True)


@REPLAY_KEYS.key("N", applies=lambda board: board.cursor.landmark(forward=False))
def previous_landmark(board: "ReplayBoard") -> None:
    """Jump to the previous failure, verdict or search hit."""
    _jump(board, forward=False)


def _jump(board: "ReplayBoard", *, forward: bool) -> None:
    if board.inspecting and board.inspector.needle:
        board.inspector.next_hit(1 if forward else -1)
        return
    seq = board.cursor.landmark(forward=forward)
    if seq:
        board.following = True
        board.seek(seq)
    elif forward:
        board.notify(tr("No failure or verdict comes after this event."))
    else:
        board.notify(tr("No failure or verdict comes before this event."))


@REPLAY_KEYS.key("s", "go to this event", lambda board: board.navigator.view == "Events")
def seek_event(board: "ReplayBoard") -> None:
    """In the event list, go back to the event under the cursor."""
    navigator = board.navigator
    if navigator.view == "Events" and navigator.count():
        board.seek(navigator.log_view.event_at(navigator.cursor).seq)
    else:
        explain_read_only(board)


@REPLAY_KEYS.key("F", "fork", lambda board: board.fork)
async def fork(board: "ReplayBoard") -> None:
    """Start a new run from this point, with the current configuration."""
    board.stop_playing()
    await offer_fork(board, board.state.seq)


@REPLAY_KEYS.key("Q", "quality", lambda board: board.board_model.researched)
async def show_quality(board: "ReplayBoard") -> None:
    """Show the quality checks at this event."""
    from flowboard.screens.quality import QualityScreen

    await board.ask(QualityScreen(board.state.copy(), board.board_model.folder, None))


@EXIT_KEYS.key("q ctrl+c", "leave", pinned=True)
def leave(board: "ReplayBoard") -> None:
    """Leave the replay."""
    board.dismiss()


class ReplayBoard(Board):
    ACTIONS = (*REPLAY_KEYS, *view_actions.LOOKING, *view_actions.TAKING, *GENERAL, *EXIT_KEYS, *READ_ONLY)
    BINDINGS: ClassVar[list[BindingType]] = bindings_of(ACTIONS)

    def __init__(self, history: ReplayLog, fork: Fork | None, *, at_end: bool = False) -> None:
        self.cursor: Cursor = Cursor(history)
        self.speed = 4.0
        # The event to show. It may be in a part of the log that is not applied yet.
        self._target_seq = len(history.events) + history.backlog if at_end else 2
        self._playback: tuple[Playback, Timer] | None = None
        super().__init__(history, self._board_model(), fork)
        self._scrubber = Bar(self._draw_scrubber, "scrubber")

    @property
    def playing(self) -> bool:
        return self._playback is not None

    def harmless_keys(self) -> frozenset[str]:
        return super().harmless_keys() | frozenset("HL+=-")

    def compose(self) -> ComposeResult:
        yield from super().compose()
        yield self._scrubber

    def on_mount(self) -> None:
        self.call_after_refresh(self.run_worker, self.catch_up)

    def current_model(self) -> BoardModel:
        self.cursor.seek(self._target_seq)
        if self.board_model.stands_for(self.cursor.state):
            return self.board_model
        return self._board_model()

    def node_to_follow(self) -> str | None:
        return node_of(self.history.events[self.state.seq - 1])

    def flush(self) -> None:
        super().flush()
        self._scrubber.redraw()

    def seek(self, seq: int) -> None:
        self.stop_playing()
        self._target_seq = max(1, min(seq, len(self.history.events) + self.history.backlog))
        self.navigator.follow_log()

    def on_click(self, event: events.Click) -> None:
        offset = event.get_content_offset(self._scrubber)
        if event.widget is not self._scrubber or offset is None:
            return
        seq = Track(self.history, self._scrubber.size.width).seq_at(offset.x)
        if seq:
            self.seek(seq)
            self.flush()

    def start_playing(self) -> None:
        if self.state.seq == len(self.history.events):
            self.seek(1)
        playback = Playback(
            self.history.events, min(self._target_seq, len(self.history.events)), time.monotonic()
        )
        self._playback = playback, self.set_interval(FLUSH_SECONDS, self._advance_playback)

    def stop_playing(self) -> None:
        if self._playback:
            self._playback[1].stop()
            self._playback = None

    def _advance_playback(self) -> None:
        if self._playback and self.is_current:
            self._target_seq = self._playback[0].reached(time.monotonic(), self.speed)
            if self._target_seq == len(self.history.events) and not self.history.backlog:
                self.stop_playing()
            self.flush()

    def _board_model(self) -> BoardModel:
        state = self.cursor.state
        return BoardModel(state, self.cursor.history.folder, state.at, alive=True, replay=True)

    def _draw_scrubber(self, width: int) -> list[Line]:
        return Track(self.history, width).lines(self.state.seq, self.speed, self.playing)
