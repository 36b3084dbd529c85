"""Graphs and scripted models for the tests of the safety rules."""

import json

from tests.support.model_server import call, say
from tests.support.runs import finished
from tests.support.supervisors import is_supervisor


def graph(*nodes):
    return json.dumps({"goal": "g", "nodes": nodes})


def planning(*nodes, worker=lambda request: say("Done.")):
    """A supervisor that adds these nodes, and then leaves the run to the test by asking the person."""
    plans = [call("add_nodes", nodes=nodes)] if nodes else []

    def script(request):
        if not is_supervisor(request):
            return worker(request)
        if request.turn:
            return say("Waiting.")
        return say(calls=[*([plans.pop()] if plans else []), call("ask_user", question="What next?")])

    return script


def calling(*calls):
    """An agent that makes these calls in its first turn, and then finishes."""
    return lambda request: say("Done.") if request.turn else say(calls=calls)


async def answers_to(project, model, *calls, node=None, **settings):
    """What a worker of a real run is told when it makes these calls."""
    model.script = calling(*calls)
    await finished(project, graph({"id": "a", "role": "worker", "task": "Work.", **(node or {})}), **settings)
    messages = model.requests[-1].body["messages"]
    by_id = {each["tool_call_id"]: each["content"] for each in messages if each["role"] == "tool"}
    return [by_id[each.id] for each in calls]


async def refused(run, command):
    """Whether the command is turned away, with nothing logged."""
    before = len(run.events)
    return await run.send(command) is not None and len(run.events) == before
