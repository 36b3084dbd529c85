import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from flowboard.domain.errors import InputError
from flowboard.worker.git.diff_parts import parts_of
from flowboard.worker.git.frozen_diff import FileDiff, freeze_diff
from tests.support.workbench import commit_files, files_in, git, write_files


async def texts(project, base=None, staged=False, paths=()):
    return {file.path: file.text for file in (await freeze_diff(project, base, staged, paths)).files}


async def test_a_dirty_tree_is_frozen_without_its_secrets_and_nothing_is_written(project):
    old = {"a.py": "old\n", "gone.py": "gone\n", "moved.py": "same\n" * 9, "kind": "file\n", ".env": "K=1\n"}
    commit_files(project, old | {".gitignore": "build/\n"})
    git(project, "config", "diff.noprefix", "true")
    git(project, "mv", "moved.py", "there.py")
    (project / "gone.py").unlink()
    (project / "kind").unlink()
    (project / "kind").symlink_to("a.py")
    new = {"a.py": "diff --git a/x b/x\n", '新 "file".py': "new\r\n", "logo.png": b"\0\1", "uv.lock": "x\n"}
    write_files(project, new | {".env": "K=hunter2\n", "api/.env.local": "K=hunter2\n", "build/x": "x\n"})
    before = files_in(project / ".git")
    diff = await freeze_diff(project, None, False)
    assert {file.path: file.text for file in diff.files} == {
        "a.py": "diff --git a/x b/x\n",
        "gone.py": "gone\n",
        "kind": "a.py",
        "there.py": "same\n" * 9,
        '新 "file".py': "new\r\n",
    }
    assert "+new" in diff.files[-1].patch
    assert set(diff.left_out) == {".env", "logo.png", "uv.lock"}
    assert "hunter2" not in str(diff)
    assert files_in(project / ".git") == before


async def test_staged_is_the_index_even_where_the_tree_differs(project):
    commit_files(project, {"a.py": "one\n"})
    write_files(project, {"a.py": "two\n"})
    git(project, "add", "a.py")
    write_files(project, {"a.py": "three\n", "b.py": "untracked\n"})
    git(project, "add", "-N", "b.py")
    assert await texts(project, staged=True) == {"a.py": "two\n"}


async def test_base_is_where_the_branch_began(project):
    commit_files(project, {"a.py": "one\n"})
    git(project, "branch", "topic")
    commit_files(project, {"theirs.py": "later\n"})
    git(project, "switch", "-q", "topic")
    commit_files(project, {"mine.py": "mine\n"})
    write_files(project, {"a.py": "two\n"})
    assert await texts(project, base="main") == {"a.py": "two\n", "mine.py": "mine\n"}
    with pytest.raises(InputError, match="Did you mean 'main'"):
        await texts(project, base="mian")
    with pytest.raises(InputError, match="not a branch"):
        await texts(project, base="--output=x")


async def test_a_sub_folder_of_a_repository_with_no_commit(project):
    git(project, "init", "-q")
    write_files(project, {"top.py": "x\n", "app/a.py": "a\n", "app/lib/b.py": "b\n"})
    assert await texts(project / "app") == {"a.py": "a\n", "lib/b.py": "b\n"}
    assert await texts(project / "app", paths=["lib"]) == {"lib/b.py": "b\n"}
    assert await texts(project, staged=True) == {}
    with pytest.raises(InputError, match="use --base"):
        await texts(project, paths=["main"])


def test_small_files_share_a_part_and_too_many_parts_are_refused():
    files = [FileDiff(f"f{n}", "x\n" * 200, "") for n in range(250)]
    assert [part["label"] for part in parts_of(files[:3], 1000)] == ["f0 and 1 more", "f2"]
    with pytest.raises(InputError, match="125 parts"):
        parts_of(files, 1000)


def numbered(patch):
    """Each line of a patch with its numbers in the old file and the new."""
    for line in patch.split("\n")[:-1]:
        if heading := re.match(r"@@ -(\d+),\d+ \+(\d+)", line):
            old, new = map(int, heading.groups())
        elif not line.startswith("diff"):
            yield line, old, new
            old, new = old + (line[0] != "+"), new + (line[0] != "-")


LINES = st.lists(st.tuples(st.sampled_from(" +-"), st.text("@ x\f", max_size=40)), min_size=1, max_size=40)


@given(st.lists(LINES, min_size=1, max_size=3))
def test_a_split_keeps_every_line_once_with_its_number(hunks):
    patch = "diff --git a/f b/f\n" + "".join(
        f"@@ -{n}00,1 +{n}05,1 @@\n" + "".join(f"{sign}{text}\n" for sign, text in lines)
        for n, lines in enumerate(hunks, 1)
    )
    diffs = [part["diff"] for part in parts_of([FileDiff("f", patch, "")], 200)]
    assert all(len(diff) <= 200 and diff.startswith("diff --git") for diff in diffs)
    assert list(numbered("".join(diffs))) == list(numbered(patch))


@pytest.mark.parametrize("folder", [".", "app"])
async def test_untracked_settings_are_reviewed_only_by_name(project, folder):
    commit_files(project, {f"{folder}/a.py": "a\n"})
    write_files(project / folder, {".pi/graph-models.json": "{}\n", ".pi/agents/own.md": "Old.\n"})
    assert await texts(project / folder) == {}
    assert await texts(project / folder, paths=[".pi/agents"]) == {".pi/agents/own.md": "Old.\n"}
    commit_files(project, {f"{folder}/.pi/agents/own.md": "Old.\n"})
    write_files(project / folder, {".pi/agents/own.md": "New.\n", "a.py": "b\n"})
    assert await texts(project / folder) == {".pi/agents/own.md": "New.\n", "a.py": "b\n"}


async def test_the_diff_names_a_file_by_its_true_path(project):
    commit_files(project, {"a.py": "old\n"})
    write_files(project, {"a.py": "new\n"})
    assert "\n--- a.py\n+++ a.py\n" in (await freeze_diff(project, None, False)).files[0].patch


async def test_a_deleted_file_can_be_named(project):
    commit_files(project, {"lib/gone.py": "gone\n", "a.py": "a\n"})
    git(project, "rm", "lib/gone.py", "a.py")
    assert await texts(project, paths=["lib"]) == {"lib/gone.py": "gone\n"}
