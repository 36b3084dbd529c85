import asyncio
import json
import shutil
import subprocess
import sys
import threading
from datetime import timedelta

import pytest

import flowboard
from flowboard.config.daily_cap import CapWatch
from flowboard.domain.commands import Resume, Stop
from flowboard.domain.errors import InputError
from flowboard.domain.events import RequestFinished, RequestStarted, UsageReported
from flowboard.domain.spending import Amount
from flowboard.domain.usage import Usage
from flowboard.engine.spending.daily_budget import DailyBudget
from flowboard.engine.spending.ledger_account import LedgerAccount
from flowboard.store.ledger import Ledger, today
from flowboard.views.inbox import inbox
from tests.support.configs import home_folder, write
from tests.support.ledgers import day_file, record, row, set_daily_cap
from tests.support.model_server import ModelServer, say
from tests.support.runs import PATIENCE, cli, finished, prepared, running, wait_for, write_graph

ONE = "{goal: g, nodes: [{id: a, role: scout, task: Look.}]}"
FOUR = "{goal: g, nodes: [{id: n, role: scout, task: Look., for_each: [1, 2, 3, 4]}]}"
DEAR = {"input": 0, "output": 1000, "cacheRead": 0, "cacheWrite": 0}  # $1 for a reply of 1,000 tokens

# Reserves $1 as an engine does, and is then killed.
KILLED = """
import asyncio, os, pathlib
from flowboard.domain.events import RequestStarted
from flowboard.domain.usage import Usage
from flowboard.engine.spending.daily_budget import DailyBudget
from flowboard.engine.spending.daily_room import Ask
from flowboard.domain.job import RequestTerms

async def grant():
    request = RequestStarted(node="a", model="a/b", reserved=Usage(output=1000, cost=1), output_cost=1)
    return Ask(request, RequestTerms(), 1000, 1)

budget = DailyBudget(pathlib.Path("/elsewhere"))
asyncio.run(budget.book(grant))
os.kill(os.getpid(), 9)
"""


async def test_the_ledger_has_every_running_reservation_by_model_and_none_afterwards(project):
    account = LedgerAccount(project)
    for seq, name in enumerate(("a/one", "a/two", "a/one")):
        reserved = Usage(output=100, cost=0.25, unpriced=name == "a/two")
        account.follow(RequestStarted(node="n", model=name, reserved=reserved), seq)
    with account.locked(today()):
        rows = Ledger().rows(Ledger().read(today()))
    assert {each.model: each.tally.reserved for each in rows} == {
        "a/one": Amount(tokens=200, cost=0.5),
        "a/two": Amount(tokens=100, cost=0.25, unpriced_tokens=100),
    }
    for seq in range(3):
        account.follow(RequestFinished(node="n", request=seq, usage=Usage(output=10, cost=0.125)), 9)
    with account.locked(today()) as tally:
        assert (tally.reserved, tally.used) == (Amount(), Amount(tokens=30, cost=0.375, unpriced_tokens=10))
    await account.close()


def limit_of(request):
    return request.body["max_completion_tokens"]


@pytest.fixture
def model(project):
    """It uses, and bills, all the output that a request allows."""

    def script(request):
        return say("Done.", usage=(10, limit_of(request)), cut=limit_of(request) < 1000)

    with ModelServer(script) as server:
        server.configure(project, cost=DEAR, maxTokens=1000)
        yield server


async def test_engines_in_several_folders_together_keep_within_the_cap(project, model):
    set_daily_cap(cost=5.1)
    folders = [project, project.with_name("second"), project.with_name("third")]
    for folder in folders[1:]:
        folder.mkdir()
        model.configure(folder, cost=DEAR, maxTokens=1000)
    runs = await asyncio.gather(*(finished(folder, FOUR) for folder in folders))
    billed = sum(map(limit_of, model.requests))
    assert 5000 <= billed <= 5100 and flowboard.usage().today.used.cost == pytest.approx(billed / 1000)
    assert {run.state.cause for run in runs} - {None} == {"daily_cap"}


async def test_a_plain_resume_works_once_the_cap_is_raised_or_the_day_is_over(project, model, monkeypatch):
    settings = set_daily_cap(cost=1.1)
    graph = "{goal: g, concurrency: 1, nodes: [{id: n, role: scout, task: Look., for_each: [1, 2, 3]}]}"
    async with running(project, graph) as run:
        await run.idle()
        (item,) = inbox(run.state)
        assert f"flowboard.dailyCap.cost in {settings}" in item.detail
        assert item.command == f"flowboard resume {run.state.id}"
        assert (await run.send(Resume())).code == "daily_cost_cap_reached"
        set_daily_cap(cost=2.1)
        await run.do(Resume())
        assert (len(model.requests), run.state.cause) == (2, "daily_cap")
        tomorrow = today() + timedelta(days=1)
        monkeypatch.setattr("flowboard.engine.spending.daily_budget.today", lambda: tomorrow)
        await run.do(Resume())
    assert (run.state.status, len(model.requests)) == ("completed", 3)
    assert Ledger().days() == [today(), tomorrow]


