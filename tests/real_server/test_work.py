"""Each kind of work, done on a worker."""

import json
import re
import shutil

from flowboard.domain import commands as cmd
from flowboard.store.runs import read_state
from flowboard.views.status import status_of
from tests.real_server.helpers import DONE, FIX, agent, flags_of, in_turns, key_of, nodes
from tests.support import rivals
from tests.support.kills import folder_of
from tests.support.model_server import call, say
from tests.support.outside_agents import SUBMIT, FakeAgent
from tests.support.runs import cli, finished, running, swarm, write_graph
from tests.support.supervisors import is_supervisor, leading
from tests.support.web_site import WebSite
from tests.support.workbench import commit_files, git


async def test_a_command_runs_on_a_worker_that_cannot_see_the_project(project, build):
    look = f"test ! -e {project} && echo $WORKER_NAME && cat sum.py"
    graph = nodes({"id": "far", "run": look}, {"id": "near", "run": "pwd", "queue": "local"})
    run = await finished(project, graph, **build)
    assert run.statuses == {"far": "accepted", "near": "accepted"}, run.state.nodes["far"].failure
    name, _, code = run.state.nodes["far"].result.output.partition("\n")
    assert "return a - b" in code and name in ("a", "b")
    assert run.state.nodes["near"].result.output.strip() == str(project)
    shown = status_of(run.state)
    assert shown["nodes"]["far"]["attempts"][0]["worker"] == name
    assert "worker" not in shown["nodes"]["near"]["attempts"][0]
    assert shown["temporal"]["open_workflows"] == []


async def test_a_change_is_made_and_checked_on_workers_and_waits_for_its_verdict(project, build, model):
    model.script = in_turns(
        [FIX, call("bash", command="echo $WORKER_NAME > who")], [call("submit_result", summary="Fixed.")]
    )
    check = f"test ! -e {project} && grep 'a + b' sum.py"
    graph = nodes(
        {"id": "fix", "role": "worker", "task": "Fix it.", "accept": {"run": check, "then": "human"}}
    )
    async with running(project, graph, allow=("write", "shell"), **build) as run:
        await run.idle()
        node = run.state.nodes["fix"]
        assert (node.status, node.judge) == ("completed", "person"), node.failure
        assert node.last.check_worker in ("a", "b")
        assert "+    return a + b" in (run.folder.path / node.result.change.patch).read_text()
        assert "a - b" in (project / "sum.py").read_text()
        await run.do(cmd.Accept(node="fix"))
        assert "a + b" in (project / "sum.py").read_text()
        assert (project / "who").read_text().strip() == node.last.worker
        await run.do(cmd.Undo(node="fix"))
    assert "a - b" in (project / "sum.py").read_text() and not (project / "who").exists()


async def test_a_failed_check_and_a_review_go_back_to_a_writer_that_still_has_its_files(
    project, build, model
):
    def script(request):
        if rivals.is_review(request):
            if request.turn == 0:
                return say(calls=[call("read", path="second.txt")])
            return rivals.verdict("pass" if "two" in request.last else "fail")
        name, text = ("second.txt", "two") if request.turn else ("first.txt", "one")
        return say("Done.") if request.turn % 2 else say(calls=[call("write", path=name, content=text)])

    model.script = script
    accept = {"run": "cat first.txt second.txt", "review": "reviewer"}
    run = await finished(project, nodes(agent("w", "worker", accept=accept)), allow=("write",), **build)
    assert run.state.status == "completed", run.statuses
    assert [each.check.passed for each in run.state.nodes["w"].attempts] == [False, True]
    assert run.state.nodes["w+review"].last.worker
    assert rivals.written(project) == {"first.txt": "one", "second.txt": "two"}


async def test_what_a_command_writes_reaches_the_project_and_the_next_node(project, build):
    shutil.rmtree(project / ".git")
    graph = nodes(
        {"id": "make", "run": "echo made > out.txt; echo noise > build.log; rm sum.py"},
        {"id": "use", "needs": "make", "run": "cat out.txt; ls"},
    )
    run = await finished(project, graph, **build)
    assert run.state.output("use").split() == ["made", "out.txt"]
    assert (project / "out.txt").read_text() == "made\n" and not (project / "sum.py").exists()
    assert "build.log" in run.state.nodes["make"].result.summary


