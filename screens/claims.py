"""From a claim to its quote, highlighted in the source as the run saved it."""

import asyncio
from collections.abc import Iterator
from typing import ClassVar, NamedTuple

from textual import on, work
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Container, VerticalScroll
from textual.content import Content
from textual.widgets import OptionList, Static

from flowboard.domain.errors import listed
from flowboard.domain.messages.terms import term
from flowboard.domain.result import Evidence
from flowboard.domain.words import one_line
from flowboard.i18n import mark, tr, translated
from flowboard.research.claims import Claim
from flowboard.research.quality.reviews import Judgement, Support
from flowboard.research.quotes import QuoteMatch, find_quote
from flowboard.research.reports.report import cited_claims
from flowboard.research.sources.library import SourceLibrary
from flowboard.research.state import ResearchState
from flowboard.screens.reading import ReadingScreen
from flowboard.screens.widgets.literal import MUTED, literal
from flowboard.store.folder import RunFolder
from flowboard.views.locators import shown_locator
from flowboard.views.names import name_of, names_of

_AROUND = 8_000  # characters of the source on each side of the quote
_OF_ITS_LINE = 160  # of those, the most that are kept in view with it
_SUPPORT: dict[Support, tuple[str, str, str]] = {
    "unsupported": ("✗", mark("does not support the sentence"), "$text-error"),
    "not judged": ("·", mark("support not judged"), MUTED),
    "supported": ("✓", mark("supports the sentence"), "$text-success"),
}


class ClaimRow(NamedTuple):
    """A line of the list: a claim, or a finding or a quote that did not become one."""

    tag: str  # its number in the report
    text: str
    note: str
    evidence: tuple[Evidence, ...] = ()
    uses: tuple[tuple[str, Judgement], ...] = ()  # the sentences that cite it
    claim: str | None = None


def entries_of(research: ResearchState) -> Iterator[ClaimRow]:
    ledger = research.ledger
    uses: dict[str, list[tuple[str, Judgement]]] = {}
    for citation in research.citations:
        use = (citation.sentence, research.judgements[citation.label])
        uses.setdefault(ledger.by_id[citation.claim].id, []).append(use)

    def entry(claim: Claim, tag: str, remark: str) -> ClaimRow:
        note = tr(
            "{id} · {confidence} confidence · from {names}{remark}",
            id=claim.id,
            confidence=term(claim.confidence),
            names=listed(names_of(research.state, claim.nodes)),
            remark=remark,
        )
        return ClaimRow(tag, claim.text, note, claim.evidence, tuple(uses.get(claim.id, ())), claim.id)

    yield from (entry(claim, f"[{n}]", "") for n, claim in enumerate(cited_claims(research), 1))
    yield from (entry(claim, "", tr(" · not cited")) for claim in ledger.claims if claim.id not in uses)
    yield from (entry(claim, "", tr(" · withdrawn")) for claim in ledger.withdrawn)
    for node, finding in ledger.unsupported:
        yield ClaimRow(
            "", finding.claim, tr("from {node} · not shown to the writer", node=name_of(research.state, node))
        )
    for node, result in ledger.results.items():
        yield from (
            ClaimRow(
                "",
                f"“{e.quote}”",
                tr(
                    "dropped: {node} credited it to {source}",
                    node=name_of(research.state, node),
                    source=e.source,
                ),
            )
            for e in result.dropped
        )


def _row(entry: ClaimRow) -> Content:
    supports = {judgement.support for _, judgement in entry.uses}
    glyph, _, colour = next(
        (look for support, look in _SUPPORT.items() if support in supports), (" ", "", "")
    )
    return Content.assemble(
        ("✓ ", "$text-success") if entry.evidence else ("✗ ", "$text-error"),
        (f"{glyph} ", colour),
        (f"{entry.tag} " if entry.tag else "", "bold"),
        literal(one_line(entry.text, 200), "" if entry.tag else MUTED),
    )


def _description(entry: ClaimRow) -> Iterator[Content]:
    yield literal(one_line(entry.text, 2_000), "bold")
    matched = (
        (tr("✓ quote matched"), "$text-success")
        if entry.evidence
        else (tr("✗ no quote matched"), "$text-error")
    )
    yield Content.assemble(matched, literal(f"  {entry.note}", MUTED))
    for sentence, judgement in entry.uses:
        glyph, words, colour = _SUPPORT[judgement.support]
        yield Content.assemble((f"{glyph} {translated(words)}  ", colour), literal(one_line(sentence, 600)))
        if judgement.reason:
            yield literal(f"  {judgement.reason}", MUTED)


