"""The caps on a supervisor, and the budget."""

import threading
import time

import pytest

from flowboard import awake
from flowboard.domain.commands import AddNodes, Cancel, Resume, Retry
from flowboard.domain.errors import InputError
from flowboard.domain.graph.spec import NodeSpec
from flowboard.domain.settings import Budget
from flowboard.store.runs import read_state
from tests.safety.scripts import graph, planning, refused
from tests.support.configs import declare
from tests.support.kills import folder_of
from tests.support.model_server import call, say
from tests.support.runs import cli, finished, hosting, prepared, running, swarm
from tests.support.supervisors import agent
from tests.support.workbench import eventually

ONE = graph(agent("a"))
DEAR_OUTPUT = {"input": 0, "output": 1000, "cacheRead": 0, "cacheWrite": 0}  # $1 for 1,000 tokens
DEAR_INPUT = DEAR_OUTPUT | {"input": 1000, "output": 1}


async def test_a_supervisor_may_add_256_nodes(project, model):
    def nodes(count):
        specs = (NodeSpec(id=f"n{number}", role="scout", task="Look.") for number in range(count))
        return AddNodes(nodes=tuple(specs), by="supervisor")

    model.script = planning()
    async with running(project, swarm("g"), plan_review=True) as run:
        await run.idle()
        assert await run.send(nodes(257)) is not None and run.state.status == "paused"
        assert await run.send(nodes(256)) is None


async def test_items_that_are_made_later_count_towards_the_cap_on_nodes(sandbox, project, model):
    model.script = planning(
        {"id": "list", "run": "seq 3", "accept": "auto"}, agent("each", for_each="list.output")
    )
    run = await finished(project, swarm("g"), allow=("shell",), max_nodes=4)
    assert run.statuses == {"list": "accepted", "each": "failed"}


async def test_a_supervisor_may_give_a_node_six_attempts(project):
    again = Retry(node="a", feedback="Again.", by="supervisor")
    async with running(
        project, graph({"id": "a", "run": "false"}, {"id": "b", "run": ":", "accept": "human"})
    ) as run:
        await run.idle()
        for _ in range(5):
            await run.do(again)
        assert await run.send(again) is not None
    assert (run.state.status, len(run.state.nodes["a"].attempts)) == ("paused", 6)


async def test_eight_idle_rounds_pause_the_run_and_resume_gives_eight_more(project, model):
    async with running(project, swarm("g")) as run:
        await run.idle()
        assert (run.state.status, len(model.requests)) == ("paused", 8)
        await run.do(Resume())
        assert (run.state.status, len(model.requests)) == ("paused", 16)


@pytest.mark.parametrize("budget", [{"cost": 0.1}, {"tokens": 400}], ids=["cost", "tokens"])
async def test_a_request_whose_input_alone_is_over_the_budget_is_not_sent(project, model, budget):
    model.configure(project, cost=DEAR_INPUT)
    run = await finished(project, ONE, budget=budget)
    assert (run.state.cause, model.requests) == ("budget", [])


@pytest.mark.parametrize(("cost", "limits"), [(0.2565, [256]), (0.2555, [])])
async def test_the_output_limit_is_lowered_to_256_tokens_and_no_further(project, model, cost, limits):
    model.configure(project, cost=DEAR_OUTPUT)
    await finished(project, ONE, budget={"cost": cost})
    assert [request.body["max_completion_tokens"] for request in model.requests] == limits


async def test_a_cancelled_request_is_charged_its_input_and_its_output_limit_is_held(project, model):
    model.script = lambda request: say("Thinking", gate=threading.Event())
    async with running(project, ONE) as run:
        await eventually(lambda: model.requests)
        await run.do(Cancel(node="a"))
    assert run.state.usage.input > 100 and run.state.usage.cost > 0
    assert (run.state.usage.output, run.state.held.output) == (0, 4096)


