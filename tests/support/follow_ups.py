"""Scripted models for runs that are followed up."""

import json
import re

from tests.support.model_server import call, say
from tests.support.runs import cli
from tests.support.supervisors import briefing, is_supervisor, unjudged


def turn_by_turn(plans, worker=lambda request: say(f"Did {task_in(request)}.")):
    """`plans` has the nodes for each request. Every result is accepted, and the last node delivered."""

    def script(request):
        if not is_supervisor(request):
            return worker(request)
        if not request.last.startswith("# Goal") and "\n# Goal" not in request.last:
            return say("Carry on.")
        view = briefing(request)
        nodes = plans[view.splitlines()[1]]
        if re.search("Next: (investigate|plan what)", view):
            return say(calls=[call("add_nodes", nodes=nodes)])
        calls = [call("accept", node=node, reason="Fine.") for node in unjudged(request)]
        if "Next: complete" in view:
            calls.append(call("complete", node=nodes[-1]["id"]))
        return say(calls=calls) if calls else say("Waiting.")

    return script


def task_in(request):
    """The latest task of the conversation, which may have begun as another node's."""
    return re.findall(r"^Do (\S+)\.", request.text, re.M)[-1]


def status(*run):
    return json.loads(cli("status", *run, "--json").stdout)
