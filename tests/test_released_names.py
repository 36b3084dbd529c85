"""Programs written against the first release keep working."""

import importlib
import inspect
import re
import subprocess
import sys
from pathlib import Path
from textwrap import dedent

from flowboard.aliases import ALIASES
from tests.support.runs import write_graph
from tests.support.workbench import commit_files

# Each line: a module of the first release, and the public names that it defined.
RELEASED = (Path(__file__).parent / "fixtures" / "released-names.txt").read_text().splitlines()
# Each was a way to go wrong: a shell that started early, forged signatures, and parsing of English.
WITHDRAWN = {"SpareShell", "with_flags", "starts_run", "with_keys", "without_advice"}
OPTIONAL = {"flowboard.llm.api_bedrock"}  # needs an extra


def python(code, *arguments):
    done = subprocess.run([sys.executable, "-c", dedent(code), *arguments], capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout


def test_every_released_name_is_at_its_old_path():
    missing = set()
    for module, *names in map(str.split, RELEASED):
        if module not in OPTIONAL:
            missing |= {name for name in names if not hasattr(importlib.import_module(module), name)}
    assert missing == WITHDRAWN and len(RELEASED) > 300


def test_every_old_attribute_leads_to_one_that_its_class_has():
    rows = [row.split() for row in ALIASES.values()]
    pairs = [(row[0], *pair.split("=")) for row in rows for pair in row[1:] if "." in pair.partition("=")[0]]
    assert len(pairs) > 30
    for module, old, new in pairs:
        class_name, attribute = old.split(".")
        owner = getattr(importlib.import_module(f"flowboard.{module}"), class_name)
        assert isinstance(vars(owner)[attribute], property)
        own = [each for each in owner.__mro__ if each.__module__.startswith("flowboard")]
        assert ":" in new or any(re.search(rf"\b{new}\b", inspect.getsource(each)) for each in own), old


def test_an_old_path_is_the_same_module_so_that_patching_it_has_effect():
    from flowboard.domain import advance as old
    from flowboard.domain.rules import advance as new

    assert old is new and new.__name__ == new.__spec__.name == "flowboard.domain.rules.advance"


def test_a_program_of_the_first_release_starts_steers_and_reads_a_run(project):
    commit_files(project, {"a.txt": "one"})
    write_graph(project, "{goal: g, nodes: [{id: a, run: echo one}, {id: b, run: echo two, needs: a}]}")
    program = """
        import asyncio, os
        from pathlib import Path

        import flowboard.engine.link
        from flowboard.config.graph_file import load_graph
        from flowboard.domain.events import NodeMoved
        from flowboard.domain.result import Result
        from flowboard.domain.settings import RunRequest
        from flowboard.engine.controller import Controller
        from flowboard.engine.launch import create, prepare
        from flowboard.engine.process import host
        from flowboard.store.runs import find_run, read_events, read_state
        from flowboard.worker.runner import LocalRunner
        from flowboard.worker.workspaces import Workspaces

        class Shouting:
            def __init__(self, site):
                self.inner, self.spaces = LocalRunner(site), Workspaces(site)

            async def run(self, job, host):
                if job.contract.node == "b":
                    (await self.spaces.open("b") / "a.txt").write_text("two")
                    await self.spaces.apply(await self.spaces.capture("b"))
                return Result(summary=(await self.inner.run(job, host)).text.upper())

        async def main(project):
            graph = load_graph(project / "graph.yaml", {}, project)
            folder, lock = create(prepare(project, RunRequest(mode="graph", graph=graph, id="r")))
            controller = Controller(project, folder, attended=False, runner=Shouting)
            controller.journal.listeners.append(lambda events: None)
            await host(controller, lock)
            os.close(lock)

        asyncio.run(main(Path.cwd()))
        folder = find_run(Path.cwd(), "r")
        state, link = read_state(folder), flowboard.engine.link.RunLink
        moves = sum(isinstance(event, NodeMoved) for event in read_events(folder))
        print(state.status, state.output("b"), *state.nodes["b"].gates, state.nodes["b"].spec.doer, moves)
    """
    assert python(program) == "completed TWO a command 4\n" and (project / "a.txt").read_text() == "two"


def test_a_star_import_of_an_old_module_has_the_old_names():
    names = {}
    exec("from flowboard.domain.events import *; from flowboard.worker.git import *", names)
    assert {"RunMoved", "RunStarted", "find_repository"} <= names.keys()
