"""How much of a request fits in what is left of the daily cap. It is shared as a run's budget is."""

from typing import NamedTuple

from flowboard.domain.events import RequestStarted
from flowboard.domain.job import RequestTerms
from flowboard.domain.spending import Amount, DailyCap, Measure, Tally
from flowboard.engine.spending.budget import MIN_OUTPUT, OVERRUN


class Ask(NamedTuple):
    request: RequestStarted  # as the run's own budget grants it
    terms: RequestTerms
    least_share: int
    parts: int  # how many of the run's nodes may want a request now


class NoRoom(NamedTuple):
    measure: Measure
    for_now: bool  # running requests, which mostly use less than they reserved, may leave room


def fit(ask: Ask, cap: DailyCap, tally: Tally) -> RequestStarted | NoRoom:
    request, terms = ask.request, ask.terms
    margin = 1 + OVERRUN if terms.overruns else 1
    taken = tally.spent + tally.reserved
    room, measure = _affordable(request, cap, taken)
    output = request.reserved.output
    if not terms.more_than:
        share = _affordable(request, cap, taken, ask.parts)[0] / (1 + OVERRUN)
        output = int(min(output, max(ask.least_share, share)))
    if room / margin >= output:
        return _limited_to(output, request)
    at_best, lasting = _affordable(request, cap, tally.spent)
    if at_best / margin < min(output, max(MIN_OUTPUT, terms.more_than + 1)):
        return NoRoom(lasting, for_now=False)
    if room < at_best:
        return NoRoom(measure, for_now=True)
    return _limited_to(int(room / margin), request)


def _affordable(
    request: RequestStarted, cap: DailyCap, taken: Amount, parts: int = 1
) -> tuple[float, Measure]:
    """The output tokens that each of this many such requests could have, and which cap sets that limit."""
    reserved = request.reserved
    limits: list[tuple[float, Measure]] = [(float("inf"), "tokens")]
    if cap.tokens is not None:
        limits.append(((cap.tokens - taken.tokens) / parts - reserved.input, "tokens"))
    if cap.cost is not None and reserved.cost:
        left = (cap.cost - taken.cost) / parts - (reserved.cost - request.output_cost)
        limits.append((left / max(request.output_cost / max(1, reserved.output), 1e-15), "cost"))
    return min(limits)


def _limited_to(output: int, request: RequestStarted) -> RequestStarted:
    if output == request.reserved.output:
        return request
    output_cost = request.output_cost * output / request.reserved.output
    cost = request.reserved.cost - request.output_cost + output_cost
    reserved = request.reserved.model_copy(update={"output": output, "cost": cost})
    return request.model_copy(update={"reserved": reserved, "output_cost": output_cost})
