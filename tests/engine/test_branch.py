"""With a branch, each accepted change is one commit, and all else in the repository stays as it is."""

import asyncio
import json
import os
import shutil
import subprocess

import pytest

import flowboard
from flowboard.config.graphs.graph_file import load_graph
from flowboard.domain import commands as cmd
from flowboard.domain.errors import InputError
from flowboard.domain.settings import RunRequest, Settings
from flowboard.engine.starting import launcher
from flowboard.engine.starting.fork import prepare_fork
from flowboard.engine.starting.launch import create
from flowboard.worker.git.branch import Branch
from tests.support.model_server import ModelServer, say
from tests.support.runs import hosting, prepared, write_graph
from tests.support.shell_writers import ShellWriters, graph_of, lines, set_line, writing
from tests.support.workbench import commit_files, files_in, git, write_files


@pytest.fixture
def repository(project, isolated):
    (isolated / ".gitconfig").write_text("[user]\nname = Ada\nemail = ada@example.invalid\n")
    commit_files(project, {"f": lines(), "tool": "x", "dir/old": "x"})
    return project


def users_own(project):
    refs = [line for line in git(project, "for-each-ref").splitlines() if not line.endswith("/work")]
    return files_in(project), refs, [(project / ".git" / name).read_bytes() for name in ("index", "HEAD")]


def subjects(project, branch="work"):
    return git(project, "log", "--reverse", "--format=%s", f"main..{branch}").splitlines()


async def test_changes_become_commits_that_can_be_reverted_and_made_again(repository):
    write_files(repository, {"f": "staged"})
    git(repository, "add", "f")
    for hook in ("reference-transaction", "post-index-change", "post-checkout", "pre-commit"):
        write_files(repository, {f".git/hooks/{hook}": f"#!/bin/sh\ntouch {repository}/hooked"})
        (repository / ".git/hooks" / hook).chmod(0o755)
    before = users_own(repository)
    first = (
        f"{set_line(1, 'A')}; chmod +x tool; rm -r dir; ln -s f dir; echo Rename the first line. It was dull."
    )
    graph = graph_of(a=first, b=set_line(2, "B"), chained=True)
    assert "will not see it: f." in prepared(repository, graph, branch="work").warnings[0]
    assert not git(repository, "branch", "--list", "work")
    async with writing(repository, graph, branch="work") as run:
        await run.idle()
        applied = git(repository, "rev-parse", "work^{tree}")
        commits = [node.change.commit for node in run.state.nodes.values()]
        assert commits == git(repository, "rev-list", "--reverse", "main..work").split()
        assert git(repository, "show", "work:f") == lines(n1="A", n2="B")
        assert git(repository, "ls-tree", "--format=%(objectmode)", "work").split() == [
            "120000",
            "100644",
            "100755",
        ]
        await run.do(cmd.UndoAll())
        assert not git(repository, "diff", "main", "work")
        assert f"This reverts commit {commits[0]}." in git(repository, "log", "-1", "work")
        await run.do(cmd.Accept(node="a"))
        await run.do(cmd.Accept(node="b"))
    made = ["Rename the first line", "Apply the change of b"]
    assert subjects(repository) == [*made, f'Revert "{made[1]}"', f'Revert "{made[0]}"', *made]
    assert set(git(repository, "log", "--format=%ae%n%ce", "main..work").split()) == {"ada@example.invalid"}
    assert (git(repository, "rev-parse", "work^{tree}"), users_own(repository)) == (applied, before)


async def test_a_models_words_give_git_no_orders(repository):
    words = r"fixup! Fix\033[2J it [skip ci]\n\n---\nCo-authored-by: Eve <e@example.invalid>\0"
    async with writing(repository, graph_of(a=f">new; printf '{words}'"), branch="work") as run:
        await run.idle()
    assert subjects(repository) == ["Fix[2J it (skip ci)"]
    assert git(repository, "log", "-1", "--format=%b", "work").rstrip().splitlines()[2:] == [
        *("> ---", "> Co-authored-by: Eve <e@example.invalid>", ""),
        *(f"Flowboard-Run: {run.state.id}", "Flowboard-Node: a"),
    ]


async def test_a_commit_made_at_the_last_moment_is_kept_and_a_conflict_writes_nothing(
    repository, monkeypatch
):
    advance = Branch.advance

    def after_the_user(branch, old, new, reason):
        monkeypatch.setattr(Branch, "advance", advance)
        commit_files(repository, {"f": lines(n9="mine")}, "Mine")
        git(repository, "branch", "-f", "work", "main")
        return advance(branch, old, new, reason)

    graph = graph_of(a=set_line(1, "A"), b=set_line(1, "B"), accept="human")
    async with writing(repository, graph, branch="work") as run:
        await run.idle()
        monkeypatch.setattr(Branch, "advance", after_the_user)
        await run.do(cmd.Accept(node="a"))
        await run.do(cmd.Accept(node="b"))
    assert (git(repository, "show", "work:f"), len(subjects(repository))) == (lines(n1="A", n9="mine"), 1)
    assert (run.state.nodes["b"].change.to, run.state.nodes["b"].change.conflicts_with) == ("clashed", ("a",))


async def test_nothing_is_written_while_the_branch_is_checked_out_or_gone(repository):
    async with writing(repository, graph_of(a=set_line(1, "A"), accept="human"), branch="work") as run:
        await run.idle()
        for commands, cause in [
            (["switch work"], "checked out in"),
            (["bisect start", "checkout --detach"], "checked out in"),
            (["bisect reset main", "branch -D work"], "deleted"),
        ]:
            for command in commands:
                git(repository, *command.split())
            await run.do(cmd.Accept(node="a"))
            assert cause in run.state.nodes["a"].change.detail
            assert git(repository, "rev-list", "--count", "--branches") == "1\n"
        git(repository, "branch", "work")
        git(repository, "switch", "-c", "other")  # with a branch of its own, the run does not mind
        await run.do(cmd.Accept(node="a"))
    assert (run.state.status, len(subjects(repository))) == ("completed", 1)


