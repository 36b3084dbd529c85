"""What a node's stored status leaves out: a `fail`, an overruled check, an undone or half-written change."""

from collections.abc import Iterator, Sequence
from typing import Literal

from flowboard.domain.best_of import contest
from flowboard.domain.events import ChangeStatusChanged
from flowboard.domain.graph.spec import REVIEW_SUFFIX
from flowboard.domain.messages.actions import NextAction
from flowboard.domain.messages.message import Message
from flowboard.domain.rules.capabilities import WRITE_TOOLS
from flowboard.domain.state import ENDED, Attempt, Node, RunState
from flowboard.domain.subgraphs.nesting import children
from flowboard.i18n import mark
from flowboard.research.match import report_match
from flowboard.research.semantic.models import MEANING
from flowboard.views.results.applied import checked_on_older_files, has_checked_change, untested_together
from flowboard.views.results.report_warnings import report_warnings
from flowboard.views.turns.summary import earlier_failure_warnings
from flowboard.views.words import FAIL, NO_VERDICT, OVERRULED, UNDONE

_WRITING = ("applying", "undoing")
_STAGES_OF_PICK = {  # English: terms
    None: "pending",
    "review": "in review",
    "supervisor": "completed",
    "person": "completed",
}


def verdict_of(state: RunState, node: Node) -> str | None:
    """The result's own verdict, with pass and fail in lower case. A node fails if one inside it does."""
    if node.children:
        current = (each for each in children(state, node) if each.status != "superseded")
        failed = any(verdict_of(state, each) == "fail" for each in current)
        return "fail" if failed else None
    result = node.attempts[-1].result if node.attempts else None
    if result is None or not result.verdict:
        return None
    plain = result.verdict.strip().casefold()
    return plain if plain in ("pass", "fail") else result.verdict


def check_outcome(attempt: Attempt | None) -> Literal["pass", "fail"] | None:
    if attempt is None or attempt.check is None:
        return None
    return "pass" if attempt.check.passed else "fail"


def review_outcome(attempt: Attempt | None) -> Literal["pass", "fail", "error"] | None:
    return attempt.review.outcome if attempt and attempt.review else None


def overruled(node: Node) -> list[str]:
    """The stages, `check` and `review`, that an accepted result did not pass."""
    if node.status != "accepted" or isinstance(node.spec.accept, str):
        return []
    attempt = node.last
    if attempt is None or attempt.carried:
        return []
    stages = []
    if node.spec.check_command and check_outcome(attempt) != "pass":
        stages.append("check")
    if node.spec.review_role and review_outcome(attempt) != "pass":
        stages.append("review")
    return stages


def accepted_anyway(node: Node) -> bool:
    """A sub-graph or a loop that had failed when the person accepted it."""
    is_graph = node.spec.executor == "graph" and node.spec.for_each is None
    return is_graph and node.status == "accepted" and node.moved_by == "person"


def display_status(state: RunState, node: Node) -> str:
    """The status that people are shown. It is `accepted` only if nothing speaks against the result."""
    if node.change and node.change.to in _WRITING:
        return node.change.to
    if node.status == "completed" and node is not state.supervisor and node.judge in ("check", "review"):
        return f"in {node.judge}"  # English: a term
    if node.status == "completed" and node.candidate_of:
        return "finished"
    if contest.is_open(node) and state.status not in ENDED:
        return _STAGES_OF_PICK[contest.picker_of(node)]
    if node.status != "accepted":
        return node.status
    if node.children:
        items = {display_status(state, each) for each in children(state, node)}
        if accepted_anyway(node):
            items.add(OVERRULED)
        return next(
            (status for status in (*_WRITING, FAIL, UNDONE, OVERRULED) if status in items), "accepted"
        )
    if node.undone:
        return UNDONE
    if verdict_of(state, node) == "fail":
        return FAIL
    if node.picks:
        return FAIL if verdict_of(state, node) == contest.NONE else "accepted"
    if node.review_of:
        reviewed, number = node.review_of
        if review_outcome(state.nodes[reviewed].attempts[number - 1]) == "error":
            return NO_VERDICT
    return OVERRULED if overruled(node) else "accepted"


def unfinished_changes(state: RunState) -> list[ChangeStatusChanged]:
    """The applies and undos that were ordered and have no outcome yet."""
    changes = (node.change for node in state.nodes.values())
    return [change for change in changes if change and change.to in _WRITING]


def unfinished_message(state: RunState) -> Message | None:
    changes = unfinished_changes(state)
    if not changes:
        return None
    parts = []
    if applying := [change.node for change in changes if change.to == "applying"]:
        parts.append(Message.of("apply_unfinished", nodes=applying))
    if undoing := [change.node for change in changes if change.to == "undoing"]:
        parts.append(Message.of("undo_unfinished", nodes=undoing))
    if state.settings.branch is None:
        parts.append(Message.of("files_half_written"))
    return Message.of("changes_unfinished", parts=parts)


def change_error(node: Node, change: ChangeStatusChanged | None) -> Message | None:
    """Why an undo, or a second apply, left the change of an accepted node where it was."""
    if change is None or not change.detail or node.status != "accepted" or change.seq < node.seq:
        return None
    if change.to == "applied":
        return Message.of("undo_failed", node=node.id, error=change.detail)
    if change.to == "undone":
        return Message.of("apply_failed", node=node.id, error=change.detail)
    return None


def destination(state: RunState) -> str:
    """Where accepted changes go."""
    branch = state.settings.branch
    return mark("the branch {branch}", branch=branch) if branch else mark("the project")


