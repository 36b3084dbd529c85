"""What an agent is shown when a `when` or an `until` acts on its verdict: the work that it judges."""

from collections.abc import Iterator

from flowboard.domain.result import Change
from flowboard.domain.state import Node, RunState
from flowboard.domain.subgraphs.nesting import (
    ancestors,
    children,
    enclosing_item,
    is_round,
    local_name,
    verdict_is_read,
    workers_of,
)
from flowboard.domain.subgraphs.scope import enclosing_round, outer_needs
from flowboard.store.folder import RunFolder
from flowboard.views.text.evidence import Part, change_parts, findings_list, fitted_text
from flowboard.views.text.excerpts import QUOTING_RULE
from flowboard.views.text.stages import whole_task

_MOST_CHARACTERS = 60_000
_MOST_NODES = 40
_HEADING = (
    "# The work that you judge\n"
    "What runs next depends on your verdict. The changes below are in the files that your tools read, "
    "oldest first."
)


def judged_work(state: RunState, node: Node, window: int, folder: RunFolder) -> str:
    """Its inputs name the changed files only, and in a loop only those of the latest round."""
    node = state.nodes[node.candidate_of or node.id]
    if not _is_judge(state, node):
        return ""
    changers = _changers(state, node)
    parts = []
    if left_out := changers[:-_MOST_NODES]:
        parts.append(Part(f"The changes of {len(left_out)} earlier nodes are not shown."))
    for each in changers[-_MOST_NODES:]:
        assert each.result is not None
        parts.append(Part(f"The task of {each.id}:", whole_task(state, each)))
        parts += change_parts(state, each, each.result, folder)
    parts += _own_findings(state, node)
    if not parts:
        return ""
    how_to_read = "Read the changed files for the rest, and give as a gap whatever you could not see."
    room = min(_MOST_CHARACTERS, int(window * 0.3))
    heading = _HEADING if changers else "# The round before"
    return f"{heading}\n{QUOTING_RULE}\n\n{fitted_text(parts, room, how_to_read)}"


def judged_changes(state: RunState, node: Node) -> tuple[Change, ...]:
    """Those that `judged_work` shows, the latest first."""
    node = state.nodes[node.candidate_of or node.id]
    changers = _changers(state, node)[-_MOST_NODES:] if _is_judge(state, node) else []
    return tuple(each.result.change for each in reversed(changers) if each.result and each.result.change)


def _is_judge(state: RunState, node: Node) -> bool:
    return node.spec.kind == "work" and verdict_is_read(state, node)


def _changers(state: RunState, node: Node) -> list[Node]:
    changers = [each for each in _work_before(state, node) if each.result and each.result.change]
    return sorted(changers, key=lambda each: each.applied_seq)


def _work_before(state: RunState, node: Node) -> list[Node]:
    """The accepted nodes that it waits for, however indirectly, and those of earlier rounds around it.

    In a row of a batch the search ends at what the row needs, or each row would pay for the whole run.
    """
    found: dict[str, Node] = {}
    row = enclosing_item(state, node)
    queue = list(outer_needs(state, node))
    for around in ancestors(state, node):
        if row and not around.id.startswith(f"{row.id}."):
            queue += outer_needs(state, row)
            break
        queue += around.spec.dependencies
        if is_round(state, around):
            queue += [f"{around.parent}.{number}" for number in range(1, around.position + 1)]
    for node_id in queue:
        if node_id not in found:
            found[node_id] = need = state.nodes[node_id]
            if row is None or need.id.startswith(f"{row.id}."):
                queue += need.spec.dependencies
    workers = {each.id: each for need in found.values() for each in workers_of(state, need)}
    return [each for each in workers.values() if each.status == "accepted" and not each.undone]


def _own_findings(state: RunState, node: Node) -> Iterator[Part]:
    current = enclosing_round(state, node)
    if current is None or current.id != node.parent or not current.position:
        return
    for earlier in children(state, state.nodes[f"{current.parent}.{current.position}"]):
        if local_name(earlier) == local_name(node) and (findings := findings_list(earlier)):
            yield Part("Your findings in the round before. Check that each is fixed:", findings)
