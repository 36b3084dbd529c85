"""A call of one of the agent's own tools, merged from all that the agent has said about it."""

import json
import re
import shlex
from collections.abc import Collection

from flowboard.domain.result import as_text
from flowboard.domain.value import Json
from flowboard.worker.outside.tool_server import SERVER_NAME
from flowboard.worker.outside.wire import fields, objects, string

CHANGING_KINDS = ("edit", "delete", "move")
_PATH_FIELDS = ("file_path", "filePath", "filepath", "notebook_path", "path")
# How agents name a tool of our server. Gemini does so only in the call's id.
_OUR_NAME = re.compile(rf"(?:mcp__)?{SERVER_NAME}(?:__|[_./])([\w-]+)")
_OUR_ID = re.compile(rf"mcp_{SERVER_NAME}_(\w+?)__")
_EXIT_CODE = re.compile(r"Exit code (\d{1,3})\b")  # how Claude Code begins the output of a failed command


class AgentCall:
    def __init__(self, transcript_id: str) -> None:
        self.transcript_id = transcript_id
        self.refusal: str | None = None  # why its permission was not given
        self.allowed = False
        self._said: dict[str, Json] = {}
        self._meta: dict[str, Json] = {}
        self._terminal = ""

    def merge(self, update: dict[str, Json], room: int) -> None:
        """An update has only what changed, and a blank says nothing."""
        self._said |= {name: value for name, value in update.items() if value not in (None, "", [], {})}
        meta = fields(update, "_meta")
        self._meta |= meta
        for name in ("terminal_output", "terminal_output_delta"):
            self._terminal += string(fields(meta, name).get("data"))[: max(0, room - len(self._terminal))]

    def forget_output(self) -> None:
        self._terminal = ""
        for name in ("content", "rawOutput"):
            self._said.pop(name, None)

    @property
    def kind(self) -> str:
        if self._meta.get("is_mcp_tool_call"):  # Codex calls these `execute`, but no grant covers them
            return "other"
        return string(self._said.get("kind")) or "other"

    @property
    def title(self) -> str:
        return string(self._said.get("title"))

    @property
    def input(self) -> dict[str, Json]:
        return fields(self._said, "rawInput")

    @property
    def under_way(self) -> bool:
        """Until then, its input may still be arriving."""
        return self.allowed or bool(self.command) or self._said.get("status") == "in_progress"

    @property
    def finished(self) -> bool:
        return self._said.get("status") in ("completed", "failed")

    @property
    def failed(self) -> bool:
        return self._said.get("status") == "failed"

    @property
    def command(self) -> str:
        given = self.input.get("command")
        return shlex.join(map(str, given)) if isinstance(given, list) else string(given)

    @property
    def paths(self) -> list[str]:
        places = [*objects(self._said.get("locations")), *objects(self._said.get("content"))]
        named = [*(each.get("path") for each in places), *map(self.input.get, _PATH_FIELDS)]
        return list(dict.fromkeys(filter(None, map(string, named))))

    @property
    def arguments(self) -> dict[str, Json]:
        """What it is about, for the transcript and for the person who is asked."""
        if self.command:
            return {"command": self.command} | {k: v for k, v in self.input.items() if k != "command"}
        if not self.input and self.paths:
            return {"title": self.title, "paths": ", ".join(self.paths)}
        return {"title": self.title} | self.input

    @property
    def identity(self) -> str:
        """The same if the agent makes the call again, in other words."""
        if self.kind == "execute" and self.command:
            return json.dumps([self.kind, self.command])
        return json.dumps([self.kind, self.paths, self.input or self.title], sort_keys=True)

    @property
    def output(self) -> str:
        parts = [self._terminal]
        for each in objects(self._said.get("content")):
            if each.get("type") == "diff":
                parts.append(f"Changed {string(each.get('path'))}")
            else:
                parts.append(string(fields(each, "content").get("text")))
        raw = self._said.get("rawOutput")
        return "\n".join(filter(None, parts)) or ("" if raw is None else as_text(raw))

    @property
    def exit_code(self) -> str:
        raw = fields(self._said, "rawOutput")
        stated = (
            raw.get("exit_code"),
            fields(raw, "metadata").get("exit"),
            fields(self._meta, "terminal_exit").get("exit_code"),
        )
        for code in stated:
            if type(code) is int:
                return str(code)
        if not self.failed:
            return "not reported"
        match = _EXIT_CODE.match(string(self._said.get("rawOutput")))
        return match[1] if match else "not reported, failed"

    def is_one_of(self, our_tools: Collection[str]) -> bool:
        """Whether this is the agent's report of a call to flowboard's server."""
        if self._meta.get("is_mcp_tool_call"):  # Codex
            return string(self.input.get("server")) == SERVER_NAME
        if self.command or self.kind in ("execute", *CHANGING_KINDS):  # their titles are the model's words
            return False
        name = string(fields(self._meta, "claudeCode").get("toolName")) or self.title
        match = _OUR_NAME.fullmatch(name) or _OUR_ID.match(string(self._said.get("toolCallId")))
        return match is not None and match[1] in our_tools
