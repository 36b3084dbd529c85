"""Bedrock's client against a loopback HTTPS server. These tests need the `bedrock` extra."""

import json
import ssl
import struct
import subprocess
import threading
import zlib
from contextlib import aclosing
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from flowboard.domain.models.credential import Credential
from flowboard.domain.models.model import AuthRef, Candidate, ModelDef
from flowboard.domain.transcript import ToolResult
from flowboard.llm.client import Clients
from flowboard.llm.request import CompletionRequest
from tests.support.asking import HELLO, ask
from tests.support.model_server import KEY

pytest.importorskip("boto3")


MODEL_ID = "us.anthropic.claude-sonnet-5-5"
OVERLOADED = (503, "ServiceUnavailableException", "Try again later")


def frame(kind, payload, exception=False):
    """One message of Amazon's event stream."""
    what = "exception" if exception else "event"
    fields = {":message-type": what, f":{what}-type": kind, ":content-type": "application/json"}
    headers = b"".join(
        bytes([len(name)]) + name.encode() + struct.pack(">BH", 7, len(value)) + value.encode()
        for name, value in fields.items()
    )
    body = json.dumps(payload).encode()
    message = struct.pack(">II", len(headers) + len(body) + 16, len(headers))
    message += struct.pack(">I", zlib.crc32(message)) + headers + body
    return message + struct.pack(">I", zlib.crc32(message))


def delta(index, **fields):
    return frame("contentBlockDelta", {"contentBlockIndex": index, "delta": fields})


USAGE = {"inputTokens": 10, "cacheReadInputTokens": 90, "outputTokens": 5, "totalTokens": 105}
REPLY = [
    frame("messageStart", {"role": "assistant"}),
    delta(0, reasoningContent={"text": "Hm"}),
    delta(0, reasoningContent={"signature": "SIGNED"}),
    delta(1, text="Reading."),
    frame(
        "contentBlockStart",
        {"contentBlockIndex": 2, "start": {"toolUse": {"toolUseId": "t", "name": "read"}}},
    ),
    delta(2, toolUse={"input": '{"path":'}),
    delta(2, toolUse={"input": '"a"}'}),
    frame("contentBlockStop", {"contentBlockIndex": 2}),
    frame("messageStop", {"stopReason": "tool_use"}),
    frame("metadata", {"usage": USAGE, "metrics": {"latencyMs": 1}}),
]


class Bedrock(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["content-length"])))
        self.server.requests.append((self.path, self.headers, body))
        if isinstance(self.server.answer, tuple):
            status, kind, message = self.server.answer
            data = json.dumps({"message": message}).encode()
            self.send_response(status)
            self.send_header("x-amzn-errortype", kind)
        else:
            data = b"".join(self.server.answer)
            self.send_response(200)
        self.send_header("content-length", str(len(data)))
        self.end_headers()
        self.wfile.write(data)


