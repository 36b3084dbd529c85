"""A scripted model behind several names, each of which does a `best_of` node's task in its own way."""

import json
import re
from contextlib import contextmanager

from tests.support.model_server import ModelServer, call, say
from tests.support.workbench import commit_files

MODELS = ("judge-model", "alpha", "bravo", "charlie")
THREE = [{"model": f"graph-test/{name}"} for name in MODELS[1:]]
NOT_CHARLIE = "echo looked at it; ! grep -q charlie out.txt"


def graph(accept="auto", *others, best_of=THREE, **more):
    node = {"id": "fix", "role": "worker", "task": "Write it.", "accept": accept, "best_of": best_of, **more}
    return json.dumps({"goal": "g", "nodes": [node, *others]})


def writes(request):
    """Each attempt writes a shared file, and one that only this model writes."""
    if request.turn % 2:
        return say(f"Done, says {request.model}.")
    content = f"{request.model} {request.turn // 2 + 1}\n"
    calls = [call("write", path=name, content=content) for name in ("out.txt", f"{request.model}.txt")]
    return say(calls=calls)


def is_pick(request):
    return "# How to pick" in request.prompt


def is_review(request):
    return "# How to review" in request.prompt


def verdict(word, **more):
    return say(calls=[call("submit_result", summary="It is the best.", verdict=word, **more)])


def letter_with(text, prompt):
    """Of the candidate whose part of a judge's prompt has this text."""
    parts = re.split(r"(?m)^# Candidate ", prompt)[1:]
    return next(part[0] for part in parts if text in part)


def made_by(state, model, node="fix"):
    candidates = (state.nodes[each] for each in state.nodes[node].contest.candidates)
    return next(each for each in candidates if each.spec.model == f"graph-test/{model}")


def written(project):
    return {path.name: path.read_text() for path in project.glob("*.txt")}


def only(model, attempt=1):
    """The files of a project in which this model's change, and no other, is applied."""
    return dict.fromkeys(("out.txt", f"{model}.txt"), f"{model} {attempt}\n")


@contextmanager
def rivals(project, *, git=True):
    """Replace `work`, `pick` or `review` to change what the server answers."""

    def script(request):
        if is_pick(request):
            return server.pick(request)
        return server.review(request) if is_review(request) else server.work(request)

    if git:
        commit_files(project, {".gitignore": ".pi/\n"})
    with ModelServer(script) as server:
        server.work, server.review = writes, lambda request: verdict("pass")
        server.pick = lambda request: verdict(letter_with("+bravo", request.prompt))
        server.configure(project, models=MODELS)
        yield server
