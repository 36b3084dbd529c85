"""Logging a follow-up. It may change what an engine reads only once, so no engine has the run meanwhile."""

import asyncio
import os
import time
from pathlib import Path

from flowboard.domain.commands import Refusal
from flowboard.domain.errors import InputError
from flowboard.domain.messages.message import Message
from flowboard.domain.rules.errors import Refused
from flowboard.domain.rules.follow_ups import require_finished
from flowboard.domain.settings import FollowUp
from flowboard.engine.ipc.client import start_engine
from flowboard.engine.ipc.offline import append_command
from flowboard.engine.starting.launch import Prepared
from flowboard.engine.turns.preparing import prepare_turn, require_continuable
from flowboard.store.folder import RunFolder
from flowboard.store.lock import release_lock, take_lock
from flowboard.store.log import LogFollower

_PATIENCE_SECONDS = 60  # an engine that is closing may still be running the --notify command
_POLL_SECONDS = 0.05


async def open_turn(project: Path, folder: RunFolder, request: FollowUp) -> tuple[Prepared, int] | Refusal:
    """The run with its follow-up logged, and its lock, which the caller gives to an engine."""
    require_continuable(folder)
    lock = await _lock_when_closed(folder)
    if isinstance(lock, Refusal):
        return lock
    try:
        outcome = await _log(project, folder, request)
    except BaseException:
        release_lock(lock)
        raise
    if isinstance(outcome, Refusal):
        release_lock(lock)
        return outcome
    return outcome, lock


async def launch_turn(project: Path, folder: RunFolder, request: FollowUp) -> Prepared | Refusal:
    """Log the follow-up, and start a background engine for it."""
    opened = await open_turn(project, folder, request)
    if isinstance(opened, Refusal):
        return opened
    prepared, lock = opened
    try:
        start_engine(project, folder, lock)
    finally:
        os.close(lock)
    return prepared


async def _log(project: Path, folder: RunFolder, request: FollowUp) -> Prepared | Refusal:
    turn = await asyncio.to_thread(prepare_turn, project, folder, request)
    if isinstance(turn, Refusal):
        return turn
    if missing := turn.run.missing_keys():
        raise InputError("\n".join(missing))
    if turn.run.branch:
        turn.run.branch.create()
    refusal, _ = await append_command(project, folder, turn.command, wakes=True)
    return refusal or turn.run


async def _lock_when_closed(folder: RunFolder) -> int | Refusal:
    """The engine of a run that has just ended holds the lock a little longer."""
    follower = None
    deadline = time.monotonic() + _PATIENCE_SECONDS
    while (lock := take_lock(folder)) is None:
        follower = follower or LogFollower(folder.events)
        try:
            require_finished(follower.catch_up())
        except Refused as refused:
            return refused.refusal
        if time.monotonic() > deadline:
            return Refusal.because(Message.of("engine_not_answering", lock=str(folder.lock)))
        await asyncio.sleep(_POLL_SECONDS)
    return lock
