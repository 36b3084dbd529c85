"""Where copies are, what they are given, and how they are made again from a saved change."""

import json
import os
import shutil
import subprocess
import sys
import venv
from dataclasses import replace

import pytest

from flowboard.config.freeze import freeze
from flowboard.config.graphs.graph_file import load_graph
from flowboard.config.loaded import load
from flowboard.config.trust import set_trusted
from flowboard.domain.job import CheckJob, Shell
from flowboard.domain.result import Result
from flowboard.engine.ipc.offline import remove_run
from flowboard.locations import WORKTREES_FOLDER, copies_folder
from flowboard.worker import runner
from flowboard.worker.git.copies import temporary_copy
from flowboard.worker.git.worktrees import Worktrees
from flowboard.worker.shell.sandbox import sandbox_problem
from tests.support.workbench import (
    commit_files,
    context_of,
    files_in,
    git,
    git_state,
    site_of,
    use,
    write_files,
)


class Bench:
    """A real runner, whose attempts are shell commands."""

    def __init__(self, project, **settings):
        self.site = site_of(project, **settings)
        self.runner = runner.LocalRunner(self.site)

    async def run(self, command, *, writes=True, confined=False, node="n", **job):
        shell = Shell(command=command)
        context = context_of(self.site, node=node, shell=shell, writes=writes, confined=confined)

        async def no_messages():
            return []

        context.host.messages = no_messages
        return await self.runner.run(context.job.model_copy(update=job), context.host)

    async def check(self, command, change=None, *, writes=True, **job):
        shell = Shell(command=command)
        job = CheckJob(node="n", shell=shell, stdin="", minutes=1, writes=writes, change=change, **job)
        return await self.runner.check(job, context_of(self.site).host)


def needs(program, *, in_ci=False):
    if not shutil.which(program):
        (pytest.fail if in_ci and os.environ.get("CI") else pytest.skip)(f"{program} is not installed")


def leftovers(project):
    return list(copies_folder().iterdir()), git(project, "worktree", "list").splitlines()[1:]


async def test_copies_are_private_hidden_from_each_other_and_deleted_with_the_run(project, isolated):
    commit_files(project, {"code": "old"})
    bench = Bench(project)
    await bench.run("echo theirs >code", node="other")
    spaces = bench.site.shared(Worktrees)
    other = spaces.path("other")
    assert not other.is_relative_to(project)
    assert other.parent.stat().st_mode & 0o077 == 0
    context = context_of(bench.site, workspace=await spaces.open("n"), readable=(str(isolated),))
    assert (await use(context, "read", path=str(other / "code"))).error
    assert "theirs" not in (await use(context, "grep", path=str(isolated), pattern="their.")).text
    if not sandbox_problem():
        assert "theirs" not in (await use(context, "bash", command=f"cat {other}/code")).text
    await spaces.open(spaces.temporary_name())  # as a kill leaves it
    await remove_run(project, bench.site.folder)
    assert leftovers(project) == ([], [])


async def test_a_worktree_of_the_first_release_resumes_and_is_removed(project):
    commit_files(project, {"code": "old\n"})
    old = project / WORKTREES_FOLDER / "run1"
    git(project, "worktree", "add", "-q", "--detach", str(old / "n"))
    write_files(old, {"n@base": git(project, "rev-parse", "HEAD").strip(), "n/code": "unsaved\n"})
    bench = Bench(project)
    assert await bench.runner.worktrees() == ["n"]
    result = await bench.run("echo more >>code", continues=1)
    assert (await bench.check("cat code", result.change)).output == "unsaved\nmore"
    await bench.runner.close()
    assert (old.parent.exists(), leftovers(project)) == (False, ([], []))


async def test_a_released_copy_is_made_again_and_the_writer_is_told_of_conflicts(project, monkeypatch):
    commit_files(project, {"code": "a\n\n\n\nb\n"})
    bench, seen = Bench(project), []
    change = (await bench.run(r"printf 'mine\n\n\n\nB\n' >code; echo new >new")).change
    await bench.runner.release("n")
    write_files(project, {"code": "yours\n\n\n\nb\n"})

    async def execute(context):
        seen.extend([context.job.feedback, (context.workspace / "code").read_text()])
        return Result(summary="Done.")

    monkeypatch.setattr(runner, "execute", execute)
    again = await bench.run("", continues=1, feedback="Again.", change=change)
    assert (seen[1], again.change.files) == ("yours\n\n\n\nB\n", ("code", "new"))
    assert all(part in seen[0] for part in ("Again.", "project's version stands", "mine", "yours"))
    context = context_of(bench.site)
    async with temporary_copy(context, "n", change) as copy:
        diff = (await use(replace(context, workspace=copy), "git", command="diff")).text
    assert ("+mine" in diff, "+new" in diff, copy.exists()) == (True, True, False)


