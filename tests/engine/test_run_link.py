"""Reaching a run from outside: the engine's socket, and commands to a run that has no engine."""

import asyncio
import json
import os
import socket
import threading
from contextlib import asynccontextmanager

import pytest

from flowboard.domain import commands as cmd
from flowboard.engine.controller import Controller
from flowboard.engine.ipc.address import LOG_GREW, WATCH, socket_path
from flowboard.engine.ipc.client import RunLink
from flowboard.store.lock import engine_alive, take_lock
from flowboard.store.runs import read_state
from tests.support.kills import folder_of
from tests.support.runs import PATIENCE, cli, finished, wait_for, write_graph
from tests.support.terminal import Terminal

WAITS = "{goal: g, nodes: [{id: a, run: echo hi, accept: human}]}"


@pytest.fixture
def held_fold(monkeypatch):
    """Reading the log for a command blocks its thread until the test releases it."""
    began, release = threading.Event(), threading.Event()

    def controller(*arguments, **options):
        began.set()
        assert release.wait(10), "the caller's loop was blocked"
        return Controller(*arguments, **options)

    monkeypatch.setattr("flowboard.engine.ipc.offline.Controller", controller)
    return began, release


async def test_a_command_with_no_engine_leaves_the_callers_loop_free(project, held_fold):
    began, release = held_fold
    folder = (await finished(project, WAITS)).folder
    sending = asyncio.create_task(RunLink(project, folder).send(cmd.Accept(node="a")))
    await asyncio.to_thread(began.wait, PATIENCE)
    release.set()
    assert await sending is None and read_state(folder).status == "completed"
    assert not engine_alive(folder)


async def test_a_cancelled_command_keeps_the_lock_until_it_has_been_written(project, held_fold):
    began, release = held_fold
    folder = (await finished(project, WAITS)).folder
    sending = asyncio.create_task(RunLink(project, folder).send(cmd.Accept(node="a")))
    await asyncio.to_thread(began.wait, PATIENCE)
    sending.cancel()
    await asyncio.wait([sending])
    assert sending.cancelled() and engine_alive(folder)
    release.set()
    await asyncio.to_thread(wait_for, lambda: not engine_alive(folder))
    assert read_state(folder).status == "completed"


@pytest.fixture
def background(project):
    """A real engine, which waits for a verdict."""
    write_graph(project, WAITS)
    cli("run", "graph.yaml", "--id", "r", "--detach")
    folder = folder_of(project, "r")
    wait_for(lambda: read_state(folder).by_status["completed"])
    yield folder
    cli("stop", "r")


def engine_log_at_exit(folder):
    wait_for(lambda: not engine_alive(folder))
    return (folder.path / "engine.log").read_text()


@pytest.mark.parametrize("sent", [WATCH, b""], ids=["watching", "silent"])
def test_an_engine_that_ends_with_clients_connected_logs_no_error(background, sent):
    with socket.socket(socket.AF_UNIX) as client:
        client.connect(str(socket_path(background)))
        client.sendall(sent)
        assert cli("accept", "r", "a").exit_code == 0
        assert engine_log_at_exit(background) == ""


@pytest.mark.parametrize("leaves_with", [None, "k", "p", "s"], ids=["stays", "keeps", "pauses", "stops"])
def test_a_board_leaves_no_error_in_the_engines_log(project, background, leaves_with):
    with Terminal("-m", "flowboard", "board", "r", cwd=project) as terminal:
        terminal.until("verdict")
        if leaves_with:
            terminal.send("q")
            terminal.until("Keep it running")
            terminal.send(leaves_with)
            terminal.until("r: (It goes on|Waiting|Stopped)")
        if leaves_with in (None, "k"):
            assert cli("accept", "r", "a").exit_code == 0
        assert engine_log_at_exit(background) == ""


@asynccontextmanager
async def newer_engine(folder, *lines):
    async def answer(reader, writer):
        await reader.readline()
        writer.write(b"".join(lines))
        writer.close()

    lock = take_lock(folder)
    server = await asyncio.start_unix_server(answer, socket_path(folder))
    try:
        yield
    finally:
        server.close()
        socket_path(folder).unlink(missing_ok=True)
        os.close(lock)


def line(**fields):
    return json.dumps(fields).encode() + b"\n"


@pytest.mark.parametrize(
    ("cap", "kept"), [({"name": "cost", "value": 2, "unit": "USD"}, True), ({"name": "joules"}, False)]
)
async def test_a_newer_engines_refusal_is_understood(project, cap, kept):
    folder = (await finished(project, WAITS)).folder
    async with newer_engine(folder, line(reason="No.", severity=3, cap=cap)):
        refusal = await RunLink(project, folder).send(cmd.Pause())
    assert refusal.reason == "No." and bool(refusal.cap) == kept


async def test_a_newer_engines_live_text_is_read_and_unknown_kinds_are_skipped(project):
    folder = (await finished(project, WAITS)).folder
    unknown = line(node="a", attempt=1, kind="picture")
    known = line(node="a", attempt=1, kind="text", text="hi", colour="red")
    async with newer_engine(folder, LOG_GREW, unknown, b"ping\n", known):
        live = RunLink(project, folder).live()
        first = await anext(text async for text in live if text)
        await live.aclose()
    assert first.text == "hi"
