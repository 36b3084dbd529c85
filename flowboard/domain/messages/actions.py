"""The next action of a message, and its command line, board key and supervisor tool."""

import shlex
from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True)
class NextAction:
    """A dataclass, so that `flowboard status` can word one without importing pydantic."""

    command: str  # the `type` of a command, or fork, waive, show, export or end_round
    run: str
    node: str | None = None
    args: dict[str, Any] = field(default_factory=dict)
    missing: tuple[str, ...] = ()  # the arguments that whoever takes the action must choose

    def as_json(self) -> dict[str, Any]:
        return vars(self) | {"args": dict(self.args), "missing": list(self.missing)}


KEYS = {
    "resume": "r",
    "retry": "t",
    "retry_failed": "T",
    "cancel": "c",
    "undo": "u",
    "set_check": "C",
    "fork": "F",
    "continue": ">",
}
TOOLS = {
    "ask": "ask_user",
    "retry": "retry",
    "show": "get_result",
    "cancel": "cancel_node",
    "add_nodes": "add_nodes",
    "end_round": "end_round",
}
_SUBCOMMANDS = {
    "approve_plan": "approve",
    "add_nodes": "add",
    "retry_failed": "retry",
    "set_check": "set-check",
}
_PLACEHOLDERS = {
    "node": "NODE",
    "nodes": "YAML",
    "text": '"TEXT"',
    "check": "CHECK",
    "reason": '"REASON"',
    "feedback": '--feedback "TEXT"',
    "keep": "--keep 1,2",
    "command": '"COMMAND"',
    "setup": '--setup "COMMAND"',
}


def command_line(action: NextAction) -> str:
    """The action as a shell command. Values are quoted, and each missing argument has a placeholder."""
    parts = ["flowboard", _SUBCOMMANDS.get(action.command, action.command), action.run]
    if action.node is not None:
        parts.append(action.node)
    if action.command == "retry_failed":
        parts.append("--failed")
    for name, value in action.args.items():
        if name != "text":
            parts.append("--" + name.replace("_", "-"))
        if value is not True:  # a flag takes no value
            parts.append(f"{value:.15g}" if isinstance(value, float) else str(value))
    placeholders = [_PLACEHOLDERS.get(name, name.upper()) for name in action.missing]
    return " ".join([shlex.join(parts), *placeholders])
