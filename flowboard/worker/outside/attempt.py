"""One attempt of a node, or one round of the supervisor, on an outside agent.

This starts the agent and opens its session. `turns.py` does the work in that session.
"""

import asyncio
import shutil
from collections.abc import Mapping
from contextlib import AsyncExitStack
from dataclasses import replace
from pathlib import Path

from acp import RequestError

from flowboard import awake
from flowboard.config.agents.programs import as_installed
from flowboard.config.agents.project_files import untrusted_files
from flowboard.config.trust import Trust
from flowboard.current_run import cancel_if_lost
from flowboard.domain.job import Outcome
from flowboard.domain.messages.message import Message
from flowboard.domain.outside_agent import OutsideAgent
from flowboard.domain.result import Failure
from flowboard.domain.rules.capabilities import CHANGING_TOOLS
from flowboard.domain.transcript import Reply, ToolResult
from flowboard.domain.value import Json
from flowboard.llm.request import ToolSpec
from flowboard.worker.agent.conversation import SUBMIT, Conversation, note
from flowboard.worker.agent.initial_messages import open_conversation
from flowboard.worker.agent.live import LiveRelay
from flowboard.worker.agent.submission import submit_tool
from flowboard.worker.approval import require_approval
from flowboard.worker.context import Context, NeedsAnswer
from flowboard.worker.outside import failures
from flowboard.worker.outside.launch import agent_launch, contains_processes, private_folder
from flowboard.worker.outside.policy import mode_for
from flowboard.worker.outside.process import AgentProcess, agent_process
from flowboard.worker.outside.progress import Progress
from flowboard.worker.outside.recorder import Recorder, cut_short
from flowboard.worker.outside.requests import Requests
from flowboard.worker.outside.session import Session, Unsupported
from flowboard.worker.outside.tool_server import ToolServer
from flowboard.worker.outside.turns import Turns
from flowboard.worker.shell.sandbox import sandbox_problem
from flowboard.worker.tools.base import Tool

START_SECONDS = 90.0  # a loaded machine took 22


async def run(context: Context, agent: OutsideAgent, tools: Mapping[str, Tool]) -> Outcome:
    if failure := await asyncio.to_thread(_not_as_frozen, agent):
        return failure
    if failure := await asyncio.to_thread(_not_trusted, context, agent):
        return failure
    no_sandbox = await asyncio.to_thread(sandbox_problem)
    try:
        if no_sandbox and (failure := _needs_sandbox(context, agent, no_sandbox)):
            return failure
    except NeedsAnswer as waiting:
        return waiting.question
    # It edits and runs commands with tools of its own.
    tools = {name: tool for name, tool in tools.items() if name not in CHANGING_TOOLS}
    conversation = await open_conversation(context, tools)
    await _close_open_calls(conversation)
    if no_sandbox and not conversation.notes("unsandboxed"):
        await conversation.add(note("unsandboxed", "There is no sandbox, so nothing confines this agent."))
    async with LiveRelay(context.host) as live:
        recorder = Recorder(context, conversation, live, [*tools, SUBMIT])
        attempt = _Attempt(context, agent, conversation, recorder, tools)
        return await attempt.run(sandboxed=no_sandbox is None)


def _not_as_frozen(agent: OutsideAgent) -> Failure | None:
    if shutil.which(agent.command[0]) is None:
        return failures.missing(agent)
    installed = as_installed(agent)
    if installed.version != agent.version:
        return failures.replaced(agent, installed)
    return None


def _not_trusted(context: Context, agent: OutsideAgent) -> Failure | None:
    """At every start, since a node may have written such a file, and a copy may be of another commit."""
    project = context.resources.project
    trust = Trust(project)
    files = untrusted_files(agent, context.workspace, trust)
    if not files:
        return None
    in_project = untrusted_files(agent, project, trust)
    as_in_project = all(in_project.get(name) == request for name, request in files.items())
    return failures.untrusted(agent, files, as_in_project=as_in_project)


