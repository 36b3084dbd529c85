"""One attempt's surroundings without a controller, for calling tools and commands directly."""

import asyncio
import os
import subprocess
from types import SimpleNamespace

from flowboard.domain.graph.spec import Limits, NodeSpec
from flowboard.domain.job import Contract, Job
from flowboard.domain.settings import Settings
from flowboard.domain.snapshot import Snapshot
from flowboard.domain.state import Node
from flowboard.engine.error_log import ErrorLog
from flowboard.engine.host import AttemptHost
from flowboard.research.sources.library import SourceLibrary
from flowboard.store.folder import RunFolder
from flowboard.worker.context import Context, RunResources


class WatchingHost(AttemptHost):
    """The real host's files, with no controller behind them."""

    def __init__(self, site, node="n", attempt=1):
        self.state = SimpleNamespace(seq=1, requests={}, node=lambda name: Node(NodeSpec(id=name)))
        errors = ErrorLog(site.folder, site.snapshot)
        engine = SimpleNamespace(state=self.state, folder=site.folder, sources=library(site), errors=errors)
        super().__init__(engine, node, attempt)
        self.shown = []

    async def live(self, kind, text=""):
        self.shown.append((kind, text))


def library(site):
    return SourceLibrary(site.folder.sources)


def site_of(project, run="run1", **settings):
    folder = RunFolder(project / ".pi" / "agents-flow" / "runs" / run)
    folder.path.mkdir(parents=True, exist_ok=True)
    (project / ".pi" / "agents-flow" / ".gitignore").write_text("*\n")
    return RunResources(project, folder, Settings(**settings), Snapshot())


def context_of(site, *, workspace=None, images=False, attended=True, answers=None, **contract):
    contract = Contract(**{"node": "n", "attempt": 1, "limits": Limits(), **contract})
    job = Job(contract=contract, attended=attended, answers=answers or {})
    return Context(
        site,
        job,
        WatchingHost(site, contract.node, contract.attempt),
        workspace or site.project,
        call="call1",
        images=images,
    )


async def use(context, name, /, **arguments):
    from flowboard.worker.tools.guard import call_tool
    from flowboard.worker.tools.registry import BUILT_IN

    return await call_tool(BUILT_IN[name], context, arguments)


def write_files(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())


def files_in(folder):
    """Each file's bytes and permissions, and each link's target, outside .git and .pi."""
    found = {}
    for path in folder.rglob("*"):
        name = path.relative_to(folder)
        if name.parts[0] in (".git", ".pi"):
            continue
        if path.is_symlink():
            found[str(name)] = path.readlink()
        else:
            found[str(name)] = (path.read_bytes(), path.stat().st_mode) if path.is_file() else "folder"
    return found


def git(folder, *arguments):
    identity = ["-c", "user.name=Tester", "-c", "user.email=tester@example.invalid"]
    return subprocess.run(
        ["git", *identity, *arguments], cwd=folder, check=True, capture_output=True
    ).stdout.decode()


def commit_files(folder, files, message="Add files"):
    if not (folder / ".git").exists():
        git(folder, "init", "-q", "-b", "main")
    write_files(folder, files)
    git(folder, "add", "-f", "--", *files)
    git(folder, "commit", "-qm", message)


def git_state(folder):
    """What is the user's alone: the index, byte for byte, and HEAD, the stash and every other ref."""
    return (
        (folder / ".git/index").read_bytes(),
        (folder / ".git/HEAD").read_text(),
        git(folder, "for-each-ref"),
    )


async def eventually(condition):
    async with asyncio.timeout(60):
        while not (value := condition()):
            await asyncio.sleep(0.01)
    return value


class Tether:
    """A FIFO that a command's processes hold open. It tells when the last has gone, even from a sandbox."""

    def __init__(self, folder):
        self.path = folder / "tether"
        os.mkfifo(self.path)
        self._end = os.open(self.path, os.O_RDONLY | os.O_NONBLOCK)
        self._tied = False
        self.tie = f"exec 9>'{self.path}'; echo >&9; "

    def _look(self):
        try:
            data = os.read(self._end, 100)
        except BlockingIOError:
            return "held"
        self._tied = self._tied or bool(data)
        return "held" if data else "free"

    async def tied(self):
        await eventually(lambda: self._look() and self._tied)

    async def released(self):
        await eventually(lambda: self._look() == "free" and self._tied)
        os.close(self._end)