async def test_writers_on_two_workers_each_make_a_commit_on_the_runs_branch(project, build, model):
    def script(request):
        name = re.search(r"Do (\w+)\.", request.prompt)[1]
        return say(calls=[DONE if request.turn else call("write", path=f"{name}.txt", content=name)])

    model.script = script
    writers = [agent(name, "worker", accept={"run": f"cat {name}.txt ready"}) for name in ("x", "y", "z")]
    graph = nodes(*writers, {"id": "all", "needs": ["x", "y", "z"], "run": "cat x.txt y.txt z.txt"})
    git(project, "config", "user.name", "Tester")
    git(project, "config", "user.email", "tester@example.invalid")
    run = await finished(project, graph, allow=("write",), branch="night", setup="touch ready", **build)
    assert run.state.output("all") == "xyz", run.statuses
    assert git(project, "diff", "--name-only", "HEAD", "night").split() == ["x.txt", "y.txt", "z.txt"]
    assert rivals.written(project) == {}


async def test_a_judge_on_a_worker_reads_the_candidates_and_one_is_applied(project, build, model):
    def script(request):
        if rivals.is_pick(request):
            if request.turn == 0:
                return say(calls=[call("read", path="out.txt", node="fix+b")])
            return rivals.verdict(rivals.letter_with("+candidate", request.prompt))
        return say(calls=[DONE if request.turn else call("write", path="out.txt", content="candidate\n")])

    model.script = script
    fix = agent("fix", "worker", best_of=2, accept={"run": "cat out.txt", "review": "reviewer"})
    run = await finished(project, nodes(fix), allow=("write",), **build)
    assert run.state.status == "completed", run.statuses
    assert all(run.state.nodes[name].last.worker for name in ("fix+a", "fix+b", "fix+review"))
    assert "candidate" in model.requests[-1].last, model.requests[-1].last
    assert rivals.written(project) == {"out.txt": "candidate\n"}


async def test_members_of_a_sub_graph_follow_its_queue_unless_they_name_one(project, build):
    where = "echo ${WORKER_NAME:-here}"
    members = [{"id": "far", "run": where}, {"id": "near", "run": where, "queue": "local"}]
    graph = nodes(
        {"id": "g", "queue": "build", "nodes": members},
        {"id": "each", "queue": "build", "for_each": [1], "run": where},
        {"id": "plain", "run": where},
    )
    run = await finished(project, graph, temporal=build["temporal"], queue="local")
    said = {
        node.id: node.result.output.strip()
        for node in run.state.nodes.values()
        if node.spec.run and node.last
    }
    assert {name for name, place in said.items() if place == "here"} == {"g.near", "plain"}
    assert len(said) == 4, said


async def test_the_supervisor_stays_here_and_its_nodes_go_to_workers(project, build, model, pair):
    finding = {
        "claim": "It subtracts.",
        "evidence": [{"source": "sum.py", "quote": "def total(a, b):\n    return a - b"}],
    }
    turns = in_turns([call("read", path="sum.py")], [call("submit_result", summary="s", findings=[finding])])
    model.script = leading([agent("look")], "look", turns)
    run = await finished(project, swarm("Find out."), **build)
    assert run.state.status == "completed"
    workers_keys = {worker.key for worker in pair.values()}
    assert all(is_supervisor(each) != (key_of(each) in workers_keys) for each in model.requests)
    (evidence,) = run.state.nodes["look"].result.findings[0].evidence
    assert "a - b" in await run.controller.sources.read_source(evidence.sha256)


async def test_an_outside_agent_is_the_workers_own(project, build, pair, monkeypatch):
    here = FakeAgent([["exit", 1]])
    there = {}
    for name, worker in pair.items():
        with monkeypatch.context() as patch:
            patch.setenv("HOME", str(worker.home))
            there[name] = FakeAgent([["write", "new.txt", name], ["cost", 0.25], SUBMIT])
    graph = nodes(agent("n", "worker", agent="fake", accept={"run": "cat new.txt"}))
    run = await finished(project, graph, allow=("write", "shell"), **build)
    attempt = run.state.nodes["n"].last
    assert run.state.status == "completed", attempt.failure
    assert (project / "new.txt").read_text() == attempt.worker and run.state.usage.cost == 0.25
    assert len(there[attempt.worker].prompts) == 1 and not here.prompts


