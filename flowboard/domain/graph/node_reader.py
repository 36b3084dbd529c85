"""Parsing a node that a person or the supervisor wrote. Admission then checks it against the run."""

from collections.abc import Callable, Mapping
from functools import partial

from flowboard.domain.executors import EXECUTORS, selected_executors
from flowboard.domain.graph.fields import authored_fields, field_parsers, field_synonyms, parse_fields
from flowboard.domain.graph.items import Items, items_of, node_items, parse_items
from flowboard.domain.graph.spec import AcceptMode, NodeSpec
from flowboard.domain.validation import FieldError, Problem, describe_value, validate
from flowboard.domain.value import Json

__all__ = ["items_of", "parse_node"]

_AGENT_WITHOUT_ROLE = (
    "Did you mean 'role'? 'agent' names an outside coding agent, and goes with a role: "
    "{role: worker, agent: claude}."
)
_AGENT_CHOOSES = "an outside agent chooses its own model and thinking. Remove '{}' or 'agent'."


def parse_node(
    raw: Mapping[str, Json], *, accept: AcceptMode = "auto", source: Callable[[str], Items] = node_items
) -> NodeSpec:
    """`source` resolves a `for_each` that is text. The default reads no files; a graph file's may."""
    if not isinstance(raw, Mapping):
        raise FieldError((), f"a node is a map with an 'id', not {describe_value(raw)}.")
    parsers = dict(field_parsers(NodeSpec))
    parsers["for_each"] = partial(parse_items, source=source)
    fields, problems = parse_fields(raw, parsers, field_synonyms(NodeSpec))
    for name, authored in authored_fields(NodeSpec).items():
        if authored.if_null and name in raw and raw[name] is None:
            problems.append(Problem((name,), authored.if_null))
    if all(name in parsers for name in raw):  # otherwise a misspelt field would be reported twice
        problems += _executor_problems(raw)
    if "ask" in fields:
        accept = "auto"  # the person's answer needs no judge
    return validate(NodeSpec, {"accept": accept, **fields}, problems)


def _executor_problems(raw: Mapping[str, Json]) -> list[Problem]:
    """Check that the node selects one executor, and has the fields for it."""
    kinds = selected_executors(raw)
    if not kinds and raw.get("agent") is not None:
        return [Problem(("agent",), _AGENT_WITHOUT_ROLE)]
    if not kinds:
        return [Problem((), "say who does it: 'role' with a 'task' for an agent, or 'run' for a command.")]
    kind = kinds[0]
    selector = EXECUTORS[kind].field
    if len(kinds) > 1:
        other = EXECUTORS[kinds[1]].field
        return [Problem((other,), f"a node has '{selector}' or '{other}', not both. Make it two nodes.")]
    problems = []
    for name in ("model", "thinking"):
        if raw.get("agent") is not None and raw.get(name) is not None:
            problems.append(Problem((name,), _AGENT_CHOOSES.format(name)))
    for name in EXECUTORS[kind].unused_fields:
        if raw.get(name) is not None:
            problems.append(Problem((name,), f"a node with '{selector}' has no use for it. Remove it."))
    for name, authored in authored_fields(NodeSpec).items():
        if authored.only_for and kind not in authored.only_for and raw.get(name) is not None:
            allowed = " and ".join(_plural(each) for each in authored.only_for)
            problems.append(
                Problem((name,), f"this is for {allowed}, not a node with '{selector}'. Remove it.")
            )
        if kind in authored.required_for and _is_blank(raw.get(name)):
            problems.append(Problem((), authored.required_for[kind]))
    return problems


def _plural(kind: str) -> str:
    return "'ask' nodes" if kind == "ask" else f"{kind}s"


def _is_blank(value: Json) -> bool:
    return value is None or (isinstance(value, str) and not value.strip())
