"""Making the job for a node's next attempt."""

import hashlib
import json
from itertools import takewhile

from flowboard.domain.graph.spec import SUPERVISOR
from flowboard.domain.graph.templates import placeholders
from flowboard.domain.job import Contract, Job
from flowboard.domain.rules.contracts import contract_for, inputs_for
from flowboard.domain.state import Node, RunState
from flowboard.files import write_atomically
from flowboard.research.run_policy import policy_for
from flowboard.store.codec import encode
from flowboard.store.folder import RunFolder
from flowboard.views.text.briefing import run_outline, supervisor_briefing

# After these the conversation itself is sound, so paying for its turns again would be a waste.
_CUT_OFF = {"interrupted", "budget", "disk", "quota", "auth", "model_missing"}
_CUT_OFF |= {"rate_limit", "unavailable", "connection", "stream"}


def job_for(state: RunState, node: Node, folder: RunFolder, *, attended: bool) -> Job:
    """Raises InputError if the node cannot be launched."""
    contract = _contract(state, node, folder)
    answers = dict(node.attempts[-1].answers) if node.mid_attempt else {}
    if contract.shell:
        return Job(contract=contract, answers=answers, attended=attended)
    continues, feedback = _predecessor(node, contract, folder) if contract.role else (None, None)
    if feedback and contract.citable is not None:
        continues = None  # the claims or the draft have changed, and only a new briefing has them
    return Job(
        contract=contract,
        inputs=inputs_for(state, node),
        item=node.item.value if node.item and not _names_item(node.spec.task or "") else None,
        briefing=_briefing(state, node, contract),
        continues=continues,
        feedback=feedback,
        answers=answers,
        attended=attended,
    )


def store_contract(folder: RunFolder, contract: Contract) -> str:
    data = encode(contract)
    digest = hashlib.sha256(data).hexdigest()
    write_atomically(folder.contract(digest), data)
    return digest


def _names_item(task: str) -> bool:
    """Such a task says what the agent needs of its item, and the whole would be paid for twice."""
    return any(path.partition(".")[0] == "item" for path in placeholders(task))


def _stored(folder: RunFolder, digest: str) -> Contract:
    return Contract.model_validate(json.loads(folder.contract(digest).read_bytes()))


def _contract(state: RunState, node: Node, folder: RunFolder) -> Contract:
    if node.mid_attempt and (digest := node.attempts[-1].contract):
        return _stored(folder, digest)
    contract = contract_for(state, node)
    return (
        contract
        if contract.shell
        else contract.model_copy(update={"citable": policy_for(state).citable(state, node)})
    )


def _predecessor(node: Node, contract: Contract, folder: RunFolder) -> tuple[int | None, str | None]:
    """The attempt whose transcript the next one goes on from, and the feedback to add to it."""
    feedback = node.feedback
    for attempt in reversed(node.attempts):
        if attempt.status == "waiting":
            return None, None
        sound = attempt.failure.kind in _CUT_OFF if attempt.failure else feedback is not None
        if not sound or (
            contract.inputs
            and attempt.contract
            and _stored(folder, attempt.contract).inputs != contract.inputs
        ):  # a need has been done again, and the transcript has its old result
            break
        path = folder.transcript(node.id, attempt.number)
        if path.exists() and path.stat().st_size:
            return attempt.number, feedback
        feedback = feedback or attempt.feedback  # it was cut off before it could pass that on
    failed = takewhile(lambda attempt: attempt.failure, reversed(node.attempts))
    return None, feedback or next((attempt.feedback for attempt in failed if attempt.feedback), None)


def _briefing(state: RunState, node: Node, contract: Contract) -> str:
    if node.id == SUPERVISOR:
        return supervisor_briefing(state, min(link.model.context_window for link in contract.chain))
    forks = contract.role is not None and state.start.snapshot.roles[contract.role].context == "fork"
    told = (
        "\n\n".join(["# Messages to your earlier attempts", *node.delivered_messages])
        if node.delivered_messages
        else ""
    )
    return "\n\n".join(
        filter(None, [run_outline(state) if forks else "", policy_for(state).briefing(state, node), told])
    )
