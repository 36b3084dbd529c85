"""Sending the commands that write a change, and the ways past a check or setup command that cannot start."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from flowboard.domain import commands as cmd
from flowboard.domain.messages.message import Message
from flowboard.domain.rules.pauses import status_message
from flowboard.domain.state import Node
from flowboard.i18n import tr, translated
from flowboard.views.inbox import node_with_broken_check
from flowboard.views.names import name_of, with_names
from flowboard.views.results.outcomes import change_error, unfinished_message
from flowboard.views.words import place_name

if TYPE_CHECKING:
    from flowboard.screens.board.live import LiveBoard


async def send_each(board: "LiveBoard", commands: Sequence[cmd.Command]) -> list[cmd.Refusal] | None:
    """The refusals. None if the checkout is on another branch, and the person will not write there."""
    since = board.state.seq
    refusals = []
    agreed = False
    for command in commands:
        refusal = await board.send(command)
        if refusal and refusal.code == "change_on_other_branch":
            agreed = agreed or await _agrees_to_branch(board, refusal)
            if not agreed:
                return None
            refusal = await board.send(command.model_copy(update={"here": True}))
        if refusal:
            refusals.append(refusal)
    if any(isinstance(command, cmd.Accept | cmd.Undo | cmd.UndoAll) for command in commands):
        board.run_worker(report_failed_changes(board, since))
    return refusals


async def _agrees_to_branch(board: "LiveBoard", refusal: cmd.Refusal) -> bool:
    from flowboard.screens.widgets.dialogs import ConfirmDialog

    moved = with_names(board.state, Message.model_validate(refusal.params["change"])).text
    detail = tr("{moved}\n\nThe change will be written to the files here.", moved=moved)
    return bool(await board.ask(ConfirmDialog(tr("Write it on another branch?"), detail, tr("Write here"))))


async def report_failed_changes(board: "LiveBoard", since: int) -> None:
    """The inbox has an item for a merge conflict, but none for an undo or a second apply that failed."""
    await board.changes_written(since)
    moved = [node for node in board.state.having("accepted") if node.change and node.change.seq > since]
    errors = [error for node in moved if (error := change_error(node, node.change))]
    if errors:
        texts = [translated(with_names(board.state, error).text) for error in errors[:3]]
        board.notify("\n".join(texts), severity="error", timeout=20)


async def finish_changes(board: "LiveBoard") -> None:
    """For a run that has ended with an apply or undo half done."""
    since = board.state.seq
    await board.send(cmd.Resume())  # it is refused, but whoever takes the run's lock finishes the change
    await report_failed_changes(board, since)
    if message := unfinished_message(board.state):
        problem, place = with_names(board.state, message).text, place_name(board.state.place)
        text = tr("{problem} Finish it in {place}.", problem=problem, place=place)
        board.notify(text, severity="warning", timeout=20)


async def correct_check(board: "LiveBoard", node: Node) -> bool:
    """Whether the check was changed. That of an item is its batch's."""
    from flowboard.screens.widgets.dialogs import TextDialog

    if node.item and node.parent:
        node = board.state.nodes[node.parent]
    old = node.spec.check_command or ""
    detail = tr("A result that waits is checked again, and uses no attempt.")
    title = tr("The check of {node}", node=name_of(board.state, node.id))
    command = await board.ask(TextDialog(title, value=old, detail=detail, verb=tr("change it")))
    if not command:
        return False
    return await board.send_or_explain(cmd.SetCheck(node=node.id, run=command))


async def fix_setup(board: "LiveBoard") -> dict[str, str] | None:
    """Offer the ways past a `setup` pause. Returns what the Resume must change, or None to stay paused."""
    from flowboard.screens.widgets.dialogs import Choice, ChoiceDialog, TextDialog

    node = node_with_broken_check(board.state)
    choices = [
        Choice("r", tr("Try again"), tr("if you have fixed it outside")),
        Choice("s", tr("Set a setup command"), tr("it prepares each copy of the project")),
    ]
    if node:
        choices.append(
            Choice("c", tr("Correct the check"), tr("of {node}", node=name_of(board.state, node.id)))
        )
    reason = translated(with_names(board.state, status_message(board.state)).text)
    chosen = await board.ask(ChoiceDialog(tr("How should the run go on?"), choices, reason[:600]))
    if chosen is None:
        return None
    if choices[chosen].key == "s":
        dialog = TextDialog(
            tr("The setup command"),
            tr("Such as: npm ci"),
            board.state.settings.setup or "",
            verb=tr("set it"),
        )
        command = await board.ask(dialog)
        return None if command is None else {"setup": command}
    if node and choices[chosen].key == "c" and not await correct_check(board, node):
        return None
    return {}
