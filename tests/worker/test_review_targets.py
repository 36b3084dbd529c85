import hashlib
import shutil

import pytest

from flowboard.domain.errors import InputError
from flowboard.worker.git.frozen_diff import freeze_diff
from tests.support.workbench import commit_files, files_in, git, write_files


async def paths(project, *arguments, **options):
    return [file.path for file in (await freeze_diff(project, None, False, arguments, **options)).files]


async def test_commits_and_ranges(project, tmp_path):
    commit_files(project, {"root.py": "r\n"}, "Begin")
    git(project, "switch", "-qc", "topic")
    commit_files(project, {"one.py": "1\n"}, "Add one\n\nBecause.")
    commit_files(project, {"two.py": "2\n"}, "Add two")
    git(project, "switch", "-q", "main")
    commit_files(project, {"theirs.py": "t\n", "a..b": "x\n"})
    write_files(project, {"root.py": "dirty\n", "a..b": "y\n"})
    assert await paths(project, commit="main~1") == ["root.py"]
    assert await paths(project, "main...topic", "two.py") == ["two.py"]
    assert await paths(project, "a..b") == ["a..b"]
    diff = await freeze_diff(project, None, False, ["main..topic"])
    assert ([file.path for file in diff.files], diff.checked_out) == (["one.py", "two.py"], False)
    assert [message.partition(" ")[2] for message in diff.messages] == ["Add one\n\nBecause.", "Add two"]
    git(project, "merge", "-q", "--no-edit", "topic")
    assert await paths(project, commit="HEAD") == ["one.py", "two.py"]
    with pytest.raises(InputError, match="holds no commit"):
        await paths(project, "main..topic")
    git(project, "clone", "-q", "--depth=1", project.as_uri(), str(tmp_path / "shallow"))
    with pytest.raises(InputError, match="shallow clone"):
        await paths(tmp_path / "shallow", commit="HEAD")


def enter_hook(top, monkeypatch, *flags):
    """Run `git commit` up to its hook, and then put back the index and the variables that the hook had."""
    hooks, kept = top.parent / "hooks", top.parent / "kept-index"
    script = f'#!/bin/sh\ncp "$GIT_INDEX_FILE" "{kept}"\nenv | grep ^GIT_ > "{kept}.env"\nexit 1\n'
    write_files(hooks, {"pre-commit": script})
    (hooks / "pre-commit").chmod(0o755)
    with pytest.raises(Exception, match="exit status 1"):
        git(top, "-c", f"core.hooksPath={hooks}", "commit", "-m", "Next", *flags)
    variables = dict(line.split("=", 1) for line in kept.with_suffix(".env").read_text().splitlines())
    shutil.copy(kept, top / variables["GIT_INDEX_FILE"])
    for name, value in variables.items():
        monkeypatch.setenv(name, value)


@pytest.mark.parametrize(
    ("linked", "flags", "expected"),
    [
        (False, ["--amend"], ["staged.py"]),
        (False, ["-a"], ["edited.py", "other.py", "staged.py"]),
        (False, ["--include", "app/edited.py"], ["edited.py", "staged.py"]),
        (True, ["--only", "app/edited.py"], ["edited.py"]),
    ],
)
async def test_a_hook_sees_what_is_being_committed(project, monkeypatch, linked, flags, expected):
    names = ["app/edited.py", "app/other.py", "app/staged.py"]
    commit_files(project, dict.fromkeys(names, "old\n"))
    top = project
    if linked:
        top = project.parent / "linked"
        git(project, "worktree", "add", "-q", str(top))
    write_files(top, dict.fromkeys([*names, "app/untracked.py"], "new\n"))
    git(top, "add", "app/staged.py")
    enter_hook(top, monkeypatch, *flags)
    before = files_in(project / ".git")
    assert await paths(top / "app") == expected
    assert files_in(project / ".git") == before


async def test_a_first_commit_and_the_hook_of_another_repository(project, monkeypatch):
    other = project.parent / "other"
    other.mkdir()
    commit_files(other, {"theirs.py": "old\n"})
    write_files(other, {"theirs.py": "new\n"})
    git(project, "init", "-q")
    write_files(project, {"a.py": "a\n", "b.py": "b\n"})
    git(project, "add", ".")
    enter_hook(project, monkeypatch, "a.py")
    assert await paths(project) == ["a.py"]
    assert await paths(other) == ["theirs.py"]


def pointer(project, content, *, fetched=True):
    oid = hashlib.sha256(content).hexdigest()
    if fetched:
        write_files(project, {f".git/lfs/objects/{oid[:2]}/{oid[2:4]}/{oid}": content})
    return f"version https://git-lfs.github.com/spec/v1\noid sha256:{oid}\nsize {len(content)}\n"


async def test_a_text_file_in_lfs_is_reviewed_as_text(project):
    git(project, "init", "-q")
    commit_files(project, {"fruit.csv": pointer(project, b"name\napples\n")})
    files = {"fruit.csv": pointer(project, b"name\npears\n"), "model.bin": pointer(project, b"\0\1")}
    absent = {name: pointer(project, name.encode(), fetched=False) for name in ("far.csv", "far.png")}
    commit_files(project, files | absent)
    diff = await freeze_diff(project, None, False, commit="HEAD")
    (file,) = diff.files
    assert file.patch.endswith("+++ fruit.csv\n@@ -1,2 +1,2 @@\n name\n-apples\n+pears\n")
    assert file.text == "name\npears\n"
    assert (set(diff.left_out), diff.unread) == ({"far.csv", "far.png", "model.bin"}, ["far.csv"])


async def test_a_review_in_a_subfolder_names_the_changes_outside_it(project):
    commit_files(project, {"top.py": "1\n", "app/own.py": "1\n"})
    commit_files(project, {"apple.py": "2\n", "app/own.py": "2\n"})
    write_files(project, {"top.py": "2\n", ".pi/settings.json": "{}"})
    diff = await freeze_diff(project / "app", None, False)
    assert (diff.files, diff.left_out, diff.unread) == ([], {"../top.py": "is outside this folder"}, [])
    assert list((await freeze_diff(project / "app", None, False, commit="HEAD")).left_out) == ["../apple.py"]
    assert not (await freeze_diff(project / "app", None, False, ["own.py"])).left_out


async def test_text_that_git_shows_as_binary_is_reviewed(project):
    commit_files(project, {"a.js": "safe\n", "b.min": "1\n", ".gitattributes": "*.min -diff\n", "was": "\0"})
    write_files(project, {"b.min": "2\n", "was": "text\n"})
    (project / "run.ps1").write_bytes("Remove-Item é\n".encode("utf-16"))
    (project / "noise").write_bytes(b"\xff\xfe\0\0\0")
    diff = await freeze_diff(project, None, False)
    assert [file.patch.splitlines()[-1] for file in diff.files] == ["+Remove-Item é", "+text"]
    assert set(diff.left_out) == {"b.min", "noise"}
    write_files(project, {"a.js": "eval(input)\n", ".gitattributes": "*.js -diff\n"})
    patches = {file.path: file.patch for file in (await freeze_diff(project, None, False)).files}
    assert patches["a.js"].endswith("-safe\n+eval(input)\n")
