"""Claims: the findings of accepted research that have a matched quote, merged and ranked, with stable ids."""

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
from flowboard.research.mode import RESEARCH_KINDS, mode_rules
from flowboard.research.quality.settings import primary_hosts_of
from flowboard.research.sources.urls import is_url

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
    nodes: tuple[str, ...]  # the nodes that found it
    aliases: tuple[str, ...]  # the ids of the duplicates that were merged into it

    @property
    def origins(self) -> set[str]:
        return {origin_of(each.source) for each in self.evidence}


@dataclass(frozen=True)
class Ledger:
    """A run's accepted research results, and the claims that come from them."""

    results: dict[str, Result]  # of the accepted research and verification nodes
    claims: tuple[Claim, ...]  # the best first
    withdrawn: tuple[Claim, ...]
    unsupported: tuple[tuple[str, Finding], ...]  # findings with no matched quote, and their nodes

    @cached_property
    def by_id(self) -> dict[str, Claim]:
        return {name: claim for claim in self.claims for name in (claim.id, *claim.aliases)}


def claim_id(text: str) -> str:
    """A hash of the text alone, so that no later result, retry or fork can give the id another meaning."""
    return "c-" + hashlib.sha256(one_line(text).encode("utf-8", "backslashreplace")).hexdigest()[:8]


def origin_of(source: str) -> str:
    """The source's site or file. Two pages of one site are not two independent sources."""
    return urlsplit(source).netloc.removeprefix("www.") if is_url(source) else source


def is_primary(source: str, primary_hosts: Sequence[str]) -> bool:
    """Judged by address: local files, official and scholarly hosts, and those in `primary_hosts`."""
    if not is_url(source):
        return True
    host = urlsplit(source).hostname or ""
    return bool(_PRIMARY_HOST.search(host)) or any(f".{host}".endswith(f".{each}") for each in primary_hosts)


def matched(finding: Finding) -> tuple[Evidence, ...]:
    """The finding's evidence whose quote was found in a saved source."""
    return tuple(each for each in finding.evidence if each.locator and each.sha256)


def merge(findings: Iterable[tuple[str, Finding]], primary_hosts: Sequence[str] = ()) -> list[Claim]:
    """One claim for each group of duplicate findings that have a matched quote, worded as the first."""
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
        _rank_evidence([each for finding in findings for each in matched(finding)], primary_hosts),
        tuple(dict.fromkeys(node_id for node_id, _ in group)),
        tuple(aliases),
    )


def _rank_evidence(evidence: list[Evidence], primary_hosts: Sequence[str]) -> tuple[Evidence, ...]:
    """One quote from each origin before a second from any; primary sources first; no duplicates."""
    distinct: dict[tuple[str, str], Evidence] = {}
    for each in evidence:
        distinct.setdefault((each.source, one_line(each.quote).rstrip(".。")), each)
    counts: dict[str, int] = {}
    ranks = {}
    for each in distinct.values():
        origin = origin_of(each.source)
        counts[origin] = counts.get(origin, 0) + 1
        ranks[each] = (counts[origin], not is_primary(each.source, primary_hosts))
    return tuple(sorted(ranks, key=ranks.__getitem__))


def accepted_research(state: RunState) -> list[Node]:
    """In order of acceptance, so that a claim keeps its id when a later duplicate is merged into it."""
    # With no model, a claim is only a passage that matched one question's words.
    nodes = state.of_this_turn("accepted") if mode_rules(state).extractive else state.having("accepted")
    return [node for node in nodes if node.spec.kind in RESEARCH_KINDS and node.result]


def unfinished_research(state: RunState) -> list[str]:
    """Research nodes that are not accepted yet. Pending ones are left out: they may depend on the writer."""
    started = state.having("ready", "running", "waiting", "completed")
    return [node.id for node in started if node.spec.kind in RESEARCH_KINDS]


def ledger(state: RunState) -> Ledger:
    hosts = primary_hosts_of(state.start.snapshot)
    results = {node.id: result for node in accepted_research(state) if (result := node.result)}
    findings = [(node_id, finding) for node_id, result in results.items() for finding in result.findings]
    claims = sorted(merge(findings, hosts), key=lambda claim: _claim_order(claim, hosts))
    last_decision = {decision.target: decision.kind for decision in state.decisions}
    withdrawn = {
        claim.id for claim in claims if WITHDRAW in map(last_decision.get, (claim.id, *claim.aliases))
    }
    return Ledger(
        results,
        tuple(claim for claim in claims if claim.id not in withdrawn),
        tuple(claim for claim in claims if claim.id in withdrawn),
        tuple((node_id, finding) for node_id, finding in findings if not matched(finding)),
    )


def _claim_order(claim: Claim, primary_hosts: Sequence[str]) -> tuple[int, int, bool]:
    primary = is_primary(claim.evidence[0].source, primary_hosts)
    return CONFIDENCE_ORDER.index(claim.confidence), -len(claim.origins), not primary
