"""The outcome of a review: first what makes it less than complete, and then its findings."""

import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from pydantic import Field

from flowboard.domain.errors import InputError, listed
from flowboard.domain.job import Input
from flowboard.domain.result import SEVERITIES, Evidence, Finding, Result, read_verdict
from flowboard.domain.value import Json, Value
from flowboard.domain.words import one_line, plural
from flowboard.research.claims import matched
from flowboard.research.reports.markdown import as_markdown_code, escaped
from flowboard.worker.steps.overlaps import Reported, lines_of, merge_overlapping, path_of

# A review's Scope is saved among the run's sources under this name, beside the frozen files.
SCOPE_SOURCE = "flowboard:review-scope"
_QUOTE_CHARS = 200
_ERROR_CHARS = 300
_ANSWER_CHARS = 2_000
_MAX_NAMED_FILES = 10
_CODE_SPAN = re.compile(r"(`[^`\n]+`)")


class Scope(Value):
    """What `flowboard review` gave its reviewers, and what it did not."""

    description: str
    prefix: str = ""  # the project's path in its repository
    files: tuple[str, ...] = ()
    left_out: dict[str, str] = Field(default_factory=dict)  # why, by path
    unread: tuple[str, ...] = ()  # those left out that may hold text which needs a review
    cut: tuple[str, ...] = ()  # files with a changed line that was too long to be shown whole

    @classmethod
    def parse(cls, text: str) -> "Scope | None":
        try:
            return cls.model_validate(json.loads(text), extra="ignore")
        except ValueError:
            return None


class Notice(NamedTuple):
    text: str
    incomplete: bool  # because of it, the review may have missed a defect of any severity


@dataclass(frozen=True)
class ReviewReport:
    scope: Scope | None  # None outside `flowboard review`
    inputs: tuple[Input, ...]
    notices: tuple[Notice, ...]
    findings: tuple[Reported, ...]  # the checked ones first
    duplicates: int
    is_review: bool  # False for findings that are not defects, such as those of researchers

    @property
    def complete(self) -> bool:
        return not any(notice.incomplete for notice in self.notices)

    def at_least(self, level: str) -> list[Finding]:
        """The findings of this severity or a higher one, checked or not."""
        if level not in SEVERITIES:
            raise InputError(f"a severity is high, medium or low, not '{level}'.")
        levels = SEVERITIES[: SEVERITIES.index(level) + 1]
        return [each.finding for each in self.findings if each.finding.counts_as in levels]

    def fails_on(self, level: str) -> bool:
        """Whether `--fail-on LEVEL` exits with 1."""
        return bool(self.at_least(level)) or not self.complete

    @property
    def warnings(self) -> list[str]:
        heading = [] if self.complete else ["This review is incomplete."]
        return heading + [notice.text for notice in self.notices]

    @property
    def tally(self) -> str:
        text = plural(len(self.findings), "finding")
        unchecked = sum(not matched(each.finding) for each in self.findings)
        if unchecked:
            text += f", {unchecked} of them unchecked"
        return f"{text}; {plural(self.duplicates, 'duplicate')} merged."

    @property
    def text(self) -> str:
        """As Markdown. The numbers are those that `accept --keep` takes."""
        blocks = [*map(_prose, self.warnings), self.tally]
        entries = [self._entry(number, each.finding) for number, each in enumerate(self.findings, 1)]
        checked = sum(bool(matched(each.finding)) for each in self.findings)
        blocks += entries[:checked]
        if entries[checked:]:
            blocks += [
                "## Unchecked findings",
                "No quote of theirs was found in its file.",
                *entries[checked:],
            ]
        gaps = [f"{each.node}: {gap}" for each in self.inputs if each.result for gap in each.result.gaps]
        if gaps and self.is_review:
            blocks += ["## What the reviewers could not check", "\n".join(f"- {_prose(gap)}" for gap in gaps)]
        return "\n\n".join(blocks)

    def _entry(self, number: int, finding: Finding) -> str:
        if self.is_review:
            title = f"**{finding.counts_as}** {_prose(finding.claim)} ({finding.confidence} confidence)"
        else:
            title = f"**{finding.confidence}** {_prose(finding.claim)}"
        details = [_quote_line(each) for each in matched(finding) or finding.unmatched or ()]
        details += [f"Also reported as: {_prose(text)}" for text in finding.also or ()]
        indent = " " * len(f"{number}. ")
        return "\n".join([f"{number}. {title}", *(f"{indent}- {line}" for line in details)])

    def as_json(self) -> dict[str, Json]:
        scope = self.scope or Scope(description="")
        return {
            "scope": scope.description,
            "complete": self.complete,
            "warnings": [notice.text for notice in self.notices],
            "findings": [_finding_json(number, each) for number, each in enumerate(self.findings, 1)],
            "reviewers": [_reviewer_json(each) for each in self.inputs],
            "files": list(scope.files),
            "left_out": dict(scope.left_out),
        }


