"""The keys that act on nodes: on the marked ones if there are any, or else on the selected one."""

from collections.abc import Callable, Sequence
from itertools import islice
from typing import TYPE_CHECKING

from flowboard.domain import commands as cmd
from flowboard.domain.errors import listed
from flowboard.domain.graph.spec import SUPERVISOR
from flowboard.domain.messages.terms import term
from flowboard.domain.rules.decide import decide
from flowboard.domain.state import ENDED, Node
from flowboard.i18n import tr, trn
from flowboard.screens.board import picking
from flowboard.screens.board.change_actions import correct_check, send_each
from flowboard.screens.board.verdicts import agrees_to_accept
from flowboard.screens.keys import KeySection
from flowboard.views.names import name_of, names_of
from flowboard.views.words import one_line

if TYPE_CHECKING:
    from flowboard.screens.board.live import LiveBoard

NODE_ACTIONS: KeySection["LiveBoard"] = KeySection("Nodes")
_Make = Callable[..., cmd.Command]  # given `node=`
_CHECKED_FOR_FOOTER = 50  # marked nodes that decide whether the footer shows a key


def allowed(board: "LiveBoard", command: cmd.Command) -> bool:
    return not isinstance(decide(board.state, command), cmd.Refusal)


def would_pass(board: "LiveBoard", command: cmd.Command) -> bool:
    """Show a refusal now, rather than after the person has filled in a dialog."""
    decision = decide(board.state, command)
    if isinstance(decision, cmd.Refusal):
        board.explain(decision)
        return False
    return True


def _applies(make: _Make) -> Callable[["LiveBoard"], bool]:
    def applies(board: "LiveBoard") -> bool:
        ids = board.navigator.choices.marks or ([board.node.id] if board.node else [])
        return any(allowed(board, make(node=node_id)) for node_id in islice(ids, _CHECKED_FOR_FOOTER))

    return applies


def _targets(board: "LiveBoard", make: _Make) -> list[Node]:
    """The nodes for which the command would pass. If there are none, the person is told why."""
    marks = board.navigator.choices.marks
    nodes = [node for node in board.state.nodes.values() if node.id in marks]
    if not nodes and board.node:
        nodes = [board.node]
    able = [node for node in nodes if allowed(board, make(node=node.id))]
    if not nodes:
        board.notify(tr("Select a node, or mark a whole task with space."), severity="warning")
    elif not able:
        would_pass(board, make(node=nodes[0].id))
    return able


def _judged(board: "LiveBoard", make: _Make) -> list[Node]:
    """The targets of a verdict, if one of them is still at the attempt that the person saw."""
    nodes = _targets(board, make)
    commands = [make(node=node.id, shown=board.seen.shown(node)) for node in nodes]
    if commands and not any(allowed(board, command) for command in commands):
        would_pass(board, commands[0])
        board.navigator.choices.marks.clear()
        return []
    return nodes


def _named(board: "LiveBoard", nodes: Sequence[Node]) -> str:
    names = names_of(board.state, (node.id for node in nodes))
    if len(names) == 1:
        return tr("{node}", context="in a sentence", node=names[0])  # Chinese puts a name in quotes
    return tr("{count} nodes ({nodes})", count=len(names), nodes=listed(names, 4))


async def _send_all(board: "LiveBoard", commands: Sequence[cmd.Command]) -> None:
    marked = len(board.navigator.choices.marks)
    board.navigator.choices.marks.clear()
    refusals = await send_each(board, commands)
    if refusals is None:
        return
    done = len(commands) - len(refusals)
    if marked > 1:
        rest = tr(" It did not apply to the other {count}.", count=marked - done) if marked > done else ""
        board.notify(trn("Done for {n} node.", "Done for {n} nodes.", done) + rest)
    if refusals:
        board.explain(refusals[0])


def _has_change(node: Node | None) -> bool:
    return bool(node and node.result and node.result.change)


def _asks(board: "LiveBoard") -> bool:
    return not board.navigator.choices.marks and board.node is not None and board.node.question is not None


def _reviews(board: "LiveBoard") -> bool:
    return bool(board.state.proposal) and board.node is board.state.supervisor


def _accept_label(board: "LiveBoard") -> str:
    node = board.node
    if _reviews(board):
        return tr("review plan")
    if _asks(board):
        return tr("answer")
    if node is None or board.navigator.choices.marks:
        return tr("accept")
    if node.candidate_of or picking.awaits_pick(board):
        return tr("pick")
    if node.undone:
        return tr("apply again")
    if _has_change(node):
        return tr("apply")
    return tr("pick findings") if _picks(node) else tr("accept")


