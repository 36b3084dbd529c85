"""What the controller refuses the supervisor, each time in a state in which it obeys the person."""

import json
import threading
from typing import get_args

import pytest

from flowboard.domain.commands import (
    Accept,
    AddNodes,
    Answer,
    ApprovePlan,
    Ask,
    Cancel,
    Command,
    Complete,
    Continue,
    Pause,
    RecordDecision,
    Reject,
    Resume,
    Retry,
    RetryFailed,
    RevisePlan,
    SetCheck,
    Steer,
    Stop,
    Undo,
    UndoAll,
)
from flowboard.domain.graph.spec import NodeSpec
from flowboard.domain.rules.decide import decide
from flowboard.domain.settings import Budget
from tests.safety.scripts import calling, graph, planning, refused
from tests.support.model_server import call, say
from tests.support.runs import cli, finished, running, swarm
from tests.support.supervisors import agent, briefing, is_supervisor, leading
from tests.support.workbench import commit_files, write_files

SHARED = {Accept, Reject, Retry, Cancel, Answer, Ask, Steer, AddNodes, RecordDecision, Complete}
ON_A_GRAPH = [Pause(), Stop(), Resume(budget=Budget(tokens=10**9)), RetryFailed()]
ON_A_PLAN = [ApprovePlan(), RevisePlan(feedback="Be cheaper.")]
WAITS = {"id": "waits", "run": "true", "accept": "human"}


def as_supervisor(command):
    return command.model_copy(update={"by": "supervisor"})


def named(command):
    return type(command).__name__


def test_every_command_is_known_to_be_shared_or_the_persons_alone():
    tested = {Undo, UndoAll, SetCheck, Continue, *map(type, ON_A_GRAPH + ON_A_PLAN)}
    assert set(get_args(get_args(Command)[0])) == SHARED | tested


@pytest.mark.parametrize("command", ON_A_GRAPH, ids=named)
async def test_only_the_person_steers_the_run_as_a_whole(project, command):
    async with running(project, graph(WAITS, {"id": "fails", "run": "false"})) as run:
        await run.idle()
        assert await refused(run, as_supervisor(command))
        assert not await refused(run, command)


@pytest.mark.parametrize("command", ON_A_PLAN, ids=named)
async def test_only_the_person_reviews_a_plan(project, model, command):
    model.script = planning(agent("a"))
    async with running(project, swarm("g"), plan_review=True) as run:
        await run.idle()
        assert await refused(run, as_supervisor(command))
        assert not await refused(run, command)


async def test_only_the_person_follows_a_run_up(project):
    state = (await finished(project, graph({"id": "done", "run": "true"}))).state
    more = Continue(text="More.", nodes=(NodeSpec(id="more", run="true"),))
    assert decide(state, as_supervisor(more)).code == "person_only"
    assert [event.type for event in decide(state, more)] == ["run.continued"]


async def test_only_the_person_undoes_a_change(project, model):
    commit_files(project, {"code": "old"})
    model.script = calling(call("write", path="code", content="new"))
    async with running(project, graph(agent("a", role="worker")), allow=("write",)) as run:
        await run.idle()
        assert await refused(run, Undo(node="a", by="supervisor"))
        assert (project / "code").read_text() == "new"
        await run.do(Undo(node="a"))
    assert (project / "code").read_text() == "old"


async def test_only_the_person_waives_a_quality_check(project):
    waiver = RecordDecision(target="open-conflicts", kind="waive", reason="It is minor.")
    async with running(project, graph(WAITS)) as run:
        await run.idle()
        assert await refused(run, as_supervisor(waiver))
        assert not await refused(run, waiver)


async def test_only_the_person_overrules_a_failed_check(sandbox, project, model):
    plan = planning(agent("a", accept={"run": "false"}, attempts=1))
    accept = call("accept", node="a", reason="It is fine all the same.")

    def script(request):
        sees_failure = is_supervisor(request) and not request.turn and "check failed" in briefing(request)
        return say(calls=[accept]) if sees_failure else plan(request)

    model.script = script
    async with running(project, swarm("g"), allow=("shell",)) as run:
        await run.idle()
        assert any(accept.id in str(request.body) for request in model.requests)
        assert run.statuses == {"a": "rejected"}
        await run.do(Accept(node="a"))
    assert run.statuses == {"a": "accepted"}


async def test_the_supervisor_cannot_accept_ahead_of_a_check(project):
    async with running(project, graph({"id": "a", "run": "true", "accept": {"run": "sleep 300"}})) as run:
        await run.until(lambda state: state.nodes["a"].status == "completed")
        assert await refused(run, Accept(node="a", reason="Fine.", by="supervisor"))


@pytest.mark.parametrize(
    "command", [Accept(node="a", reason="Fine."), Retry(node="a", feedback="Again.")], ids=named
)
async def test_the_supervisor_cannot_undo_the_persons_rejection(project, model, command):
    model.script = planning(agent("a"))
    async with running(project, swarm("g")) as run:
        await run.idle()
        await run.do(Reject(node="a"))
        assert await refused(run, as_supervisor(command))
        assert not await refused(run, command)


