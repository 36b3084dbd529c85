"""Attempts on Temporal workers. Name sections to run only those: added throughput bytes turns.

With `--quick` each does a fraction of its work, to show that it runs.
"""

import asyncio
import io
import json
import resource
import sys
import sysconfig
import tarfile
import tempfile
import threading
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import psutil

from flowboard.store.runs import find_run, read_events, read_state
from tests.benchmarks.engine import FLOWBOARD, missed, report, timed
from tests.support.cluster import Server, Worker, server_program
from tests.support.model_server import ModelServer, call, say
from tests.support.workbench import commit_files

QUICK = "--quick" in sys.argv


class Bench:
    def __init__(self, root, server, model):
        self.root, self.server, self.model = root, server, model
        self.projects = self._new(root)
        self._queues = 0

    def _new(self, parent):
        return Path(tempfile.mkdtemp(dir=parent))

    def project(self, files=None):
        project = self._new(self.projects)
        commit_files(project, {"a.txt": "a line\n" * 200, ".gitignore": ".pi/\n", **(files or {})})
        self.model.configure(project)
        return project

    @contextmanager
    def workers(self, count, concurrency, address=None):
        """Gives the flags of a run on them. They are on a new queue, and have cached nothing."""
        self._queues += 1
        queue = ("--queue", f"bench-{self._queues}")
        models = json.loads((self.project() / ".pi/graph-models.json").read_text())
        with ExitStack() as stack:
            workers = [Worker(f"w{n}", self._new(self.root), self.projects) for n in range(count)]
            for worker in workers:
                stack.callback(worker.kill)
                worker.knows_models(models)
                worker.start(
                    "--temporal", address or self.server.address, *queue, "--concurrency", concurrency
                )
            for worker in workers:
                worker.ready()
            yield ("--temporal", self.server.address, *queue)

    def run(self, project, nodes, *flags):
        """Through the command line. Gives the finished run's folder."""
        graph = self._new(self.projects) / "graph.json"
        graph.write_text(json.dumps({"nodes": nodes}))
        name = f"r{len(list(self.projects.iterdir()))}"
        timed(*FLOWBOARD, "run", graph, "--headless", "--id", name, *flags, cwd=project)
        folder = find_run(project, name)
        assert all(len(node.attempts) == 1 for node in read_state(folder).nodes.values())
        return folder


def times_of(folder, kind):
    return [event.at for event in read_events(folder) if event.type == kind]


def added(bench):
    """From the end of a chain's third attempt to that of its last, so that imports are left out."""
    length, project = 6 if QUICK else 43, bench.project()
    bench.model.script = lambda request: say("Done.")
    kinds = {"a command": {"run": "true"}, "an agent of one turn": {"role": "scout", "task": "Answer."}}
    with bench.workers(1, 1) as remote:
        for kind, work in kinds.items():
            chain = [{"id": f"n{n}", "needs": [f"n{n - 1}"] if n else [], **work} for n in range(length)]
            ends = [times_of(bench.run(project, chain, *flags), "attempt.finished") for flags in ((), remote)]
            here, there = ((each[-1] - each[2]) / (length - 3) for each in ends)
            figure = f"{there - here:.2f} s ({there:.2f} s on a worker, {here:.3f} s here)"
            report(f"Added time for {kind}", figure, "at most 0.5 s", there - here <= 0.5)


def throughput(bench):
    count, seconds = (8, 1) if QUICK else (32, 5)
    nodes = [{"id": f"n{n}", "run": f"sleep {seconds}"} for n in range(count)]
    rates = []
    for workers in (1, 4):
        with bench.workers(workers, 2) as remote:
            folder = bench.run(bench.project(), nodes, *remote, "--concurrency", 16)
        rates.append(
            60 * count / (times_of(folder, "attempt.finished")[-1] - times_of(folder, "work.taken")[0])
        )
    one, four = rates
    figure = f"{four / one:.2f} ({four:.1f} and {one:.1f} attempts a minute)"
    report("Throughput of four workers over one", figure, "at least 3.5", four / one >= 3.5)