def _can_accept(board: "LiveBoard") -> bool:
    return _reviews(board) or _asks(board) or picking.awaits_pick(board) or _applies(cmd.Accept)(board)


def _picks(node: Node) -> bool:
    return node.spec.accept == "pick" and bool(node.last and node.last.result and node.last.result.findings)


@NODE_ACTIONS.key("a", _accept_label, _can_accept)
async def accept(board: "LiveBoard") -> None:
    """Accept the result and apply its change, or answer the node."""
    from flowboard.screens.board import dialogs, plan_review

    if _reviews(board):
        return await plan_review.review_plan(board)
    if _asks(board) and board.node:
        return await dialogs.answer(board, board.node)
    if picking.awaits_pick(board) and board.node:
        return await picking.pick(board, board.node)
    commands, seen = [], board.seen
    nodes = picking.without_rivals(board, _judged(board, cmd.Accept))
    unasked = [node for node in nodes if node.undone or not _picks(node)]  # picking findings asks already
    if unasked and not await agrees_to_accept(board, unasked, _named(board, unasked)):
        return None
    for node in nodes:
        keep = None
        if _picks(node) and not node.undone:
            keep = await board.ask(dialogs.PickDialog(node, name_of(board.state, node.id)))
            if keep is None:
                return None
        commands.append(cmd.Accept(node=node.id, keep=keep, shown=seen.shown(node)))
    return await _send_all(board, commands)


def _reject_label(board: "LiveBoard") -> str:
    node = board.node
    if node is None or board.navigator.choices.marks:
        return tr("reject")
    if picking.awaits_pick(board):
        return tr("refuse all")
    if node.status == "accepted":
        return tr("overrule")
    if node.status == "failed":
        return ""
    return tr("discard") if _has_change(node) else tr("reject")


@NODE_ACTIONS.key("x", _reject_label, _applies(cmd.Reject))
async def reject(board: "LiveBoard") -> None:
    """Reject the result and its change, or overrule its acceptance."""
    from flowboard.screens.widgets.message_dialog import MessageDialog

    seen = board.seen
    if nodes := _judged(board, cmd.Reject):
        question = tr("Reject {nodes}?", nodes=_named(board, nodes))
        reason = await board.ask(MessageDialog(question, tr("reject"), tr("Why (optional)")))
        if reason is not None:
            commands = [cmd.Reject(node=node.id, reason=reason, shown=seen.shown(node)) for node in nodes]
            await _send_all(board, commands)


@NODE_ACTIONS.key("t", "retry", _applies(cmd.Retry))
async def retry(board: "LiveBoard") -> None:
    """Retry the node, with feedback if it has a result."""
    from flowboard.screens.board import comments
    from flowboard.screens.widgets.message_dialog import MessageDialog

    nodes, seen = _judged(board, cmd.Retry), board.seen
    unsent = await comments.unsent_comments(board.state, nodes)
    feedback: str | None = ""
    if any(node.result for node in nodes):
        has_agent = any(node.spec.traits.uses_model for node in nodes)
        hint = tr("What should be different (optional)") if has_agent else ""
        conflict = any(node.change and node.change.to == "clashed" for node in nodes)
        detail = (
            tr("Its writer gets the conflicting hunks, and keeps its work.") if conflict and has_agent else ""
        )
        if count := comments.count_of(unsent):
            goes = trn(
                "Your comment on the change goes with it.",
                "Your {n} comments on the change go with it.",
                count,
            )
            detail = f"{detail}\n{goes}".strip()
        question = tr("Do {nodes} again?", nodes=_named(board, nodes))
        feedback = await board.ask(MessageDialog(question, tr("retry"), hint, detail))
    if feedback is not None:
        commands = [cmd.Retry(node=node.id, feedback=feedback, shown=seen.shown(node)) for node in nodes]
        commands = [comments.with_comments(board.state, each, unsent) for each in commands]
        since = board.state.seq
        await _send_all(board, commands)
        await comments.forget_sent(board, unsent, since)


def _has_failures(board: "LiveBoard") -> bool:
    return bool(board.board_model.causes) and board.state.status != "stopped"


def _cause_text(cause: str) -> str:
    """It starts with the kind of failure. The rest is a stored sentence."""
    kind, colon, rest = cause.partition(": ")
    return one_line(f"{term(kind)}{colon}{rest}")


