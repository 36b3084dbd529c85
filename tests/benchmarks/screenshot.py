"""Export docs/board.svg from a run through the real engine.

The agents really read and search a copy of flowboard's own store; only the model's replies are scripted.
"""

import asyncio
import html
import os
import re
import shutil
import tempfile
import threading
import time
from importlib import import_module
from pathlib import Path

from rich.cells import cell_len

from flowboard import store
from flowboard.bundled import MANUAL
from flowboard.config.graphs.graph_file import load_graph
from flowboard.domain.settings import RunRequest
from tests.support.boards import at_board
from tests.support.model_server import ModelServer, call, say
from tests.support.runs import running, write_graph

SIZE = (136, 21)
FONTS = "'DejaVu Sans Mono', Menlo, Consolas, monospace"
GRAPH = """
goal: Audit the run store for lost writes
budget: {cost: 2}
nodes:
  - {id: map, group: Survey, label: Map the writers, role: scout, task: Find every write in store/.}
  - {id: compile, group: Survey, label: Compile, run: python3 -m compileall -q store}
  - id: review
    group: Review
    label: "{{ item }}.py"
    for_each: [lines, files, lock, log]
    needs: [map]
    role: reviewer
    task: Can a crash lose data in store/{{ item }}.py?
  - {id: notes, group: Review, label: 核对注释, needs: [map], role: scout, task: Check them., accept: human}
  - {id: plan, group: Fix, label: Plan the fixes, needs: [review, compile], role: reviewer, task: Plan.}
  - {id: report, group: Fix, label: Write the audit, needs: [plan, notes], role: writer, task: Write it up.}
"""
FINDING = """An append is safe against a crash:

1. `append` loops until every byte is written, then calls `os.fsync`.
2. On an error it cuts the file back to the last whole line.

What remains is the **torn tail**. I will see who sets it aside."""


def script(held):
    def answer(request):
        name = re.search(r"store/(\w+)\.py\?", request.prompt)
        path = f"store/{name[1] if name else 'folder'}.py"
        usage = (len(request.text) // 4, 150)
        time.sleep(0.6 + len(path) % 4 * 0.3)
        if request.turn == 0:
            calls = [call("read", path=path), call("grep", pattern="fsync", path="store")]
            return say("I will read it, and see what else syncs.", calls, usage)
        if path == "store/lines.py" and request.turn == 1:
            return say(FINDING, [call("grep", pattern="set_aside", path="store")], usage)
        if path in ("store/lines.py", "store/log.py"):
            return say("The next writer moves the tail to a file of its own, so", gate=held)
        return say("No write here can be lost.", usage=usage)

    return answer


async def exported(project):
    import_module("flowboard.llm.apis.openai")  # now, or its seconds would show in the nodes' times
    graph = load_graph(write_graph(project.parent, GRAPH), {}, project)
    request = RunRequest(mode="graph", graph=graph, id="audit")
    async with running(project, request) as run, at_board(project, run.folder, size=SIZE) as seat:
        await seat.shows("⚑ 核对注释", "✓ files.py", "✓ lock.py", "◐ log.py")
        await seat.press("/", *"lines", "enter", "G", "escape")
        await seat.shows("moves the tail", "Write the audit")
        return seat.app.export_screenshot(title="flowboard", simplify=True)


def _in_cells(found):
    """Rich gives each character one cell's width, which squeezes Chinese."""
    text = html.unescape(found[3])
    return f'textLength="{float(found[1]) * cell_len(text) / len(text):.1f}"{found[2]}{found[3]}'


def self_contained(svg):
    svg = re.sub(r"@font-face \{.*?\}", "", svg, flags=re.DOTALL)
    svg = re.sub(r"<!--.*?-->", "", svg, flags=re.DOTALL)
    svg = re.sub(r'textLength="([\d.]+)"([^>]*>)([^<]+)', _in_cells, svg)
    svg = svg.replace("<text ", '<text xml:space="preserve" ')
    return re.sub(r"font-family: [^;]+;", f"font-family: {FONTS};", svg)


def main():
    with tempfile.TemporaryDirectory() as scratch, ModelServer(script(threading.Event())) as server:
        os.environ["HOME"] = os.environ["XDG_CONFIG_HOME"] = scratch
        os.environ.pop("NO_COLOR", None)
        project = Path(scratch).resolve() / "project"
        shutil.copytree(Path(store.__file__).parent, project / "store", ignore=shutil.ignore_patterns("__*"))
        server.configure(
            project, models=("scripted",), cost={"input": 3, "output": 15, "cacheRead": 0, "cacheWrite": 0}
        )
        svg = self_contained(asyncio.run(exported(project)))
    assert scratch not in svg and "https://" not in svg
    (MANUAL / "board.svg").write_text(svg, encoding="utf-8")


if __name__ == "__main__":
    main()
