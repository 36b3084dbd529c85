"""A draft as its reader gets it: citations numbered, the sources listed, and any waiver in plain sight."""

import re
from collections.abc import Iterator
from typing import NamedTuple
from urllib.parse import quote

from flowboard.domain.result import Evidence, Result, as_text
from flowboard.domain.state import RunState
from flowboard.domain.words import one_line
from flowboard.research.claims import RESEARCH_KINDS, Claim, matched
from flowboard.research.drafts import CITATION, CLAIM_ID, URL
from flowboard.research.language import is_chinese
from flowboard.research.quality.assessment import Quality, assess, has_research
from flowboard.research.quality.reviews import writes_from_claims
from flowboard.research.sources.urls import is_url
from flowboard.research.state import ResearchState
from flowboard.research.wording import as_markdown_code, as_markdown_text

CLAIM_LINK = "claim:"
_QUOTE_CHARS = 300


class _Furniture(NamedTuple):
    sources: str
    draft: str
    blocked: str
    waived: str
    unrecorded: str
    line: str
    page: str
    quoted: str
    comma: str
    colon: str


_ENGLISH = _Furniture(
    "Sources",
    "**DRAFT.** This is not the delivered report.",
    "It is blocked by these checks",
    "Waived checks",
    "unrecorded source removed",
    "{}",
    "{}",
    "“{}”",
    ", ",
    ": ",
)
_CHINESE = _Furniture(
    "来源",
    "**草稿**：这不是正式交付的报告。",
    "未通过的检查",
    "已豁免的检查",
    "已删除未记录的来源",
    "第 {} 行",
    "第 {} 页",
    "「{}」",
    "，",
    "：",
)


def cited_claims(research: ResearchState) -> list[Claim]:
    """In the order of their first citation: the claim numbered 1 comes first."""
    by_id = research.ledger.by_id
    return list({by_id[each.claim].id: by_id[each.claim] for each in research.citations}.values())


def render_report(state: RunState, node_id: str, *, draft: bool = False, links: bool = False) -> str:
    """With `links`, each number links to `claim:ID`, for a reader that can open it."""
    output = state.output(node_id)
    text = "" if output is None else as_text(output)
    words = _CHINESE if is_chinese(state.goal) else _ENGLISH
    node = state.nodes[node_id]
    if node.spec.kind in RESEARCH_KINDS and not node.spec.output_schema and node.result:
        text = "\n\n".join([text, *_findings(node.result, words)])
    from_claims = writes_from_claims(state, node)
    if not from_claims and not (CLAIM_ID.search(text) and has_research(state)):
        return f"> {words.draft}\n\n{text}" if draft else text
    quality = assess(state, node_id)
    claims = cited_claims(quality.research)
    if from_claims:
        text = _without_strays(text, quality, words)
    parts = [
        _draft_mark(quality, words) if draft else "",
        _numbered(text, quality.research, words, links).strip(),
        "\n".join(_sources(claims, words, quotes=not quality.research.extractive)),
        "\n".join(_waivers(quality, words)),
    ]
    return "\n\n".join(filter(None, parts)) + "\n"


def _without_strays(text: str, quality: Quality, words: _Furniture) -> str:
    """Not even a marked draft or a waiver passes off an unrecorded URL as a source."""
    research = quality.research
    strays = set(research.draft.strays(research.citable) if research.draft else ())
    removed = f"({words.unrecorded})"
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


def _numbered(text: str, research: ResearchState, words: _Furniture, links: bool) -> str:
    claims = cited_claims(research)
    spelled_out = set(research.citable).difference(research.ledger.by_id)  # by a quote, so no citation
    numbers = {name: n for n, claim in enumerate(claims, 1) for name in (claim.id, *claim.aliases)}

    def mark(number: int) -> str:
        if not number:
            return f"({words.unrecorded})"
        return rf"[\[{number}\]]({CLAIM_LINK}{claims[number - 1].id})" if links else f"[{number}]"

    def replace(run: re.Match[str]) -> str:
        if spelled_out.issuperset(CLAIM_ID.findall(run[0])):
            return run[0]
        cited = dict.fromkeys(numbers.get(name, 0) for name in CLAIM_ID.findall(run[0]))
        # Markdown would read `[1](...)` as a link, and `[1]: ...` as the target of one.
        return "".join(map(mark, cited)) + "\\" * text.startswith(("(", ":"), run.end())

    return re.sub(rf"(?:{CITATION.pattern})(?: ?(?:{CITATION.pattern}))*+", replace, text)


def _sources(claims: list[Claim], words: _Furniture, *, quotes: bool) -> Iterator[str]:
    if claims:
        yield f"## {words.sources}\n"
    for number, claim in enumerate(claims, 1):
        first, *others = (_reference(each, words, quotes) for each in claim.evidence)
        yield f"{number}. {first}"
        yield from (f"{' ' * len(str(number))}  - {other}" for other in others)


def _findings(result: Result, words: _Furniture) -> Iterator[str]:
    """For research that is delivered with no writer: what it found, as far as a quote bears it out."""
    for finding in filter(matched, result.findings):
        references = (f"  - {_reference(each, words, with_quote=True)}" for each in matched(finding))
        yield "\n".join([f"- {as_markdown_text(finding.claim)}", *references])


def _reference(evidence: Evidence, words: _Furniture, with_quote: bool) -> str:
    source, locator = evidence.source, evidence.locator or ""
    name = f"<{quote(source, safe='%/:@!$&()*+,;=?#[]~')}>" if is_url(source) else as_markdown_code(source)
    if words is _CHINESE:
        unit, _, numbers = locator.partition(" ")
        locator = (words.page if unit.startswith("page") else words.line).format(numbers)
    quoted = words.quoted.format(as_markdown_text(one_line(evidence.quote, _QUOTE_CHARS)))
    return name + words.comma + locator + (words.colon + quoted) * with_quote


def _draft_mark(quality: Quality, words: _Furniture) -> str:
    names = words.comma.join(check.name for check in quality.having("blocked"))
    return f"> {words.draft}" + (f"\n>\n> {words.blocked}{words.colon}{names}" if names else "")


def _waivers(quality: Quality, words: _Furniture) -> Iterator[str]:
    if waived := quality.having("waived"):
        yield f"## {words.waived}\n"
    for check in waived:
        yield f"- {check.name} ({check.figure}){words.colon}{as_markdown_text(check.waiver or '')}"
