"""The daily cap: each request that the run's own budget grants must also fit in what is left of today's."""

import asyncio
from collections.abc import Awaitable, Callable, Collection
from datetime import date
from pathlib import Path
from typing import NamedTuple

from flowboard import awake
from flowboard.config.daily_cap import SETTING, CapWatch, cap_file
from flowboard.domain.errors import InputError
from flowboard.domain.events import RequestStarted
from flowboard.domain.job import Redirect
from flowboard.domain.messages.message import Message
from flowboard.domain.outside_agent import OutsideAgent, agent_in
from flowboard.domain.result import Failure
from flowboard.domain.rules.soft_caps import daily_cap_problem, has_soft_caps
from flowboard.domain.spending import DailyCap, Measure, Tally, total
from flowboard.domain.state import RunState
from flowboard.domain.usage import Usage
from flowboard.engine.spending.daily_room import Ask, NoRoom, fit
from flowboard.engine.spending.ledger_account import RETRY_SECONDS, LedgerAccount
from flowboard.store.ledger import DamagedLedger, Ledger, today

# What another engine holds may never be given back, as when that engine is stopped with Ctrl-Z.
LOCK_PATIENCE = 30.0
RESERVATION_PATIENCE = 900.0
_MEASURES: dict[str | None, Measure] = {
    "daily_cost_cap_reached": "cost",
    "daily_token_cap_reached": "tokens",
    "daily_soft_cost_cap_reached": "cost",
    "daily_soft_token_cap_reached": "tokens",
}


class _Wait(NamedTuple):
    seconds: float
    failure: Failure  # if nothing changes in that time


class DailyBudget:
    def __init__(self, project: Path) -> None:
        self.account = LedgerAccount(project)
        self._settings = CapWatch()
        self._polling = asyncio.Lock()  # however many requests wait, one at a time looks at the ledger

    async def book(
        self, grant: Callable[[], Awaitable[Ask | Redirect | Failure]]
    ) -> RequestStarted | Redirect | Failure:
        """The event that the caller records at once, or why there is none.

        `grant` is asked again after each wait, since what it grants holds only for the moment.
        """
        waiting_for, since = None, 0.0
        while True:
            ask = await grant()
            if not isinstance(ask, Ask):
                return ask
            outcome = self._try_booking(ask)
            if not isinstance(outcome, _Wait):
                return outcome
            if outcome != waiting_for:
                waiting_for, since = outcome, awake.now()
            elif awake.now() - since >= outcome.seconds:
                return outcome.failure
            async with self._polling:
                await asyncio.sleep(RETRY_SECONDS * 2)

    def cannot_stop(self, agent: OutsideAgent, measured: Collection[Measure]) -> Failure | None:
        """Whether the cap is on nothing that this agent reports."""
        try:
            problem = agent_problem(self._settings.current(), agent, measured)
        except InputError as error:
            return _invalid(error)
        return _failure(problem) if problem else None

    async def exhausted(self, model: str, usage: Usage) -> Failure | None:
        """Whether a runner that reports its usage afterwards, with no reservation, has to stop."""
        try:
            cap = self._settings.current()
        except InputError as error:
            return _invalid(error)
        if not cap.limits:
            return None
        if usage.unpriced and cap.tokens is None:
            return _unpriced(model)
        day, deadline = today(), awake.now() + LOCK_PATIENCE
        while True:
            try:
                with self.account.locked(day) as tally:
                    full = [name for name, limit in cap.limits.items() if tally.spent.measured(name) >= limit]
                return _reached(cap, full[0], day, tally, soft=bool(agent_in(model))) if full else None
            except (OSError, DamagedLedger) as error:
                if not isinstance(error, BlockingIOError) or awake.now() > deadline:
                    return self._unusable(error)
            await asyncio.sleep(RETRY_SECONDS)

    def _try_booking(self, ask: Ask) -> RequestStarted | Failure | _Wait:
        request = ask.request
        try:
            cap = self._settings.current()
        except InputError as error:
            return _invalid(error)
        self.account.durable = bool(cap.limits)
        if not cap.limits:
            return request
        if request.reserved.unpriced and cap.tokens is None:
            return _unpriced(request.model)
        day = today()
        try:
            with self.account.locked(day) as tally:
                outcome = fit(ask, cap, tally)
                if not isinstance(outcome, NoRoom):
                    self.account.book(day, outcome)
                    return outcome
        except BlockingIOError as error:
            return _Wait(LOCK_PATIENCE, self._unusable(error))
        except (OSError, DamagedLedger) as error:
            return self._unusable(error)
        failure = _reached(cap, outcome.measure, day, tally)
        return _Wait(RESERVATION_PATIENCE, failure) if outcome.for_now else failure

    def _unusable(self, error: Exception) -> Failure:
        folder = str(self.account.ledger.folder)
        if isinstance(error, BlockingIOError):
            return _failure(Message.of("daily_ledger_locked", folder=folder))
        if isinstance(error, OSError):
            return _failure(
                Message.of("daily_ledger_unwritable", folder=folder, error=error.strerror or str(error))
            )
        return _failure(Message.of("daily_ledger_damaged", error=str(error)))


def agent_problem(cap: DailyCap, agent: OutsideAgent, measured: Collection[Measure]) -> Message | None:
    return daily_cap_problem(cap, agent, measured, SETTING, str(cap_file()))


def _reached(cap: DailyCap, measure: Measure, day: date, tally: Tally, *, soft: bool = False) -> Failure:
    used = (tally.spent + tally.reserved).measured(measure)
    soft = soft or bool(tally.unreported)
    return _failure(_no_room(measure, cap.limits[measure], used, day.isoformat(), soft=soft))


def _no_room(measure: Measure, limit: float, used: float, day: str, *, soft: bool) -> Message:
    setting, file = f"{SETTING}.{measure}", str(cap_file())
    if soft and measure == "cost":
        return Message.of(
            "daily_soft_cost_cap_reached", limit=limit, used=used, day=day, setting=setting, file=file
        )
    if soft:
        return Message.of(
            "daily_soft_token_cap_reached", limit=limit, used=used, day=day, setting=setting, file=file
        )
    if measure == "cost":
        return Message.of(
            "daily_cost_cap_reached", limit=limit, used=used, day=day, setting=setting, file=file
        )
    return Message.of("daily_token_cap_reached", limit=limit, used=used, day=day, setting=setting, file=file)


def _invalid(error: InputError) -> Failure:
    return _failure(Message.of("daily_cap_invalid", error=str(error)))


def _unpriced(model: str) -> Failure:
    return _failure(Message.of("daily_cap_no_price", model=model, setting=SETTING, file=str(cap_file())))


def _failure(message: Message) -> Failure:
    return Failure.of("budget", message)


def still_no_room(state: RunState) -> Message | None:
    """Why a run that is paused at the daily cap would pause again at once. In doubt, it may try."""
    params = state.params or {}
    measure = _MEASURES.get(state.code)
    try:
        cap = CapWatch().current()
    except InputError as error:
        return Message.of("daily_cap_invalid", error=str(error))
    if measure is None or params.get("day") != today().isoformat():
        return None
    try:
        ledger = Ledger()
        spent = total(ledger.rows(ledger.read(today()))).spent
    except (OSError, DamagedLedger):
        return None
    limit = cap.limits.get(measure)
    if limit is None or limit - spent.measured(measure) > params["limit"] - params["used"] + 1e-9:
        return None
    return _no_room(measure, limit, spent.measured(measure), params["day"], soft=has_soft_caps(state))
