"""One engine's entries in the ledger. They follow the run's events, whether or not there is a daily cap."""

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import date
from pathlib import Path

from flowboard.domain import events as ev
from flowboard.domain.spending import Amount, Row, Tally, merged, total
from flowboard.domain.usage import MEASURES, NO_USAGE, Measure
from flowboard.store.ledger import DamagedLedger, DayFile, Ledger, today

RETRY_SECONDS = 0.02  # while another process has the lock
_CLOSING_TRIES = 100


def _is_empty(tally: Tally) -> bool:
    return tally.spent == Amount() and not (tally.unreported_cost or tally.unreported_tokens)


class LedgerAccount:
    def __init__(self, project: Path) -> None:
        self.ledger = Ledger()
        self.durable = False  # a cap depends on the entries, so each write is synced
        self._project = str(project)
        self._running: dict[int, tuple[date, Row]] = {}  # a request belongs to the day on which it began
        self._booked: tuple[date, Row] | None = None  # in the ledger already, and about to be in the log
        self._unwritten: dict[date, tuple[Row, ...]] = {}  # the days to write, with what is newly settled
        self._timer: asyncio.Handle | None = None
        self._unreported: dict[str, tuple[date, tuple[Measure, ...]]] = {}  # by node, of its last attempt

    def follow(self, event: ev.Event, seq: int) -> None:
        if isinstance(event, ev.RequestStarted):
            if self._booked is None:
                self._booked = today(), self._reservation(event)
                self._add(self._booked[0])
            self._running[seq], self._booked = self._booked, None
        elif isinstance(event, ev.RequestFinished) and event.request in self._running:
            # That of an earlier engine is left as it is: its reservation counts as possibly billed.
            day, row = self._running.pop(event.request)
            unpriced = bool(row.tally.reserved.unpriced_tokens)
            tally = Tally(
                used=Amount.of(event.usage, unpriced=unpriced or event.usage.unpriced),
                possibly_billed=Amount.of(event.held or NO_USAGE, unpriced=unpriced),
                estimated=event.usage.estimated,
            )
            self._add(day, row.model_copy(update={"tally": tally}))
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
        self._booked = day, self._reservation(request)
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

    def _reservation(self, request: ev.RequestStarted) -> Row:
        reserved = Amount.of(request.reserved, unpriced=request.reserved.unpriced)
        return Row(project=self._project, model=request.model, tally=Tally(reserved=reserved))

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
        entries = filter(None, (*self._running.values(), self._booked))
        if own := merged(row for began, row in entries if began == day):
            reserved[name] = own
        new = DayFile(
            format=1, settled=merged((*old.settled, *self._unwritten.get(day, ()))), reserved=reserved
        )
        if new != old:
            self.ledger.write(day, new, sync=self.durable)
        self._unwritten.pop(day, None)
        return new
