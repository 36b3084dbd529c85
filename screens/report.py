"""A run's report as Markdown. In a research report, each citation leads to its claim and its source."""

import re
from collections.abc import Awaitable, Callable
from functools import partial
from typing import ClassVar

from textual import on, work
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import VerticalScroll
from textual.content import Content
from textual.screen import Screen
from textual.widgets import Markdown, Static

from flowboard.domain.errors import InputError
from flowboard.domain.graph.templates import label_of
from flowboard.domain.messages.terms import term
from flowboard.domain.result import as_text
from flowboard.domain.state import Node, RunState
from flowboard.domain.subgraphs.nesting import results_of
from flowboard.domain.words import one_line
from flowboard.i18n import tr
from flowboard.research.match import VERDICTS, report_match
from flowboard.research.mode import has_research
from flowboard.research.reports.markdown import as_markdown_text
from flowboard.research.reports.report import CLAIM_LINK, cited_claims, render_report
from flowboard.research.state import ResearchState
from flowboard.screens.claims import ClaimsScreen
from flowboard.screens.reading import ReadingScreen
from flowboard.screens.saving import save_new
from flowboard.screens.widgets.dialogs import TextDialog
from flowboard.screens.widgets.literal import literal
from flowboard.store.folder import RunFolder
from flowboard.views.bundled_texts import bundled_text
from flowboard.views.results.delivery import final_nodes, final_text
from flowboard.views.turns.conversation import conversation
from flowboard.views.turns.summary import Turn
from flowboard.views.words import printable

# The reader makes a widget of each block, so a very long text would block the app.
_MOST_LINES, _MOST_CHARS = 1_000, 200_000
_MARK = re.compile(r"[(（]⚠ [^()（）]{1,80}[)）]|⚠")
_NOTE = re.compile(r"[(（]† [^()（）]{1,120}[)）]")  # of a flag that the reviewer cleared
_HEADING = re.compile(r"#{1,3} .+\n\n")  # a command whose output starts like this has written Markdown


def report_text(research: ResearchState, *, links: bool) -> str:
    """What the run delivers, or would deliver as it stands."""
    summary = research.state.summary
    if summary and not research.state.deliver:
        return final_text(research.state)
    return "\n\n".join(filter(None, [summary, _results_text(research, links)]))


def _results_text(research: ResearchState, links: bool) -> str:
    state = research.state
    if research.mode.requires_report or (research.writer and state.status != "completed"):
        nodes = [research.writer] if research.writer and research.draft else []
    else:
        results = (node for node in state.having("completed") if not node.candidate_of)
        unjudged = [node for node in results if not state.dependants.get(node.id)]
        finals = unjudged or final_nodes(state)
        nodes = [each for node in finals for each in results_of(state, node)]
    sections = [(node, _section(state, node, links)) for node in nodes[:_MOST_LINES] if node.result]
    if len(sections) == 1:
        return sections[0][1]
    return "\n\n".join(f"## {as_markdown_text(label_of(state, node))}\n\n{text}" for node, text in sections)


def _section(state: RunState, node: Node, links: bool) -> str:
    text = render_report(
        state, node.id, draft=state.status != "completed" and has_research(state), links=links
    )
    return text if _is_markdown(state, node, text) else _as_code(text)


def _is_markdown(state: RunState, node: Node, text: str) -> bool:
    is_plain_output = node.spec.traits.runs_shell and not _HEADING.match(text)
    return not is_plain_output and isinstance(state.output(node.id), str)


def _as_code(text: str) -> str:
    return "\n".join(f"    {line}" for line in text.split("\n"))


def _earlier_result(state: RunState, turn: Turn) -> str:
    """The log has it as one text, in which each output that is not Markdown stands between empty lines."""
    text = f"\n\n{turn.result.rstrip()}\n\n"
    nodes = [node for node in state.having("accepted") if node.turn == turn.number and node.result]
    for node in reversed(nodes[-_MOST_LINES:]):
        output = as_text(state.output(node.id) or "").rstrip()
        if output and not _is_markdown(state, node, output):
            text = text.replace(f"\n\n{output}\n\n", f"\n\n{_as_code(output)}\n\n")
    return text.strip("\n")


def _bounded(text: str, folder: RunFolder) -> str:
    shown = "\n".join(text[:_MOST_CHARS].split("\n")[:_MOST_LINES])
    if shown != text:
        shown += tr(
            "\n\n*The rest is not shown here. See: flowboard export {id}*", id=as_markdown_text(folder.id)
        )
    return printable(shown)


