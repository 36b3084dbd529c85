"""How quick the screens are, through the real command line in a pseudo-terminal of 140x40.

python -m tests.benchmarks.board [paint] [keys] [idle] [long] [home]
"""

import asyncio
import os
import random
import statistics
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

from flowboard.domain import events as ev
from flowboard.domain.commands import Stop
from flowboard.engine.ipc.client import RunLink
from flowboard.engine.starting.launcher import launch
from flowboard.screens.themes import DARK, Palette
from flowboard.store.lock import engine_alive
from flowboard.store.manifest import write_manifest
from flowboard.views.status import status_of
from tests.support.model_server import ModelServer, raw
from tests.support.model_wire import chunk
from tests.support.runs import prepared, wait_for
from tests.support.story import Story, agent, audit
from tests.support.terminal import Terminal

REPEATS = 7
TOKENS_A_SECOND = 40  # of each streaming agent
EMPTY_APP = """
from textual.app import App
from textual.widgets import Static

class Empty(App):
    def compose(self):
        yield Static("painted")

Empty().run()
"""


def report(name, figure, target=""):
    print(f"{name:<58} {figure:>22}   {target}", flush=True)


def flowboard(project, *arguments, language="en"):
    os.environ["FLOWBOARD_LANG"] = language
    return Terminal("-m", "flowboard", *arguments, cwd=project)


def medians(**cases):
    """Each case is a function that opens a terminal, and a pattern. They take turns, to share any load."""
    seconds = {name: [] for name in cases}
    for _ in range(REPEATS):
        for name, (opener, pattern) in cases.items():
            with opener() as terminal:
                seconds[name].append(terminal.until(pattern))
    return {name: statistics.median(times) for name, times in seconds.items()}


def ratio(seconds, base):
    return f"{seconds * 1000:.0f} ms, {seconds / base:.2f} times"


def tail(seconds):
    cuts = statistics.quantiles(seconds, n=20)
    return f"p50 {cuts[9] * 1000:.0f} ms, p95 {cuts[18] * 1000:.0f} ms"


def paint(project):
    audit(project).save()
    took = medians(
        empty=(lambda: Terminal("-c", EMPTY_APP, cwd=project), "painted"),
        home=(lambda: flowboard(project), "Ask your documents"),
        chinese=(lambda: flowboard(project, language="zh"), "岗位"),
        opening=(lambda: flowboard(project, "board"), "Opening"),
        board=(lambda: flowboard(project, "board"), "check.lexer"),
    )
    report("First paint of an empty Textual app", f"{took['empty'] * 1000:.0f} ms")
    report("First paint of home", ratio(took["home"], took["empty"]), "at most 1.5 times")
    report("  in Chinese", ratio(took["chinese"], took["empty"]), "at most 1.5 times")
    report(
        "First paint of a board: it names the run", ratio(took["opening"], took["empty"]), "at most 1.5 times"
    )
    report("  until its nodes are drawn", ratio(took["board"], took["empty"]), "at most 1.75 times")


@contextmanager
def in_background(project, graph):
    folder = launch(project, prepared(project, graph))
    try:
        yield folder
    finally:
        asyncio.run(RunLink(project, folder).send(Stop()))
        wait_for(lambda: not engine_alive(folder))


def dripping(server):
    """Make the server send its frames at a model's pace."""

    class Handler(server.RequestHandlerClass):
        def _write(self, frames, ending=b""):
            for frame in frames:
                super()._write([frame])
                time.sleep(1 / TOKENS_A_SECOND)
            super()._write([], ending)

    server.RequestHandlerClass = Handler


def keys(project):
    def script(request):
        words = [
            chunk({"content": f"word{number}{' ' if number % 60 else chr(10)}"})
            for number in range(random.randint(300, 900))
        ]
        return raw([*words, chunk({}, "stop")])

    nodes = "".join(
        f"  - {{id: n{n:04}, group: Part {n // 500}, role: scout, task: Go., "
        f"needs: [{f'n{n - 64:04}' * (n >= 64)}]}}\n"
        for n in range(2000)
    )
    colour = Palette(DARK, plain=False).tones["cursor"].bgcolor.triplet
    under_cursor = f"48;2;{colour.red};{colour.green};{colour.blue}m"
    with ModelServer(script) as server:
        dripping(server)
        server.configure(project)
        with (
            in_background(project, f"goal: Stream\nconcurrency: 32\nnodes:\n{nodes}"),
            flowboard(project, "board") as terminal,
        ):
            while len(server.requests) < 32:
                terminal.drain(0.2)
            terminal.drain(2)
            terminal.send("g")
            terminal.drain(0.3)
            seconds = []
            for row in [*range(64), *range(62, -1, -1), *range(1, 64)]:
                terminal.send("j" if not seconds or row > seconds[-1][0] else "k")
                seconds.append((row, terminal.until(f"{under_cursor}n{row:04}")))
                terminal.drain(random.uniform(0.03, 0.12))
    report(
        "Key to paint, 2,000 nodes and 32 agents streaming",
        tail([each for _, each in seconds]),
        "p95 at most 33 ms",
    )


