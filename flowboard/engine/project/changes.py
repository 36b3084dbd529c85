"""Writing an accepted change into the project or onto the run's branch, and taking it out again."""

import asyncio

from flowboard.domain import events as ev
from flowboard.domain.result import Change
from flowboard.domain.runner import Runner
from flowboard.domain.state import Node, RunState
from flowboard.engine.interface import Engine
from flowboard.engine.project.commit_message import commit_message
from flowboard.engine.project.run_branch import branch_of
from flowboard.engine.work import release_worktree
from flowboard.worker.git.branch_applier import BranchApplier, BranchMoved
from flowboard.worker.git.change_applier import ChangeApplier, Stage
from flowboard.worker.git.merging import MergeConflict


async def write_change(engine: Engine, runner: Runner, node: Node) -> None:
    """Apply the node's change to the project or the run's branch, or undo it, on the engine's machine."""
    order, result = node.change, node.result
    assert order is not None and result is not None and result.change is not None
    undoing = order.to == "undoing"
    # Unless it succeeds, the change stays where it was.
    stage: ev.ChangeStage = "applied" if undoing else "clashed"
    if not undoing and node.status == "accepted":
        stage = "undone"
    conflicts_with, commit = None, order.commit
    try:
        commit = await _move(engine, node, result.change, "undone" if undoing else "applied")
    except BranchMoved:
        engine.commit([ev.CheckOutdated(node=node.id)])
        return
    except MergeConflict as conflict:
        detail = str(conflict)
        conflicts_with = _writers_of(engine.state, conflict.files)
    except Exception as error:
        detail = engine.errors.failure_of(f"the change of {node.id}", error).message
    else:
        stage, detail = "undone" if undoing else "applied", order.detail
    # After a conflict too: another attempt must start from the files as they are now.
    await release_worktree(engine, runner, node.id)
    outcome = ev.ChangeStatusChanged(
        node=node.id,
        to=stage,
        by=order.by,
        detail=detail,
        keep=order.keep,
        commit=commit,
        conflicts_with=conflicts_with,
    )
    engine.commit([outcome])


async def _move(engine: Engine, node: Node, change: Change, stage: Stage) -> str | None:
    """Returns the commit, if one was made."""
    state = engine.state
    branch = await asyncio.to_thread(branch_of, engine.project, state)
    if branch is None:
        await asyncio.to_thread(ChangeApplier(engine.project, engine.folder, change).move, stage)
        return None
    applier = BranchApplier(branch, engine.folder, change)
    return await asyncio.to_thread(applier.move, stage, commit_message(state, node), _checked_tip(node))


def _checked_tip(node: Node) -> str | None:
    """An automatic accept rests on its check alone, which did not see what others have committed since."""
    check = node.attempts[-1].check
    if check and node.change and node.change.by == "engine" and node.change.to == "applying":
        return check.tip
    return None


def _writers_of(state: RunState, files: tuple[str, ...]) -> tuple[str, ...] | None:
    """The nodes whose applied change has any of these files."""
    writers = []
    for node in state.nodes.values():
        change = node.result.change if node.change and node.change.to == "applied" and node.result else None
        if change and not set(files).isdisjoint(change.files):
            writers.append(node.id)
    return tuple(writers) or None
