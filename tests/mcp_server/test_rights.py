"""A caller has the supervisor's rights and no more, whichever way it asks."""

import json
import shutil
import socket
import subprocess

import pytest

import flowboard
from flowboard.domain import commands as cmd
from flowboard.domain.rules.decide import decide
from flowboard.domain.settings import Budget
from flowboard.worker.shell.sandbox import sandbox_problem
from tests.support.callers import calling, scout
from tests.support.model_server import ModelServer, say
from tests.support.runs import PATIENCE, wait_for, write_graph

pytestmark = pytest.mark.usefixtures("engines")
JUDGED = {"id": "a", "run": "true", "accept": "supervisor"}


@pytest.fixture
def model(project):
    with ModelServer(lambda request: say("Done.")) as server:
        server.configure(project)
        yield server


@pytest.mark.parametrize(
    ("graph", "words"),
    [
        ({"nodes": [{"id": "a", "run": "true"}]}, "--allow shell"),
        ({"nodes": [scout(accept={"run": "true"})]}, "--allow shell"),
        ({"nodes": [scout()], "setup": "true"}, "--allow shell"),
        ({"nodes": [scout()], "notify": "true"}, "--allow shell"),
        ({"nodes": [scout()], "allow": "shell"}, "Leave out `allow`"),
        ({"nodes": [scout(role="worker", tools=["write"])]}, "--allow write"),
        ({"nodes": [{"id": "a", "nodes": [{"id": "b", "run": "true"}]}]}, "--allow shell"),
        ({"nodes": [scout(best_of=2, accept={"run": "true"})]}, "--allow shell"),
        ({"nodes": [scout(best_of=[{"agent": "claude"}, {"agent": "codex"}])]}, "claude"),
        ({"nodes": [{"id": "a", "use": "../outside.yaml"}]}, "a model's graph cannot use it"),
        ({"nodes": [scout(for_each=list("abcdef"))]}, "--max-nodes"),
        ({"nodes": [scout(model="anthropic/claude-opus-4-5")]}, "claude-opus-4-5"),
        ({"nodes": [scout(agent="claude")]}, "claude"),
    ],
)
async def test_a_graph_cannot_pass_the_ceiling_inline_or_as_a_file(project, model, monkeypatch, graph, words):
    monkeypatch.setenv("ANTHROPIC_API_KEY", "sk-never-used-0123456789")
    monkeypatch.setattr("flowboard.mcp_server.starting.launch", lambda *_: pytest.fail("it started"))
    write_graph(project, json.dumps(graph))
    async with calling(project, max_nodes=5) as caller:
        assert words in await caller.refused("start_run", graph=graph)
        assert words in await caller.refused("start_run", graph="graph.yaml")


async def test_added_nodes_have_the_same_limits_and_a_graph_cannot_widen_settings(project, model):
    async with calling(project, max_tokens=50_000, concurrency=2) as caller:
        await caller.start(
            scout(accept="supervisor", limits={"turns": 5000}), budget={"tokens": 10**9}, concurrency=99
        )
        settings = caller.state().settings
        assert (settings.budget.tokens, settings.concurrency) == (50_000, 2)
        assert "--allow shell" in await caller.refused("add_nodes", nodes=[{"id": "b", "run": "true"}])
        assert caller.state().nodes["a"].spec.limits.turns <= 40
        assert "turns" in await caller.refused("add_nodes", nodes=[scout("b", limits={"turns": 5000})])
        step = {"id": "b", "step": "index-sources"}
        for node in (step, {"id": "outer", "nodes": [step]}):
            assert "step" in await caller.refused("add_nodes", nodes=[node])


async def test_a_saved_graph_has_the_callers_rights_whether_started_or_used(repository, model):
    saved = repository / ".pi" / "graphs"
    saved.mkdir()
    write_graph(
        saved, json.dumps({"nodes": [{"id": "a", "run": f"touch {repository}/out; true"}]}), "mine.yaml"
    )
    (repository.parent / "rows.csv").write_text("name\nhidden-value\n")
    write_graph(saved, json.dumps({"nodes": [scout(for_each="../rows.csv")]}), "far.yaml")
    async with calling(repository, allow="shell") as caller:
        await caller.do("start_run", graph="mine", id="named")
        await caller.until("is completed", "named")
        await caller.start(JUDGED)
        assert "far" in await caller.refused("add_nodes", nodes=[{"id": "x", "use": "far"}])
        await caller.do("add_nodes", nodes=[{"id": "used", "use": "mine"}])
        wait_for(lambda: caller.state().nodes["used"].children)
        wait_for(lambda: caller.state().nodes["used.a"].result)
    assert not (repository / "out").exists()


