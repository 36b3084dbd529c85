"""What is sent and read on each wire API."""

import asyncio
import base64
import json
import sys
import threading
from contextlib import aclosing

import pytest

from flowboard.domain.errors import InputError
from flowboard.domain.models.credential import Credential
from flowboard.domain.models.model import Candidate
from flowboard.domain.transcript import Image, Reply, ToolCall, ToolResult
from flowboard.domain.usage import Prices, Usage
from flowboard.llm import client
from flowboard.llm.client import Clients
from flowboard.llm.probe import probe, served_models
from flowboard.llm.request import CompletionRequest
from flowboard.llm.tokens import estimate, priced
from flowboard.store.codec import encode
from tests.support.asking import CREDENTIAL, HELLO, answer_to, ask, model_at
from tests.support.model_server import APIS, KEY, ModelServer, call, fail, say

each_api = pytest.mark.parametrize("api", APIS)


def answered(reply, text="contents"):
    """The conversation after the reply's calls, with the reply as a restart reads it from disk."""
    saved = Reply.model_validate(json.loads(encode(reply)))
    return [*HELLO, saved, *(ToolResult(call=each.id, name=each.name, text=text) for each in reply.calls)]


@each_api
async def test_a_turn_with_two_calls_and_the_turn_after_it(api):
    heard, calls = [], [call("read", path="a"), call("read", path="设计.md")]
    with ModelServer(lambda _: say("Looking now", calls, usage=(1000, 500))) as server:
        answer = await ask(model_at(server, api), heard=heard)
        await ask(model_at(server, api), answered(answer.outcome))
    assert answer.outcome.text == "Looking now" == "".join(text for kind, text in heard if kind == "text")
    assert [json.loads(each.arguments)["path"] for each in answer.outcome.calls] == ["a", "设计.md"]
    assert answer.usage == Usage(input=1000, output=500, cost=0.002)
    first, second = server.requests
    assert (first.system, first.prompt, first.tools, first.turn) == ("Be brief.", "Hello", ["read"], 0)
    assert (second.system, second.last, second.turn) == ("Be brief.", "contents", 1)
    assert json.dumps(second.body).count(calls[1].id + '"') >= 2


@each_api
async def test_reasoning_goes_back_to_its_own_model_only(api):
    seal = {"openai-completions": '"reasoning_content": "Hmm"', "google-generative-ai": "c2VhbGVk"}
    with ModelServer(lambda _: say(calls=[call("read", path="a")], thought="Hmm")) as server:
        model = model_at(server, api, reasoning=True)
        reply = (await ask(model)).outcome
        await ask(model, answered(reply))
        await ask(model_at(server, api, id="other", reasoning=True), answered(reply))
    own, other = (json.dumps(request.body) for request in server.requests[1:])
    assert reply.text == ""
    assert seal.get(api, "sealed") in own
    assert seal.get(api, "sealed") not in other and "Hmm" not in other


async def test_another_models_call_ids_are_made_acceptable():
    reply = Reply(model="kimi/k", parts=(ToolCall(id="functions.read:0", name="read", arguments="{oops"),))
    with ModelServer(lambda _: say("ok")) as server:
        await ask(model_at(server, "anthropic-messages"), answered(reply))
    _, made, result = (message["content"][0] for message in server.requests[0].body["messages"])
    assert made["id"] == result["tool_use_id"] and made["id"].replace("_", "").isalnum()
    assert made["input"] == {"unreadable": "{oops"}


@each_api
async def test_an_image_from_a_tool_is_sent(api):
    reply = Reply(model="test/m", parts=(ToolCall(id="c", name="read", arguments="{}"),))
    result = ToolResult(
        call="c", name="read", text="a.png", images=(Image(media_type="image/png", path="p"),)
    )
    with ModelServer(lambda _: say("ok")) as server:
        await ask(model_at(server, api, images=True), [*HELLO, reply, result], images={"p": b"pixels"})
        await ask(model_at(server, api), [*HELLO, reply, result])
    assert base64.b64encode(b"pixels").decode() in json.dumps(server.requests[0].body)
    assert "cannot be shown" in server.requests[1].last