def processor_share(terminal, seconds=15):
    def used():
        fields = Path(f"/proc/{terminal.process.pid}/stat").read_text().rpartition(")")[2].split()
        return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")

    terminal.drain(4)
    before = used()
    terminal.drain(seconds)
    return f"{(used() - before) / seconds:.2%}"


def idle(project):
    if not Path("/proc/self/stat").exists():
        return report("Idle board", "not measured", "it is read from /proc")
    audit(project).save()
    with flowboard(project, "board") as terminal:
        report("Idle board, waiting for a person", processor_share(terminal), "under 1% of a core")
    with (
        in_background(project, "goal: Wait\nnodes: [{id: wait, run: sleep 300}]"),
        flowboard(project, "board") as terminal,
    ):
        return report(
            "Idle board, its clock ticking for a silent node", processor_share(terminal), "under 1% of a core"
        )


def long_story(project, events=100_000, nodes=2000):
    story = Story(project, "A long run", id="long")
    story.add(
        *(
            agent(f"n{n:04}", needs=[f"n{n - 8:04}"] * (n >= 8), group=f"Part {n // 100}")
            for n in range(nodes)
        )
    )
    for node_id in list(story.state.nodes):
        story.start(node_id)
        for _ in range(events // nodes // 2 - 2):
            story.spend(node_id, 1000, after=0.5)
        story.finish(node_id)
    story.log(ev.RunStatusChanged(to="completed"))
    story.save()
    return len(story.events)


def long(project):
    audit(project).save()
    total = long_story(project)
    took = medians(
        short=(lambda: flowboard(project, "board", "story"), "check.lexer"),
        board=(lambda: flowboard(project, "board", "long"), r"n0\d\d\d"),
        replay=(lambda: flowboard(project, "replay", "long"), "n0000"),
    )
    for name in ("board", "replay"):
        report(
            f"First screen of a {name} of {total:,} events",
            ratio(took[name], took["short"]),
            "at most twice a short log's",
        )
    with flowboard(project, "replay", "long") as terminal:
        terminal.until("n0000")
        terminal.send("\x1b[F")
        report("  until its last event can be shown", f"{terminal.until(f'{total}/{total}'):.1f} s")
        at, seconds = total, []
        for key, step in [("H", -(total // 20)), ("h", -1)] * 19 + [("L", total // 20), ("h", -1)] * 19:
            terminal.drain(0.1)
            terminal.send(key)
            at += step
            seconds.append(terminal.until(f" {at}/{total}"))
    report("Seek in it, key to paint", tail(seconds), "under 100 ms")


def home(project):
    for name, count in (("ten", 10), ("thousand", 1000)):
        for number in range(count):
            story = audit(project / name, id=f"run-{number}")
            write_manifest(story.save(), status_of(story.state))
    took = medians(
        **{
            name: (lambda name=name: flowboard(project / name), "Audit the parser")
            for name in ("ten", "thousand")
        }
    )
    report("Home, until 10 runs are listed", f"{took['ten'] * 1000:.0f} ms")
    report("Home, until 1,000 runs are listed", ratio(took["thousand"], took["ten"]), "as fast")


def main(names):
    random.seed(6)
    sys.setswitchinterval(0.0005)  # the model server's threads must not delay the clock readings
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # an installed package has its bytecode
    for part in (paint, keys, idle, long, home):
        if part.__name__ in names or not names:
            with tempfile.TemporaryDirectory() as scratch:
                project = Path(scratch).resolve() / "project"
                project.mkdir()
                os.environ["HOME"] = scratch
                part(project)


if __name__ == "__main__":
    main(sys.argv[1:])
