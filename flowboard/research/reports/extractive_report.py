"""The draft of an extractive report. Apart from quotes, it has only headings and notes on the search."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import PurePosixPath
from typing import NamedTuple

from flowboard.domain.errors import listed
from flowboard.domain.result import Finding
from flowboard.domain.words import one_line, plural
from flowboard.research.claims import claim_id
from flowboard.research.extractive import PLANS
from flowboard.research.language import is_chinese
from flowboard.research.match import Match
from flowboard.research.reports.excerpts import block_quote, heading_text, inline_text
from flowboard.research.sources.file_list import by_reason
from flowboard.research.sources.reasons import reason_in_chinese

_MAX_REASONS = 8


class Extract(NamedTuple):
    finding: Finding
    headings: Sequence[str]


class Searched(NamedTuple):
    files: int
    absent: str  # the question's words that no file has
    skipped: Mapping[str, str]  # the reason for each source that was not searched
    match: Match = "close"
    model: str | None = None  # the embedding model, if the search was by meaning too


class _Phrases(NamedTuple):
    labels: Mapping[Match, str]
    by_words: str
    by_meaning: str
    absent: str
    try_meaning: str
    nearest: str
    skipped: str


_ENGLISH = _Phrases(
    {
        "close": "**Extractive report.** No language model wrote this. The passages are quoted as they "
        "stand, and whether they answer the question is for you to judge.",
        "weak": "**Weak match: this is not an answer.** No passage fits the question well, so these are only "
        "the nearest. The files may not cover it, or may use other words: ask again in theirs.",
        "none": "**No match.** No passage has any of the question's words, so none is quoted. "
        "Ask again in the words and the language of the files, or add other sources.",
    },
    "Searched {files} by words.",
    "Searched {files} by words and by meaning, with {model}.",
    "No file has these words: {}.",
    "`--semantic` also searches by meaning, and across languages.",
    "Nearest passages (weak match)",
    "Files not searched",
)
_CHINESE = _Phrases(
    {
        "close": "**摘录式报告**：并非由语言模型撰写。以下段落均为原文；是否回答了问题，请自行判断。",
        "weak": "**弱匹配：这不是答案**。没有段落与问题充分吻合，以下只是最接近的段落。"
        "文件可能未涉及这个问题，也可能用了别的说法：请改用文件中的措辞再问一次。",
        "none": "**没有匹配**：没有段落含有问题中的任何关键词，因此未作摘录。"
        "请改用文件中的语言和措辞提问，或添加其他资料。",
    },
    "已按关键词检索 {count} 个文件。",
    "已按关键词和语义检索 {count} 个文件，所用模型为 {model}。",
    "所有文件中都没有这些词：{}。",
    "加上 `--semantic` 可按语义检索，也可跨语言检索。",
    "最接近的段落（弱匹配）",
    "未检索的文件",
)


def compose(question: str, lanes: Mapping[str, Sequence[Extract]], searched: Searched) -> str:
    chinese = is_chinese(question)
    phrases = _CHINESE if chinese else _ENGLISH
    method = phrases.by_meaning if searched.model else phrases.by_words
    model = inline_text(searched.model or "")
    notes = [method.format(count=searched.files, files=plural(searched.files, "file"), model=model)]
    if searched.absent:
        notes.append(phrases.absent.format(inline_text(searched.absent)))
    if searched.match != "close" and not searched.model:
        notes.append(phrases.try_meaning)
    parts = [f"# {inline_text(question)}", phrases.labels[searched.match], " ".join(notes)]
    for lane, extracts in lanes.items():
        if not extracts:
            continue
        title = PLANS[lane].chinese_label if chinese else PLANS[lane].label
        parts.append(f"## {phrases.nearest if searched.match == 'weak' else title}")
        parts += _passages(extracts)
    if searched.skipped:
        parts += [f"## {phrases.skipped}", "\n".join(_skipped(searched.skipped, chinese))]
    return "\n\n".join(parts) + "\n"


def _passages(extracts: Sequence[Extract]) -> Iterator[str]:
    """Passages of one section go under one title, in the position of the best of them."""
    sections: dict[tuple[str, tuple[str, ...]], list[Finding]] = {}
    for finding, headings in extracts:
        sections.setdefault((finding.evidence[0].source, tuple(headings[-1:])), []).append(finding)
    for (source, titles), findings in sections.items():
        under = [heading_text(one_line(title, 90), source) for title in titles]
        yield "### " + " › ".join((inline_text(PurePosixPath(source).name), *under))
        yield from (block_quote(each.evidence[0].quote, source, claim_id(each.claim)) for each in findings)


def _skipped(skipped: Mapping[str, str], chinese: bool) -> Iterator[str]:
    reasons = list(by_reason(skipped.items()).items())
    for reason, sources in reasons[:_MAX_REASONS]:
        why = f"：{inline_text(reason_in_chinese(reason))}" if chinese else f": {inline_text(reason)}"
        yield f"- {_file_names(sources)}{why}"
    others = [source for _, sources in reasons[_MAX_REASONS:] for source in sources]
    if others:
        yield f"- {_file_names(others)}"


def _file_names(sources: Sequence[str]) -> str:
    return inline_text(listed((PurePosixPath(source).name for source in sources), 10))
