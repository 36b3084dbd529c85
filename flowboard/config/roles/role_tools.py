"""A role's tools. Every restriction in its file is enforced, or else the role is refused."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field

from flowboard.config.parsing.front_matter import folded
from flowboard.config.roles.role_fields import RoleFields, is_unknown_restriction
from flowboard.domain.errors import suggest
from flowboard.domain.rules.capabilities import (
    CHANGING_TOOLS,
    READ_TOOLS,
    SUPERVISOR_TOOLS,
    TOOLS,
    WRITE_TOOLS,
)
from flowboard.domain.validation import did_you_mean
from flowboard.domain.value import Json

ALL_SERVERS = "mcp"  # stands for the servers until a run knows which there are
DEFAULT_TOOLS = ("read", "grep", "find", "ls", "write", "edit", "bash")
_NAMES = {folded(tool): tool for tool in TOOLS} | {
    "glob": "find",
    "list": "ls",
    "multiedit": "edit",
    "shell": "bash",
    "webfetch": "fetch_content",
}
# flowboard provides these itself, or does not need them because it does the delegating and the planning.
_NOT_NEEDED = re.compile(
    r"subagent.*|intercom.*|contactsupervisor|submitresult|task|agent|todo(read|write)|getsearchcontent"
)
# Claude Code's tools that have no counterpart here.
_LACKING = re.compile(
    r"notebook(read|edit)|bashoutput|kill(shell|bash)|powershell|monitor|skill|slashcommand|toolsearch"
    r"|askuserquestion|sendmessage|(enter|exit)(planmode|worktree)|task(create|get|update|list|output|stop)"
    r"|cron(create|delete|list)|(list|read)mcpresources?(tool)?"
)
# Claude Code applies a rule on paths, such as `Read(./secrets/**)`, to every tool that could reach them.
_SAME_PATHS = dict.fromkeys(WRITE_TOOLS, WRITE_TOOLS) | {"read": READ_TOOLS}
_NARROW_MODES = ("plan", "dontask")
_OTHER_MODES = ("", "default", "manual", "acceptedits", "auto", "bypasspermissions")
_GIT_READING = re.compile(r"git (diff|log|show|status|blame)\b[^;&|]*")


@dataclass
class Toolset:
    tools: list[str] = field(default_factory=list)
    ask: list[str] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    unknown: list[str] = field(default_factory=list)
    git_from_bash: bool = False  # `git` stands in for `Bash(git diff:*)`, so rules for `bash` cover it


def tool_name(written: str) -> str | None:
    """flowboard's name for a tool that is written without a scope."""
    if written.lower() in (ALL_SERVERS, "mcp:*", "mcp__*"):
        return ALL_SERVERS
    if written.lower().startswith(("mcp:", "mcp__")):
        rest = written[4:] if written[3] == ":" else written[5:].replace("__", "/", 1)
        return f"mcp:{rest.removesuffix('/*')}"
    return _NAMES.get(folded(written))


def toolset(
    fields: RoleFields,
    *,
    supervises: bool = False,
    lenient: bool = False,
    servers: Sequence[str] = (ALL_SERVERS,),
) -> Toolset:
    """`servers` are the tools that a bare `mcp` stands for. `lenient` leaves out unknown tools."""
    found = Toolset()
    switches = fields.raw("tools") if isinstance(fields.raw("tools"), dict) else None
    if switches is not None:
        _switch(fields, switches, found)
    else:
        for written in fields.names("tools") if "tools" in fields else DEFAULT_TOOLS:
            if not (supervises and written in SUPERVISOR_TOOLS):
                _grant(written, found)
    _report_unknown(found, lenient=lenient and bool(found.tools))
    expanded = (servers if tool == ALL_SERVERS else [tool] for tool in found.tools)
    found.tools = list(dict.fromkeys(tool for tools in expanded for tool in tools))
    for written in _exclusions(fields, switches):
        _exclude(written, found)
    implied = _implied_exclusions(fields, found)
    found.tools = [tool for tool in found.tools if tool.partition(":")[0] not in implied]
    _apply_permissions(fields, found)
    for key in filter(is_unknown_restriction, fields.written):
        found.problems.append(
            str(fields.error(key, "flowboard cannot enforce this. Use tools or excludeTools."))
        )
    return found


def declared_tools(fields: RoleFields) -> list[str]:
    """The tools in `tools` alone, for a checklist. An entry that grants nothing is kept as written."""
    if "tools" not in fields or isinstance(fields.raw("tools"), dict):
        return toolset(
            RoleFields({key: each for key, each in fields.written.items() if key == "tools"})
        ).tools
    declared = []
    for written in fields.names("tools"):
        found = Toolset()
        _grant(written, found)
        declared += found.tools or [written]
    return list(dict.fromkeys(declared))


def _grant(written: str, found: Toolset) -> None:
    base, scoped, scope = (part.strip() for part in written.partition("("))
    name = tool_name(base)
    if written in ("*", "all"):
        found.tools += DEFAULT_TOOLS
    elif name and (not scoped or scope == "*)"):
        found.tools.append(name)
    elif name == "bash" and _GIT_READING.fullmatch(scope):
        found.tools.append("git")
        found.git_from_bash = True
    elif name:
        found.notes.append(f"'{written}' is left out, because a tool cannot be given in part.")
    elif _LACKING.fullmatch(folded(base)):
        found.notes.append(f"'{written}' is left out, because flowboard has no such tool.")
    elif "/" in base or base.endswith((".ts", ".js")):
        found.problems.append(f"the tool '{written}' is a Pi extension, which flowboard cannot run.")
    elif written != "none" and not _NOT_NEEDED.fullmatch(folded(base)):
        found.unknown.append(written)


