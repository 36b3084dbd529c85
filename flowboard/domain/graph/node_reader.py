"""A node as people and the supervisor write it, with its shorthands. Admission checks what it means."""

import re
from collections.abc import Callable, Mapping
from functools import partial
from typing import Literal, get_args

from flowboard.domain.graph.ids import id_problem, items_of, slug
from flowboard.domain.graph.output_schema import schema_of
from flowboard.domain.graph.spec import Check, Item, ItemsFrom, Kind, Limits, NodeSpec, Settled, When
from flowboard.domain.graph.validation import (
    Fault,
    ShapeError,
    built,
    choice_of,
    fields_of,
    names_of,
    number_of,
    numbers_of,
    shown,
    text_of,
)
from flowboard.domain.models.model import Thinking
from flowboard.domain.value import Json

__all__ = ["ShapeError", "items_from", "items_of", "listed_items", "parse_node"]

MAX_ITEMS = 100_000
Items = tuple[Item, ...] | ItemsFrom
Policy = Literal["auto", "human", "pick", "supervisor"]

_DOERS = ("role", "run", "step")
_AGENT_ONLY = ("model", "thinking", "tools", "skills")
_MEANT = {
    **dict.fromkeys(("depends_on", "dependsOn", "depends", "deps", "after", "requires"), "needs"),
    **dict.fromkeys(("prompt", "instructions", "objective"), "task"),
    **dict.fromkeys(("command", "cmd", "shell", "script"), "run"),
    **dict.fromkeys(("retries", "retry"), "attempts"),
    **dict.fromkeys(("matrix", "items"), "for_each"),
    "agent": "role",
    "name": "label",
    "if": "when",
    "timeout": "limits: {minutes: N}",
}
_RESULT_PART = re.compile(r"(.+?)(?:\.((?:output|findings|gaps|conflicts)(?:\..+)?))?")
_NODE_PLACEHOLDER = re.compile(r"\{\{\s*nodes\.([^{}\s]+)\s*\}\}")


def items_from(text: str) -> ItemsFrom | None:
    """Read `scan`, `scan.output.files` or `{{ nodes.scan.output.files }}`."""
    placeholder = _NODE_PLACEHOLDER.fullmatch(text)
    parts = _RESULT_PART.fullmatch(placeholder[1] if placeholder else text)
    if parts is None or id_problem(parts[1]):
        return None
    return ItemsFrom(node=parts[1], path=parts[2] or "output")


def listed_items(values: list[Json]) -> tuple[Item, ...]:
    if len(values) > MAX_ITEMS:
        raise ShapeError((), f"{len(values):,} items are over the limit of {MAX_ITEMS:,}. Split the list.")
    return items_of(values)


def _node_source(text: str) -> Items:
    if source := items_from(text):
        return source
    raise ShapeError((), f"{shown(text)} names no node. Give a list, or NODE.output.FIELD.")


def _for_each(value: Json, source: Callable[[str], Items]) -> Items:
    if isinstance(value, list | tuple):
        return listed_items(list(value))
    if isinstance(value, Mapping):
        return built(ItemsFrom, *fields_of(value, {"node": text_of, "path": text_of}))
    return source(text_of(value).strip())


def _id(value: Json) -> str:
    text = text_of(value)
    if problem := id_problem(text):
        raise ShapeError((), f"{shown(text)} will not do: {problem}. Try '{slug(text) or 'first'}'.")
    return text


def _statuses(value: Json) -> tuple[str, ...]:
    names = names_of(value) or ("",)
    return tuple(choice_of(name, get_args(Settled)) for name in names)


def _when(value: Json) -> When:
    if not isinstance(value, Mapping):
        raise ShapeError((), f"expected a map such as {{node: tests, status: failed}}, not {shown(value)}.")
    return built(When, *fields_of(value, {"node": text_of, "status": _statuses, "findings": lambda raw: raw}))


def _command(value: Json) -> str:
    if not (command := text_of(value)).strip():
        raise ShapeError((), "the command is empty.")
    if "\0" in command:
        raise ShapeError((), "a command cannot hold a NUL character.")
    return command


def _accept(value: Json) -> str | Check:
    if not isinstance(value, Mapping):
        return choice_of(value, get_args(Policy))
    then = partial(choice_of, choices=("human", "supervisor"))
    return built(Check, *fields_of(value, {"run": _command, "then": then}))


_READERS: dict[str, Callable[[Json], Json]] = {
    "id": _id,
    **dict.fromkeys(("label", "group", "role", "step", "task", "model", "replaces"), text_of),
    **dict.fromkeys(("needs", "tools", "skills", "resolves"), names_of),
    "kind": partial(choice_of, choices=get_args(Kind)),
    "run": _command,
    "when": _when,
    "accept": _accept,
    "thinking": lambda value: choice_of("off" if value is False else value, get_args(Thinking)),
    "attempts": number_of,
    "limits": partial(numbers_of, Limits),
    "output_schema": schema_of,
}


def _work_faults(raw: Mapping[str, Json]) -> list[Fault]:
    doers = [key for key in _DOERS if raw.get(key) is not None]
    if not doers:
        return [Fault((), "say who does it: 'role' with a 'task' for an agent, or 'run' for a command.")]
    if len(doers) > 1:
        return [Fault((doers[1],), f"a node has '{doers[0]}' or '{doers[1]}', not both. Make it two nodes.")]
    if doers != ["role"]:
        given = (key for key in _AGENT_ONLY if raw.get(key) is not None)
        return [Fault((key,), f"this is for agents, and a node with '{doers[0]}' is none.") for key in given]
    task = raw.get("task")
    if task is None or (isinstance(task, str) and not task.strip()):
        return [Fault((), "an agent needs a 'task' that says what to do.")]
    return []


def parse_node(
    raw: Mapping[str, Json], *, accept: Policy = "auto", source: Callable[[str], Items] = _node_source
) -> NodeSpec:
    """`source` finds the items of a `for_each` that is text. Only a graph file's may name files."""
    if not isinstance(raw, Mapping):
        raise ShapeError((), f"a node is a map with an 'id', not {shown(raw)}.")
    readers = _READERS | {"for_each": partial(_for_each, source=source)}
    fields, faults = fields_of(raw, readers, _MEANT)
    if "tools" in raw and raw["tools"] is None:
        faults.append(Fault(("tools",), "write [] for no tools, or leave the key out for the role's own."))
    if all(key in readers for key in raw):  # or else a mistyped key would be reported twice
        faults += _work_faults(raw)
    return built(NodeSpec, {"accept": accept, **fields}, faults)
