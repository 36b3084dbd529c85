"""A writer's summary, which stands on the board beside its draft, but cites nothing."""

from collections.abc import Iterator

from flowboard.domain.draft_check import DraftCheck
from flowboard.research.checking.blocks import blocks_of
from flowboard.research.checking.figures import figures_in
from flowboard.research.checking.matching import hedge_of, matches
from flowboard.research.checking.quotations import is_quoted_from
from flowboard.research.checking.sentences import Sentence, sentences_in
from flowboard.research.language import is_chinese
from flowboard.research.reports.drafts import without_citations

_ENGLISH = "⚠ Not borne out by the checked draft: "
_CHINESE = "⚠ 未获正文核查结果支持："


def marked_summary(summary: str, draft: str, check: DraftCheck, question: str) -> str:
    """With a warning in front, unless each of its figures and quotations passed in the draft."""
    warned = (_CHINESE if is_chinese(summary) else _ENGLISH) + summary
    if _repeats_flagged(summary, draft, check):
        return warned
    flagged = {flag.end for flag in check.flags}
    figures, texts = figures_in(question), [question]
    for sentence in _sentences(draft):
        block = sentence.block
        figures += [each for each in sentence.figures if block.start + each.end not in flagged]
        if flagged.isdisjoint(block.start + each.end for each in sentence.quotations):
            texts.append(sentence.raw)
    passed = ["\n".join(texts)]
    for sentence in _sentences(summary):
        text = sentence.block.text
        ours = ((each, hedge_of(text, each)) for each in sentence.figures if not each.casual)
        has_figures = all(any(matches(one, each, hedge) for each in figures) for one, hedge in ours)
        has_quotations = all(is_quoted_from(text[start:end], passed) for start, end in sentence.quotations)
        if not (has_figures and has_quotations):
            return warned
    return summary


def _repeats_flagged(summary: str, draft: str, check: DraftCheck) -> bool:
    """A sentence may be flagged for something other than a figure, such as a negation."""
    if check.flags and summary == draft:
        return True
    said = _letters(summary)
    return any(words and words in said for words in (_letters(flag.sentence) for flag in check.flags))


def _letters(text: str) -> str:
    return "".join(filter(str.isalnum, without_citations(text))).casefold()


def _sentences(text: str) -> Iterator[Sentence]:
    return (each for block in blocks_of(text) for each in sentences_in(block))
