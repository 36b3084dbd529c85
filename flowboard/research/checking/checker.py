"""Checking one draft against the saved sources of the claims that it may cite."""

import re
from collections import Counter
from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property

from flowboard.domain.draft_check import DraftCheck, Flag, FlagKind
from flowboard.domain.job import DraftTerms
from flowboard.domain.words import one_line
from flowboard.research.checking import shape
from flowboard.research.checking.attribution.in_draft import mentions_in, rates_of
from flowboard.research.checking.attribution.rates import Rate
from flowboard.research.checking.attribution.rivals import Attribution, quoted_by_term
from flowboard.research.checking.attribution.surroundings import Statement, Surroundings, surroundings_of
from flowboard.research.checking.blocks import Block, Span, blocks_of
from flowboard.research.checking.calculations import calculations_in, is_right, right_result
from flowboard.research.checking.figures import Figure, figures_in
from flowboard.research.checking.matching import FigureSet, hedge_of, matches
from flowboard.research.checking.negations import is_reversed
from flowboard.research.checking.passages import Passage, Source, passage_of
from flowboard.research.checking.quotations import is_quoted_from
from flowboard.research.checking.sentences import Sentence, sentences_in
from flowboard.research.checking.support import FOUND, Support
from flowboard.research.checking.variants import changed_variants
from flowboard.research.reports.drafts import CLAIM_ID, without_citations

_CONCLUDES = r"[\W\d]*+(?:(?i:conclusions?|recommendations?)|结论|建议|推荐|结论[与和及]建议)"
_CONCLUSION = re.compile(rf"{_CONCLUDES}[*\s]*+[:：]")
_CONCLUSIONS_HEADING = re.compile(rf"{_CONCLUDES}(?: and recommendations?)?\W*+", re.IGNORECASE)
_STOPS = ".!?:;,。！？：；，"
_BLANK = " \t\r\n\u3000|"


def check_draft(draft: str, terms: DraftTerms, texts: Mapping[str, str]) -> DraftCheck:
    """`texts` has the sources by hash. Slow for long ones, so call it off the event loop."""
    return _Checker(draft, terms, texts).run()


def _as_operand(figure: Figure) -> Figure:
    """Even a small count in words must come from somewhere, and the 3 of "$40 × 3" is no range's end."""
    has_unit = bool(figure.amounts[0].unit.dimension)
    return replace(figure, casual=False, amounts=figure.amounts if has_unit else figure.amounts[:1])


