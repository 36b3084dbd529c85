"""A run never waits in silence, and `doctor` says who is there."""

import asyncio
import json

from tests.real_server.helpers import Held, eventually, flags_of, nodes
from tests.real_server.tls import tls_front
from tests.support.boards import at_board, at_replay
from tests.support.cluster import free_port
from tests.support.runs import cli, finished, running

ONE = nodes({"id": "n", "run": "echo $WORKER_NAME", "attempts": 1})
AN_OLD_WORKER = (
    "-c",
    "from flowboard.remote import protocol; protocol.VERSION = '0.0.1'\n"
    "from flowboard.cli import main; main()",
)


async def printed(*arguments):
    return (await asyncio.to_thread(cli, *arguments)).stdout


def waits_for(code):
    return lambda state: code in [wait.code for wait in state.queue_waits.values()]


async def test_a_run_says_that_it_has_no_worker_or_only_one_of_another_version(project, own, hire):
    async with running(project, ONE, **own) as run:
        await run.until(waits_for("queue_has_no_worker"))
        assert f"flowboard worker {' '.join(flags_of(own))}" in await printed("status")
        hire("old", program=AN_OLD_WORKER)
        await run.until(waits_for("worker_other_version"))
        (wait,) = json.loads(await printed("status", "--json"))["temporal"]["waits"]
        assert "The worker old has flowboard 0.0.1" in wait["reason"]
        assert "old, on the queue" in await printed("doctor", *flags_of(own))
        hire("new")
        await run.idle()
    assert run.state.output("n") == "new" and len(run.state.nodes["n"].attempts) == 1


async def test_a_run_says_that_no_server_answers(project):
    address = f"127.0.0.1:{free_port()}"
    async with running(project, ONE, temporal=address) as run:
        await run.until(waits_for("temporal_unreachable"))
        assert f"waits for the Temporal server at {address}" in await printed("status")
    report = json.loads(await printed("doctor", "--temporal", address, "--json"))
    assert [each["status"] for each in report["checks"] if address in str(each)] == ["error"]


async def test_doctor_lists_the_workers(project, build):
    await finished(project, ONE, **build)
    report = await printed("doctor", *flags_of(build))
    assert "a, on the queue 'build'" in report and "b, on the queue 'build'" in report


def test_the_namespace_comes_from_temporals_own_settings(project, own, hire, monkeypatch):
    hire("teams", variables={"TEMPORAL_NAMESPACE": "team"})
    (project.parent / "temporal.toml").write_text('[profile.default]\nnamespace = "team"\n')
    monkeypatch.setenv("TEMPORAL_CONFIG_FILE", str(project.parent / "temporal.toml"))
    (project.parent / "g.yaml").write_text(ONE)
    assert cli("run", project.parent / "g.yaml", *flags_of(own)).stdout.strip() == "teams"
    monkeypatch.setenv("TEMPORAL_NAMESPACE", "misspelt")
    assert "misspelt" in cli("doctor", *flags_of(own)).stdout


async def test_the_board_and_a_replay_show_the_worker_and_the_wait(project, build, meeting):
    held = Held(meeting)
    graph = nodes({"id": "far", "run": held.command}, {"id": "stuck", "run": "true", "queue": "nobody"})
    async with running(project, graph, **build) as run:
        (worker,) = await eventually(held.workers)
        async with at_board(project, run.folder) as seat:
            await seat.shows(f"on {worker}", "No worker is on the queue 'nobody'")
        async with at_replay(project, run.folder) as seat:
            await seat.shows("REPLAY", "far")
            await seat.press("end")
            await seat.shows(f"on {worker}")


async def test_tls_with_a_client_certificate_follows_temporals_own_variables(
    project, own, hire, meeting, monkeypatch
):
    async with tls_front(own["temporal"], meeting) as (address, variables):
        report = await printed("doctor", "--temporal", address)
        assert f"{address} cannot be used" in report
        hire(
            "guarded", address=address, variables=variables | {"TEMPORAL_API_KEY": "temporal-key-0123456789"}
        )
        for name, value in variables.items():
            monkeypatch.setenv(name, value)
        graph = nodes({"id": "n", "run": "echo $WORKER_NAME $TEMPORAL_API_KEY"})
        run = await finished(project, graph, temporal=address, queue=own["queue"])
    assert run.state.output("n") == "guarded"


async def test_a_run_says_why_its_server_will_not_start_a_workflow(project, build, monkeypatch):
    monkeypatch.setattr("flowboard.remote.sending.runner.workflow_id", lambda *_, check: "flowboard/" * 200)
    async with running(project, ONE, **build) as run:
        await run.until(waits_for("temporal_unreachable"))
        assert "length exceeds" in await printed("status")