@pytest.mark.parametrize("kind", ["lfs", "git-crypt", "autocrlf"])
async def test_merged_files_go_through_the_branchs_filters_in_a_subfolder(repository, kind):
    if kind == "autocrlf":
        git(repository, "config", "core.autocrlf", "true")
    elif not shutil.which("git-" + kind.removeprefix("git-")):
        pytest.skip(f"needs {kind}")
    elif kind == "lfs":
        git(repository, "lfs", "install", "--local")
    else:
        git(repository, "crypt", "init")
    git(repository, "switch", "-c", "work")
    commit_files(repository, {".gitattributes": f"app/g filter={kind}\n", "app/g": lines()})
    git(repository, "switch", "main")  # which has no such attribute
    (repository / "app").mkdir()
    graph = graph_of(a=set_line(1, "A", "g"), b=set_line(9, "B", "g"), accept="human")
    async with writing(repository / "app", graph, branch="work") as run:
        await run.idle()
        await run.do(cmd.Accept(node="a"))
        await run.do(cmd.Accept(node="b"))
    stored = subprocess.check_output(["git", "cat-file", "blob", "work:app/g"], cwd=repository)
    assert (stored == lines(n1="A", n9="B").encode()) == (kind == "autocrlf")
    git(repository, "switch", "work")
    assert (repository / "app/g").read_text() == lines(n1="A", n9="B")


async def test_a_fork_continues_the_branch_or_starts_another_from_it(repository):
    async with writing(repository, graph_of(a=set_line(1, "A"), b="echo x >> log"), branch="work") as run:
        await run.idle()
    fork = prepare_fork(repository, run.folder, redo=["b"], settings=Settings(branch="second"))
    async with hosting(repository, *create(fork), runner=ShellWriters) as forked:
        await forked.idle()
    assert (fork.warnings, len(subjects(repository)), len(subjects(repository, "second"))) == ([], 2, 3)
    assert prepare_fork(repository, run.folder).state.settings.branch == "work"
    git(repository, "branch", "-D", "work")
    assert "may lack the kept changes of a, b" in prepare_fork(repository, run.folder).warnings[0]


def test_a_branch_that_cannot_work_is_refused_before_anything_starts(project, isolated):
    def refusal(name):
        with pytest.raises(InputError) as raised:
            prepared(project, graph_of(a="true"), branch=name)
        return str(raised.value)

    assert "needs a git repository" in refusal("work")
    git(project, "init", "-q")
    assert "needs a commit" in refusal("work")
    commit_files(project, {"f": "x"})
    git(project, "branch", "-M", "main")
    git(project, "worktree", "add", "-b", "busy", "../other")
    git(project, "symbolic-ref", "refs/heads/alias", "refs/heads/main")
    for name in ("", "a b", "-f", "HEAD", "@{-1}", "a..b"):
        assert "not a valid name" in refusal(name)
    assert all("cannot exist beside" in refusal(name) for name in ("main/x", "MAIN"))
    assert all("is checked out in" in refusal(name) for name in ("main", "busy"))
    assert "another name for" in refusal("alias") and "git identity" in refusal("work")


def test_a_writer_that_may_not_write_is_warned_of(project):
    nodes = [{"id": role, "role": role, "task": "Go."} for role in ("worker", "reviewer")]
    with ModelServer(say) as server:
        server.configure(project)
        (warning,) = prepared(project, json.dumps({"nodes": nodes})).warnings
        assert warning.startswith("Without --allow write, worker cannot")
        assert not prepared(project, json.dumps({"nodes": nodes}), allow=("write",)).warnings


def test_the_setup_of_settings_is_used_unless_the_run_has_its_own(project, isolated):
    def configure(command):
        write_files(isolated, {".pi/agent/settings.json": json.dumps({"flowboard": {"setup": command}})})

    configure("make deps")
    graph = "nodes: [{id: a, run: echo}]"
    assert prepared(project, f"setup: own\n{graph}").state.settings.setup == "own"
    assert not prepared(project, graph, setup="").state.settings.setup
    run = prepared(project, graph)
    assert run.state.settings.setup == "make deps"
    os.close(create(run)[1])
    configure("make all")
    assert prepare_fork(project, run.folder).state.settings.setup == "make all"


async def test_an_undo_that_fails_keeps_the_commit_on_record(repository):
    graph = graph_of(chained=True, a=set_line(1, "A"), b=set_line(1, "B"))
    async with writing(repository, graph, branch="work") as run:
        await run.idle()
    handle = flowboard.open_run(run.folder.id)
    with pytest.raises(flowboard.RefusedError):
        await asyncio.to_thread(handle.undo, "a")
    assert handle.nodes["a"].change.commit == git(repository, "rev-parse", "work~1").strip()


async def test_a_run_started_from_a_screen_gives_its_warnings(project, monkeypatch):
    monkeypatch.setattr(launcher, "start_engine", lambda *_: None)
    path = write_graph(project, "{nodes: [{id: a, role: worker, task: Go.}]}")
    warnings = []
    with ModelServer(say) as server:
        server.configure(project)
        request = RunRequest(mode="graph", graph=load_graph(path, {}, project))
        await launcher.BackgroundLauncher(project, warnings.append).start(request)
    assert ["Without --allow write" in warning for warning in warnings] == [True]
