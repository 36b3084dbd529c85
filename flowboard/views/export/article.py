"""The report on the HTML page, and the panel that each citation opens. Panels need no script."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from html import escape
from typing import TYPE_CHECKING

from flowboard.domain.result import Evidence
from flowboard.research.reports.report import reference_to
from flowboard.research.sources.library import SourceLibrary
from flowboard.views.export.document import FLAG, Citation, Document
from flowboard.views.export.markup import parsed, reader
from flowboard.views.export.office import xml_text
from flowboard.views.export.quote_context import in_context

if TYPE_CHECKING:
    from markdown_it.token import Token

_Pieces = Callable[[str], Iterable[str | Citation]]
_ENGLISH = {"close": "Close", "gone": "The saved copy of this source is missing or has been changed."}
_CHINESE = {"close": "关闭", "gone": "此来源的存档已丢失或被改动。"}


def html_text(text: str) -> str:
    return escape(xml_text(text))


def markdown_html(text: str) -> str:
    return _html(parsed(xml_text(text)), lambda whole: [whole])


def article(document: Document) -> str:
    return _html(document.tokens, document.pieces)


def _html(tokens: Sequence["Token"], pieces: _Pieces) -> str:
    markdown = reader()
    _render_text(tokens, pieces)
    html = str(markdown.renderer.render(tokens, markdown.options, {}))
    return html.replace("<table>", '<div class="scroll"><table>').replace("</table>", "</table></div>")


def _render_text(tokens: Sequence["Token"], pieces: _Pieces) -> None:
    """Turn each piece of text into HTML, with a link for each citation in it."""
    wrappers = {"text": "{}", "code_inline": "<code>{}</code>"}
    wrappers |= dict.fromkeys(("fence", "code_block"), "<pre><code>{}</code></pre>\n")
    for token in tokens:
        _render_text(token.children or (), pieces)
        if token.type in wrappers:
            content = "".join(map(_piece, pieces(token.content)))
            token.type, token.content = "html_inline", wrappers[token.type].format(content)


def _piece(piece: str | Citation) -> str:
    if isinstance(piece, str):
        return FLAG.sub(r'<span class="flag">\1</span>', html_text(piece))
    return f'<a class="cite" href="#quote-{piece.claim.id}">[{piece.number}]</a>'


def panels(document: Document, library: SourceLibrary | None) -> Iterator[str]:
    first_uses = {each.claim.id: each for each in reversed(document.citations)}
    phrases = _CHINESE if document.chinese else _ENGLISH
    for number, claim in reversed(first_uses.values()):
        quotes = "".join(_quote(each, library, document.chinese) for each in claim.evidence)
        yield (
            f'<aside class="quote" id="quote-{claim.id}" tabindex="-1">'
            f'<a class="close" href="#close">{phrases["close"]} ✕</a><b>[{number}]</b> {quotes}</aside>'
        )


def _quote(evidence: Evidence, library: SourceLibrary | None, chinese: bool) -> str:
    context = in_context(library, evidence) if library else None
    before, quote, after = map(html_text, context or ("", evidence.quote, ""))
    place = reader().renderInline(xml_text(reference_to(evidence, chinese)))
    html = f"<cite>{place}</cite><blockquote>{before}<mark>{quote}</mark>{after}</blockquote>"
    if library and context is None:
        html += f'<p class="bad">{(_CHINESE if chinese else _ENGLISH)["gone"]}</p>'
    return html
