"""The `merge-findings` step."""

import asyncio
from collections.abc import Sequence

from flowboard.domain.job import Input, Outcome
from flowboard.domain.result import Result
from flowboard.worker.context import Context
from flowboard.worker.steps.review_report import SCOPE_SOURCE, Scope, report_of


async def merge_findings(context: Context) -> Outcome:
    """The findings of all the node's inputs, each once: the checked ones first, and the worst first."""
    scope = None
    saved = await context.host.find_source(SCOPE_SOURCE)
    if saved.versions:
        scope = Scope.parse(await context.host.read_source(saved.versions[-1]))
    return await asyncio.to_thread(merged, context.job.inputs, scope)


def merged(inputs: Sequence[Input], scope: Scope | None = None) -> Result:
    report = report_of(inputs, scope)
    verdict = None
    if report.is_review:
        verdict = "fail" if report.fails_on("low") else "pass"
    return Result(
        summary=" ".join([*report.warnings, report.tally]),
        output=report.text,
        findings=tuple(each.finding for each in report.findings),
        verdict=verdict,
        output_repeats=True,
    )