async def test_the_last_request_is_held_to_what_is_left_of_the_day(project, model):
    set_daily_cap(cost=2)
    record(row(tokens=1, cost=1.5))
    run = await finished(project, ONE)
    assert (list(map(limit_of, model.requests)), run.state.code) == ([500], "daily_cost_cap_reached")


async def test_a_low_cap_is_shared_rather_than_taken_in_turns(project, model):
    set_daily_cap(cost=1)
    model.configure(project, cost=DEAR | {"output": 10}, maxTokens=64_000)  # $0.64 for a whole reply
    together = threading.Barrier(4, timeout=PATIENCE / 2)

    def script(request):
        together.wait()
        return say("Done.")

    model.script = script
    assert (await finished(project, FOUR)).state.status == "completed"
    assert len(model.requests) == 4 and sum(map(limit_of, model.requests)) <= 100_000


def test_neither_a_project_nor_a_flag_nor_deleting_runs_gives_room(project, model):
    graph = write_graph(project, ONE)
    assert flowboard.run(graph).status == "completed"  # with no cap yet, it is counted all the same
    shutil.rmtree(project / ".pi" / "agents-flow")
    set_daily_cap(tokens=1200)
    write(project / ".pi" / "settings.json", {"flowboard": {"dailyCap": {"tokens": 10**9}}})
    run = flowboard.run(graph, max_tokens=10**9)
    assert (run.reason.code, run.reason.params["used"]) == ("daily_token_cap_reached", 1010)
    refused = cli("resume", run.id, "--headless")
    assert refused.exit_code and "flowboard.dailyCap.tokens" in refused.output and len(model.requests) == 1
    set_daily_cap(tokens=100_000)
    assert cli("resume", run.id, "--headless").exit_code == 0


async def test_what_a_killed_engine_had_reserved_stays_counted(project, model):
    set_daily_cap(cost=1.1)
    assert subprocess.run([sys.executable, "-c", KILLED], check=False).returncode == -9
    run = await finished(project, ONE)
    assert (run.state.code, model.requests) == ("daily_cost_cap_reached", [])
    day = flowboard.usage().today
    assert (day.used.cost, day.possibly_billed.cost, day.reserved.cost) == (0, 1, 0)


async def test_a_request_waits_for_another_engines_reservation_but_not_for_ever(project, model, monkeypatch):
    set_daily_cap(cost=1.1)
    gate = threading.Event()
    model.script = lambda request: say("Done.", gate=gate)
    async with running(project, ONE) as first:
        await asyncio.to_thread(wait_for, lambda: model.requests)
        assert flowboard.usage().today.reserved.cost == 1
        with monkeypatch.context() as patch:
            patch.setattr("flowboard.engine.spending.daily_budget.RESERVATION_PATIENCE", 0)
            impatient = await finished(project, ONE)
        async with running(project, ONE) as patient:
            await asyncio.to_thread(wait_for, patient.controller.daily._polling.locked)
            gate.set()
            await patient.idle()
        await first.idle()
    assert [run.state.status for run in (first, impatient, patient)] == ["completed", "paused", "completed"]


async def test_a_request_that_is_stopped_is_possibly_billed(project, model):
    model.script = lambda request: say("Done.", gate=threading.Event())
    async with running(project, ONE) as run:
        await asyncio.to_thread(wait_for, lambda: model.requests)
        await run.do(Stop())
    assert flowboard.usage().today.possibly_billed.cost == run.state.held.cost == 1


def garbage():
    write(day_file(), '{"format": 1, "settled": [')


def negative():
    record(row(tokens=5, cost=7.0))
    write(day_file(), day_file().read_text().replace("7.0", "-7.0"))


@pytest.mark.parametrize(
    ("spoil", "code"),
    [
        (garbage, "daily_ledger_damaged"),
        (negative, "daily_ledger_damaged"),
        (lambda: write(day_file(), ""), "daily_ledger_damaged"),
        (lambda: write(Ledger().folder, "a file"), "daily_ledger_unwritable"),
    ],
)
async def test_a_ledger_that_cannot_be_kept_stops_a_run_only_under_a_cap(project, model, spoil, code):
    spoil()
    assert (await finished(project, ONE)).state.status == "completed"
    set_daily_cap(cost=100)
    run = await finished(project, ONE)
    assert (run.state.code, len(model.requests)) == (code, 1) and str(Ledger().folder) in run.state.reason
    assert flowboard.usage().problems


