"""Validates an agent's result, and then accepts it, sends it back or fails the attempt."""

import asyncio

from flowboard.config.secrets import redact
from flowboard.domain.result import Change, Failure, Result
from flowboard.domain.transcript import Entry, Note, Prompt, Reply, ToolCall, ToolResult
from flowboard.research.diff_quotes import split_patch
from flowboard.research.evidence import Checked, check_against_store, check_terms_in_store
from flowboard.research.mode import RESEARCH_KINDS
from flowboard.research.resubmission import SEND_CORRECTIONS, with_corrections
from flowboard.worker.agent.context_pack import missing_inputs
from flowboard.worker.agent.conversation import (
    SUBMIT,
    Conversation,
    calls_run,
    last_turn,
    not_run,
    note,
    tool_results,
    unanswered,
)
from flowboard.worker.agent.corrections import give_up, send_back
from flowboard.worker.agent.own_work import own_entries
from flowboard.worker.agent.submission import (
    InvalidSubmission,
    plain_result,
    review_problems,
    submitted_result,
)
from flowboard.worker.context import Context
from flowboard.worker.protected import why_unreadable
from flowboard.worker.tools.filesystem.node_copies import rivals_of
from flowboard.worker.tools.quotable import current_texts


class ResultHandler:
    def __init__(self, context: Context, conversation: Conversation) -> None:
        self._context, self._conversation, self._contract = context, conversation, context.job.contract

    async def after(self, reply: Reply) -> Result | Failure | None:
        """Call it when the reply's other calls have their results. None means that the agent continues."""
        call = next((call for call in reversed(reply.calls) if call.name == SUBMIT), None)
        wrapping_up = self._conversation.wrapping_up
        sent_back = any(
            isinstance(entry, Note) and entry.topic in ("unusable", "checked")
            for entry in last_turn(self._conversation.entries)
        )
        if sent_back:  # this reply was handled before a restart
            return None
        if reply.calls and call is None and not wrapping_up:  # the agent is still working
            return None
        try:
            checked = await self._check(reply, call)
        except InvalidSubmission as problem:
            return await self._reject(call, problem)
        problems = "\n".join(f"- {problem}" for problem in checked.problems)
        if problems and not wrapping_up and not self._conversation.notes("checked"):
            await self._ask_for_fixes(call, checked.result, problems)
            return None
        if checked.fatal:
            await self._conversation.add(*self._response(call, problems))
            return await give_up(self._conversation, "invalid_result", f"The result is unusable:\n{problems}")
        if call and call in unanswered(self._conversation.entries):
            await self._conversation.add(*self._response(call, "Received.", error=False))
        return self._with_measurements(checked.result)

    async def _ask_for_fixes(self, call: ToolCall | None, result: Result, problems: str) -> None:
        request, kept = "Fix these, and submit the whole result again. You have one chance.", None
        if self._contract.kind in RESEARCH_KINDS and not self._contract.verdicts:
            request, kept = SEND_CORRECTIONS, result.model_dump(mode="json", exclude_none=True)
        response = self._response(call, f"{request}\n{problems}")
        await self._conversation.add(
            note("checked", "The result was sent back to be fixed.", kept), *response
        )

    async def _check(self, reply: Reply, call: ToolCall | None) -> Checked:
        contract = self._contract
        if call:
            result = await asyncio.to_thread(submitted_result, call.arguments, contract)
        else:
            result = await asyncio.to_thread(plain_result, "" if reply.calls else reply.text, contract)
        for sent_back in self._conversation.notes("checked"):
            if sent_back.data:
                result = with_corrections(Result.model_validate(sent_back.data, extra="ignore"), result)
        diffs = await self._diffs_under_review() if result.findings else None
        quoted = {each.source for finding in result.findings for each in finding.evidence}
        files = await asyncio.to_thread(current_texts, self._context, quoted) if diffs else None
        checked = await check_against_store(
            result, self._context.host, contract.citable, contract.kind, diffs, files
        )
        terms = self._context.job.draft_terms
        if terms:
            checked = await check_terms_in_store(checked, self._context.host, terms, contract.kind)
        return checked._replace(problems=checked.problems + review_problems(result, contract))

    async def _diffs_under_review(self) -> dict[str, str] | None:
        """By path. The reviewer of another node's change was shown these, so it may quote them."""
        job = self._context.job
        if not self._contract.reviews and not job.judged:
            return None
        rivals = [await self._context.host.change_of(each) for each in rivals_of(self._contract)]
        diffs: dict[str, str] = {}
        reviewed = job.change if self._contract.reviews else None  # otherwise it is the agent's own
        for change in (reviewed, *job.judged, *rivals):
            if isinstance(change, Change):
                for path, diff in (await self._diffs_of(change)).items():
                    diffs[path] = diffs.get(path, "") + diff
        return diffs

    async def _diffs_of(self, change: Change) -> dict[str, str]:
        patch = await self._context.artifacts.local_copy(change.patch)
        if patch is None:
            return {}
        text = (await asyncio.to_thread(patch.read_bytes)).decode(errors="replace")
        diffs = split_patch(redact(text, self._context.resources.snapshot))
        return {path: diff for path, diff in diffs.items() if not why_unreadable(path.split("/"))}

    async def _reject(self, call: ToolCall | None, problem: InvalidSubmission) -> Failure | None:
        response = self._response(call, f"No result was recorded: {problem}")
        return await send_back(self._conversation, response, str(problem), problem.fault)

    def _response(self, call: ToolCall | None, text: str, *, error: bool = True) -> list[Entry]:
        if call is None:
            return [Prompt(origin="engine", text=text)]
        results: list[Entry] = []
        for pending in unanswered(self._conversation.entries):
            if pending == call:
                results.append(ToolResult(call=call.id, name=SUBMIT, text=text, error=error))
            else:
                results.append(not_run(pending, f"only the last {SUBMIT} of a turn counts."))
        return results

    def _with_measurements(self, result: Result) -> Result:
        entries = own_entries(self._conversation.entries)
        results = tool_results(entries)
        cut = any(isinstance(entry, Note) and entry.topic == "cut" for entry in last_turn(entries))
        measurements = {
            "partial": cut or self._conversation.wrapping_up,
            "gaps": (*result.gaps, *missing_inputs(self._context.job.inputs), *self._late_calls()),
            "facts": tuple(fact for each in results for fact in each.facts),
            "artifacts": tuple(dict.fromkeys(artifact for each in results for artifact in each.artifacts)),
            "tool_calls": calls_run(entries),
        }
        return result.model_copy(update=measurements)

    def _late_calls(self) -> list[str]:
        """A result that came with other calls in the wrap-up turn may count on them, but they did not run."""
        if not self._conversation.wrapping_up:
            return []
        names = dict.fromkeys(each.name for each in tool_results(last_turn(self._conversation.entries)))
        return [f"Its last calls came after a limit, and did not run: {', '.join(names)}."] if names else []
