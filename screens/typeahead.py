"""Delivers a burst of keys, as SSH sends them, one at a time, each after the previous one has taken effect.

Textual sends a key to whatever has the focus when it arrives. If `m`, a message and Enter arrive together,
the letters that come before the dialog opens would otherwise act as commands to the board.
`keyboard/bursts.py` rules on which of them are delivered at all.
"""

import asyncio
import time
from collections import deque
from contextlib import suppress
from typing import Any

from textual import events
from textual.app import App
from textual.dom import DOMNode

from flowboard.i18n import mark, translated
from flowboard.screens.keyboard.bursts import Arrival, BurstRules, Bursts, is_typing
from flowboard.screens.keyboard.input_method import plain_key
from flowboard.screens.keys import CommonScreen

_MAX_DELAY_SECONDS = 3.0  # the longest that one key may delay the next
_POLL_SECONDS = 0.02
_HINT_SECONDS = 6.0
_WAIT_STEPS = 3
_MOVED = mark("The screen changed as you pressed that key, so it did nothing. Look, and press it again.")


class Typeahead:
    def __init__(self, app: App[Any]) -> None:
        self._app = app
        self.bursts = Bursts()
        self._held: deque[Arrival] = deque()
        self._released: events.Event | None = None
        self._feeding: asyncio.Task[None] | None = None
        self._hinted_at: dict[str, float] = {}

    @property
    def idle(self) -> bool:
        return self._feeding is None or self._feeding.done()

    def admit(self, event: events.Event) -> events.Event | None:
        """The event to handle now. One that must wait is posted again in its turn, unless it is stray."""
        if not isinstance(event, events.Key | events.Paste) or event.is_forwarded or event is self._released:
            return event
        if not self._app.screen_stack:
            return None
        arrival, was_idle = self.bursts.arrive(event), self.idle
        screen = self._app.screen
        waits = self.bursts.must_wait(arrival, screen) or self.bursts.needs_silence(arrival, screen)
        if was_idle and not waits:
            self._start_feeding(delivered=True)
            return self._judged(arrival)
        self._held.append(arrival)
        if was_idle:
            self._start_feeding(delivered=False)
        return None

    def _start_feeding(self, *, delivered: bool) -> None:
        self._feeding = asyncio.create_task(self._feed(delivered=delivered))
        self._feeding.add_done_callback(self._raise_in_app)

    def _raise_in_app(self, task: asyncio.Task[None]) -> None:
        """Otherwise a fault here would only lose keys, and leave those behind them to act later."""
        if not task.cancelled() and task.exception() and self._app.is_running:
            self._app.call_later(task.result)

    async def _feed(self, *, delivered: bool) -> None:
        while True:
            if delivered:
                with suppress(TimeoutError):
                    await asyncio.wait_for(self._settled(), _MAX_DELAY_SECONDS)
            if not self._held or not self._app.screen_stack:
                return
            arrival = self._held.popleft()
            self._released = await self._after_waiting(arrival)
            delivered = self._released is not None and self._app.post_message(self._released)

    async def _after_waiting(self, arrival: Arrival) -> events.Event | None:
        screen, began = self._app.screen, time.monotonic()
        needs_silence, target = self.bursts.needs_silence(arrival, screen), self._target(arrival)
        if self.bursts.must_wait(arrival, screen):
            await self._collect()
        if needs_silence:
            await self._silence(began + self.bursts.pause)
        if not self._app.screen_stack:
            return None
        event = self._judged(arrival)
        if event and needs_silence and self._target(arrival) != target:
            self._hint(_MOVED)
            return None
        return event

    def _target(self, arrival: Arrival) -> object:
        """A run goes on while a key waits, and so does the mouse."""
        screen = self._app.screen
        return screen, screen.target_of(arrival.character) if isinstance(screen, BurstRules) else None

    async def _silence(self, until: float) -> None:
        """Ends early when another key arrives."""
        while not self._held and time.monotonic() < until:
            await asyncio.sleep(_POLL_SECONDS)
        await _drain(self._app)

    async def _collect(self) -> None:
        """In steps, so that the thread which reads the terminal gets its turn on a busy machine."""
        self.bursts.collecting = True
        for _ in range(_WAIT_STEPS):
            await asyncio.sleep(self.bursts.gap / _WAIT_STEPS)
        await _drain(self._app)
        self.bursts.collecting = False

    def _judged(self, arrival: Arrival) -> events.Event | None:
        screen, event = self._app.screen, arrival.event
        ruling = self.bursts.rule(arrival, screen)
        if ruling.hint:
            self._hint(ruling.hint)
        if not ruling.deliver:
            return None
        if isinstance(event, events.Key) and not is_typing(screen):
            return plain_key(event)
        return event

    def _hint(self, text: str) -> None:
        now = time.monotonic()
        if text not in self._hinted_at or now - self._hinted_at[text] > _HINT_SECONDS:
            self._hinted_at[text] = now
            self._app.notify(translated(text), severity="warning", timeout=_HINT_SECONDS)

    async def _settled(self) -> None:
        """Wait until the focus stays the same while messages bubble from it to the app twice."""
        app, stable_rounds = self._app, 0
        await _drain(app)
        while stable_rounds < 2 and app.is_running and app.screen_stack:
            screen = app.screen
            focus = screen.focused or screen
            for node in focus.ancestors_with_self:
                await _drain(node)
            busy = isinstance(screen, CommonScreen) and screen.busy and screen.is_active
            if busy:
                await asyncio.sleep(_POLL_SECONDS / 4)
            same_focus = screen.is_active and (screen.focused or screen) is focus
            if same_focus and not busy:
                stable_rounds += 1
            else:
                stable_rounds = 0


async def _drain(node: DOMNode) -> None:
    """Wait until the node has handled the messages in its queue."""
    reached = asyncio.Event()
    if node.call_later(reached.set):
        while not reached.is_set() and node.is_attached:
            with suppress(TimeoutError):
                await asyncio.wait_for(reached.wait(), _POLL_SECONDS)
