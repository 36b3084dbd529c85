"""One engine's entries in the ledger. They follow the run's events, whether or not there is a daily cap."""

import asyncio
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import date
from pathlib import Path
from typing import NamedTuple

from flowboard.domain import events as ev
from flowboard.domain.spending import Amount, Row, Tally, merged, total
from flowboard.domain.usage import MEASURES, NO_USAGE, Measure
from flowboard.store.ledger import DamagedLedger, DayFile, Ledger, today

RETRY_SECONDS = 0.02  # while another process has the lock
_CLOSING_TRIES = 100


def _is_empty(tally: Tally) -> bool:
    return tally.spent == Amount() and not (tally.unreported_cost or tally.unreported_tokens)


class _Reservation(NamedTuple):
    """Plain numbers, since each write adds up those of all running requests."""

    day: date  # a request belongs to the day on which it began
    model: str
    tokens: int
    cost: float
    unpriced_tokens: int


def _reservation(day: date, request: ev.RequestStarted) -> _Reservation:
    amount = Amount.of(request.reserved, unpriced=request.reserved.unpriced)
    return _Reservation(day, request.model, amount.tokens, amount.cost, amount.unpriced_tokens)


def _sum_of(reservations: list[_Reservation]) -> Amount:
    _, _, tokens, costs, unpriced = zip(*reservations, strict=True)
    return Amount(tokens=sum(tokens), cost=sum(costs), unpriced_tokens=sum(unpriced))


class LedgerAccount:
    def __init__(self, project: Path) -> None:
        self.ledger = Ledger()
        self.durable = False  # a cap depends on the entries, so each write is synced
        self._project = str(project)
        self._running: dict[int, _Reservation] = {}
        self._booked: _Reservation | None = None  # in the ledger already, and about to be in the log
        self._unwritten: dict[date, tuple[Row, ...]] = {}  # the days to write, with what is newly settled
        self._timer: asyncio.Handle | None = None
        self._unreported: dict[str, tuple[date, tuple[Measure, ...]]] = {}  # by node, of its last attempt

    def follow(self, event: ev.Event, seq: int) -> None:
        if isinstance(event, ev.RequestStarted):
            if self._booked is None:
                self._booked = _reservation(today(), event)
                self._add(self._booked.day)
            self._running[seq], self._booked = self._booked, None
        elif isinstance(event, ev.RequestFinished) and event.request in self._running:
            # That of an earlier engine is left as it is: its reservation counts as possibly billed.
            reserved = self._running.pop(event.request)
            unpriced = bool(reserved.unpriced_tokens)
            tally = Tally(
                used=Amount.of(event.usage, unpriced=unpriced or event.usage.unpriced),
                possibly_billed=Amount.of(event.held or NO_USAGE, unpriced=unpriced),
                estimated=event.usage.estimated,
            )
            self._add(reserved.day, Row(project=self._project, model=reserved.model, tally=tally))
        elif isinstance(event, ev.UsageReported):
            used = Amount.of(event.usage, unpriced=event.usage.unpriced)
            tally = Tally(used=used, estimated=event.usage.estimated)
            self._add(today(), Row(project=self._project, model=event.model, tally=tally))
        elif isinstance(event, ev.AttemptStarted):
            self._unreported.pop(event.node, None)  # what the last one left unknown stays so
        elif isinstance(event, ev.UsageUnreported):
            self._count_unreported(event)

    def _count_unreported(self, event: ev.UsageUnreported) -> None:
        day, before = self._unreported.get(event.node, (today(), ()))
        self._unreported[event.node] = day, event.measures
        cost, tokens = ((measure in event.measures) - (measure in before) for measure in MEASURES)
        tally = Tally(unreported_cost=cost, unreported_tokens=tokens)
        self._add(day, Row(project=self._project, model=event.model, tally=tally))

    @contextmanager
    def locked(self, day: date) -> Iterator[Tally]:
        """The day's total for all engines, which none of them can change until the block ends."""
        with self.ledger.locked():
            yield total(self.ledger.rows(self._write(day)))

    def book(self, day: date, request: ev.RequestStarted) -> None:
        """Reserve, inside `locked`. The caller records the request next."""
        self._booked = _reservation(day, request)
        try:
            self._write(day)
        except (OSError, DamagedLedger):
            self._booked = None
            raise

    async def close(self) -> None:
        """What cannot be written even now stays reserved, and so counts as possibly billed."""
        for _ in range(_CLOSING_TRIES):
            if self._flush():
                break
            await asyncio.sleep(RETRY_SECONDS)
        if self._timer:
            self._timer.cancel()
        self.ledger.close()

    def _reserved_rows(self, day: date) -> tuple[Row, ...]:
        by_model: defaultdict[str, list[_Reservation]] = defaultdict(list)
        for each in (*self._running.values(), self._booked):
            if each and each.day == day:
                by_model[each.model].append(each)
        return tuple(
            Row(project=self._project, model=model, tally=Tally(reserved=_sum_of(reservations)))
            for model, reservations in by_model.items()
        )

    def _add(self, day: date, *settled: Row) -> None:
        rows = (row for row in settled if not _is_empty(row.tally))
        self._unwritten[day] = merged((*self._unwritten.get(day, ()), *rows))
        if self._timer is None:  # one write covers all the events of this pass
            self._timer = asyncio.get_running_loop().call_soon(self._flush_or_retry)

    def _flush_or_retry(self) -> None:
        self._timer = None
        if not self._flush():
            self._timer = asyncio.get_running_loop().call_later(RETRY_SECONDS, self._flush_or_retry)

    def _flush(self) -> bool:
        """False if the lock is taken. After any other error the entries wait for the next write."""
        for day in list(self._unwritten):
            try:
                with self.ledger.locked():
                    self._write(day)
            except BlockingIOError:
                return False
            except (OSError, DamagedLedger):
                continue  # under a cap, the next request meets the same error and pauses the run
        return True

    def _write(self, day: date) -> DayFile:
        old, name = self.ledger.read(day), self.ledger.own_name()
        reserved = {engine: rows for engine, rows in old.reserved.items() if engine != name}
        if own := self._reserved_rows(day):
            reserved[name] = own
        new = DayFile(
            format=1, settled=merged((*old.settled, *self._unwritten.get(day, ()))), reserved=reserved
        )
        if new != old:
            self.ledger.write(day, new, sync=self.durable)
        self._unwritten.pop(day, None)
        return new
