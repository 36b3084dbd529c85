"""A run's research checks, and which of them may be waived."""

from flowboard.domain.commands import RecordDecision
from flowboard.domain.errors import InputError, listed, suggest
from flowboard.domain.state import RunState
from flowboard.research.mode import has_research
from flowboard.research.quality.assessment import Quality, assess, why_unmeasured
from flowboard.research.state import WAIVE


def quality_of(state: RunState, run_id: str) -> Quality:
    if not has_research(state):
        raise InputError(f"{why_unmeasured(state)} See: flowboard status {run_id}")
    return assess(state)


def waiver(quality: Quality, check: str, reason: str) -> RecordDecision:
    """The command that waives a check. Only a check that blocks the report can be waived."""
    checks = {each.name: each for each in quality.checks}
    name = check.strip().lower().replace("_", "-")
    if name not in checks:
        raise InputError(f"there is no check '{check}'.{suggest(name, checks)}")
    blocked = [each.name for each in quality.having("blocked")]
    if name not in blocked:
        others = f"These block it: {listed(blocked, len(blocked))}." if blocked else "Nothing blocks it."
        raise InputError(f"'{name}' does not block the report ({checks[name].standing}). {others}")
    return RecordDecision(target=name, kind=WAIVE, reason=reason)
