"""An outage is the provider's: all nodes wait together, and none is charged an attempt."""

import json
import re
import shutil
import socket
import threading
import time
from types import SimpleNamespace

import pytest

import flowboard
from flowboard.domain.commands import Cancel, Pause, Resume, Stop
from flowboard.store.folder import RunFolder
from flowboard.store.ownership import mark_own
from flowboard.store.runs import find_run, read_state
from flowboard.views.board.header import guidance_lines
from flowboard.views.board.model import BoardModel
from flowboard.views.status import status_of
from flowboard.views.text.progress import progress_line
from flowboard.views.text.runs import status_text
from flowboard.worker.agent.request_sender import TRIAL_PROMPT
from tests.support.boards import at_board
from tests.support.model_server import ModelServer, call, fail, raw, say
from tests.support.runs import PATIENCE, cli, finished, hosting, running, swarm, write_graph

pytestmark = pytest.mark.usefixtures("quick_outages")

DOWN, HANG_UP = fail(503, "Down."), raw([], hang_up=True)
MODEL = "graph-test/m"


def agents(count, concurrency=None, **fields):
    node = {"id": "n", "role": "scout", "task": "Do {{ item }}.", "for_each": list(range(count))}
    nodes = [node | {"attempts": 1} | fields]
    return json.dumps({"goal": "g", "concurrency": concurrency or count, "nodes": nodes})


def wait_of(seconds, message="Slow down."):
    return fail(429, message, {"retry-after": seconds})


def probes(state, model=MODEL):
    return state.waits[model].probes if model in state.waits else 0


def attempts(run):
    return {len(node.attempts) for node in run.state.nodes.values() if node.parent}


@pytest.fixture
def server(project):
    with ModelServer(lambda request: DOWN) as server:
        server.configure(project)
        yield server


def with_fallback(server, project):
    server.configure(
        project, models=("m", "spare"), roles={"scout": {"fallbackModels": ["graph-test/spare"]}}
    )


@pytest.mark.parametrize("error", [fail(500, "Oops."), fail(429, "Slow.")])
async def test_all_nodes_wait_together_with_single_probes_and_use_no_attempt(project, server, error):
    server.script = lambda request: error
    async with running(project, agents(8)) as run:
        await run.until(lambda state: probes(state) >= 7)
        server.script = lambda request: say("Done.")
        await run.idle()
    assert (run.state.status, attempts(run), run.state.waits) == ("completed", {1}, {})
    failed = [event for event in run.events if event.type == "request.finished" and event.failure]
    sent = max(event.probes for event in run.events if event.type == "provider.waiting")
    assert len(failed) <= 8 + 2 + 1.5 * sent and not run.state.held.tokens


async def test_a_nodes_minutes_do_not_run_in_an_outage(project, server, monkeypatch):
    now = [0.0]
    monkeypatch.setattr("flowboard.worker.agent.limits.awake", SimpleNamespace(now=lambda: now[0]))

    def script(request):
        if len(server.requests) <= 3:
            now[0] += 50
            return DOWN
        return say("Done.") if request.turn else say(calls=[call("ls")])

    server.script = script
    run = await finished(project, agents(1, limits={"minutes": 1}))
    assert run.state.nodes["n.0"].result.partial is False


async def test_after_the_stated_time_the_run_pauses_and_a_resume_goes_on_from_the_transcript(project, server):
    server.script = lambda request: DOWN if server.requests[1:] else say(calls=[call("ls")])
    async with running(project, agents(1), outage_minutes=0.002) as run:
        await run.idle()
        assert (run.state.cause, run.state.code) == ("provider", "provider_outage")
        assert "HTTP 503: Down." in run.state.reason and run.state.nodes["n.0"].spent_attempts == 0
        server.script = lambda request: say("Done.")
        await run.do(Resume())
    assert run.state.status == "completed" and server.requests[-1].turn == 1


async def test_a_stated_wait_holds_every_node_shows_everywhere_and_survives_a_kill(project, server):
    server.script = lambda request: wait_of(120)
    async with running(project, agents(8), provider_concurrency=1) as run:
        await run.until(lambda state: state.waits)
        killed = RunFolder(shutil.copytree(run.folder.path, run.folder.path.with_name("killed")))
        mark_own(killed)
        wait, status = run.state.waits[MODEL], status_of(run.state)
        (line,) = guidance_lines(BoardModel(run.state, run.folder, wait.until - 42, True), 120)
        assert "next try in 42s, giving up in 28m" in "".join(span.text for span in line)
        assert "next try in 2m0" in progress_line(run.state, wait) and "next try in" in status_text(status)
        assert status["waits"][0]["next_try_at"] >= wait.since + 120 and MODEL in status["next"]
    async with hosting(project, killed) as run:
        for _ in range(2):
            await run.until(lambda state: len(state.by_status["running"]) == 8)
            await run.do(Pause())
            assert await run.send(Resume()) is None
    assert len(server.requests) == 1 and run.state.waits[MODEL].until == wait.until


