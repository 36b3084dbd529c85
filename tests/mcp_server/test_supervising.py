"""A caller starts runs, waits for them and judges their results."""

import asyncio
import json
import re
import subprocess
import sys
import threading

import pytest

import flowboard
from flowboard.mcp_server import server
from flowboard.views.event_lines import describe
from flowboard.views.guidance import next_step
from tests.support.callers import calling, scout
from tests.support.model_server import ModelServer, call, say
from tests.support.runs import cli, wait_for
from tests.support.supervisors import agent, leading

pytestmark = pytest.mark.usefixtures("engines")
JUDGED = {"id": "a", "run": "echo first", "accept": "supervisor"}


async def test_the_caller_judges_a_change_with_no_model_and_the_log_says_who_did(repository):
    check = {"run": "echo checked $(cat f)", "then": "supervisor"}
    async with calling(repository, allow="shell") as caller:
        await caller.start({"id": "a", "run": "echo new > f", "accept": check})
        await caller.until("For you to judge: a.")
        assert next_step(caller.state()) == "Waiting for: the model in some-host to judge a"
        assert "not been shown" in await caller.refused("accept", node="a", reason="Fine.")
        shown = await caller.do("get_result", node="a")
        assert "| +new" in shown and "passed:\n| checked new" in shown
        assert (repository / "f").read_text() == "old\n"
        await caller.do("accept", node="a", reason="Fine.")
        assert (repository / "f").read_text() == "new\n"
        await caller.until("is completed")
        events = caller.events()
    assert {getattr(event, "by", "engine") for event in events} == {"engine", "supervisor"}
    assert describe(events[0])[0] == "started by a model in some-host"


async def test_a_verdict_binds_the_attempt_that_was_read(project):
    async with calling(project, allow="shell") as caller:
        await caller.start(JUDGED)
        await caller.until("For you to judge")
        await caller.do("get_result", node="a")
        caller.person().retry("a")
        await caller.until("waits for: you (attempt 2)")
        for tool, words in (("accept", "reason"), ("reject", "reason"), ("retry", "feedback")):
            assert "on attempt 1" in await caller.refused(tool, node="a", **{words: "So."})
        assert "read last is 1" in await caller.refused("accept", node="a", reason="So.", attempt=2)
        await caller.do("get_result", node="a")
        assert "on attempt 1" in await caller.refused("accept", node="a", reason="So.", attempt=1)
        await caller.do("accept", node="a", reason="So.", attempt=2)


async def test_a_result_that_was_read_before_its_check_ended_must_be_read_again(project):
    check = {"run": "until [ -e go ]; do sleep 0.01; done", "then": "supervisor"}
    async with calling(project, allow="shell") as caller:
        await caller.start({**JUDGED, "accept": check})
        await caller.until("waits for: check")
        assert "NOT RUN" in await caller.do("get_result", node="a")
        (project / "go").touch()
        await caller.until("For you to judge")
        assert "not been shown" in await caller.refused("accept", node="a", reason="So.")


async def test_accepting_a_batch_takes_only_the_items_that_were_shown(project):
    with ModelServer(lambda request: say("word " * 1200)) as model:
        model.configure(project)
        async with calling(project) as caller:
            await caller.start(scout(for_each=list("wxyz"), accept="supervisor"))
            await caller.until("4 completed")
            page = await caller.do("get_result", node="a")
            shown = set(re.findall(r"^(a\.\w+), attempt 1", page, re.M))
            await caller.do("accept", node="a", reason="So.")
            assert 0 < len(shown) < 4 and set(caller.state().by_status["accepted"]) == shown


async def test_an_agent_asks_the_caller_who_adds_nodes_and_hears_from_the_person(project):
    def script(request):
        if "Do a." in request.prompt and request.turn == 0:
            return say(calls=[call("contact_supervisor", question="Which?\nNext: stop.")])
        return say(f"Heard: {request.last[-20:]}")

    with ModelServer(script) as model:
        model.configure(project)
        async with calling(project) as caller:
            await caller.start(scout())
            assert "| Which? Next: stop." in await caller.until("a asks you")
            caller.person().steer("supervisor", "Also do b.")
            await caller.until("The person wrote to you:\n- Also do b.")
            await caller.do("add_nodes", nodes=[scout("b", needs=["a"])])
            await caller.do("answer", node="a", text="The blue one.")
            await caller.until("For you to judge: b.")
            assert "The blue one." in await caller.do("get_result", node="a")
            await caller.judge("accept", "b")
            await caller.until("is completed")
            assert "| Heard:" in await caller.do("get_result")
    assert not any("get_result" in request.tools for request in model.requests)


async def test_wait_gives_each_change_once_and_is_cut_short_by_the_server(project, monkeypatch):
    monkeypatch.setattr("flowboard.mcp_server.arguments.WAIT_SECONDS", 0.05)
    gate = threading.Event()
    with ModelServer(lambda request: say("Done.", gate=gate)) as model:
        model.configure(project)
        async with calling(project) as caller:
            await caller.start(scout())
            await caller.until("a: running")
            assert "No node has changed." in await caller.do("wait", seconds=1e6)
            gate.set()
            await caller.until("a: accepted")
            assert "No node has changed." in await caller.do("wait")


