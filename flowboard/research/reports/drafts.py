"""Parsing a draft into its sentences, the claims that each cites, and every other reference in it."""

import re
from collections import Counter
from collections.abc import Collection, Iterator
from functools import lru_cache
from typing import NamedTuple

from flowboard.domain.words import one_line
from flowboard.research.language import UNSPACED
from flowboard.research.lexer import tokens
from flowboard.research.sources.urls import normalise

CLAIM_ID = re.compile(r"(?<![A-Za-z0-9_/-])c-[0-9a-f]{8}(?![A-Za-z0-9_-])")
# One id or several, in the brackets that were asked for or in those that models also use.
_IDS = rf"`?{CLAIM_ID.pattern}`?(?:[ ,;，、；]++`?{CLAIM_ID.pattern}`?)*+"
CITATION = re.compile(rf"`\[{_IDS}\]`|[\[【(（]{{1,2}}\^? ?{_IDS} ?[\]】]{{1,2}}|[(（]{_IDS}[)）]|{_IDS}")
URL = re.compile(
    r"(?:(?:https?|s?ftp)://|(?<![A-Za-z0-9])www\.)"
    r"(?:[^\s<>()\[\]\"`|\\\u3000-\u303f\uff00-\uffef“”]|\([^\s()]*+\)|\\[_~*&])+(?<![.,;:!?*_'])",
    re.IGNORECASE,
)
# Text that only looks like a citation: [3], [^a], [c-12], [source 2], and a link to anything but a heading.
PSEUDO_CITATION = re.compile(
    r"(?<![A-Za-z0-9_\\])[\[【](?:\^\w++|(?:c-?|claim ?|source:? ?|ref ?|来源 ?)?[1-9]\d{0,2}"
    r"(?:[,，–-] ?[1-9]\d{0,2})*+)[\]】]|[\[【]c-\w++[\]】]"
    r"|(?<=\])\((?!#|<?https?:|www\.)(?=[^\s()]*[./])[^\s()]++(?: [\"'][^()]*+)?\)"
    r"|(?<=\]:) ?//\S++",
    re.IGNORECASE,
)
CODE = re.compile(r"(?<!`)(`{1,3})(?!`)[^\n]{1,500}?(?<!`)\1(?!`)")
SENTENCE_END = re.compile(
    rf"(?:[。！？]++|(?<!\b[A-Za-z])(?<!\bvs)(?<!\bDr)(?<!\bMr)(?<!\bNo)(?<!\bal)(?<![.!?])[.!?]++(?=[\s\"”)*\[]|$))"
    rf"[\"”」)）*]*+(?:\s*+(?:{CITATION.pattern}))*+(?!\s*+[a-z])"
)
_OPEN_QUESTIONS = re.compile(
    r"open questions?|limit(?:ation)?s|未解决的问题|待解决的?问题|局限性?", re.IGNORECASE
)
_MIN_WORDS = 4  # a Chinese character counts for half


class Sentence(NamedTuple):
    text: str
    cites: tuple[str, ...]
    quoted: bool  # a block quote, which counts as one sentence
    needs_citation: bool
    is_open: bool = False  # a statement under "Open questions", which needs no citation


class Citation(NamedTuple):
    label: str  # the claim's id; from its second use on, with #2, #3 and so on
    claim: str
    sentence: str


class Draft(NamedTuple):
    sentences: tuple[Sentence, ...]
    citations: tuple[Citation, ...]
    references: tuple[str, ...]  # every claim id, URL and pseudo-citation

    @property
    def uncited(self) -> list[Sentence]:
        """The statements that cite nothing, in any section."""
        return [each for each in self.sentences if (each.needs_citation or each.is_open) and not each.cites]

    def strays(self, citable: Collection[str]) -> list[str]:
        """The references that are not in `citable`."""
        known = set(map(normalise, citable))
        return [each for each in self.references if normalise(each.replace("\\", "")) not in known]


def without_citations(text: str) -> str:
    return one_line(re.sub(rf"(?<! ) *+(?:{CITATION.pattern})", "", text))


@lru_cache(maxsize=16)
def read_draft(text: str) -> Draft:
    sentences: list[Sentence] = []
    references = CLAIM_ID.findall(text) + URL.findall(text)
    for block, kind in _blocks(text):
        if kind != "quote" and kind != "code":
            references += PSEUDO_CITATION.findall(CITATION.sub(" ", CODE.sub(" ", block)))
        parts = _split_sentences(block) if kind in ("prose", "open") else [block]
        for part in parts:
            _add_sentence(sentences, part, kind)
    uses: Counter[str] = Counter()
    citations = []
    for sentence in sentences:
        for claim in sentence.cites:
            uses[claim] += 1
            label = claim if uses[claim] == 1 else f"{claim}#{uses[claim]}"
            citations.append(Citation(label, claim, sentence.text))
    return Draft(tuple(sentences), tuple(citations), tuple(dict.fromkeys(references)))


def _add_sentence(sentences: list[Sentence], part: str, kind: str) -> None:
    text = without_citations(part)
    cites = tuple(dict.fromkeys(CLAIM_ID.findall(part)))
    words = [token.text for token in tokens(text) if token.text[-1].isalnum()]
    if not words and sentences:  # a citation on a line of its own belongs to the sentence before it
        last = sentences[-1]
        sentences[-1] = last._replace(cites=tuple(dict.fromkeys(last.cites + cites)))
    elif words or cites:
        size = len(words) - len(re.findall(f"[{UNSPACED}]", text)) / 2
        is_lead_in_or_question = text.rstrip("*").endswith((":", "：", "?", "？"))
        is_statement = kind in ("prose", "quote", "row") and not is_lead_in_or_question
        is_open = kind == "open" and not is_lead_in_or_question
        sentences.append(Sentence(text, cites, kind == "quote", is_statement and size >= _MIN_WORDS, is_open))


def _split_sentences(paragraph: str) -> list[str]:
    ends = [found.end() for found in SENTENCE_END.finditer(paragraph)]
    return [paragraph[start:end] for start, end in zip([0, *ends], [*ends, len(paragraph)], strict=True)]


def _blocks(text: str) -> Iterator[tuple[str, str]]:
    """Each block's text, and its kind: heading, code, quote, row, prose, or open (under Open questions)."""
    from markdown_it import MarkdownIt

    parser = MarkdownIt("commonmark", {"html": False}).enable("table").disable(["inline", "reference"])
    depth: Counter[str] = Counter()
    gathered: list[str] = []
    prose = "prose"
    for token in parser.parse(text):
        if token.nesting:
            depth[token.type.rpartition("_")[0]] += token.nesting
        if token.content and (depth["blockquote"] or depth["tr"]):
            gathered.append(token.content)
        elif token.type in ("blockquote_close", "tr_close") and not depth["blockquote"]:
            if token.tag == "tr":
                yield " | ".join(gathered), "heading" if depth["thead"] else "row"
            else:
                yield " ".join(gathered), "quote"
            gathered = []
        elif token.content and depth["heading"]:
            prose = "open" if _OPEN_QUESTIONS.fullmatch(token.content.strip("*:： ")) else "prose"
            yield token.content, "heading"
        elif token.content:
            yield token.content, prose if token.type == "inline" else "code"
