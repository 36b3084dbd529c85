"""The person's and the supervisor's pick, and that no command applies two candidates."""

import json
import re
import threading

import pytest

import flowboard
from flowboard.config.graphs.graph_file import load_graph
from flowboard.domain import commands as cmd
from flowboard.domain.graph.spec import NodeSpec
from flowboard.domain.rules.decide import decide
from flowboard.store.runs import read_state
from flowboard.views.inbox import inbox
from tests.support.kills import folder_of
from tests.support.model_server import call, say
from tests.support.rivals import NOT_CHARLIE, THREE, graph, made_by, only, writes, written
from tests.support.runs import cli, finished, running, swarm, write_graph
from tests.support.supervisors import is_supervisor
from tests.support.workbench import git

WRITE = {"allow": ("write",)}
READER = {"role": "scout", "tools": []}
KEEPS_OPEN = {"id": "later", "run": "true", "accept": "human"}


def code(state, command):
    return getattr(decide(state, command), "code", None)


def replacing(node):
    return cmd.AddNodes(nodes=(NodeSpec(id="new", run="true", replaces=node),))


async def test_no_command_gets_a_second_candidate_applied(project, model):
    async with running(project, graph("human", KEEPS_OPEN, best_of=THREE[:2]), **WRITE) as run:
        await run.idle()
        state = run.state
        alpha, bravo = made_by(state, "alpha").id, made_by(state, "bravo").id
        assert written(project) == {} and code(state, cmd.Accept(node="fix")) == "name_a_candidate"
        assert code(state, cmd.Accept(node=alpha, by="supervisor")) == "verdict_is_for_person"
        assert code(state, replacing("fix").model_copy(update={"by": "supervisor"})) == "nodes_not_added"
        needing = cmd.AddNodes(nodes=(NodeSpec(id="new", run="true", needs=(alpha,)),))
        assert "is a candidate of 'fix'" in decide(state, needing).reason
        (project / "out.txt").write_text("mine\n")
        await run.do(cmd.Accept(node=bravo))
        assert (inbox(state)[-1].kind, written(project)) == ("clash", {"out.txt": "mine\n"})
        (project / "out.txt").unlink()
        assert run.controller.submit(cmd.Accept(node=alpha)) is None
        assert code(state, cmd.Accept(node=bravo)) == "change_in_progress"
        await run.idle()
        assert written(project) == only("alpha")
        for node in (alpha, bravo, "fix"):
            for command in (
                cmd.Accept(node=node),
                cmd.Retry(node=node),
                cmd.Reject(node=node),
                replacing(node),
            ):
                assert code(state, command), command
        assert code(state, cmd.Undo(node=alpha)) == "name_its_node"
        await run.do(cmd.Undo(node="fix"))
        assert written(project) == {} and code(state, cmd.Accept(node=bravo)) == "winner_is_accepted"
        await run.do(cmd.Reject(node="fix"))
        await run.do(cmd.Accept(node=bravo))
        assert written(project) == only("bravo") and code(state, cmd.Accept(node=alpha))
        assert (run.statuses[alpha], run.statuses[bravo]) == ("lost", "won")


async def test_a_pick_binds_the_attempts_that_were_shown(project, model):
    model.work = lambda request: say(f"Try {request.turn + 1}.")
    async with running(project, graph("human", best_of=2, **READER)) as run:
        await run.idle()
        seen = {"fix+a": 1, "fix+b": 1}
        await run.do(cmd.Retry(node="fix+b", feedback="Again."))
        for verdict in (cmd.Accept(node="fix+a"), cmd.Accept(node="fix+b"), cmd.Reject(node="fix")):
            assert code(run.state, verdict.model_copy(update={"shown": seen})) == "other_attempt"
        await run.do(cmd.Retry(node="fix", feedback="Both again."))
        assert [run.state.output(each) for each in seen] == ["Try 2.", "Try 3."]
        await run.do(cmd.Reject(node="fix", reason="Neither."))
    assert (run.state.status, set(run.statuses.values())) == ("failed", {"rejected", "lost"})


async def test_a_corrected_check_is_run_on_every_candidate_before_the_pick(project, model):
    model.work = lambda request: say(request.model)
    async with running(project, graph({"run": "true", "then": "human"}, attempts=1, **READER)) as run:
        await run.idle()
        await run.do(cmd.SetCheck(node="fix", run="! grep -q alpha"))
        (item,) = inbox(run.state)
    assert set(item.options) == {made_by(run.state, name).id for name in ("bravo", "charlie")}
    asked = [tuple(event.shown) for event in run.events if event.type == "pick.requested"]
    assert asked == [("fix+a", "fix+b", "fix+c"), item.options]


async def test_a_message_reaches_every_candidate_and_a_cancel_ends_them_all(project, model):
    never = threading.Event()
    model.work = lambda request: say("…", gate=never)
    async with running(project, graph(**READER)) as run:
        await run.until(lambda state: len(state.by_status["running"]) == 3)
        await run.send(cmd.Steer(node="fix", text="Be brief."))
        assert all(node.messages or node.delivered_messages for node in run.state.having("running"))
        assert code(run.state, cmd.Retry(node="fix")) == "candidates_at_work"
        assert code(run.state, replacing("fix")) == "nodes_not_added"
        await run.do(cmd.Cancel(node="fix"))
    assert (run.state.status, list(run.statuses.values())) == (
        "failed",
        ["cancelled", "lost", "lost", "lost"],
    )


