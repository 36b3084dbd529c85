"""A review as a SARIF 2.1.0 log, with the properties that GitHub's code scanning requires."""

import os
import posixpath
import re
from collections.abc import Mapping
from importlib.metadata import version
from urllib.parse import quote

from flowboard.domain.result import Finding
from flowboard.domain.value import Json
from flowboard.domain.words import one_line
from flowboard.research.claims import matched
from flowboard.research.sources.urls import is_url, normalise
from flowboard.worker.steps.overlaps import lines_of, path_of
from flowboard.worker.steps.review_report import Notice, ReviewReport, Scope

_SCHEMA = "https://json.schemastore.org/sarif-2.1.0.json"
_LEVELS = {"high": "error", "medium": "warning", "low": "note"}
_QUOTE_CHARS = 200


def sarif_of(report: ReviewReport, rules: Mapping[str, str]) -> dict[str, Json]:
    """`rules` names the rule of each reviewer, which is the same for every part of the diff."""
    scope = report.scope or Scope(description="")
    results = [_result(each.finding, rules[each.nodes[0]], scope) for each in report.findings]
    driver = {
        "name": "flowboard",
        "version": version("flowboard"),
        "rules": [_rule(name) for name in dict.fromkeys(result["ruleId"] for result in results)],
    }
    invocation = {
        "executionSuccessful": report.complete,
        "toolExecutionNotifications": [_notification(notice) for notice in report.notices],
    }
    run = {"tool": {"driver": driver}, "invocations": [invocation], "results": results}
    return {"$schema": _SCHEMA, "version": "2.1.0", "runs": [run]}


def _rule(name: str) -> dict[str, Json]:
    return {
        "id": name,
        "shortDescription": {"text": f"Review: {name}"},
        "fullDescription": {"text": f"A defect that the reviewer '{name}' found in the change."},
        "help": {"text": "A language model reported this. Check it against the code before you act on it."},
    }


def _notification(notice: Notice) -> dict[str, Json]:
    return {"level": "error" if notice.incomplete else "warning", "message": _message(notice.text)}


def _message(text: str) -> dict[str, Json]:
    """In SARIF, brackets make a link and braces a placeholder."""
    escaped = re.sub(r"[\[\]]", r"\\\g<0>", text)
    return {"text": escaped.replace("{", "{{").replace("}", "}}")}


def _result(finding: Finding, rule: str, scope: Scope) -> dict[str, Json]:
    quotes = matched(finding)
    lines = [finding.claim, *(f"Also reported as: {text}" for text in finding.also or ())]
    for number, each in enumerate(quotes):
        if number or each.removed_at is not None:  # the location shows only the first, in the new file
            lines.append(f"{each.source}, {each.locator}: {one_line(each.quote, _QUOTE_CHARS)}")
    if not quotes:
        lines.append("Unchecked: no quote of this finding was found in its file, so its place is not known.")
    return {
        "ruleId": rule,
        "level": _LEVELS[finding.counts_as],
        "message": _message("\n".join(lines)),
        "locations": [{"physicalLocation": _location(finding, scope)}],
        "properties": {
            "severity": finding.counts_as,
            "confidence": finding.confidence,
            "checked": bool(quotes),
        },
    }


def _location(finding: Finding, scope: Scope) -> dict[str, Json]:
    """Code scanning shows no result without a location, so one that has none goes to the top of a file."""
    path, (first, last) = _place(finding, scope)
    uri = quote(os.fsencode(posixpath.join(scope.prefix, path)))
    return {"artifactLocation": {"uri": uri}, "region": {"startLine": first, "endLine": last}}


def _place(finding: Finding, scope: Scope) -> tuple[str, tuple[int, int]]:
    for each in matched(finding):
        lines = lines_of(each)
        if lines and not is_url(each.source) and not each.source.startswith(("/", "../")):
            return each.source, lines
    path = normalise(path_of(finding) or ".")
    if scope.files and path not in scope.files:
        path = scope.files[0]
    return path, (1, 1)
