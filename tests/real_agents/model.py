"""The scripted model, as real agents need it: they group their tools, and send requests of their own."""

import json
import os
import re

from tests.support.model_server import ModelServer, call, say
from tests.support.model_wire import FRAMES, api_and_model

_GROUPED = re.compile(r'"name": "(\w+)::(\w+)"')
_USAGE = re.compile(r'"input_tokens": (\d+), "output_tokens": (\d+)')


def _tool_names(tools):
    for tool in tools:
        if tool.get("type") == "namespace":
            yield from (f"{tool['name']}::{name}" for name in _tool_names(tool["tools"]))
        elif "functionDeclarations" in tool:
            yield from _tool_names(tool["functionDeclarations"])
        else:
            yield tool.get("function", tool).get("name", "")


class AgentRequest:
    def __init__(self, path, body):
        self.api, self.model = api_and_model(path, body)
        self.tools = list(_tool_names(body.get("tools", [])))
        self.text = json.dumps({key: value for key, value in body.items() if key != "tools"})

    @property
    def is_side_request(self):
        """For a session's title, or for a next prompt to suggest. The latter carries the tools."""
        return not self.tools or "SUGGESTION MODE" in self.text

    def flowboard_call(self, tool, **arguments):
        """Each agent has its own prefix for an MCP server's tools."""
        names = [each for each in self.tools if re.search(rf"flowboard\w*?(_|::){tool}$", each)]
        assert len(names) == 1, f"{tool} is not among {self.tools}"
        return call(names[0], **arguments)


def _fitted(frame, request, message_id):
    if request.api == "anthropic-messages":  # Claude Code joins replies of one id, and prices by model
        return frame.replace('"msg_1"', f'"{message_id}"').replace('"m"', json.dumps(request.model))
    if request.api == "openai-responses":
        frame = _GROUPED.sub(r'"namespace": "\1", "name": "\2"', frame)
        return _USAGE.sub(lambda used: f'{used[0]}, "total_tokens": {int(used[1]) + int(used[2])}', frame)
    return frame


class _Handler(ModelServer.handler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["content-length"])))
        if "count_tokens" in self.path:
            return self._send_json(200, {"input_tokens": 10})
        request = AgentRequest(self.path, body)
        if request.is_side_request:
            answer = say("A title")
        elif "WaitForMcpServers" in request.tools and not any("flowboard" in name for name in request.tools):
            answer = say(calls=[call("WaitForMcpServers")])  # Claude Code begins before its servers are up
        else:
            self.server.requests.append(request)
            answer = self.server.script(request)
        if not isinstance(answer, say):
            return self.answer(request, answer)
        message_id = f"msg_{os.urandom(6).hex()}"
        before, after = (
            [_fitted(frame, request, message_id) for frame in frames]
            for frames in FRAMES[request.api](answer)
        )
        return self._stream(before, answer.gate, after)


class AgentModel(ModelServer):
    """`requests` holds, and the script gets, only the requests of the agent's turn."""

    handler = _Handler


def steps(*each):
    """One call for each request, and then closing words. A step makes its call from the request."""
    left = list(each)

    def script(request):
        return say("Working.", [left.pop(0)(request)]) if left else say("All is done.")

    return script


def flowboard_tool(tool, **arguments):
    return lambda request: request.flowboard_call(tool, **arguments)
