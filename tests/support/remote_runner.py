"""A runner in a process of its own. It speaks only JSON, works in a clone, and outlives its engine.

python -m tests.support.remote_runner worker SOCKET CLONE
python -m tests.support.remote_runner engine SOCKET PROJECT RUN
"""

import asyncio
import os
import subprocess
import sys
import tempfile
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path

from flowboard.domain.runner import Host, Runner
from flowboard.domain.settings import Settings
from flowboard.domain.snapshot import Snapshot
from flowboard.engine.controller import Controller
from flowboard.engine.process import host as host_controller
from flowboard.store.folder import RunFolder
from flowboard.store.lock import take_lock
from flowboard.store.runs import find_run
from flowboard.worker.context import RunResources
from flowboard.worker.runner import LocalRunner
from tests.support.json_rpc import (
    LINE_LIMIT,
    Disconnected,
    Peer,
    pack,
    pack_arguments,
    unpack,
    unpack_arguments,
)

ROOT = Path(__file__).parents[2]


class RemoteRunner:
    """The engine's end."""

    def __init__(self, socket, resources):
        self._socket, self._resources = socket, resources
        self._hosts, self._peer = {}, None

    async def run(self, job, host):
        return await self._work("run", f"{job.contract.node}@{job.contract.attempt}", job, host)

    async def attach(self, job, host):
        return await self._work("attach", job.resume_token, job, host)

    async def check(self, job, host):
        return await self._work("check", f"{job.node}@check", job, host)

    async def abandon(self, token):
        await self._call("abandon", token)

    async def isolates(self):
        return await self._call("isolates")

    async def worktrees(self):
        return await self._call("worktrees")

    async def release(self, node):
        await self._call("release", node)

    async def close(self):
        await (await self._peer).close()

    async def _work(self, method, token, job, host):
        self._hosts[token] = host
        try:
            return await self._call(method, job, token=token)
        except asyncio.CancelledError:
            await self.abandon(token)
            raise

    async def _call(self, method, *arguments, token=None):
        self._peer = self._peer or asyncio.create_task(self._connect())
        peer = await asyncio.shield(self._peer)
        value = await peer.call(method, token=token, arguments=pack_arguments(Runner, method, *arguments))
        return unpack(Runner, method, "return", value)

    async def _connect(self):
        peer = Peer(*await asyncio.open_unix_connection(self._socket, limit=LINE_LIMIT), self._serve)
        frozen = {name: getattr(self._resources, name).model_dump() for name in ("settings", "snapshot")}
        await peer.call("open", token=self._resources.folder.id, arguments=frozen)
        return peer

    async def _serve(self, method, token, arguments):
        value = await getattr(self._hosts[token], method)(**unpack_arguments(Host, method, arguments))
        return pack(Host, method, "return", value)


class _RemoteHost:
    """The worker's end of a Host. While there is no engine, a call waits for the next one."""

    def __init__(self, token, peer):
        self._token, self._peer, self._attached = token, peer, asyncio.Event()

    def attach(self, peer):
        self._peer = peer
        self._attached.set()

    def __getattr__(self, method):
        return partial(self._call, method)

    async def _call(self, method, *arguments):
        packed = pack_arguments(Host, method, *arguments)
        while True:
            peer = self._peer
            with suppress(Disconnected):
                value = await peer.call(method, token=self._token, arguments=packed)
                return unpack(Host, method, "return", value)
            while self._peer is peer:
                self._attached.clear()
                await self._attached.wait()


class _Worker:
    def __init__(self, clone):
        self._clone, self._local, self._work = clone, None, {}

    async def connect(self, reader, writer):
        async def serve(method, token, arguments):
            if method == "open":
                return self._open(token, **arguments)
            value = await self._serve(peer, method, token, unpack_arguments(Runner, method, arguments))
            return pack(Runner, method, "return", value)

        peer = Peer(reader, writer, serve)
        await peer.listening

    def _open(self, run_id, settings, snapshot):
        if self._local is None:
            folder = RunFolder(Path(tempfile.mkdtemp(dir=self._clone.parent), run_id))
            self._local = LocalRunner(
                RunResources(self._clone, folder, Settings(**settings), Snapshot(**snapshot))
            )

    async def _serve(self, peer, method, token, arguments):
        if method in ("run", "check"):
            host = _RemoteHost(token, peer)
            self._work[token] = host, asyncio.create_task(self._do(method, token, arguments["job"], host))
        elif method == "abandon":
            return await self._abandon(arguments["token"])
        elif method != "attach":
            return await getattr(self._local, method)(**arguments)
        if token not in self._work:
            return None
        host, task = self._work[token]
        host.attach(peer)
        return await asyncio.shield(task)

    async def _do(self, method, token, job, host):
        if method == "run":
            await host.checkpoint(token)
        return await getattr(self._local, method)(job, host)

    async def _abandon(self, token):
        if token in self._work:
            host, task = self._work.pop(token)
            host._call = _ignored  # there may be no engine to hear of its last words
            task.cancel()
            await asyncio.wait([task])


async def _ignored(method, *arguments):
    return []


def _command(*arguments):
    return [sys.executable, "-m", "tests.support.remote_runner", *map(str, arguments)]


@contextmanager
def worker(project, clone):
    """Start a worker to which the project, and so the run folder, is an empty folder. Gives its runner."""
    with tempfile.TemporaryDirectory(dir="/tmp") as folder:  # a socket's path must be short
        socket = Path(folder, "worker.sock")
        hiding = ["bwrap", "--dev-bind", "/", "/", "--tmpfs", project, "--die-with-parent"]
        command = [*hiding, *_command("worker", socket, clone)]
        with subprocess.Popen(command, cwd=ROOT, stdout=subprocess.PIPE) as process:
            try:
                assert process.stdout.readline() == b"ready\n"
                yield partial(RemoteRunner, socket)
            finally:
                process.kill()


def engine(runner, project, folder):
    """An engine that a test can kill."""
    return subprocess.Popen(_command("engine", runner.args[0], project, folder.id), cwd=ROOT)


async def _main(role, socket, folder, run_id=None):
    if role == "engine":
        run = find_run(Path(folder), run_id)
        lock = take_lock(run)
        await host_controller(Controller(Path(folder), run, runner=partial(RemoteRunner, socket)), lock)
        return
    os.chdir(folder)
    server = await asyncio.start_unix_server(_Worker(Path(folder)).connect, socket, limit=LINE_LIMIT)
    print("ready", flush=True)
    await server.serve_forever()


if __name__ == "__main__":
    asyncio.run(_main(*sys.argv[1:]))
