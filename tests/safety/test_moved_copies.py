"""A project that is moved during a check is left with no record of flowboard's copies."""

import shutil

from tests.support.model_server import ModelServer, call, say
from tests.support.runs import cli, write_graph
from tests.support.workbench import commit_files, git


def writer(request):
    return say("Done.") if request.turn else say(calls=[call("write", path="new.txt", content="new")])


def test_git_forgets_the_copies_and_keeps_the_users_own(project, tmp_path, monkeypatch):
    commit_files(project, {".gitignore": ".pi"})
    git(project, "worktree", "add", "--detach", tmp_path / "unplugged")
    shutil.rmtree(tmp_path / "unplugged")
    moved = project.with_name("moved")
    check = f"test -e {moved} || {{ mv {project} {moved}; sleep 60; }}"
    node = f"{{id: a, role: worker, task: Write., accept: {{run: '{check}'}}}}"
    write_graph(project, f"goal: g\nnodes: [{node}]")
    with ModelServer(writer) as model:
        model.configure(project)
        assert cli("run", "graph.yaml", "--allow", "write", "--id", "r", "--headless").exit_code == 3
        monkeypatch.chdir(moved)
        assert cli("resume", "r", "--here", "--headless").exit_code == 0
    assert (moved / "new.txt").read_text() == "new"
    listed = [line.split()[0] for line in git(moved, "worktree", "list").splitlines()]
    assert listed == [str(moved), str(tmp_path / "unplugged")]
