"""The keys that act on the whole run."""

import asyncio
from typing import TYPE_CHECKING

from flowboard.domain import commands as cmd
from flowboard.domain.graph.spec import SUPERVISOR
from flowboard.domain.rules.errors import Refused
from flowboard.domain.rules.follow_ups import require_finished
from flowboard.domain.state import ENDED
from flowboard.i18n import tr, trn
from flowboard.research.mode import mode_rules
from flowboard.screens.board.change_actions import finish_changes, fix_setup
from flowboard.screens.board.fork_dialog import offer_fork
from flowboard.screens.board.node_actions import would_pass
from flowboard.screens.keys import KeySection
from flowboard.views.inbox import InboxItem
from flowboard.views.results.outcomes import unfinished_changes
from flowboard.views.words import place_name, shown_status

if TYPE_CHECKING:
    from flowboard.screens.board.live import LiveBoard

RUN_ACTIONS: KeySection["LiveBoard"] = KeySection("Run")
LEAVING: KeySection["LiveBoard"] = KeySection("General")


def _status(board: "LiveBoard") -> str:
    return shown_status(board.state, board.board_model.alive)


def _is_open(board: "LiveBoard") -> bool:
    return board.state.status not in ENDED


@RUN_ACTIONS.key("i", "inbox", lambda board: board.board_model.inbox)
async def inbox(board: "LiveBoard") -> None:
    """Open the inbox: everything that needs you."""
    from flowboard.screens.board.dialogs import InboxDialog

    if not board.board_model.inbox:
        board.notify(tr("Nothing needs you."))
    elif item := await board.ask(InboxDialog(board.board_model.inbox)):
        await _open_item(board, item)


async def open_from_home(board: "LiveBoard", kind: str, node_id: str | None) -> None:
    """Home has only named it. A pause is left for the person to end, now that they can see the run."""
    item = next((each for each in board.board_model.inbox if (each.kind, each.node) == (kind, node_id)), None)
    if item is None:
        board.notify(tr("That has been dealt with meanwhile."))
    elif item.node or item.kind == "plan":
        await _open_item(board, item)


async def _open_item(board: "LiveBoard", item: InboxItem) -> None:
    from flowboard.screens.board import dialogs, plan_review

    if item.node:
        board.go_to(item.node)
    if item.kind == "plan":
        await plan_review.review_plan(board)
    elif item.node and item.kind in ("question", "approval"):
        await dialogs.answer(board, board.state.node(item.node))
    elif item.node:
        _show_listed_attempt(board, item.node, item)
        board.inspect(True)
    elif board.state.cause == "setup":
        changes = await fix_setup(board)
        if changes is not None and (command := await _confirmed_resume(board)):
            await board.send_or_explain(command.model_copy(update=changes))
    elif board.state.cause == "quality":
        await show_quality(board)
    elif board.state.cause == "failures":
        board.navigator.choices.faults = True
    else:
        await resume(board)


def _show_listed_attempt(board: "LiveBoard", node_id: str, item: InboxItem) -> None:
    """The node may have been retried while the inbox was open."""
    number = item.action.args.get("attempt") if item.action else None
    if number and number != len(board.state.node(node_id).attempts):
        board.inspector.attempt = number
        board.notify(
            tr("This is attempt {number}, and there is a later one. Press . to see it.", number=number)
        )


def _has_next(board: "LiveBoard") -> bool:
    return bool(board.board_model.inbox or board.board_model.causes or board.inspector.needle)


@RUN_ACTIONS.key("n", applies=_has_next)
def next_inbox_item(board: "LiveBoard") -> None:
    """Go to the next thing that needs you, failure, or search hit."""
    _cycle(board, 1)


@RUN_ACTIONS.key("N", applies=_has_next)
def previous_inbox_item(board: "LiveBoard") -> None:
    """Go to the previous thing that needs you, failure, or search hit."""
    _cycle(board, -1)


def _cycle(board: "LiveBoard", by: int) -> None:
    if board.inspecting and board.inspector.needle:
        return board.inspector.next_hit(by)
    failed = {node_id for ids in board.board_model.causes.values() for node_id in ids}
    waiting = board.board_model.inbox_nodes or failed
    ids = [node_id for node_id in (SUPERVISOR, *board.state.nodes) if node_id in waiting][::by]
    if not ids:
        return board.notify(
            tr("Press i for what the run needs.") if board.board_model.inbox else tr("Nothing needs you.")
        )
    here = board.navigator.choices.selected
    return board.go_to(ids[(ids.index(here) + 1) % len(ids)] if here in ids else ids[0])


@RUN_ACTIONS.key("p", "pause", lambda board: _is_open(board) and _status(board) == "active", pinned=True)
async def pause(board: "LiveBoard") -> None:
    """Pause: start nothing new, and let what runs finish."""
    await board.send_or_explain(cmd.Pause())


def _ended_half_written(board: "LiveBoard") -> bool:
    return not _is_open(board) and not board.board_model.alive and bool(unfinished_changes(board.state))


def _can_resume(board: "LiveBoard") -> bool:
    return _status(board) in ("paused", "interrupted") or _ended_half_written(board)


@RUN_ACTIONS.key("r", "resume", _can_resume, pinned=True)
async def resume(board: "LiveBoard") -> None:
    """Resume a paused run, or one whose engine has died."""
    if _ended_half_written(board):
        await finish_changes(board)
    elif _status(board) == "active":
        board.notify(tr("The run is active already."))
    elif board.state.cause in ("budget", "cap"):
        await change_limits(board)
    elif would_pass(board, cmd.Resume()) and (command := await _confirmed_resume(board)):
        await board.send_or_explain(command)


