"""The `merge-findings` step."""

import asyncio
import re
from collections.abc import Iterator, Sequence

from flowboard.domain.job import Input, Outcome
from flowboard.domain.result import Finding, Result
from flowboard.domain.words import one_line, plural
from flowboard.research.claims import CONFIDENCE_ORDER, Claim, matched, merge
from flowboard.research.markdown import as_markdown_code, as_markdown_text, escaped
from flowboard.worker.context import Context

_QUOTE_CHARS = 200
_CODE_SPAN = re.compile(r"(`[^`\n]+`)")


async def merge_findings(context: Context) -> Outcome:
    """The checked findings of all the node's inputs, without duplicates, highest confidence first."""
    return await asyncio.to_thread(merged, context.job.inputs)


def merged(inputs: Sequence[Input]) -> Result:
    given = [(each.node, finding) for each in inputs if each.result for finding in each.result.findings]
    checked = [(node, finding) for node, finding in given if matched(finding)]
    # The same words about two files are two problems, so only findings of one file are merged.
    by_file: dict[str, list[tuple[str, Finding]]] = {}
    for node, finding in checked:
        by_file.setdefault(matched(finding)[0].source, []).append((node, finding))
    claims = sorted((claim for group in by_file.values() for claim in merge(group)), key=_order)
    summary = (
        f"{plural(len(claims), 'finding')}; {plural(len(checked) - len(claims), 'duplicate')} merged; "
        f"{len(given) - len(checked)} dropped as unchecked (no quote of theirs was found in its source)."
    )
    if missing := [f"{each.node} ({each.status})" for each in inputs if each.result is None]:
        summary += f" No result from {', '.join(missing)}."
    lines = [line for number, claim in enumerate(claims, 1) for line in _entry(number, claim)]
    return Result(
        summary=summary,
        output="\n".join([as_markdown_text(summary), *lines]),
        findings=tuple(Finding(claim=c.text, confidence=c.confidence, evidence=c.evidence) for c in claims),
    )


def _order(claim: Claim) -> tuple[int, str, int]:
    first = claim.evidence[0]
    line = re.search(r"\d+", first.locator or "")
    return CONFIDENCE_ORDER.index(claim.confidence), first.source, int(line[0]) if line else 0


def _entry(number: int, claim: Claim) -> Iterator[str]:
    # Reviewers put names of code in backticks, where Markdown keeps them as text by itself.
    parts = _CODE_SPAN.split(one_line(claim.text))
    text = "".join(part if n % 2 else escaped(part) for n, part in enumerate(parts))
    yield f"\n{number}. **{claim.confidence}** {text}"
    for each in claim.evidence:
        quote = as_markdown_code(one_line(each.quote, _QUOTE_CHARS))
        yield f"{' ' * len(str(number))}  - {as_markdown_code(each.source)}, {each.locator}: {quote}"
