"""`accept: {run, review, then}`, and verdicts that bind the attempt that their judge saw."""

import asyncio
import json
import threading

import pytest

import flowboard
from flowboard.domain import commands as cmd
from flowboard.domain.errors import InputError
from flowboard.engine.starting.fork import prepare_fork
from flowboard.store.runs import read_state
from flowboard.views.inbox import inbox
from flowboard.views.results.outcomes import run_warnings
from tests.support.model_server import ModelServer, call, fail, say
from tests.support.runs import finished, hosting, prepared, running, swarm
from tests.support.supervisors import agent, is_supervisor
from tests.support.workbench import commit_files, eventually

DEFECT = {"claim": "It forgets zero.", "severity": "high"}


def graph(accept, **more):
    node = {"id": "a", "role": "worker", "task": "Write it.", "accept": accept, **more}
    return json.dumps({"goal": "g", "nodes": [node]})


def verdict(word, **more):
    return say(calls=[call("submit_result", summary=f"It is a {word}.", verdict=word, **more)])


def is_reviewer(request):
    return "Review the result of" in request.prompt


@pytest.fixture
def model(project):
    """The writer writes `version N` in its Nth attempt. Give it the reviewer's answers."""

    def script(request):
        if is_reviewer(request):
            return server.reviews.pop(0) if len(server.reviews) > 1 else server.reviews[0]
        if request.turn % 2:
            return say("Done.")
        return say(calls=[call("write", path="new.txt", content=f"version {request.turn // 2 + 1}\n")])

    commit_files(project, {".gitignore": ".pi/\n"})
    with ModelServer(script) as server:
        server.reviews = [verdict("pass")]
        server.configure(project)
        yield server


async def test_a_failed_review_goes_back_to_the_writer_and_only_a_passed_one_is_applied(project, model):
    model.reviews = [verdict("fail", findings=[DEFECT]), verdict("pass")]
    run = await finished(project, graph({"run": "test -e new.txt", "review": "reviewer"}), allow=("write",))
    state = read_state(run.folder)
    assert [attempt.review.outcome for attempt in state.nodes["a"].attempts] == ["fail", "pass"]
    assert (state.status, (project / "new.txt").read_text()) == ("completed", "version 2\n")
    assert any("It forgets zero." in request.last for request in model.requests if not is_reviewer(request))
    reviews = [request for request in model.requests if is_reviewer(request)]
    assert [request.turn for request in reviews] == [0, 0] and "write" not in reviews[0].tools
    assert "It is a pass." not in run.folder.final.read_text()
    assert list(prepare_fork(project, run.folder).state.nodes) == ["a"]


async def test_no_review_is_paid_for_while_the_check_fails(project, model):
    run = await finished(project, graph({"run": "false", "review": "reviewer"}, attempts=1), allow=("write",))
    assert run.statuses == {"a": "rejected"}


async def test_a_review_that_keeps_failing_rejects_and_only_a_person_overrules_it(project, model):
    model.reviews = [verdict("fail", findings=[DEFECT])]
    async with running(project, graph({"review": "worker"}, attempts=2), allow=("write",)) as run:
        await run.idle()
        assert (run.state.status, run.statuses["a"], (project / "new.txt").exists()) == (
            "failed",
            "rejected",
            False,
        )
        assert (await run.send(cmd.Accept(node="a", by="supervisor"))).code == "review_not_passed"
        await run.do(cmd.Accept(node="a"))
    assert (run.state.status, (project / "new.txt").read_text()) == ("completed", "version 2\n")
    assert not any("write" in request.tools for request in model.requests if is_reviewer(request))


@pytest.mark.parametrize("answer", [fail(400, "no"), say("Looks fine to me.")])
async def test_a_review_with_no_verdict_is_no_pass_and_can_be_tried_again(
    project, model, quick_retries, answer
):
    model.reviews = [answer]
    async with running(project, graph({"review": "reviewer"}), allow=("write",)) as run:
        await run.idle()
        assert [item.node for item in inbox(run.state)] == ["a"] and not (project / "new.txt").exists()
        assert (await run.send(cmd.Accept(node="a+review"))).code == "judge_the_reviewed_node"
        model.reviews = [verdict("pass")]
        await run.do(cmd.Retry(node="a+review"))
    assert (run.state.status, len(run.state.nodes["a"].attempts)) == ("completed", 1)


