"""What must outlive the agent's process: its session's id, and what it has reported to have spent."""

from contextlib import suppress

from pydantic import ValidationError

from flowboard.domain.outside_agent import OutsideAgent
from flowboard.domain.result import Failure
from flowboard.domain.usage import NO_USAGE, Usage
from flowboard.domain.value import Json, Value
from flowboard.worker.context import Context, RunResources
from flowboard.worker.outside.wire import fields


class Checkpoint(Value):
    """An attempt's resume token, as JSON."""

    agent: str
    session: str | None = None
    attempt: int
    spent: Usage = NO_USAGE  # by that attempt
    session_cost: float = 0.0  # the running total that the agent last gave
    cost_at_exit: float = 0.0  # that total when the agent last exited by itself


def _latest(resources: RunResources) -> dict[str, Checkpoint]:
    """By node. A runner may go through one job twice, and the job then has an old token."""
    return {}


def forget_progress(resources: RunResources, node: str) -> None:
    resources.shared(_latest).pop(node, None)


class Progress:
    def __init__(self, context: Context, agent: OutsideAgent) -> None:
        self._context, self._agent = context, agent
        self._latest = context.resources.shared(_latest)
        earlier = self._earlier()
        self.session = earlier.session
        self.spent = earlier.spent if earlier.attempt == context.job.contract.attempt else NO_USAGE
        self._session_cost = earlier.session_cost
        self._cost_at_exit = earlier.cost_at_exit

    def opened(self, session: str, *, resumed: bool) -> None:
        self.session = session
        if not resumed or self._agent.keeps_cost == "never":
            self._session_cost = self._cost_at_exit = 0.0
        elif self._agent.keeps_cost == "unless_killed":
            self._session_cost = self._cost_at_exit

    def exited(self) -> None:
        if self._agent.keeps_cost == "unless_killed":
            self._cost_at_exit = self._session_cost

    def count_cost(self, update: dict[str, Json]) -> None:
        cost = fields(update, "cost")
        total = _amount(cost.get("amount"))
        if not total or cost.get("currency") != "USD":  # an agent that knows no price says 0
            return
        # A total that falls has begun again at zero.
        added = total - self._session_cost if total >= self._session_cost else total
        self._session_cost = total
        self.spent += Usage(cost=added)

    def count_tokens(self, turn_end: dict[str, Json]) -> None:
        usage = fields(turn_end, "usage")
        fresh, read, written, output, total = (
            int(_amount(usage.get(f"{name}Tokens")))
            for name in ("input", "cachedRead", "cachedWrite", "output", "total")
        )
        # Agents differ in whether `inputTokens` includes the cached ones. The total settles it.
        given = max(fresh, total - output) if total else fresh + read + written
        in_part = bool(given or output) and not self._agent.reports_tokens
        self.spent += Usage(input=given, output=output, cached=min(read, given), estimated=in_part)

    async def save(self) -> Failure | None:
        """A failure says that the run's budget is spent."""
        contract, host = self._context.job.contract, self._context.host
        total = self.spent.model_copy(update={"unpriced": bool(self.spent.tokens and not self.spent.cost)})
        failure = await host.report_usage(self._agent.key, total)
        checkpoint = Checkpoint(
            agent=self._agent.name,
            session=self.session,
            attempt=contract.attempt,
            spent=self.spent,
            session_cost=self._session_cost,
            cost_at_exit=self._cost_at_exit,
        )
        if self.session and checkpoint != self._latest.get(contract.node):
            self._latest[contract.node] = checkpoint
            await host.checkpoint(checkpoint.model_dump_json(exclude_defaults=True))
        return failure

    def _earlier(self) -> Checkpoint:
        job = self._context.job
        latest = self._latest.get(job.contract.node)
        if latest and latest.attempt == job.contract.attempt:
            return latest
        with suppress(ValidationError):
            stored = Checkpoint.model_validate_json(job.resume_token or "", extra="ignore")
            if stored.agent == self._agent.name:
                return stored
        return Checkpoint(agent=self._agent.name, attempt=job.contract.attempt)


def _amount(value: Json) -> float:
    if type(value) not in (int, float) or not 0 < value < 1e15:
        return 0.0
    return float(value)
