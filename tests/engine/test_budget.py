import threading

import pytest

from flowboard.domain.apply import apply, begin
from flowboard.domain.commands import Resume
from flowboard.domain.errors import InputError
from flowboard.domain.settings import Budget
from flowboard.views.inbox import inbox
from tests.support.model_server import ModelServer, call, say
from tests.support.runs import cli, finished, hosting, prepared, running, write_graph

EIGHT = (
    f"{{goal: g, concurrency: 8, nodes: [{{id: n, role: scout, task: Look., for_each: {list(range(8))}}}]}}"
)
ONE = "{goal: g, nodes: [{id: a, role: scout, task: Look.}]}"
DEAR = {"input": 0, "output": 1000, "cacheRead": 0, "cacheWrite": 0}  # $1 for a reply of 1,000 tokens
FREE = dict.fromkeys(DEAR, 0)


def most_at_once(run):
    first, *rest = run.events
    state = begin(first)
    return max(len(apply(state, event).requests) for event in rest)


async def test_eight_nodes_with_money_for_one_make_one_request_and_a_raise_is_recorded(project):
    with ModelServer(lambda request: say("Done.", usage=(10, 1000))) as model:
        model.configure(project, cost=DEAR, maxTokens=1000)
        async with running(project, EIGHT, budget={"cost": 1.1}) as run:
            await run.idle()
            assert (len(model.requests), run.state.cause, run.state.usage.cost) == (1, "budget", 1)
            assert inbox(run.state)[0].command.endswith("--max-cost 2.2")
            assert (run.state.code, run.state.params) == ("cost_cap_reached", {"limit": 1.1, "used": 1})
            assert "Raise the cap" in (await run.send(Resume())).reason
            await run.do(Resume(budget=Budget(cost=8.5)))
    assert (run.state.status, len(model.requests), run.state.usage.cost) == ("completed", 8, 8)
    assert [event.settings.budget.cost for event in run.events if event.type == "run.adjusted"] == [8.5]


async def test_requests_that_do_not_fit_together_take_turns_rather_than_pause(project):
    with ModelServer(lambda request: say("Done.")) as model:
        model.configure(project, cost=DEAR, maxTokens=1000)
        run = await finished(project, EIGHT, budget={"cost": 2.5})
    assert run.state.status == "completed" and most_at_once(run) <= 2


async def test_the_last_request_is_held_to_what_the_budget_can_pay(project):
    with ModelServer(lambda request: say("Cut", usage=(10, 500), cut=True)) as model:
        model.configure(project, cost=DEAR, maxTokens=1000)
        run = await finished(project, ONE, budget={"cost": 0.5001})
    assert [request.body["max_completion_tokens"] for request in model.requests] == [500]
    assert "cost cap of $0.50" in run.state.reason and run.statuses == {"a": "ready"}


async def test_a_token_cap_holds_without_usage_from_the_provider(project):
    def script(request):
        return say("x " * 400, calls=[call("ls", limit=request.turn + 1)], usage=None)

    with ModelServer(script) as model:
        model.configure(project, cost=FREE, maxTokens=500)
        run = await finished(project, ONE, budget={"tokens": 12_000})
    assert run.state.cause == "budget" and run.state.usage.estimated
    assert 0 < run.state.usage.tokens <= 12_000


async def test_a_request_cut_off_by_a_restart_still_counts(project):
    with ModelServer(lambda request: say("Done.", gate=threading.Event())) as model:
        model.configure(project, cost=DEAR, maxTokens=1000)
        async with running(project, ONE, budget={"cost": 1.1}) as first:
            await first.until(lambda state: state.requests)
        async with hosting(project, first.folder) as run:
            await run.idle()
    assert run.state.cause == "budget" and "$1.00 is held" in run.state.reason
    assert len(model.requests) <= 1


async def test_the_time_cap_pauses_a_run_while_nothing_is_logged(project):
    graph = "{goal: g, nodes: [{id: a, run: sleep 300}]}"
    async with running(project, graph, budget={"minutes": 0.001}) as run:
        await run.until(lambda state: state.status == "paused")
    assert "minutes cap" in run.state.reason


async def test_a_provider_gets_no_more_requests_at_once_than_its_limit(project):
    hold = threading.Event()
    with ModelServer(lambda request: say("Done.", gate=hold)) as model:
        model.configure(project)
        async with running(project, EIGHT, provider_concurrency=3) as run:
            await run.until(lambda state: len(state.requests) == 3)
            hold.set()
            await run.idle()
    assert run.state.status == "completed" and most_at_once(run) == 3


def test_a_cost_cap_with_no_prices_is_refused_naming_the_token_cap(project):
    with ModelServer(None) as model:
        model.configure(project, cost=FREE)
        with pytest.raises(InputError, match="--max-tokens"):
            prepared(project, ONE, budget={"cost": 1})


@pytest.mark.parametrize("cap", [["--max-tokens", "10"], ["--max-cost", "0.00001"]])
def test_the_command_that_a_budget_pause_prints_gets_the_run_going(project, cap):
    write_graph(project, ONE)
    with ModelServer(lambda request: say("Done.")) as model:
        model.configure(project)
        paused = cli("run", "graph.yaml", *cap)
        assert paused.exit_code == 3 and cli(*paused.stderr.split()[-4:]).exit_code == 0