@pytest.fixture(scope="module")
def certificate(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tls")
    key, certificate = folder / "key.pem", folder / "certificate.pem"
    make = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=test -addext subjectAltName=IP:127.0.0.1"
    subprocess.run([*make.split(), "-keyout", key, "-out", certificate], check=True, capture_output=True)
    return certificate, key


@pytest.fixture
def server(certificate, monkeypatch):
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(*certificate)
    monkeypatch.setenv("AWS_CA_BUNDLE", str(certificate[0]))
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    monkeypatch.setenv("AWS_MAX_ATTEMPTS", "3")
    for name in ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_BEARER_TOKEN_BEDROCK"):
        monkeypatch.setenv(name, "ambient")
    with ThreadingHTTPServer(("127.0.0.1", 0), Bedrock) as server:
        server.socket = tls.wrap_socket(server.socket, server_side=True)
        server.requests, server.answer = [], OVERLOADED
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


def model_of(server):
    return ModelDef(
        provider="test",
        id=MODEL_ID,
        api="bedrock-converse-stream",
        base_url=f"https://127.0.0.1:{server.server_port}",
        auth=AuthRef(type="none"),
        reasoning=True,
    )


@pytest.mark.parametrize(("key", "sent"), [(KEY, f"Bearer {KEY}"), ("", "Bearer unused")])
async def test_one_request_is_made_with_the_configured_key_and_no_aws_login(server, key, sent):
    failure = (await ask(model_of(server), credential=Credential(key, headers={"X-Team": "blue"}))).outcome
    assert (failure.kind, failure.message) == ("unavailable", "HTTP 503: Try again later")
    [(_, headers, _)] = server.requests
    assert (headers.get_all("authorization"), headers["x-team"]) == ([sent], "blue")


async def test_a_streamed_call_and_its_thinking_make_the_round_trip(server):
    server.answer = REPLY
    reply = (await ask(model_of(server), thinking="high")).outcome
    assert (reply.text, json.loads(reply.calls[0].arguments)) == ("Reading.", {"path": "a"})
    assert (reply.usage.input, reply.usage.cached, reply.usage.output) == (100, 90, 5)
    await ask(model_of(server), [*HELLO, reply, ToolResult(call="t", name="read", text="found")])
    path, _, body = server.requests[1]
    assert path == f"/model/{MODEL_ID}/converse-stream" and body["inferenceConfig"]["maxTokens"] == 4096
    _, own, result = (message["content"] for message in body["messages"])
    assert own[0] == {"reasoningContent": {"reasoningText": {"text": "Hm", "signature": "SIGNED"}}}
    assert result[0]["toolResult"]["toolUseId"] == "t"
    assert "cachePoint" in result[-1] and "cachePoint" in body["system"][-1]
    assert body["additionalModelRequestFields"]["thinking"] == {"type": "adaptive", "display": "summarized"}


async def test_a_temperature_is_sent(server):
    model = model_of(server).model_copy(update={"id": "us.anthropic.claude-sonnet-4-6"})
    request = CompletionRequest(Candidate(model=model, temperature=0.2), "", HELLO, 100)
    async with aclosing(Clients()) as clients:
        await clients.ask(request, Credential(KEY), lambda *_: None)
    assert server.requests[0][2]["inferenceConfig"]["temperature"] == 0.2


async def test_errors_are_classed(server):
    model = model_of(server)
    bad_call = {"message": "Model produced invalid sequence as part of ToolUse."}
    async with aclosing(Clients()) as clients:
        for server.answer, kind in (
            ((429, "ThrottlingException", "Too many tokens, please wait before trying again."), "rate_limit"),
            ((400, "ValidationException", "Input is too long for requested model."), "overflow"),
            ((400, "ValidationException", "The provided model identifier is invalid."), "model_missing"),
            ((400, "ServiceQuotaExceededException", "Your request exceeds the service quota."), "quota"),
            ((403, "AccessDeniedException", "You don't have access to the model."), "auth"),
            ((424, "ModelErrorException", "The model failed."), "unavailable"),
            ([*REPLY[:4], frame("throttlingException", {"message": "Slow down"}, True)], "rate_limit"),
            ([*REPLY[:4], frame("modelStreamErrorException", bad_call, True)], "invalid_result"),
            (REPLY[:4], "stream"),
        ):
            request = CompletionRequest(Candidate(model=model), "", HELLO, 100)
            assert (await clients.ask(request, Credential(KEY), lambda *_: None)).outcome.kind == kind


def test_only_bedrocks_own_hosts_get_the_aws_login():
    from flowboard.llm.apis.bedrock import amazon_region

    assert amazon_region("bedrock-runtime.eu-central-1.amazonaws.com") == "eu-central-1"
    assert amazon_region("vpce-0a1-b2.bedrock-runtime.us-gov-west-1.vpce.amazonaws.com") == "us-gov-west-1"
    assert amazon_region("someone.execute-api.us-east-1.amazonaws.com") is None
