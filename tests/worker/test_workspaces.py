import asyncio
import errno
import os
import shutil
from itertools import count
from pathlib import Path

import pytest

from flowboard.domain.errors import InputError
from flowboard.domain.job import Shell
from flowboard.worker.git import trees
from flowboard.worker.git.change_applier import ChangeApplier
from flowboard.worker.git.merging import MergeConflict
from flowboard.worker.git.worktrees import Worktrees
from flowboard.worker.shell.checks import run_check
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

LINES = "".join(f"line {number}\n" for number in range(1, 13))


def change_line(path, number, text):
    path.write_bytes(path.read_bytes().replace(f"line {number}".encode(), text.encode(), 1))


def move(project, change, stage):
    ChangeApplier(project, site_of(project).folder, change).move(stage)


async def change_of(project, work, node="fix"):
    spaces = Worktrees(site_of(project))
    work(await spaces.open(node))
    return spaces, await spaces.capture(node)


async def test_a_worktree_has_the_uncommitted_work_and_the_users_git_is_left_alone(project):
    commit_files(project, dict.fromkeys(["edited", "staged", "gone"], "old") | {".gitignore": "build/\n"})
    write_files(project, {"edited": "stashed"})
    git(project, "stash", "-q")
    write_files(
        project, {"edited": "new", "staged": "new", "设计/new.md": "new", ".env": "K=1", "build/x": ""}
    )
    git(project, "add", "staged")
    git(project, "init", "-q", "vendored")
    (project / "gone").unlink()
    write_files(project, {".git/hooks/post-checkout": f"#!/bin/sh\ntouch {project}/hooked\n"})
    (project / ".git/hooks/post-checkout").chmod(0o755)
    before, state, spaces = files_in(project), git_state(project), Worktrees(site_of(project))

    tree = await spaces.open("fix")

    assert files_in(tree) == {
        name: before[name] for name in (".gitignore", "edited", "staged", "设计", "设计/new.md")
    }
    assert await spaces.capture("fix") is None
    await spaces.sweep(())
    assert (files_in(project), git_state(project)) == (before, state)
    assert git(project, "worktree", "list").count("\n") == 1
    assert not tree.parent.exists()


def every_kind_of_change(tree):
    write_files(tree, {"new/deep/a b.txt": "new", "image": b"\0\2\xff", "crlf": "a\r\nB\r\n", "empty": ""})
    (tree / "old/name").rename(tree / "renamed")
    (tree / "script").chmod(0o755)
    (tree / "link").unlink()
    (tree / "link").symlink_to("script")
    (tree / "was-file").unlink()
    write_files(tree, {"was-file/inside": "x"})
    shutil.rmtree(tree / "was-folder")
    (tree / "was-folder").symlink_to("new")
    (tree / "old").rmdir()


def start_with_every_kind(project):
    (project / "link").symlink_to("image")
    files = {"image": b"\0\1", "crlf": "a\r\nb\r\n", "old/name": LINES, "script": "ls", "was-file": "f"}
    commit_files(project, files | {"was-folder/inside": "y"})


async def test_every_kind_of_change_is_applied_and_undone_even_after_gc(project):
    start_with_every_kind(project)
    before, state = files_in(project), git_state(project)
    spaces, change = await change_of(project, every_kind_of_change)
    wanted = files_in(spaces.path("fix"))
    patch = project / ".pi/agents-flow/runs/run1" / change.patch
    git(project, "apply", "--check", str(patch))
    await spaces.discard("fix")
    git(project, "gc", "-q", "--prune=now")

    for stage, expected in [("applied", wanted), ("undone", before), ("applied", wanted)]:
        for _ in range(2):
            move(project, change, stage)
            assert files_in(project) == expected
    assert git_state(project) == state


class Killed(BaseException):
    pass


