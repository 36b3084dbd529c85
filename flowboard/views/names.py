"""The one name that a node has on a screen: its label. Commands, JSON and models use its id."""

from collections import Counter
from collections.abc import Iterable, Mapping

from flowboard.domain.commands import Refusal
from flowboard.domain.graph.spec import NodeSpec
from flowboard.domain.graph.templates import label_of
from flowboard.domain.messages.actions import NextAction
from flowboard.domain.messages.message import Message
from flowboard.domain.messages.wording import Reader
from flowboard.domain.state import Node, RunState
from flowboard.domain.value import Json
from flowboard.i18n import tr
from flowboard.views.bundled_texts import TOUR_GOAL, shown_name
from flowboard.views.words import one_line

_LONGEST = 60
_NODE_PARAMS = ("node", "nodes", "dependants", "reviewed", "replacement", "parent")
SCREENS: tuple[Reader, ...] = ("board", "plain")


class _NamesInUse:
    """How many nodes have each label or id. A run only gains nodes, so it is counted again when it has."""

    def __init__(self) -> None:
        self._counted: tuple[object, Counter[str | None]] = None, Counter()

    def of(self, state: RunState) -> Counter[str | None]:
        key, counts = self._counted
        if key != (state.id, state.start.at, len(state.nodes)):
            # Items and candidates copy their node's label, but are not shown under it.
            own = (node for node in state.nodes.values() if not (node.candidate_of or node.item))
            counts = Counter([*state.nodes, *(node.spec.label for node in own if node.spec.label != node.id)])
            self._counted = (state.id, state.start.at, len(state.nodes)), counts
        return counts


_NAMES_IN_USE = _NamesInUse()


def shown_label(state: RunState, node: Node) -> str:
    label = label_of(state, node)
    if state.goal == TOUR_GOAL and node.item and node.parent == "tools":
        return tr("Look for {program}", program=node.item.value)
    return shown_name(state, label)


def name_of(state: RunState, node_id: str) -> str:
    """With its id too where another node has the same name, so that a question is about one of them."""
    node = state.nodes.get(node_id)
    label = label_of(state, node) if node else node_id
    if node is None or label == node_id:
        return node_id
    return _shown(
        shown_label(state, node), node_id, _NAMES_IN_USE.of(state)[label] > int(label == node.spec.label)
    )


def executor_of(spec: NodeSpec) -> str:
    """A role, a step and a saved graph keep their names. The other kinds of node are words."""
    return spec.role or spec.step or spec.use or tr(spec.executor_name, context="kind of node")


def planned_name(spec: NodeSpec, plan: Iterable[NodeSpec]) -> str:
    """Of a node that is only proposed, and so has no values for its placeholders."""
    if not spec.label or "{{" in spec.label:
        return spec.id
    is_shared = any(each.id != spec.id and spec.label in (each.label, each.id) for each in plan)
    return _shown(spec.label, spec.id, is_shared)


def _shown(label: str, node_id: str, is_shared: bool) -> str:
    shown = one_line(label, _LONGEST)
    if is_shared:
        return f"{shown} ({node_id})"
    return shown or node_id


def names_of(state: RunState, ids: Iterable[str], reader: Reader = "board", most: int = 12) -> list[str]:
    """For `listed`, which shows only the first few: the rest stay ids, as a batch has thousands."""
    found = list(ids)
    if reader not in SCREENS:
        return found
    return [*(name_of(state, each) for each in found[:most]), *found[most:]]


def with_names(state: RunState, message: Message, reader: Reader = "board") -> Message:
    """For its `text` alone. What is stored or sent keeps the ids."""
    if reader not in SCREENS:
        return message
    return message.model_copy(update={"params": named_params(state, message.params)})


def refusal_text(state: RunState, refusal: Refusal) -> str:
    named = {
        "params": named_params(state, refusal.params),
        "action": action_with_name(state, refusal.action, "board"),
    }
    return refusal.model_copy(update=named).words_for("board")


def action_with_name(state: RunState, action: NextAction | None, reader: Reader) -> NextAction | None:
    """For its advice alone."""
    if action is None or action.node is None or reader not in SCREENS:
        return action
    return NextAction(action.command, action.run, name_of(state, action.node), action.args, action.missing)


def named_params(state: RunState, params: Mapping[str, Json]) -> dict[str, Json]:
    return {key: _named(state, value, key in _NODE_PARAMS) for key, value in params.items()}


def _named(state: RunState, value: Json, is_node: bool) -> Json:
    if isinstance(value, str):
        return name_of(state, value) if is_node else value
    if isinstance(value, list | tuple):
        if all(isinstance(each, str) for each in value):
            return names_of(state, value) if is_node else value
        return [_named(state, each, is_node) for each in value]
    if isinstance(value, Mapping) and isinstance(value.get("params"), Mapping):  # a message inside a message
        return {**value, "params": named_params(state, value["params"])}
    return value
