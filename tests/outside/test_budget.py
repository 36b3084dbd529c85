"""An outside agent's budget is soft: what it reports counts, and what it does not is unknown, never 0."""

import asyncio
import csv
import json
import os
import time
from contextlib import nullcontext

import pytest

import flowboard
from flowboard.config.daily_cap import cap_file
from flowboard.domain import commands as cmd
from flowboard.domain.errors import InputError
from flowboard.domain.settings import Budget
from flowboard.engine.starting.launch import create
from flowboard.views.run_requests import run_requests
from flowboard.views.spending.usage_report import usage_report
from tests.support.boards import at_board
from tests.support.configs import write
from tests.support.outside_agents import SUBMIT, FakeAgent, one_node
from tests.support.runs import PATIENCE, cli, finished, prepared, running, swarm, write_graph

BOTH = {"reportsCost": True, "reportsTokens": True}
TOKENS = ["tokens", {"inputTokens": 900, "outputTokens": 100}]
NODE = {"role": "scout", "agent": "fake", "task": "Look."}
TWO = json.dumps({"nodes": [NODE | {"id": "a"}, NODE | {"id": "b", "needs": ["a"]}]})


def change_settings(**more):
    settings = json.loads(cap_file().read_text())
    write(cap_file(), settings | more | {"flowboard": settings["flowboard"] | more.get("flowboard", {})})


def daily_cap(**cap):
    change_settings(flowboard={"dailyCap": cap})


async def until_waiting(agent):
    async with asyncio.timeout(PATIENCE):
        while not agent.heard("waiting"):
            await asyncio.sleep(0.01)


async def test_spend_is_unknown_until_it_is_reported_and_then_exact(project):
    agent = FakeAgent([["wait_for_file", "go"], SUBMIT, ["cost", 0.25], TOKENS], entry=BOTH)
    async with running(project, one_node()) as run:
        await until_waiting(agent)
        assert run.state.usage.unreported == ("cost", "tokens")
        (agent.folder / "go").touch()
        await run.idle()
    for usage in (run.state.usage, run.state.nodes["n"].usage, run.state.usage_by_model["agent:fake"]):
        assert (usage.cost, usage.tokens, usage.unreported, usage.unpriced) == (0.25, 1000, None, False)
    used = usage_report().today.used
    assert (used.cost, used.tokens, used.unreported) == (0.25, 1000, ())


def test_unreported_spend_is_never_shown_as_zero(project):
    FakeAgent([SUBMIT])
    ended = cli("run", write_graph(project, one_node()), "--headless", "--id", "r")
    assert "unknown tokens, cost unknown" in ended.stderr
    for command in (["status", "r"], ["runs"], ["export", "r", "--format", "html"], ["usage"]):
        shown = cli(*command).stdout
        assert "unknown" in shown and "$0" not in shown, command
    status = json.loads(cli("status", "r", "--json").stdout)
    exported = json.loads(cli("export", "r", "--format", "json").stdout)
    for usage in (status["usage"], status["nodes"]["n"]["attempts"][0]["usage"], exported["usage"]):
        assert (usage["cost"], usage["input"], usage["unreported"]) == (None, None, ["cost", "tokens"])
    assert status["nodes"]["n"]["agent"] == "fake" and status["agents"]["fake"]["command"]
    listed = json.loads(cli("runs", "--json").stdout)[0]["usage"]
    daily = json.loads(cli("usage", "--json").stdout)["total"]["used"]
    assert [listed["cost"], listed["tokens"], daily["cost"], daily["tokens"]] == [None] * 4
    (row,) = csv.DictReader(cli("export", "r", "--format", "csv").stdout.splitlines())
    assert (row["cost"], row["tokens"]) == ("", "")
    assert flowboard.open_run("r").usage.unreported == ("cost", "tokens")


def test_a_total_with_an_unreported_part_says_at_least_and_its_cap_says_soft(project):
    FakeAgent([SUBMIT, ["cost", 0.25], TOKENS], entry=BOTH)
    FakeAgent([SUBMIT], name="mute")
    graph = json.dumps({"nodes": [NODE | {"id": "a"}, NODE | {"id": "b", "agent": "mute"}]})
    start = ["run", write_graph(project, graph), "--id", "r", "--max-cost", 5, "--max-minutes", 9]
    assert "soft budget: cost 5" in cli(*start, "--dry-run").stdout
    cli(*start, "--headless")
    assert "at least 1.0k tokens · cost at least $0.25 of a soft $5.00" in cli("status", "r").stdout
    assert "at least 1.0k tokens and at least $0.25" in " ".join(cli("usage").stdout.split())