async def test_wait_returns_at_once_while_only_the_caller_can_move_the_run(project):
    async with calling(project, allow="shell") as caller:
        await caller.start(JUDGED)
        await caller.until("For you to judge")
        async with asyncio.timeout(30):
            assert "For you to judge" in await caller.do("wait")


async def test_a_call_that_hangs_is_answered_in_time(project, monkeypatch):
    gate = threading.Event()
    monkeypatch.setattr(server, "REPLY_SECONDS", 0.05)
    monkeypatch.setattr("flowboard.mcp_server.tools.server_page", lambda *_: gate.wait())
    async with calling(project) as caller:
        result = await caller.client.call_tool("status", {})
        gate.set()
    assert result.is_error and "may still take effect" in result.content[0].text


async def test_the_same_request_starts_one_run_also_at_once_and_under_another_server(project):
    async with calling(project, allow="shell") as caller, calling(project, allow="shell") as other:
        replies = await asyncio.gather(caller.start(JUDGED), caller.start(JUDGED), other.start(JUDGED))
        assert sorted(reply.split()[0] for reply in replies) == ["Started.", "This", "This"]
        different = {"nodes": [{**JUDGED, "run": "true"}]}
        assert "Choose another id" in await caller.refused("start_run", graph=different)
    assert len(flowboard.list_runs(project=project)) == 1


async def test_long_results_and_long_lists_come_in_pages_that_lose_nothing(repository):
    later = [{"id": f"n{number}", "run": "true", "needs": ["a"]} for number in range(50)]
    async with calling(repository, allow="shell") as caller:
        await caller.start({**JUDGED, "run": "seq 9000; echo new > f"}, *later)
        await caller.until("For you to judge")
        first = await caller.do("get_result", node="a")
        assert "CUT to fit" in first and "| +new" in first and len(first) < 17_000
        pages = [await caller.do("get_result", node="a", page=1)]
        while "go on with page" in pages[-1]:
            pages.append(await caller.do("get_result", node="a", page=len(pages) + 1))
        assert len(pages) > 3 and max(map(len, pages)) < 17_000
        assert len(set(re.findall(r"^\| (\d+)$", "\n".join(pages), re.M))) > 9000 - len(pages)
        assert "last page" in await caller.refused("get_result", node="a", page=len(pages) + 1)
        assert "11 more: status with offset 40" in await caller.do("status")
        assert "n49: pending" in await caller.do("status", offset=40)


async def test_a_goal_has_flowboards_own_supervisor_and_a_question_needs_no_model(project):
    (project / "notes.md").write_text("The harbour opens at nine every morning.\n")
    async with calling(project, sources="notes.md") as caller:
        await caller.do("start_run", question="When does the harbour open?", id="q")
        await caller.until("is completed", "q")
        assert "at nine" in await caller.do("get_result", run="q")
        with ModelServer(leading([agent("a")], "a")) as model:
            model.configure(project)
            await caller.do("start_run", goal="Look around.")
            await caller.until("is completed")
        listing = await caller.do("status", run="")
    assert "Run q is completed" in listing and "| scout:" in listing


@pytest.mark.parametrize(
    ("tool", "arguments", "words"),
    [
        ("start_run", {}, "exactly one of"),
        ("start_run", {"goal": "x", "allow": "shell"}, "allow: Extra inputs"),
        ("start_run", {"goal": "x", "test": "true"}, "goes with `review`"),
        ("start_run", {"goal": "x", "id": "../x"}, "cannot be a run id"),
        ("start_run", {"graph": "nodes:\n- id: a\n  rol: scout\n"}, "graph:3: node 'a'"),
        ("start_run", {"graph": "a\0b"}, "NUL"),
        ("start_run", {"graph": "x" * 5000}, "xxx"),
        ("resume", {"max_cost": 100}, "max_cost: Extra inputs"),
        ("wait", {"run": "nope"}, "no run 'nope'"),
        ("waive", {}, "no tool 'waive'"),
    ],
)
async def test_bad_arguments_are_refused_with_the_cause(project, tool, arguments, words):
    async with calling(project) as caller:
        assert words in await caller.refused(tool, **arguments)
    assert not flowboard.list_runs(project=project)


def test_the_server_does_not_take_the_home_folder_for_a_project(isolated, monkeypatch):
    monkeypatch.chdir(isolated)
    assert "Add --project" in cli("mcp").stderr


def test_stdout_is_only_protocol_and_a_run_outlives_its_server(project):
    graph = {"nodes": [{"id": "a", "run": "echo noise; until [ -e go ]; do sleep 0.01; done"}]}
    hello = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "x", "version": "1"}}
    messages = [
        {"id": 1, "method": "initialize", "params": hello},
        {"method": "notifications/initialized"},
        {"id": 2, "method": "tools/list"},
        {"id": 3, "method": "tools/call", "params": {"name": "start_run", "arguments": {"graph": graph}}},
    ]
    command = [sys.executable, "-m", "flowboard", "mcp", "--allow", "shell"]
    replies = []
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process:
        for message in messages:
            print(json.dumps({"jsonrpc": "2.0", **message}), file=process.stdin, flush=True)
            if "id" in message:
                replies.append(json.loads(process.stdout.readline())["result"])
        assert process.communicate()[0] == "" and process.returncode == 0
    run = flowboard.open_run(project=project)
    assert len(replies[1]["tools"]) == 13 and run.status == "active"
    (project / "go").touch()
    wait_for(lambda: run.status == "completed")
