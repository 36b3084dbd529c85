"""More work for a finished agent, which goes on from its transcript."""

import asyncio
import json

import pytest

import flowboard
from flowboard.domain.caller import Caller
from flowboard.domain.commands import AddNodes, Continue
from flowboard.domain.graph.spec import NodeSpec
from flowboard.domain.rules.decide import decide
from flowboard.domain.settings import Graph, RunRequest
from flowboard.store.runs import read_state
from tests.support.follow_ups import status, task_in, turn_by_turn
from tests.support.kills import folder_of
from tests.support.model_server import ModelServer, call, say
from tests.support.runs import cli, finished, running, write_graph
from tests.support.supervisors import agent, is_supervisor
from tests.support.workbench import commit_files, git


def writer(request):
    name = task_in(request)
    if f"Do {name}." in request.last:
        return say(calls=[call("write", path=f"{name}.txt", content=name)])
    return say(f"Wrote {name}.")


@pytest.fixture
def model(project, isolated):
    (isolated / ".gitconfig").write_text("[user]\nname = Ada\nemail = ada@example.invalid\n")
    with ModelServer(writer) as server:
        server.configure(project)
        yield server


def graph(project, *nodes):
    return write_graph(project.parent, json.dumps({"goal": "g", "nodes": nodes}))


def test_the_person_sends_it_and_it_lands_on_the_runs_branch_through_the_same_check(project, model):
    commit_files(project, {".gitignore": ".pi"})
    one = agent("one", role="worker", attempts=1, accept={"run": "test -e one.txt && test ! -e bad.txt"})
    path = graph(project, one, {"id": "built", "run": "echo built", "needs": ["one"]})
    cli("run", path, "--id", "r", "--allow", "write", "--branch", "work")

    failed = cli("continue", "--node", "one", "Do bad.")
    assert failed[:2] == (1, "") and not folder_of(project, "r").final.exists()
    assert "one-2 --attempt 1" in status()["next"]

    printed = cli("continue", "--node", "one", "Do two. Keep {{ braces }}.")
    assert printed.exit_code == 0 and printed.stdout.startswith("Wrote two.")
    assert "one-2, rejected in turn 2" in printed.stdout
    asked = model.requests[-2]
    assert "Wrote one." in asked.text and "Keep {{ braces }}." in asked.last and "Do bad" not in asked.text
    assert not any(map(is_supervisor, model.requests))
    assert git(project, "ls-tree", "--name-only", "work").split() == [".gitignore", "one.txt", "two.txt"]
    assert not (project / "two.txt").exists()
    state = read_state(folder_of(project, "r"))
    assert [(state.nodes[each].status, len(state.nodes[each].attempts)) for each in ("one", "built")] == [
        ("accepted", 1)
    ] * 2
    result = state.nodes["one-3"].result  # what the agent did for its first task is not measured again
    assert (result.tool_calls, [fact.subject for fact in result.facts]) == (1, ["two.txt"])
    assert "another --branch" in cli("continue", "Do three.", "--branch", "other").stderr

    model.requests.clear()
    assert cli("fork", "r", "--id", "f", "--redo", "one-3").exit_code == 0
    assert "Wrote one." in model.requests[0].text and {task_in(each) for each in model.requests} == {"two"}
    assert status("f")["nodes"]["one-2"]["status"] == "rejected"


def test_the_supervisor_asks_for_it_with_a_grant_that_the_person_has_added(project, model):
    commit_files(project, {".gitignore": ".pi"})
    plans = {"Look": [agent("look", role="worker")], "Fix": [agent("fix", role="worker", continues="look")]}
    model.script = turn_by_turn(
        plans, lambda request: writer(request) if "write" in request.tools else say("Saw it.")
    )
    cli("swarm", "Look")
    printed = cli("continue", "Fix", "--allow", "write", "--branch", "work")
    assert printed.exit_code == 0 and "changed fix.txt" in printed.stdout
    assert "Saw it." in next(each for each in model.requests if "write" in each.tools).text
    assert git(project, "show", "work:fix.txt") == "fix"


def test_the_supervisors_node_gains_no_right_by_being_continued_by_the_person(project, model):
    model.script = turn_by_turn({"First": [agent("a")], "Do more.": [{"id": "a-2"}]})
    run = flowboard.swarm("First", id="r")
    assert run.follow_up("Do more.", node="a").output == "Did more.\n"
    node = read_state(folder_of(project, "r")).nodes["a-2"]
    assert (node.added_by, node.moved_by) == ("supervisor", "supervisor")


async def test_what_may_not_be_continued(project, model):
    (project / ".pi/agents").mkdir()
    role = "---\nname: both\ndescription: d\ntools: [web_search, write]\n---\nWork."
    (project / ".pi/agents/both.md").write_text(role)
    model.script = lambda request: say("Done.")
    nodes = [agent("web", role="both"), {"id": "cmd", "run": "true"}, agent("wait", accept="human")]
    async with running(project, json.dumps({"goal": "g", "nodes": nodes}), allow=("write",)) as run:
        await run.idle()

        def refusal(**fields):
            spec = NodeSpec(id="new", task="t", **fields)
            return decide(run.state, AddNodes(nodes=(spec,), by="supervisor")).reason

        assert "could read the web" in refusal(role="both", continues="web", tools=("write",))
        assert "has the role 'both'" in refusal(role="worker", continues="web")
        assert "must name one agent" in refusal(role="scout", continues="cmd")
        assert decide(run.state, Continue(text="t", by="supervisor")).code == "person_only"
        assert (await run.send(Continue(text="t"))).code == "follow_up_needs_lock"


def test_a_caller_has_no_say_once_the_person_has_followed_its_run_up(project, model):
    nodes = (NodeSpec(id="a", role="scout", task="Do a."),)
    request = RunRequest(
        mode="graph", graph=Graph(goal="g", nodes=nodes), caller=Caller(name="c", request="1")
    )
    model.script = turn_by_turn({"More": [agent("b", accept={"then": "human"})]})
    folder = asyncio.run(finished(project, request)).folder
    assert cli("continue", "More", "--allow", "shell").exit_code == 3
    command = AddNodes(nodes=(NodeSpec(id="x", run="true"),), by="supervisor", from_caller=True)
    assert decide(read_state(folder), command).code == "followed_up_by_person"