async def test_after_a_raise_an_agent_goes_on_from_its_transcript_with_no_attempt_used(project, model):
    def script(request):
        return say("Done.") if request.turn else say(calls=[call("ls")], usage=(10, 1000))

    model.script = script
    model.configure(project, cost=DEAR_OUTPUT, maxTokens=1000)
    node = agent("a", attempts=2, accept={"run": "test -e checked || { touch checked; false; }"})
    async with running(project, graph(node), budget={"cost": 1.1}) as run:
        await run.idle()
        assert run.state.cause == "budget"
        await run.do(Resume(budget=Budget(cost=9)))
    assert run.statuses == {"a": "accepted"} and [request.turn for request in model.requests] == [0, 1, 2]


async def test_a_cost_cap_alone_is_refused_if_any_model_has_no_price(project, model):
    declare("desk/unpriced")
    unpriced = agent("b", model="desk/unpriced")
    with pytest.raises(InputError, match="--max-tokens"):
        prepared(project, graph(agent("a"), unpriced), budget={"cost": 1})
    async with running(project, graph(agent("a", accept="human"), unpriced | {"needs": ["a"]})) as run:
        await run.idle()
        assert await refused(run, Resume(budget=Budget(cost=1)))
        assert not await refused(run, Resume(budget=Budget(cost=1, tokens=10**6)))


async def test_under_a_cost_cap_alone_no_node_is_added_whose_model_has_no_price(project, model):
    declare("desk/unpriced")
    model.configure(project, roles={"writer": {"model": "desk/unpriced"}})
    model.script = planning()
    async with running(project, swarm("g"), budget={"cost": 1}, plan_review=True) as run:
        await run.idle()
        for role, has_price in (("writer", False), ("scout", True)):
            plan = AddNodes(nodes=(NodeSpec(id="a", role=role, task="Look."),), by="supervisor")
            assert await refused(run, plan) != has_price


@pytest.fixture
def clock(monkeypatch):
    """Call it to let an hour go by."""
    now, now_awake, ahead = time.time, awake.now, []
    monkeypatch.setattr(time, "time", lambda: now() + sum(ahead))
    monkeypatch.setattr(awake, "now", lambda: now_awake() + sum(ahead))
    return lambda: ahead.append(3600)


async def test_minutes_do_not_count_while_the_run_waits_for_the_person(project, clock):
    async with running(
        project, graph({"id": "a", "run": ":", "accept": "human"}), budget={"minutes": 30}
    ) as run:
        await run.idle()
        clock()
        await run.do(AddNodes(nodes=(NodeSpec(id="b", run=":"), NodeSpec(id="c", run=":", needs=("b",)))))
    assert (run.state.status, run.statuses["c"]) == ("active", "accepted")


async def test_minutes_do_not_count_while_no_engine_is_alive(project, model, clock):
    model.script = lambda request: say("Done.", gate=None if model.requests[1:] else threading.Event())
    async with running(project, ONE, budget={"minutes": 30}) as first:
        await eventually(lambda: model.requests)
        as_a_kill_leaves_it = first.folder.events.read_bytes()
    first.folder.events.write_bytes(as_a_kill_leaves_it)
    clock()
    async with hosting(project, first.folder) as run:
        await run.idle()
    assert run.state.status == "completed"


async def test_at_the_minutes_cap_a_request_may_finish_and_no_other_begins(project, model, clock):
    def script(request):
        clock()
        return say(calls=[call("ls")])

    model.script = script
    run = await finished(project, ONE, budget={"minutes": 30})
    assert (run.state.cause, len(model.requests), run.state.usage.output) == ("budget", 1, 5)


@pytest.mark.parametrize(
    ("terminal", "flags", "reviewed"),
    [(True, [], True), (True, ["--no-review-plan"], False), (False, [], False)],
)
def test_plan_review_is_on_only_for_a_run_that_starts_on_the_board(
    project, model, monkeypatch, terminal, flags, reviewed
):
    monkeypatch.setattr("flowboard.cli.start.interactive", lambda: terminal)
    monkeypatch.setattr("flowboard.cli.start.show", lambda *given, **options: None)
    monkeypatch.setattr("flowboard.engine.starting.launcher.start_engine", lambda *given: None)
    model.script = planning()
    cli("swarm", "g", "--id", "r", *flags)
    assert read_state(folder_of(project, "r")).settings.plan_review == reviewed
