"""The runs that are struck. Each sets up a project and a script, and yields the command that starts it."""

import json
import os
import re
from collections import Counter
from collections.abc import Callable
from contextlib import contextmanager
from typing import NamedTuple

from flowboard.store.runs import read_events
from tests.benchmarks.chaos.best_of import candidates
from tests.benchmarks.chaos.checks import require
from tests.research.test_loop import FIX, NEW, OLD, OPENED, ScriptedRoles, page
from tests.support.follow_ups import task_in, turn_by_turn
from tests.support.kills import folder_of
from tests.support.model_server import call, say
from tests.support.runs import write_graph
from tests.support.supervisors import agent, leading
from tests.support.web_site import WebSite, as_json
from tests.support.workbench import commit_files, git, git_state


class Scenario(NamedTuple):
    command: tuple
    expected: str  # in the final result
    stride: int | None  # the most events between two strikes, if there are any
    inspect: Callable = lambda project: None  # of the completed run's project, wherever that is by then
    answers: dict | None = None  # by gate: what the person says
    follow_ups: tuple = ()  # the arguments of each `continue`, sent when the turn before has completed


def two_turns(request):
    return say("Done.") if request.turn else say(calls=[call("ls")])


def four_turns(request):
    if request.turn >= 3:
        return say("Done.")
    return say(calls=[call("find", pattern=f"*.{request.turn}")])


@contextmanager
def agents(project, model):
    nodes = [agent(f"n{n}", needs=[f"n{n - 32}"] if n >= 32 else []) for n in range(64)]
    nodes.append(agent("last", needs=[node["id"] for node in nodes]))
    write_graph(project, json.dumps({"goal": "g", "nodes": nodes, "deliver": "last"}))
    model.script = four_turns
    yield Scenario(("run", "graph.yaml", "--concurrency", "32"), "Done.", 300)


@contextmanager
def supervisor(project, model):
    model.script = leading([agent("a"), agent("b"), agent("c", needs=["a", "b"])], "c", two_turns)
    yield Scenario(("swarm", "g"), "Done.", 20)


@contextmanager
def waits(project, model):
    def worker(request):
        if request.turn and "interrupted" not in request.last:
            return say(f"Told: {request.last}")
        return say(calls=[call("contact_supervisor", question="Go on?")])

    model.script = leading([agent("a"), agent("b", needs=["a"])], "b", worker)
    yield Scenario(("swarm", "g"), "Told: Yes.", 20)


class Persistent(ScriptedRoles):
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
        yield Scenario(("research", "How long is the bridge?"), "It is 460 metres long [1].", 20)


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
    # Each check leaves a process behind, which must not outlive the engine.
    check = "sleep 300 >/dev/null 2>&1 & sleep 0.2; test -e {}/19.txt"
    nodes = [agent(name, role="worker", accept={"run": check.format(name)}) for name in "ab"]
    write_graph(project, json.dumps({"goal": "g", "nodes": nodes}))
    (project / "mine.txt").write_text("untracked")
    before, model.script = git_state(project), worker

    def inspect(moved):
        wanted = {f"{name}/{n}.txt": f"new {n}" for name in "ab" for n in range(20)}
        for name, text in (wanted | {"mine.txt": "untracked"}).items():
            require((moved / name).exists() and (moved / name).read_text() == text, "lost", name)
        require(git_state(moved) == before, "changed", "the user's index or refs")
        worktrees = git(moved, "worktree", "list")
        require(worktrees.count("\n") == 1, "left", worktrees)

    yield Scenario(("run", "graph.yaml", "--allow", "write"), "Done.", 7, inspect)


