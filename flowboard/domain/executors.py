"""The registry of executors: the kinds of node, by what does their work.

A new kind is an entry here, the field of `NodeSpec` and `Contract` that describes its work, and a module of
the same name in `worker/executors` with a `run` function.
`ask` and `graph` have neither: `rules/gates.py` and `subgraphs/` do their work.
"""

from collections.abc import Mapping
from typing import Literal, NamedTuple

ExecutorKind = Literal["agent", "command", "step", "ask", "graph"]


class Executor(NamedTuple):
    field: str  # the key that selects it in a graph file
    uses_model: bool = False  # it has a role and a conversation, and reads messages
    runs_shell: bool = False  # its text is a command line, and its output is what that printed
    restartable: bool = True  # if it is interrupted, it may start again without a person's word
    default_attempts: int = 1
    retried_failures: tuple[str, ...] = ()  # besides those that are retried for every node
    unused_fields: tuple[str, ...] = ()  # that other nodes may have, and that would have no effect here
    other_field: str | None = None  # a second key that selects it


EXECUTORS: dict[ExecutorKind, Executor] = {
    "agent": Executor("role", uses_model=True, default_attempts=3),
    "command": Executor("run", runs_shell=True, restartable=False, retried_failures=("exit_code", "timeout")),
    "step": Executor("step"),
    "ask": Executor("ask", unused_fields=("task", "kind", "accept", "attempts", "limits", "output_schema")),
    "graph": Executor(
        "use",
        other_field="nodes",
        unused_fields=("task", "kind", "accept", "attempts", "limits", "output_schema", "resolves"),
    ),
}


def selected_executors(fields: Mapping[str, object]) -> list[ExecutorKind]:
    """The kinds whose key is set among a node's fields. A valid node selects exactly one."""
    return [kind for kind in EXECUTORS if selector(kind, fields)]


def selector(kind: ExecutorKind, fields: Mapping[str, object]) -> str | None:
    """The key among a node's fields that selects this kind."""
    keys = (EXECUTORS[kind].field, EXECUTORS[kind].other_field)
    return next((key for key in keys if key and fields.get(key) is not None), None)