def _report_unknown(found: Toolset, *, lenient: bool) -> None:
    for written in found.unknown:
        if lenient:
            found.notes.append(f"'{written}' is left out, because flowboard has no such tool.")
        else:
            found.problems.append(f"there is no tool '{written}'.{suggest(written, TOOLS)}")


def _switch(fields: RoleFields, switches: dict[str, Json], found: Toolset) -> None:
    """`tools: {write: false}` changes the usual set."""
    if not all(isinstance(on, bool) for on in switches.values()):
        raise fields.error("tools", "should be a list of names, or a map of names to true and false.")
    if switches.get("*", True):
        found.tools += DEFAULT_TOOLS
    for written, on in switches.items():
        if on:
            _grant(written, found)


def _exclusions(fields: RoleFields, switches: dict[str, Json] | None) -> list[str]:
    """Spaces separate names too: `Write Edit` must not pass as one tool that does not exist."""
    entries = fields.names("excludeTools")
    names = [name for entry in entries for name in re.findall(r"[^\s(]++(?:\s*+\([^)]*+\)?)?", entry)]
    return [*(name for name, on in (switches or {}).items() if not on and name != "*"), *names]


def _implied_exclusions(fields: RoleFields, found: Toolset) -> tuple[str, ...]:
    mode = folded(fields.text("permissionMode") or "")
    if mode not in (*_NARROW_MODES, *_OTHER_MODES):
        found.problems.append(str(fields.error("permissionMode", "flowboard cannot enforce this mode.")))
    if mode == "dontask":
        found.notes.append("it only reads: dontAsk denies what Claude Code's own settings have not allowed.")
    if fields.flag("readonly") or mode in _NARROW_MODES:
        return (*CHANGING_TOOLS, ALL_SERVERS)
    return WRITE_TOOLS if fields.text("acceptanceRole") == "read-only" else ()


def _covered(written: str, found: Toolset) -> list[str]:
    """The tools that a rule covers. A rule on part of a tool, such as `Bash(rm:*)`, covers all of it."""
    base, scoped, _ = (part.strip() for part in written.partition("("))
    name = tool_name(base) or base
    if name in ("*", "all"):
        return list(found.tools)
    if name == ALL_SERVERS:
        return [tool for tool in found.tools if tool.startswith(ALL_SERVERS)]
    if scoped and name in _SAME_PATHS:
        found.notes.append(f"the rule for '{written}' covers all of {', '.join(_SAME_PATHS[name])}.")
        return [tool for tool in found.tools if tool in _SAME_PATHS[name]]
    if name == "bash" and found.git_from_bash and (not scoped or re.search(r"\(\s*(git|\*)", written)):
        return [tool for tool in found.tools if tool in ("bash", "git")]
    whole_server = name.startswith("mcp:") and "/" in name and _path(name)[:1] in map(_path, found.tools)
    if "*" in name or whole_server:
        found.problems.append(f"the rule for '{written}' cannot be enforced. List the tools one by one.")
    elif not _is_tool(base) and (hint := did_you_mean(base, found.tools)):
        found.problems.append(f"the rule for '{written}' names no tool.{hint}")
    elif not _is_tool(base):
        found.notes.append(f"the rule for '{written}' has no effect, because flowboard has no such tool.")
    return [tool for tool in found.tools if _path(tool)[: len(_path(name))] == _path(name)]


def _path(tool: str) -> list[str]:
    """An MCP tool's server and name, in which case and punctuation make no difference."""
    return re.sub(r"[^\w/]", "_", tool.lower()).split("/", 1)


def _exclude(written: str, found: Toolset) -> None:
    for tool in _covered(written, found):
        found.tools.remove(tool)


def _apply_permissions(fields: RoleFields, found: Toolset) -> None:
    rules = fields.raw("permission") or {}
    rules = rules if isinstance(rules, dict) else {"*": rules}
    verdicts: dict[str, str] = {}
    for written, rule in sorted(rules.items(), key=lambda rule: rule[0] != "*"):
        if rule not in ("allow", "ask", "deny"):
            message = f"the rule for '{written}' is not supported: only allow, ask or deny of a whole tool."
            found.problems.append(str(fields.error("permission", message)))
        elif "(" in written or (rule != "allow" and written != "*" and not _is_tool(written)):
            found.problems.append(
                str(fields.error("permission", f"the rule for '{written}' is not supported."))
            )
        else:
            verdicts |= dict.fromkeys(_covered(written, found), str(rule))
    found.tools = [tool for tool in found.tools if verdicts.get(tool) != "deny"]
    found.ask = [tool for tool in found.tools if verdicts.get(tool) == "ask"]


def _is_tool(written: str) -> bool:
    word = folded(written)
    return bool(tool_name(written) or _NOT_NEEDED.fullmatch(word) or _LACKING.fullmatch(word))
