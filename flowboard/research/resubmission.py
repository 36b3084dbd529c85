"""Joining a researcher's corrections to the result that was sent back, so that it need not repeat it all."""

from flowboard.domain.result import Finding, Result
from flowboard.domain.words import one_line

SEND_CORRECTIONS = (
    "Fix these. You have one chance. Submit again with your summary and only the findings that you "
    "corrected: the other findings, the gaps and the conflicts are kept."
)


def with_corrections(first: Result, second: Result) -> Result:
    """`first` has been checked. Its findings with a matched quote stay, unless `second` has them again."""
    claims = {one_line(finding.claim) for finding in second.findings}
    sound = [finding for finding in first.findings if finding.evidence]
    is_whole = bool(sound) and len(second.findings) >= len(first.findings)
    quotes = [_quotes(finding) for finding in second.findings] if is_whole else []
    kept = [
        finding
        for finding in sound
        if one_line(finding.claim) not in claims and _quotes(finding) not in quotes
    ]
    update = {
        "findings": (*kept, *second.findings),
        "gaps": _joined(first.gaps, second.gaps, is_whole),
        "conflicts": _joined(first.conflicts, second.conflicts, is_whole),
        "verdict": second.verdict or first.verdict,
        "output": first.output if second.output is None else second.output,
    }
    return second.model_copy(update=update)


def _quotes(finding: Finding) -> set[str]:
    return {one_line(each.quote) for each in finding.evidence}


def _joined(first: tuple[str, ...], second: tuple[str, ...], is_whole: bool) -> tuple[str, ...]:
    """An agent that sends everything again may reword a gap, which must not then count twice."""
    if is_whole and second and len(second) >= len(first):
        return second
    return tuple(dict.fromkeys((*first, *second)))