@pytest.mark.parametrize(
    ("command", "status"), [(Pause(), "ready"), (Stop(), "cancelled"), (Cancel(node="n.0"), "cancelled")]
)
async def test_a_command_ends_the_wait_at_once(project, server, command, status):
    server.script = lambda request: wait_of(1000)
    async with running(project, agents(1)) as run:
        await run.until(lambda state: state.waits)
        await run.do(command)
    assert (run.statuses["n.0"], len(server.requests), run.state.held.tokens) == (status, 1, 0)


async def test_the_minutes_cap_ends_the_wait(project, server):
    server.script = lambda request: wait_of(1000)
    run = await finished(project, agents(1), budget={"minutes": 0.005})
    assert (run.state.code, run.state.nodes["n.0"].spent_attempts) == ("minutes_cap_reached", 0)


async def test_a_stated_wait_beyond_the_runs_patience_pauses_it_and_a_resume_waits_on(project, server):
    server.script = lambda request: wait_of(7200)
    async with running(project, agents(1)) as run:
        await run.idle()
        assert run.state.code == "provider_wait_too_long" and "2h00m" in run.state.reason
        await run.send(Resume())
        await run.until(lambda state: status_of(state)["waits"])
    assert len(server.requests) == 1


async def test_a_stated_wait_holds_the_providers_other_models(project, server):
    server.configure(project, models=("m", "other"))
    server.script = lambda request: wait_of(1000)
    nodes = [
        {"id": name, "role": "scout", "task": "t", "model": f"graph-test/{name}"} for name in ("m", "other")
    ]
    async with running(project, json.dumps({"goal": "g", "nodes": nodes}), provider_concurrency=1) as run:
        await run.until(lambda state: state.waits)
        await run.do(Pause())
    assert len(server.requests) == 1


@pytest.mark.parametrize("error", [DOWN, wait_of(120)])
async def test_fallbacks_come_first(project, server, error, monkeypatch):
    monkeypatch.setattr("flowboard.domain.rules.outages.probe_delay", lambda since, now: 60)
    with_fallback(server, project)
    server.script = lambda request: error if request.model == "m" else say("Done.")
    run = await finished(project, agents(6, concurrency=1))
    assert (run.state.status, attempts(run)) == ("completed", {1})
    assert sum(request.model == "m" for request in server.requests) <= 3


@pytest.mark.parametrize(("back", "other"), [("spare", DOWN), ("m", fail(401, "No key."))])
async def test_with_the_whole_chain_down_the_first_model_to_come_back_is_used(project, server, back, other):
    with_fallback(server, project)
    server.script = lambda request: DOWN if request.model == back else other
    async with running(project, agents(3)) as run:
        await run.until(lambda state: probes(state, f"graph-test/{back}") >= 2)
        server.script = lambda request: say("Done.") if request.model == back else other
        await run.idle()
    assert (run.state.status, attempts(run)) == ("completed", {1})


async def test_an_address_that_has_never_worked_fails_without_a_wait(project, server):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        server.configure(project, baseUrl=f"http://127.0.0.1:{closed.getsockname()[1]}/v1")
        run = await finished(project, agents(4))
    assert run.state.status == "failed" and "server runs" in run.state.nodes["n.0"].fault
    assert not run.state.held.tokens and not any(event.type == "provider.waiting" for event in run.events)


async def test_one_that_worked_before_a_restart_is_waited_for(project, server):
    server.script = lambda request: (
        say("…", gate=threading.Event()) if request.turn else say(calls=[call("ls")])
    )
    async with running(project, agents(1)) as first:
        await first.until(lambda state: state.usage.output)
    server.script = lambda request: HANG_UP
    async with hosting(project, first.folder) as run:
        await run.until(lambda state: probes(state) >= 3 or state.status == "failed")
        server.script = lambda request: say("Done.")
        await run.idle()
    assert run.state.status == "completed"


