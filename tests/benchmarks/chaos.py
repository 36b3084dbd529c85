"""SIGKILL real engines at seeded points and resume them: chaos.py [KILLS] [SEED]."""

import json
import os
import random
import subprocess
import sys
import tempfile
import time
from collections import Counter
from contextlib import contextmanager
from itertools import cycle
from pathlib import Path

from flowboard.engine.ipc.address import socket_path
from flowboard.store.runs import read_state
from tests.research.test_loop import FIX, NEW, OLD, OPENED, Cast, page
from tests.support.kills import events_logged, folder_of, kill_when
from tests.support.model_server import ModelServer, call, say
from tests.support.runs import wait_for, write_graph
from tests.support.supervisors import agent, leading
from tests.support.web_site import WebSite, as_json
from tests.support.workbench import commit_files, git, git_state


def two_turns(request):
    return say("Done.") if request.turn else say(calls=[call("ls")])


@contextmanager
def agents(project, model):
    nodes = [agent(f"n{n}", needs=[f"n{n - 4}"] if n >= 4 else []) for n in range(12)]
    write_graph(project, json.dumps({"goal": "g", "nodes": nodes, "deliver": "n11"}))
    model.script = two_turns
    yield ("run", "graph.yaml"), "Done."


@contextmanager
def supervisor(project, model):
    model.script = leading([agent("a"), agent("b"), agent("c", needs=["a", "b"])], "c", two_turns)
    yield ("swarm", "g"), "Done."


@contextmanager
def waits(project, model):
    def worker(request):
        if request.turn and "interrupted" not in request.last:
            return say(f"Told: {request.last}")
        return say(calls=[call("contact_supervisor", question="Go on?")])

    model.script = leading([agent("a"), agent("b", needs=["a"])], "b", worker)
    yield ("swarm", "g"), "Told: Yes."


class Persistent(Cast):
    def supervisor(self, request):
        if not request.turn and "Next: close the conflicts" in request.prompt:  # a kill cut its calls short
            return say(calls=self.close_and_write()[1:])
        return super().supervisor(request)


@contextmanager
def research(project, model):
    with WebSite({"/guide": page(OLD), "/city": page(NEW, OPENED), "/erratum": page(FIX)}) as site:
        site.pages["/search"] = as_json({"results": []})
        os.environ |= {"SEARXNG_URL": site.url, "FLOWBOARD_ALLOWED_HOSTS": site.host}
        model.script = Persistent(site.url)
        yield ("research", "How long is the bridge?"), "It is 460 metres long [1]."


@contextmanager
def applies(project, model):
    def worker(request):
        name = request.prompt.partition("Do ")[2][0]
        if (request.turn and "interrupted" not in request.text.rpartition("Done")[2]) or request.turn > 2:
            return say("Done.")
        return say(calls=[call("write", path=f"{name}/{n}.txt", content=f"new {n}") for n in range(20)])

    commit_files(
        project, {f"{name}/{n}.txt": "old" for name in "ab" for n in range(10)} | {".gitignore": ".pi"}
    )
    nodes = [agent(name, role="worker", accept={"run": f"test -e {name}/19.txt"}) for name in "ab"]
    write_graph(project, json.dumps({"goal": "g", "nodes": nodes}))
    (project / "mine.txt").write_text("untracked")
    before, model.script = git_state(project), worker
    yield ("run", "graph.yaml", "--allow", "write"), "Done."
    assert all((project / f"{name}/{n}.txt").read_text() == f"new {n}" for name in "ab" for n in range(20))
    assert (project / "mine.txt").read_text() == "untracked" and git_state(project) == before
    assert git(project, "worktree", "list").count("\n") == 1


def moment(folder, seeded, stride):
    """True a few events from now, and then a few milliseconds, which falls between two events."""
    point, lag = events_logged(folder) + seeded.randint(2, stride), seeded.random() ** 2 * 0.08

    def reached():
        return events_logged(folder) >= point and not time.sleep(lag)

    return reached


def ordeal(scenario, project, seeded):
    """Kill one run until it completes all the same. Returns how many kills that took."""
    folder, kills, accepted = folder_of(project, "r"), 0, {}
    with ModelServer(None) as model, scenario(project, model) as (command, expected):
        model.configure(project)
        command = (*command, "--id", "r")
        while True:
            # The stride grows, or a run whose recovery alone logs that many events would never end.
            killed = kill_when(
                moment(folder, seeded, (14 if scenario is applies else 30) + 2 * kills), *command
            )
            state = read_state(folder)
            for node_id, attempts in accepted.items():  # a draft that is sent back adds to its history
                node = state.nodes[node_id]
                assert node.attempts[: len(attempts)] == attempts
                assert node.spec.kind in ("writer", "reviewer") or node.attempts == attempts
            accepted |= {node.id: node.attempts for node in state.having("accepted")}
            if not killed:
                break
            kills, command = kills + 1, ("resume", "r", "--headless")
        assert state.status == "completed", (state.status, state.reason)
        assert expected in folder.final.read_text()
    assert not socket_path(folder).exists() and not list(project.glob(".pi/agents-flow/worktrees/*/*"))
    wait_for(
        lambda: str(project) not in subprocess.check_output(["ps", "axeww"], text=True, errors="replace")
    )
    return kills


def main(wanted=200, seed=1):
    root = Path(tempfile.mkdtemp(prefix="flowboard-chaos-")).resolve()
    os.environ["HOME"] = str(root)
    seeded, kills = random.Random(seed), Counter()
    for number, scenario in enumerate(cycle((agents, supervisor, research, waits, applies))):
        if kills.total() >= wanted:
            break
        (project := root / f"{number}-{scenario.__name__}").mkdir()
        os.chdir(project)
        kills[scenario.__name__] += ordeal(scenario, project, seeded)
        print(f"{kills.total():4} kills, nothing lost: {project}", flush=True)
    print(f"{kills.total()} kills in {number} runs: {dict(kills)}")
    subprocess.run(["rm", "-rf", root], check=True)  # after a failure it is left, to be looked at


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