def lacked_write_tools(state: RunState, node: Node) -> bool:
    """Its role can write, but the run does not allow that, and it has finished with no change."""
    if "write" in state.settings.allow or node.spec.tools is not None or node.review_of:
        return False
    role = state.start.snapshot.roles.get(node.spec.role or "")
    if role is None or not any(tool in role.tools for tool in WRITE_TOOLS):
        return False
    result = node.last.result if node.last else None
    return result is not None and result.change is None and node.status in ("accepted", "completed")


def node_warnings(state: RunState, node: Node) -> list[Message]:
    found = []
    if stages := overruled(node):
        found.append(Message.of("stages_overruled", nodes=[node.id], stages=stages))
    if error := change_error(node, node.change):
        found.append(error)
    if lacked_write_tools(state, node):
        found.append(Message.of("write_not_allowed", nodes=[node.id]))
    return found + check_warnings(state, [node])


def check_warnings(state: RunState, nodes: Sequence[Node]) -> list[Message]:
    """What "passed" leaves out for the changes of these nodes, or of their candidates."""
    judged = []
    for node in nodes:
        judged += contest.survivors(state, node) if contest.is_open(node) else [node]
    found = []
    if outdated := [node.id for node in judged if checked_on_older_files(state, node)]:
        found.append(Message.of("check_outdated", nodes=outdated))
    applied = {node.id for node in judged if node.status == "accepted" and has_checked_change(node)}
    if applied and (apart := [node.id for node in untested_together(state) if node.id in applied]):
        found.append(Message.of("not_tested_together", nodes=apart))
    return found


def run_warnings(state: RunState) -> list[Message]:
    """What the word "completed" would hide."""
    failing, undone, unwritten, partial = [], [], [], []
    by_stages: dict[tuple[str, ...], list[str]] = {}
    for node in state.having("accepted", "completed"):
        if node.in_past_round and not node.undone:
            continue
        if node.children is not None or node.review_of or node.candidate_of:
            continue
        if verdict_of(state, node) == "fail":
            failing.append(node.id)
        if node.undone:
            undone.append(node.id)
        elif stages := overruled(node):
            by_stages.setdefault(tuple(stages), []).append(node.id)
        if lacked_write_tools(state, node):
            unwritten.append(node.id)
        if node.result and node.result.partial:
            partial.append(node.id)
    found = [Message.of("stages_overruled", nodes=ids, stages=stages) for stages, ids in by_stages.items()]
    found += _graphs_overruled(state)
    if failing:
        found.append(Message.of("verdict_fail", nodes=failing))
    if undone:
        found.append(Message.of("changes_undone", nodes=undone))
    if unwritten:
        found.append(Message.of("write_not_allowed", nodes=unwritten))
    if partial:
        found.append(Message.of("result_partial", nodes=partial))
    found += earlier_failure_warnings(state)
    found += _files_not_kept(state)
    found += [Message.of("rows_guessed", note=note) for note in state.start.row_notes or ()]
    found += _search_warnings(state)
    found += report_warnings(state)
    apart = untested_together(state)
    if apart and not unfinished_changes(state):
        found.append(Message.of("not_tested_together", nodes=[node.id for node in apart]))
    return found


def _graphs_overruled(state: RunState) -> list[Message]:
    nodes = [node.id for node in state.having("accepted") if accepted_anyway(node)]
    return [Message.of("graph_overruled", nodes=nodes)] if nodes else []


def _search_warnings(state: RunState) -> list[Message]:
    found = []
    match = report_match(state)
    if match == "weak":
        found.append(Message.of("weak_match"))
    if match == "none":
        found.append(Message.of("no_match"))
    if state.settings.semantic:
        results = (node.result for node in state.having("accepted", "completed") if node.result)
        failures = (fact for result in results for fact in result.facts if fact.kind == "search_failed")
        error = next((fact.detail for fact in failures if fact.subject == MEANING), None)
        if error:
            found.append(Message.of("meaning_failed", error=error))
    return found


def _files_not_kept(state: RunState) -> list[Message]:
    nodes = state.having("accepted", "completed")
    lost = {
        node.id: node.result.not_kept
        for node in nodes
        if node.result and node.result.not_kept and not node.candidate_of
    }
    if not lost:
        return []
    files = sorted({name for names in lost.values() for name in names})
    return [Message.of("files_not_kept", nodes=list(lost), files=files)]


def verdict_action(command: str, state: RunState, node: Node, missing: tuple[str, ...] = ()) -> NextAction:
    """An accept, reject or retry that holds for the node's latest attempt only."""
    args = {"attempt": len(node.attempts)} if node.attempts else {}
    return NextAction(command, state.id, node.id, args, missing)


def listed_nodes(state: RunState) -> Iterator[Node]:
    """The graph's nodes in order, each followed by its candidates and its reviewer."""
    for node in state.nodes.values():
        if node.review_of or node.candidate_of:
            continue
        yield node
        yield from contest.candidates_of(state, node)
        if reviewer := state.nodes.get(node.id + REVIEW_SUFFIX):
            yield reviewer


def is_withdrawn_review(node: Node) -> bool:
    """A review that was not wanted any more. It counts neither as done nor as undone work."""
    return node.review_of is not None and node.status == "skipped"


def node_count(state: RunState) -> int:
    """Candidates are not counted: their node is."""
    return sum(not (node.candidate_of or is_withdrawn_review(node)) for node in state.nodes.values())
