"""The draft of an extractive report. Apart from quotes, it has only headings and notes on the search."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import PurePosixPath
from typing import NamedTuple

from flowboard.domain.errors import listed
from flowboard.domain.result import Finding
from flowboard.domain.words import one_line, plural
from flowboard.research.claims import claim_id
from flowboard.research.excerpts import block_quote, heading_text, inline_text
from flowboard.research.extractive import PLANS
from flowboard.research.language import is_chinese
from flowboard.research.sources.file_list import by_reason

_MAX_REASONS = 8


class Extract(NamedTuple):
    finding: Finding
    headings: Sequence[str]


class Searched(NamedTuple):
    files: int
    absent: str  # the question's words that no file has
    skipped: Mapping[str, str]  # the reason for each source that was not searched


class _Phrases(NamedTuple):
    label: str
    nothing: str
    absent: str
    skipped: str


_ENGLISH = _Phrases(
    "**Extractive report.** No language model was used. These passages were selected by their words from "
    "{files} and are quoted as they stand. Whether they answer the question is for you to judge.",
    "**Extractive report.** No passage in {files} holds enough of the question's words, so none is quoted. "
    "Ask in the words and the language of the files, or add other sources.",
    "No file has these words: {}.",
    "Files not searched",
)
_CHINESE = _Phrases(
    "**摘录式报告**：未使用语言模型。以下段落按关键词从 {count} 个文件中选出，"
    "均为原文；是否回答了问题，请自行判断。",
    "**摘录式报告**：{count} 个文件中没有段落含有足够多的问题关键词，因此未作摘录。"
    "请改用文件中的语言和措辞提问，或添加其他资料。",
    "所有文件中都没有这些词：{}。",
    "未检索的文件",
)


def compose(question: str, lanes: Mapping[str, Sequence[Extract]], searched: Searched) -> str:
    chinese = is_chinese(question)
    phrases = _CHINESE if chinese else _ENGLISH
    label = phrases.label if any(lanes.values()) else phrases.nothing
    parts = [
        f"# {inline_text(question)}",
        label.format(count=searched.files, files=plural(searched.files, "file")),
    ]
    if searched.absent:
        parts.append(phrases.absent.format(inline_text(searched.absent)))
    for lane, extracts in lanes.items():
        if extracts:
            parts.append(f"## {PLANS[lane].chinese_label if chinese else PLANS[lane].label}")
            parts += _passages(extracts)
    if searched.skipped:
        parts += [f"## {phrases.skipped}", "\n".join(_skipped(searched.skipped))]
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


def _skipped(skipped: Mapping[str, str]) -> Iterator[str]:
    reasons = list(by_reason(skipped.items()).items())
    for reason, sources in reasons[:_MAX_REASONS]:
        yield f"- {_file_names(sources)}: {inline_text(reason)}"
    others = [source for _, sources in reasons[_MAX_REASONS:] for source in sources]
    if others:
        yield f"- {_file_names(others)}"


def _file_names(sources: Sequence[str]) -> str:
    return inline_text(listed((PurePosixPath(source).name for source in sources), 3))
