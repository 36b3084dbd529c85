"""Graphs, scripts and waits that these tests share."""

import asyncio
import json
import os
from contextlib import asynccontextmanager

import psutil
from temporalio.client import Client

from flowboard.store.runs import read_state
from tests.support.kills import folder_of
from tests.support.model_server import call, say
from tests.support.runs import PATIENCE, spawn, write_graph

FIX = call("edit", path="sum.py", oldText="a - b", newText="a + b")
DONE = call("submit_result", summary="Done.")


def nodes(*each):
    return json.dumps({"nodes": each})


def agent(name, role="scout", **more):
    return {"id": name, "role": role, "task": f"Do {name}.", **more}


def in_turns(*turns):
    return lambda request: say(calls=turns[request.turn])


def flags_of(settings):
    return ["--temporal", settings["temporal"], "--queue", settings["queue"]]


def key_of(request):
    return request.headers["authorization"].removeprefix("Bearer ")


async def eventually(condition):
    """For what another process does."""
    async with asyncio.timeout(PATIENCE):
        while not (found := condition()):
            await asyncio.sleep(0.05)
    return found


def _is_running(pid):
    try:
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


class Held:
    """A command that notes each of its starts, and then goes on until it is released."""

    def __init__(self, folder):
        self._starts, self._release = folder / "starts", folder / "release"
        self.command = (
            f"echo $WORKER_NAME $$ >> {self._starts}; "
            f"until [ -e {self._release} ]; do echo held; sleep 0.1; done; echo released"
        )

    def _lines(self):
        return (
            [line.split() for line in self._starts.read_text().splitlines()] if self._starts.exists() else []
        )

    def workers(self):
        return [name for name, _ in self._lines()]

    def has_ended(self):
        return not any(_is_running(int(pid)) for _, pid in self._lines())

    def release(self):
        self._release.touch()


@asynccontextmanager
async def engine_process(project, graph, settings, *flags):
    """The run `r`, by the command line. Leaving the block kills its engine. Gives a reader of its state."""
    folder = folder_of(project, "r")
    path = write_graph(project.parent, graph)
    with spawn("run", path, "--id", "r", "--headless", *flags_of(settings), *flags) as process:
        try:
            await eventually(lambda: process.poll() is not None or folder.events.exists())
            assert process.poll() is None, process.stderr.read()
            yield lambda: read_state(folder)
        finally:
            process.kill()


async def histories(address, run_id):
    """The events of each workflow of this run, as the server has them, by the workflow's id."""
    client = await Client.connect(address, namespace=os.environ.get("TEMPORAL_NAMESPACE", "default"))
    found = {}
    async for each in client.list_workflows():
        if each.id.startswith(f"flowboard/{run_id}"):
            found[each.id] = (await client.get_workflow_handle(each.id).fetch_history()).events
    return found


def payloads(events):
    for event in events:
        started = event.workflow_execution_started_event_attributes
        completed = event.workflow_execution_completed_event_attributes
        yield from (each.data for each in (*started.input.payloads, *completed.result.payloads))
