"""A run's research results, together with the quality policy and the waivers that apply to them."""

from functools import cached_property

from flowboard.research.quality.policy import QualityPolicy, policy_of
from flowboard.research.results import ResearchResults

WAIVE = "waive"  # the kind of decision with which the user lets a failed check pass


class ResearchState(ResearchResults):
    @cached_property
    def policy(self) -> QualityPolicy:
        return policy_of(self.state.start.snapshot)

    @cached_property
    def waivers(self) -> dict[str, str]:
        """The user's reason for each waived check. The supervisor cannot waive one, and it lasts one turn."""
        began = self.state.follow_ups[-1].seq if self.state.follow_ups else -1
        return {
            decision.target: decision.reason
            for decision in self.state.decisions
            if decision.by == "person" and decision.kind == WAIVE and decision.target in self.policy.rules
            if decision.seq > began
        }
