"""Asking before an acceptance that cannot simply be overruled afterwards."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from flowboard.domain.errors import listed
from flowboard.domain.state import Node, RunState
from flowboard.domain.subgraphs.nesting import descendants
from flowboard.i18n import tr, translated, trn
from flowboard.views.names import names_of, with_names
from flowboard.views.results.applied import has_checked_change
from flowboard.views.results.outcomes import check_warnings

if TYPE_CHECKING:
    from flowboard.screens.board.live import LiveBoard


def _waiting_for(state: RunState, nodes: Sequence[Node]) -> list[str]:
    """What needs these nodes, or the batch, subgraph or contest that one of them is a part of."""
    waiting: dict[str, None] = {}
    holders = set()
    for node in nodes:
        current: Node | None = node
        while current:
            holders.add(current.id)
            waiting |= dict.fromkeys(state.dependants.get(current.id, ()))
            current = state.nodes.get(current.candidate_of or current.parent or "")
    return [each for each in waiting if each not in holders and state.nodes[each].status == "pending"]


def _writers(state: RunState, nodes: Sequence[Node]) -> list[Node]:
    """The nodes whose change is applied if these are accepted."""
    items = [item for node in nodes for item in descendants(state, node)]
    waiting = [item for item in items if item.status == "completed"]
    judged = {node.id: node for node in (*nodes, *(waiting or (item for item in items if item.undone)))}
    return [node for node in judged.values() if node.result and node.result.change]


def _changed_files(writers: Sequence[Node]) -> list[str]:
    changes = [node.result.change for node in writers if node.result and node.result.change]
    return list(dict.fromkeys(name for change in changes for name in change.files))


def check_lines(state: RunState, nodes: Sequence[Node]) -> list[str]:
    return [translated(with_names(state, each).text) for each in check_warnings(state, nodes)]


async def agrees_to_accept(board: "LiveBoard", nodes: Sequence[Node], names: str) -> bool:
    from flowboard.screens.board.comments import count_of, unsent_comments
    from flowboard.screens.widgets.dialogs import ConfirmDialog

    writers = _writers(board.state, nodes)
    files, waiting = _changed_files(writers), _waiting_for(board.state, nodes)
    effects = check_lines(board.state, [node for node in writers if node.undone or node.status != "accepted"])
    if len(writers) > 1 and any(map(has_checked_change, writers)):
        effects.append(tr("No check has run on these changes together, and accepting runs none."))
    if files:
        effects.append(tr("The change is applied to these files: {files}", files=listed(files, 12)))
    if waiting:
        released = listed(names_of(board.state, waiting), 6)
        effects.append(tr("These nodes wait for it, and may then start: {nodes}", nodes=released))
    if count := count_of(await unsent_comments(board.state, writers)):
        effects.append(
            trn(
                "Your comment on it is not sent. To send it, cancel and press t.",
                "Your {n} comments on it are not sent. To send them, cancel and press t.",
                count,
            )
        )
    if not effects:
        return True
    question = tr("Accept {nodes}?", nodes=names)
    return bool(await board.ask(ConfirmDialog(question, "\n".join(effects), tr("Accept"))))
