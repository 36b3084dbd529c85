"""The time of a run's events, and the corrections that keep its working time true.

Working time is the sum of the gaps between events while something runs. Those are wall-clock gaps, so sleep
makes them too long, and a clock that is set back makes them too short.
"""

import asyncio
import time
from contextlib import ExitStack, suppress

from flowboard import awake
from flowboard.domain.events import ClockSetBack, RunSlept
from flowboard.domain.state import RunState

_CHECK_SECONDS = 1.0
_LEAST_SET_BACK = 5.0  # until the clock has caught up, a correction is logged this often


class RunClock:
    def __init__(self, state: RunState) -> None:
        self._state = state
        self._watch: ExitStack | None = None  # held while the run is busy
        self._lead = 0.0  # of the log's time over the time awake, at the last event
        self._error = 0.0  # seconds that the log has counted as work and were not; negative for the reverse

    def read(self) -> tuple[float, RunSlept | ClockSetBack | None]:
        """The time to give an event, and any correction to record first."""
        # A clock that is set back must not make a duration negative.
        at = max(round(time.time(), 4), self._state.at)
        lead = at - awake.now()
        if self._watch:
            self._error += lead - self._lead
        self._lead = lead
        if -_LEAST_SET_BACK < self._error < awake.SHORTEST_SLEEP:
            return at, None
        seconds, self._error = round(self._error, 4), 0.0
        if seconds > 0:
            return at, RunSlept(seconds=seconds)
        return at, ClockSetBack(seconds=-seconds)

    def follow(self) -> None:
        """Call after each event. Time is watched only while something runs."""
        if not self._state.busy:
            self.close()
        elif self._watch is None:
            self._watch = ExitStack()
            self._watch.enter_context(awake.watching())

    async def wait(self, woken: asyncio.Event) -> None:
        """Wait for `woken`, or until a correction is due, so that the board is not left showing sleep."""
        while self._watch and not woken.is_set():
            with suppress(TimeoutError):
                async with asyncio.timeout(_CHECK_SECONDS):
                    await woken.wait()
            if self._is_off():
                return
        await woken.wait()

    def close(self) -> None:
        if self._watch:
            self._watch.close()
            self._watch = None

    def _is_off(self) -> bool:
        error = self._error + max(time.time(), self._state.at) - awake.now() - self._lead
        return not -_LEAST_SET_BACK < error < awake.SHORTEST_SLEEP
