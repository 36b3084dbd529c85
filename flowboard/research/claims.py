"""The claims of a run's accepted research: checked, merged, ranked, and each with an id that lasts."""

import hashlib
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple
from urllib.parse import urlsplit

from flowboard.domain.result import Confidence, Evidence, Finding, Result
from flowboard.domain.state import Node, RunState
from flowboard.domain.words import one_line
from flowboard.research.duplicates import ClaimGrouper
from flowboard.research.quality.settings import primary_hosts_of
from flowboard.research.sources.urls import is_url

RESEARCH_KINDS = ("research", "verification")
WITHDRAW = "withdraw"  # the kind of decision that takes a claim out of use
CONFIDENCE_ORDER: tuple[Confidence, ...] = ("high", "medium", "low")

_PRIMARY_HOST = re.compile(
    r"^(?:docs?|developers?|spec)\.|(?:^|\.)(?:(?:gov|edu|mil|int)|(?:gov|edu|ac)\.[a-z]{2}|europa\.eu"
    r"|(?:arxiv|doi|ietf|rfc-editor|w3|iso|whatwg|unicode)\.org|readthedocs\.io)$"
)


class Claim(NamedTuple):
    id: str
    text: str
    confidence: Confidence
    evidence: tuple[Evidence, ...]  # every quote was matched; the best comes first
    nodes: tuple[str, ...]  # that found it
    aliases: tuple[str, ...]  # the ids of like claims that were merged into it

    @property
    def origins(self) -> set[str]:
        return {origin_of(each.source) for each in self.evidence}


@dataclass(frozen=True)
class Ledger:
    results: dict[str, Result]  # of the accepted research and verification nodes
    claims: tuple[Claim, ...]  # the best first
    withdrawn: tuple[Claim, ...]
    unsupported: tuple[tuple[str, Finding], ...]  # findings with no matched quote, and their nodes

    @cached_property
    def by_id(self) -> dict[str, Claim]:
        return {name: claim for claim in self.claims for name in (claim.id, *claim.aliases)}


def claim_id(text: str) -> str:
    """Made from the words alone, so that no later result, retry or fork can give it another meaning."""
    return "c-" + hashlib.sha256(one_line(text).encode("utf-8", "backslashreplace")).hexdigest()[:8]


def origin_of(source: str) -> str:
    """A site or a file. Two pages of one site are not two independent sources."""
    return urlsplit(source).netloc.removeprefix("www.") if is_url(source) else source


def is_primary(source: str, primary_hosts: Sequence[str]) -> bool:
    """Judged by address: the person's own files, official and scholarly hosts, and those that they list."""
    if not is_url(source):
        return True
    host = urlsplit(source).hostname or ""
    return bool(_PRIMARY_HOST.search(host)) or any(f".{host}".endswith(f".{own}") for own in primary_hosts)


def matched(finding: Finding) -> tuple[Evidence, ...]:
    return tuple(each for each in finding.evidence if each.locator and each.sha256)


def merge(findings: Iterable[tuple[str, Finding]], primary_hosts: Sequence[str] = ()) -> list[Claim]:
    """One claim for each group of like findings that have a matched quote, in the first one's words."""
    grouper = ClaimGrouper()
    groups: dict[int, list[tuple[str, Finding]]] = {}
    for node_id, finding in findings:
        if matched(finding):
            groups.setdefault(grouper.group_of(finding.claim), []).append((node_id, finding))
    return [_claim(group, primary_hosts) for group in groups.values()]


def _claim(group: list[tuple[str, Finding]], primary_hosts: Sequence[str]) -> Claim:
    findings = [finding for _, finding in group]
    first, *aliases = dict.fromkeys(claim_id(finding.claim) for finding in findings)
    return Claim(
        first,
        findings[0].claim,
        min((finding.confidence for finding in findings), key=CONFIDENCE_ORDER.index),
        _ranked([each for finding in findings for each in matched(finding)], primary_hosts),
        tuple(dict.fromkeys(node_id for node_id, _ in group)),
        tuple(aliases),
    )


def _ranked(evidence: list[Evidence], primary_hosts: Sequence[str]) -> tuple[Evidence, ...]:
    """One quote from each origin before a second from any; primary sources lead; repeats go."""
    distinct: dict[tuple[str, str], Evidence] = {}
    for each in evidence:
        distinct.setdefault((each.source, one_line(each.quote).rstrip(".。")), each)
    turns: dict[str, int] = {}
    ranks = {}
    for each in distinct.values():
        origin = origin_of(each.source)
        turns[origin] = turns.get(origin, 0) + 1
        ranks[each] = (turns[origin], not is_primary(each.source, primary_hosts))
    return tuple(sorted(ranks, key=ranks.__getitem__))


def accepted_research(state: RunState) -> list[Node]:
    """In the order of their acceptance, so that an earlier claim keeps its id when a later one joins it."""
    return [node for node in state.having("accepted") if node.spec.kind in RESEARCH_KINDS and node.result]


def unfinished_research(state: RunState) -> list[str]:
    """Pending research is left out: it may itself be waiting for the writer."""
    started = state.having("ready", "running", "waiting", "completed")
    return [node.id for node in started if node.spec.kind in RESEARCH_KINDS]


def ledger(state: RunState) -> Ledger:
    hosts = primary_hosts_of(state.start.snapshot)
    results = {node.id: result for node in accepted_research(state) if (result := node.result)}
    findings = [(node_id, finding) for node_id, result in results.items() for finding in result.findings]
    claims = sorted(merge(findings, hosts), key=lambda claim: _strength(claim, hosts))
    last_word = {decision.target: decision.kind for decision in state.decisions}
    gone = {claim.id for claim in claims if WITHDRAW in map(last_word.get, (claim.id, *claim.aliases))}
    return Ledger(
        results,
        tuple(claim for claim in claims if claim.id not in gone),
        tuple(claim for claim in claims if claim.id in gone),
        tuple((node_id, finding) for node_id, finding in findings if not matched(finding)),
    )


def _strength(claim: Claim, primary_hosts: Sequence[str]) -> tuple[int, int, bool]:
    primary = is_primary(claim.evidence[0].source, primary_hosts)
    return CONFIDENCE_ORDER.index(claim.confidence), -len(claim.origins), not primary