def report_of(inputs: Sequence[Input], scope: Scope | None = None) -> ReviewReport:
    results = {each.node: each.result for each in inputs if each.result}
    given = [(each.node, found) for each in inputs if each.result for found in each.result.findings]
    findings = merge_overlapping(given)
    is_review = scope is not None or any(result.verdict for result in results.values())
    notices = [notice for each in inputs for notice in _reviewer_notices(each, is_review)]
    if scope is not None:
        notices += _scope_notices(scope)
    notices.sort(key=lambda notice: not notice.incomplete)
    duplicates = len(given) - len(findings)
    return ReviewReport(scope, tuple(inputs), tuple(notices), tuple(findings), duplicates, is_review)


def _reviewer_notices(given: Input, is_review: bool) -> Iterator[Notice]:
    result = given.result
    if result is None:
        reason = f": {one_line(given.error, _ERROR_CHARS)}" if given.error else "."
        yield Notice(f"No result from {given.node} ({given.status}){reason}", incomplete=True)
        return
    if result.partial:
        yield Notice(f"A limit cut {given.node} short.", incomplete=True)
    verdict = read_verdict(result.verdict)
    if not is_review or verdict == "pass" or any(map(matched, result.findings)):
        return
    if result.findings:
        # Its findings are listed, and count by their severity.
        text = f"{given.node} gave the verdict fail, and none of its findings could be checked."
        yield Notice(text, incomplete=False)
    elif verdict == "fail":
        yield Notice(f"{given.node} gave the verdict fail, with no finding: {_said(result)}", incomplete=True)
    else:
        yield Notice(f"{given.node} gave no verdict and no finding: {_said(result)}", incomplete=True)


def _said(result: Result) -> str:
    if result.text.startswith(result.summary.rstrip("…")):
        return one_line(result.text, _ANSWER_CHARS)
    return one_line(f"{result.summary} {result.text}", _ANSWER_CHARS)


def _scope_notices(scope: Scope) -> Iterator[Notice]:
    unread = set(scope.unread)
    paths = sorted(scope.left_out, key=lambda path: path not in unread)
    for path in paths[:_MAX_NAMED_FILES]:
        yield Notice(f"Left out: {path} {scope.left_out[path]}.", incomplete=path in unread)
    if paths[_MAX_NAMED_FILES:]:
        yield Notice(f"Left out: {plural(len(paths) - _MAX_NAMED_FILES, 'more file')}.", incomplete=False)
    if scope.cut:
        yield Notice(f"Only the start of very long lines was shown in {listed(scope.cut)}.", incomplete=False)


def _prose(text: str) -> str:
    # Reviewers put names of code in backticks, where Markdown keeps them as text by itself.
    parts = _CODE_SPAN.split(one_line(text))
    return "".join(part if number % 2 else escaped(part) for number, part in enumerate(parts))


def _quote_line(evidence: Evidence) -> str:
    quote = as_markdown_code(one_line(evidence.quote, _QUOTE_CHARS))
    return f"{as_markdown_code(evidence.source)}, {evidence.locator or 'not found'}: {quote}"


def _finding_json(number: int, reported: Reported) -> dict[str, Json]:
    finding = reported.finding
    quotes = matched(finding)
    lines = lines_of(quotes[0]) if quotes else None
    return {
        "number": number,
        "severity": finding.counts_as,
        "confidence": finding.confidence,
        "claim": finding.claim,
        "also": list(finding.also or ()),
        "checked": bool(quotes),
        "path": path_of(finding),
        "line": lines[0] if lines else None,
        "evidence": [_evidence_json(each) for each in quotes or finding.unmatched or ()],
        "reviewers": list(reported.nodes),
    }


def _evidence_json(evidence: Evidence) -> dict[str, Json]:
    return {
        "source": evidence.source,
        "quote": evidence.quote,
        "locator": evidence.locator,
        "removed": evidence.removed_at is not None,
    }


def _reviewer_json(given: Input) -> dict[str, Json]:
    result = given.result
    return {
        "node": given.node,
        "status": given.status,
        "verdict": result.verdict if result else None,
        "summary": result.summary if result else None,
        "partial": result.partial if result else False,
        "gaps": list(result.gaps) if result else [],
        "error": given.error,
    }