def passage(folder: RunFolder, evidence: Evidence) -> tuple[Content, Content, Content]:
    """The saved source around a quote: what comes before its lines, those lines, and what follows."""
    try:
        text = SourceLibrary(folder.sources).text(evidence.sha256 or "")
    except OSError:
        text = ""
    span = find_quote(text, evidence.quote)
    if not isinstance(span, QuoteMatch):
        missing = tr("The saved copy of this source is missing or has been changed. The quote was:")
        return literal(missing, "$text-warning"), literal(evidence.quote), Content()
    before = text[max(0, span.start - _AROUND) : span.start].replace("\f", "\n")
    after = text[span.end : span.end + _AROUND].replace("\f", "\n")
    lead, tail = before.rpartition("\n")[2][-_OF_ITS_LINE:], after.partition("\n")[0][: _OF_ITS_LINE * 4]
    quoted = literal(text[span.start : span.end].replace("\f", "\n"), "bold $text on $warning 35%")
    cut_before = "…" if span.start > _AROUND else ""
    cut_after = "…" if len(text) > span.end + _AROUND else ""
    return (
        literal(cut_before + before.removesuffix(lead).removesuffix("\n")),
        Content.assemble(literal(lead), quoted, literal(tail)),
        literal(after.removeprefix(tail).removeprefix("\n") + cut_after),
    )


class ClaimsScreen(ReadingScreen):
    HORIZONTAL_BREAKPOINTS = [(0, "-narrow"), (120, "-wide")]  # noqa: RUF012
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("n", "next_quote", "next quote"),
        Binding("tab", "app.focus_next", "next pane"),
    ]

    def __init__(self, research: ResearchState, folder: RunFolder, claim: str | None = None) -> None:
        super().__init__()
        self.research, self.folder = research, folder
        self.entries = list(entries_of(research))
        self._first = next((n for n, entry in enumerate(self.entries) if claim and entry.claim == claim), 0)
        self._quote = 0

    @property
    def entry(self) -> ClaimRow:
        return self.entries[self.query_one(OptionList).highlighted or 0]

    def compose(self) -> ComposeResult:
        state = self.research.state
        yield Static(
            literal(tr("Claims · {id} · {request}", id=state.id, request=one_line(state.request))),
            classes="title",
        )
        if self.entries:
            with Container(id="panes"):
                yield OptionList(*map(_row, self.entries), id="claims", classes="pane")
                with VerticalScroll(id="claim", classes="pane"):
                    yield Static(id="description")
                with VerticalScroll(id="source", classes="pane"):
                    yield from (Static(id=part) for part in ("before", "quoted", "after"))
        else:
            yield Static(tr("No research has been accepted with findings yet."), classes="empty")
        yield self.footer()

    def on_mount(self) -> None:
        for claims in self.query(OptionList):
            claims.border_title = tr("Claims")
            claims.border_subtitle = tr("marks: quote matched, supports its sentence")
            claims.highlighted = self._first
        for pane in self.query("#source"):  # on a busy machine, its new text is laid out after the refresh
            self.watch(pane, "virtual_size", self._reveal_soon, init=False)

    @on(OptionList.OptionHighlighted)
    def _chosen(self) -> None:
        self._quote = 0
        self.query_one("#description", Static).update(Content("\n").join(_description(self.entry)))
        self.refresh_bindings()
        self._show_source()

    @work(exclusive=True)
    async def _show_source(self) -> None:
        every, pane = self.entry.evidence, self.query_one("#source")
        parts = (Content(), literal(tr("There is no matched quote to show."), MUTED), Content())
        title = subtitle = ""
        if every:
            evidence = every[self._quote]
            parts = await asyncio.to_thread(passage, self.folder, evidence)
            title, subtitle = (
                evidence.source,
                tr(
                    "quote {quote} of {count} · {locator}",
                    quote=self._quote + 1,
                    count=len(every),
                    locator=shown_locator(evidence.locator),
                ),
            )
        pane.border_title, pane.border_subtitle = literal(one_line(title)), literal(subtitle)
        for widget, content in zip(pane.query(Static), parts, strict=True):
            widget.update(content)
            widget.display = bool(content)
        self.call_after_refresh(self._reveal)

    def _reveal(self) -> None:
        for quoted in self.query("#quoted"):
            pane = self.query_one("#source")
            spare = max(0, pane.size.height - quoted.virtual_region.height)
            pane.scroll_to(y=quoted.virtual_region.y - spare // 2, animate=False)

    def _reveal_soon(self) -> None:
        self.call_after_refresh(self._reveal)

    def on_resize(self) -> None:
        self._reveal_soon()

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool | None:
        if action == "next_quote" and not self.entries:
            return False
        if action == "next_quote" and len(self.entry.evidence) <= 1:
            return None
        return True

    def action_next_quote(self) -> None:
        self._quote = (self._quote + 1) % len(self.entry.evidence)
        self._show_source()
