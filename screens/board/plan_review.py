"""The screen on which a person reviews the supervisor's plan before it runs."""

from typing import TYPE_CHECKING, ClassVar

from textual.app import ComposeResult
from textual.binding import BindingType

from flowboard.domain.commands import ApprovePlan, RevisePlan
from flowboard.i18n import tr, trn
from flowboard.screens.keys import GENERAL, KeyedScreen, KeySection, bindings_of
from flowboard.screens.widgets.lines import Bar, Rows, redraw
from flowboard.screens.widgets.literal import literal
from flowboard.screens.widgets.message_dialog import MessageDialog
from flowboard.views.board.inspector.blocks import Placed, lay_out
from flowboard.views.board.proposal import PlanDraft
from flowboard.views.names import planned_name
from flowboard.views.spans import Line, Span, fitted, notice, said

if TYPE_CHECKING:
    from flowboard.screens.board.live import LiveBoard

REVIEW: KeySection["PlanScreen"] = KeySection("Plan review")


@REVIEW.key("a", lambda screen: tr("approve {count}", count=len(screen.draft.nodes())))
async def approve(screen: "PlanScreen", always: bool = False) -> None:
    """Approve the ticked nodes, which then start."""
    await screen.submit(ApprovePlan(nodes=screen.draft.nodes(), always=always))


@REVIEW.key("space d", lambda screen: tr("keep") if screen.at in screen.draft.dropped else tr("drop"))
def drop(screen: "PlanScreen") -> None:
    """Drop the node, or keep it again."""
    screen.draft.dropped ^= {screen.at}


@REVIEW.key("e enter", "edit")
async def edit(screen: "PlanScreen") -> None:
    """Edit the node: its task, model, tools or anything else."""
    from flowboard.screens.board.node_editor import NodeEditor, as_yaml

    draft, at = screen.draft, screen.at
    draft.dropped.discard(at)
    text, title = as_yaml(draft.specs[at]), tr("Edit {node}", node=planned_name(draft.specs[at], draft.specs))
    editor = NodeEditor(title, text, draft.state, lambda spec: ApprovePlan(nodes=draft.nodes((at, spec))))
    edited = await screen.ask(editor)
    if edited is not None:
        draft.specs[at] = edited


@REVIEW.key("m", "send feedback")
async def send_feedback(screen: "PlanScreen") -> None:
    """Reject the plan, and tell the supervisor what to change."""
    if text := await screen.ask(MessageDialog(tr("What should the supervisor change?"), tr("send"))):
        await screen.submit(RevisePlan(feedback=text))


@REVIEW.key("A", "approve, ask no more")
async def approve_always(screen: "PlanScreen") -> None:
    """Approve it, and review no later plan of this run."""
    await approve(screen, always=True)


@REVIEW.key("tab")
def other_pane(screen: "PlanScreen") -> None:
    """Go to the other pane, to scroll a long task."""
    screen.focus_next()


@REVIEW.key("escape q", "later", pinned=True)
def leave(screen: "PlanScreen") -> None:
    """Decide later."""
    screen.dismiss()


class PlanScreen(KeyedScreen):
    DEFAULT_CSS = """
    PlanScreen #plan { max-height: 50%; }
    PlanScreen #details { height: 1fr; }
    PlanScreen #footer { dock: bottom; background: $panel; }
    """
    ACTIONS = (*REVIEW, *GENERAL)
    BINDINGS: ClassVar[list[BindingType]] = bindings_of(ACTIONS)

    def __init__(self, board: "LiveBoard") -> None:
        super().__init__()
        self._board = board
        self.draft: PlanDraft = PlanDraft(board.state.copy())
        self._problem = ""
        self._placed: list[Placed] = []
        self._list = Rows(
            "plan",
            lambda: len(self.draft.specs),
            self._line,
            lambda width: [self.draft.titles(width)],
            self.acted,
        )
        self._details = Rows(
            "details", lambda: len(self._placed), lambda index, width: self._placed[index].line
        )
        self._bars = [Bar(self._header, "header"), Bar(self.footer, "footer")]

    @property
    def at(self) -> int:
        return self._list.cursor

    def field_keys(self) -> frozenset[str]:
        return super().field_keys() | frozenset("m")

    def showing_keys(self) -> frozenset[str]:
        return frozenset("?")  # not `q`, which forgets the drops and the edits

    def compose(self) -> ComposeResult:
        yield from (self._bars[0], self._list, self._details, self._bars[1])

    def on_lines_resized(self) -> None:
        self.acted()

    def acted(self) -> None:
        if not self._list.is_attached:
            return
        self._placed = lay_out(self.draft.details(self.at), self._details.inner_width, {})
        self._list.styles.height = len(self.draft.specs) + 3
        self._details.border_title = literal(planned_name(self.draft.specs[self.at], self.draft.specs))
        redraw(self._list, self._details, *self._bars)

    async def submit(self, command: ApprovePlan | RevisePlan) -> None:
        shown, now = self.draft.state.proposal, self._board.history.state
        if now.proposal != shown and now.proposal:
            self._reload(PlanDraft(now.copy()), shown == now.proposal[: len(shown)])
            return
        if refusal := await self._board.send(command):
            self._problem = refusal.words_for("plain")
        else:
            self.dismiss()

    def _reload(self, fresh: PlanDraft, extended: bool) -> None:
        """Nobody may approve nodes that they have not been shown."""
        if extended:
            fresh.specs[: len(self.draft.specs)], fresh.dropped = self.draft.specs, self.draft.dropped
        self.draft, self._list.cursor = fresh, 0
        self._problem = tr("The supervisor has changed the plan meanwhile. Look at it again.")

    def _line(self, index: int, width: int) -> Line:
        return self.draft.line(index, width)

    def _header(self, width: int) -> list[Line]:
        title = [Span(tr("Plan review") + "  ", "strong accent"), said(self.draft.state.request, "strong")]
        summary = trn(
            "The supervisor proposes {n} node. None starts until you approve.",
            "The supervisor proposes {n} nodes. None starts until you approve.",
            len(self.draft.specs),
        )
        return [
            fitted(title, width),
            *notice(self._problem or summary, "bad" if self._problem else "muted", width, 4),
        ]


async def review_plan(board: "LiveBoard") -> None:
    if board.state.proposal:
        await board.ask(PlanScreen(board))
        # Follow the new nodes, unless an extra press of `a` would then accept something.
        if not board.board_model.inbox:
            board.following = True
