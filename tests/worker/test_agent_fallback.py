"""Fallback, the family veto and the budget, through the real controller."""

import json
import threading

import pytest

from flowboard.worker.agent import model_caller
from tests.support.model_server import Call, ModelServer, call, fail, say
from tests.support.runs import finished, running

GRAPH = "goal: Test\nnodes:\n  - {id: job, role: worker, task: Do it., attempts: 1}\n"
APPEND = Call(
    "edit", json.dumps({"path": "log.txt", "oldText": "ran", "newText": "ran once"}), id="call_same"
)


@pytest.fixture(autouse=True)
def no_delays(monkeypatch):
    monkeypatch.setattr(model_caller, "RETRY_DELAYS", (0.0, 0.0, 0.0))


def with_chain(server, project, *models, **fields):
    fallbacks = [f"graph-test/{name}" for name in models[1:]]
    server.configure(
        project, models=(*models, "unlisted"), roles={"worker": {"fallbackModels": fallbacks}}, **fields
    )


def asked(server):
    return [request.model for request in server.requests]


def deny(project, family):
    (project / ".pi" / "settings.json").write_text(
        json.dumps({"subagents": {"modelScope": {"denyFamilies": [family]}}})
    )


@pytest.mark.parametrize(
    ("error", "tries"), [(fail(503, "down"), 2), (fail(402, "no credit"), 1), (fail(404, "gone"), 1)]
)
async def test_the_same_transcript_continues_with_the_next_model_and_the_tool_ran_once(project, error, tries):
    (project / "log.txt").write_text("ran")

    def script(request):
        if request.model == "first":
            return error if request.turn else say(calls=[APPEND])
        return say(calls=[APPEND]) if request.turn == 1 else say("Done.")

    with ModelServer(script) as server:
        with_chain(server, project, "first", "second")
        run = await finished(project, GRAPH, allow=("write",))
    (attempt,) = run.state.nodes["job"].attempts
    assert asked(server) == ["first"] * (1 + tries) + ["second"] * 2
    assert (project / "log.txt").read_text() == "ran once" and attempt.result.tool_calls == 1
    assert (attempt.requested_model, attempt.model) == ("graph-test/first", "graph-test/second")
    assert error.message in attempt.switches[0] and attempt.usage.input == 30


async def test_neither_a_tool_error_nor_a_bad_request_causes_a_switch(project):
    def script(request):
        return (
            fail(400, "Unknown parameter")
            if request.turn
            else say(calls=[call("read", path="429 rate limit")])
        )

    with ModelServer(script) as server:
        with_chain(server, project, "first", "second")
        run = await finished(project, GRAPH)
    assert asked(server) == ["first", "first"] and run.state.nodes["job"].failure.kind == "bad_request"


async def test_a_chain_out_of_quota_pauses_the_run_and_says_how_to_continue(project):
    with ModelServer(lambda _: fail(429, "insufficient_quota")) as server:
        with_chain(server, project, "first", "second")
        run = await finished(project, GRAPH)
    assert asked(server) == ["first", "second"]
    assert (run.state.status, run.state.nodes["job"].spent_attempts) == ("paused", 0)
    assert "resume" in run.state.nodes["job"].failure.message


async def test_a_key_that_has_gone_pauses_the_run(project, monkeypatch):
    gate = threading.Event()
    graph = GRAPH + "  - {id: next, role: worker, task: Go on., needs: [job]}\n"
    with ModelServer(lambda _: say("Done.", gate=gate)) as server:
        with_chain(server, project, "first")
        async with running(project, graph) as run:
            await run.until(lambda state: state.requests)
            monkeypatch.delenv("GRAPH_TEST_API_KEY")
            gate.set()
            await run.until(lambda state: state.status == "paused")
    assert run.state.nodes["next"].failure.kind == "auth" and len(server.requests) == 1


async def test_a_veto_added_in_mid_run_is_obeyed_at_the_switch_and_at_the_next_request(project):
    def script(request):
        deny(project, "glm" if request.model == "first" else "qwen")
        return fail(402, "no credit") if request.model == "first" else say(calls=[call("ls")])

    with ModelServer(script) as server:
        with_chain(server, project, "first", "glm-5", "qwen3")
        run = await finished(project, GRAPH)
    assert asked(server) == ["first", "qwen3"] and run.state.nodes["job"].failure.kind == "denied"
    assert not run.state.requests and run.state.held.tokens == 0


async def test_images_never_go_to_a_model_that_takes_none(project):
    (project / "a.png").write_bytes(b"\x89PNG\r\n\x1a\n" + bytes(40))

    def script(request):
        looks = request.model == "seeing" and not request.turn
        return say(calls=[call("read", path="a.png")]) if looks else fail(402, "no credit")

    with ModelServer(script) as server:
        with_chain(server, project, "first", "seeing", "blind")
        file = project / ".pi" / "graph-models.json"
        config = json.loads(file.read_text())
        config["models"]["graph-test/seeing"]["input"] = ["text", "image"]
        file.write_text(json.dumps(config))
        run = await finished(project, GRAPH)
    assert asked(server) == ["first", "seeing", "seeing"]
    assert "data:image/png" in json.dumps(server.requests[2].body)
    assert "blind cannot take the images" in run.state.nodes["job"].failure.message


async def test_the_budget_is_enforced_when_the_server_reports_no_usage(project):
    with ModelServer(
        lambda request: say("word " * 150, [call("ls", limit=request.turn + 1)], usage=None)
    ) as server:
        with_chain(server, project, "first")
        run = await finished(project, "budget: {tokens: 12000}\n" + GRAPH)
    assert (run.state.status, run.state.cause, run.state.usage.estimated) == ("paused", "budget", True)
    assert 0 < run.state.usage.tokens <= 12_000


async def test_one_failed_sibling_leaves_four_results_and_a_named_gap(project):
    graph = """
goal: Test
nodes:
  - {id: part, role: scout, for_each: [a, b, c, d, e], task: "Look at {{ item }}."}
  - {id: sum, role: writer, task: Sum up., when: {node: part, status: [accepted, failed]}}
"""

    def script(request):
        letter = request.prompt[len("Look at ")]
        return (
            say("Sum.")
            if request.prompt.startswith("Sum")
            else fail(400, "no")
            if letter == "c"
            else say(f"Saw {letter}.")
        )

    with ModelServer(script) as server:
        server.configure(project)
        run = await finished(project, graph)
    assert all(f"Saw {letter}." in server.requests[-1].prompt for letter in "abde")
    assert any("HTTP 400" in gap for gap in run.state.nodes["sum"].result.gaps)
