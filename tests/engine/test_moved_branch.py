"""A check counts for an automatic accept only on the tip that it saw."""

import json

import pytest

from flowboard.store.runs import read_state
from tests.support.model_server import ModelServer, call, say
from tests.support.runs import finished
from tests.support.workbench import commit_files, git


@pytest.mark.parametrize(("test", "status"), [("test ! -e theirs", "rejected"), ("true", "accepted")])
async def test_a_change_is_checked_again_if_someone_else_commits_meanwhile(project, isolated, test, status):
    (isolated / ".gitconfig").write_text("[user]\nname = Ada\nemail = ada@example.invalid\n")
    commit_files(project, {".gitignore": ".pi/\n"})
    git(project, "branch", "work")
    commit_files(project, {"theirs": "x"})
    accept = {"run": f"git update-ref refs/heads/work main && {test}"}
    node = {"id": "a", "role": "worker", "task": "Write it.", "accept": accept, "attempts": 1}
    write = say(calls=[call("write", path="ours", content="x")])
    with ModelServer(lambda request: say("Done.") if request.turn else write) as server:
        server.configure(project)
        run = await finished(project, json.dumps({"nodes": [node]}), allow=("write",), branch="work")
    assert read_state(run.folder).nodes["a"].status == status
    assert [event.type for event in run.events].count("check.finished") == 2
    assert ("ours" in git(project, "ls-tree", "work")) == (status == "accepted")
