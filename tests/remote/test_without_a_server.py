"""What needs no server, and no SDK. `make test-remote` has the rest."""

import asyncio
import json
import random

import pytest

from flowboard.api.prepare import plan_of
from flowboard.domain.errors import InputError
from flowboard.domain.events import AGENTS_FORMAT, AttemptStarted, NodeStatusChanged
from flowboard.engine.starting.launch import create
from flowboard.remote import wire
from flowboard.remote.listing import Listed, from_pages, to_pages
from flowboard.remote.sending.exchanges import Exchanges
from flowboard.remote.sending.returned_change import require_sound
from flowboard.remote.working.channel import Channel
from flowboard.remote.working.host import WorkerHost
from flowboard.research.sources.library import SourceLibrary
from flowboard.store.changes import FileChange
from flowboard.store.runs import read_state
from flowboard.views.status import status_of
from tests.support.model_server import ModelServer
from tests.support.runs import cli, finished, hosting, prepared, write_graph
from tests.support.workbench import commit_files

ONE = "nodes: [{id: n, run: touch ran}]"
NOWHERE = "127.0.0.1:1"  # no test here gets as far as connecting


@pytest.fixture
def no_extra(monkeypatch):
    monkeypatch.setattr("flowboard.remote.extra.find_spec", lambda name: None)


@pytest.fixture
def extra(monkeypatch):
    monkeypatch.setattr("flowboard.remote.extra.find_spec", lambda name: True)


@pytest.mark.parametrize("command", [("run", "graph.yaml"), ("worker",), ("doctor",)])
def test_a_missing_extra_is_named(project, no_extra, command):
    write_graph(project, ONE)
    done = cli(*command, "--temporal", NOWHERE)
    assert done.exit_code and "pip install '.[temporal]'" in done.output
    assert not (project / "ran").exists()


async def test_a_remote_run_is_never_done_here_without_the_extra_or_by_an_older_release(
    project, no_extra, monkeypatch
):
    run = await finished(project, ONE, temporal=NOWHERE)
    assert (run.state.status, run.statuses) == ("paused", {"n": "ready"})
    assert "temporal extra" in json.dumps(status_of(run.state)["inbox"]) and not (project / "ran").exists()
    monkeypatch.setattr("flowboard.store.log.NEWEST_FORMAT", AGENTS_FORMAT)
    with pytest.raises(InputError, match="newer flowboard"):
        read_state(run.folder)


@pytest.mark.parametrize(
    ("limit", "said"), [("MAX_PROJECT_BYTES", "the limit is"), ("MAX_PROJECT_FILES", "which is the limit")]
)
async def test_a_project_past_a_limit_pauses_the_run_before_anything_is_sent(
    project, extra, monkeypatch, limit, said
):
    monkeypatch.setattr(f"flowboard.remote.protocol.{limit}", 1)
    commit_files(project, {"a": "some", "b": "text"})
    run = await finished(project, ONE, temporal=NOWHERE)
    assert run.state.cause == "worker" and said in run.state.reason
    assert "work.sent" not in [event.type for event in run.events]


@pytest.mark.parametrize(
    ("graph", "flags", "said"),
    [
        (ONE, ("--temporal", "https://me:secret@host"), "HOST:PORT"),
        (ONE, ("--queue", "build"), "--queue needs --temporal"),
        ("nodes: [{id: n, run: ls, queue: a b}]", (), "graph.yaml:1"),
    ],
)
def test_bad_input_is_refused(project, graph, flags, said):
    done = cli("run", write_graph(project, graph), *flags)
    assert done.exit_code == 2 and said in done.stderr and "secret" not in done.stderr


def test_what_a_worker_would_lack_is_said_before_the_run(project):
    graph = "nodes: [{id: far, run: git log, queue: gpu}, {id: near, run: git log, queue: local}]"
    (warning,) = prepared(project, graph, temporal=NOWHERE).warnings
    assert "no commits" in warning and "far" in warning and "near" not in warning
    assert "far will run here" in prepared(project, graph).warnings[0]
    with pytest.raises(InputError, match="--sources"):
        prepared(project, graph, temporal=NOWHERE, sources=(str(project),))