class Meter:
    """A relay between a worker and its server, which counts the bytes that pass either way."""

    def __init__(self, server):
        self.bytes, self._server = 0, server
        loop = asyncio.new_event_loop()
        listener = loop.run_until_complete(asyncio.start_server(self._relay, "127.0.0.1"))
        self.address = f"127.0.0.1:{listener.sockets[0].getsockname()[1]}"
        threading.Thread(target=loop.run_forever, daemon=True).start()

    async def _relay(self, reader, writer):
        far_reader, far_writer = await asyncio.open_connection(self._server.host, self._server.port)
        await asyncio.gather(self._copy(reader, far_writer), self._copy(far_reader, writer))

    async def _copy(self, reader, writer):
        with suppress(ConnectionError):
            while data := await reader.read(1 << 16):
                self.bytes += len(data)
                writer.write(data)
                await writer.drain()
        writer.close()


def source_files(size):
    """Real code: the first files of Python's own library."""
    root, files = Path(sysconfig.get_path("stdlib")), {}
    for path in sorted(root.rglob("*.py")):
        if size > 0 and "site-packages" not in path.parts and (data := path.read_bytes()).isascii():
            files[f"lib/{path.relative_to(root)}"] = data.decode()
            size -= len(data)
    assert size <= 0
    return files


def sent_bytes(bench):
    """One file is edited before each attempt. Heartbeats and polls count too."""
    files = source_files(10_000_000)
    project, meter, sent = bench.project(files), Meter(bench.server), []
    with bench.workers(1, 1, meter.address) as remote:
        for name in list(files)[: 2 if QUICK else 10]:
            (project / name).write_text(f"{files[name]}# edited\n")
            before = meter.bytes
            bench.run(project, [{"id": "n", "run": f"grep -q '# edited' {name}"}], *remote)
            sent.append(meter.bytes - before)
    with tarfile.open(fileobj=(archive := io.BytesIO()), mode="w:gz") as packing:
        packing.add(project / "lib", "lib")
    figure = (
        f"{sent[0] / 1e6:.2f} MB for the first attempt and {sent[-1] / 1e3:.0f} kB for attempt {len(sent)}, "
        f"with {len(files)} files whose tar.gz has {archive.tell() / 1e6:.2f} MB"
    )
    report("Bytes on a 10 MB repository", figure, "the last under 5% of the first", sent[-1] < sent[0] / 20)


def turns(bench):
    """The difference between a short and a long run, so that starting and attempts are left out."""
    agents, (few, many) = 8, (2, 5) if QUICK else (2, 22)
    nodes = [
        {"id": f"n{n}", "role": "scout", "task": "Read.", "limits": {"turns": 50}} for n in range(agents)
    ]
    server = psutil.Process(bench.server.process.pid)

    def used():  # of children, only those that have ended count: the engines
        return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]), sum(server.cpu_times()[:2])

    def spent(count, flags):
        def script(request):
            read = call("read", path="a.txt", offset=request.turn + 1, limit=20)
            return say(calls=[read]) if request.turn < count else say("Done.")

        bench.model.script, project = script, bench.project()
        before = used()
        bench.run(project, nodes, "--concurrency", agents, *flags)
        return [after - earlier for after, earlier in zip(used(), before, strict=True)]

    def for_a_turn(flags):
        pairs = zip(spent(many, flags), spent(few, flags), strict=True)
        return [1000 * (long - short) / (agents * (many - few)) for long, short in pairs]

    with bench.workers(2, agents // 2) as remote:
        spent(few, remote)
        engine, on_server = for_a_turn(remote)
    here, _ = for_a_turn(())
    print(
        f"     CPU for a remote turn: {engine:.0f} ms in the engine and {on_server:.0f} ms in the server. "
        f"A local turn: {here:.0f} ms. One core of engine is full at {10_000 / engine:.0f} agents "
        "whose turns take 10 s."
    )


SECTIONS = {"added": added, "throughput": throughput, "bytes": sent_bytes, "turns": turns}

if __name__ == "__main__":
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        root = Path(scratch).resolve()
        with Server(server_program(), root / "server") as server, ModelServer(None) as model:
            bench = Bench(root, server, model)
            for section in [name for name in sys.argv[1:] if name != "--quick"] or SECTIONS:
                SECTIONS[section](bench)
    sys.exit(bool(missed))
