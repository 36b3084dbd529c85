"""A model's prices, from its entry in genai-prices."""

from datetime import UTC, datetime
from typing import TYPE_CHECKING

from flowboard.domain.usage import Prices, PriceTier, Rates

if TYPE_CHECKING:
    from genai_prices.types import ModelInfo, ModelPrice


def listed_prices(info: "ModelInfo") -> Prices | None:
    """Today's prices. The list gives each rate its own tiers, and a tier here has every rate."""
    listed = info.get_prices(datetime.now(UTC))
    starts = {start for name in Rates.model_fields for start, _ in _steps(listed, name)[1:]}
    tiers = [PriceTier(input_tokens_above=start, **_rates_above(listed, start)) for start in sorted(starts)]
    prices = Prices(**_rates_above(listed, -1), tiers=tuple(tiers) or None)
    if prices.free and not info.id.endswith(":free"):
        return None
    return prices


def _steps(listed: "ModelPrice", name: str) -> list[tuple[int, float]]:
    """Each value of one rate, with the input size above which it applies, in rising order of size."""
    price = getattr(listed, f"{name}_mtok", None)
    tiers = sorted((tier.start, float(tier.price)) for tier in getattr(price, "tiers", ()))
    return [(-1, float(getattr(price, "base", price) or 0)), *tiers]


def _rates_above(listed: "ModelPrice", size: int) -> dict[str, float]:
    rates = {}
    for name in Rates.model_fields:
        rates[name] = [rate for start, rate in _steps(listed, name) if start <= size][-1]
    for name in ("cache_read", "cache_write"):
        rates[name] = rates[name] or rates["input"]
    return rates
