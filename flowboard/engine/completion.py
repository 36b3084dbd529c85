"""How a graph ends when nothing is left to do, and the files that a run delivers."""

from flowboard.config.known_keys import last_known_keys
from flowboard.domain import events as ev
from flowboard.domain.messages.message import Message
from flowboard.domain.rules.advance import outside_sample
from flowboard.domain.rules.pauses import pause
from flowboard.domain.state import FAULTY, Node, RunState
from flowboard.domain.subgraphs.failures import is_handled
from flowboard.files import write_atomically
from flowboard.research.run_policy import policy_for
from flowboard.store.folder import RunFolder
from flowboard.views.results.delivery import final_nodes, final_text
from flowboard.views.spending.projection import sample_message
from flowboard.views.words import one_line

_MOST_EXPLAINED = 3  # failed nodes whose error is part of the run's reason


def conclusion(state: RunState) -> ev.RunStatusChanged | None:
    """How a run ends once nothing is running. None while a person or the supervisor can still act."""
    by_status = state.by_status
    if by_status["ready"] or by_status["running"] or by_status["waiting"] or by_status["completed"]:
        return None
    if any(node.awaits_retry for node in state.having("failed")) or state.supervisor.question:
        return None
    if any(outside_sample(state, node) and not node.unmet for node in state.having("pending")):
        return pause("sample", sample_message(state))
    if state.supervisor_planned:
        return None
    faulty = state.of_this_turn(*sorted(FAULTY))  # an earlier turn's failure is a warning
    failed = [node for node in faulty if not node.parent and not is_handled(state, node)]
    if failed or any(state.of_this_turn("pending")):
        return _run_failed(state, failed)
    finals = final_nodes(state)
    if found := policy_for(state).blockers(state, finals[0].id if finals else None):
        return pause("quality", Message.of("quality_blocked", blockers=found))
    return ev.RunStatusChanged(to="completed")


def _run_failed(state: RunState, failed: list[Node]) -> ev.RunStatusChanged:
    failed = failed or list(state.having(*sorted(FAULTY)))
    causes = []
    for node in failed[:_MOST_EXPLAINED]:
        causes.append(Message.of("node_failed", node=node.id, error=_gist(node.fault or "")))
    if len(failed) > _MOST_EXPLAINED:
        causes.append(Message.of("more_nodes_failed", nodes=[node.id for node in failed[_MOST_EXPLAINED:]]))
    if state.by_status["pending"]:
        causes.append(Message.of("nodes_blocked", nodes=list(state.by_status["pending"])))
    message = Message.of("run_failed", causes=causes)
    return ev.RunStatusChanged(to="failed", reason=message.reason, code=message.code, params=message.params)


def _gist(fault: str) -> str:
    """Its first line, and the next too if the first only introduces a list."""
    first, *rest = fault.splitlines() or [""]
    if first.endswith(":") and rest:
        first = f"{first} {rest[0].removeprefix('- ')}"
    return one_line(first).rstrip(".:")


def publish_research(state: RunState, folder: RunFolder) -> None:
    policy_for(state).publish(state, folder.bundles)


def deliver(state: RunState, folder: RunFolder, node: str | None, summary: str | None = None) -> None:
    publish_research(state, folder)
    write_atomically(folder.final, last_known_keys().text(final_text(state, node, summary)))
