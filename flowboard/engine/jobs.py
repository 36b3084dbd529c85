"""Making the job for a node's next attempt, or for its check."""

import hashlib
import json
from itertools import takewhile
from typing import NamedTuple

from flowboard.config.agents.programs import as_installed
from flowboard.domain.graph.spec import DEFAULT_LIMITS, SUPERVISOR
from flowboard.domain.graph.templates import placeholders, render_shell, values_for
from flowboard.domain.job import CheckJob, Contract, Job
from flowboard.domain.result import Change
from flowboard.domain.rules.contracts import changes_files, contract_for, inputs_for
from flowboard.domain.state import Attempt, Node, RunState
from flowboard.domain.subgraphs.scope import visible_item
from flowboard.domain.words import clip
from flowboard.files import write_atomically
from flowboard.research.run_policy import policy_for
from flowboard.store.codec import encode, without_keys
from flowboard.store.folder import RunFolder
from flowboard.views.best_of.judging import pick_briefing
from flowboard.views.text.briefing import briefing_for_round, briefing_head, review_briefing, run_outline
from flowboard.views.text.judged_work import judged_changes, judged_work
from flowboard.views.text.stages import acceptance_briefing

# After these the conversation itself is sound, so paying for its turns again would be a waste.
_OUTSIDE_FAILURES = {"interrupted", "budget", "disk", "quota", "auth", "model_missing"}
_OUTSIDE_FAILURES |= {"rate_limit", "unavailable", "connection", "stream", "setup", "input_dropped", "worker"}
_OUTSIDE_AGENT_WINDOW = 128_000  # assumed, for sizing a briefing: it does not say before it starts


class _Predecessor(NamedTuple):
    attempt: Attempt | None  # whose conversation the next one continues
    feedback: str | None


def job_for(state: RunState, node: Node, folder: RunFolder, *, attended: bool) -> Job:
    """Raises InputError if the node cannot be launched."""
    contract = _contract(state, node, folder)
    job = Job(contract=contract, attended=attended, setup=_setup_of(state))
    if node.mid_attempt:
        attempt = node.attempts[-1]
        job = job.model_copy(update={"answers": dict(attempt.answers), "resume_token": attempt.resume_token})
    if node.spec.traits.runs_shell:  # its inputs are in its variables
        return job
    context: dict[str, object] = {"inputs": inputs_for(state, node)}
    if node.id == SUPERVISOR:
        context["briefing"], shown = briefing_for_round(state, _window(contract), folder)
        if node.mid_attempt:  # a round that resumes is not briefed again
            shown = {each: shown[each] for each in shown if state.nodes[each].seq <= state.round_start_seq}
        context["shown"] = shown
        context["briefing_head"] = len(briefing_head(state, _window(contract)))
    elif node.picks:
        context["briefing"] = pick_briefing(state, node, _window(contract), folder, copies=not contract.agent)
    elif node.review_of:
        reviewed = state.nodes[node.review_of[0]]
        context["briefing"] = review_briefing(state, reviewed, _window(contract), folder)
        context["change"] = reviewed.result.change if reviewed.result else None
    else:
        context["briefing"] = _briefing(state, node, contract, folder)
        context["judged"] = judged_changes(state, node) if contract.verdicts else ()
        context["draft_terms"] = policy_for(state).draft_terms(state, node)
    item = visible_item(state, node)
    if item and not _names_item(node.spec.task or ""):
        context["item"] = item.value
    if node.spec.traits.uses_model and not node.mid_attempt:
        earlier, feedback = _predecessor(node, contract, folder)
        context["feedback"], context["inherits"] = feedback, node.spec.continues
        # After feedback the claims or the draft have changed, and only a new briefing has them.
        if earlier and not (feedback and contract.citable is not None):
            context |= {"continues": earlier.number, "resume_token": earlier.resume_token}
            if not node.review_of:
                context["change"] = _saved_change(node, feedback)
    return job.model_copy(update=context)


