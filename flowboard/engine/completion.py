"""How a graph ends when nothing is left to do, and the files that a run delivers."""

from flowboard.domain import events as ev
from flowboard.domain.errors import listed
from flowboard.domain.rules.advance import outside_sample
from flowboard.domain.state import FAULTY, Node, RunState
from flowboard.research.run_policy import policy_for
from flowboard.store.files import write_atomically
from flowboard.store.folder import RunFolder
from flowboard.views.delivery import final_nodes, final_text
from flowboard.views.projection import sample_projection
from flowboard.views.words import one_line


def conclusion(state: RunState) -> ev.RunStatusChanged | None:
    """For a run in which nothing is at work. None while someone still has a say."""
    by_status = state.by_status
    if by_status["ready"] or by_status["running"] or by_status["waiting"] or by_status["completed"]:
        return None
    if any(node.awaits_retry for node in state.having("failed")) or state.supervisor.question:
        return None
    if any(outside_sample(state, node) and not node.unmet for node in state.having("pending")):
        return ev.RunStatusChanged(to="paused", cause="sample", reason=sample_projection(state))
    if state.supervisor_planned:
        return None
    faults = [node for node in state.having(*sorted(FAULTY)) if not node.parent and not _handled(state, node)]
    if faults or by_status["pending"]:
        return ev.RunStatusChanged(to="failed", reason=_failure_reason(state, faults))
    finals = final_nodes(state)
    if found := policy_for(state).blockers(state, finals[0].id if finals else None):
        return ev.RunStatusChanged(to="paused", cause="quality", reason="\n".join(found))
    return ev.RunStatusChanged(to="completed")


def _handled(state: RunState, node: Node) -> bool:
    """A node whose `when` asked for this very ending has dealt with it."""
    followers = (state.nodes[each] for each in state.dependants.get(node.id, ()))
    return any(
        each.status == "accepted" and each.spec.when and each.spec.when.node == node.id for each in followers
    )


def _failure_reason(state: RunState, faults: list[Node]) -> str:
    faults = faults or list(state.having(*sorted(FAULTY)))
    parts = [
        f"{node.id}: {one_line((node.fault or '').partition(chr(10))[0]).rstrip('.')}." for node in faults[:3]
    ]
    if faults[3:]:
        parts.append(f"Also {listed(node.id for node in faults[3:])}.")
    if blocked := state.by_status["pending"]:
        parts.append(f"Blocked: {listed(blocked)}.")
    return " ".join(parts)


def publish_research(state: RunState, folder: RunFolder) -> None:
    policy_for(state).publish(state, folder.bundles)


def deliver(state: RunState, folder: RunFolder, node: str | None) -> None:
    publish_research(state, folder)
    write_atomically(folder.final, final_text(state, node))
