import asyncio
import os
import subprocess
import threading

import pytest

from flowboard.engine.controller import Controller
from flowboard.engine.process import serve


@pytest.fixture
def engines(monkeypatch):
    """Background engines run in threads, which start at once. Returns a function that interrupts them all."""
    started = []

    def start_engine(project, folder, lock):
        own, loop = os.dup(lock), asyncio.new_event_loop()

        async def host():
            try:
                await serve(Controller(project, folder), own)
            finally:
                os.close(own)

        task = loop.create_task(host())
        thread = threading.Thread(target=loop.run_until_complete, args=[asyncio.wait([task])])
        started.append((loop, task, thread))
        thread.start()

    def interrupt():
        while started:
            loop, task, thread = started.pop()
            loop.call_soon_threadsafe(task.cancel)
            thread.join()
            loop.close()
            if not task.cancelled():
                task.result()

    monkeypatch.setattr("flowboard.engine.launcher.start_engine", start_engine)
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