def test_the_command_line_compares_blindly_picks_and_undoes_on_a_branch(project, model):
    git(project, "config", "user.name", "Tester")
    git(project, "config", "user.email", "tester@example.invalid")
    path = write_graph(project.parent, graph({"run": NOT_CHARLIE, "then": "human"}, attempts=1))
    started = cli("run", path, "--id", "r", "--allow", "write", "--branch", "work")
    assert started.exit_code == 3 and 'your pick among the candidates of "fix"' in started.stderr
    assert "graph-test" not in started.stderr and "says alpha" not in started.stderr
    page = cli("show", "r", "fix").stdout
    assert "2 files +2 -0" in page and "FAILED" in page and "  +alpha 1" in page
    assert "graph-test" not in page and "says alpha" not in page
    bravo = made_by(read_state(folder_of(project, "r")), "bravo").id
    assert f"flowboard accept r {bravo} --attempt 1" in page
    assert "the change of 'fix' is on the branch work" in cli("accept", "r", bravo, "--attempt", "1").stdout
    assert git(project, "show", "work:out.txt") == "bravo 1\n" and written(project) == {}
    assert "+bravo 1" in cli("diff", "r").stdout and "alpha" not in cli("diff", "r").stdout
    run = flowboard.open_run("r")
    assert (run.status, run.nodes["fix"].winner, run.nodes[bravo].status) == ("completed", bravo, "won")
    status = cli("status", "r").stdout
    assert "1 accepted" in status and f"{bravo} was picked" in status and "The check failed" in status
    assert "graph-test/bravo" in cli("show", "r", "fix").stdout
    for name in ("json", "html", "mermaid", "csv"):
        assert bravo in run.export(name).replace("#43;", "+")
    with pytest.raises(flowboard.InputError, match="is a candidate of 'fix'"):
        run.fork(redo=[bravo])
    run.undo("fix")
    assert "out.txt" not in git(project, "ls-tree", "--name-only", "work")


def planning(model, node, judge):
    def work(request):
        if not is_supervisor(request):
            return writes(request)
        if "Pick one for fix" in request.last:
            return judge(request)
        if "Next: complete" in request.last:
            return say(calls=[call("complete", node="fix")])
        if "Next: investigate" in request.last:
            return say(calls=[call("add_nodes", nodes=[node]), call("end_round", note="")])
        return say(calls=[call("end_round", note="")])

    model.work = work


async def test_the_supervisor_plans_candidates_and_picks_with_all_their_diffs_before_it(project, model):
    briefings = []

    def judge(request):
        briefings.append(request.last)
        bravo = next(part for part in request.last.split('<result node="') if "+bravo 1" in part)
        return say(calls=[call("accept", node=bravo.partition('"')[0], reason="Best.")])

    planning(model, json.loads(graph(None))["nodes"][0], judge)
    run = await finished(project, swarm("g"), **WRITE)
    assert (run.state.status, written(project)) == ("completed", only("bravo"))
    (results,) = (text.partition("# Results for you")[2] for text in briefings)
    assert re.findall(r'<result node="(.*?)"', results) == ["fix+a", "fix+b", "fix+c"]
    assert "graph-test" not in results and "says bravo" not in results
    assert "one of 3 candidates" in run.folder.final.read_text()
    saved = write_graph(project, flowboard.open_run(run.state.id).export("graph"))
    (spec,) = load_graph(saved, {}, project).nodes
    assert spec.best_of == run.state.nodes["fix"].spec.best_of


async def test_the_supervisor_must_have_seen_all_and_cannot_pick_one_that_failed(project, model):
    never = threading.Event()
    model.work = lambda request: say("…", gate=never) if is_supervisor(request) else say(request.model)
    text = graph({"run": "! grep -q charlie", "then": "supervisor"}, attempts=1, **READER)
    async with running(project, text, max_attempts=1) as run:
        await run.until(lambda state: state.supervisor.status == "running")
        alpha, bravo, charlie = (made_by(run.state, name).id for name in ("alpha", "bravo", "charlie"))

        def pick(node, *seen):
            return code(run.state, cmd.Accept(node=node, by="supervisor", shown=dict.fromkeys(seen, 1)))

        assert pick(alpha, alpha) == "result_not_shown"
        assert pick(charlie, alpha, bravo, charlie) == "candidate_is_out"
        assert pick(alpha, alpha, bravo) is None
        assert code(run.state, cmd.Retry(node="fix", by="supervisor", feedback="x")) == "attempt_cap_reached"
        await run.send(cmd.Reject(node=bravo, by="supervisor", reason="Worse."))
        assert (run.statuses["fix"], run.statuses[alpha]) == ("completed", "won")
        assert (pick(alpha), pick(alpha, alpha)) == ("result_not_shown", None)


async def test_candidates_count_against_the_supervisors_cap_before_they_start(project, model):
    async with running(project, json.dumps({"goal": "g", "nodes": [KEEPS_OPEN]}), max_nodes=7) as run:
        await run.idle()

        def adding(name, count):
            spec = NodeSpec(id=name, task="t", needs=("later",), best_of=count, **READER)
            return cmd.AddNodes(nodes=(spec,), by="supervisor")

        assert code(run.state, adding("x", 6)) == "node_cap_reached"
        await run.do(adding("x", 3))
        assert code(run.state, adding("y", 2)) == "node_cap_reached"
