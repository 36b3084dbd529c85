"""A run's net change: what it holds, and that `git apply` takes it."""

import shutil
import subprocess
import sys

import pytest

from flowboard import api
from flowboard.cli import main
from flowboard.domain import commands as cmd
from flowboard.domain.apply import fold
from flowboard.domain.errors import InputError
from flowboard.engine.starting.fork import prepare_fork
from flowboard.engine.starting.launch import create
from flowboard.views.results.run_diff import run_diff
from tests.support.shell_writers import graph_of, lines, set_line, writing
from tests.support.workbench import commit_files, files_in, git, write_files


def changed(state, folder):
    patch = "".join(file.patch for file in run_diff(state, folder))
    return [line for line in patch.splitlines() if line[0] in "+-" and line[:3] not in ("+++", "---")]


def printed(capture, *arguments):
    with pytest.raises(SystemExit) as ending:
        main(list(arguments))
    assert not ending.value.code
    return capture.readouterr()


def reapply(project, patch):
    git(project, "reset", "-q", "--hard")
    git(project, "clean", "-qfd")
    subprocess.run(["git", "apply"], input=patch, cwd=project, check=True)


async def test_it_has_the_applied_changes_and_none_of_the_users_edits(project, capfdbinary):
    commit_files(project, {"f": lines()})
    graph = graph_of(
        a=set_line(1, "A"), b=set_line(3, "B"), c=set_line(11, "C"), chained=True, accept="human"
    )
    async with writing(project, graph) as run:
        await run.idle()
        await run.do(cmd.Accept(node="a"))
        after_first = run.state.seq
        write_files(project, {"f": lines(n1="A", n10="mine")})  # next to the line that `c` changes
        await run.do(cmd.Accept(node="b"))
        out, err = printed(capfdbinary, "diff")
        assert b"+B\n" in out and b"+C\n" not in out and b"verdict are not in this diff: c" in err
        await run.do(cmd.Accept(node="c"))
        assert changed(run.state, run.folder) == ["-line 1", "+A", "-line 3", "+B", "-line 11", "+C"]
        fork = prepare_fork(project, run.folder)
        create(fork)
        assert run_diff(fork.state, fork.folder) == run_diff(run.state, run.folder)
        await run.do(cmd.Undo(node="a"))
        (file,) = run_diff(run.state, run.folder)
        assert " line 1\n line 2\n-line 3\n" in file.patch and (file.nodes, file.note) == (("b", "c"), None)
    assert changed(fold(run.events[:after_first]), run.folder) == ["-line 1", "+A"]


async def test_it_says_so_when_the_users_edit_cannot_be_told_apart(project):
    commit_files(project, {"f": lines()})
    async with writing(
        project, graph_of(a=set_line(1, "A"), b="sed -i.old s/^A/B/ f", accept="human", chained=True)
    ) as run:
        await run.idle()
        await run.do(cmd.Accept(node="a"))
        write_files(project, {"f": lines(n1="A and mine")})
        await run.do(cmd.Retry(node="b"))
        await run.do(cmd.Accept(node="b"))
    assert "outside the run" in run_diff(run.state, run.folder)[0].note


async def test_git_applies_the_patch_of_any_kind_of_file_in_a_subfolder(project, capfdbinary, monkeypatch):
    old = {"crlf": "a\r\nb\r\n", "latin": b"caf\xe9\n", "bin": b"\0\1", "tool": "x", "gone": "x", "link": "x"}
    commit_files(project, {f"app/{name}": content for name, content in old.items()})
    app = project / "app"
    monkeypatch.chdir(app)
    first = (
        r"printf 'a\r\nc\r\n' >crlf; printf 'th\351\033[2J' >latin; printf '\0\2' >bin; chmod +x tool; >brief"
    )
    second = "rm gone link brief; ln -s tool link; mkdir gone; echo y >'gone/设 \"计'; >empty"
    async with writing(app, graph_of(a=first, b=second, chained=True)) as run:
        await run.idle()
    wanted, stored = files_in(app), files_in(run.folder.path)
    patch = printed(capfdbinary, "diff").out
    assert printed(capfdbinary, "export", "--format", "patch").out == patch
    printed(capfdbinary, "export", "-o", str(project.parent / "x.patch"))
    assert (project.parent / "x.patch").read_bytes() == patch
    assert api.open_run().export("patch").encode("utf-8", "surrogateescape") == patch
    assert files_in(run.folder.path) == stored and b"brief" not in patch
    reapply(app, patch)
    assert files_in(app) == wanted
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    shown = printed(capfdbinary, "diff").out
    assert b"\x1b" in patch and b"\x1b" not in shown and b"Binary file changed" in shown


@pytest.mark.parametrize("attributes", ["filter=rot", "filter=lfs -text", "-diff", "text eol=crlf"])
async def test_a_diff_shows_the_text_however_git_stores_it(project, attributes):
    commit_files(project, {".gitattributes": f"f {attributes}\n"})
    for direction in ("clean", "smudge"):
        git(project, "config", f"filter.rot.{direction}", "tr a-z n-za-m")
    if "lfs" in attributes:
        if not shutil.which("git-lfs"):
            pytest.skip("needs git-lfs")
        git(project, "lfs", "install", "--local")
    commit_files(project, {"f": "apples\n"})
    async with writing(project, graph_of(a="echo pears > f")) as run:
        await run.idle()
    assert "-apples\n+pears\n" in (run.folder.path / run.state.nodes["a"].result.change.patch).read_text()
    assert (changed(run.state, run.folder), (project / "f").read_text()) == (["-apples", "+pears"], "pears\n")
    reapply(project, run_diff(run.state, run.folder, for_git=True)[0].data)
    assert (project / "f").read_text() == "pears\n"


async def test_a_run_from_elsewhere_cannot_have_another_file_printed(project):
    commit_files(project, {"f": "old\n"})
    async with writing(project, graph_of(a="echo new > f")) as run:
        await run.idle()
    version = next(run.folder.artifacts.glob("*.version"))
    version.unlink()
    version.symlink_to(project / "f")
    with pytest.raises(InputError, match="not an artifact"):
        run_diff(run.state, run.folder)
