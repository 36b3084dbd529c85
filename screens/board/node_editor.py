"""A node in the YAML of a graph file, checked as it is typed."""

import io
from collections.abc import Callable
from itertools import count
from typing import ClassVar

from ruamel.yaml import YAML
from ruamel.yaml.scalarstring import walk_tree
from textual import on
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.widgets import Static, TextArea

from flowboard.config.parsing.yaml_text import load_yaml
from flowboard.domain.commands import AddNodes, Command, Refusal
from flowboard.domain.errors import InputError, listed
from flowboard.domain.graph.node_reader import parse_node
from flowboard.domain.graph.spec import SUPERVISOR, NodeSpec
from flowboard.domain.messages.wording import sentence
from flowboard.domain.rules.decide import decide
from flowboard.domain.state import Node, RunState
from flowboard.i18n import tr
from flowboard.screens.widgets.dialogs import Dialog
from flowboard.screens.widgets.literal import literal
from flowboard.views.words import printable


def as_yaml(spec: NodeSpec) -> str:
    fields = spec.model_dump(mode="json", exclude_defaults=True, exclude={"executor"})
    if isinstance(spec.for_each, tuple):
        fields["for_each"] = [item.value for item in spec.for_each]
    walk_tree(fields)  # text of several lines becomes a block
    yaml, text = YAML(), io.StringIO()
    yaml.default_flow_style, yaml.width = False, 1_000_000
    yaml.dump(fields, text)
    return text.getvalue()


def _problems(refusal: Refusal) -> str:
    """Without the heading "No node was added", since nothing has been sent yet."""
    if refusal.code == "nodes_not_added":
        return sentence("node_problems", problems=refusal.params["problems"])
    return refusal.words_for("plain")


class NodeEditor(Dialog[NodeSpec | None]):
    DEFAULT_CSS = """
    NodeEditor .frame { width: 100; }
    NodeEditor TextArea { height: 40vh; min-height: 6; margin-bottom: 1; background: $background; }
    """
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("escape", "dismiss(None)", "Cancel", priority=True),
        Binding("ctrl+s", "save", "Save"),
    ]

    def __init__(
        self, title: str, text: str, state: RunState, command: Callable[[NodeSpec], Command]
    ) -> None:
        """`command` is what would be sent with the node, so that the run's own rules check it."""
        super().__init__()
        self._title, self._state, self._command = title, state, command
        self._editor = TextArea(printable(text), compact=True, tab_behavior="indent")
        self._editor.indent_width = 2
        self._verdict = Static(classes="problem")

    def compose(self) -> ComposeResult:
        roles = listed((name for name in self._state.start.snapshot.roles if name != SUPERVISOR), 12)
        with self.frame():
            yield Static(literal(self._title), classes="question")
            yield self._editor
            yield self._verdict
            yield Static(literal(tr("Roles: {roles}\nctrl+s save · esc cancel", roles=roles)), classes="hint")

    def on_mount(self) -> None:
        last = self._editor.document.line_count - 1
        self._editor.move_cursor((last, len(self._editor.document[last])))
        self._checked()

    def action_save(self) -> None:
        if spec := self._checked():
            self.dismiss(spec)

    @on(TextArea.Changed)
    def _checked(self) -> NodeSpec | None:
        try:
            spec = parse_node(load_yaml(self._editor.text, "line"))
            if isinstance(refusal := decide(self._state, self._command(spec)), Refusal):
                raise InputError(_problems(refusal))
        except InputError as error:
            self._verdict.update(literal(str(error)))
            return None
        self._verdict.update(literal(tr("✓ This node can run."), "$text-success"))
        return spec


def new_node_editor(state: RunState, after: Node | None) -> NodeEditor:
    names = (f"extra-{number}" for number in count(1))
    free = next(name for name in names if name not in state.nodes)
    needs = (after.id,) if after and after.id != SUPERVISOR else ()
    agents = bool(state.usage.tokens or any(node.spec.traits.uses_model for node in state.nodes.values()))
    start = as_yaml(NodeSpec(id=free, needs=needs, role="scout" if agents else None))
    text = start + ("task: " if agents else "run: ")  # English: fields of a graph file
    return NodeEditor(tr("Add a node, as in a graph file"), text, state, lambda spec: AddNodes(nodes=(spec,)))