@NODE_ACTIONS.key("T", "retry failed", _has_failures)
async def retry_by_cause(board: "LiveBoard") -> None:
    """List the failures by cause, and retry all of one."""
    from flowboard.screens.widgets.dialogs import Choice, ChoiceDialog

    if not would_pass(board, cmd.RetryFailed()):
        return
    causes = board.board_model.causes
    choices = [Choice("a", tr("All {count} that failed", count=sum(map(len, causes.values()))))]
    for number, (cause, ids) in enumerate(causes.items(), 1):
        key = str(number) if number < 10 else ""
        choices.append(
            Choice(key, f"{len(ids)} × {_cause_text(cause)}", listed(names_of(board.state, ids), 3))
        )
    chosen = await board.ask(ChoiceDialog(tr("Retry which failures?"), choices))
    if chosen is not None:
        await board.send_or_explain(cmd.RetryFailed(cause=["", *causes][chosen]))


@NODE_ACTIONS.key("c", "cancel", _applies(cmd.Cancel))
async def cancel(board: "LiveBoard") -> None:
    """Cancel the node and end its processes; the others continue."""
    from flowboard.screens.widgets.dialogs import ConfirmDialog

    if nodes := _targets(board, cmd.Cancel):
        detail = tr("Its dependants wait until you retry it. Other nodes continue.")
        question = tr("Cancel {nodes}?", nodes=_named(board, nodes))
        cancel_them = trn("Cancel the node", "Cancel {n} nodes", len(nodes))
        if await board.ask(
            ConfirmDialog(question, detail, cancel_them, trn("Keep it", "Keep them", len(nodes)))
        ):
            await _send_all(board, [cmd.Cancel(node=node.id) for node in nodes])


@NODE_ACTIONS.key("u", "undo", _applies(cmd.Undo))
async def undo(board: "LiveBoard") -> None:
    """Undo the node's applied change."""
    from flowboard.screens.widgets.dialogs import ConfirmDialog

    if nodes := _targets(board, cmd.Undo):
        files = [
            name for node in nodes if node.result and node.result.change for name in node.result.change.files
        ]
        question = tr("Undo the change of {nodes}?", nodes=_named(board, nodes))
        if await board.ask(ConfirmDialog(question, listed(files, 12), tr("Undo"))):
            nodes.sort(key=lambda node: node.applied_seq, reverse=True)  # the latest first
            await _send_all(board, [cmd.Undo(node=node.id) for node in nodes])


def _applied(board: "LiveBoard") -> list[Node]:
    return [node for node in board.state.having("accepted") if node.change and node.change.to == "applied"]


@NODE_ACTIONS.key("U", applies=lambda board: board.board_model.has_changes and allowed(board, cmd.UndoAll()))
async def undo_all(board: "LiveBoard") -> None:
    """Undo every applied change of the run."""
    from flowboard.screens.widgets.dialogs import ConfirmDialog

    if would_pass(board, cmd.UndoAll()):
        detail = tr(
            "That of {nodes}. Each can be applied again with a.", nodes=_named(board, _applied(board))
        )
        if await board.ask(ConfirmDialog(tr("Undo every change of the run?"), detail, tr("Undo all"))):
            for refusal in await send_each(board, [cmd.UndoAll()]) or ():
                board.explain(refusal)


def _has_check(board: "LiveBoard") -> bool:
    return bool(board.node and board.node.spec.check_command) and board.state.status not in ENDED


@NODE_ACTIONS.key("C", lambda board: tr("edit check") if board.state.cause == "setup" else "", _has_check)
async def edit_check(board: "LiveBoard") -> None:
    """Correct the command of the node's check."""
    node = board.node
    if node is None or node.spec.check_command is None:
        board.notify(tr("Select a node that has a check."), severity="warning")
    elif await correct_check(board, node) and board.state.cause == "setup":
        board.notify(tr("The check is changed. Press r to resume."))


def _steer(node: str) -> cmd.Steer:
    return cmd.Steer(node=node, text="…")


@NODE_ACTIONS.key("m", "message", _applies(_steer))
async def message_node(board: "LiveBoard") -> None:
    """Send the agent a message, which it reads before its next turn."""
    await _message(board, _targets(board, _steer))


@NODE_ACTIONS.key("M", applies=lambda board: allowed(board, _steer(SUPERVISOR)))
async def message_supervisor(board: "LiveBoard") -> None:
    """Send the supervisor a message."""
    if would_pass(board, _steer(SUPERVISOR)):
        await _message(board, [board.state.supervisor])


async def _message(board: "LiveBoard", nodes: Sequence[Node]) -> None:
    from flowboard.screens.widgets.message_dialog import MessageDialog

    if not nodes:
        return
    title = tr("Message to {nodes}", nodes=_named(board, nodes))
    if text := await board.ask(MessageDialog(title, tr("send"), decides=False)):
        await _send_all(board, [cmd.Steer(node=node.id, text=text) for node in nodes])
