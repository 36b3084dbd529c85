"""Which tools a node gets: the run's ceiling, its role and the node itself can each only narrow them."""

from flowboard.domain.errors import InputError, suggest
from flowboard.domain.graph.spec import NodeSpec
from flowboard.domain.settings import Settings
from flowboard.domain.snapshot import FrozenRole

READ_TOOLS = ("read", "grep", "find", "ls", "git", "search_sources")
WRITE_TOOLS = ("write", "edit")
WEB_TOOLS = ("web_search", "fetch_content")
CHANGING_TOOLS = (*WRITE_TOOLS, "bash")
TOOLS = (*READ_TOOLS, *CHANGING_TOOLS, *WEB_TOOLS)
CONTACT_TOOL = "contact_supervisor"
END_ROUND = "end_round"
SUPERVISOR_TOOLS = (
    "add_nodes",
    "accept",
    "reject",
    "retry",
    "cancel_node",
    "get_result",
    "record_decision",
    "reply",
    "ask_user",
    "complete",
    END_ROUND,
)
STEPS = ("merge-findings", "index-sources", "extract-passages", "compose-extracts")


def _missing_permission(tool: str, settings: Settings) -> str | None:
    """The kind of run that this tool needs, if this run is not one."""
    if tool in WRITE_TOOLS and "write" not in settings.allow:
        return "a run started with --allow write"
    if tool == "bash" and "shell" not in settings.allow:
        return "a run started with --allow shell"
    if tool in WEB_TOOLS and not settings.web:
        return "a run started without --no-web"
    if tool == "search_sources" and not settings.sources:
        return "a run started with --sources"
    return None


def _offered(tool: str, role: FrozenRole) -> bool:
    return tool in role.tools or (tool.startswith("mcp:") and tool.partition("/")[0] in role.tools)


def tools_of(spec: NodeSpec, role: FrozenRole, settings: Settings, *, by_person: bool) -> tuple[str, ...]:
    """A tool that the node names and cannot have is an error; one that only its role names is left out."""
    for tool in spec.tools or ():
        if not _offered(tool, role):
            hint = suggest(tool, role.tools) or " It has no tools."
            raise InputError(f"the role '{role.name}' has no tool '{tool}', and a node cannot add one.{hint}")
        if missing := _missing_permission(tool, settings):
            raise InputError(f"the tool '{tool}' needs {missing}.")
    wanted = role.tools if spec.tools is None else spec.tools
    tools = [tool for tool in wanted if not _missing_permission(tool, settings)]
    # A web page can carry instructions, so only a person may give its reader tools that change things.
    if any(tool in WEB_TOOLS for tool in tools) and not (by_person and spec.tools):
        tools = [tool for tool in tools if tool not in CHANGING_TOOLS]
    return tuple(tools)
