"""A role's tools. Every restriction in its file is enforced, or else the role is refused."""

import re
from dataclasses import dataclass, field

from flowboard.config.parsing.front_matter import folded
from flowboard.config.roles.role_fields import RoleFields, is_unknown_restriction
from flowboard.domain.errors import suggest
from flowboard.domain.rules.capabilities import CHANGING_TOOLS, SUPERVISOR_TOOLS, TOOLS, WRITE_TOOLS
from flowboard.domain.validation import did_you_mean
from flowboard.domain.value import Json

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
_GIT_READING = re.compile(r"git (diff|log|show|status|blame)\b[^;&|]*")


@dataclass
class Toolset:
    tools: list[str] = field(default_factory=list)
    ask: list[str] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def tool_name(written: str) -> str | None:
    """flowboard's name for a tool that is written without a scope."""
    if written.lower().startswith(("mcp:", "mcp__")):
        rest = written[4:] if written[3] == ":" else written[5:].replace("__", "/", 1)
        return f"mcp:{rest.removesuffix('/*')}"
    return _NAMES.get(folded(written))


def toolset(fields: RoleFields, *, supervises: bool = False) -> Toolset:
    found = Toolset()
    switches = fields.raw("tools") if isinstance(fields.raw("tools"), dict) else None
    if switches is not None:
        _switch(fields, switches, found)
    else:
        for written in fields.names("tools") if "tools" in fields else DEFAULT_TOOLS:
            if not (supervises and written in SUPERVISOR_TOOLS):
                _grant(written, found)
    found.tools = list(dict.fromkeys(found.tools))
    for written in (*fields.names("excludeTools"), *_implied_exclusions(fields)):
        _exclude(written, found)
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
    elif name:
        found.notes.append(f"'{written}' is left out, because a tool cannot be given in part.")
    elif "/" in base or base.endswith((".ts", ".js")):
        found.problems.append(f"the tool '{written}' is a Pi extension, which flowboard cannot run.")
    elif written != "none" and not _NOT_NEEDED.fullmatch(folded(base)):
        found.problems.append(f"there is no tool '{written}'.{suggest(written, TOOLS)}")


def _switch(fields: RoleFields, switches: dict[str, Json], found: Toolset) -> None:
    """`tools: {write: false}` changes the usual set."""
    if not all(isinstance(on, bool) for on in switches.values()):
        raise fields.error("tools", "should be a list of names, or a map of names to true and false.")
    found.tools += DEFAULT_TOOLS
    for written, on in sorted(switches.items(), key=lambda switch: switch[0] != "*"):
        if on:
            _grant(written, found)
        else:
            _exclude(written, found)


def _implied_exclusions(fields: RoleFields) -> tuple[str, ...]:
    if fields.flag("readonly") or fields.text("permissionMode") == "plan":
        return (*CHANGING_TOOLS, "mcp:*")
    return WRITE_TOOLS if fields.text("acceptanceRole") == "read-only" else ()


def _covered(written: str, found: Toolset) -> list[str]:
    """The tools that a rule covers. A rule on part of a tool, such as `Bash(rm:*)`, covers all of it."""
    base = written.partition("(")[0].strip()
    name = tool_name(base) or base
    if name in ("*", "mcp:*"):
        return [tool for tool in found.tools if tool.startswith(name[:-1])]
    whole_server = name.startswith("mcp:") and "/" in name and _path(name)[:1] in map(_path, found.tools)
    if "*" in name or whole_server:
        found.problems.append(f"the rule for '{written}' cannot be enforced. List the tools one by one.")
    elif not _is_tool(base) and (hint := did_you_mean(base, found.tools)):
        found.problems.append(f"the rule for '{written}' names no tool.{hint}")
    return [tool for tool in found.tools if _path(tool)[: len(_path(name))] == _path(name)]


def _path(tool: str) -> list[str]:
    """An MCP tool's server and name, in which `-` and `_` are the same."""
    return tool.replace("-", "_").split("/", 1)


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
    return bool(tool_name(written) or _NOT_NEEDED.fullmatch(folded(written)))
