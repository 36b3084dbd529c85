"""Nothing acts on an event that is not yet on disk. Only a sync that fails can show the order."""

import errno
import os
import time

import pytest

from flowboard.domain.commands import Accept
from tests.safety.scripts import calling, graph
from tests.support.model_server import call
from tests.support.runs import finished, hosting, running
from tests.support.supervisors import agent
from tests.support.workbench import commit_files, eventually

OUTAGE = 0.25  # seconds, in which work that did not wait would have its effect


class Disk:
    """Fails to sync a run's log for a while, from the first time that it holds an event of this type."""

    def __init__(self, project, event_type, effect):
        self._project, self._mark, self._effect = project, f'"{event_type}"', effect
        self._fsync, self._failed_at = os.fsync, None
        self._effect_before_sync = None

    @property
    def effect_came_after_sync(self):
        return (self._effect_before_sync, self._effect()) == (False, True)

    def fsync(self, descriptor):
        if self._effect_before_sync is None and self._mark in self._log_behind(descriptor):
            self._failed_at = self._failed_at or time.monotonic()
            if time.monotonic() < self._failed_at + OUTAGE:
                raise OSError(errno.ENOSPC, "No space left on device")
            self._effect_before_sync = self._effect()
        self._fsync(descriptor)

    def _log_behind(self, descriptor):
        logs = self._project.glob(".pi/agents-flow/runs/*/events.jsonl")
        return "".join(log.read_text() for log in logs if os.path.samestat(log.stat(), os.fstat(descriptor)))


@pytest.fixture
def outage(project, monkeypatch):
    monkeypatch.setattr("flowboard.engine.controller.DISK_RETRY_SECONDS", 0.05)

    def at(event_type, effect=(project / "effect").exists):
        disk = Disk(project, event_type, effect)
        monkeypatch.setattr(os, "fsync", disk.fsync)
        return disk

    return at


async def test_an_attempt_begins_only_once_its_start_is_on_disk(project, outage):
    disk = outage("attempt.started")
    await finished(project, graph({"id": "a", "run": "touch effect"}))
    assert disk.effect_came_after_sync


async def test_a_check_begins_only_once_the_result_is_on_disk(project, outage):
    disk = outage("attempt.finished")
    await finished(project, graph({"id": "a", "run": "true", "accept": {"run": "touch effect"}}))
    assert disk.effect_came_after_sync


async def test_a_check_begins_again_only_once_the_recovery_is_on_disk(project, outage):
    check = {"run": "test -e begun || { touch begun; sleep 300; }; touch effect"}
    async with running(project, graph({"id": "a", "run": "true", "accept": check})) as first:
        await eventually((project / "begun").exists)
    with first.folder.events.open("a") as log:
        log.write('{"torn')
    disk = outage("run.recovered")
    async with hosting(project, first.folder) as run:
        await run.idle()
    assert disk.effect_came_after_sync


async def test_a_change_is_written_only_once_the_order_is_on_disk(project, model, outage):
    commit_files(project, {"code": "old"})
    model.script = calling(call("write", path="effect", content="x"))
    disk = outage("change.moved")
    async with running(project, graph(agent("a", role="worker", accept="human")), allow=("write",)) as run:
        await run.idle()
        await run.do(Accept(node="a"))
    assert disk.effect_came_after_sync


async def test_a_request_is_sent_only_once_its_reservation_is_on_disk(project, model, outage):
    disk = outage("request.started", lambda: bool(model.requests))
    await finished(project, graph(agent("a")))
    assert disk.effect_came_after_sync
