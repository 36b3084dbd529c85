"""The results of a run's research so far: claims, gaps and conflicts, the draft and its reviews."""

import re
from dataclasses import dataclass
from functools import cached_property

from flowboard.domain.concerns import Concern, concerns
from flowboard.domain.draft_check import DraftCheck, Flag
from flowboard.domain.state import Node, RunState
from flowboard.research.claims import Ledger, ledger
from flowboard.research.mode import ModeRules, mode_rules
from flowboard.research.quality.reviews import (
    Judgement,
    Review,
    current_reviews,
    current_writer,
    judgements_of,
    writer_under_review,
)
from flowboard.research.quality.settings import primary_hosts_of
from flowboard.research.reports.drafts import CLAIM_ID, URL, Citation, Draft, read_draft, without_citations
from flowboard.research.sources.urls import is_url

_UNSETTLED = re.compile(r"\b(?:un|not|part|inconclusive|cannot)|未|无法|部分", re.IGNORECASE)


def _letters(sentence: str) -> str:
    """Without a list's number and a table's bars, which a flag keeps and a citation does not."""
    return "".join(filter(str.isalnum, re.sub(r"^\d+[.)] ", "", sentence)))[:300]


@dataclass(frozen=True)
class ResearchResults:
    """What the quality checks measure. Each property is computed from the run's state on first use."""

    state: RunState
    deliver: str | None = None  # the node whose draft is checked; by default the newest

    @property
    def mode(self) -> ModeRules:
        return mode_rules(self.state)

    @property
    def extractive(self) -> bool:
        return self.mode.extractive

    @cached_property
    def primary_hosts(self) -> tuple[str, ...]:
        return primary_hosts_of(self.state.start.snapshot)

    @cached_property
    def ledger(self) -> Ledger:
        return ledger(self.state)

    @cached_property
    def concerns(self) -> list[Concern]:
        """The gaps and conflicts of research nodes. A new draft answers a writer's or a reviewer's."""
        decided = {decision.target for decision in self.state.decisions}
        found = []
        for concern in concerns(self.state):
            if concern.node not in self.ledger.results:
                continue
            if concern.id not in decided and self.left_unresolved(concern):
                found.append(concern._replace(closed_by=None))
            else:
                found.append(concern)
        return found

    def left_unresolved(self, concern: Concern) -> bool:
        """Whether its accepted verifier says that it did not settle everything."""
        result = self.ledger.results.get(concern.verifier or "")
        return bool(result and _UNSETTLED.search(result.verdict or ""))

    def open(self, kind: str) -> list[Concern]:
        return [each for each in self.concerns if each.kind == kind and not each.closed_by]

    @cached_property
    def writer(self) -> Node | None:
        return self.state.nodes.get(self.deliver) if self.deliver else current_writer(self.state)

    @cached_property
    def draft(self) -> Draft | None:
        result = self.writer.result if self.writer else None
        return read_draft(result.text) if result else None

    @cached_property
    def citable(self) -> tuple[str, ...]:
        """Claim ids, their sources' URLs, and the URLs and ids that appear in a quote or the question."""
        evidence = [each for claim in self.ledger.claims for each in claim.evidence]
        others = [each.source for each in evidence if is_url(each.source)]
        for text in (self.state.request, *(each.quote for each in evidence)):
            others += URL.findall(text) + CLAIM_ID.findall(text)
        return tuple(dict.fromkeys((*self.ledger.by_id, *others)))

    @cached_property
    def citations(self) -> list[Citation]:
        """The draft's citations of accepted claims."""
        every = self.draft.citations if self.draft else ()
        return [citation for citation in every if citation.claim in self.ledger.by_id]

    @cached_property
    def reviews(self) -> dict[str, Review]:
        return current_reviews(self.state, self.writer) if self.writer else {}

    @cached_property
    def judgements(self) -> dict[str, Judgement]:
        """For each citation's label, whether its quote supports its sentence."""
        judged = judgements_of(self.reviews)
        return {citation.label: judged.get(citation.label, Judgement()) for citation in self.citations}

    @property
    def draft_check(self) -> DraftCheck | None:
        """None with no draft, and for one that quotes with no model or that an earlier release wrote."""
        result = self.writer.result if self.writer else None
        return result.draft_check if result else None

    @cached_property
    def cleared(self) -> dict[str, str]:
        """By flag id, the reasons that the reviewers of this draft gave for letting it stand."""
        results = (self.state.nodes[node].result for node in self.reviews)
        return {name: reason for each in results if each for name, reason in (each.cleared or {}).items()}

    @cached_property
    def cleared_by(self) -> dict[str, str]:
        """By flag id, the words that bear out a cleared flag. A review of an earlier release gave none."""
        results = (self.state.nodes[node].result for node in self.reviews)
        return {name: quote for each in results if each for name, quote in (each.cleared_by or {}).items()}

    @cached_property
    def marked(self) -> list[Flag]:
        """The flags that show in the report's text. No reason clears a quotation that no source has."""
        flags = self.draft_check.flags if self.draft_check else ()
        return [flag for flag in flags if flag.id not in self.cleared or flag.kind == "quotation"]

    def citations_of(self, flag: Flag) -> list[Citation]:
        """Those of the sentence or the table row that it is in."""
        return self._by_sentence.get(_letters(without_citations(flag.sentence)), [])

    @cached_property
    def _by_sentence(self) -> dict[str, list[Citation]]:
        found: dict[str, list[Citation]] = {}
        for citation in self.citations:
            found.setdefault(_letters(citation.sentence), []).append(citation)
        return found

    @property
    def reviewable(self) -> bool:
        """Whether a model should review the draft. A graph file need not have a reviewer."""
        if self.mode.requires_review:
            return True
        if self.extractive:
            return False
        return any(writer_under_review(self.state, node) for node in self.state.nodes.values())