async def test_a_retry_ends_the_review_of_the_old_attempt(project, model):
    held = verdict("pass")
    held.gate = threading.Event()
    model.reviews = [held, verdict("fail", findings=[DEFECT])]
    async with running(project, graph({"review": "reviewer"}, attempts=1), allow=("write",)) as run:
        await eventually(lambda: any(map(is_reviewer, model.requests)))
        assert (await run.send(cmd.Accept(node="a"))).code == "review_not_finished"
        await run.send(cmd.Retry(node="a", feedback="Again."))
        held.gate.set()
        await run.idle()
    assert [each.review and each.review.outcome for each in run.state.nodes["a"].attempts] == [None, "fail"]
    assert not (project / "new.txt").exists()


async def test_a_review_survives_a_restart_and_then_the_person_judges(project, model):
    held = verdict("pass")
    held.gate = threading.Event()
    model.reviews = [held, verdict("pass")]
    async with running(project, graph({"review": "reviewer", "then": "human"}), allow=("write",)) as run:
        await eventually(lambda: any(map(is_reviewer, model.requests)))
    async with hosting(project, run.folder) as run:
        await run.idle()
        assert (
            run.statuses == {"a": "completed", "a+review": "accepted"} and not (project / "new.txt").exists()
        )
        await run.do(cmd.Accept(node="a"))
    assert run.state.status == "completed"


async def test_each_item_of_a_batch_has_its_own_review(project, model):
    run = await finished(project, graph({"review": "reviewer"}, role="scout", for_each=["x", "y"]))
    assert run.state.status == "completed" and {"a.x+review", "a.y+review"} <= run.statuses.keys()


@pytest.mark.parametrize(("accept", "cause"), [({"review": "reviwer"}, "reviewer"), ({}, "at least one")])
def test_a_bad_accept_is_refused_before_anything_runs(project, model, accept, cause):
    with pytest.raises(InputError, match=cause):
        prepared(project, graph(accept))


@pytest.mark.parametrize("stale", [cmd.Accept, cmd.Reject, cmd.Retry])
async def test_a_verdict_on_an_earlier_attempt_is_refused(project, model, stale):
    async with running(project, graph({"then": "human"}), allow=("write",)) as run:
        await run.idle()
        await run.do(cmd.Retry(node="a", feedback="Again.", shown={"a": 1}))
        assert (await run.send(stale(node="a", shown={"a": 1}))).code == "other_attempt"
        await run.do(cmd.Accept(node="a", shown={"a": 2}))
    assert (project / "new.txt").read_text() == "version 2\n"


async def test_accepting_a_batch_takes_only_the_items_that_were_shown(project):
    async with running(project, "{nodes: [{id: a, run: echo, for_each: [x, y], accept: human}]}") as run:
        await run.idle()
        await run.do(cmd.Retry(node="a.y"))
        await run.do(cmd.Accept(node="a", shown={"a.x": 1, "a.y": 1}))
    assert (run.statuses["a.x"], run.statuses["a.y"]) == ("accepted", "completed")


async def test_the_supervisors_accept_does_not_apply_an_attempt_made_while_it_judged(project, model):
    writer, judging = model.script, threading.Event()

    def script(request):
        if not is_supervisor(request):
            return writer(request)
        if request.turn or judging.is_set():
            return say(calls=[call("ask_user", question="Now?")]) if request.turn < 2 else say("Waiting.")
        return say(calls=[call("accept", node="a", reason="Fine.")], gate=judging)

    model.script = script
    async with running(project, graph("supervisor"), allow=("write",)) as run:
        await eventually(lambda: any(map(is_supervisor, model.requests)))
        await run.send(cmd.Retry(node="a", feedback="Again."))
        await run.until(lambda state: len(state.nodes["a"].attempts) == 2 and state.nodes["a"].result)
        judging.set()
        await run.idle()
    assert run.statuses["a"] == "completed" and not (project / "new.txt").exists()
    assert any("at attempt 2" in request.last for request in model.requests)


async def test_the_supervisor_accepts_a_change_and_completes_with_a_summary_in_one_turn(project, model):
    writer = model.script
    turns = [
        [call("add_nodes", nodes=[agent("a", role="worker")]), call("end_round", note="Planned.")],
        [call("accept", node="a", reason="Fine."), call("complete", summary="It is written.")],
    ]
    model.script = lambda request: say(calls=turns.pop(0)) if is_supervisor(request) else writer(request)
    run = await finished(project, swarm("g"), allow=("write",))
    assert run.state.status == "completed", model.requests[-1].last
    assert run.folder.final.read_text().startswith("It is written.")


