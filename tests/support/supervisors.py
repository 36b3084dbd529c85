"""Scripted supervisors. Like a real one, they know only what their briefing says."""

import re

from tests.support.model_server import call, say


def is_supervisor(request):
    return "get_result" in request.tools


def unjudged(request):
    return re.findall(r'^<result node="([^"]+)"', briefing(request), re.M)


def briefing(request):
    """The latest one: a round that was cut off and taken up again has two."""
    return "# Goal" + f"\n{request.text}".rpartition("\n# Goal")[2]


def agent(node_id, task=None, **more):
    return {"id": node_id, "role": "scout", "task": task or f"Do {node_id}.", **more}


def leading(nodes, deliver, worker=lambda request: say("Done.")):
    """Plan `nodes`, accept every result, and complete with `deliver`."""

    def script(request):
        if not is_supervisor(request):
            return worker(request)
        if not request.last.startswith("# Goal") and "\n# Goal" not in request.last:
            return say("Carry on.")
        view = briefing(request)
        if "Next: investigate" in view:
            return say(calls=[call("add_nodes", nodes=nodes)])
        calls = [call("accept", node=node, reason="Fine.") for node in unjudged(request)]
        calls += [call("reply", node=node, text="Yes.") for node in re.findall(r"^- (\S+) asks:", view, re.M)]
        if "Next: complete" in view:
            calls.append(call("complete", node=deliver))
        return say(calls=calls) if calls else say("Waiting.")

    return script
