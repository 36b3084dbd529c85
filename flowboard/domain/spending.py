"""What all of a user's runs have spent in a day, and the cap on it."""

from collections.abc import Iterable

from pydantic import NonNegativeFloat, NonNegativeInt

from flowboard.domain.usage import MEASURES, Usage
from flowboard.domain.usage import Measure as Measure
from flowboard.domain.value import Value


class DailyCap(Value):
    cost: float | None = None
    tokens: int | None = None

    @property
    def limits(self) -> dict[Measure, float]:
        both: dict[Measure, float | None] = {"cost": self.cost, "tokens": self.tokens}
        return {measure: limit for measure, limit in both.items() if limit is not None}


class Amount(Value):
    """Tokens and their cost in USD. `cost` leaves out the `unpriced_tokens`, which are among `tokens`."""

    tokens: NonNegativeInt = 0
    cost: NonNegativeFloat = 0.0
    unpriced_tokens: NonNegativeInt = 0

    @staticmethod
    def of(usage: Usage, *, unpriced: bool) -> "Amount":
        tokens = max(0, usage.tokens)
        return Amount(tokens=tokens, cost=max(0.0, usage.cost), unpriced_tokens=tokens if unpriced else 0)

    def __add__(self, other: "Amount") -> "Amount":
        if not (other.tokens or other.cost or other.unpriced_tokens):  # as most parts of a tally are
            return self
        return Amount(
            tokens=self.tokens + other.tokens,
            cost=self.cost + other.cost,
            unpriced_tokens=self.unpriced_tokens + other.unpriced_tokens,
        )

    def measured(self, measure: Measure) -> float:
        return self.cost if measure == "cost" else self.tokens


class Tally(Value):
    used: Amount = Amount()
    possibly_billed: Amount = Amount()
    reserved: Amount = Amount()  # by requests that are running
    estimated: bool = False  # some of `used` is estimated, because the provider sent no counts
    # How many attempts of outside agents have not reported all of it. An entry that settles one has -1.
    unreported_cost: int = 0
    unreported_tokens: int = 0

    def __add__(self, other: "Tally") -> "Tally":
        return Tally(
            used=self.used + other.used,
            possibly_billed=self.possibly_billed + other.possibly_billed,
            reserved=self.reserved + other.reserved,
            estimated=self.estimated or other.estimated,
            unreported_cost=self.unreported_cost + other.unreported_cost,
            unreported_tokens=self.unreported_tokens + other.unreported_tokens,
        )

    @property
    def unreported(self) -> tuple[Measure, ...]:
        counts = {"cost": self.unreported_cost, "tokens": self.unreported_tokens}
        return tuple(measure for measure in MEASURES if counts[measure] > 0)

    @property
    def spent(self) -> Amount:
        """What counts against the cap for the rest of the day."""
        return self.used + self.possibly_billed


class Row(Value):
    project: str
    model: str
    tally: Tally


def total(rows: Iterable[Row]) -> Tally:
    return sum((row.tally for row in rows), Tally())


def merged(rows: Iterable[Row]) -> tuple[Row, ...]:
    """One row for each project and model."""
    found: dict[tuple[str, str], Row] = {}
    for row in rows:
        key = row.project, row.model
        if key in found:
            row = row.model_copy(update={"tally": found[key].tally + row.tally})
        found[key] = row
    return tuple(found.values())
