"""Bedrock's client against a loopback HTTPS server. These tests need the `bedrock` extra."""

import json
import ssl
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from flowboard.domain.models.credential import Credential
from flowboard.domain.models.model import AuthRef, ModelDef
from tests.support.asking import ask
from tests.support.model_server import KEY

pytest.importorskip("boto3")


class Overloaded(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def do_POST(self):
        self.rfile.read(int(self.headers["content-length"]))
        self.server.authorizations.append(self.headers.get_all("authorization"))
        body = json.dumps({"message": "Try again later"}).encode()
        self.send_response(503)
        self.send_header("content-length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)


@pytest.fixture
def server(tmp_path, monkeypatch):
    key, certificate = tmp_path / "key.pem", tmp_path / "certificate.pem"
    make = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=test -addext subjectAltName=IP:127.0.0.1"
    subprocess.run([*make.split(), "-keyout", key, "-out", certificate], check=True, capture_output=True)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(certificate, key)
    monkeypatch.setenv("AWS_CA_BUNDLE", str(certificate))
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    monkeypatch.setenv("AWS_MAX_ATTEMPTS", "3")
    for name in ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_BEARER_TOKEN_BEDROCK"):
        monkeypatch.setenv(name, "ambient")
    with ThreadingHTTPServer(("127.0.0.1", 0), Overloaded) as server:
        server.socket = tls.wrap_socket(server.socket, server_side=True)
        server.authorizations = []
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


@pytest.mark.parametrize(("key", "sent"), [(KEY, f"Bearer {KEY}"), ("", "Bearer unused")])
async def test_one_request_is_made_with_the_configured_key_and_no_aws_login(server, key, sent):
    model = ModelDef(
        provider="test",
        id="anthropic.claude-sonnet-5-v1:0",
        api="bedrock-converse-stream",
        base_url=f"https://127.0.0.1:{server.server_port}",
        auth=AuthRef(type="none"),
    )
    failure = (await ask(model, credential=Credential(key))).outcome
    assert (failure.kind, failure.message) == ("unavailable", "HTTP 503: Try again later")
    assert server.authorizations == [[sent]]
