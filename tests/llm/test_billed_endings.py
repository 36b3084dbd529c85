"""For each way in which a request can end: what it may have been billed."""

import socket
import threading

import pytest

from flowboard.llm import billing, transport
from flowboard.llm.output_meter import OutputMeter
from tests.support.asking import answer_to, ask, model_at
from tests.support.attempts import in_turn
from tests.support.billing_server import (
    BillingServer,
    Runaway,
    cut_stream,
    drop,
    gateway_timeout,
    output_limit,
    silence,
)
from tests.support.model_server import APIS, ModelServer, fail, raw, say
from tests.support.model_wire import FRAMES, chunk, sse

each_api = pytest.mark.parametrize("api", APIS)


@each_api
@pytest.mark.parametrize("fault", [drop, cut_stream, gateway_timeout])
async def test_a_request_whose_end_was_not_seen_is_sent_once_and_may_have_used_all(api, fault):
    with BillingServer(lambda _: fault()) as server:
        at_most = (await ask(model_at(server, api), max_input=500)).at_most
    assert len(server.requests) == 1 and at_most.output == server.output == 4096
    assert at_most.input >= server.input


async def test_so_may_one_that_falls_silent_or_meets_the_time_limit(monkeypatch):
    with BillingServer(lambda _: silence()) as server:
        late = await ask(model_at(server), seconds=0.05)
        monkeypatch.setattr(transport, "IDLE_SECONDS", 0.05)
        silent = await ask(model_at(server))
    assert [(each.outcome.kind, each.at_most.output) for each in (late, silent)] == [
        ("timeout", 4096),
        ("stream", 4096),
    ]


@each_api
async def test_a_request_that_never_connected_is_free(api):
    with ModelServer(None) as server, socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        answer = await ask(model_at(server, api, base_url=f"http://127.0.0.1:{closed.getsockname()[1]}"))
    assert (answer.outcome.kind, answer.usage.tokens, answer.at_most) == ("connection", 0, None)


@pytest.mark.parametrize("status", [400, 429, 500, 502])
async def test_a_prompt_refusal_is_free(status):
    answer = await answer_to(fail(status, "no"))
    assert (answer.usage.tokens, answer.at_most) == (0, None)


async def test_a_server_error_after_long_work_is_not_free_unless_it_turns_the_request_away(monkeypatch):
    monkeypatch.setattr(billing, "SLOW_ERROR_SECONDS", 0)
    billed = [bool((await answer_to(fail(status, "no"))).at_most) for status in (500, 502, 503, 429)]
    assert billed == [True, True, False, False]


async def test_an_error_in_a_stream_is_free_only_before_any_output():
    error = sse({"error": {"code": 429, "message": "slow down"}})
    before = await answer_to(raw([chunk({"role": "assistant"}), error]))
    after = await answer_to(raw([chunk({"content": "So"}), error]))
    assert (before.usage.tokens, before.at_most, after.at_most.output) == (0, None, 4096)


async def test_a_reply_without_usage_may_be_above_its_estimate_and_may_hide_its_thinking():
    uncounted = say("word " * 80, usage=None)
    plain, thinking = await answer_to(uncounted), await answer_to(uncounted, reasoning=True)
    assert plain.usage.output < plain.at_most.output < 200 and thinking.at_most.output == 4096
    assert (await answer_to(say("word " * 80))).at_most is None


async def test_a_request_that_is_sent_twice_stays_within_one_reservation():
    started, _ = FRAMES["anthropic-messages"](say(usage=(300, 0)))
    rejection = sse({"type": "error", "error": {"message": "It is bound to a different conversation."}})
    with ModelServer(in_turn(raw([*started, rejection]), say("ok", usage=(200, 5)))) as server:
        answer = await ask(model_at(server, "anthropic-messages"))
    assert answer.outcome.text == "ok" and answer.at_most.tokens >= 505
    assert output_limit(server.requests[1]) <= 4096 - 300


@pytest.mark.parametrize(
    "runaway",
    [
        Runaway(),
        Runaway("再想一想" * 80, "reasoning_content"),
        Runaway('"и так далее", ' * 30, "arguments"),
        Runaway("x" * 400),
        Runaway("\n" * 2000),
    ],
    ids=["text", "thinking", "arguments", "one word", "white space"],
)
async def test_a_stream_that_passes_its_limit_is_cut_and_the_provider_hears_it(runaway):
    with BillingServer(lambda _: runaway) as server:
        answer = await ask(model_at(server), max_output=300)
    assert answer.cut and answer.overran and answer.at_most.output > answer.usage.output > 300
    assert server.output < runaway.most_tokens / 10


@each_api
async def test_every_api_is_cut(api):
    assert (await answer_to(say("word " * 10_000, gate=threading.Event()), api)).overran


@pytest.mark.parametrize(
    "token",
    [" information", "                if", " 我们的", " который", "ความ", "-" * 64 + " ", ".name", "123"],
)
def test_a_reply_of_the_longest_tokens_is_not_cut_though_it_comes_letter_by_letter(token):
    meter = OutputMeter(1000)
    for letter in token * 1000:
        meter.add(letter)
    assert not meter.overrun
