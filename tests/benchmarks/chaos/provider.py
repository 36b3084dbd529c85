"""A provider that fails at seeded points, and records what it was asked, answered and billed.

Each answer carries a mark of its own. A later request shows by its marks which answers the engine still has.
"""

import random
import re
import select
import threading
import time
from collections import Counter
from dataclasses import dataclass, replace

from flowboard.worker.agent.request_sender import TRIAL_PROMPT
from tests.support.billing_server import BillingServer, cut_stream, drop, output_limit
from tests.support.model_server import fail, say

FAULTS = {
    "cut stream": cut_stream(),
    "dropped connection": drop(),
    "429 with a wait": fail(429, "Too many requests.", {"retry-after": 1}),
    "503": fail(503, "Service unavailable."),
}
_CHANCES = {"cut stream": 0.1, "dropped connection": 0.1, "429 with a wait": 0.03, "503": 0.09, None: 0.68}
_OUTAGE_CHANCE, _OUTAGE_SECONDS = 0.03, 2.0  # a fault may go on for all requests, the trials too
# Of one turn, outside outages. A request that keeps failing alone rightly fails its attempt.
_MOST_FAULTS = 3
_MARK = re.compile(r"mark-\d{5}")


def marks_in(text):
    return set(_MARK.findall(text))


@dataclass
class Exchange:
    engine: int  # how many had been started
    talk: str | None  # which conversation; None for a trial
    turn: int
    heard: set  # the marks in the request
    arrived: float
    decided: float = 0.0  # just before the first byte of the answer or the fault
    ended: float = 0.0
    fault: str | None = None
    mark: str | None = None  # of an answer that was sent whole
    is_result: bool = False  # of a node, so that it must be passed on


def _task_of(request):
    """The node's name, for the scripted tasks. It stays the same if the node is started afresh."""
    found = re.match(r"Do (\w+)\.", request.prompt)
    return found and found[1]


def _join_prompt(request):
    """Anthropic's API gets a round's briefing in two blocks, for its cache. The scripts expect one."""
    if request.api != "anthropic-messages":
        return
    blocks = request.body["messages"][0]["content"]
    if request.prompt.startswith("# Goal") and len(blocks) > 1 and not blocks[1]["text"].startswith("# Goal"):
        request.prompt += blocks[1]["text"]
        if request.last == blocks[1]["text"]:
            request.last = request.prompt


class _Handler(BillingServer.handler):
    def answer(self, request, answer):
        exchange, provider = request.exchange, self.server
        fault, seconds = provider.fate_of(exchange)
        try:
            hung_up, _, _ = select.select([self.connection], [], [], seconds)
            exchange.decided = time.monotonic()
            if hung_up:  # a provider writes on, and bills it
                provider.charge(request, output_limit(request))
                self.close_connection = True
            elif fault:
                exchange.fault = fault
                super().answer(request, FAULTS[fault])
            else:
                mark = f"mark-{request.number:05}"
                super().answer(request, replace(answer, text=f"{answer.text} {mark}".strip()))
                exchange.mark, exchange.is_result = mark, bool(_task_of(request)) and not answer.calls
        finally:
            exchange.ended = time.monotonic()


class Provider(BillingServer):
    handler = _Handler

    def __init__(self, seed):
        super().__init__(None)
        self.seed, self.engine, self.exchanges = seed, 0, []
        self._tries, self._faults = Counter(), Counter()
        self._outage, self._outage_ends = None, 0.0
        self._records = threading.Lock()

    @property
    def script(self):
        return self._record_and_answer

    @script.setter
    def script(self, script):
        self._script = script

    @property
    def idle(self):
        return all(each.ended for each in self.exchanges)

    def _record_and_answer(self, request):
        _join_prompt(request)
        is_trial = request.prompt == TRIAL_PROMPT
        talk = None if is_trial else _task_of(request) or request.prompt
        if talk and request.model != self.models[0]:  # candidates have one prompt, and a model each
            talk = f"{request.model}: {talk}"
        request.exchange = Exchange(self.engine, talk, request.turn, marks_in(request.text), time.monotonic())
        answer = say("ready") if is_trial else self._script(request)
        with self._records:
            request.number = len(self.exchanges)
            self.exchanges.append(request.exchange)
        return answer

    def fate_of(self, exchange):
        """The fault, if any, and the delay. Seeded by the turn, since threads come in any order."""
        with self._records:
            turn = (exchange.talk, exchange.turn)
            name = (exchange.talk or "")[:20]
            self._tries[name] += 1
            seeded = random.Random(f"{self.seed} {name} {self._tries[name]}")
            delay = seeded.uniform(0.01, 0.12)
            if exchange.arrived < self._outage_ends:
                self._faults[turn] += 1
                return self._outage, delay
            if exchange.talk is None or self._faults[turn] >= _MOST_FAULTS:
                return None, delay
            [fault] = seeded.choices(list(_CHANCES), list(_CHANCES.values()))
            self._faults[turn] += bool(fault)
            # An address that has never answered is taken for a wrong one, so no outage comes first.
            if fault and seeded.random() < _OUTAGE_CHANCE and any(each.heard for each in self.exchanges):
                self._outage, self._outage_ends = fault, exchange.arrived + _OUTAGE_SECONDS
            return fault, delay