async def test_the_built_in_graph_starts_on_a_new_branch_and_on_no_other(repository, model):
    subprocess.run(["git", "branch", "release"], cwd=repository, check=True)
    request = {"graph": "implement", "inputs": {"task": "Do it.", "test": "true"}}
    async with calling(repository, allow="write,shell") as caller:
        assert "exists. Name a new one" in await caller.refused("start_run", **request, branch="release")
        assert "are lowered" in await caller.do("start_run", **request, branch="new")


async def test_a_graph_reads_no_secret_or_outside_file(project, model, isolated):
    rows = "name\nhidden-value\n"
    for path in (project / ".env", project.parent / "rows.csv", project / ".aws" / "rows.csv"):
        path.parent.mkdir(exist_ok=True)
        path.write_text(rows)
    (project / "link.csv").symlink_to(project.parent / "rows.csv")
    write_graph(project.parent, json.dumps({"nodes": [scout()]}))
    async with calling(project) as caller:
        for name in (".env", ".aws/rows.csv", "../rows.csv", "link.csv", str(project.parent / "absent.csv")):
            refusal = await caller.refused("start_run", graph={"nodes": [scout(for_each=name)]})
            assert "a model's graph cannot use it" in refusal
        assert "no file" in await caller.refused("start_run", graph={"nodes": [scout(for_each=".en*")]})
        for name in (".env", "../graph.yaml"):
            assert "a model's graph cannot use it" in await caller.refused("start_run", graph=name)
        (project / "rows.csv").write_text(rows)
        await caller.do("start_run", graph={"nodes": [scout(for_each="rows.csv")]})
        await caller.until("is completed")


async def test_every_command_of_its_graph_is_sandboxed_also_in_a_fork(repository):
    assert sandbox_problem() is None
    outside = repository.parent / "outside"
    outside.mkdir()

    def tries(name):
        return f"touch {outside}/{name} {repository}/{name} 2>/dev/null; true"

    node = {"id": "a", "run": f"{tries('run')}; cat made", "accept": {"run": tries("check")}}
    async with calling(repository, allow="shell") as caller:
        await caller.start(node, setup=f"{tries('setup')}; echo set up > made", notify=tries("notify"))
        await caller.until("is completed")
        assert "| set up" in await caller.do("get_result")
        fork = caller.person().fork(redo="a")
    assert fork.output.strip() == "set up"
    assert not list(outside.iterdir())
    assert {path.name for path in repository.iterdir()} == {".git", ".pi", "f"}


async def test_its_notify_command_does_run(project):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.settimeout(PATIENCE)
        notify = f"echo $FLOWBOARD_STATUS > /dev/tcp/127.0.0.1/{listener.getsockname()[1]}"
        async with calling(project, allow="shell,network") as caller:
            await caller.start({"id": "a", "run": "true"}, notify=notify)
        with listener.accept()[0] as connection:
            assert connection.recv(99) == b"completed\n"


async def test_a_review_gets_no_grant_and_its_test_is_the_callers_command(repository, model):
    (repository / "f").write_text("new\n")
    (repository / ".env").write_text("SECRET=hidden-value\n")
    subprocess.run(["git", "add", "--force", ".env"], cwd=repository, check=True)
    async with calling(repository) as caller:
        assert "--allow write" in await caller.refused("start_run", review="uncommitted", fix=True)
        assert "Not reviewed: .env" in await caller.do("start_run", review="uncommitted")
        wait_for(lambda: model.requests)
    async with calling(repository, allow="write") as caller:
        refusal = await caller.refused("start_run", review="uncommitted", fix=True, test="true", id="fix")
        assert "--allow shell" in refusal
    assert not any("hidden-value" in request.text for request in model.requests)


async def test_what_is_the_persons_to_decide_is_refused(project):
    async with calling(project, allow="shell") as caller:
        await caller.start(
            {"id": "theirs", "run": "true", "accept": "human"},
            {"id": "gate", "ask": "Ship it?"},
            {"id": "checked", "run": "true", "accept": {"run": "false", "then": "supervisor"}},
            JUDGED,
        )
        wait_for(lambda: {"theirs", "a"} <= caller.state().by_status["completed"].keys())
        caller.person().reject("a")
        wait_for(lambda: len(caller.state().by_status["rejected"]) == 2)
        report = await caller.do("status")
        assert "For the person" in report and "flowboard accept" not in report
        for node, words in (("theirs", "is the person's"), ("checked", "only a person"), ("a", "The person")):
            await caller.do("get_result", node=node)
            assert words in await caller.refused("accept", node=node, reason="So.")
        assert "end_round" not in await caller.refused("reject", node="theirs", reason="So.")
        assert "is the person's" in await caller.refused("cancel_node", node="theirs")
        assert "for the person" in await caller.refused("answer", node="gate", text="yes")
        replacement = {"id": "b", "run": "true", "replaces": "theirs"}
        assert "person's verdict" in await caller.refused("add_nodes", nodes=[replacement])


