"""A server that silently cuts requests pauses the run, and servers that only count oddly do not."""

import json
from dataclasses import replace

import pytest

from flowboard.domain.commands import Resume
from flowboard.domain.models.model import AuthRef, Candidate, ModelDef
from flowboard.domain.transcript import Note, Prompt, Reply, Thought, ToolCall, ToolResult
from flowboard.domain.usage import Usage
from flowboard.llm.request import CompletionRequest
from flowboard.llm.tokens import estimate_entry
from flowboard.worker.agent.dropped_input import SWITCH, dropped_input
from tests.support.attempts import Attempts
from tests.support.model_server import ModelServer, call, say
from tests.support.runs import running

MODEL = ModelDef(
    provider="graph-local",
    id="m",
    api="openai-completions",
    base_url="http://localhost:11434/v1",
    auth=AuthRef(type="none"),
)
PREAMBLE = 1200


def prose(tokens):
    return "the quick brown fox " * (tokens // 5)


def ollama(sizes, window=4096):
    """The system prompt, and as many of the last messages as fit. The very last is cut if it must be."""
    for start in range(len(sizes)):
        if PREAMBLE + sum(sizes[start:]) <= window:
            return PREAMBLE + sum(sizes[start:])
    return window


def first_alarm(count, results, task=300, density=1.0, thinking=0, text=prose):
    """The turn at which a conversation is stopped. `count` is given the real size of each message."""
    entries = [Prompt(text=text(task))]
    for turn, size in enumerate([*results, 0]):
        usage = count([int(estimate_entry(entry) * density) for entry in entries])
        usage = usage if isinstance(usage, Usage) else Usage(input=usage)
        request = CompletionRequest(Candidate(model=MODEL), prose(PREAMBLE), entries, 100)
        if dropped_input(request, usage, entries):
            return turn
        parts = (Thought(text=prose(thinking)), ToolCall(id="c", name="read", arguments="{}"))
        reply = Reply(model=MODEL.key, parts=parts, usage=usage)
        entries = [*entries, reply, ToolResult(call="c", name="read", text=text(size))]
    return None


def whole(sizes):
    return PREAMBLE + sum(sizes)


def cached_apart(sizes):
    return Usage(input=sum(sizes[-2:]), cached=whole(sizes[:-2]))


def preamble_cached_apart(sizes):
    """As when other agents push this one's history out of the cache on every other turn."""
    return Usage(input=sum(sizes), cached=PREAMBLE) if len(sizes) % 4 == 3 else Usage(input=whole(sizes))


def cached_within(sizes):
    counted = ollama(sizes)
    cached = whole(sizes[:-2]) if counted == whole(sizes) else PREAMBLE
    return Usage(input=counted, cached=cached)


@pytest.mark.parametrize(
    ("count", "fields", "turn"),
    [
        (ollama, {"task": 5000, "results": []}, 0),
        (lambda _: 2050, {"task": 3200, "results": []}, 0),
        (lambda _: 3000, {"task": 9000, "results": []}, 0),
        (ollama, {"results": [900, 900, 900, 900]}, 3),
        (ollama, {"results": [9000]}, 1),
        (ollama, {"task": 2700, "results": [400]}, 1),
        (ollama, {"task": 2000, "results": [500], "density": 1.3}, 1),
        (ollama, {"task": 2300, "results": [50], "density": 1.4}, 1),
        (cached_within, {"results": [300, 300, 900, 900, 900]}, 5),
    ],
)
def test_a_cut_is_noticed(count, fields, turn):
    assert first_alarm(count, **fields) == turn


@pytest.mark.parametrize("density", [0.7, 1, 1.6])
@pytest.mark.parametrize(
    "count",
    [
        whole,
        cached_apart,
        preamble_cached_apart,
        lambda sizes: whole(sizes) if len(sizes) == 1 else sum(sizes[-2:]),
        lambda sizes: Usage(input=100, estimated=True),
        lambda sizes: 10,
        lambda sizes: 1000,
        lambda sizes: 5000,
    ],
)
def test_other_ways_of_counting_raise_no_alarm(count, density):
    assert first_alarm(count, [40, 600, 5, 0, 700, 300, 20, 20, 500], density=density) is None


def test_text_that_takes_few_tokens_raises_no_alarm():
    for text, density in ((lambda size: "привет " * size, 0.3), (lambda size: "    " * size, 0.1)):
        assert first_alarm(whole, [4000, 9000], task=5000, density=density, text=text) is None


def test_a_template_that_keeps_only_the_last_reasoning_raises_no_alarm():
    def count(sizes):
        return whole(sizes) - 2000 * max(0, len(sizes) // 2 - 1)

    assert first_alarm(count, [50] * 5, thinking=2000) is None


def test_a_history_that_flowboard_shortened_raises_no_alarm():
    task, reply = Prompt(text=prose(300)), Reply(model=MODEL.key, parts=(), usage=Usage(input=2500))
    sent = [task, reply, Prompt(text=prose(100))]
    request = CompletionRequest(Candidate(model=MODEL), prose(PREAMBLE), sent, 100)
    assert dropped_input(request, Usage(input=1600), sent)
    assert not dropped_input(request, Usage(input=1600), [*sent, Note(topic="compaction", text="")])
    other = Candidate(model=MODEL.model_copy(update={"id": "other"}))
    assert not dropped_input(replace(request, candidate=other), Usage(input=1600), sent)


async def test_an_honest_server_is_followed_through_real_cuts(project):
    for number in range(8):
        (project / f"{number}.txt").write_text(f"{prose(100)}\n" * 15)

    def script(request):
        usage, turn = (len(json.dumps(request.body)) // 4, 5), len(server.requests)
        return (
            say("done", usage=usage)
            if turn > 7
            else say(calls=[call("read", path=f"{turn}.txt")], usage=usage)
        )

    with Attempts(project, script, context_window=9000, max_tokens=500) as server:
        assert (await server.run()).text == "done"
        assert any(getattr(entry, "topic", "") == "compaction" for entry in server.transcript())


@pytest.mark.parametrize("remedy", ["a larger context", "the switch"])
async def test_the_run_pauses_keeps_no_reply_and_goes_on_once_put_right(project, monkeypatch, remedy):
    (project / "long.txt").write_text(f"{prose(100)}\n" * 60)
    window = [4096]

    def script(request):
        usage = (min(window[0], len(json.dumps(request.body)) // 4), 5)
        if request.turn == 0:
            return say(calls=[call("read", path="long.txt")], usage=usage)
        return say(f"answer {len(server.requests)}", usage=usage)

    with ModelServer(script) as server:
        server.configure(project)
        async with running(project, "goal: g\nnodes:\n  - {id: n, role: scout, task: Read it.}") as run:
            for requests in (2, 3):  # to resume with nothing changed is no way past it
                await run.idle()
                node = run.state.nodes["n"]
                assert (run.state.status, run.state.code) == ("paused", "input_dropped")
                assert "OLLAMA_CONTEXT_LENGTH=128000" in run.state.reason
                assert (node.spent_attempts, len(server.requests)) == (0, requests)
                if requests == 3 and remedy == "the switch":
                    monkeypatch.setenv(SWITCH, "off")
                elif requests == 3:
                    window[0] = 128_000
                await run.do(Resume())
            assert run.state.nodes["n"].result.text == "answer 4"