class _Checker:
    def __init__(self, draft: str, terms: DraftTerms, texts: Mapping[str, str]) -> None:
        self._terms = terms
        self._blocks = blocks_of(draft)
        names = {each.sha256: each.source for quotes in terms.claims.values() for each in quotes}
        self._sources = {sha256: Source(text, names.get(sha256, "")) for sha256, text in texts.items()}
        self._passages: dict[str, list[Passage]] = {}
        self._surrounding: dict[str, list[Surroundings]] = {}
        self._given = "\n\n".join([terms.question, *(f"{h.title}\n{h.notes}" for h in terms.outline)])
        self._derived = FigureSet()  # the results of the calculations that hold
        self._supports: dict[int, Support] = {}  # by where the sentence begins in the draft
        self._wordings: dict[int, str] = {}  # the same
        self._marked: set[int] = set()  # the offsets of what is flagged
        self._flags: dict[tuple[int, int], Flag] = {}  # by end and start: a date and its year make one
        self._counts: Counter[str] = Counter()

    def run(self) -> DraftCheck:
        sentences = [sentence for block in self._blocks for sentence in sentences_in(block)]
        # Calculations come first, since a summary may give a result before the text works it out.
        plain = [(sentence, self._check_calculations(sentence)) for sentence in sentences]
        for sentence, figures in plain:
            self._check_quotations(sentence)
            self._check_figures(sentence, figures)
            self._check_attribution(sentence, figures)
            self._check_variants(sentence)
            self._check_negation(sentence)
        self._check_conclusions()
        flags = [self._flags[place] for place in sorted(self._flags)]
        return DraftCheck(
            **self._counts,
            flags=tuple(flag.model_copy(update={"id": f"f{n}"}) for n, flag in enumerate(flags, 1)),
            length=shape.length_of(self._blocks),
            missing_headings=tuple(shape.missing_headings(self._blocks, self._terms.outline)),
            announced=True,
            attributed=True,
        )

    def _flag(
        self,
        kind: FlagKind,
        sentence: Sentence,
        start: int,
        end: int,
        elsewhere: str | None = None,
        comes_to: str | None = None,
    ) -> None:
        block = sentence.block
        words = without_citations(block.raw[start:end])
        if kind in ("figure", "distant", "uncited"):
            words = words.replace("**", "")  # half of a pair, as in **108** days
        if sentence.start not in self._wordings:
            self._wordings[sentence.start] = one_line(sentence.raw, 600)
        flag = Flag(
            id="",
            kind=kind,
            text=one_line(words, 200),
            sentence=self._wordings[sentence.start],
            end=block.start + end,
            elsewhere=elsewhere,
            comes_to=comes_to,
        )
        self._flags.setdefault((flag.end, block.start + start), flag)
        self._marked.update(range(block.start + start, flag.end))

    def _is_marked(self, block: Block, start: int, end: int) -> bool:
        return not self._marked.isdisjoint(range(block.start + start, block.start + end))

    def _cites(self, text: str) -> list[str]:
        return [name for name in dict.fromkeys(CLAIM_ID.findall(text)) if name in self._terms.claims]

    def _cited_passages(self, text: str) -> list[Passage]:
        cites = self._cites(text)
        for name in cites:
            if name not in self._passages:
                self._passages[name] = [passage_of(each, self._sources) for each in self._terms.claims[name]]
        return [passage for name in cites for passage in self._passages[name]]

    @cached_property
    def _given_figures(self) -> list[Figure]:
        return figures_in(self._given, in_names=True)

    def _support(self, sentence: Sentence) -> Support:
        if sentence.start not in self._supports:
            passages = self._cited_passages(sentence.raw)
            support = Support(sentence.block.text, sentence.figures, passages, self._given_figures)
            self._supports[sentence.start] = support
        return self._supports[sentence.start]

    def _check_calculations(self, sentence: Sentence) -> list[Figure]:
        """Returns the figures that are still to be looked for in the sources."""
        if not self._cites(sentence.raw):
            return sentence.figures
        in_calculations: set[Figure] = set()
        to_find: dict[int, Figure] = {}
        for calculation in calculations_in(sentence.block.text, sentence.figures):
            self._counts["calculations"] += 1
            support, result = self._support(sentence), calculation.result
            operands = [each for each in calculation.operands if not calculation.is_constant(each)]
            strict = [*map(_as_operand, operands)]
            in_calculations.update((*calculation.operands, result))
            to_find.update((each.start, each) for each in strict)
            has_operands = all(
                self._is_derived(each, "") or support.place_of(each) in FOUND for each in strict
            )
            amounts = [
                support.reading_of(each) if each in operands else each.amounts[0]
                for each in calculation.operands
            ]
            adds_up = is_right(calculation, amounts)
            if has_operands and adds_up:
                self._derived.add(result)
                continue
            right = None if adds_up else right_result(calculation, amounts, sentence.block.text)
            self._flag("calculation", sentence, calculation.operands[0].start, result.end, comes_to=right)
        return [*(each for each in sentence.figures if each not in in_calculations), *to_find.values()]

    def _is_derived(self, figure: Figure, text: str) -> bool:
        return self._derived.has(figure, hedge_of(text, figure))

    def _check_figures(self, sentence: Sentence, figures: list[Figure]) -> None:
        support, block = self._support(sentence), sentence.block
        cited = bool(self._cites(sentence.raw))
        needs_no_citation = block.kind in ("heading", "header", "code")
        counted = set()
        for figure in figures:
            place = support.place_of(figure)
            if place == "casual":
                continue
            if figure.end not in counted:
                counted.add(figure.end)
                self._counts["given" if place == "given" else "figures"] += 1
            if place in FOUND or ((cited or needs_no_citation) and self._is_derived(figure, block.text)):
                continue
            if place == "distant":
                self._flag("distant", sentence, figure.start, figure.end, support.elsewhere(figure))
            elif cited:
                self._flag("figure", sentence, figure.start, figure.end)
            elif not (needs_no_citation and self._is_cited_elsewhere(figure, block)):
                self._flag("uncited", sentence, figure.start, figure.end)

    @cached_property
    def _all_cited(self) -> list[Passage]:
        return self._cited_passages("\n".join(block.raw for block in self._blocks))

    def _is_cited_elsewhere(self, figure: Figure, block: Block) -> bool:
        """A heading cites nothing, so its figures must be in the quotes that the draft cites."""
        known = [each for passage in self._all_cited for each in passage.quoted]
        if block.kind == "code" or figure.kind != "amount" or figure.is_bare:
            known += [each for passage in self._all_cited for each in passage.near]
        hedge = hedge_of(block.text, figure)
        return any(matches(figure, each, hedge) for each in known)

    def _surroundings(self, text: str) -> list[Surroundings]:
        for name in self._cites(text):
            if name not in self._surrounding:
                passages = (each for each in self._cited_passages(name) if each.span.end)
                self._surrounding[name] = [*map(surroundings_of, passages)]
        return [each for name in self._cites(text) for each in self._surrounding[name]]

    @cached_property
    def _all_surroundings(self) -> list[Surroundings]:
        return self._surroundings("\n".join(block.raw for block in self._blocks))

    @cached_property
    def _all_quoted(self) -> dict[str, list[Statement]]:
        return quoted_by_term(self._all_surroundings)

    def _check_attribution(self, sentence: Sentence, figures: list[Figure]) -> None:
        block = sentence.block
        mentions = mentions_in(block, sentence.span, sentence.figures)
        cites = self._cites(sentence.raw)
        if not mentions or not (cites or block.kind == "heading"):
            return
        surroundings = self._surroundings(sentence.raw) if cites else self._all_surroundings
        attribution = Attribution(block.text, mentions, surroundings, self._all_quoted)
        plain = set(figures)
        for mention in mentions:
            said = mention.said
            is_checked = said in plain or (cites and isinstance(said, Rate))
            rival = attribution.rival_of(mention) if is_checked else None
            if rival:
                self._flag("misplaced", sentence, said.start, said.end, rival.shown)
        # A calculation may change a period, and a figure that is flagged for its period needs one mark only.
        support = self._support(sentence)
        rated = (support.place_of(each) for each in figures if each.per)
        if cites and figures == sentence.figures and all(place in FOUND for place in rated):
            for rate in attribution.changed_rates(rates_of(block, mentions)):
                if not self._is_marked(block, rate.start, rate.end):
                    self._flag("rate", sentence, rate.start, rate.end)

    def _check_variants(self, sentence: Sentence) -> None:
        quotes = [each for name in self._cites(sentence.raw) for each in self._terms.claims[name]]
        known = [*(each.quote for each in quotes), *(each.row.header for each in quotes if each.row)]
        start, end = sentence.span
        for variant in changed_variants(sentence.block.text[start:end], "\n".join(known)):
            first, last = start + variant.start, start + variant.end
            if not self._is_marked(sentence.block, first, last):
                self._flag("distant", sentence, first, last)

    def _check_quotations(self, sentence: Sentence) -> None:
        cited = [passage.source for passage in self._cited_passages(sentence.raw)]
        texts = [self._given, *(each.text for each in dict.fromkeys([*cited, *self._sources.values()]))]
        for start, end in sentence.quotations:
            self._counts["quotations"] += 1
            if not is_quoted_from(sentence.block.text[start:end], texts):
                self._flag("quotation", sentence, start, end)

    def _check_negation(self, sentence: Sentence) -> None:
        quotes = [each.quote for name in self._cites(sentence.raw) for each in self._terms.claims[name]]
        if not quotes:
            return
        support = self._support(sentence)
        if is_reversed(without_citations(sentence.raw), quotes) or any(
            map(support.is_turned, sentence.figures)
        ):
            self._flag_whole("negation", sentence)

    def _flag_whole(self, kind: FlagKind, sentence: Sentence) -> None:
        start, end = sentence.span
        text = sentence.block.text[start:end]
        first = start + len(text) - len(text.lstrip(" |"))
        # Before the full stop: a mark after it would seem to belong to the next sentence.
        words = text.rstrip(_BLANK)
        if words.rstrip("*_").endswith(tuple(_STOPS)):
            words = words.rstrip("*_").rstrip(_STOPS + _BLANK)
        self._flag(kind, sentence, first, max(first, start + len(words)))

    def _check_conclusions(self) -> None:
        under_heading = False
        for block in self._blocks:
            if block.kind == "heading":
                under_heading = bool(_CONCLUSIONS_HEADING.fullmatch(block.text))
            is_lead_in = block.text.rstrip("*\r\n ").endswith((":", "："))
            if block.kind == "prose" and not is_lead_in and (under_heading or _CONCLUSION.match(block.text)):
                self._counts["conclusions"] += 1
                if not self._cites(block.raw):
                    self._flag_whole("conclusion", Sentence(block, Span(0, len(block.raw)), [], []))
