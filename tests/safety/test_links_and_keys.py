"""A run folder from elsewhere cannot redirect a write, and git is given no key."""

import os
import shutil

from tests.safety.scripts import graph
from tests.support.configs import write
from tests.support.kills import folder_of
from tests.support.model_server import KEY, KEY_VARIABLE
from tests.support.runs import cli, finished, write_graph
from tests.support.supervisors import agent
from tests.support.workbench import commit_files


def test_a_run_with_a_link_deep_in_its_folder_is_refused(project, model, tmp_path):
    mine = write(tmp_path / "mine", "precious")
    nodes = graph({"id": "waits", "run": "true", "accept": "human"}, agent("a", needs=["waits"]))
    cli("run", write_graph(project, nodes), "--id", "r")
    transcripts = folder_of(project, "r").path / "transcripts"
    transcripts.mkdir(exist_ok=True)
    (transcripts / "a@1.jsonl").symlink_to(mine)
    codes = [cli("accept", "r", "waits").exit_code, cli("resume", "r", "--headless").exit_code]
    assert (mine.read_text(), codes) == ("precious", [2, 2])


def spy_on_git(tmp_path, monkeypatch):
    spy = f'#!/bin/sh\necho "$* ${KEY_VARIABLE}" >>{tmp_path}/seen\nexec {shutil.which("git")} "$@"\n'
    write(tmp_path / "bin/git", spy).chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}/bin:{os.environ['PATH']}")
    return tmp_path / "seen"


async def test_no_git_process_of_a_run_is_given_a_key(project, model, tmp_path, monkeypatch):
    commit_files(project, {"a.txt": "one"})
    seen = spy_on_git(tmp_path, monkeypatch)
    await finished(project, graph(agent("a", role="worker")), allow=("write",))
    assert (
        "symbolic-ref" in seen.read_text() and "worktree" in seen.read_text() and KEY not in seen.read_text()
    )


def test_no_git_process_of_a_review_is_given_a_key(project, model, tmp_path, monkeypatch):
    commit_files(project, {"a.txt": "one"})
    write(project / "a.txt", "two")
    seen = spy_on_git(tmp_path, monkeypatch)
    assert cli("review", "--dry-run").exit_code == 0
    assert "diff" in seen.read_text() and KEY not in seen.read_text()