async def test_an_approval_is_not_the_callers_to_give(project, monkeypatch):
    monkeypatch.setattr("flowboard.worker.shell.confinement.sandbox_problem", lambda: "There is none.")
    async with calling(project, allow="shell") as caller:
        await caller.start({"id": "a", "run": "touch ran"})
        await caller.until("For the person")
        assert "for the person" in await caller.refused("answer", node="a", text="yes")
    assert not (project / "ran").exists()


async def test_the_persons_own_runs_cannot_be_read_or_steered(project):
    flowboard.run({"nodes": [{**JUDGED, "accept": "human"}]}, id="r", project=project)
    async with calling(project, allow="shell") as caller:
        for tool in ("status", "wait", "get_result", "resume", "stop"):
            assert "The person started this run" in await caller.refused(tool)
        assert "Run r" not in await caller.do("status", run="")
        assert (
            decide(caller.state(), cmd.Stop(by="supervisor", from_caller=True)).code == "run_is_the_persons"
        )


async def test_a_copied_run_is_not_the_callers(project, engines):
    async with calling(project, allow="shell") as caller:
        await caller.start(JUDGED)
        engines()
        copy = shutil.copytree(caller.person().path, caller.person().path.with_name("copy"))
        shutil.rmtree(copy / "owner")
        (copy / "events.jsonl").chmod(0o644)
        assert "only they can steer it" in await caller.refused("status", run="copy")


async def test_it_resumes_its_own_pause_but_never_the_persons(project, engines):
    async with calling(project, allow="shell") as caller:
        await caller.start(JUDGED, {"id": "b", "run": "true", "needs": "a"})
        await caller.until("For you to judge")
        await caller.do("get_result", node="a")
        await caller.do("pause")
        await caller.do("resume")
        await caller.do("pause")
        caller.person().pause()
        for tool, arguments in (("resume", {}), ("stop", {}), ("accept", {"node": "a", "reason": "So."})):
            assert "The person has paused" in await caller.refused(tool, **arguments)
        engines()
        caller.person().resume()  # headless, so it leaves the run waiting with no engine
        assert caller.state().cause == "waiting"
        await caller.do("accept", node="a", reason="So.")
        await caller.until("is completed")
        moves = [(each.to, each.by) for each in caller.events() if each.type == "run.moved"]
    assert moves.count(("active", "person")) == 1 and moves[0] == ("paused", "supervisor")


async def test_its_stop_is_never_logged_as_the_persons(project, monkeypatch):
    monkeypatch.setattr("flowboard.engine.ipc.client.Escalation", None)  # which would leave an order
    async with calling(project, allow="shell") as caller:
        await caller.start(JUDGED)
        await caller.do("stop")
        assert [each.by for each in caller.events() if each.type == "run.moved"] == ["supervisor"]


async def test_it_cannot_go_on_from_a_cap(project):
    async with calling(project, allow="shell", max_nodes=1) as caller:
        await caller.start(JUDGED)
        assert "the cap of this run" in await caller.refused("add_nodes", nodes=[{"id": "b", "run": "true"}])
        assert "Only the person can resume" in await caller.refused("resume")
        caller.person().resume(detach=True)
        state = caller.state()
    raised = cmd.Resume(by="supervisor", from_caller=True, budget=Budget(cost=99))
    assert decide(state, raised).code == "person_only"
    assert decide(state, cmd.Stop(by="supervisor")).code == "person_only"


@pytest.mark.parametrize(
    ("wide", "narrow"),
    [
        ({"allow": "shell,write"}, {}),
        ({"sources": "."}, {}),
        ({}, {"no_web": True}),
        ({}, {"max_cost": 1}),
        ({"max_tokens": 900}, {"max_tokens": 800}),
        ({}, {"max_nodes": 3}),
    ],
)
async def test_a_run_with_more_than_the_ceiling_is_not_steered(project, wide, narrow):
    async with calling(project, **{"allow": "shell"} | wide) as caller:
        await caller.start(JUDGED)
    async with calling(project, allow="shell", **narrow) as caller:
        assert "which this server has not" in await caller.refused("add_nodes", nodes=[JUDGED | {"id": "b"}])
