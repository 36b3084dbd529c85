"""Real runs for tests: the controller in this process, or the command line."""

import asyncio
import io
import os
import subprocess
import sys
import time
from contextlib import asynccontextmanager, redirect_stderr, redirect_stdout
from textwrap import dedent
from typing import NamedTuple

from flowboard.cli import main
from flowboard.config.graphs.graph_file import load_graph
from flowboard.domain.settings import Graph, RunRequest, Settings
from flowboard.engine.controller import Controller
from flowboard.engine.ipc.server import listening
from flowboard.engine.starting.launch import create, prepare
from flowboard.store.lock import take_lock
from flowboard.store.runs import read_events

PATIENCE = 90


def write_graph(project, text, name="graph.yaml"):
    path = project / name
    path.write_text(dedent(text), encoding="utf-8")
    return path


def swarm(goal, mode="swarm"):
    return RunRequest(mode=mode, graph=Graph(goal=goal))


def prepared(project, graph, **settings):
    if isinstance(graph, str):
        path = write_graph(project.parent, graph)
        graph = RunRequest(mode="graph", graph=load_graph(path, {}, project))
    if settings:
        given = graph.settings.model_dump(exclude_unset=True) | settings
        graph = graph.model_copy(update={"settings": Settings(**given)})
    return prepare(project, graph)


class Run:
    def __init__(self, controller):
        self.controller = controller
        self.state = controller.state
        self.folder = controller.log.folder
        self.send = controller.send
        self._changed = asyncio.Event()
        self._task = asyncio.create_task(controller.run(until=self._changed.set))
        self._task.add_done_callback(lambda task: self._changed.set())

    @property
    def statuses(self):
        return {node.id: node.status for node in self.state.nodes.values()}

    @property
    def events(self):
        return read_events(self.folder)

    async def do(self, command):
        """Send a command that must be obeyed, and wait for the run to come to rest."""
        assert await self.send(command) is None
        await self.idle()

    async def until(self, condition):
        async with asyncio.timeout(PATIENCE):
            while not condition(self.state):
                await self._next_pass()

    async def idle(self):
        self.controller.task_ended(None)
        await self._next_pass()
        await self.until(lambda state: self.controller.idle)

    async def _next_pass(self):
        self._changed.clear()
        if not self._task.done():
            await self._changed.wait()
        if self._task.done():
            self._task.result()


@asynccontextmanager
async def hosting(project, folder, lock=None, **options):
    """Host an existing run. It stays up, also when the run pauses or ends, until the block is left."""
    lock = take_lock(folder) if lock is None else lock
    controller = Controller(project, folder, **options)
    run = Run(controller)
    try:
        async with listening(controller):
            yield run
    finally:
        run._task.cancel()
        await asyncio.gather(run._task, return_exceptions=True)
        await controller.close()
        os.close(lock)


def running(project, graph, *, attended=True, **settings):
    return hosting(project, *create(prepared(project, graph, **settings)), attended=attended)


async def finished(project, graph, **settings):
    """Run until nothing more happens without a person."""
    async with running(project, graph, **settings) as run:
        await run.idle()
    return run


class Printed(NamedTuple):
    exit_code: int
    stdout: str
    stderr: str

    @property
    def output(self):
        return self.stdout + self.stderr


def cli(*arguments):
    """The command line, in this process and with no terminal. Call it from a test that is not async."""
    out, err = io.StringIO(), io.StringIO()
    code = 0
    with redirect_stdout(out), redirect_stderr(err):
        try:
            main([str(argument) for argument in arguments])
        except SystemExit as ending:
            code = ending.code or 0
    return Printed(code, out.getvalue(), err.getvalue())


def spawn(*arguments, quiet=False):
    """The command line as a process of its own, which a test may kill."""
    command = [sys.executable, "-m", "flowboard", *map(str, arguments)]
    pipe = subprocess.DEVNULL if quiet else subprocess.PIPE
    return subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=pipe, stderr=pipe, text=True)


def wait_for(condition):
    """For what another process does, which sends no signal to wait on."""
    deadline = time.monotonic() + PATIENCE
    while True:
        began = time.thread_time()
        if found := condition():
            return found
        assert time.monotonic() < deadline, "the condition never came true"
        cost = time.thread_time() - began
        time.sleep(0.005 + 4 * cost)  # a condition that replays a log must not take a whole core
