"""A node of a run, as a graph file would have it."""

from pydantic import BaseModel

from flowboard.domain.errors import InputError
from flowboard.domain.graph.fields import authored_fields
from flowboard.domain.graph.items import Item, ItemsInInput
from flowboard.domain.graph.spec import Check, NodeSpec
from flowboard.domain.graph.templates import literal, placeholders
from flowboard.domain.rules.capabilities import tools_of
from flowboard.domain.state import Node, RunState
from flowboard.domain.value import Json


def written_node(state: RunState, node: Node) -> Json:
    spec = node.spec
    if spec.continues and holder_of(state.nodes[spec.continues]):  # a file cannot name that agent
        spec = spec.model_copy(update={"continues": None, "needs": (*spec.needs, spec.continues)})
    spec = spec.model_copy(update={"needs": _needs(state, spec)})
    return _written(_runnable(state, spec, by_person=node.added_by != "supervisor"))


def holder_of(node: Node) -> str | None:
    """The node that it is an item, a member, a candidate or the reviewer of."""
    if node.review_of:
        return node.review_of[0]
    return node.candidate_of or node.parent


def tools_had(state: RunState, spec: NodeSpec, *, by_person: bool) -> tuple[str, ...]:
    role = state.start.snapshot.roles.get(spec.role or "")
    if role is None:
        return spec.tools or ()
    return tools_of(spec, role, state.settings, by_person=by_person)


def _runnable(state: RunState, spec: NodeSpec, *, by_person: bool) -> NodeSpec:
    """The node without what ties it to this run, and with what the supervisor's nodes get unasked."""
    if by_person:
        spec = _inlined(spec)
    update: dict[str, Json] = {"replaces": None, "resolves": None}
    if spec.nodes:
        update["nodes"] = tuple(_runnable(state, each, by_person=by_person) for each in spec.nodes)
    if not by_person and isinstance(spec.accept, Check) and spec.accept.run:
        update["accept"] = spec.accept.model_copy(update={"run": f"set -o pipefail; {spec.accept.run}"})
    # A list in a person's file would give a reader of the web the tools that it was denied.
    if not by_person and spec.tools:
        update["tools"] = tools_had(state, spec, by_person=False)
    return spec.model_copy(update=update)


def _inlined(spec: NodeSpec) -> NodeSpec:
    """A file's `use` may name a file beside it, which the export will not have. The supervisor's cannot."""
    if spec.used is None:
        return spec
    defaults = {name: _escaped(value) for name, value in spec.used.inputs.items() if value is not None}
    arguments = defaults | (spec.arguments or {})
    update = {"nodes": spec.members, "deliver": spec.delivers, "arguments": arguments or None}
    return spec.model_copy(update={"use": None, "used": None, **update})


def _escaped(value: Json) -> Json:
    if isinstance(value, dict):
        return {key: _escaped(each) for key, each in value.items()}
    if isinstance(value, list):
        return [_escaped(each) for each in value]
    return literal(value) if isinstance(value, str) else value


def _needs(state: RunState, spec: NodeSpec) -> tuple[str, ...]:
    """A file cannot name an item, a candidate or a reviewer, so the node waits for what that belongs to."""
    read = [f"{path}." for path in placeholders(spec.model_dump_json())]
    for name in spec.dependencies:
        is_read = name not in spec.needs or any(path.startswith(f"nodes.{name}.") for path in read)
        if is_read and _owner(state, name) != name:
            raise InputError(f"'{spec.id}' reads '{name}', which a graph file cannot name.")
    return tuple(dict.fromkeys(_owner(state, name) for name in spec.needs))


def _owner(state: RunState, node_id: str) -> str:
    node = state.nodes[node_id]
    if above := holder_of(node):
        return _owner(state, above)
    return _owner(state, node.replaced_by) if node.replaced_by else node_id


def _written(value: Json) -> Json:
    """As a person would write it: only the fields that may be written, and none that has its default."""
    if isinstance(value, Item):
        return value.value
    if isinstance(value, ItemsInInput):
        return f"{{{{ {value.input} }}}}"
    if isinstance(value, tuple):
        return [_written(each) for each in value]
    if not isinstance(value, BaseModel):
        return value
    fields = {}
    for name, info in type(value).model_fields.items():
        key = info.alias or name
        if key in authored_fields(type(value)) and getattr(value, name) != info.default:
            fields[key] = _written(getattr(value, name))
    return fields
