"""A model's prices, from its entry in genai-prices."""

from datetime import UTC, datetime
from typing import TYPE_CHECKING

from flowboard.domain.usage import Prices, PriceTier, Rates

if TYPE_CHECKING:
    from genai_prices.types import ModelInfo, ModelPrice


def listed_prices(info: "ModelInfo") -> Prices | None:
    """Today's prices. The list gives each rate its own tiers, and a tier here has every rate."""
    listed = info.get_prices(datetime.now(UTC))
    steps = {name: _steps(listed, name) for name in Rates.model_fields}
    starts = {start for of_rate in steps.values() for start, _ in of_rate[1:]}
    tiers = [PriceTier(input_tokens_above=start, **_rates_above(steps, start)) for start in sorted(starts)]
    prices = Prices(**_rates_above(steps, -1), tiers=tuple(tiers) or None)
    if prices.free and not info.id.endswith(":free"):
        return None
    return prices


def _steps(listed: "ModelPrice", name: str) -> list[tuple[int, float]]:
    """Each value of one rate, with the input size above which it applies, in rising order of size."""
    price = getattr(listed, f"{name}_mtok", None)
    tiers = sorted((tier.start, float(tier.price)) for tier in getattr(price, "tiers", ()))
    return [(-1, float(getattr(price, "base", price) or 0)), *tiers]


def _rates_above(steps: dict[str, list[tuple[int, float]]], size: int) -> dict[str, float]:
    rates = {}
    for name, of_rate in steps.items():
        rates[name] = [rate for start, rate in of_rate if start <= size][-1]
    for name in ("cache_read", "cache_write"):
        rates[name] = rates[name] or rates["input"]
    return rates