async def test_a_check_tests_what_would_be_applied(project):
    commit_files(project, {"a": "old\n", "b": "old\n", ".gitignore": "local\n"})
    bench = Bench(project)
    change = (await bench.run("echo new >a")).change
    write_files(project, {"b": "moved\n"})
    assert (await bench.check("cat a b", change)).output == "new\nmoved"
    result = await bench.run("echo new >a; touch local")
    assert result.gaps == ("Written but left out of the change (ignored by git): local.",)
    assert not (await bench.check("test -e local", result.change)).passed
    assert "not applied: a." in (await bench.check("echo fixed >a", result.change)).output


@pytest.mark.parametrize(
    ("command", "started"),
    [
        ("no-such-tool -q", False),
        ("./plain", False),
        ("sh inner", True),
        ("./gone", True),
        ("exit 127", True),
        ("sh -c '.venv/bin/no-such-tool -q'", False),
        ("env A=1 no-such-tool", False),
        ("make", False),
        ("sh -c ./gone", True),
        ("sh -c 'sh inner'", True),
    ],
)
async def test_only_a_missing_program_of_its_own_keeps_a_check_from_starting(project, command, started):
    files = {"plain": "", "gone": "", "inner": "no-such-tool", "Makefile": "all:\n\tno-such-tool\n"}
    commit_files(project, files)
    bench = Bench(project)
    outcome = await bench.check(command, (await bench.run("rm gone")).change)
    assert (outcome.passed, outcome.started) == (False, started)


async def test_a_pipe_hides_no_failure_in_a_check_that_a_model_wrote(project):
    commit_files(project, {"a": ""})
    bench = Bench(project, allow=("shell", "unsandboxed"))
    assert not (await bench.check("false | tail -1", confined=True)).passed
    assert (await bench.check("true | tail -1", confined=True)).passed
    assert (await bench.check("false | tail -1")).passed


async def test_a_node_modules_that_git_does_not_ignore_is_named_and_kept_from_the_check(project):
    commit_files(project, {"a": ""})
    bench = Bench(project)
    result = await bench.run("mkdir -p fixture/node_modules; touch b fixture/node_modules/x.js")
    assert result.change.files == ("b",) and "fixture/node_modules/" in result.gaps[0]
    assert not (await bench.check("test -e fixture/node_modules/x.js", result.change)).passed


async def test_setup_runs_once_before_the_change_and_its_files_are_no_part_of_it(project, tmp_path):
    commit_files(project, {"code": "old\n", "lock": "old\n"})
    bench, setup = Bench(project), f"cat code >>{tmp_path}/log; echo made | tee made >lock"
    failure = await bench.run("true", setup="echo broken; false")
    assert failure.kind == "setup"
    assert all(part in failure.message for part in ("broken", "flowboard resume run1 --setup CMD"))
    change = (await bench.run("cp made code", setup=setup)).change
    assert (change.files, (await bench.check("cat code", change, setup=setup)).output) == (("code",), "made")
    assert (tmp_path / "log").read_text() == "old\n"
    assert not (await bench.check("true", change, setup="false")).started
    assert (await bench.check("cat made", change, setup=setup)).output == "made"
    assert (tmp_path / "log").read_text() == "old\nold\n"


def test_setup_comes_from_the_graph_or_from_trusted_settings(project, isolated):
    write_files(project, {"g.yaml": "setup: make\nnodes: [{id: a, run: ls}]"})
    assert load_graph(project / "g.yaml", {}, project).settings.setup == "make"
    write_files(isolated, {".pi/agent/settings.json": json.dumps({"flowboard": {"setup": "mine"}})})
    write_files(project, {".pi/settings.json": json.dumps({"flowboard": {"setup": "theirs"}})})
    assert freeze(project, model=None).setup == "mine"
    set_trusted(project, load(project).trust.pending)
    assert freeze(project, model=None).setup == "theirs"


async def test_a_virtualenv_imports_the_copys_code_and_takes_no_damage(project, monkeypatch):
    commit_files(project, {"src/app.py": "print('old')", "src/gone.py": "", ".gitignore": ".venv/\n"})
    own = project / ".venv"
    venv.create(own, symlinks=True)
    write_files(next(own.glob("lib/*/site-packages")), {"tool.py": "import app", "app.pth": f"{project}/src"})
    write_files(own, {"bin/tool": f"#!{own}/bin/python\nimport tool\n"})
    (own / "bin/tool").chmod(0o755)
    monkeypatch.setenv("PATH", f"{own}/bin:{os.environ['PATH']}")
    monkeypatch.setenv("PYTHONDONTWRITEBYTECODE", "1")
    before, bench = files_in(project), Bench(project)
    work = """echo "print('new')" >src/app.py; rm src/gone.py; .venv/bin/tool"""
    result = await bench.run(work, confined=not sandbox_problem())
    assert (result.output, result.change.files, result.gaps) == ("new", ("src/app.py", "src/gone.py"), ())
    install = """touch "$(python -c 'import site; print(site.getsitepackages()[0])')/new.py" """
    check = (
        f"! python -c 'import gone' 2>/dev/null && .venv/bin/python -IBm tool && {install} && rm -r .venv/*"
    )
    assert (await bench.check(check, result.change)).output == "new"
    await bench.runner.release("n")
    assert files_in(project) == before