def _needs_sandbox(context: Context, agent: OutsideAgent, problem: str) -> Failure | None:
    """Raises NeedsAnswer until the person has answered, and ToolError unless the answer is yes."""
    if "unsandboxed" in context.job.contract.allow:
        return None
    if not context.job.attended:
        return Failure.of("denied", Message.of("agent_needs_sandbox", agent=agent.name, problem=problem))
    question = (
        f"Run the agent '{agent.name}' without a sandbox? It could then read and change all that you can, "
        f"whatever --allow says.\n\n{problem}"
    )
    require_approval(replace(context, call="unsandboxed"), question)
    return None


async def _close_open_calls(conversation: Conversation) -> None:
    """A kill leaves calls without a result. They are not made again, as the agent decides that."""
    entries = conversation.entries
    answered = {entry.call for entry in entries if isinstance(entry, ToolResult)}
    calls = [call for entry in entries if isinstance(entry, Reply) for call in entry.calls]
    await conversation.add(*(cut_short(call) for call in calls if call.id not in answered))


class _Attempt:
    def __init__(
        self,
        context: Context,
        agent: OutsideAgent,
        conversation: Conversation,
        recorder: Recorder,
        tools: Mapping[str, Tool],
    ) -> None:
        self._context, self._agent = context, agent
        self._conversation, self._recorder, self._tools = conversation, recorder, tools
        self._requests = Requests(context, conversation, recorder, tools)
        self._progress = Progress(context, agent)

    async def run(self, *, sandboxed: bool) -> Outcome:
        if failure := await self._progress.save():
            return failure
        await self._conversation.add(*self._requests.questions.answer_prompt())
        async with AsyncExitStack() as cleanup:
            folder = cleanup.enter_context(private_folder(self._context))
            cleanup.push_async_callback(self._requests.close)
            server = ToolServer(folder, self._offered(), self._requests.call)
            await cleanup.enter_async_context(server.serving())
            launch = await cleanup.enter_async_context(
                agent_launch(self._context, self._agent, folder, server.command, sandboxed=sandboxed)
            )
            await cancel_if_lost()
            process = await cleanup.enter_async_context(
                agent_process(launch, contained=contains_processes(sandboxed=sandboxed))
            )
            session = Session(self._agent, process.lines, self._update, self._requests.permission)
            cleanup.push_async_callback(session.close)
            cleanup.callback(process.find_groups)  # first, since its commands are orphans once it has exited
            if failure := await self._open(session, process, launch.folder, server):
                return failure
            turns = Turns(
                self._context, self._conversation, self._recorder, self._requests, self._progress, session
            )
            outcome = await turns.run(self._agent, process, server)
        if process.exited_cleanly:
            self._progress.exited()
        await self._progress.save()
        return outcome

    async def _open(
        self, session: Session, process: AgentProcess, workspace: Path, server: ToolServer
    ) -> Failure | None:
        agent, earlier = self._agent, self._progress.session
        try:
            async with awake.timeout(START_SECONDS):
                await session.open(
                    workspace, server.command, earlier, mode_for(self._context.job.contract, agent)
                )
        except TimeoutError:
            return failures.cannot_start(agent, f"it did not answer within {START_SECONDS:g} s", process)
        except Unsupported as problem:
            return failures.cannot_start(agent, str(problem), process)
        except RequestError as error:
            return failures.refused(agent, error, process, starting=True)
        except ConnectionError:
            return await failures.went_away(agent, process, starting=True)
        if earlier and not session.resumed:
            lost = "The agent could not resume its session. It starts a new one, and is given the task again."
            await self._conversation.add(note("session", lost))
        self._progress.opened(session.id, resumed=session.resumed)
        return await self._progress.save()

    def _update(self, update: dict[str, Json]) -> None:
        kind = update.get("sessionUpdate")
        if kind == "usage_update":
            self._progress.count_cost(update)
        else:
            self._recorder.update(update)
        if kind not in ("agent_message_chunk", "agent_thought_chunk"):
            self._requests.turn.changed.set()

    def _offered(self) -> list[ToolSpec]:
        contract = self._context.job.contract
        offered = []
        if contract.limits.tool_calls != 0:
            offered = [
                ToolSpec(tool.name, tool.description, tool.parameters) for tool in self._tools.values()
            ]
        if contract.kind != "supervisor":
            offered.append(submit_tool(contract))
        return offered
