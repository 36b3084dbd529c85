"""The failures of an outside agent, each with its remedy.

One that every node of this agent would meet pauses the run, so that it uses up no attempt.
"""

import shlex
from collections.abc import Iterable

from acp import RequestError

from flowboard.config.known_keys import last_known_keys
from flowboard.domain.errors import listed
from flowboard.domain.messages.message import Message
from flowboard.domain.outside_agent import OutsideAgent
from flowboard.domain.result import Failure, FailureKind, as_text
from flowboard.worker.outside.process import AgentProcess
from flowboard.worker.outside.session import LOGIN_NEEDED

_SHOWN = 1500  # characters
_KINDS: dict[int, FailureKind] = {-32003: "quota", -32004: "unavailable"}


def missing(agent: OutsideAgent) -> Failure:
    remedy = f"Install it with: {agent.install}" if agent.install else "Install it there again."
    message = Message.of("agent_program_gone", agent=agent.name, program=agent.command[0], remedy=remedy)
    return Failure.of("setup", message)


def replaced(agent: OutsideAgent, installed: OutsideAgent) -> Failure:
    message = Message.of(
        "agent_replaced",
        agent=agent.name,
        frozen=agent.version or "unknown",
        now=installed.version or "unknown",
    )
    return Failure.of("setup", message)


def untrusted(agent: OutsideAgent, files: Iterable[str], *, as_in_project: bool) -> Failure:
    """`flowboard trust` shows the project's files only, so it is no remedy for what only a copy has."""
    if as_in_project:
        return Failure.of("setup", Message.of("agent_files_untrusted", agent=agent.name, files=listed(files)))
    return Failure.of("denied", Message.of("agent_files_changed", agent=agent.name, files=listed(files)))


def cannot_start(agent: OutsideAgent, problem: str, process: AgentProcess) -> Failure:
    message = Message.of(
        "agent_cannot_start",
        agent=agent.name,
        problem=_tail(problem),
        command=shlex.join(agent.command),
        output=_output(process),
    )
    return Failure.of("setup", message)


async def went_away(agent: OutsideAgent, process: AgentProcess, *, starting: bool) -> Failure:
    """Its output has ended, or was given up as junk."""
    if process.lines.broken:
        problem = "it prints something other than the Agent Client Protocol"
    else:
        code = await process.exit_code()
        problem = "it closed its output" if code is None else f"it exited with code {code}"
    if starting:
        return cannot_start(agent, problem, process)
    return Failure.of(
        "stream", Message.of("agent_died", agent=agent.name, problem=problem, output=_output(process))
    )


def refused(agent: OutsideAgent, error: RequestError, process: AgentProcess, *, starting: bool) -> Failure:
    said = _tail(str(error) if error.data is None else f"{error} {as_text(error.data)}")
    if error.code == LOGIN_NEEDED:
        remedy = f"Log in with: {agent.login}" if agent.login else "Start it by itself, and log in."
        return Failure.of(
            "auth", Message.of("agent_login_needed", agent=agent.name, error=_tail(str(error)), remedy=remedy)
        )
    if starting:
        return cannot_start(agent, f"it answered: {said}", process)
    kind = _KINDS.get(error.code, "bad_request") if isinstance(error.code, int) else "bad_request"
    return Failure.of(kind, Message.of("agent_reported_error", agent=agent.name, error=said))


def no_result(
    agent: OutsideAgent, tool: str, stop_reason: str, last_words: str, *, has_tools: bool
) -> Failure:
    """Several agents end their turn as usual when their provider has failed."""
    notes = [f"Its last words: {_tail(last_words)}" if last_words.strip() else "It said nothing."]
    if not has_tools:
        notes.append("It never asked for flowboard's tools: check that its settings allow MCP servers.")
    elif stop_reason == "end_turn":
        notes.append("Some agents end like this when their provider fails: start it by itself to see.")
    message = Message.of(
        "agent_gave_no_result", agent=agent.name, tool=tool, stop=stop_reason[:40], notes="\n".join(notes)
    )
    return Failure.of("refused" if stop_reason == "refusal" else "invalid_result", message)


def _output(process: AgentProcess) -> str:
    printed = [_tail(text) for text in (process.lines.junk, process.stderr) if text.strip()]
    return "\n".join(["\nIt printed:", *printed]) if printed else ""


def _tail(text: str) -> str:
    text = last_known_keys().text(text).strip()
    return text if len(text) <= _SHOWN else f"…{text[-_SHOWN:]}"
