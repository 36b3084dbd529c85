"""Picking the winner among the candidates of a `best_of` node."""

from collections import Counter
from typing import TYPE_CHECKING

from flowboard.domain import commands as cmd
from flowboard.domain.best_of import contest
from flowboard.domain.errors import listed
from flowboard.domain.state import ENDED, Node
from flowboard.i18n import tr
from flowboard.screens.board.change_actions import send_each
from flowboard.screens.board.verdicts import check_lines
from flowboard.views.best_of.comparison import figures_of
from flowboard.views.names import name_of, names_of

if TYPE_CHECKING:
    from flowboard.screens.board.live import LiveBoard


def awaits_pick(board: "LiveBoard") -> bool:
    if board.node is None or board.navigator.choices.marks or board.state.status in ENDED:
        return False
    return contest.picker_of(board.node) in ("person", "supervisor")


def without_rivals(board: "LiveBoard", nodes: list[Node]) -> list[Node]:
    """Accepting several candidates of one node at once would pick whichever comes first."""
    counts = Counter(node.candidate_of for node in nodes if node.candidate_of)
    contested = [owner for owner, count in counts.items() if count > 1]
    if contested:
        names = listed(names_of(board.state, contested))
        board.notify(
            tr("Only one candidate can win {nodes}. Pick it there.", nodes=names), severity="warning"
        )
    return [node for node in nodes if node.candidate_of not in contested]


async def pick(board: "LiveBoard", node: Node) -> None:
    from flowboard.screens.board.comments import unsent_comments
    from flowboard.screens.widgets.dialogs import Choice, ChoiceDialog

    shown, survivors = board.seen.shown(node), contest.survivors(board.state, node)
    unsent = await unsent_comments(board.state, survivors)
    choices = []
    # Not their letters: the key that opens this is `a`, and pressing it twice must not pick.
    for number, candidate in enumerate(survivors, 1):
        figures = figures_of(board.state, candidate)
        detail = " · ".join(filter(None, [figures.diff, figures.time, figures.cost]))
        choices.append(Choice(str(number), candidate.id, detail))
    lines = [tr("It is accepted and its change is applied. The others are dropped.")]
    lines += check_lines(board.state, survivors)
    if unsent:
        warning = tr(
            "Your comments on {nodes} are not sent. To send them, cancel and press t on the candidate.",
            nodes=listed(unsent),
        )
        lines.append(warning)
    question = tr("Which candidate wins {node}?", node=name_of(board.state, node.id))
    chosen = await board.ask(ChoiceDialog(question, choices, "\n".join(lines)))
    if chosen is not None:
        for refusal in await send_each(board, [cmd.Accept(node=survivors[chosen].id, shown=shown)]) or ():
            board.explain(refusal)
