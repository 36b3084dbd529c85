"""What a node's grants say about a call that its agent asks permission for."""

from typing import Literal, NamedTuple

from flowboard.domain.job import Contract
from flowboard.domain.outside_agent import OutsideAgent
from flowboard.domain.rules.capabilities import CHANGING_TOOLS, WEB_TOOLS, WRITE_TOOLS
from flowboard.worker.context import Context, ToolError
from flowboard.worker.outside.calls import CHANGING_KINDS, AgentCall
from flowboard.worker.tools.access import Access


class Ruling(NamedTuple):
    action: Literal["allow", "deny", "ask"]
    reason: str = ""


_ALLOW = Ruling("allow")
_ROLE_ASKS = Ruling("ask", "its role wants such calls approved.")


def may_write(contract: Contract) -> bool:
    return any(tool in contract.tools for tool in WRITE_TOOLS)


def mode_for(contract: Contract, agent: OutsideAgent) -> str | None:
    is_watched = any(tool in contract.ask_tools for tool in CHANGING_TOOLS)
    if agent.working_mode and may_write(contract) and "bash" in contract.tools and not is_watched:
        return agent.working_mode
    return agent.mode


def ruling_for(context: Context, call: AgentCall) -> Ruling:
    """Blocking: it resolves paths."""
    if call.kind == "think":
        return _ALLOW
    if call.kind == "switch_mode":
        return Ruling("deny", "flowboard sets the mode.")
    if call.kind == "execute":
        return _for_command(context)
    if call.kind == "fetch":
        return _for_fetch(context)
    try:
        if call.kind in CHANGING_KINDS:
            return _for_change(context, call)
        if call.kind in ("read", "search"):
            return _for_reading(context, call)
    except (ToolError, OSError) as error:
        return Ruling("deny", str(error).removeprefix("Refused: "))
    return Ruling("ask", "no grant covers this kind of call.")


def _granted(contract: Contract, *tools: str) -> Ruling:
    return _ROLE_ASKS if any(tool in contract.ask_tools for tool in tools) else _ALLOW


def _for_reading(context: Context, call: AgentCall) -> Ruling:
    if "read" not in context.job.contract.tools:
        return Ruling("deny", "this node may not read files.")
    access = Access(context)
    for path in call.paths:
        access.readable(path)
    return _granted(context.job.contract, "read" if call.kind == "read" else "grep")


def _for_change(context: Context, call: AgentCall) -> Ruling:
    contract = context.job.contract
    if not may_write(contract):  # not asked, because the sandbox would stop it even after a yes
        needs = "" if "write" in contract.allow else " That needs a run with --allow write."
        return Ruling("deny", f"this node may not change files.{needs}")
    access = Access(context)
    for path in call.paths:
        access.writable(path)
    return _granted(contract, *WRITE_TOOLS)


def _for_command(context: Context) -> Ruling:
    contract = context.job.contract
    if "bash" in contract.tools:
        return _granted(contract, "bash")
    role = context.resources.snapshot.roles.get(contract.role or "")
    judges = contract.reviews or contract.kind == "supervisor"
    reads_web = any(tool in contract.tools for tool in WEB_TOOLS)
    # Only the run's grant can be made up for by a yes. The other rules narrow what a node may do.
    if "shell" in contract.allow or judges or reads_web or role is None or "bash" not in role.tools:
        return Ruling("deny", "this node may not run commands.")
    return Ruling("ask", "the run was started without --allow shell.")


def _for_fetch(context: Context) -> Ruling:
    contract = context.job.contract
    if any(tool in contract.tools for tool in WEB_TOOLS):
        return Ruling("deny", "use flowboard's web tools, which save pages so that they can be quoted.")
    if "network" in contract.allow:
        return _ALLOW
    if not context.resources.settings.web:
        return Ruling("deny", "the run was started with --no-web.")
    return Ruling("ask", "the run was started without --allow network.")
