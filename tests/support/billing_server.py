"""A scripted model that keeps its own bill, as a provider does, whatever becomes of the connection.

with BillingServer(lambda request: cut_stream()) as server:
    server.configure(project)
    ...
    assert server.tokens <= cap

A token is four characters. A refusal is free. A fault is billed at its worst: the model has written up to
the output limit, and nobody has seen it. An answer is billed and reported at its real size, and stops at
the output limit.
"""

import json
import re
import select
import threading
from dataclasses import dataclass, replace
from math import ceil

from tests.support.model_server import ModelServer, Refusal, _Handler, raw, say
from tests.support.model_wire import FRAMES, chunk

_PIECE_SECONDS = 0.002  # a model takes time to write, so it does not fill the socket's buffer


@dataclass
class Fault:
    how: str  # "drop", "cut", "silence" or "gateway"


def drop():
    """The connection is closed after the request was read, before any header."""
    return Fault("drop")


def cut_stream():
    return Fault("cut")


def silence():
    """The stream begins, and then nothing more comes."""
    return Fault("silence")


def gateway_timeout():
    return Fault("gateway")


@dataclass
class Runaway:
    """Chat Completions only. Repeats `piece` whatever the output limit, until the client hangs up."""

    piece: str = "and so on and on " * 20
    field: str = "content"  # or "reasoning_content", or "arguments"
    most_tokens: int = 5_000_000


def tokens_in(text):
    return ceil(len(text) / 4)


def output_limit(request):
    return int(re.search(r'"max_?(?:completion_|output_?)?tokens": (\d+)', json.dumps(request.body), re.I)[1])


class _BillingHandler(_Handler):
    def answer(self, request, answer):
        if isinstance(answer, Runaway):
            self._run_away(request, answer)
        elif isinstance(answer, Fault):
            self.server.charge(request, output_limit(request))
            self._fail(request, answer.how)
        elif isinstance(answer, Refusal):
            super().answer(request, answer)
        else:
            super().answer(request, self._billed(request, answer))

    def _fail(self, request, how):
        if how == "drop":
            raise ConnectionResetError
        if how == "gateway":
            super().answer(request, Refusal(504, "The upstream server timed out."))
            return
        first, _ = FRAMES[request.api](say("The first words", usage=(self.server.input_of(request), 0)))
        super().answer(request, raw(first, threading.Event() if how == "silence" else None, hang_up=True))

    def _billed(self, request, answer):
        limit = output_limit(request)
        size = tokens_in(answer.thought + answer.text + "".join(call.arguments for call in answer.calls))
        if size > limit:
            answer, size = (
                replace(answer, text=answer.text[: 4 * limit], thought="", calls=(), cut=True),
                limit,
            )
        self.server.charge(request, size)
        return replace(answer, usage=answer.usage and (self.server.input_of(request), size))

    def _run_away(self, request, runaway):
        delta = {runaway.field: runaway.piece}
        self._begin(200, {"content-type": "text/event-stream", "transfer-encoding": "chunked"})
        if runaway.field == "arguments":
            self._write([chunk({"tool_calls": [{"index": 0, "id": "a", "function": {"name": "ls"}}]})])
            delta = {"tool_calls": [{"index": 0, "function": delta}]}
        self.server.charge(request, 0)
        self.close_connection = True
        for _ in range(runaway.most_tokens // tokens_in(runaway.piece)):
            hung_up, _, _ = select.select([self.connection], [], [], _PIECE_SECONDS)
            if hung_up or self.server.closing:
                return
            self.server.charge(None, tokens_in(runaway.piece))
            self._write([chunk(delta)])


class BillingServer(ModelServer):
    handler = _BillingHandler

    def __init__(self, script):
        super().__init__(script)
        self.input = self.output = 0
        self._lock = threading.Lock()

    @property
    def tokens(self):
        return self.input + self.output

    def cost(self, prices):
        """At these prices, which are those of `configure(cost=...)`."""
        return (self.input * prices["input"] + self.output * prices["output"]) / 1e6

    def input_of(self, request):
        return tokens_in(request.text + json.dumps(request.body.get("tools", "")))

    def charge(self, request, output):
        with self._lock:
            self.input += self.input_of(request) if request else 0
            self.output += output
