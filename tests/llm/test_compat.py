"""What the transport changes in OpenAI-style requests, and what it keeps of their errors."""

import pytest

from flowboard.domain.transcript import Reply, ToolCall, ToolResult
from tests.support.asking import HELLO, answer_to, ask, model_at
from tests.support.model_server import ModelServer, say

CHAT, RESPONSES = "openai-completions", "openai-responses"
AFTER_A_CALL = [
    *HELLO,
    Reply(model="test/m", parts=(ToolCall(id="c", name="read", arguments="{}"),)),
    ToolResult(call="c", name="read", text="设计"),
]


@pytest.mark.parametrize(
    ("api", "compat", "field", "without_flag", "with_flag"),
    [
        (CHAT, {"supportsStore": True}, "store", None, False),
        (CHAT, {"requiresToolsWithToolHistory": True}, "tools", None, []),
        (CHAT, {"zaiToolStream": True}, "tool_stream", None, True),
        (CHAT, {"openRouterRouting": {"order": ["a"]}}, "provider", None, {"order": ["a"]}),
        (RESPONSES, {"supportsMaxOutputTokens": False}, "max_output_tokens", 4096, None),
    ],
)
async def test_a_flag_changes_its_field(api, compat, field, without_flag, with_flag):
    with ModelServer(lambda _: say("ok")) as server:
        await ask(model_at(server, api), AFTER_A_CALL, tools=[])
        await ask(model_at(server, api, compat=compat), AFTER_A_CALL, tools=[])
    assert [request.body.get(field) for request in server.requests] == [without_flag, with_flag]


@pytest.mark.parametrize("api", [CHAT, RESPONSES])
async def test_none_of_the_sdks_headers_is_sent(api):
    with ModelServer(lambda _: say("ok")) as server:
        await ask(model_at(server, api))
    names = {name.lower() for name in server.requests[0].headers}
    assert names == {"host", "content-type", "content-length", "user-agent", "authorization"}


@pytest.mark.parametrize("api", [CHAT, RESPONSES])
async def test_a_reason_beside_the_error_field_is_read(api, monkeypatch):
    def refuse(handler):
        handler.rfile.read(int(handler.headers["content-length"]))
        handler._send_json(400, {"error": "Bad Request", "message": "the prompt is too long"})

    monkeypatch.setattr("tests.support.model_server._Handler.do_POST", refuse)
    assert (await answer_to(None, api)).outcome.kind == "overflow"


@pytest.mark.parametrize(("api", "path"), [(CHAT, "/v1/chat/completions"), (RESPONSES, "/v1/responses")])
async def test_a_query_in_the_base_url_does_not_change_the_path(api, path):
    with ModelServer(lambda _: say("ok")) as server:
        await ask(model_at(server, api, base_url=f"{server.url}/v1?api-version=1"))
    assert server.requests[0].path == path
