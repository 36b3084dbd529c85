"""Token counts, costs and prices."""

from typing import Literal

from flowboard.domain.value import Value

Measure = Literal["cost", "tokens"]
MEASURES: tuple[Measure, ...] = ("cost", "tokens")


class Usage(Value):
    input: int = 0  # cached tokens included
    output: int = 0
    cached: int = 0
    cost: float = 0.0  # USD, of the requests whose price is known
    estimated: bool = False  # some counts are estimates, because the provider sent none
    unpriced: bool = False  # some requests have no known price, so `cost` is a lower bound
    unreported: tuple[Measure, ...] | None = None  # lower bounds, as an outside agent has not said it all

    @property
    def tokens(self) -> int:
        return self.input + self.output

    def __add__(self, other: "Usage") -> "Usage":
        return Usage(
            input=self.input + other.input,
            output=self.output + other.output,
            cached=self.cached + other.cached,
            cost=self.cost + other.cost,
            estimated=self.estimated or other.estimated,
            unpriced=self.unpriced or other.unpriced,
            unreported=either(self.unreported, other.unreported),
        )


def either(*marks: tuple[Measure, ...] | None) -> tuple[Measure, ...] | None:
    """What is unreported of a sum."""
    if not any(marks):
        return None
    return tuple(measure for measure in MEASURES if any(measure in each for each in marks if each))


NO_USAGE = Usage()


# A request's size is an estimate until it is billed, so a tier this far above it may still apply.
_TIER_REACH = 1.5


class Rates(Value):
    """USD per million tokens."""

    input: float
    output: float
    cache_read: float = 0.0
    cache_write: float = 0.0


class PriceTier(Rates):
    """The rates of a whole request that has more input than this, cached tokens included."""

    input_tokens_above: int


class Prices(Rates):
    tiers: tuple[PriceTier, ...] | None = None

    @property
    def free(self) -> bool:
        return not any(rates.input or rates.output for rates in (self, *(self.tiers or ())))

    def at(self, input_tokens: int) -> Rates:
        """The rates at which a request of this size is billed."""
        passed = self._passed(input_tokens)
        if not passed:
            return self
        return max(passed, key=lambda tier: tier.input_tokens_above)

    def at_most(self, estimated_input: int) -> Rates:
        """The highest rates at which a request of about this size may be billed."""
        possible = [self, *self._passed(estimated_input * _TIER_REACH)]
        if len(possible) == 1:
            return self
        return Rates(**{name: max(getattr(rates, name) for rates in possible) for name in Rates.model_fields})

    def _passed(self, input_tokens: float) -> list[PriceTier]:
        return [tier for tier in self.tiers or () if input_tokens > tier.input_tokens_above]