async def test_a_lock_that_is_never_released_stops_a_run_only_under_a_cap(project, model, monkeypatch):
    monkeypatch.setattr("flowboard.engine.spending.daily_budget.LOCK_PATIENCE", 0)
    with Ledger().locked():
        set_daily_cap(cost=100)
        assert (await finished(project, ONE)).state.code == "daily_ledger_locked"
    write(home_folder() / "settings.json", {})
    async with running(project, ONE) as run:
        with Ledger().locked():
            await run.idle()
            assert run.state.status == "completed"
    assert flowboard.usage().today.used.cost == 1  # written late, and not lost


async def test_a_model_with_no_price_needs_a_cap_on_tokens(project, model):
    provider = {"baseUrl": model.base_url("openai-completions"), "api": "openai-completions"}
    models = [{"id": "m", "maxTokens": 1000}]
    write(home_folder() / "models.json", {"providers": {"lab": provider | {"models": models}}})
    set_daily_cap(cost=100)
    async with running(project, ONE.replace("role:", "model: lab/m, role:")) as run:
        await run.idle()
        assert (run.state.code, model.requests) == ("daily_cap_no_price", [])
        set_daily_cap(cost=100, tokens=100_000)
        await run.do(Resume())
    assert flowboard.usage().today.used == flowboard.Spend(tokens=1010, cost=None, unpriced_tokens=1010)


@pytest.mark.parametrize(
    "settings",
    [
        {"flowboard": {"dailyCap": {"cost": "5"}}},
        {"flowboard": {"dailyCap": {"cost": -1}}},
        {"flowboard": {"dailyCap": {"cost": True}}},
        {"flowboard": {"dailyCap": {"tokens": 1.5}}},
        {"flowboard": {"dailyCap": {"costs": 5}}},
        {"flowboard": {"dailyCap": {}}},
        {"flowboard": {"dailyCap": 5}},
        {"flowboard": {"daily_cap": {"cost": 5}}},
        {"flowboard": {"dailyBudget": {"cost": 5}}},
        {"flowboard": {"dialyCap": {"cost": 5}}},
        {"Flowboard": {"dailyCap": {"cost": 5}}},
        {"subagents": {"dailyCap": {"cost": 5}}},
        {"dailyCap": {"cost": 5}},
        {"flowboard.dailyCap.cost": 5},
        '{"flowboard": {"dailyCap": {"cost": 5}}',
    ],
    ids=str,
)
def test_a_cap_that_is_written_wrongly_refuses_the_run_with_its_line(project, settings):
    write(home_folder() / "settings.json", settings)
    with pytest.raises(InputError, match=r"settings.json:\d"):
        prepared(project, "{goal: g, nodes: [{id: a, run: 'true'}]}")


async def test_a_cap_that_is_spoilt_in_mid_run_pauses_it(project, model):
    set_daily_cap(cost=100)

    def spoil(request):
        set_daily_cap(cost="lots")
        return say("Done.")

    model.script = spoil
    run = await finished(project, FOUR, concurrency=1)
    assert (run.state.code, len(model.requests)) == ("daily_cap_invalid", 1)


def test_a_file_that_an_editor_is_saving_keeps_the_cap():
    text = json.dumps({"flowboard": {"dailyCap": {"cost": 5, "tokens": 2e6}}}, indent=1)
    path, watch = write(home_folder() / "settings.json", "\ufeff" + text.replace("\n", "\r\n")), CapWatch()
    for save in (lambda: None, path.unlink, path.touch, lambda: path.write_text('{"flowb')):
        save()
        assert watch.current().limits == {"cost": 5, "tokens": 2_000_000}
    path.write_text("{}")
    assert watch.current().limits == {}


async def test_usage_that_a_runner_reports_afterwards_counts_and_stops_it(project):
    set_daily_cap(cost=1)
    daily, usage = DailyBudget(project), Usage(input=5, cost=0.6)
    outcomes = []
    for seq in (1, 2):
        daily.account.follow(UsageReported(node="a", model="a/b", usage=usage), seq)
        outcomes.append(await daily.exhausted("a/b", usage))
    await daily.account.close()
    assert outcomes[0] is None and outcomes[1].code == "daily_cost_cap_reached"


async def test_a_check_reads_only_a_total_that_does_not_grow(project, model):
    write(day_file().with_name(f"{today() - timedelta(days=1)}.json"), "never read")
    set_daily_cap(cost=100)
    for _ in range(2):
        assert (await finished(project, FOUR)).state.status == "completed"
    file = Ledger().read(today())
    assert (len(file.settled), file.reserved, list((Ledger().folder / "engines").iterdir())) == (1, {}, [])
