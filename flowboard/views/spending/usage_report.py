"""What the ledger says of a period: tokens and cost by day, project and model."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass
from datetime import date

from flowboard.config.daily_cap import CapWatch
from flowboard.domain.errors import InputError
from flowboard.domain.spending import Amount, Row, Tally
from flowboard.store.ledger import DamagedLedger, Ledger, today

DEFAULT_DAYS = 7
NOT_INCLUDED = (
    "Not included: runs made by releases that kept no ledger, `flowboard models test`, and other machines."
)


@dataclass(frozen=True)
class Spend:
    tokens: int
    cost: float | None  # USD, of the tokens that have a price; None if none of them has
    unpriced_tokens: int
    # `cost`, `tokens` or both, if an outside agent has not reported all. Those figures are lower bounds.
    unreported: tuple[str, ...] = ()


@dataclass(frozen=True)
class UsageRow:
    """A day, a project or a model that is None stands for all of them."""

    day: str | None  # local, as YYYY-MM-DD
    project: str | None
    model: str | None
    used: Spend
    possibly_billed: Spend  # the most that requests which were cut off may have cost
    reserved: Spend  # by requests that are running
    estimated: bool  # some of `used` is estimated, because the provider sent no counts


@dataclass(frozen=True)
class UsageReport:
    since: str
    until: str
    daily_cap: dict[str, float] | None  # `cost`, `tokens`, both or neither; None if it cannot be read
    today: UsageRow
    total: UsageRow
    by_day: tuple[UsageRow, ...]
    by_project: tuple[UsageRow, ...]
    by_model: tuple[UsageRow, ...]
    rows: tuple[UsageRow, ...]  # one for each day, project and model
    problems: tuple[str, ...]  # if there is any, the figures or the cap may be incomplete
    note: str = NOT_INCLUDED


_Key = tuple[str | None, str | None, str | None]


def usage_report(days: int = DEFAULT_DAYS) -> UsageReport:
    """The last `days` days, today included. It only reads."""
    until = today()
    since = date.fromordinal(max(1, until.toordinal() - days + 1))
    entries, problems = _entries(since, until)
    cap = None
    try:
        cap = {str(measure): limit for measure, limit in CapWatch().current().limits.items()}
    except InputError as error:
        problems.append(f"The daily cap cannot be read: {error}")
    now = until.isoformat()
    return UsageReport(
        since=since.isoformat(),
        until=now,
        daily_cap=cap,
        today=_row((now, None, None), sum((row.tally for day, row in entries if day == now), Tally())),
        total=_row((None, None, None), sum((row.tally for _, row in entries), Tally())),
        by_day=_grouped(entries, lambda day, row: (day, None, None)),
        by_project=_dearest_first(_grouped(entries, lambda day, row: (None, row.project, None))),
        by_model=_dearest_first(_grouped(entries, lambda day, row: (None, None, row.model))),
        rows=_grouped(entries, lambda day, row: (day, row.project, row.model)),
        problems=tuple(problems),
    )


def _entries(since: date, until: date) -> tuple[list[tuple[str, Row]], list[str]]:
    ledger = Ledger()
    entries: list[tuple[str, Row]] = []
    problems = []
    try:
        ledger.check_writable()
    except OSError as error:
        problems.append(f"New usage cannot be recorded: {error}.")
    days = []
    try:
        with suppress(NotADirectoryError):  # said above
            days = [day for day in ledger.days() if since <= day <= until]
    except OSError as error:
        problems.append(f"{ledger.folder} cannot be read: {error.strerror}.")
    for day in days:
        try:
            entries += [(day.isoformat(), row) for row in ledger.rows(ledger.read(day))]
        except (OSError, DamagedLedger) as error:
            problems.append(f"{day} is left out. {error}")
    return entries, problems


def _grouped(entries: list[tuple[str, Row]], key: Callable[[str, Row], _Key]) -> tuple[UsageRow, ...]:
    tallies: dict[_Key, Tally] = defaultdict(Tally)
    for day, row in entries:
        tallies[key(day, row)] += row.tally
    return tuple(_row(name, tally) for name, tally in tallies.items())


def _dearest_first(rows: Iterable[UsageRow]) -> tuple[UsageRow, ...]:
    return tuple(sorted(rows, key=lambda row: (-(row.used.cost or 0), -row.used.tokens)))


def _row(key: _Key, tally: Tally) -> UsageRow:
    day, project, model = key
    used = _spend(tally.used, tally.unreported)
    held, reserved = _spend(tally.possibly_billed), _spend(tally.reserved)
    return UsageRow(day, project, model, used, held, reserved, tally.estimated)


def _spend(amount: Amount, unreported: tuple[str, ...] = ()) -> Spend:
    cost: float | None = round(amount.cost, 8)
    if amount.tokens and amount.unpriced_tokens == amount.tokens and not amount.cost:
        cost = None
    if "cost" in unreported and not amount.cost:
        cost = None
    return Spend(amount.tokens, cost, amount.unpriced_tokens, unreported)
