"""Parsing a node that a person or the supervisor wrote. Admission then checks it against the run."""

from collections.abc import Callable, Mapping
from functools import partial

from flowboard.domain.executors import EXECUTORS, selected_executors, selector
from flowboard.domain.graph.fields import authored_fields, field_parsers, field_synonyms, parse_fields
from flowboard.domain.graph.items import Items, items_of, node_items, parse_items
from flowboard.domain.graph.spec import MAX_DEPTH, AcceptMode, NodeSpec
from flowboard.domain.validation import FieldError, Problem, describe_value, raise_problems, validate
from flowboard.domain.value import Json
from flowboard.i18n import joined, mark

__all__ = ["check_nesting", "items_of", "node_list", "parse_node"]

_AGENT_WITHOUT_ROLE = mark(
    "Did you mean 'role'? 'agent' names an outside coding agent, and goes with a role: "
    "{role: worker, agent: claude}."
)


def parse_node(
    raw: Mapping[str, Json],
    *,
    accept: AcceptMode = "auto",
    source: Callable[[str], Items] = node_items,
    members: Callable[[Json], tuple[NodeSpec, ...]] | None = None,
) -> NodeSpec:
    """`source` resolves a `for_each` that is text, and `members` parses `nodes`. A file has its own."""
    if not isinstance(raw, Mapping):
        raise FieldError((), mark("a node is a map with an 'id', not {value}.", value=describe_value(raw)))
    parsers = dict(field_parsers(NodeSpec))
    parsers["for_each"] = partial(parse_items, source=source)
    parsers["nodes"] = members or partial(_parse_members, accept=accept, depth=1)
    fields, problems = parse_fields(raw, parsers, field_synonyms(NodeSpec))
    for name, authored in authored_fields(NodeSpec).items():
        if authored.if_null and name in raw and raw[name] is None:
            problems.append(Problem((name,), authored.if_null))
    if all(name in parsers for name in raw):  # otherwise a misspelt field would be reported twice
        problems += _executor_problems(raw)
    if not fields.keys().isdisjoint(("ask", "use", "nodes")):
        accept = "auto"  # the person's answer needs no judge, and members have their own
    return validate(NodeSpec, {"accept": accept, **fields}, problems)


def node_list(value: Json) -> list[Json]:
    if not isinstance(value, list):
        raise FieldError(
            (),
            mark(
                "expected a list, with each node begun by '- id: NAME', not {value}.",
                value=describe_value(value),
            ),
        )
    return value


def check_nesting(value: Json, depth: int) -> list[Json]:
    """The nodes that are written inside a node. `depth` is 1 inside a node of the run's own graph."""
    if depth > MAX_DEPTH:
        raise FieldError(
            (),
            mark(
                "graphs can be nested {max_depth} deep, and this is deeper. Flatten some.",
                max_depth=MAX_DEPTH,
            ),
        )
    raws = node_list(value)
    if not raws:
        raise FieldError((), mark("a graph needs at least one node."))
    return raws


def _parse_members(value: Json, accept: AcceptMode, depth: int) -> tuple[NodeSpec, ...]:
    deeper = partial(_parse_members, accept=accept, depth=depth + 1)
    specs, problems = [], []
    for index, raw in enumerate(check_nesting(value, depth)):
        try:
            specs.append(parse_node(raw, accept=accept, members=deeper))
        except FieldError as error:
            problems += error.under(index)
    raise_problems(problems)
    return tuple(specs)


def _executor_problems(raw: Mapping[str, Json]) -> list[Problem]:
    """Check that the node selects one executor, and has the fields for it."""
    kinds = selected_executors(raw)
    if not kinds and raw.get("agent") is not None:
        return [Problem(("agent",), _AGENT_WITHOUT_ROLE)]
    if not kinds and raw.get("repeat") is not None:
        return [Problem(("repeat",), mark("say what is repeated: a list of 'nodes', or a graph to 'use'."))]
    if raw.get("use") is not None and raw.get("nodes") is not None:
        return [
            Problem(("nodes",), mark("a node has 'use' or 'nodes', not both. Put the 'use' among its nodes."))
        ]
    if not kinds:
        return [
            Problem((), mark("say who does it: 'role' with a 'task' for an agent, or 'run' for a command."))
        ]
    kind = kinds[0]
    key = selector(kind, raw)
    if len(kinds) > 1:
        other = selector(kinds[1], raw) or ""
        return [
            Problem(
                (other,),
                mark("a node has '{key}' or '{other}', not both. Make it two nodes.", key=key, other=other),
            )
        ]
    problems = []
    for name in ("model", "thinking"):
        if raw.get("agent") is not None and raw.get(name) is not None:
            problems.append(
                Problem(
                    (name,),
                    mark(
                        "an outside agent chooses its own model and thinking. Remove '{name}' or 'agent'.",
                        name=name,
                    ),
                )
            )
    for name in EXECUTORS[kind].unused_fields:
        if raw.get(name) is not None:
            remedy = mark("Put it on a node inside.") if kind == "graph" else mark("Remove it.")
            problems.append(
                Problem(
                    (name,), mark("a node with '{key}' has no use for it. {remedy}", key=key, remedy=remedy)
                )
            )
    for name, authored in authored_fields(NodeSpec).items():
        if authored.only_for and kind not in authored.only_for and raw.get(name) is not None:
            allowed = joined(mark(" and "), map(_plural, authored.only_for))
            problems.append(
                Problem(
                    (name,),
                    mark(
                        "this is for {allowed}, not a node with '{key}'. Remove it.", allowed=allowed, key=key
                    ),
                )
            )
        if kind in authored.required_for and _is_blank(raw.get(name)):
            problems.append(Problem((), authored.required_for[kind]))
    return problems


def _plural(kind: str) -> str:
    return {"ask": mark("'ask' nodes"), "graph": mark("nodes with 'use' or 'nodes'")}.get(kind, f"{kind}s")


def _is_blank(value: Json) -> bool:
    return value is None or (isinstance(value, str) and not value.strip())
