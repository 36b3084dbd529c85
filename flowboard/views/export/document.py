"""A run's report, parsed once for the HTML page and the Word document."""

import re
import secrets
from collections.abc import Iterator
from typing import TYPE_CHECKING, NamedTuple

from flowboard.domain.messages.message import Message
from flowboard.domain.state import RunState
from flowboard.research.claims import Claim, ledger
from flowboard.research.language import is_chinese
from flowboard.research.reports.drafts import CLAIM_ID
from flowboard.research.reports.markdown import as_markdown_text
from flowboard.research.reports.report import CLAIM_LINK
from flowboard.views.export.markup import parsed
from flowboard.views.export.report import conversation_of
from flowboard.views.results.outcomes import run_warnings, unfinished_message
from flowboard.views.words import safe_text

if TYPE_CHECKING:
    from markdown_it.token import Token

FLAG = re.compile(r"([(（]⚠ [^()（）]{1,80}[)）])")  # how a report marks what failed its check
_LINKED = re.compile(rf"\[\\\[(\d+)\\\]\]\({CLAIM_LINK}({CLAIM_ID.pattern})\)")
_CHINESE = {
    "sources_unread": "有 {count} 个来源未能完整读取，详见报告末尾。",
    "weak_match": "弱匹配：报告中只是最接近的段落，未必能回答问题。",
    "no_match": "没有匹配：没有段落含有问题中的关键词，报告未作摘录。",
}


class Citation(NamedTuple):
    number: int
    claim: Claim


class Document:
    """In the text of its tokens, each citation is a marker that `pieces` resolves."""

    def __init__(self, state: RunState) -> None:
        report = safe_text(conversation_of(state, links=True))
        self.is_empty = not report
        self.chinese = is_chinese(state.goal) or is_chinese(_LINKED.sub("", report))
        self.citations: list[Citation] = []
        self._claims = ledger(state).by_id if CLAIM_LINK in report else {}
        self._secret = secrets.token_hex(8)  # so that no text can spell a marker
        self._marker = re.compile(rf" {{0,4}}⟦{self._secret}:(\d+)⟧")
        self.tokens: list[Token] = parsed(_LINKED.sub(self._marked, report))
        first_heading = next((token for token in self.tokens if token.type == "heading_open"), None)
        if first_heading is None or first_heading.tag != "h1":
            self.tokens[:0] = parsed(f"# {as_markdown_text(safe_text(state.goal))}")

    def _marked(self, link: re.Match[str]) -> str:
        if link[2] not in self._claims:
            return link[0]
        self.citations.append(Citation(int(link[1]), self._claims[link[2]]))
        return f"⟦{self._secret}:{len(self.citations) - 1}⟧"

    def pieces(self, text: str) -> Iterator[str | Citation]:
        for position, piece in enumerate(self._marker.split(text)):
            if position % 2:
                yield self.citations[int(piece)]
            elif piece:
                yield piece


def cautions(state: RunState) -> list[str]:
    """What a reader of the report must know about the run that made it."""
    warnings = (each for each in run_warnings(state) if each.code != "report_marked")  # the report says it
    messages = [unfinished_message(state), *warnings]
    if state.status != "completed":
        messages.insert(0, Message.stored(state.reason, state.code, state.params))
    phrases = _CHINESE if is_chinese(state.goal) else {}
    return [
        phrases[each.code].format(**each.params) if each.code in phrases else each.text
        for each in messages
        if each and each.text
    ]
