"""The cap against a provider that keeps its own bill."""

import csv
import io
import json
import threading

import pytest

import flowboard
from flowboard.domain.commands import Resume
from flowboard.domain.settings import Budget
from flowboard.store.runs import find_run, read_state
from flowboard.views.board.header import status_line
from flowboard.views.board.model import BoardModel
from flowboard.views.spending.costs import spending
from tests.support.billing_server import (
    BillingServer,
    Runaway,
    cut_stream,
    drop,
    gateway_timeout,
    output_limit,
)
from tests.support.model_server import ModelServer, call, say
from tests.support.runs import PATIENCE, cli, finished, running, write_graph

pytestmark = pytest.mark.usefixtures("quick_outages")

PRICES = {"input": 3, "output": 15, "cacheRead": 0.3, "cacheWrite": 3.75}
LARGE = {"cost": PRICES, "maxTokens": 42_000}  # a whole reply costs $0.63


def agents(count):
    node = {"id": "n", "role": "scout", "task": "Do {{ item }}.", "for_each": list(range(count))}
    return json.dumps({"goal": "g", "concurrency": count, "nodes": [node]})


@pytest.mark.parametrize(
    ("fault", "cap"),
    [(drop, {"cost": 0.5}), (cut_stream, {"tokens": 40_000}), (gateway_timeout, {"tokens": 40_000})],
)
async def test_requests_that_fail_unseen_do_not_take_the_bill_past_the_cap(project, fault, cap):
    with BillingServer(lambda request: fault()) as server:
        server.configure(project, cost=PRICES, maxTokens=8000)
        run = await finished(project, agents(4), budget=cap)
    known = run.state.usage + run.state.held
    assert run.state.cause == "budget" and "possibly billed" in run.state.reason
    assert 0 < server.tokens <= known.tokens <= cap.get("tokens", known.tokens)
    assert server.cost(PRICES) <= known.cost <= cap.get("cost", known.cost) + 1e-9


async def test_a_reply_that_never_ends_is_cut_within_the_cap(project):
    with BillingServer(lambda request: Runaway()) as server:
        server.configure(project, **LARGE)
        run = await finished(project, agents(1), budget={"tokens": 20_000})
    assert run.state.cause == "budget" and run.state.nodes["n.0"].result is None
    assert output_limit(server.requests[0]) < server.tokens <= 20_000


async def test_four_agents_run_side_by_side_under_a_cap_that_has_room_for_one_whole_reply(project):
    together = threading.Barrier(4, timeout=PATIENCE)

    def script(request):
        together.wait()
        return say("Done.") if request.turn else say(calls=[call("ls")])

    with BillingServer(script) as server:
        server.configure(project, **LARGE)
        run = await finished(project, agents(4), budget={"cost": 1})
    assert run.state.status == "completed" and len(server.requests) == 8
    assert sum(map(output_limit, server.requests[:4])) * PRICES["output"] / 1e6 < 1


async def test_a_reply_that_did_not_fit_its_share_is_asked_for_again_with_more_room(project):
    long = "word " * 20_000
    with BillingServer(lambda request: say(long if "Do 0." in request.prompt else "Done.")) as server:
        server.configure(project, **LARGE)
        run = await finished(project, agents(4), budget={"cost": 1})
    share, whole = (output_limit(request) for request in server.requests if "Do 0." in request.prompt)
    node = run.state.nodes["n.0"]
    assert (run.state.status, len(node.attempts), node.result.partial) == ("completed", 1, False)
    assert node.result.output == long.strip() and share < 25_000 < whole and server.cost(PRICES) <= 1


async def test_replies_that_fit_in_no_room_pause_the_run_and_finish_under_a_higher_cap(project):
    with BillingServer(lambda request: say("word " * 8000)) as server:
        server.configure(project, **LARGE)
        async with running(project, agents(4), budget={"tokens": 30_000}) as run:
            await run.idle()
            assert (run.state.cause, run.state.cap.name) == ("budget", "tokens") and server.tokens <= 30_000
            await run.do(Resume(budget=Budget(tokens=200_000)))
    assert run.state.status == "completed"
    assert not any(node.result.partial for node in run.state.nodes.values() if node.parent)


def test_the_summary_explains_what_is_possibly_billed_when_a_server_sends_no_usage(project):
    with ModelServer(lambda request: say("Done.", usage=None)) as server:
        server.configure(project)
        summary = cli("run", write_graph(project, agents(1))).stderr
    assert "possibly billed.\nThe server sent no token counts" in summary


def test_what_is_possibly_billed_shows_wherever_usage_does(project):
    with BillingServer(lambda request: drop() if len(server.requests) == 1 else say("Done.")) as server:
        server.configure(project, cost=PRICES)
        summary = cli("run", write_graph(project, agents(1)), "--id", "r").stderr
    folder = find_run(project, "r")
    state = read_state(folder)
    held = state.held
    assert held.output == 4096 and state.usage.output < 10
    header = "".join(span.text for span in status_line(BoardModel(state, folder, state.at, False), 80))
    costs = " ".join(row.name for row in spending(state))
    for text in (
        summary,
        header,
        costs,
        cli("status", "r").stdout,
        cli("export", "r", "--format", "html").stdout,
    ):
        assert "possibly billed" in text.lower()
    assert "was not reported" in summary and "no token counts" not in summary
    for command in (("status", "r", "--json"), ("export", "r", "--format", "json")):
        assert json.loads(cli(*command).stdout)["possibly_billed"]["cost"] == pytest.approx(held.cost)
    (row,) = csv.DictReader(io.StringIO(cli("export", "r", "--format", "csv").stdout))
    assert int(row["possibly_billed_tokens"]) == held.tokens
    run = flowboard.open_run("r")
    for usage in (run.usage, run.nodes["n.0"].usage):
        assert (usage.possibly_billed_tokens, usage.possibly_billed_cost) == (held.tokens, held.cost)
