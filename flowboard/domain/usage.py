"""Token counts, costs and prices."""

from flowboard.domain.value import Value


class Usage(Value):
    input: int = 0  # cached tokens included
    output: int = 0
    cached: int = 0
    cost: float = 0.0  # USD, of the requests whose price is known
    estimated: bool = False  # some counts are estimates, because the provider sent none
    unpriced: bool = False  # some requests have no known price, so `cost` is a lower bound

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
        )


NO_USAGE = Usage()


class Prices(Value):
    """USD per million tokens."""

    input: float
    output: float
    cache_read: float = 0.0
    cache_write: float = 0.0

    @property
    def free(self) -> bool:
        return not (self.input or self.output)
