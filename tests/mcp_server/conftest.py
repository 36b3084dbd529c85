import asyncio
import os
import subprocess
import threading
from contextlib import suppress

import pytest

from flowboard.engine.controller import Controller
from flowboard.engine.process import serve


@pytest.fixture
def engines(monkeypatch):
    """Background engines run in threads, which start at once. Returns a function that interrupts them all."""
    started = []

    def start_engine(project, folder, lock):
        own, runner = os.dup(lock), asyncio.Runner(loop_factory=asyncio.new_event_loop)

        async def host():
            try:
                await serve(Controller(project, folder), own)
            finally:
                os.close(own)

        def run():
            with runner:  # closing the loop hangs up on a late client, as the end of a process does
                runner.run(asyncio.wait([task]))

        task = runner.get_loop().create_task(host())
        thread = threading.Thread(target=run)
        started.append((task, thread))
        thread.start()

    def interrupt():
        while started:
            task, thread = started.pop()
            with suppress(RuntimeError):  # it has ended
                task.get_loop().call_soon_threadsafe(task.cancel)
            thread.join()
            if not task.cancelled():
                task.result()

    monkeypatch.setattr("flowboard.engine.starting.launcher.start_engine", start_engine)
    monkeypatch.setattr("flowboard.engine.ipc.client.start_engine", start_engine)
    monkeypatch.setattr("flowboard.mcp_server.waiting._POLL_SECONDS", 0.005)
    yield interrupt
    interrupt()


@pytest.fixture
def repository(project):
    """The project as a git repository, with one committed file `f`."""
    (project / "f").write_text("old\n")
    commit = "git config user.name t && git config user.email t@example.com && git commit -qm first"
    subprocess.run(f"git init -qb main && git add f && {commit}", shell=True, cwd=project, check=True)
    return project
