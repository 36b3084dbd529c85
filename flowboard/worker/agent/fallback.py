"""Tracks an attempt's place in its frozen chain of models. Only a provider failure moves it."""

from flowboard.config.freeze import denied_now
from flowboard.domain.models.families import is_denied
from flowboard.domain.models.model import Candidate
from flowboard.domain.result import Failure
from flowboard.domain.transcript import Note, ToolResult
from flowboard.llm.request import Said
from flowboard.worker.agent.conversation import Conversation, note, since
from flowboard.worker.context import Context

PROVIDER_FAILURES = ("rate_limit", "quota", "auth", "unavailable", "model_missing", "connection", "stream")
_ADVICE = {
    "auth": "Fix its key (flowboard doctor checks keys), then resume the run.",
    "quota": "Add credit or wait for the quota to reset, then resume the run.",
    "connection": "Check that its server runs, and its base URL (flowboard models list).",
    "model_missing": "Check its id and base URL (flowboard models list).",
    "overflow": "The request cannot be made smaller. Shorten the task, or use a model with a larger context.",
}


class FallbackChain:
    def __init__(self, context: Context, conversation: Conversation) -> None:
        self._context, self._conversation = context, conversation
        self._candidates = context.job.contract.chain
        self._ruled_out: set[int] = set()  # those that failed in a way that waiting does not mend

    @property
    def _switches(self) -> list[Note]:
        """This attempt's model switches. A new attempt starts with the first model again."""
        entries = since(self._conversation.entries, "restart", "resume")
        return [entry for entry in entries if isinstance(entry, Note) and entry.topic == "switch"]

    @property
    def _position(self) -> int:
        switches = self._switches
        return int(switches[-1].data) if switches else 0

    @property
    def current(self) -> Candidate:
        return self._candidates[self._position]

    def denial(self, candidate: Candidate) -> Failure | None:
        """Applies both the frozen and the current `denyFamilies`, so an edit can only deny more."""
        contract = self._context.job.contract
        families = (
            *contract.deny_families,
            *denied_now(self._context.resources.project, contract.role or ""),
        )
        if is_denied(candidate.model.key, families):
            return Failure(
                kind="denied", message=f"{candidate.model.key} is in a family that denyFamilies forbids."
            )
        return None

    @property
    def has_fallen_back(self) -> bool:
        return self._position > 0

    def fallbacks(self, shown: list[Said]) -> list[str]:
        """The later models that can be used."""
        return self._usable(range(self._position + 1, len(self._candidates)), shown)

    def alternatives(self, shown: list[Said]) -> list[str]:
        """The later models, and then the earlier ones that were left because of an outage."""
        return self.fallbacks(shown) + self._usable(range(self._position), shown)

    def rule_out(self) -> None:
        self._ruled_out.add(self._position)

    def _usable(self, positions: range, shown: list[Said]) -> list[str]:
        return [
            self._candidates[position].model.key
            for position in positions
            if position not in self._ruled_out and not self._why_unusable(position, shown)
        ]

    def _why_unusable(self, position: int, shown: list[Said]) -> str | None:
        candidate = self._candidates[position]
        if denial := self.denial(candidate):
            return denial.message
        if not candidate.model.images and any(
            isinstance(entry, ToolResult) and entry.images for entry in shown
        ):
            return f"{candidate.model.key} cannot take the images in this conversation."
        return None

    async def switch(self, model: str, failure: Failure) -> None:
        reason = f"{self.current.model.key} failed ({failure.kind}): {failure.message}"
        position = [candidate.model.key for candidate in self._candidates].index(model)
        await self._context.host.switched(model, reason)
        await self._conversation.add(note("switch", f"Switched to {model}, as {reason}", position))

    def final_failure(self, failure: Failure, shown: list[Said]) -> Failure:
        """The failure that ends the attempt, with advice and the reason why no fallback was used."""
        headline = f"{self.current.model.key}: {failure.message}"
        advice = _ADVICE.get(failure.kind)
        lines = [f"{headline.rstrip('.')}.", advice] if advice else [headline]
        if failure.kind in PROVIDER_FAILURES:
            later = range(self._position + 1, len(self._candidates))
            reasons = filter(None, (self._why_unusable(position, shown) for position in later))
            lines += [f"No fallback: {reason}" for reason in reasons]
        lines += dict.fromkeys(switch.text for switch in self._switches)
        return failure.model_copy(update={"message": "\n".join(filter(None, lines))})
