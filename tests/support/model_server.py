"""A scripted model on loopback, behind the four wire APIs.

with ModelServer(lambda request: say("done")) as server:
    server.configure(project)
"""

import itertools
import json
import os
import socket
import threading
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from flowboard.bundled import ROLES
from tests.support.model_wire import FRAMES, api_and_model, conversation, tool_names

APIS = tuple(FRAMES)
KEY_VARIABLE, KEY = "GRAPH_TEST_API_KEY", "sk-test-0123456789abcdef"
_call_numbers = itertools.count(1)


@dataclass
class Call:
    name: str
    arguments: str
    id: str = field(default_factory=lambda: f"call_{next(_call_numbers)}")


@dataclass
class Answer:
    text: str = ""
    calls: tuple = ()
    usage: tuple | None = (10, 5)
    gate: threading.Event | None = None  # the text is streamed, and the rest waits for this
    thought: str = ""
    cut: bool = False  # ends at the output limit


@dataclass
class Refusal:
    status: int
    message: str
    headers: dict = field(default_factory=dict)


@dataclass
class Stream:
    """Frames sent as they are, after which the server waits for `gate` or hangs up."""

    frames: list
    gate: threading.Event | None = None
    hang_up: bool = False


say, fail, raw = Answer, Refusal, Stream


def call(name, /, **arguments):
    return Call(name, json.dumps(arguments))


class Request:
    def __init__(self, path, headers, body):
        self.path, self.headers, self.body = path, headers, body
        self.api, self.model = api_and_model(path, body)
        said = conversation(self.api, body)
        heard = [text for role, text in said if role == "user"]
        self.system = "\n".join(text for role, text in said if role == "system")
        self.prompt, self.last = heard[0], heard[-1]
        self.text = "\n".join(text for _, text in said)
        self.tools = tool_names(body)
        self.turn = sum(role == "assistant" for role, _ in said)


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *_):
        pass

    def do_GET(self):
        self._send_json(200, {"data": [{"id": name} for name in self.server.models]})

    def do_POST(self):
        size = int(self.headers["content-length"])
        if len(data := self.rfile.read(size)) < size:
            raise ConnectionResetError
        request = Request(self.path, self.headers, json.loads(data))
        self.server.requests.append(request)
        self.answer(request, self.server.script(request))

    def answer(self, request, answer):
        if isinstance(answer, Refusal):
            error = {"message": answer.message, "code": answer.status, "type": "error"}
            self._send_json(answer.status, {"error": error}, answer.headers)
        elif isinstance(answer, Stream):
            self._stream(answer.frames, answer.gate, None if answer.hang_up else [])
        else:
            before, after = FRAMES[request.api](answer)
            self._stream(before, answer.gate, after)

    def _begin(self, status, headers):
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, str(value))
        self.end_headers()

    def _send_json(self, status, value, headers=None):
        data = json.dumps(value).encode()
        self._begin(
            status, {"content-type": "application/json", "content-length": len(data), **(headers or {})}
        )
        self.wfile.write(data)

    def _stream(self, before, gate, after):
        self._begin(200, {"content-type": "text/event-stream", "transfer-encoding": "chunked"})
        self._write(before)
        while gate and not gate.wait(0.1):
            if self.server.closing:
                raise ConnectionResetError
        if after is None:
            raise ConnectionResetError
        self._write(after, b"0\r\n\r\n")

    def _write(self, frames, ending=b""):
        data = "".join(frames).encode()
        self.wfile.write((b"%x\r\n%s\r\n" % (len(data), data) if data else b"") + ending)


class ModelServer(ThreadingHTTPServer):
    request_queue_size = 1024
    handler = _Handler

    def __init__(self, script):
        super().__init__(("127.0.0.1", 0), self.handler)
        self.script, self.requests, self.models, self.closing = script, [], ("m",), False
        self.url = f"http://127.0.0.1:{self.server_port}"

    def __enter__(self):
        self._thread = threading.Thread(target=self._accept, daemon=True)
        self._thread.start()
        return self

    def __exit__(self, *_):
        self.closing = True
        socket.create_connection(self.server_address).close()  # wakes the thread, with no polling delay
        self._thread.join()
        self.server_close()

    def _accept(self):
        while not self.closing:
            self.handle_request()

    def finish_request(self, request, client_address):
        with suppress(ConnectionError):  # a cancelled or killed client; a script's own fault is still shown
            super().finish_request(request, client_address)

    def base_url(self, api):
        return self.url + {"anthropic-messages": "", "google-generative-ai": "/v1beta"}.get(api, "/v1")

    def configure(self, project, api="openai-completions", models=("m",), roles=None, **model_fields):
        """Make the first of `models` every built-in role's model. `roles` adds to each role's settings."""
        self.models = models
        os.environ[KEY_VARIABLE] = KEY
        definition = {
            "provider": "graph-test",
            "api": api,
            "baseUrl": self.base_url(api),
            "input": ["text"],
            "contextWindow": 128_000,
            "maxTokens": 4096,
            "reasoning": False,
            "cost": {"input": 1, "output": 2, "cacheRead": 0, "cacheWrite": 0},
            "auth": {"type": "env", "variable": KEY_VARIABLE},
            **model_fields,
        }
        roles = {path.stem: {} for path in ROLES.glob("[!_]*.md")} | (roles or {})
        config = {
            "version": 1,
            "roles": {name: {"model": f"graph-test/{models[0]}", **own} for name, own in roles.items()},
            "profiles": {},
            "models": {f"graph-test/{name}": {"id": name, "name": name, **definition} for name in models},
        }
        (project / ".pi").mkdir(exist_ok=True)
        (project / ".pi" / "graph-models.json").write_text(json.dumps(config, indent=2))