@pytest.mark.parametrize(
    ("api", "path", "header", "value"),
    [
        ("openai-completions", "/v1/chat/completions", "authorization", f"Bearer {KEY}"),
        ("openai-responses", "/v1/responses", "authorization", f"Bearer {KEY}"),
        ("azure-openai-responses", "/v1/responses", "api-key", KEY),
        ("anthropic-messages", "/v1/messages", "x-api-key", KEY),
        ("google-generative-ai", "/v1beta/models/m:streamGenerateContent", "x-goog-api-key", KEY),
        ("google-vertex", "/v1/publishers/google/models/m:streamGenerateContent", "x-goog-api-key", KEY),
    ],
)
async def test_an_endpoint_gets_its_own_key_and_nothing_from_the_environment(
    api, path, header, value, monkeypatch
):
    with ModelServer(lambda _: say("ok")) as server, ModelServer(lambda _: say("no")) as elsewhere:
        for name in ("OPENAI", "ANTHROPIC", "GOOGLE", "GEMINI", "GOOGLE_GEMINI", "GOOGLE_VERTEX"):
            for setting in ("API_KEY", "AUTH_TOKEN", "ORG_ID", "PROJECT_ID"):
                monkeypatch.setenv(f"{name}_{setting}", "ambient")
            monkeypatch.setenv(f"{name}_CUSTOM_HEADERS", "X-Secret: ambient")
            monkeypatch.setenv(f"{name}_BASE_URL", elsewhere.url)
        monkeypatch.setenv("HTTP_PROXY", elsewhere.url)
        answer = await ask(model_at(server, api))
        await ask(model_at(server, api), credential=Credential())
    keyed, keyless = server.requests
    assert (answer.outcome.text, keyed.path.partition("?")[0], keyed.headers[header]) == ("ok", path, value)
    assert keyed.headers["user-agent"].startswith("flowboard/")
    assert "ambient" not in f"{keyed.headers}{keyless.headers}"
    assert header not in keyless.headers and not elsewhere.requests


async def test_a_bearer_token_and_extra_headers_replace_the_usual_key_header():
    with ModelServer(lambda _: say("ok")) as server:
        await ask(
            model_at(server, "anthropic-messages"), credential=Credential(KEY, True, {"X-Team": "blue"})
        )
    headers = server.requests[0].headers
    assert (headers["authorization"], headers["x-team"], headers["x-api-key"]) == (
        f"Bearer {KEY}",
        "blue",
        None,
    )


@each_api
async def test_a_redirect_is_not_followed(api):
    with ModelServer(lambda _: say("no")) as elsewhere:
        failure = (
            await answer_to(fail(307, "moved", {"location": elsewhere.url + "/v1/messages"}), api)
        ).outcome
    assert failure.kind == "bad_request" and "base URL" in failure.message
    assert not elsewhere.requests


async def test_a_missing_extra_says_what_to_install(monkeypatch):
    monkeypatch.setitem(sys.modules, "boto3", None)
    monkeypatch.setitem(sys.modules, "botocore", None)
    monkeypatch.delitem(sys.modules, "flowboard.llm.apis.bedrock", raising=False)
    client._load.cache_clear()
    failure = (await answer_to(say("ok"), "bedrock-converse-stream")).outcome
    assert not failure.retryable and "pip install '.[bedrock]'" in failure.message


async def test_hundreds_of_requests_are_in_flight_at_once():
    everyone = threading.Barrier(128)  # more than the hundred that an HTTP client allows by default

    def script(_):
        everyone.wait(timeout=60)
        return say("ok")

    with ModelServer(script) as server:
        request = CompletionRequest(Candidate(model=model_at(server)), "", HELLO, 100)
        async with aclosing(Clients()) as clients:
            answers = await asyncio.gather(
                *(clients.ask(request, CREDENTIAL, lambda *_: None) for _ in range(128))
            )
    assert {answer.outcome.text for answer in answers} == {"ok"}


def test_cost_counts_cached_tokens_at_their_own_price():
    prices, usage = (
        Prices(input=10, output=20, cache_read=1, cache_write=12),
        Usage(input=1000, output=100, cached=600),
    )
    assert priced(usage, prices, cache_writes=100).cost == pytest.approx((3000 + 600 + 1200 + 2000) / 1e6)
    assert priced(usage, None) == Usage(input=1000, output=100, cached=600, unpriced=True)


def test_chinese_is_estimated_by_the_character():
    assert (estimate("word" * 100), estimate("设计文档" * 100)) == (100, 400)


async def test_a_probe_gives_the_answer_or_the_failure():
    with ModelServer(
        lambda request: say("ready") if request.model == "m" else fail(404, "no such")
    ) as server:
        assert await probe(model_at(server), CREDENTIAL) == "ready"
        assert (await probe(model_at(server, id="x"), CREDENTIAL)).kind == "model_missing"
        assert await served_models(server.url + "/v1/") == ["m"]
    with pytest.raises(InputError, match="Check that the server runs"):
        await served_models(server.url + "/v1")
