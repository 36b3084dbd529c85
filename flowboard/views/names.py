"""The one name that a node has on a screen: its label. Commands, JSON and models use its id."""

from collections.abc import Iterable, Mapping

from flowboard.domain.commands import Refusal
from flowboard.domain.graph.spec import NodeSpec
from flowboard.domain.graph.templates import label_of
from flowboard.domain.messages.actions import NextAction
from flowboard.domain.messages.message import Message
from flowboard.domain.messages.wording import Reader
from flowboard.domain.state import RunState
from flowboard.domain.value import Json
from flowboard.views.words import one_line

_LONGEST = 60
_NODE_PARAMS = ("node", "nodes", "dependants", "reviewed", "replacement", "parent")
_SCREENS: tuple[Reader, ...] = ("board", "plain")


def name_of(state: RunState, node_id: str) -> str:
    """With its id too where another node has the same name, so that a question is about one of them."""
    node = state.nodes.get(node_id)
    label = label_of(state, node) if node else node_id
    if node is None or label == node_id:
        return node_id
    rivals = (each.spec for each in state.nodes.values() if not each.candidate_of)
    return _told_apart(label, node_id, rivals)


def planned_name(spec: NodeSpec, plan: Iterable[NodeSpec]) -> str:
    """Of a node that is only proposed, and so has no values for its placeholders."""
    if not spec.label or "{{" in spec.label:
        return spec.id
    return _told_apart(spec.label, spec.id, plan)


def _told_apart(label: str, node_id: str, others: Iterable[NodeSpec]) -> str:
    shown = one_line(label, _LONGEST)
    if any(each.id != node_id and label in (each.label, each.id) for each in others):
        return f"{shown} ({node_id})"
    return shown or node_id


def names_of(state: RunState, ids: Iterable[str], reader: Reader = "board", most: int = 12) -> list[str]:
    """For `listed`, which shows only the first few: the rest stay ids, as a batch has thousands."""
    found = list(ids)
    if reader not in _SCREENS:
        return found
    return [*(name_of(state, each) for each in found[:most]), *found[most:]]


def with_names(state: RunState, message: Message, reader: Reader = "board") -> Message:
    """For its `text` alone. What is stored or sent keeps the ids."""
    if reader not in _SCREENS:
        return message
    return message.model_copy(update={"params": _named_params(state, message.params)})


def refusal_text(state: RunState, refusal: Refusal) -> str:
    named = {
        "params": _named_params(state, refusal.params),
        "action": action_with_name(state, refusal.action, "board"),
    }
    return refusal.model_copy(update=named).words_for("board")


def action_with_name(state: RunState, action: NextAction | None, reader: Reader) -> NextAction | None:
    """For its advice alone."""
    if action is None or action.node is None or reader not in _SCREENS:
        return action
    return NextAction(action.command, action.run, name_of(state, action.node), action.args, action.missing)


def _named_params(state: RunState, params: Mapping[str, Json]) -> dict[str, Json]:
    return {key: _named(state, value, key in _NODE_PARAMS) for key, value in params.items()}


def _named(state: RunState, value: Json, is_node: bool) -> Json:
    if isinstance(value, str):
        return name_of(state, value) if is_node else value
    if isinstance(value, list | tuple):
        if all(isinstance(each, str) for each in value):
            return names_of(state, value) if is_node else value
        return [_named(state, each, is_node) for each in value]
    if isinstance(value, Mapping) and isinstance(value.get("params"), Mapping):  # a message inside a message
        return {**value, "params": _named_params(state, value["params"])}
    return value
