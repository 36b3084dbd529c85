"""The caps that pause a run."""

from typing import Literal

from flowboard.domain.value import Value


class HigherCap(Value):
    """A value for the cap that was reached, with which the run could continue."""

    name: Literal["cost", "tokens", "minutes", "nodes", "attempts"]
    value: float

    @property
    def flag(self) -> str:
        return f"--max-{self.name} {self.value:.15g}"

    @property
    def args(self) -> dict[str, float]:
        """The arguments of the `resume` action that sets it."""
        is_count = self.name in ("tokens", "nodes", "attempts")
        return {f"max_{self.name}": int(self.value) if is_count else self.value}
