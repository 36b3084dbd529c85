"""Merges the findings that report one defect."""

import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from flowboard.domain.result import SEVERITIES, Evidence, Finding
from flowboard.research.claims import CONFIDENCE_ORDER, matched
from flowboard.research.duplicates import ClaimGrouper
from flowboard.research.language import UNSPACED
from flowboard.research.sources.urls import normalise

_NEARBY_LINES = 2
_MIN_SHARED_TERMS = 2
_MIN_SHARE = 0.4  # of the shorter claim's terms
_STEM_LETTERS = 5
_WORD = re.compile(rf"[^\W\d{UNSPACED}][^\W{UNSPACED}]+")
_CHARACTER_PAIR = re.compile(f"(?=([{UNSPACED}]{{2}}))")
# Words that any two findings may share, whatever their defects.
_COMMON = """
    an the is are be been was were of in on at to by for from with without into as so and or but if it its
    this that these which when while where then than there not no never now any all every each can could may
    will would should must do does has have had only also too instead because before after longer new old
    line lines code change changed function method file call calls called caller callers value values
    return returns returned use uses used using fix add added remove removed missing wrong bug make makes
    """


class Reported(NamedTuple):
    """A finding, and the nodes that reported it."""

    finding: Finding
    nodes: tuple[str, ...]


def merge_overlapping(given: Iterable[tuple[str, Finding]]) -> list[Reported]:
    """Checked findings first, then by severity, confidence and place."""
    # The same words about two files are two defects, so only findings of one file are merged.
    by_file: dict[str, list[tuple[str, Finding]]] = {}
    for node, finding in given:
        by_file.setdefault(normalise(path_of(finding) or ""), []).append((node, finding))
    merged = [each for findings in by_file.values() for each in _merge_in_file(findings)]
    return sorted(merged, key=lambda each: _order(each.finding))


def path_of(finding: Finding) -> str | None:
    """The file of its first quote, whether or not the quote was found there."""
    quotes = (*finding.evidence, *(finding.unmatched or ()))
    return quotes[0].source if quotes else None


def lines_of(evidence: Evidence) -> tuple[int, int] | None:
    """The first and the last line, in the file after the change."""
    if evidence.removed_at is not None:
        return evidence.removed_at, evidence.removed_at
    found = re.fullmatch(r"lines? (\d+)(?:-(\d+))?", evidence.locator or "")
    if found is None:
        return None
    return int(found[1]), int(found[2] or found[1])


def _merge_in_file(findings: Sequence[tuple[str, Finding]]) -> list[Reported]:
    """First those with the same wording, and then those with the same meaning on the same lines."""
    grouper = ClaimGrouper()
    by_wording: dict[int, list[Reported]] = {}
    for node, finding in findings:
        by_wording.setdefault(grouper.group_of(finding.claim), []).append(Reported(finding, (node,)))
    groups: list[list[Reported]] = []
    for reported in map(_combined, by_wording.values()):
        group = next((group for group in groups if _belongs_to(reported, group)), None)
        if group is None:
            groups.append([reported])
        else:
            group.append(reported)
    return [_combined(group, keep_wordings=True) for group in groups]


def _belongs_to(reported: Reported, group: list[Reported]) -> bool:
    if any(set(reported.nodes) & set(each.nodes) for each in group):
        return False  # one reviewer has told them apart
    one = reported.finding
    return any(_overlap(one, each.finding) and _say_the_same(one, each.finding) for each in group)


def _overlap(one: Finding, other: Finding) -> bool:
    for ours in matched(one):
        for theirs in matched(other):
            first, second = lines_of(ours), lines_of(theirs)
            if ours.source != theirs.source or first is None or second is None:
                continue
            if max(first[0], second[0]) - min(first[1], second[1]) <= _NEARBY_LINES:
                return True
    return False


def _say_the_same(one: Finding, other: Finding) -> bool:
    """Names in the quoted code do not count: two different defects of one line share those too."""
    code = " ".join(f"{each.source} {each.quote}" for each in (*one.evidence, *other.evidence))
    ignored = _terms(code) | _terms(_COMMON)
    ours, theirs = _terms(one.claim) - ignored, _terms(other.claim) - ignored
    shared = len(ours & theirs)
    return shared >= _MIN_SHARED_TERMS and shared >= _MIN_SHARE * min(len(ours), len(theirs))


def _terms(text: str) -> set[str]:
    words = _WORD.findall(text.casefold())
    return {word.removesuffix("s")[:_STEM_LETTERS] for word in words} | set(_CHARACTER_PAIR.findall(text))


def _combined(group: list[Reported], *, keep_wordings: bool = False) -> Reported:
    """Other wordings are kept, so that a wrong merge hides nothing."""
    findings = sorted((each.finding for each in group), key=_order)
    lead = findings[0]
    evidence = {(each.source, each.locator): each for finding in findings for each in matched(finding)}
    update: dict[str, object] = {
        "severity": min(findings, key=_severity_rank).severity,
        "confidence": min((each.confidence for each in findings), key=CONFIDENCE_ORDER.index),
        "evidence": tuple(evidence.values()),
    }
    if keep_wordings:
        others = [text for finding in findings for text in (finding.claim, *(finding.also or ()))]
        update["also"] = tuple(dict.fromkeys(others[1:])) or None
    nodes = tuple(dict.fromkeys(node for each in group for node in each.nodes))
    return Reported(lead.model_copy(update=update), nodes)


def _severity_rank(finding: Finding) -> int:
    return SEVERITIES.index(finding.counts_as)


def _order(finding: Finding) -> tuple[bool, int, int, str, tuple[int, int]]:
    quotes = matched(finding)
    lines = lines_of(quotes[0]) if quotes else None
    confidence = CONFIDENCE_ORDER.index(finding.confidence)
    return not quotes, _severity_rank(finding), confidence, path_of(finding) or "", lines or (0, 0)