async def test_node_modules_lead_to_the_copys_workspace_and_take_no_damage(project):
    needs("node")
    commit_files(project, {"packages/lib/index.js": "module.exports = require('inner') + ' old'"})
    tool = "#!/usr/bin/env node\nconsole.log(require('lib'))"
    write_files(project, {"node_modules/tool/cli.js": tool, "node_modules/.bin/.keep": ""})
    write_files(project, {"packages/lib/node_modules/inner/index.js": "module.exports = 'inner'"})
    (project / "node_modules/tool/cli.js").chmod(0o755)
    (project / "node_modules/.bin/tool").symlink_to("../tool/cli.js")
    (project / "node_modules/lib").symlink_to("../packages/lib")
    before, bench = files_in(project), Bench(project)
    work = "perl -pi -e s/old/new/ packages/lib/index.js; node_modules/.bin/tool; git status -s"
    result = await bench.run(work, confined=not sandbox_problem())
    assert (result.output, result.gaps) == ("inner new\n M packages/lib/index.js", ())
    context = context_of(bench.site, workspace=bench.site.shared(Worktrees).path("n"))
    assert (await use(context, "write", path="node_modules/tool/cli.js", content="")).error
    patched = await bench.run(
        "chmod +w node_modules/tool/cli.js; echo >node_modules/tool/cli.js", continues=1
    )
    assert "node_modules/" in patched.gaps[0]
    outcome = await bench.check("node_modules/.bin/tool; rm -rf node_modules/*/", result.change)
    assert (outcome.output.split("\n")[0], files_in(project)) == ("inner new", before)
    await bench.runner.close()
    assert leftovers(project) == ([], [])


async def test_no_link_among_the_dependencies_brings_a_secret_into_a_copy(project, isolated):
    commit_files(project, {".gitignore": "node_modules\n.venv\n"})
    write_files(isolated, {".ssh/config": "dummy"})
    write_files(project, {".venv/pyvenv.cfg": "", ".venv/bin/tool": "tool"})
    (project / "node_modules").symlink_to(isolated / ".ssh")
    (project / ".venv/bin/link").symlink_to(isolated / ".ssh/config")
    result = await Bench(project).run("find . -type f -exec grep -lE 'dummy$|^tool' {} +")
    assert result.output == "./.venv/bin/tool"


async def test_git_crypt_files_are_decrypted_in_a_copy(project):
    needs("git-crypt", in_ci=sys.platform == "linux")
    commit_files(project, {".gitattributes": "vault filter=git-crypt\n"})
    subprocess.run(["git-crypt", "init"], check=True, capture_output=True)
    commit_files(project, {"vault": "blue\n"})
    bench = Bench(project)
    change = (await bench.run("echo green >>vault")).change
    await bench.runner.release("n")
    assert (await bench.check("cat vault", change)).output == "blue\ngreen"
    assert (project / ".git/git-crypt/keys/default").exists()


async def test_what_no_change_can_hold_is_named_first(project):
    commit_files(project, {"app/code": "", "top": ""})
    (project / "app/lib").mkdir()
    commit_files(project / "app/lib", {"a": ""})
    git(project, "add", "app/lib")
    work = "touch lib/new .env; echo x >../top; git init -q nested; touch nested/file"
    result = await Bench(project / "app").run(work)
    assert result.change is None
    for part in ("submodule): app/lib/", "name): app/.env", "project): top", "own): app/nested/"):
        assert part in result.summary


async def test_with_a_branch_every_node_sees_its_tip_and_the_checkout_is_left_alone(project):
    commit_files(project, {"code": "first\n"})
    git(project, "branch", "work")
    git(project, "init", "-q", "--bare", "../origin.git")
    git(project, "remote", "add", "origin", "../origin.git")
    commit_files(project, {"code": "second\n"})
    write_files(project, {"code": "dirty\n"})
    bench, state = Bench(project, branch="work"), git_state(project)
    assert (await bench.run("cat code")).output == "first"
    edited = await bench.run("cat code; echo x >code", writes=False)
    assert (edited.output, "not committed to work" in edited.summary) == ("first", True)
    assert (await bench.check("cat code", writes=False)).output == "first"
    assert git_state(project) == state
    git(project, "branch", "-f", "work", "main")
    assert (
        await bench.run('git push -q origin "$FLOWBOARD_BRANCH"; cat code', writes=False)
    ).output == "second"
    assert git(project / "../origin.git", "show", "work:code") == "second\n"
    await bench.runner.release("n")
    await bench.runner.close()
    assert ((project / "code").read_text(), leftovers(project)) == ("dirty\n", ([], []))