@pytest.mark.parametrize(
    ("error", "concurrency", "bad"),
    [(fail(500, "Oops."), 1, "5"), (fail(502, "Bad."), 6, "1234"), (DOWN, 6, "0")],
    ids=["the last", "several", "unavailable"],
)
async def test_a_request_that_always_fails_while_others_are_answered_is_no_outage(
    project, server, error, concurrency, bad
):
    server.script = lambda request: error if request.prompt[3] in bad else say("Done.")
    run = await finished(project, agents(6, concurrency))
    failed = [node for node in run.state.having("failed") if node.parent]
    assert sorted(node.id[-1] for node in failed) == list(bad) and len(
        run.state.by_status["accepted"]
    ) == 6 - len(bad)
    assert all("no outage" in node.fault for node in failed)


async def test_an_overloaded_provider_that_answers_only_small_requests_is_waited_for(project, server):
    server.script = lambda request: (
        say("ready") if request.prompt == TRIAL_PROMPT else fail(529, "Overloaded")
    )
    async with running(project, agents(1)) as run:
        await run.until(lambda state: probes(state) >= 6 or state.status == "failed")
        assert run.statuses["n.0"] == "running"


async def test_a_reply_that_began_before_the_outage_does_not_end_it(project, server):
    begun, finish = threading.Event(), threading.Event()

    def script(request):
        if "Do 0." in request.prompt:
            begun.set()
            return say("Done.", gate=finish)
        begun.wait(PATIENCE)
        return DOWN

    server.script = script
    async with running(project, agents(2)) as run:
        await run.until(lambda state: state.waits)
        finish.set()
        await run.until(lambda state: state.nodes["n.0"].status == "accepted")
    assert not any(event.type == "provider.recovered" for event in run.events)


async def test_a_quota_resumes_by_itself_only_if_asked_and_only_after_its_reset(project, server):
    times = []

    def script(request):
        times.append(time.time())
        return wait_of(0.2, "insufficient_quota") if len(times) <= 2 else say("Done.")

    server.script = script
    async with running(project, agents(1)) as run:
        await run.idle()
        assert run.state.code == "provider_quota"
        await run.do(Resume(wait_for_quota=True))
    assert run.state.status == "completed" and times[2] - times[1] >= 0.2


@pytest.mark.parametrize(
    ("error", "status"),
    [(wait_of(18_000, "insufficient_quota"), "active"), (fail(402, "No credit."), "paused")],
)
async def test_a_quota_is_waited_for_past_the_outage_time_if_it_names_its_reset(
    project, server, error, status
):
    server.script = lambda request: error
    async with running(project, agents(1), wait_for_quota=True) as run:
        await run.until(lambda state: state.waits or state.status == "paused")
        assert run.state.status == status and not any(wait.given_up for wait in run.state.waits.values())


def test_the_outage_time_is_set_by_a_file_a_flag_or_python(project, server):
    graph = json.loads(agents(1)) | {"outage_minutes": 0, "wait_for_quota": "yes"}
    path = write_graph(project, json.dumps(graph))
    server.script = lambda request: wait_of(5)
    paused = cli("run", path, "--id", "r")
    assert paused.exit_code == 3 and "Slow down." in paused.stderr
    server.script = lambda request: say("Done.")
    flowboard.run(graph, id="python", outage_minutes=90)
    cli("run", path, "--id", "flag", "--outage-minutes", 2.5, "--no-wait-for-quota")
    settings = [read_state(find_run(project, name)).settings for name in ("r", "python", "flag")]
    assert [(each.outage_minutes, each.wait_for_quota) for each in settings] == [
        (0, True),
        (90, True),
        (2.5, False),
    ]
    for wrong in ("-1", "nan", "1e9"):
        for command in (("run", path), ("resume", "r")):
            refused = cli(*command, "--outage-minutes", wrong)
            assert refused.exit_code == 2 and "from 0 to 10,080" in refused.stderr


async def test_the_supervisor_waits_too_and_a_pause_costs_it_nothing(project, server):
    async with running(project, swarm("Look around.")) as run:
        await run.until(lambda state: probes(state) >= 2)
        await run.do(Pause())
        assert (run.state.cause, run.state.supervisor.spent_attempts) == ("asked", 0)
        server.script = lambda request: say("Thinking.")
        await run.send(Resume())
        await run.until(lambda state: state.supervisor.usage.output)


async def test_the_live_board_counts_down_while_nothing_is_logged(project, server):
    server.script = lambda request: wait_of(1000)
    async with running(project, agents(1)) as run, at_board(project, run.folder) as seat:
        await seat.shows("next try in")
        first = re.search(r"next try in \w+", seat.text)[0]
        await seat.until(lambda: "next try in" in seat.text and first not in seat.text, "a lower figure")