def test_a_dry_run_shows_each_queue(project):
    graph = "nodes: [{id: a, run: ls}, {id: b, queue: gpu, nodes: [{id: c, run: ls, queue: local}]}]"
    text = plan_of(prepared(project, graph, temporal=NOWHERE, queue="build")).text
    assert f"{NOWHERE}, on the queue build" in text
    assert "queue    gpu" in text and "queue    local" in text


def test_a_review_that_needs_history_is_refused(project, extra, monkeypatch):
    monkeypatch.setattr("flowboard.api.prepare.server_settings", lambda *_: {"temporal": NOWHERE})
    for version in "123":
        commit_files(project, {"a.py": f"x = {version}\n"})
    with ModelServer(None) as model:
        model.configure(project)
        assert cli("review", "--commit", "HEAD", "--dry-run").exit_code == 0
        assert "has no history" in cli("review", "--commit", "HEAD~1", "--dry-run").stderr


@pytest.mark.parametrize("name", ["../outside", ".git/hooks/pre-commit", "/absolute"])
def test_neither_end_takes_a_path_outside_the_files_of_the_project(name):
    with pytest.raises(InputError, match="does not take"):
        from_pages(to_pages([Listed("100644", "0" * 40, name)]))
    with pytest.raises(InputError, match="where no change may"):
        require_sound({name: FileChange(old=None, new=None)}, None)


async def test_a_call_in_parts_is_made_once_though_every_frame_comes_twice(monkeypatch):
    monkeypatch.setattr(wire, "PART_BYTES", 1000)
    data, calls = random.Random(1).randbytes(5000), []

    async def serve(method, arguments):
        calls.append(wire.unpack_arguments(method, arguments))
        return wire.pack_result(method, data)

    async def transport(frame):
        raw, body = wire.unframe(frame)
        for _ in range(2):
            reply = await exchanges.take_frame(wire.Request.model_validate_json(raw), body)
        return wire.frame(*reply)

    exchanges, channel = Exchanges(serve), Channel("w", transport)
    try:
        assert await channel.ask("read_artifact", data.hex()) == data
        assert calls == [[data.hex()]]
        monkeypatch.setattr(wire, "MAX_MESSAGE_BYTES", 1000)
        with pytest.raises(InputError, match="The limit is"):
            await asyncio.wait_for(channel.ask("read_artifact", data.hex()), 10)
    finally:
        await channel.close()


async def test_a_file_that_is_read_costs_no_exchange_of_its_own(tmp_path):
    library, frames = SourceLibrary(tmp_path / "sources"), []

    async def serve(method, arguments):
        return wire.pack_result(method, await getattr(library, method)(*arguments))

    async def transport(frame):
        frames.append(frame)
        raw, body = wire.unframe(frame)
        return wire.frame(*await exchanges.take_frame(wire.Request.model_validate_json(raw), body))

    exchanges, channel = Exchanges(serve), Channel("w", transport)
    host = WorkerHost(channel)
    try:
        sha256 = await host.save_source("a.txt", "一 [key hidden #0123456789ab] \ud800", [])
        assert (await host.find_source("a.txt")).versions == (sha256,) and len(frames) == 1
    finally:
        await channel.close()


async def test_a_command_that_had_not_left_a_killed_engine_needs_no_person(project):
    run = prepared(project, ONE, temporal=NOWHERE)
    run.record(NodeStatusChanged(node="n", to="ready"))
    run.record(AttemptStarted(node="n", attempt=1))
    async with hosting(project, *create(run), works=False) as recovered:
        await recovered.idle()
        assert (recovered.state.status, recovered.statuses) == ("active", {"n": "ready"})
