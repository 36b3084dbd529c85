"""An MCP server on loopback that speaks the protocol of 2025, with sessions, as most deployed ones do."""

import json
import threading
import uuid
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

EMPTY = {"type": "object"}
TOOLS = [
    {"name": "look", "inputSchema": EMPTY, "annotations": {"readOnlyHint": True}},
    {"name": "erase", "inputSchema": EMPTY},
]


class _Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def do_GET(self):
        self._send(405)

    def do_DELETE(self):
        self._send(200)

    def do_POST(self):
        site = self.server
        message = json.loads(self.rfile.read(int(self.headers["content-length"])))
        site.requests.append((self.path, self.headers))
        session = self.headers["mcp-session-id"]
        if site.status:
            self._send(site.status)
        elif message["method"] == "initialize":
            site.session = uuid.uuid4().hex
            about = {"name": "site", "version": "1"}
            self._answer(message, protocolVersion="2025-06-18", capabilities={"tools": {}}, serverInfo=about)
        elif not session or session != site.session:
            self._send(404 if session else 400)
        elif "id" not in message:
            self._send(202)
        elif message["method"] == "tools/list":
            self._answer(message, tools=site.tools)
        else:
            site.calls.append(message["params"]["name"])
            self._answer(message, **site.result)

    def _answer(self, message, **result):
        data = json.dumps({"jsonrpc": "2.0", "id": message["id"], "result": result})
        headers = {"content-type": "text/event-stream", "mcp-session-id": self.server.session}
        self._send(200, f"event: message\ndata: {data}\n\n".encode(), headers)

    def _send(self, status, body=b"", headers=None):
        self.send_response(status)
        for name, value in {"content-length": len(body), **(headers or {})}.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(body)


class McpSite(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/mcp"
        self.tools, self.result = TOOLS, {"content": [{"type": "text", "text": "ok"}]}
        self.session, self.status, self.requests, self.calls = None, None, [], []

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()
