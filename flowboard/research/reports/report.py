"""Rendering a draft as a report, with numbered citations, its sources and what was checked."""

import re
from collections.abc import Iterator
from typing import NamedTuple
from urllib.parse import quote

from flowboard.domain.result import Evidence, Result, as_text
from flowboard.domain.state import RunState
from flowboard.domain.words import one_line
from flowboard.research.claims import Claim, Ledger, ledger, matched
from flowboard.research.language import is_chinese
from flowboard.research.mode import RESEARCH_KINDS, has_research
from flowboard.research.quality.assessment import Quality, assess
from flowboard.research.quality.reviews import writes_from_claims
from flowboard.research.reports.disclosure import closing_lines, notice_of_marks, with_marks
from flowboard.research.reports.drafts import CITATION, CLAIM_ID, URL
from flowboard.research.reports.excerpts import inline_text
from flowboard.research.reports.locators import in_chinese
from flowboard.research.reports.markdown import as_markdown_code, as_markdown_text
from flowboard.research.reports.unread import unread_section
from flowboard.research.sources.urls import is_url
from flowboard.research.state import ResearchState

CLAIM_LINK = "claim:"
_QUOTE_CHARS = 300


class _Phrases(NamedTuple):
    """The fixed text and punctuation of a report in one language."""

    sources: str
    draft: str
    blocked: str
    waived: str
    unrecorded: str
    quoted: str
    header: str
    comma: str
    colon: str


_ENGLISH = _Phrases(
    "Sources",
    "**DRAFT.** This is not the delivered report.",
    "It is blocked by these checks",
    "Waived checks",
    "unrecorded source removed",
    "“{}”",
    " (table header: “{}”)",
    ", ",
    ": ",
)
_CHINESE = _Phrases(
    "来源",
    "**草稿**：这不是正式交付的报告。",
    "未通过的检查",
    "已豁免的检查",
    "已删除未记录的来源",
    "「{}」",
    "（表头：「{}」）",
    "，",
    "：",
)


def cited_claims(research: ResearchState) -> list[Claim]:
    """In the order of their first citation: the claim numbered 1 comes first."""
    by_id = research.ledger.by_id
    return list({by_id[each.claim].id: by_id[each.claim] for each in research.citations}.values())


def render_report(state: RunState, node_id: str, *, draft: bool = False, links: bool = False) -> str:
    """With `links`, each number links to `claim:ID`, for a viewer that can open it."""
    output = state.output(node_id)
    text = "" if output is None else as_text(output)
    phrases = _CHINESE if is_chinese(state.request) else _ENGLISH
    node = state.nodes[node_id]
    if node.spec.kind in RESEARCH_KINDS and not node.spec.output_schema and node.result:
        text = "\n\n".join([text, *_findings(node.result, phrases)])
    from_claims = writes_from_claims(state, node)
    if not from_claims and not (CLAIM_ID.search(text) and has_research(state)):
        if has_research(state) and isinstance(output, str | None) and not node.spec.output_schema:
            text = "\n\n".join(filter(None, (text, _unread(ledger(state), phrases))))
        return f"> {phrases.draft}\n\n{text}" if draft else text
    quality = assess(state, node_id)
    claims = cited_claims(quality.research)
    if from_claims:
        text = _without_strays(with_marks(text, quality.research), quality, phrases)
    parts = [
        _draft_banner(quality, phrases) if draft else "",
        _with_notice(_numbered(text, quality.research, phrases, links).strip(), quality.research),
        "\n".join(_sources(claims, phrases, quotes=not quality.research.extractive)),
        _unread(quality.research.ledger, phrases, extractive=quality.research.extractive),
        "\n".join(_waivers(quality, phrases)),
        closing_lines(quality.research),
    ]
    return "\n\n".join(filter(None, parts)) + "\n"


def _with_notice(text: str, research: ResearchState) -> str:
    """At the top, but under the title if there is one."""
    notice = notice_of_marks(research)
    if not notice:
        return text
    title = re.match(r"# [^\r\n]*", text)
    end = title.end() if title else 0
    return "\n\n".join(filter(None, (text[:end], notice, text[end:].lstrip("\r\n"))))


