"""The engine beside LangGraph. Name sections to run only those: overhead scale makespan agents rows."""

import asyncio
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

from flowboard.domain.commands import Pause, Stop
from flowboard.engine.ipc.client import RunLink
from flowboard.store.lock import engine_alive
from flowboard.store.runs import find_run, read_events, read_state
from tests.benchmarks import shapes
from tests.support.model_server import ModelServer, call, say
from tests.support.runs import wait_for

ROOT = Path(__file__).parents[2]
SCRATCH = tempfile.TemporaryDirectory()
FLOWBOARD = ("-m", "flowboard")
REPEATS = 3
missed = []


def report(what, figure, target, met):
    print(f"{'ok  ' if met else 'MISS'} {what}: {figure} (target: {target})", flush=True)
    if not met:
        missed.append(what)


def fresh():
    return Path(tempfile.mkdtemp(dir=SCRATCH.name)).resolve()


def timed(*arguments, cwd=ROOT):
    """The seconds that a whole Python process takes, and the words that it prints."""
    began = time.perf_counter()
    done = subprocess.run([sys.executable, *map(str, arguments)], cwd=cwd, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr[-2000:]
    return time.perf_counter() - began, done.stdout.split()


def middle(measure):
    """The median of each of the figures that `measure` returns."""
    return [median(column) for column in zip(*(measure() for _ in range(REPEATS)), strict=True)]


def megabytes(folder):
    return sum(path.stat().st_blocks for path in folder.rglob("*")) * 512 / 1e6


def no_op(name):
    return middle(lambda: map(float, timed("-m", "tests.benchmarks.no_op", name, fresh())[1]))


def peer(name, work):
    def once():
        whole, (inner,) = timed("-m", "tests.benchmarks.peer", name, work, folder := fresh())
        return whole, float(inner), megabytes(folder)

    return middle(once)


def commands(name):
    """Run a shape from a YAML file with the real command line. Returns the project and the whole time."""
    lines = ["goal: Measure", "concurrency: 16", "nodes:"]
    for node, (seconds, needs) in shapes.named(name).items():
        lines += [
            f"  - id: {node}",
            f'    run: "{shapes.command(seconds)}"',
            f"    needs: [{', '.join(needs)}]",
        ]
    ((project := fresh()) / "graph.yaml").write_text("\n".join(lines))
    return project, timed(*FLOWBOARD, "run", "graph.yaml", "--headless", cwd=project)[0]


def span(project, first):
    """From the first event of a type to the end of the run, by the log."""
    events = read_events(find_run(project, None))
    return events[-1].at - next(event.at for event in events if event.type == first)


def overhead():
    ours, theirs = no_op("chain-1000")[0], peer("chain-1000", "nothing")[1]
    figure = f"{ours:.2f} ms against {theirs:.2f} ms, {theirs / ours:.1f} times faster"
    report("Engine cost per no-op node, chain of 1,000", figure, "5 times", theirs / ours >= 5)

    runs = [commands("chain-1000") for _ in range(REPEATS)]
    project, ours = runs[0][0], median(seconds for _, seconds in runs)
    theirs, _, their_size = peer("chain-1000", "commands")
    figure = f"{ours:.2f} s against {theirs:.2f} s, {theirs / ours:.2f} times faster"
    report("Whole process, chain of 1,000 commands", figure, "2.5 times", theirs / ours >= 2.5)
    size, double = megabytes(project / ".pi"), megabytes(commands("chain-2000")[0] / ".pi")
    figure = f"{size:.2f} MB against {their_size:.0f} MB; {double:.2f} MB at 2,000"
    report("Run folder", figure, "under 3 MB, linear", size < 3 and double < size * 2.1)

    (loading,) = middle(lambda: timed("-c", "import langgraph.graph")[:1])
    for word in ("status", "--help"):
        (ours,) = middle(lambda word=word: timed(*FLOWBOARD, word, cwd=project)[:1])
        figure = f"{ours:.2f} s against {loading:.2f} s to import LangGraph"
        report(f"flowboard {word}", figure, "a fifth", ours <= loading / 5)


def scale():
    for kind in ("chain", "fan"):
        (small, _), (large, memory) = no_op(f"{kind}-1000"), no_op(f"{kind}-10000")
        ratio = large / 10 / small
        figure = f"{ratio:.2f} ({large / 10:.2f} ms a node), {memory:.0f} MB"
        report(
            f"Cost per node at 10,000 over 1,000, {kind}",
            figure,
            "1.3, 400 MB",
            ratio <= 1.3 and memory < 400,
        )


def makespan():
    for name in ("chains", "crossed"):
        ideal = shapes.critical_path(shapes.named(name))
        ours = middle(lambda name=name: [span(commands(name)[0], "attempt.started")])[0] / ideal
        figure = f"{ours:.3f} against {peer(name, 'commands')[1] / ideal:.2f}"
        report(f"Makespan over critical path, {name}", figure, "1.03", ours <= 1.03)


def agents():
    def script(request):
        time.sleep(2)
        return say("Done.") if request.turn == 4 else say(calls=[call("ls", limit=request.turn + 1)])

    def project_of(model, count):
        node = {"id": "a", "role": "scout", "task": "Look at {{ item }}.", "for_each": list(range(count))}
        ((project := fresh()) / "graph.json").write_text(
            json.dumps({"goal": "g", "concurrency": 256, "nodes": [node]})
        )
        model.configure(project)
        return project

    def once():
        whole = timed(*FLOWBOARD, "run", "graph.json", cwd=(project := project_of(model, 256)))[0]
        return span(project, "request.started"), whole

    with ModelServer(script) as model:
        working, whole = middle(once)
        figure = f"{working / 10:.2f} times the ideal from the first request; whole process {whole:.1f} s"
        report("256 agents, each 5 turns of 2 s", figure, "1.25", working <= 12.5)
        worst = max(pause_time(model, project_of(model, 512), after) for after in (300, 520, 900))
        report("Pause among 256 agents, worst of 3", f"{worst * 1000:.0f} ms", "200 ms", worst <= 0.2)


def rows():
    """Three agents for each row, through `use`. Beside it, the same steps as three batches."""
    tasks = {"draft": "Draft an answer to: {{ %s }}", "check": "Check the draft.", "final": "Write it out."}
    steps = [
        {"id": name, "role": "writer", "task": task, "needs": list(tasks)[max(0, number - 1) : number]}
        for number, (name, task) in enumerate(tasks.items())
    ]
    used = json.dumps({"inputs": ["text"], "nodes": steps}) % "text"
    each = {"id": "each", "use": "steps", "for_each": "rows.txt", "with": {"text": "{{ item }}"}}
    batches = json.loads(json.dumps([step | {"for_each": "rows.txt"} for step in steps]) % "item")

    def once(nodes, count):
        ((project := fresh()) / "steps.json").write_text(used)
        (project / "graph.json").write_text(json.dumps({"concurrency": 16, "nodes": nodes}))
        (project / "rows.txt").write_text("".join(f"Question {n:04}\n" for n in range(count)))
        model.configure(project)
        timed(*FLOWBOARD, "run", "graph.json", "--headless", cwd=project)
        model.requests.clear()
        tokens = read_state(find_run(project, None)).usage.tokens
        return tokens, span(project, "request.started"), megabytes(project / ".pi" / "agents-flow")

    with ModelServer(lambda request: say("An answer. " * 20, usage=(len(request.text) // 4, 50))) as model:
        small, large = (middle(lambda count=count: once([each], count)) for count in (100, 1000))
        few, many = (once(batches, count)[0] for count in (10, 100))
    for name, low, high in zip(("Tokens", "Seconds", "Megabytes"), small, large, strict=True):
        figure = f"{high / low:.1f} times ({low:,.1f} to {high:,.1f})"
        report(f"{name} of a three-step use, 1,000 rows over 100", figure, "12 times", high <= 12 * low)
    print(f"     As three batches, 100 rows take {many / few:.0f} times the tokens of 10: {many:,}.")


def pause_time(model, project, after):
    """From sending the command to hearing that it is on disk, in the midst of a burst of requests."""
    model.requests.clear()
    timed(*FLOWBOARD, "run", "graph.json", "--detach", cwd=project)
    link = RunLink(project, folder := find_run(project, None))
    wait_for(lambda: len(model.requests) >= after)
    began = time.perf_counter()
    assert asyncio.run(link.send(Pause())) is None
    seconds = time.perf_counter() - began
    asyncio.run(link.send(Stop()))
    wait_for(lambda: not engine_alive(folder))
    return seconds


if __name__ == "__main__":
    os.environ |= {"HOME": SCRATCH.name, "LANGSMITH_TRACING": "false"}
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # an installed package has its bytecode
    for section in (overhead, scale, makespan, agents, rows):
        if section.__name__ in sys.argv[1:] or not sys.argv[1:]:
            section()
    print(f"{len(missed)} targets missed.")
