"""The parts of a role's tools that depend on the project: a bare `mcp`, and `isolation`."""

from flowboard.config.loaded import Config
from flowboard.config.roles.role_file import RoleFile
from flowboard.config.roles.role_tools import ALL_SERVERS, toolset
from flowboard.domain.graph.spec import SUPERVISOR
from flowboard.domain.rules.capabilities import CHANGING_TOOLS, WEB_TOOLS
from flowboard.domain.snapshot import FrozenRole


def with_granted_tools(config: Config, file: RoleFile, role: FrozenRole) -> FrozenRole:
    role = role.model_copy(update={"notes": file.notes})
    if ALL_SERVERS in role.tools:
        role = _with_servers(config, file, role)
    if not any(tool in CHANGING_TOOLS for tool in role.tools):
        return role
    if not _is_isolated_as_asked(config, file):
        note = "it only reads: its isolation can be given only as `worktree`, in a git repository."
        tools = tuple(tool for tool in role.tools if tool not in CHANGING_TOOLS)
        ask = tuple(tool for tool in role.ask_tools if tool in tools)
        return role.model_copy(update={"tools": tools, "ask_tools": ask, "notes": (*role.notes, note)})
    if any(tool in WEB_TOOLS for tool in role.tools):
        note = "it has web tools, so it gets write, edit and bash only with --no-web or in a node's `tools`."
        return role.model_copy(update={"notes": (*role.notes, note)})
    return role


def _is_isolated_as_asked(config: Config, file: RoleFile) -> bool:
    asked = str(file.fields.raw("isolation")).lower()
    if asked == "worktree":
        return any((folder / ".git").exists() for folder in config.paths.upwards)
    return asked in ("none", "false", "off")


def _with_servers(config: Config, file: RoleFile, role: FrozenRole) -> FrozenRole:
    """The role's rules are applied again, since they can name a server."""
    usable = [f"mcp:{name}" for name in config.servers.usable]
    found = toolset(
        file.fields, supervises=role.name == SUPERVISOR, lenient=file.source == "claude", servers=usable
    )
    named = {config.servers.canonical_name(tool.removeprefix("mcp:")) for tool in role.tools if ":" in tool}
    unnamed = [tool for tool in usable if tool in found.tools and tool.removeprefix("mcp:") not in named]
    notes = [f"'mcp' stands for {', '.join(tool for tool in usable if tool in found.tools) or 'no server'}."]
    notes += [f"'mcp' leaves out '{name}': {why}" for name, why in config.servers.refused.items()]
    return role.model_copy(
        update={
            "tools": tuple(found.tools),
            "ask_tools": tuple(found.ask),
            "unnamed_servers": tuple(unnamed),
            "problems": tuple(dict.fromkeys([*role.problems, *found.problems, *config.servers.errors])),
            "notes": (*role.notes, *notes),
        }
    )