async def export_draft(screen: Screen[None], research: ResearchState) -> None:
    """Ask where, and write the draft there with its mark. Call it in a worker."""
    assert research.writer is not None
    detail = tr("It is marked as a draft, and names the checks that block it.")
    dialog = TextDialog(
        tr("Export the draft to"), value=f"{research.state.id}-draft.md", detail=detail, verb=tr("export")
    )
    name = await screen.app.push_screen_wait(dialog)
    if not name:
        return
    text = render_report(research.state, research.writer.id, draft=True)
    try:
        screen.notify(tr("Wrote {name}", name=await save_new(name, text)))
    except InputError as error:
        screen.notify(str(error), severity="error")


class ReportScreen(ReadingScreen):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("o", "ask_again", "ask again", tooltip="Ask the same documents again, in other words"),
        Binding("c,enter", "claims", "claims", tooltip="See each claim beside its source"),
        Binding("1", "claim(1)", "citation", key_display="1-9", tooltip="Open that citation"),
        *(Binding(str(number), f"claim({number})", show=False) for number in range(2, 10)),
        Binding("g", "go_to_citation", "any citation", tooltip="Open a citation by its number"),
        Binding("e", "export", "export draft", tooltip="Export the draft, marked as one"),
        Binding("y", "copy", "copy", tooltip="Copy the report"),
    ]

    def __init__(
        self, state: RunState, folder: RunFolder, ask_again: Callable[[], Awaitable[None]] | None = None
    ) -> None:
        super().__init__()
        self._ask_again = ask_again
        self.folder, self.research = folder, ResearchState(state.copy())
        # The latest turn comes first, since only the start of a long text is shown.
        current, earlier = report_text(self.research, links=True), partial(_earlier_result, state)
        self.text = conversation(state, current, latest_first=True, earlier_result=earlier)

    def compose(self) -> ComposeResult:
        state = self.research.state
        match = report_match(state)
        title = term(VERDICTS[match]).capitalize() if match in ("weak", "none") else tr("Report")
        yield Static(
            literal(f"{title} · {state.id} · {one_line(bundled_text(state.request))}"), classes="title"
        )
        if self.text:
            with VerticalScroll(id="page", classes="pane"):
                yield Markdown(_bounded(self.text, self.folder), open_links=False)
        else:
            yield Static(tr("There is no report yet."), classes="empty")
        yield self.footer()

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool | None:
        applies = {
            "ask_again": self._ask_again is not None and self.research.extractive,
            "claims": has_research(self.research.state),
            "claim": bool(self.research.citations),
            "go_to_citation": len(cited_claims(self.research)) > 9,
            "export": self.research.draft is not None and self.research.state.status != "completed",
            "copy": bool(self.text),
        }
        return applies.get(action, True)

    @on(Markdown.TableOfContentsUpdated)
    def _colour_marks(self, event: Markdown.TableOfContentsUpdated) -> None:
        """Markdown has no syntax for colour, so it is added once the blocks and table cells exist."""
        for block in event.markdown.query(Static):
            text = block.content
            if isinstance(text, Content) and re.search("[⚠†]", text.plain):
                text = text.highlight_regex(_MARK, style="bold $text-error")
                block.update(text.highlight_regex(_NOTE, style="$text-warning"))

    @on(Markdown.LinkClicked)
    def _followed(self, event: Markdown.LinkClicked) -> None:
        if event.href.startswith(CLAIM_LINK):
            self.action_claims(event.href.removeprefix(CLAIM_LINK))
        else:  # a model chose this address, so it is copied rather than opened
            self.app.copy_to_clipboard(event.href)
            self.notify(tr("Copied {href}", href=event.href))

    def action_claims(self, claim: str | None = None) -> None:
        self.app.push_screen(ClaimsScreen(self.research, self.folder, claim))

    def action_claim(self, number: int) -> None:
        for claim in cited_claims(self.research)[number - 1 : number]:
            self.action_claims(claim.id)

    @work(group="citation", exclusive=True)
    async def action_go_to_citation(self) -> None:
        count = len(cited_claims(self.research))
        typed = await self.app.push_screen_wait(
            TextDialog(tr("Open the citation"), placeholder=f"1-{count}", verb=tr("open"))
        )
        if not typed:
            return
        number = re.fullmatch(r"\[?(\d{1,6})\]?", typed)
        if number and 1 <= int(number[1]) <= count:
            self.action_claim(int(number[1]))
        else:
            self.notify(tr("The citations are numbered 1 to {count}.", count=count), severity="warning")

    def action_copy(self) -> None:
        self.app.copy_to_clipboard(report_text(self.research, links=False))
        self.notify(tr("Copied the report."))

    @work(group="ask_again")
    async def action_ask_again(self) -> None:
        assert self._ask_again
        await self._ask_again()

    @work(exclusive=True)
    async def action_export(self) -> None:
        await export_draft(self, self.research)
