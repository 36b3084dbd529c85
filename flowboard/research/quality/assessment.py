"""Running the quality checks against a run's policy. The run passes when no check blocks."""

import math
from typing import Literal, NamedTuple

from flowboard.domain.messages.terms import term
from flowboard.domain.state import RunState
from flowboard.domain.value import Json
from flowboard.i18n import deferred, mark, tr, trn
from flowboard.research.match import VERDICTS, is_unanswered, report_match
from flowboard.research.quality.checks import MEASURES, Reading, Rule
from flowboard.research.quality.draft_checks import DRAFT_RULES, draft_reading
from flowboard.research.state import ResearchState

Standing = Literal["passed", "blocked", "warning", "waived", "not measured"]
MARKS: dict[Standing, str] = {
    "passed": "✓",
    "blocked": "✗",
    "warning": "!",
    "waived": "~",
    "not measured": "·",
}


class CheckResult(NamedTuple):
    name: str
    rule: Rule
    value: float | None
    standing: Standing
    detail: str
    action: str  # empty unless it failed
    waiver: str | None  # the user's reason

    @property
    def figure(self) -> str:
        return "not measured" if self.value is None else format_value(self.value, self.rule)

    @property
    def wanted(self) -> str:
        sign = "≥" if self.rule.bound == "min" else "≤"
        return f"{sign} {format_value(self.rule.threshold, self.rule)}"

    @property
    def complaint(self) -> str:
        return f"{self.name} is {self.figure}, and should be {self.wanted} ({self.detail}). {self.action}"


class Quality(NamedTuple):
    research: ResearchState
    checks: tuple[CheckResult, ...]

    def having(self, standing: Standing) -> list[CheckResult]:
        return [check for check in self.checks if check.standing == standing]

    @property
    def passed(self) -> bool:
        return not self.having("blocked") and not is_unanswered(self.research.state)

    @property
    def standing(self) -> Standing:
        """Of the whole. A pass that has anything against it is a warning."""
        if not self.passed:
            return "blocked"
        if self.research.marked or self.having("warning") or self.having("waived"):
            return "warning"
        return "passed"

    @property
    def headline(self) -> str:
        return deferred(self._headline)

    def _headline(self) -> str:
        others: tuple[Standing, ...] = ("waived", "not measured")
        counts = [
            tr("{number} {status}", number=len(self.having(each)), status=term(each))
            for each in others
            if self.having(each)
        ]
        if warnings := self.having("warning"):
            counts.insert(0, trn("{n} warning", "{n} warnings", len(warnings)))
        if self.research.cleared_by:
            counts.insert(0, tr("{count} cleared by the reviewer", count=len(self.research.cleared_by)))
        if self.research.marked:
            counts.insert(0, tr("{count} marked in the report", count=len(self.research.marked)))
        verdict = tr("passed")
        if not self.passed:
            verdict = trn("blocked by {n} check", "blocked by {n} checks", len(self.having("blocked")))
        match = report_match(self.research.state)
        if match in ("weak", "none") and not self.having("blocked"):
            verdict = term(VERDICTS[match])
        separator = tr(", ") if self.passed else tr("; ")  # or the warnings would seem to block it
        headline = separator.join(filter(None, [verdict, tr(", ").join(counts)]))
        if self.research.extractive:
            headline += tr(" (extractive: no model)")
        return headline

    def as_json(self) -> dict[str, Json]:
        return self._checks_as_json() | _flags_as_json(self.research)

    def _checks_as_json(self) -> dict[str, Json]:
        return {
            "id": self.research.state.id,
            "passed": self.passed,
            "extractive": self.research.extractive,
            "match": report_match(self.research.state),
            "blockers": [
                {"check": check.name, "detail": check.detail, "next": check.action}
                for check in self.having("blocked")
            ],
            "metrics": {check.name: check.value for check in self.checks},
            "checks": [_check_as_json(check) for check in self.checks],
            "concerns": [concern._asdict() for concern in self.research.concerns],
            "citations": [
                citation._asdict()
                | {"quote_matched": True}
                | self.research.judgements[citation.label]._asdict()
                for citation in self.research.citations
            ],
        }


def _flags_as_json(research: ResearchState) -> dict[str, Json]:
    if research.draft_check is None:
        return {}
    flags = [
        flag.model_dump(exclude={"end"})
        | {"marked": flag in research.marked, "reason": research.cleared.get(flag.id)}
        | {"quote": research.cleared_by.get(flag.id)}
        for flag in research.draft_check.flags
    ]
    return {"flags": flags}


def _check_as_json(check: CheckResult) -> dict[str, Json]:
    return {
        "name": check.name,
        "status": check.standing,
        "value": check.value,
        check.rule.bound: check.rule.threshold,
        "blocks": check.rule.blocks,
        "detail": check.detail,
        "next": check.action or None,
        "waiver": check.waiver,
    }


def format_value(value: float, rule: Rule) -> str:
    """Rounded down, so that only a full share shows as 100%."""
    return f"{math.floor(value * 100 + 1e-9)}%" if rule.unit == "share" else f"{value:g}"


def why_unmeasured(state: RunState) -> str:
    if state.start.legacy:
        reason = mark("was made by pi-agents-flow, which saves no sources")
    else:
        reason = mark("has no research nodes")
    return mark("The run '{run}' {reason}, so its quality is not measured.", run=state.id, reason=reason)


def assess(state: RunState, deliver: str | None = None) -> Quality:
    research = ResearchState(state, deliver)
    checks = [check(research, name) for name in MEASURES]
    for name in DRAFT_RULES:
        reading = draft_reading(research, name)
        if reading:
            checks.append(_judged(research, name, reading))
    return Quality(research, tuple(checks))


def check(research: ResearchState, name: str) -> CheckResult:
    return _judged(research, name, MEASURES[name](research))


def _judged(research: ResearchState, name: str, reading: Reading) -> CheckResult:
    rule = research.policy.rules[name]
    value, detail, action = reading
    if value is None:
        return CheckResult(name, rule, None, "not measured", detail, "", None)
    value = int(value) if rule.unit == "count" else float(value)
    passed = value >= rule.threshold if rule.bound == "min" else value <= rule.threshold
    if passed:
        return CheckResult(name, rule, value, "passed", detail, "", None)
    waiver = research.waivers.get(name)
    standing: Standing
    if waiver is not None:
        standing = "waived"
    elif rule.blocks and not (name == "evidence" and is_unanswered(research.state)):
        standing = "blocked"
    else:
        standing = "warning"
    return CheckResult(name, rule, value, standing, detail, action, waiver)