@pytest.mark.parametrize("daily", [False, True])
async def test_reported_spend_cancels_the_attempt_at_a_cap(project, daily):
    agent = FakeAgent([["cost", 0.6], ["wait"]], entry=BOTH)
    if daily:
        daily_cap(cost=0.5)
    run = await finished(project, one_node(), budget=Budget(cost=None if daily else 0.5))
    assert run.state.cause == ("daily_cap" if daily else "budget")
    assert "soft" in run.state.reason and "at least $0.60" in run.state.reason
    assert len(agent.prompts) == 1


async def test_the_runs_minutes_cap_stops_an_agent_that_says_nothing(project):
    agent = FakeAgent([["wait"]])
    async with running(project, one_node()) as run:
        await until_waiting(agent)
        soon = run.state.elapsed(time.time()) + 0.3
        await run.do(cmd.Resume(budget=Budget(minutes=soon / 60)))
    assert run.state.code == "minutes_cap_reached"


@pytest.mark.parametrize(
    ("entry", "budget", "remedy"),
    [
        ({}, {"cost": 1}, "reports no cost. Add --max-minutes."),
        ({"reportsTokens": True}, {"cost": 1}, "Add --max-minutes or --max-tokens."),
        ({}, {"cost": 1, "tokens": 9000}, "reports no cost or tokens"),
        ({"reportsCost": True}, {"tokens": 9000}, "Add --max-minutes or --max-cost."),
        ({"reportsTokens": True}, {"cost": 1, "tokens": 9000}, None),
        ({}, {"cost": 1, "minutes": 5}, None),
    ],
)
def test_a_budget_that_could_never_stop_the_agent_is_refused(project, entry, budget, remedy):
    FakeAgent(entry=entry)
    for request in (one_node(), swarm("Go").model_copy(update={"agent": "fake"})):
        with pytest.raises(InputError, match=remedy) if remedy else nullcontext():
            prepared(project, request, budget=Budget(**budget))


@pytest.mark.parametrize(
    ("entry", "remedy"), [({"reportsTokens": True}, "Add `tokens`"), ({}, "another agent")]
)
def test_so_is_such_a_daily_cap(project, entry, remedy):
    FakeAgent(entry=entry)
    daily_cap(cost=5)
    with pytest.raises(InputError, match=remedy):
        prepared(project, one_node())


@pytest.mark.parametrize("daily", [False, True])
async def test_an_agent_that_fails_to_report_does_not_go_on_under_a_cost_cap(project, daily):
    agent = FakeAgent([SUBMIT], entry={"reportsCost": True})
    if daily:
        daily_cap(cost=5)
    async with running(project, TWO, budget=Budget(cost=None if daily else 5)) as run:
        await run.idle()
        assert run.statuses["a"] == "accepted" and len(agent.prompts) == 1
        assert run.state.status == "paused" and "did not report its cost" in run.state.reason
        assert "did not report" in (await run.send(cmd.Resume(budget=Budget(cost=50)))).text
        if not daily:
            await run.do(cmd.Resume(budget=Budget(minutes=5)))
            assert run.state.status == "completed"


async def test_a_family_that_is_vetoed_meanwhile_stops_its_agent(project):
    agent = FakeAgent([["wait"]], entry={"families": ["gpt"]})
    async with running(project, one_node()) as run:
        await until_waiting(agent)
        change_settings(subagents={"modelScope": {"denyFamilies": ["gpt"]}})
        await run.idle()
    assert run.state.nodes["n"].failure.kind == "denied"


def test_a_run_from_elsewhere_shows_the_agent_that_it_would_start(project):
    agent = FakeAgent([SUBMIT], entry={"passEnv": ["SOME_SECRET"]})
    folder, lock = create(prepared(project, one_node()))
    os.close(lock)
    assert f"run `{agent.program}` as the agent 'fake' with your $SOME_SECRET" in "\n".join(
        run_requests(folder)
    )


async def test_the_board_shows_a_soft_cap_and_hides_the_agents_of_a_blind_contest(project):
    FakeAgent([SUBMIT], name="kimi")
    FakeAgent([SUBMIT], name="goose")
    race = {
        "id": "race",
        "role": "scout",
        "task": "Look.",
        "accept": "human",
        "best_of": [{"agent": "kimi"}, {"agent": "goose"}],
    }
    run = await finished(project, json.dumps({"nodes": [race]}), budget=Budget(cost=5, minutes=9))
    async with at_board(project, run.folder) as seat:
        await seat.shows("cost unknown / $5.00 soft", without=["kimi", "goose", "$0"])
