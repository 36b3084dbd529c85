"""Stopping all of this user's runs, side by side. One that cannot be stopped holds up no other."""

import asyncio
from dataclasses import dataclass
from pathlib import Path

from flowboard.domain.commands import Stop
from flowboard.domain.errors import InputError
from flowboard.domain.messages.message import Message
from flowboard.domain.state import ENDED
from flowboard.engine.ipc.client import RunLink
from flowboard.store import registry
from flowboard.store.lock import engine_alive, is_locked
from flowboard.views.run_lists.open_runs import OpenRun, describe, open_entries

_EXIT_SECONDS = 2.0  # in which an engine ends its commands
_POLL_SECONDS = 0.02
_AT_ONCE = 4  # runs without an engine, each of which is replayed in a thread


@dataclass(frozen=True)
class StopResult:
    run: OpenRun  # as it was before
    stopped: bool  # its log says that it has ended, or both its log and its engine are gone
    detail: str  # why not, or what had to be done


async def stop_all(here: Path | None, *, force: bool) -> list[StopResult]:
    waiting = asyncio.Semaphore(_AT_ONCE)

    async def stop(entry: registry.Entry, run: OpenRun) -> StopResult:
        try:
            if run.live:
                return await _stop(entry, run, force)
            async with waiting:
                return await _stop(entry, run, force)
        except (InputError, OSError) as error:
            return StopResult(run, False, str(error))
        except Exception as error:  # the others may be spending
            return StopResult(run, False, f"{type(error).__name__}: {error}")

    found = await asyncio.to_thread(open_entries, here)
    return list(await asyncio.gather(*(stop(entry, run) for entry, run in found)))


async def _stop(entry: registry.Entry, run: OpenRun, force: bool) -> StopResult:
    notes: list[str] = []
    if run.status == "lost":
        if not await _end_lost_engine(entry, notes, force):
            return StopResult(run, False, " ".join(notes))
        # Once woken, its engine may have found that the run was only moved.
        entry = next((each for each in registry.entries() if each.key == entry.key), entry)
    if entry.run_exists:
        link = RunLink(entry.project, entry.folder, wakes=False, warn=notes.append, force=force)
        refusal = await link.send(Stop())
        if refusal and refusal.code not in ("run_has_ended", "run_has_failed"):
            return StopResult(run, False, " ".join([*notes, refusal.reason]))
        if refusal:
            notes.append(refusal.text)
        await _exits(entry)  # it may stay longer, for the notify command
    after = await asyncio.to_thread(describe, entry)
    if after is None:
        return StopResult(run, True, " ".join(notes))
    if after.status == "lost" and not after.live:
        registry.forget(entry)
        return StopResult(run, True, " ".join([*notes, after.next]))
    if after.status in ENDED:
        return StopResult(run, True, " ".join(notes))
    return StopResult(run, False, " ".join([*notes, after.next]))


async def _end_lost_engine(entry: registry.Entry, notes: list[str], force: bool) -> bool:
    """Whether it has gone. It has no log to take a command, but ends by itself if it can run at all."""
    from flowboard.engine.ipc.owner import find_owner

    owner = find_owner(entry.lock)
    if owner:
        owner.wake()
    if await _exits(entry):
        return True
    if owner is None:
        notes.append(Message.of("engine_unidentified", lock=str(entry.lock)).text)
        return False
    pid = owner.process.pid
    if not (owner.is_flowboard or force):
        notes.append(Message.of("host_not_answering", pid=pid, order="stop", run="--all").text)
        return False
    await owner.end(notes.append)
    if await _exits(entry):
        return True
    notes.append(Message.of("engine_survived", pid=pid).text)
    return False


def _has_engine(entry: registry.Entry) -> bool:
    return is_locked(entry.lock) or (entry.run_exists and engine_alive(entry.folder))


async def _exits(entry: registry.Entry) -> bool:
    deadline = asyncio.get_running_loop().time() + _EXIT_SECONDS
    while _has_engine(entry):
        if asyncio.get_running_loop().time() > deadline:
            return False
        await asyncio.sleep(_POLL_SECONDS)
    return True