@pytest.mark.parametrize(
    ("command", "field"),
    [
        (Reject(node="a"), "reason"),
        (Retry(node="a"), "feedback"),
        (RecordDecision(target="a", kind="note", reason=""), "reason"),
    ],
    ids=["reject", "retry", "decision"],
)
async def test_the_supervisor_must_give_a_reason_and_it_is_logged(project, model, command, field):
    model.script = planning(agent("a"))
    async with running(project, swarm("g")) as run:
        await run.idle()
        assert await refused(run, as_supervisor(command))
        await run.do(as_supervisor(command).model_copy(update={field: "It names no file."}))
    assert "It names no file." in [getattr(event, field, None) for event in run.events]


@pytest.mark.parametrize("status", ["completed", "waiting", "pending", "running", "ready", "proposed"])
async def test_a_run_cannot_be_completed_while_a_node_is_unfinished(project, model, status):
    working = {
        "waiting": calling(call("contact_supervisor", question="Which?")),
        "running": lambda request: say("Done.", gate=threading.Event()),
    }
    model.script = planning(worker=working.get(status, lambda request: say("Done.")))
    late = NodeSpec(
        id="late", role="scout", task="Look.", accept="human", needs=("fails",) * (status == "pending")
    )
    async with running(project, swarm("g"), plan_review=status == "proposed") as run:
        await run.do(AddNodes(nodes=(NodeSpec(id="done", run="true"), NodeSpec(id="fails", run="false"))))
        if status == "ready":
            await run.do(Pause())
        assert await run.send(AddNodes(nodes=(late,), by="supervisor")) is None
        await run.until(lambda state: run.statuses.get("late", "proposed") == status)
        assert await run.send(Complete(node="done", by="supervisor")) is not None
        assert not run.folder.final.exists()


async def test_only_an_accepted_result_is_delivered(project, model):
    model.script = planning(agent("a"))
    async with running(project, swarm("g")) as run:
        await run.idle()
        await run.do(Reject(node="a"))
        assert await refused(run, Complete(node="a", by="supervisor"))
        await run.do(Accept(node="a"))
        await run.do(Complete(node="a", by="supervisor"))
    assert run.folder.final.read_text() == "Done.\n"


def raising(**concerns):
    submit = call("submit_result", summary="Found.", **concerns)
    return lambda request: say(calls=[submit]) if "Do a." in request.prompt else say("Done.")


async def test_a_conflict_is_closed_by_its_verifier_only_once_that_is_accepted(project, model):
    model.script = planning(agent("a", accept="auto"), worker=raising(conflicts=["3 or 4"]))
    verifier = NodeSpec(id="v", run="true", accept="human", resolves=("a:conflict1",))
    async with running(project, swarm("g")) as run:
        await run.idle()
        await run.do(AddNodes(nodes=(verifier,)))
        assert "a:conflict1" in (await run.send(Complete(node="a", by="supervisor"))).reason
        await run.do(Accept(node="v"))
        await run.do(Complete(node="a", by="supervisor"))
    assert run.state.status == "completed"


async def test_an_open_gap_is_listed_at_the_end_of_the_result(project, model):
    model.script = planning(
        agent("a", accept="auto"), agent("b", accept="auto"), worker=raising(gaps=["The lexer"])
    )
    async with running(project, swarm("g")) as run:
        await run.idle()
        await run.do(Complete(node="b", by="supervisor"))
    delivered = run.folder.final.read_text()
    assert delivered.startswith("Done.") and delivered.endswith("The lexer\n") and "Found." not in delivered


async def test_the_supervisor_is_shown_what_an_agent_really_ran_and_opened(sandbox, project, model):
    write_files(project, {"parser.py": "pass"})
    worker = calling(call("read", path="parser.py"), call("bash", command="echo tested"))
    model.script = leading([agent("a", role="worker")], "a", worker)
    await finished(project, swarm("g"), allow=("shell",))
    judging = next(briefing(request) for request in model.requests if '<result node="a"' in request.text)
    assert "parser.py" in judging and "echo tested" in judging


async def test_the_briefing_shrinks_with_the_models_window(project, model):
    model.configure(project, contextWindow=16_000, maxTokens=1000)
    model.script = planning()
    await finished(project, swarm("goal " * 10_000))
    assert 1000 < len(briefing(model.requests[0])) < 8000


async def test_always_alone_lets_later_plans_through_unreviewed(project, model):
    model.script = planning(agent("a"))
    async with running(project, swarm("g"), plan_review=True) as run:
        await run.idle()
        for name, always in (("b", False), ("c", True)):
            await run.do(ApprovePlan(always=always))
            await run.do(AddNodes(nodes=(NodeSpec(id=name, role="scout", task="Look."),), by="supervisor"))
            assert (name in run.statuses) == always


async def test_a_paused_run_starts_no_round_of_the_supervisor(project, model):
    model.script = planning()
    async with running(project, swarm("g")) as run:
        await run.idle()
        await run.do(Pause())
        await run.do(Steer(node="supervisor", text="Skip the tests."))
        assert len(model.requests) == 1
        await run.do(Resume())
    assert "Skip the tests." in model.requests[1].text


def test_the_model_flag_sets_the_supervisors_model(project, model):
    model.configure(project, models=("m", "other"))
    path = project / ".pi" / "graph-models.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | {"roles": {}}))
    model.script = planning()
    cli("swarm", "g", "--model", "graph-test/other")
    assert [request.model for request in model.requests] == ["other"]
