"""An agent that does not work gives an error with its remedy."""

import json
from pathlib import Path

import pytest

from flowboard.domain import commands as cmd
from flowboard.engine.starting.launch import create
from flowboard.worker.outside import attempt, process
from tests.support.outside_agents import SUBMIT, FakeAgent, one_node
from tests.support.runs import finished, hosting, prepared, running


def error(code, message):
    return {"error": {"code": code, "message": message}}


@pytest.mark.parametrize(
    ("script", "words"),
    [
        ({"at_start": [["exit", 3, "Cannot find module x"]]}, ["exited with code 3", "Cannot find module x"]),
        ({"at_start": [["print", "Usage: fake\n", 500]]}, ["other than the Agent Client", "Usage: fake"]),
        ({"at_start": [["print", "x", 70_000]]}, ["other than the Agent Client", "a line of over"]),
        ({"answers": {"initialize": {"result": {"protocolVersion": 7}}}}, ["version 7 of the protocol"]),
        ({"answers": {"session/new": {"result": []}}}, ["no id"]),
        ({"answers": {"session/new": error(-32000, "Log in")}}, ["not logged in", "fake login"]),
        ({"answers": {"session/set_config_option": error(-32602, "No")}}, ["mode 'asking'", "asking, auto"]),
    ],
)
async def test_one_that_cannot_start_pauses_the_run_until_it_is_mended(project, monkeypatch, script, words):
    monkeypatch.setattr(process, "MAX_LINE_BYTES", 1 << 16)
    agent = FakeAgent([SUBMIT], entry={"login": "fake login"}, **script)
    async with running(project, one_node()) as run:
        await run.idle()
        assert run.state.status == "paused" and not agent.prompts
        assert [each for each in words if each not in run.state.reason] == []
        if "fake login" in words:
            agent.script([SUBMIT])
            await run.do(cmd.Resume())
            assert run.statuses == {"n": "accepted"}


async def test_one_that_hangs_at_its_start_is_ended(project, monkeypatch):
    monkeypatch.setattr(attempt, "START_SECONDS", 0.05)
    monkeypatch.setattr(process, "_SAVE_SECONDS", 0.01)
    agent = FakeAgent(at_start=[["wait", "never"]])
    run = await finished(project, one_node())
    assert "did not answer" in run.state.reason and str(agent.program) in run.state.reason


async def test_one_that_was_removed_says_how_to_install_it(project):
    agent = FakeAgent(entry={"install": "npm install -g fake"})
    folder, lock = create(prepared(project, one_node()))
    agent.program.unlink()
    async with hosting(project, folder, lock) as run:
        await run.idle()
    assert run.state.status == "paused" and "npm install -g fake" in run.state.reason


async def test_an_attempt_does_not_go_on_with_another_version(project):
    agent = FakeAgent([["call", "contact_supervisor", {"question": "Well?"}]], [SUBMIT])
    package = Path.home() / "package.json"
    package.write_text(json.dumps({"version": "1.0.0", "bin": agent.program.name}))
    async with running(project, one_node()) as run:
        await run.idle()
        package.write_text(json.dumps({"version": "2.0.0", "bin": agent.program.name}))
        await run.do(cmd.Answer(node="n", text="Mauve."))
        assert "now version 2.0.0" in run.state.reason and len(agent.prompts) == 1
        await run.do(cmd.Resume())
    assert run.statuses == {"n": "accepted"}


async def test_one_that_dies_is_retried_in_its_session(project, quick_retries):
    junk = ["print", '[1]\nA banner\n{"jsonrpc": "2.0", "id": 2, "error": 5}\n' + "[" * 5000]
    agent = FakeAgent([junk, ["say", "So"], ["exit", 9, "Out of memory"]], [SUBMIT])
    run = await finished(project, one_node(attempts=2))
    failure = run.state.nodes["n"].attempts[0].failure
    assert "exited with code 9" in failure.message and "Out of memory" in failure.message
    assert run.statuses == {"n": "accepted"} and agent.heard("session/resume")


async def test_a_providers_error_is_shown(project):
    FakeAgent([["error", -32603, "400 no such model"]])
    assert "400 no such model" in (await finished(project, one_node())).state.nodes["n"].failure.message


async def test_the_model_is_set_before_the_mode(project):
    agent = FakeAgent([SUBMIT], entry={"options": {"model": "small"}})
    await finished(project, one_node())
    assert agent.heard("session/set_model")[0]["params"]["modelId"] == "small"
    log = (agent.folder / "log.jsonl").read_text()
    assert log.index("session/set_model") < log.index("session/set_config_option")