def _without_strays(text: str, quality: Quality, phrases: _Phrases) -> str:
    """Remove unrecorded references, so that not even a draft or a waived report shows one as a source."""
    research = quality.research
    strays = set(research.draft.strays(research.citable) if research.draft else ())
    removed = f"({phrases.unrecorded})"
    link = rf"\[([^\[\]]*+)\]\(({URL.pattern})\)|<?({URL.pattern})>?"

    def replace(found: re.Match[str]) -> str:
        if (found[2] or found[3]) not in strays:
            return found[0]
        return f"{found[1]} {removed}" if found[1] else removed

    text = re.sub(link, replace, text, flags=re.IGNORECASE)
    for stray in strays:
        if stray[0] in "[【":
            text = re.sub(rf"(?<![A-Za-z0-9_\\]){re.escape(stray)}", "[?]", text)
        elif stray[0] in "( /":  # the target of a link
            text = text.replace(stray, f" {removed}")
    return text


def _numbered(text: str, research: ResearchState, phrases: _Phrases, links: bool) -> str:
    claims = cited_claims(research)
    quoted_ids = set(research.citable).difference(research.ledger.by_id)  # part of a quote, not citations
    numbers = {name: n for n, claim in enumerate(claims, 1) for name in (claim.id, *claim.aliases)}

    def mark(number: int) -> str:
        if not number:
            return f"({phrases.unrecorded})"
        return rf"[\[{number}\]]({CLAIM_LINK}{claims[number - 1].id})" if links else f"[{number}]"

    def replace(run: re.Match[str]) -> str:
        if quoted_ids.issuperset(CLAIM_ID.findall(run[0])):
            return run[0]
        cited = dict.fromkeys(numbers.get(name, 0) for name in CLAIM_ID.findall(run[0]))
        # Markdown would read `[1](...)` as a link, and `[1]: ...` as the target of one.
        escape = "\\" if text.startswith(("(", ":"), run.end()) else ""
        return "".join(map(mark, cited)) + escape

    return re.sub(rf"(?:{CITATION.pattern})(?: ?(?:{CITATION.pattern}))*+", replace, text)


def _sources(claims: list[Claim], phrases: _Phrases, *, quotes: bool) -> Iterator[str]:
    if claims:
        yield f"## {phrases.sources}\n"
    for number, claim in enumerate(claims, 1):
        first, *others = (_reference(each, phrases, quotes) for each in claim.evidence)
        yield f"{number}. {first}"
        yield from (f"{' ' * len(str(number))}  - {other}" for other in others)


def _findings(result: Result, phrases: _Phrases) -> Iterator[str]:
    """For research that is delivered with no writer: the findings that have a matched quote."""
    for finding in filter(matched, result.findings):
        references = (f"  - {_reference(each, phrases, with_quote=True)}" for each in matched(finding))
        yield "\n".join([f"- {as_markdown_text(finding.claim)}", *references])


def reference_to(evidence: Evidence, chinese: bool) -> str:
    """The source and the place in it, as one line of Markdown."""
    return _reference(evidence, _CHINESE if chinese else _ENGLISH, with_quote=False)


def _reference(evidence: Evidence, phrases: _Phrases, with_quote: bool) -> str:
    source, locator = evidence.source, evidence.locator or ""
    name = f"<{quote(source, safe='%/:@!$&()*+,;=?#[]~')}>" if is_url(source) else as_markdown_code(source)
    if phrases is _CHINESE:
        locator = in_chinese(locator)
    reference = name + phrases.comma + inline_text(locator)  # it can hold a document's own words
    if with_quote:
        quoted = as_markdown_text(one_line(evidence.quote, _QUOTE_CHARS))
        reference += phrases.colon + phrases.quoted.format(quoted)
        if evidence.row:
            reference += phrases.header.format(as_markdown_text(one_line(evidence.row.header, _QUOTE_CHARS)))
    return reference


def _unread(research: Ledger, phrases: _Phrases, *, extractive: bool = False) -> str:
    """An extractive draft itself names the files that were not searched at all."""
    lines = unread_section(research.results.values(), chinese=phrases is _CHINESE, only_parts=extractive)
    return "\n".join(lines)


def _draft_banner(quality: Quality, phrases: _Phrases) -> str:
    names = phrases.comma.join(check.name for check in quality.having("blocked"))
    banner = f"> {phrases.draft}"
    if names:
        banner += f"\n>\n> {phrases.blocked}{phrases.colon}{names}"
    return banner


def _waivers(quality: Quality, phrases: _Phrases) -> Iterator[str]:
    waived = quality.having("waived")
    if waived:
        yield f"## {phrases.waived}\n"
    for check in waived:
        yield f"- {check.name} ({check.figure}){phrases.colon}{as_markdown_text(check.waiver or '')}"