def test_a_follow_up_and_a_fork_keep_the_server_unless_told_otherwise(project, build, model, monkeypatch):
    graph = write_graph(project.parent, nodes(agent("ask")))
    with monkeypatch.context() as patch:
        patch.delenv("GRAPH_TEST_API_KEY")  # the engine needs none for agents that work elsewhere
        first = cli("run", graph, "--id", "r", *flags_of(build))
        assert first.exit_code == 0 and re.search("ask is on [ab]", first.stderr), first.output
        more = cli("continue", "r", "And then?", "--node", "ask")
        assert more.exit_code == 0, more.output
    assert "Do ask." in model.requests[-1].text and "And then?" in model.requests[-1].last
    assert cli("fork", "r", "--id", "far", "--at", "3").exit_code == 0
    assert cli("fork", "r", "--id", "near", "--at", "3", "--temporal", "").exit_code == 0
    placed = {
        name: [bool(node.last.worker) for node in read_state(folder_of(project, name)).nodes.values()]
        for name in ("r", "far", "near")
    }
    assert placed == {"r": [True, True], "far": [True], "near": [False]}
    assert re.search(r"ask .* on [ab]", cli("status", "far").stdout)
    assert json.loads(cli("status", "near", "--json").stdout)["temporal"] is None


async def test_an_agent_reads_the_long_output_of_a_command_and_is_told_that_git_has_no_history(
    project, build, model
):
    def script(request):
        path = re.search(r"/\S+/artifacts/\w+\.txt", request.text)[0]
        return say(request.last) if request.turn else say(calls=[call("read", path=path, offset=2, limit=1)])

    model.script = script
    graph = nodes({"id": "big", "run": "seq -f 'row %g' 60000"}, agent("reader", needs="big"))
    run = await finished(project, graph, **build)
    assert run.state.output("reader").startswith("2\trow 2\n")
    assert "cannot show the real history" in model.requests[0].system


def test_a_review_of_uncommitted_work_checks_its_quotes_here(project, build, model):
    (project / "sum.py").write_text("def total(a, b):\n    return a * b  # multiplies where it should add\n")
    quote = {"source": "sum.py", "quote": "return a * b  # multiplies where it should add"}
    finding = {"claim": "It multiplies.", "severity": "high", "evidence": [quote]}
    model.script = in_turns([call("submit_result", summary="A bug.", verdict="fail", findings=[finding])])
    done = cli("review", "--id", "r", *flags_of(build))
    assert done.exit_code == 0 and "It multiplies." in done.stdout and "line 2" in done.stdout, done.output
    assert {
        bool(node.last.worker) for node in read_state(folder_of(project, "r")).nodes.values() if node.last
    } == {True, False}


async def test_a_researcher_on_a_worker_saves_its_pages_in_the_run(project, own, hire, model):
    sentence = "The lighthouse at Westray was first lit in the autumn of 1925."

    def script(request):
        if request.turn == 0:
            return say(calls=[call("fetch_content", url=f"{web.url}/light")])
        finding = {"claim": "Lit in 1925.", "evidence": [{"source": f"{web.url}/light", "quote": sentence}]}
        return say(calls=[call("submit_result", summary="Found.", findings=[finding])])

    model.script = script
    with WebSite({"/light": f"<html><body><article><p>{sentence}</p></article></body></html>"}) as web:
        hire("c", variables={"FLOWBOARD_ALLOWED_HOSTS": web.host})
        run = await finished(project, nodes(agent("r", "researcher", kind="research")), **own)
    (evidence,) = run.state.nodes["r"].result.findings[0].evidence
    assert sentence in await run.controller.sources.read_source(evidence.sha256)


async def test_changes_from_workers_merge_or_conflict_in_a_sub_folder_with_crlf(project, build, model):
    commit_files(
        project, {".gitattributes": "*.txt text eol=crlf\n", "app/list.txt": "a\r\n1\r\n2\r\n3\r\nz\r\n"}
    )
    app = project / "app"
    shutil.move(project / ".pi", app)
    edits = {"top": ("a", "A"), "end": ("z", "Z"), "rival": ("a", "R")}

    def script(request):
        old, new = edits[re.search(r"Do (\w+)\.", request.prompt)[1]]
        return say(calls=[call("edit", path="list.txt", oldText=old, newText=new), DONE])

    model.script = script
    graph = nodes(*(agent(name, "worker", accept="human") for name in edits))
    async with running(app, graph, allow=("write",), **build) as run:
        await run.idle()
        for name in edits:
            await run.do(cmd.Accept(node=name))
    assert (app / "list.txt").read_bytes() == b"A\r\n1\r\n2\r\n3\r\nZ\r\n"
    assert [node.change.to for node in run.state.nodes.values()] == ["applied", "applied", "clashed"]
    patch = (run.folder.path / run.state.nodes["top"].result.change.patch).read_text()
    assert re.findall(r"(?m)^[-+]\w$", patch) == ["-a", "+A"]
