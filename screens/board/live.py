"""The board of a live run. It follows the log, and reaches the engine only through its control."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, ClassVar

from textual import work
from textual.binding import BindingType

from flowboard.domain.commands import Command, Refusal
from flowboard.domain.graph.spec import SUPERVISOR
from flowboard.domain.state import ENDED, Node
from flowboard.i18n import tr
from flowboard.research.mode import mode_rules
from flowboard.screens.board import node_actions, run_actions, selection_actions, view_actions
from flowboard.screens.board.foreign_run import own_or_agreed
from flowboard.screens.board.screen import FLUSH_SECONDS, Board, Fork
from flowboard.screens.board.seen import Seen, finished_attempts
from flowboard.screens.keys import GENERAL, Action, bindings_of
from flowboard.store.lock import engine_alive
from flowboard.store.ownership import is_own
from flowboard.store.registry import key_of, loss_of
from flowboard.views.board.model import BoardModel
from flowboard.views.board.replay_log import ReplayLog
from flowboard.views.board.streams import Streams
from flowboard.views.inbox import InboxItem
from flowboard.views.names import refusal_text
from flowboard.views.ports import RunControl
from flowboard.views.results.outcomes import unfinished_changes
from flowboard.views.spans import Line, notice

POLL_SECONDS = 1.0  # when there is no engine to say that the log has grown
STREAM_SECONDS = 0.1  # between drawings of streamed text, which nobody reads faster
REPORT_DELAY = 1.0  # seconds in which to see the graph finish
_STEERING = {action.name for action in node_actions.NODE_ACTIONS}
_STEERING |= {"inbox", "pause", "resume", "stop", "change_limits", "add_node", "follow_up"}


def _keys_of(items: list[InboxItem]) -> set[object]:
    return {(item.kind, item.node, item.detail) for item in items}


class LiveBoard(Board):
    ACTIONS = (
        *node_actions.NODE_ACTIONS,
        *run_actions.RUN_ACTIONS,
        *view_actions.LOOKING,
        *selection_actions.SELECTION_ACTIONS,
        *view_actions.TAKING,
        *GENERAL,
        *run_actions.LEAVING,
    )
    BINDINGS: ClassVar[list[BindingType]] = bindings_of(ACTIONS)

    def __init__(
        self,
        project: Path,
        history: ReplayLog,
        alive: bool,
        control: Callable[[], RunControl],
        fork: Fork,
        replay: Callable[[], Awaitable[None]],
    ) -> None:
        """`control` is not called before the first paint, since it imports the engine."""
        self._streams, self._alive = Streams(), alive
        super().__init__(history, self._board_model(history), fork)
        self.project, self.control, self.replay = project, control, replay
        self.config_changed = self.foreign = self.in_other_folder = False
        self.first_item: tuple[str, str | None] | None = None  # of the inbox, to open once the log is read
        self.seen = Seen({}, {})  # as it was at the last key press
        self.marked_attempts: dict[str, int] = {}  # of the nodes that had a result when they were marked
        self._drawn: dict[str, Node] = {}
        self._opened_at, self._loss = time.time(), ""
        self._registry_key = key_of(history.folder, history.state.start.at)
        self._wake, self._grown = asyncio.Event(), asyncio.Event()
        self._reading = asyncio.Lock()
        self._inbox_keys: set[object] | None = None  # None until the log has been read once
        self.awaits_report = history.state.status not in ENDED and not history.backlog

    def field_keys(self) -> frozenset[str]:
        asks_for_feedback = self.node and self.node.result and not self.navigator.choices.marks
        return super().field_keys() | frozenset("mMx>t" if asks_for_feedback else "mMx>")

    def target_of(self, character: str) -> object:
        if self.node and character in "atcuC":
            return self.node.id, finished_attempts(self.node), self.node.question
        return None

    def on_mount(self) -> None:
        self._clock = self.set_interval(1, self.touch, pause=True)
        self.call_after_refresh(self._follow)

    def current_model(self) -> BoardModel:
        if not self.board_model.stands_for(self.history.state, self._alive):
            return self._board_model(self.history)
        self.board_model.now = self._now(self.history)
        return self.board_model

    def node_to_follow(self) -> str | None:
        state, node = self.state, self.node
        if node and node.id in self.board_model.inbox_nodes:
            return None
        if self.board_model.inbox_nodes:
            return next(
                item.node or SUPERVISOR for item in self.board_model.inbox if item.node or item.kind == "plan"
            )
        if state.status in ENDED:
            last = next(reversed(state.by_status["accepted"]), None)
            return next((node.id for node in state.of_this_turn("failed")), None) or state.deliver or last
        if node and node.status == "running":
            return None
        return next(
            iter(state.by_status["running"]), SUPERVISOR if state.supervisor.status == "running" else None
        )

    def header(self, width: int) -> list[Line]:
        changed = self.config_changed and self.state.status not in ENDED and not self._loss
        text = tr(
            "The config has changed since this run began. It keeps the old one; F forks it with the new."
        )
        if self.foreign:
            text = tr("This run is not known to be yours. Before it does anything, you see what it would do.")
            return [*super().header(width), *notice(text, "warn", width)]
        return [*super().header(width), *(notice(text, "muted", width) if changed else [])]

    @property
    def dead_end(self) -> str:
        if self._loss:
            return "lost"
        return "unreadable" if self.damage and not self._alive else ""

    def offered(self) -> Iterator[Action[Any]]:
        offered = super().offered()
        return (action for action in offered if not (self.dead_end and action.name in _STEERING))

    def guidance(self, width: int) -> list[Line]:
        if not self.in_other_folder:
            return self._guidance(width)
        from flowboard.views.text.open_runs import folder_name

        place = tr("This run is in {folder}", folder=folder_name(self.project))
        return [*self._guidance(width), *notice(place, "accent", width)]

    def _guidance(self, width: int) -> list[Line]:
        if self.dead_end:  # the log stops short, so its advice would be wrong
            return []
        left = self.history.backlog
        if left and self._inbox_keys is None and not self.damage:
            return notice(tr("Reading the log: {count:,} events to go", count=left), "busy", width, 1)
        return super().guidance(width)

    def flush(self) -> None:
        super().flush()
        self._drawn = dict(self.state.nodes)
        if self._inbox_keys is None:
            return
        if self._alive and self.state.busy:
            self._clock.resume()
        else:
            self._clock.pause()
        items = _keys_of(self.board_model.inbox)
        if items - self._inbox_keys:
            self.app.bell()
        self._inbox_keys = items
        if self.awaits_report and self.state.status == "completed":
            self.awaits_report = False
            self.set_timer(REPORT_DELAY, self._present_report)

    def action_do(self, name: str) -> None:
        """Notes what is on the screen before a redraw can replace it with a later attempt."""
        if self.dead_end and name in _STEERING:
            self.notify(self.damage, severity="warning", timeout=10)
            return
        marks, nodes = self.navigator.choices.marks, self.state.nodes
        marked = self.marked_attempts.items()
        looked_at = {each: number for each, number in marked if each in marks or nodes[each].parent in marks}
        if self.inspector.display:
            looked_at = self.inspector.on_screen | looked_at
            if self.node and self.inspector.attempt:
                looked_at[self.node.id] = self.inspector.attempt
        self.seen = Seen(self._drawn, looked_at)
        super().action_do(name)

    async def changes_written(self, since: int) -> None:
        """Until the changes that a person ordered after this event are written, or the engine has gone."""
        while self._alive and not self.damage:
            if not any(each.seq > since and each.by == "person" for each in unfinished_changes(self.state)):
                return
            await asyncio.sleep(STREAM_SECONDS)

    async def catch_up(self) -> None:
        async with self._reading:
            if not self._loss:
                await super().catch_up()

    async def send(self, command: Command) -> Refusal | None:
        self.following = False  # or a key pressed twice could land on another node
        refusal = await self.control().send(command)
        if refusal and refusal.code == "foreign_run" and await self.run_worker(own_or_agreed(self)).wait():
            self.foreign = False
            refusal = await self.control().send(command)
        self._wake.set()
        await self._refresh_state()
        self.flush()
        return refusal

    async def begin_turn(self) -> None:
        """A follow-up has been logged: follow its work, and present its report as for a new run."""
        self.following = True
        self._wake.set()
        await self._refresh_state()
        self.awaits_report = True
        self.flush()

    async def send_or_explain(self, command: Command) -> bool:
        """Send a command, and show the reason if it is refused."""
        if refusal := await self.send(command):
            self.explain(refusal)
        return refusal is None

    def explain(self, refusal: Refusal) -> None:
        self.notify(refusal_text(self.state, refusal), severity="warning", timeout=10)

    async def _refresh_state(self) -> None:
        # Checked first, so that a run that ends meanwhile is not mistaken for an interrupted one.
        alive = await asyncio.to_thread(engine_alive, self.history.folder)
        await self.catch_up()
        if not alive and (self._alive or self.damage):
            await self._explain_loss()
        if alive != self._alive:
            self._alive = alive
            self._streams.clear()
            self.touch()

    async def _explain_loss(self) -> None:
        """An engine that has lost its log leaves the reason in the registry."""
        loss = await asyncio.to_thread(loss_of, self._registry_key)
        if loss and loss.at >= self._opened_at and loss.message["code"] != "lock_removed":
            self.damage = self._loss = str(loss.message["reason"])
            self.touch()

    @work
    async def _follow(self) -> None:
        self.foreign = not self._alive and not await asyncio.to_thread(is_own, self.history.folder)
        await self._refresh_state()
        self._inbox_keys = _keys_of(self.current_model().inbox)
        self.flush()
        if self.first_item:
            self.run_worker(self._finish(run_actions.open_from_home(self, *self.first_item)))
        if self.state.status not in ENDED:
            self._watch_config()
        self._read_as_it_grows()
        while not self.damage:
            if self._alive:
                await self._listen()
                await self._refresh_state()
            with suppress(TimeoutError):
                await asyncio.wait_for(self._wake.wait(), 0.1 if self._alive else POLL_SECONDS)
            self._wake.clear()
            await self._refresh_state()
        while not self._loss:  # the board may have missed the log before the engine did
            await asyncio.sleep(POLL_SECONDS)
            await self._explain_loss()

    async def _listen(self) -> None:
        self._grown.set()  # for what was logged before the link was made
        async for live in self.control().live():
            if live is None:
                self._grown.set()
            else:
                self._streams.add(live)
                self.touch(STREAM_SECONDS)

    @work
    async def _read_as_it_grows(self) -> None:
        while await self._grown.wait():
            self._grown.clear()
            await self.catch_up()
            await asyncio.sleep(FLUSH_SECONDS / 2)

    @work
    async def _watch_config(self) -> None:
        from flowboard.screens.config_watch import fingerprints

        async for current in fingerprints(self.project):
            self.config_changed = self.state.start.snapshot.fingerprint not in ("", current)
            self.touch()

    def _present_report(self) -> None:
        if mode_rules(self.state).requires_report and self.is_active and self.following:
            self.action_do("read_report")

    def _board_model(self, history: ReplayLog) -> BoardModel:
        return BoardModel(
            history.state, history.folder, self._now(history), self._alive, streams=self._streams
        )

    def _now(self, history: ReplayLog) -> float:
        return time.time() if self._alive and not history.backlog else history.state.at