async def _confirmed_resume(board: "LiveBoard") -> cmd.Resume | None:
    """A Resume that agrees to this folder and branch, or None if the person does not."""
    from flowboard.screens.widgets.dialogs import ConfirmDialog

    recorded = board.state.place
    here = await asyncio.to_thread(board.control().elsewhere, recorded)
    if here is None:
        return cmd.Resume()
    moved = here.folder != recorded.folder
    question = tr("Resume in another folder?") if moved else tr("Resume in another branch?")
    places = tr("It was in {old}\nThis is {new}", old=place_name(recorded), new=place_name(here))
    detail = places + "\n\n" + tr("Its nodes will work on the files here.")
    agreed = await board.ask(ConfirmDialog(question, detail, tr("Resume here")))
    return cmd.Resume(place=here) if agreed else None


@RUN_ACTIONS.key("s", "stop", _is_open, pinned=True)
async def stop(board: "LiveBoard") -> None:
    """Stop the run permanently; its history is kept."""
    from flowboard.screens.widgets.dialogs import ConfirmDialog

    running = len(board.state.by_status["running"])
    cut = (
        trn("This ends {n} running node now. ", "This ends {n} running nodes now. ", running)
        if running
        else ""
    )
    detail = cut + tr("A stopped run cannot be resumed. Its results are kept, and a fork can build on them.")
    if would_pass(board, cmd.Stop()) and await board.ask(
        ConfirmDialog(tr("Stop the run?"), detail, tr("Stop the run"), tr("Keep it"))
    ):
        await board.send_or_explain(cmd.Stop())


@RUN_ACTIONS.key("b", applies=_is_open)
async def change_limits(board: "LiveBoard") -> None:
    """Change the budget, the concurrency or a cap."""
    from flowboard.screens.board.limits import limits_form

    if not _is_open(board):
        would_pass(board, cmd.Resume())
        return
    agreed = cmd.Resume() if _status(board) == "active" else await _confirmed_resume(board)
    if agreed:
        await board.ask(limits_form(board.state, agreed, board.send))


@RUN_ACTIONS.key("+", applies=lambda board: _is_open(board) or board.state.status == "failed")
async def add_node(board: "LiveBoard") -> None:
    """Add a node."""
    from flowboard.screens.board.node_editor import new_node_editor

    if board.state.status in ("completed", "stopped"):
        would_pass(board, cmd.AddNodes(nodes=()))
        return
    spec = await board.ask(new_node_editor(board.state, board.node))
    if spec and await board.send_or_explain(cmd.AddNodes(nodes=(spec,))) and spec.id in board.state.nodes:
        board.go_to(spec.id)


@RUN_ACTIONS.key("Q", "quality", lambda board: board.board_model.researched)
async def show_quality(board: "LiveBoard") -> None:
    """Show the quality checks and what blocks delivery."""
    from flowboard.screens.quality import QualityScreen

    await board.ask(QualityScreen(board.state.copy(), board.board_model.folder, board.control()))


@RUN_ACTIONS.key(">", "follow up", lambda board: board.state.status in ("completed", "failed"))
async def follow_up(board: "LiveBoard") -> None:
    """Follow up a finished run with a new request."""
    from flowboard.screens.board.follow_up import offer_follow_up

    try:
        require_finished(board.state)
    except Refused as refused:
        board.explain(refused.refusal)
        return
    await offer_follow_up(board)


@RUN_ACTIONS.key("H", lambda board: "" if _is_open(board) else tr("replay"))
async def replay(board: "LiveBoard") -> None:
    """Replay the run's history."""
    await board.replay()


@RUN_ACTIONS.key("o", "ask again", lambda board: mode_rules(board.state).extractive, pinned=True)
async def ask_again(board: "LiveBoard") -> None:
    """Ask the same documents again, in other words."""
    if board.ask_again and mode_rules(board.state).extractive:
        await board.ask_again()
    else:
        board.notify(tr("Only a run that asked your documents, with no model, can be asked again."))


@RUN_ACTIONS.key("F", lambda board: "" if _is_open(board) else tr("fork"))
async def fork(board: "LiveBoard") -> None:
    """Start a new run from this one, with the current config."""
    await offer_fork(board, None)


@LEAVING.key("q ctrl+c", "leave", pinned=True)
async def leave(board: "LiveBoard") -> None:
    """Leave, and keep the run active, pause it or stop it."""
    from flowboard.screens.widgets.dialogs import Choice, ChoiceDialog

    if _status(board) == "active" and _is_open(board):
        choices = [
            Choice("k", tr("Keep it running"), tr("it goes on without the board")),
            Choice("p", tr("Pause it"), tr("what runs will finish, and nothing new starts")),
            Choice("s", tr("Stop it"), tr("permanently; its results are kept")),
        ]
        detail = tr("To come back: flowboard board {id}", id=board.state.id)
        chosen = await board.ask(ChoiceDialog(tr("The run is still active."), choices, detail))
        if chosen is None:
            return
        command = (None, cmd.Pause(), cmd.Stop())[chosen]
        if command and _status(board) == "active" and not await board.send_or_explain(command):
            return
    board.dismiss()