def check_job_for(state: RunState, node: Node) -> CheckJob:
    command, result = node.spec.check_command, node.result
    assert command is not None and result is not None
    return CheckJob(
        node=node.id,
        shell=render_shell(command, values_for(state, node, command)),
        stdin=result.text,
        minutes=(node.spec.limits or DEFAULT_LIMITS).over(DEFAULT_LIMITS).minutes or 0,
        confined=node.added_by == "supervisor",
        writes=changes_files(state, node),
        change=result.change,
        setup=_setup_of(state),
    )


def store_contract(folder: RunFolder, contract: Contract) -> str:
    data = encode(without_keys(contract))
    digest = hashlib.sha256(data).hexdigest()
    write_atomically(folder.contract(digest), data)
    return digest


def _names_item(task: str) -> bool:
    """Such a task says what the agent needs of its item, and the whole would be paid for twice."""
    return any(path.partition(".")[0] == "item" for path in placeholders(task))


def _stored(folder: RunFolder, digest: str) -> Contract:
    return Contract.model_validate(json.loads(folder.contract(digest).read_bytes()), extra="ignore")


def _contract(state: RunState, node: Node, folder: RunFolder) -> Contract:
    if node.mid_attempt and (digest := node.attempts[-1].contract):
        return _stored(folder, digest)
    contract = contract_for(state, node)
    if node.spec.traits.runs_shell:
        return contract
    if contract.agent:
        contract = contract.model_copy(update={"agent": as_installed(contract.agent)})
    return contract.model_copy(update={"citable": policy_for(state).citable(state, node)})


def _predecessor(node: Node, contract: Contract, folder: RunFolder) -> _Predecessor:
    feedback = node.feedback
    for attempt in reversed(node.attempts):
        sound = attempt.failure.kind in _OUTSIDE_FAILURES if attempt.failure else feedback is not None
        if not sound or _had_other_inputs(attempt, contract, folder):
            break
        path = folder.transcript(node.id, attempt.number)
        if attempt.resume_token or (path.exists() and path.stat().st_size):
            return _Predecessor(attempt, feedback)
        feedback = feedback or attempt.feedback  # it was interrupted before it could pass that on
    failed = takewhile(lambda attempt: attempt.failure, reversed(node.attempts))
    unread = next((attempt.feedback for attempt in failed if attempt.feedback), None)
    return _Predecessor(None, feedback or unread)


def _saved_change(node: Node, feedback: str | None) -> Change | None:
    """The change of the last result in the conversation that the next attempt continues."""
    for attempt in reversed(node.attempts):
        if attempt.result:
            return attempt.result.change if feedback else None
        if attempt.failure and attempt.failure.kind not in _OUTSIDE_FAILURES:
            return None
        feedback = attempt.feedback or feedback
    return None


def _window(contract: Contract) -> int:
    return min((link.model.context_window for link in contract.chain), default=_OUTSIDE_AGENT_WINDOW)


def _had_other_inputs(attempt: Attempt, contract: Contract, folder: RunFolder) -> bool:
    """A dependency has been done again since, and the attempt's transcript has its old result."""
    if not contract.inputs or not attempt.contract:
        return False
    return _stored(folder, attempt.contract).inputs != contract.inputs


def _briefing(state: RunState, node: Node, contract: Contract, folder: RunFolder) -> str:
    parts = [acceptance_briefing(state, node)]
    if contract.verdicts:
        parts.append(judged_work(state, node, _window(contract), folder))
    if contract.role is not None and state.start.snapshot.roles[contract.role].context == "fork":
        parts.append(run_outline(state))
    parts.append(policy_for(state).briefing(state, node))
    # A retry with no feedback starts a new conversation, in which what was asked for before still holds.
    earlier = dict.fromkeys(each.feedback for each in node.attempts if each.feedback and each.result)
    if earlier and contract.citable is None:
        parts += ["# Feedback on your earlier attempts", *(clip(text, 4000) for text in list(earlier)[-5:])]
    if node.delivered_messages:
        parts += ["# Messages to your earlier attempts", *node.delivered_messages]
    return "\n\n".join(filter(None, parts))


def _setup_of(state: RunState) -> str | None:
    return state.settings.setup or state.settings.sandboxed_setup
