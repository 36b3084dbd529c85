"""The registry of executors: the kinds of node, by what does their work.

A new kind is an entry here, the field of `NodeSpec` and `Contract` that describes its work, and a module of
the same name in `worker/executors` with a `run` function.
`ask` has neither: `rules/gates.py` does its work.
"""

from collections.abc import Mapping
from typing import Literal, NamedTuple

ExecutorKind = Literal["agent", "command", "step", "ask"]


class Executor(NamedTuple):
    field: str  # the key that selects it in a graph file
    uses_model: bool = False  # it has a role and a conversation, and reads messages
    runs_shell: bool = False  # its text is a command line, and its output is what that printed
    restartable: bool = True  # if it is interrupted, it may start again without a person's word
    default_attempts: int = 1
    retried_failures: tuple[str, ...] = ()  # besides those that are retried for every node
    unused_fields: tuple[str, ...] = ()  # that other nodes may have, and that would have no effect here


EXECUTORS: dict[ExecutorKind, Executor] = {
    "agent": Executor("role", uses_model=True, default_attempts=3),
    "command": Executor("run", runs_shell=True, restartable=False, retried_failures=("exit_code", "timeout")),
    "step": Executor("step"),
    "ask": Executor("ask", unused_fields=("task", "kind", "accept", "attempts", "limits", "output_schema")),
}


def selected_executors(fields: Mapping[str, object]) -> list[ExecutorKind]:
    """The kinds whose key is set among a node's fields. A valid node selects exactly one."""
    return [kind for kind, executor in EXECUTORS.items() if fields.get(executor.field) is not None]
