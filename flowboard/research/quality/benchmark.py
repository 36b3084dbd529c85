"""Comparing ways of doing research: each metric's mean and spread over the runs of a variant."""

from collections.abc import Iterable
from statistics import fmean, stdev
from typing import NamedTuple

from flowboard.domain.state import RunState
from flowboard.research.quality.assessment import assess

UNLABELLED = "unlabelled"


class Spread(NamedTuple):
    n: int  # the runs in which it was measured
    mean: float | None
    stdev: float | None  # the sample standard deviation; None for a single run


class Variant(NamedTuple):
    runs: list[str]
    passed: int
    metrics: dict[str, Spread]


class Sample(NamedTuple):
    run: str
    variant: str | None
    passed: bool
    metrics: dict[str, float | None]


def sample_of(state: RunState) -> Sample:
    quality, usage = assess(state), state.usage
    spend = {
        "tokens": None if "tokens" in (usage.unreported or ()) else usage.tokens,
        "cost": None if usage.unpriced else usage.cost,
        "seconds": state.busy_seconds,
    }
    metrics = {check.name: check.value for check in quality.checks} | spend
    return Sample(state.id, state.settings.variant, quality.passed, metrics)


def compare(samples: Iterable[Sample], label: str | None = None) -> dict[str, Variant]:
    """Group the samples by variant. `label` names the runs that were started without a variant."""
    groups: dict[str, list[Sample]] = {}
    for sample in samples:
        groups.setdefault(sample.variant or label or UNLABELLED, []).append(sample)
    # A run has the checks of a draft only if code checked its draft.
    metrics = dict.fromkeys(metric for group in groups.values() for each in group for metric in each.metrics)
    return {
        name: Variant(
            [sample.run for sample in group],
            sum(sample.passed for sample in group),
            {metric: _spread(sample.metrics.get(metric) for sample in group) for metric in metrics},
        )
        for name, group in groups.items()
    }


def _spread(values: Iterable[float | None]) -> Spread:
    known = [value for value in values if value is not None]
    return Spread(len(known), fmean(known) if known else None, stdev(known) if len(known) > 1 else None)
