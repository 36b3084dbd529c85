"""When a provider asks one agent to wait, the others wait too."""

import json
import threading
import time

import pytest

from tests.safety.scripts import graph
from tests.support.model_server import call, fail, say
from tests.support.runs import PATIENCE, running
from tests.support.supervisors import agent
from tests.support.workbench import eventually

WAIT = 0.4


def slow_down(seconds):
    return fail(429, "Slow down.", {"retry-after": seconds})


def has_heard(run):
    return any("Slow down." in path.read_text() for path in run.folder.path.glob("transcripts/limited@*"))


class Provider:
    """Turns `limited` away while `other` is in flight, and answers `other` once it is let go."""

    def __init__(self, seconds, to_other):
        self._seconds, self._to_other = seconds, to_other
        self._in_flight, self.let_go = threading.Event(), threading.Event()
        self.refused_at, self.later = None, []

    def __call__(self, request):
        if "Do limited." in request.prompt and self.refused_at is None:
            self._in_flight.wait(PATIENCE)
            self.refused_at = time.monotonic()
            return slow_down(self._seconds)
        if "Do other." in request.prompt and not self._in_flight.is_set():
            self._in_flight.set()
            self.let_go.wait(PATIENCE)
            return self._to_other
        self.later.append(time.monotonic())
        return say("Done.")


@pytest.mark.parametrize(
    "to_other", [say(calls=[call("ls")]), slow_down(0.01)], ids=["a reply", "a shorter wait"]
)
async def test_a_wait_that_one_agent_is_given_holds_the_requests_of_another(project, model, to_other):
    provider = model.script = Provider(WAIT, to_other)
    async with running(project, graph(agent("limited"), agent("other"))) as run:
        await eventually(lambda: has_heard(run))
        provider.let_go.set()
        await run.idle()
    assert run.state.status == "completed" and len(provider.later) == 2
    assert min(provider.later) - provider.refused_at >= WAIT


async def test_a_wait_holds_no_request_to_another_provider(project, model):
    path = project / ".pi" / "graph-models.json"
    config = json.loads(path.read_text())
    config["models"]["graph-second/m"] = config["models"]["graph-test/m"] | {"provider": "graph-second"}
    path.write_text(json.dumps(config))
    provider = model.script = Provider(50, say(calls=[call("ls")]))
    async with running(project, graph(agent("limited"), agent("other", model="graph-second/m"))) as run:
        await eventually(lambda: has_heard(run))
        provider.let_go.set()
        await run.until(lambda state: state.nodes["other"].status == "accepted")
        assert run.statuses["limited"] == "running" and len(provider.later) == 1