@contextmanager
def gates(project, model):
    """Four gates in a row. Behind each, one agent runs and one must not."""
    answers = {f"go{n}": ("ship", "hold")[n % 2] for n in range(4)}
    nodes, previous = [agent("first")], "first"
    for gate, answer in answers.items():
        nodes.append({"id": gate, "ask": "Go on?", "options": ["ship", "hold"], "needs": previous})
        for option in ("ship", "hold"):
            nodes.append(agent(f"{gate}-{option}", needs=[previous], when={"node": gate, "equals": option}))
        previous = f"{gate}-{answer}"
    write_graph(project, json.dumps({"goal": "g", "nodes": nodes, "deliver": previous}))
    model.script = two_turns

    def inspect(moved):
        events = read_events(folder_of(moved, "r"))
        given = [(event.node, event.text) for event in events if event.type == "question.answered"]
        require(given == list(answers.items()), "lost", f"the answers are {given}")
        asked = "\n".join(each.talk for each in model.exchanges if each.talk)
        for gate, answer in answers.items():
            taken = [option for option in ("ship", "hold") if f"Do {gate}-{option}" in asked]
            require(taken == [answer], "passed a gate", f"{taken} ran behind {gate}")

    yield Scenario(("run", "graph.yaml"), "Done.", 8, inspect, answers)


@contextmanager
def loops(project, model):
    """Three rows go through a used graph whose loop takes three rounds. Each round quotes the one before."""
    used = {
        "inputs": ["row"],
        "nodes": [
            {
                "id": "grow",
                "repeat": {"until": {"node": "judge", "verdict": "pass"}, "max": 4},
                "nodes": [
                    agent("edit", "Extend <{{ previous.edit.output }}> with <{{ row }}>."),
                    agent("judge", "Judge <{{ nodes.edit.output }}>.", needs=["edit"]),
                ],
            }
        ],
    }
    write_graph(project, json.dumps(used), "grow.json")
    each = {"id": "each", "use": "grow", "for_each": list("abc"), "with": {"row": "{{ item }}"}}
    last = agent("last", "Extend <{{ nodes.each.output }}> with <!>.", needs=["each"])
    write_graph(project, json.dumps({"goal": "g", "nodes": [each, last]}))

    def script(request):
        if not request.turn:
            return say(calls=[call("ls")])
        prompt = re.sub(r" mark-\d+", "", request.prompt)
        if extend := re.search(r"Extend <(.*)> with <(.)>", prompt):
            return say(extend[1] + extend[2])
        is_long = len(re.search(r"Judge <(.*)>", prompt)[1]) == 3
        found = [] if is_long else [{"claim": "It is short."}]
        verdict = "pass" if is_long else "fail"
        return say(calls=[call("submit_result", summary="Read.", verdict=verdict, findings=found)])

    def inspect(moved):
        events = read_events(folder_of(moved, "r"))
        rounds = Counter(event.node for event in events if event.type == "round.started")
        require(rounds == {f"each.{row}.grow": 3 for row in "abc"}, "lost", f"the rounds are {rounds}")

    model.script = script
    yield Scenario(("run", "graph.yaml"), '["aaa", "bbb", "ccc"]!', 25, inspect)


@contextmanager
def follow_ups(project, model):
    """One follow-up goes through the supervisor, and one straight to an agent."""
    plans = {
        "First": [agent("a")],
        "Second": [agent("other"), agent("b", continues="a", needs=["other"])],
        "Do c.": [{"id": "a-3"}],
    }

    def worker(request):
        task = task_in(request)
        return say(calls=[call("ls")]) if f"Do {task}." in request.last else say(f"Did {task}.")

    def inspect(moved):
        folder = folder_of(moved, "r")
        logged = [event for event in read_events(folder) if event.type == "run.continued"]
        require(
            [each.text for each in logged] == ["Second", "Do c."], "lost", "a follow-up, or it came twice"
        )
        for turn, wanted in enumerate(("Did a.", "Did b."), 1):
            kept = folder.turn_result(turn)
            text = kept.read_text() if kept.exists() else ""
            require(
                wanted in text and text == logged[turn - 1].previous.result, "lost", f"turn {turn}'s result"
            )

    model.script = turn_by_turn(plans, worker)
    yield Scenario(
        ("swarm", "First"), "Did c.", 12, inspect, follow_ups=(("Second",), ("--node", "b", "Do c."))
    )


@contextmanager
def best_of(project, model):
    with candidates(project, model) as parts:
        yield Scenario(*parts)


SCENARIOS = (agents, applies, best_of, supervisor, research, waits, loops, gates, follow_ups)
