"""Delivers a burst of keys, as SSH sends them, one at a time, each after the previous one has taken effect.

Textual sends a key to whatever has the focus when it arrives. If `m`, a message and Enter arrive together,
the letters that come before the dialog opens would otherwise act as commands to the board.
"""

import asyncio
from collections import deque
from contextlib import suppress
from typing import Any

from textual import events
from textual.app import App
from textual.dom import DOMNode

from flowboard.screens.keys import KeyedScreen

_MAX_DELAY_SECONDS = 3.0  # the longest that one key may delay the next
_POLL_SECONDS = 0.02


class Typeahead:
    def __init__(self, app: App[Any]) -> None:
        self._app = app
        self._held: deque[events.Event] = deque()
        self._released: events.Event | None = None
        self._feeding: asyncio.Task[None] | None = None

    @property
    def idle(self) -> bool:
        return self._feeding is None or self._feeding.done()

    def holds(self, event: events.Event) -> bool:
        """Whether the event must wait. It is then posted again in its turn."""
        if not isinstance(event, events.Key | events.Paste) or event.is_forwarded or event is self._released:
            return False
        if self.idle:
            self._feeding = asyncio.create_task(self._feed())
            return False
        self._held.append(event)
        return True

    async def _feed(self) -> None:
        while True:
            with suppress(TimeoutError):
                await asyncio.wait_for(self._settled(), _MAX_DELAY_SECONDS)
            if not self._held:
                return
            self._released = self._held.popleft()
            self._app.post_message(self._released)

    async def _settled(self) -> None:
        """Wait until the focus stays the same_focus while messages bubble from it to the app twice."""
        app, stable_rounds = self._app, 0
        await _drain(app)
        while stable_rounds < 2 and app.is_running and app.screen_stack:
            screen = app.screen
            focus = screen.focused or screen
            for node in focus.ancestors_with_self:
                await _drain(node)
            busy = isinstance(screen, KeyedScreen) and screen.busy and screen.is_active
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
