"""Two `best_of` nodes at once: a reviewer picks for one, and the other is a race."""

import json
import re
from contextlib import contextmanager

from tests.benchmarks.chaos.checks import require
from tests.support.model_server import call, say
from tests.support.rivals import is_pick, is_review, letter_with, verdict
from tests.support.runs import write_graph
from tests.support.workbench import commit_files, git, git_state

RIVALS = ("alpha", "bravo", "charlie")


def _script(request):
    if is_pick(request):
        return verdict(letter_with("+bravo", request.prompt))
    if is_review(request):  # a pick counts as the review, and two always pass their check
        return verdict("fail")
    folder = re.match(r"Fill (\w+)", request.prompt)[1]
    if (request.turn and "interrupted" not in request.text.rpartition("Done")[2]) or request.turn > 2:
        return say("Done.")
    names = ("shared", request.model)
    return say(calls=[call("write", path=f"{folder}/{name}.txt", content=request.model) for name in names])


def _node(name, **stages):
    return {
        "id": name,
        "role": "worker",
        "task": f"Fill {name}.",
        "best_of": [{"model": f"graph-test/{model}"} for model in RIVALS],
        "attempts": 2,
        "accept": {"run": f"sleep 0.1; grep -qv charlie {name}/shared.txt", **stages},
    }


@contextmanager
def candidates(project, model):
    """Yields what a Scenario is made of."""
    commit_files(project, {".gitignore": ".pi"})
    write_graph(
        project, json.dumps({"goal": "g", "nodes": [_node("judged", review="reviewer"), _node("race")]})
    )
    before, model.script, model.models = git_state(project), _script, ("m", *RIVALS)

    def inspect(moved):
        for folder, may_win in (("judged", ("bravo",)), ("race", ("alpha", "bravo"))):
            found = {path.stem: path.read_text() for path in moved.glob(f"{folder}/*")}
            winners = [{"shared": name, name: name} for name in may_win]
            require(found in winners, "not one winner", f"{folder} has {found}")
        require(git_state(moved) == before, "changed", "the user's index or refs")
        worktrees = git(moved, "worktree", "list")
        require(worktrees.count("\n") == 1, "left", worktrees)

    yield ("run", "graph.yaml", "--allow", "write", "--concurrency", "6"), "Done.", 14, inspect
