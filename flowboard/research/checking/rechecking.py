"""Checking a flagged sentence again, with the words that its reviewer says bear it out."""

from collections.abc import Mapping
from functools import cached_property

from flowboard.domain.draft_check import Flag
from flowboard.domain.job import DraftTerms
from flowboard.domain.result import Evidence
from flowboard.research.checking.attribution.rates import rates_in
from flowboard.research.checking.attribution.terms import share_found, terms_in
from flowboard.research.checking.blocks import blocks_of
from flowboard.research.checking.checker import check_draft
from flowboard.research.checking.passages import Passage, Source, passage_of
from flowboard.research.checking.sentences import Sentence, sentences_in
from flowboard.research.checking.support import Support
from flowboard.research.checking.variants import variants_in
from flowboard.research.quotes import QuoteMatch, find_quote
from flowboard.research.reports.drafts import CLAIM_ID, without_citations

_OFFERED = "c-00000000"  # the id under which the reviewer's quote is cited
_LACKS_A_SOURCE = ("figure", "distant", "calculation")  # the others are at odds with their own quotes
_MAX_QUOTE = 400  # all of it is printed


class Recheck:
    def __init__(self, terms: DraftTerms, texts: Mapping[str, str]) -> None:
        self._terms, self._texts = terms, texts

    @cached_property
    def _sentences(self) -> list[Sentence]:
        return [each for block in blocks_of(self._terms.draft or "") for each in sentences_in(block)]

    def fault_of(self, flag: Flag, quote: str) -> str | None:
        """Why these words do not clear the flag. None if they do."""
        before = [each for each in self._sentences if each.block.start + each.span.start < flag.end]
        if not before or not quote.strip():
            return "it has no `quote`"
        if len(quote) > _MAX_QUOTE:
            return f"its quote is longer than {_MAX_QUOTE} characters"
        sentence = before[-1]
        cited = [each for name in CLAIM_ID.findall(sentence.raw) for each in self._terms.claims.get(name, ())]
        if flag.kind in ("figure", "distant") and self._works_out(flag, sentence, quote, cited):
            return None
        offered = self._found(quote, cited)
        if offered is None:
            return "its quote is not in a source, word for word, nor a calculation over cited figures"
        if not self._is_relevant(flag, sentence, offered, cited):
            return "its quote does not have the flagged words, or is about something else"
        evidence = [*cited, offered] if flag.kind in _LACKS_A_SOURCE else [offered]
        if self._is_still_flagged(flag, _alone(sentence), evidence):
            return "the sentence fails the check with that quote too"
        return None

    def _found(self, quote: str, cited: list[Evidence]) -> Evidence | None:
        every = [*cited, *(each for quotes in self._terms.claims.values() for each in quotes)]
        for sha256, each in {each.sha256: each for each in every}.items():
            if isinstance(find_quote(self._texts.get(sha256 or "", ""), quote), QuoteMatch):
                return each.model_copy(update={"quote": quote})
        return None

    def _works_out(self, flag: Flag, sentence: Sentence, calculation: str, cited: list[Evidence]) -> bool:
        line = f"{without_citations(calculation)} [{_OFFERED}]"
        check = check_draft(line, self._citing(cited), self._texts)
        if not check.calculations or check.flags:
            return False
        return not self._is_still_flagged(flag, f"{line}\n\n{_alone(sentence)}", cited)

    def _is_relevant(self, flag: Flag, sentence: Sentence, offered: Evidence, cited: list[Evidence]) -> bool:
        """Any words would do otherwise, since a check passes when it has nothing to compare."""
        text, end = sentence.block.text, flag.end - sentence.block.start
        fit, cited_fit = _fit(flag, sentence, [offered]), _fit(flag, sentence, cited)
        figures = [each for each in sentence.figures if each.end == end]
        if flag.kind in ("figure", "distant", "uncited", "misplaced") and figures:
            support = Support(text, sentence.figures, self._passages([offered]))
            if not any(support.place_of(each) == "quoted" for each in figures):
                return False
            if flag.kind in _LACKS_A_SOURCE:
                # If this figure may have replaced one of the cited quote, the new quote must fit better.
                support = Support(text, sentence.figures, self._passages(cited))
                return not any(map(support.is_suspect, figures)) or fit > cited_fit
        elif flag.kind == "distant":
            ours = {each[2:] for each in variants_in(flag.text)}
            has_it = bool(ours & {each[2:] for each in variants_in(offered.quote)})
            return has_it and fit > cited_fit
        elif flag.kind in ("rate", "misplaced"):
            rates = rates_in(flag.text) or rates_in(sentence.block.header)
            if not {each.meaning for each in rates} & {each.meaning for each in rates_in(offered.quote)}:
                return False
        if flag.kind in ("rate", "negation") and fit < cited_fit:
            return False
        return flag.kind == "calculation" or fit >= 0.5

    def _passages(self, evidence: list[Evidence]) -> list[Passage]:
        saved = (each for each in evidence if each.sha256 in self._texts)
        sources = {each.sha256 or "": Source(self._texts[each.sha256 or ""], each.source) for each in saved}
        return [passage_of(each, sources) for each in evidence]

    def _citing(self, evidence: list[Evidence]) -> DraftTerms:
        return DraftTerms(question=self._terms.question, claims={_OFFERED: tuple(evidence)})

    def _is_still_flagged(self, flag: Flag, draft: str, evidence: list[Evidence]) -> bool:
        flags = check_draft(draft, self._citing(evidence), self._texts).flags
        return any(each.text == flag.text or each.kind == flag.kind == "negation" for each in flags)


def _fit(flag: Flag, sentence: Sentence, evidence: list[Evidence]) -> float:
    """The share of the sentence's words that these quotes have, apart from the words in dispute."""
    text = sentence.block.text[sentence.span.start : sentence.span.end]
    ours = terms_in(text if flag.kind in ("negation", "conclusion") else text.replace(flag.text, " "))
    theirs = terms_in("\n".join(each.quote for each in evidence))
    return share_found((each.text for each in ours), (each.text for each in theirs))


def _alone(sentence: Sentence) -> str:
    """As a draft of its own that cites only the evidence on offer. A row keeps its table's header."""
    text = f"{without_citations(sentence.raw)} [{_OFFERED}]"
    if sentence.block.kind != "row":
        return text
    header = sentence.block.header.strip()
    return f"{header}\n{'|-' * (header.strip('|').count('|') + 1)}|\n{text}"
