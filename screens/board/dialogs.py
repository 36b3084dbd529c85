"""Dialogs for the inbox, a question, and findings to pick."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, ClassVar

from rich.cells import set_cell_size
from textual import events, on
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.content import Content
from textual.widgets import OptionList, Static

from flowboard.domain.commands import Answer
from flowboard.domain.messages.terms import term
from flowboard.domain.question import Question
from flowboard.domain.result import Finding
from flowboard.domain.state import Node
from flowboard.i18n import tr, translated
from flowboard.screens.board.gate_dialog import GateDialog
from flowboard.screens.widgets.dialogs import Dialog
from flowboard.screens.widgets.literal import literal
from flowboard.screens.widgets.text_box import KEYS, TextBox
from flowboard.views.inbox import InboxItem
from flowboard.views.locators import shown_locator
from flowboard.views.names import name_of
from flowboard.views.text.gates import delivered_to
from flowboard.views.words import clip, one_line

if TYPE_CHECKING:
    from flowboard.screens.board.live import LiveBoard

_CANCEL = Binding("escape", "dismiss(None)", "Cancel")


class InboxDialog(Dialog[InboxItem | None]):
    BINDINGS: ClassVar[list[BindingType]] = [Binding("escape,q,i", "dismiss(None)", "Close")]

    def __init__(self, items: Sequence[InboxItem]) -> None:
        super().__init__()
        self._items = items

    def compose(self) -> ComposeResult:
        with self.frame():
            yield Static(tr("Inbox: {count} waiting for you", count=len(self._items)), classes="question")
            yield OptionList(*map(_item_prompt, self._items))
            yield Static(id="detail", classes="detail")
            yield Static(tr("enter open · esc close"), classes="hint")

    @on(OptionList.OptionHighlighted)
    def _highlighted(self, event: OptionList.OptionHighlighted) -> None:
        lines = clip(translated(self._items[event.option_index].detail), 400).split("\n")
        self.query_one("#detail", Static).update(literal("\n".join(lines[:5])))

    @on(OptionList.OptionSelected)
    def _selected(self, event: OptionList.OptionSelected) -> None:
        self.dismiss(self._items[event.option_index])


def _item_prompt(item: InboxItem) -> Content:
    kind = term("merge" if item.kind == "clash" else item.kind)
    title = translated(item.title)
    return Content.assemble(
        (f" {set_cell_size(kind, 9)}", "$text-warning"), literal(title[:1].upper() + title[1:])
    )


class QuestionDialog(Dialog[str | None]):
    """A question with its options and a text field. It is shown in full, as it may contain a command."""

    BINDINGS: ClassVar[list[BindingType]] = [
        _CANCEL,
        Binding("pageup", "scroll_frame(-1)", show=False, priority=True),
        Binding("pagedown", "scroll_frame(1)", show=False, priority=True),
    ]

    def __init__(self, asker: str, question: Question) -> None:
        super().__init__()
        self._question = question
        approval = question.kind == "approval"
        self._options = ("no", "yes") if approval else question.options  # a stray Enter approves nothing
        self._title = (
            tr("{node} asks for your approval", node=asker) if approval else tr("{node} asks", node=asker)
        )
        self._labels = (tr("no"), tr("yes")) if approval else question.options

    def compose(self) -> ComposeResult:
        with self.frame():
            yield Static(literal(self._title), classes="question")
            yield Static(literal(self._question.text), classes="detail")
            if self._options:
                yield OptionList(*(literal(f" {option}") for option in self._labels))
            yield TextBox(placeholder=tr("Or type another answer") if self._options else tr("Your answer"))
            yield Static(translated(KEYS), classes="hint")
            yield Static(tr("enter answer · pgup pgdn scroll · esc not now"), classes="hint")

    def takes_letters(self) -> bool:
        return True

    def on_key(self, event: events.Key) -> None:
        typing = self.query_one(TextBox)
        if event.is_printable and event.character and self.focused is not typing:
            event.stop()
            typing.write(event.character)
            self.set_focus(typing)

    @on(OptionList.OptionSelected)
    def _selected(self, event: OptionList.OptionSelected) -> None:
        self.dismiss(self._options[event.option_index])

    @on(TextBox.Submitted)
    def _submitted(self, event: TextBox.Submitted) -> None:
        if event.value.strip():
            self.dismiss(event.value.strip())


async def answer(board: "LiveBoard", node: Node) -> None:
    asked = node.question
    if asked is None:
        return
    name = name_of(board.state, node.id)
    if node.spec.ask is None:
        text = await board.ask(QuestionDialog(name, asked.question))
    else:
        text = await board.ask(
            GateDialog(name, asked.question, delivered_to(board.state, node, 10_000, "board"))
        )
    if not text:
        return
    now = board.state.node(node.id).question
    if now is not None and now.question != asked.question:
        board.notify(tr("That was answered meanwhile, and it now asks something else."), severity="warning")
    else:
        await board.send_or_explain(Answer(node=node.id, text=text))


class PickDialog(Dialog[tuple[int, ...] | None]):
    """Returns the numbers of the findings to keep."""

    DEFAULT_CSS = "PickDialog .frame { width: 100; }"
    BINDINGS: ClassVar[list[BindingType]] = [
        _CANCEL,
        Binding("space", "tick", "Tick"),
        Binding("a", "tick_all", "All or none"),
        Binding("enter", "keep", "Accept", priority=True),
    ]

    def __init__(self, node: Node, name: str = "") -> None:
        super().__init__()
        assert node.last and node.last.result
        self._node_name, self._findings = name or node.id, node.last.result.findings
        self._kept = set(range(len(self._findings)))
        self._options = OptionList(*map(self._prompt, range(len(self._findings))))
        self._hint = Static(classes="hint")

    def compose(self) -> ComposeResult:
        with self.frame():
            yield Static(
                literal(tr("Which findings of {node} go on?", node=self._node_name)), classes="question"
            )
            yield self._options
            yield self._hint

    def on_mount(self) -> None:
        self._set(self._kept)

    @on(OptionList.OptionSelected)
    def action_tick(self) -> None:
        self._set(self._kept ^ {self._options.highlighted or 0})

    def action_tick_all(self) -> None:
        self._set(set() if self._kept else set(range(len(self._findings))))

    def action_keep(self) -> None:
        self.dismiss(tuple(index + 1 for index in sorted(self._kept)))

    def _set(self, kept: set[int]) -> None:
        changed, self._kept = kept ^ self._kept, kept
        for index in changed:
            self._options.replace_option_prompt_at_index(index, self._prompt(index))
        self._hint.update(
            tr(
                "space tick · a all or none · enter keep {kept} of {count} · esc cancel",
                kept=len(kept),
                count=len(self._findings),
            )
        )

    def _prompt(self, index: int) -> Content:
        finding = self._findings[index]
        box = " [x] " if index in self._kept else " [ ] "
        return Content.assemble(
            (box, "bold"), literal(one_line(finding.claim, 400)), literal(_where(finding), "dim")
        )


def _where(finding: Finding) -> str:
    places = [
        ", ".join(filter(None, (each.source, shown_locator(each.locator)))) for each in finding.evidence[:2]
    ]
    confidence = tr("{confidence} confidence", confidence=term(finding.confidence))
    return f"\n     {' · '.join([*places, confidence])}"