async def test_a_summary_needs_accepted_work_and_a_replacement_keeps_its_group(project, model):
    model.script = lambda request: (
        say(calls=[call("ask_user", question="Now?")]) if not request.turn else say("")
    )
    async with running(project, swarm("g")) as run:
        await run.idle()
        assert (await run.send(cmd.Complete(summary="Trust me."))).code == "not_complete"
        await run.do(cmd.AddNodes(nodes=({"id": "a", "run": "false", "group": "Build"},)))
        await run.do(cmd.AddNodes(nodes=({"id": "b", "run": "true", "replaces": "a"},)))
    assert run.state.nodes["b"].spec.group == "Build"


async def test_looking_at_a_running_node_does_not_count_as_seeing_its_result(project, model):
    writer, finish, judge = model.script, threading.Event(), threading.Event()

    def script(request):
        if not is_supervisor(request):
            answer = writer(request)
            answer.gate = finish
            return answer
        if request.turn > 1:
            return say("Waiting.", gate=threading.Event())
        turns = [call("get_result", node="a"), call("accept", node="a", reason="Fine.")]
        return say(calls=[turns[request.turn]], gate=judge if request.turn == 1 else None)

    model.script = script
    async with running(project, graph("supervisor"), allow=("write",)) as run:
        await run.send(cmd.Steer(node="supervisor", text="Look."))
        await eventually(lambda: any(is_supervisor(each) and each.turn == 1 for each in model.requests))
        finish.set()
        await run.until(lambda state: state.nodes["a"].result)
        judge.set()
        await eventually(lambda: any(is_supervisor(each) and each.turn == 2 for each in model.requests))
        told = next(each.last for each in model.requests if is_supervisor(each) and each.turn == 2)
    assert "not been shown" in told


async def test_a_reviewers_quote_is_located_in_the_changed_file(project, model):
    old = "".join(f"value_{number} = compute({number})\n" for number in range(1, 21))
    commit_files(project, {"code.py": old})
    finding = DEFECT | {"evidence": [{"source": "code.py", "quote": "value_20 = compute(20)"}]}

    def script(request):
        if is_reviewer(request):
            return verdict("fail", findings=[finding])
        steps = [call("read", path="code.py"), call("write", path="code.py", content="# new\n" * 5 + old)]
        return say(calls=[steps[request.turn]]) if request.turn < 2 else say("Done.")

    model.script = script
    run = await finished(project, graph({"review": "reviewer"}, attempts=1), allow=("write",))
    assert "code.py, line 25: value_20" in run.state.nodes["a"].fault


@pytest.mark.parametrize(("then", "codes"), [("auto", []), ("human", ["not_tested_together"])])
async def test_changes_that_passed_only_apart_are_said_to_be_untested_together(project, model, then, codes):
    both = threading.Barrier(2)

    def script(request):
        both.wait(30)
        name = "a" if "Write a." in request.prompt else "b"
        return say(calls=[call("write", path=name, content="x"), call("submit_result", summary="Done.")])

    model.script = script
    accept = {"run": "true", "then": then}
    nodes = [{"id": name, "role": "worker", "task": f"Write {name}.", "accept": accept} for name in "ab"]
    async with running(project, json.dumps({"nodes": nodes}), allow=("write",)) as run:
        await run.idle()
        for name in "ab" if then == "human" else "":
            await run.do(cmd.Accept(node=name))
    assert run.state.status == "completed"
    assert [warning.code for warning in run_warnings(run.state)] == codes


async def test_accepting_a_batch_applies_its_undone_items_again(project, model):
    def script(request):
        name = "x" if "Write x." in request.prompt else "y"
        return say(calls=[call("write", path=name, content="1"), call("submit_result", summary="Done.")])

    model.script = script
    batch = graph("auto", for_each=["x", "y"], task="Write {{ item }}.")
    run = await finished(project, batch, allow=("write",))
    handle = flowboard.open_run(run.folder.id)
    await asyncio.to_thread(handle.undo, all=True)
    exported = json.loads(handle.export("json"))
    assert not (project / "x").exists() and sum(node["undone"] for node in exported["nodes"].values()) == 2
    await asyncio.to_thread(handle.accept, "a")
    assert (project / "x").exists() and (project / "y").exists()


async def test_a_pass_with_a_high_finding_is_left_to_the_person(project, model):
    model.reviews = [verdict("pass", findings=[DEFECT])]
    run = await finished(project, graph({"review": "reviewer"}), allow=("write",))
    review = run.state.nodes["a"].last.review
    assert review.outcome == "error" and "It forgets zero." in review.report
    assert run.statuses["a"] == "completed" and not (project / "new.txt").exists()