@pytest.mark.parametrize("direction", ["apply", "undo"])
async def test_a_kill_at_any_step_is_repaired_by_calling_again(project, monkeypatch, direction):
    start_with_every_kind(project)
    before = files_in(project)
    spaces, change = await change_of(project, every_kind_of_change)
    after, left = files_in(spaces.path("fix")), [-1]

    def killable(function):
        def call(*arguments, **options):
            left[0] -= 1
            if left[0] == 0:
                raise Killed
            return function(*arguments, **options)

        return call

    for name in ("replace", "unlink", "rmdir"):
        monkeypatch.setattr(os, name, killable(getattr(os, name)))
    monkeypatch.setattr(os, "fsync", lambda _: None)
    stage, back, wanted = (
        ("applied", "undone", after) if direction == "apply" else ("undone", "applied", before)
    )
    move(project, change, "applied")
    for step in count(1):
        left[0] = -1
        move(project, change, back)
        kills = 0
        for left[0] in (step, step // 2 + 1, -1):  # the second kill falls into the recovery from the first
            try:
                move(project, change, stage)
            except Killed:
                kills += 1
            else:
                break
        assert files_in(project) == wanted
        if not kills:
            break
    assert step > len(change.files)


async def test_a_full_disk_leaves_the_project_as_it_was(project, monkeypatch):
    commit_files(project, {"a": "old", "b": "old"})
    _, change = await change_of(project, lambda tree: write_files(tree, {"a": "new", "b": "new"}))
    before, replace = files_in(project), os.replace

    def full(source, target):
        if Path(target) == project / "b":
            raise OSError(errno.ENOSPC, "No space left on device")
        replace(source, target)

    monkeypatch.setattr(os, "replace", full)
    with pytest.raises(OSError, match="No space"):
        move(project, change, "applied")
    assert files_in(project) == before


async def test_edits_of_the_user_and_of_a_sibling_are_kept(project):
    commit_files(project, {"code": LINES})
    spaces = Worktrees(site_of(project))
    first, second = await asyncio.gather(spaces.open("first"), spaces.open("second"))
    change_line(first / "code", 2, "first")
    change_line(second / "code", 6, "second")
    change_line(project / "code", 11, "user")
    (project / "code").chmod(0o600)
    changes = [await spaces.capture(node) for node in ("first", "second")]
    await asyncio.gather(*(asyncio.to_thread(move, project, change, "applied") for change in changes))
    kept = LINES.replace("line 6", "second").replace("line 11", "user")
    assert (project / "code").read_text() == kept.replace("line 2", "first")
    move(project, changes[0], "undone")
    assert files_in(project) == {"code": (kept.encode(), 0o100600)}


@pytest.mark.parametrize(
    ("meanwhile", "conflicting"),
    [
        (lambda project, _: change_line(project / "code", 2, "mine"), "code"),
        (lambda project, _: (project / "code").unlink(), "code"),
        (lambda project, _: write_files(project, {"doomed": "mine"}), "doomed"),
        (lambda project, _: write_files(project, {"image": b"\0mine"}), "image"),
        (lambda project, _: write_files(project, {"dir/new": "mine"}), "dir/new"),
        (lambda project, _: write_files(project, {"dir/new/inside": "mine"}), "dir/new"),
        (lambda project, outside: (project / "dir").symlink_to(outside), "dir/new"),
    ],
)
async def test_a_merge_conflict_overwrites_nothing(project, tmp_path, meanwhile, conflicting):
    outside = tmp_path / "outside"
    outside.mkdir()
    commit_files(project, {"another": "old", "code": LINES, "doomed": "old", "image": b"\0old"})

    def work(tree):
        write_files(tree, {"another": "new", "dir/new": "new", "image": b"\0new"})
        change_line(tree / "code", 2, "theirs")
        (tree / "doomed").unlink()

    _, change = await change_of(project, work)
    meanwhile(project, outside)
    before = files_in(project)
    with pytest.raises(MergeConflict) as conflict:
        move(project, change, "applied")
    assert (conflict.value.files, files_in(project), files_in(outside)) == ((conflicting,), before, {})


async def test_undo_conflicts_with_a_later_edit_and_works_once_that_is_gone(project):
    commit_files(project, {"a": "old", "b": "old"})
    _, change = await change_of(project, lambda tree: write_files(tree, {"a": "new", "b": "new"}))
    write_files(project, {"a": "new"})  # the user's own doing, which undo has to keep
    move(project, change, "applied")
    write_files(project, {"b": "later"})
    with pytest.raises(MergeConflict):
        move(project, change, "undone")
    write_files(project, {"b": "new"})
    move(project, change, "undone")
    assert [(project / name).read_text() for name in "ab"] == ["new", "old"]


@pytest.mark.parametrize(("autocrlf", "ending"), [("input", "\r\n"), ("true", "\n"), ("true", "\r\n")])
async def test_a_file_keeps_its_line_ends_whatever_git_converts(project, autocrlf, ending):
    git(project, "init", "-q")
    git(project, "config", "core.autocrlf", autocrlf)
    text = LINES.replace("\n", ending)
    commit_files(project, {"code": text})
    _, change = await change_of(project, lambda tree: change_line(tree / "code", 2, "new"))
    move(project, change, "applied")
    assert (project / "code").read_bytes() == text.replace("line 2", "new").encode()


async def test_a_project_in_a_subfolder_of_a_repository_with_no_commits(project):
    git(project, "init", "-q")
    write_files(project, {"top": "old", "app [1]/code": "old"})

    def work(tree):
        assert (tree / "../top").read_text() == "old"
        write_files(
            tree, {"code": "new", "../top": "new", ".pi/agents/x.md": "", ".env": "", "__pycache__/x": ""}
        )

    _, change = await change_of(project / "app [1]", work)
    move(project / "app [1]", change, "applied")
    patch = (project / "app [1]/.pi/agents-flow/runs/run1" / change.patch).read_text()
    assert (change.files, patch.count("diff --git"), "a/code b/code" in patch) == (("code",), 1, True)
    assert [(project / name).read_text() for name in ("top", "app [1]/code")] == ["old", "new"]
    assert not (project / ".git/index").exists()


def test_a_folder_that_git_ignores_or_does_not_know_is_not_isolated(project):
    assert not Worktrees(site_of(project)).isolated
    commit_files(project, {".gitignore": "scratch/\n"})
    assert Worktrees(site_of(project)).isolated
    assert not Worktrees(site_of(project / "scratch")).isolated


async def test_a_worktree_survives_a_restart_and_a_move_and_a_half_made_one_is_made_again(project):
    commit_files(project, {"code": "old"})
    spaces = Worktrees(site_of(project))
    for node in ("kept", "half", "stale"):
        write_files(await spaces.open(node), {"code": node})
    (spaces.path("half").parent / "half@base").unlink()
    moved = project.rename(project.with_name("moved"))
    spaces = Worktrees(site_of(moved))
    assert [(await spaces.open(node) / "code").read_text() for node in ("kept", "half")] == ["kept", "old"]
    await spaces.sweep({"kept"})
    assert [spaces.exists(node) for node in ("kept", "half", "stale")] == [True, False, False]
    assert (await spaces.capture("kept")).files == ("code",)


async def test_a_change_holds_an_ignored_file_that_was_written_and_nothing_that_a_check_left(project):
    commit_files(project, {".gitignore": "out/\n"})
    site = site_of(project)
    spaces = Worktrees(site)
    tree = await spaces.open("fix")
    await use(context_of(site, workspace=tree), "write", path=str(project / "out/report.md"), content="x")
    assert await run_check(site, Shell(command="touch coverage.xml; ls out"), tree, "", 1) == (
        True,
        "report.md",
    )
    assert (await spaces.capture("fix")).files == ("out/report.md",)
    assert not (project / "out").exists()


async def test_a_write_into_a_submodule_is_refused_and_not_lost(project):
    commit_files(project, {"code": ""})
    (project / "lib").mkdir()
    commit_files(project / "lib", {"a": ""})
    git(project, "add", "lib")
    site = site_of(project)
    context = context_of(site, workspace=await Worktrees(site).open("fix"))
    output = await use(context, "write", path="lib/a", content="x")
    assert output.error
    assert "submodule" in output.text


async def test_a_huge_file_stays_out_of_git(project, monkeypatch):
    monkeypatch.setattr(trees, "MAX_FILE_BYTES", 10)
    commit_files(project, {"code": ""})
    write_files(project, {"data": LINES})
    with pytest.raises(InputError, match=r"MB: dump\.$"):
        await change_of(project, lambda tree: write_files(tree, {"dump": LINES}))


async def test_a_writer_reads_what_git_ignores_in_the_project(project):
    commit_files(project, {".gitignore": "data/\n", "gone": "x"})
    write_files(project, {"data/rows.csv": "a,b", "data/.env": "K=dummy", "../outside": "dummy"})
    (project / "data/link").symlink_to(project.parent / "outside")
    site = site_of(project)
    context = context_of(site, workspace=await Worktrees(site).open("fix"))
    (context.workspace / "gone").unlink()
    assert (await use(context, "read", path="data/rows.csv")).text == "1\ta,b"
    assert (await use(context, "ls", path="data")).text == "rows.csv"
    assert (await use(context, "grep", path="data", pattern="dummy")).text == "No matches."
    for closed in ("gone", "data/.env", "data/link", ".pi/agents-flow/.gitignore", f"{project}/.git/HEAD"):
        assert (await use(context, "read", path=closed)).error
    await use(context, "write", path="data/rows.csv", content="mine")
    assert (project / "data/rows.csv").read_text() == "a,b"
