"""A saved change, merged into a copy of the project that has moved on."""

from pathlib import Path

import pytest

from flowboard.domain.errors import InputError
from flowboard.domain.result import Change
from flowboard.store.folder import RunFolder
from flowboard.worker.artifacts import Artifacts
from flowboard.worker.git.file_snapshots import FileChange, FileSnapshot, FileSnapshots
from flowboard.worker.git.restoring import MAX_REPORT, restore_change


class FolderHost:
    def __init__(self, folder):
        self.folder = folder

    async def read_artifact(self, path):
        file = self.folder.path / path
        return file.read_bytes() if file.exists() else None


async def restore(tmp_path: Path, base: dict, project: dict, writer: dict, side: str):
    """Restores on a runner that has none of the run's files. Returns the report and the copy's files."""
    folder, copy = RunFolder(tmp_path / "run"), tmp_path / "copy"
    snapshots = FileSnapshots(folder)

    def saved(content):
        return None if content is None else FileSnapshot(kind="file", content=snapshots.store(content))

    names = sorted(base.keys() | writer.keys())
    patch = folder.save_artifact("patch", ".patch")
    snapshots.save_changes(
        patch, {n: FileChange(old=saved(base.get(n)), new=saved(writer.get(n))) for n in names}
    )
    copy.mkdir()
    for name, content in project.items():
        (copy / name).parent.mkdir(exist_ok=True)
        (copy / name).write_bytes(content)
    artifacts = Artifacts(RunFolder(tmp_path / "runner"), FolderHost(folder), [])
    change = Change(base="b", head="h", patch=patch, files=tuple(names))
    report = await restore_change(artifacts, copy, change, on_conflict=side)
    return report, {str(p.relative_to(copy)): p.read_bytes() for p in copy.rglob("*") if p.is_file()}


def text(**changed: str) -> bytes:
    return "".join(changed.get(letter, letter) + "\n" for letter in "abcdefghijklmnop").encode()


async def test_parts_that_do_not_overlap_merge_without_a_report(tmp_path):
    base = {"f": text(), "gone": b"x"}
    writer = {"f": text(p="P"), "gone/new": b"y"}
    report, files = await restore(tmp_path, base, base | {"f": text(a="A")}, writer, "project")
    assert (report, files) == ("", {"f": text(a="A", p="P"), "gone/new": b"y"})


@pytest.mark.parametrize(("side", "kept"), [("project", "========"), ("change", "mine")])
async def test_the_named_side_stands_in_a_conflicting_hunk_and_the_rest_merges(tmp_path, side, kept):
    project, writer = text(a="A", h="========"), text(h="mine", p="P")
    report, files = await restore(tmp_path, {"f": text()}, {"f": project}, {"f": writer}, side)
    assert files == {"f": text(a="A", h=kept, p="P")}
    assert (
        report == "f, line 8:\nThe project's lines:\n```\n========\n```\nThe change's lines:\n```\nmine\n```"
    )


@pytest.mark.parametrize("side", ["project", "change"])
@pytest.mark.parametrize(
    ("base", "project", "writer", "said"),
    [
        ({"f": b"a\n"}, {}, {"f": b"b\n"}, "the project has deleted"),
        ({"f": b"a\n"}, {"f": b"b\n"}, {}, "the writer deleted"),
        ({"f": b"\0a"}, {"f": b"\0b"}, {"f": b"\0c"}, "binary"),
        ({}, {"f": b"b"}, {"f": b"c"}, "both sides added"),
        ({}, {"f/g": b"b"}, {"f": b"c"}, "folder"),
        ({}, {"f": b"b"}, {"f/g": b"c"}, "folder"),
    ],
)
async def test_a_conflict_over_a_whole_file_is_named(tmp_path, base, project, writer, said, side):
    report, files = await restore(tmp_path, base, project, writer, side)
    assert said in report
    assert files == (project if side == "project" else writer)


async def test_a_long_report_is_cut_and_says_so(tmp_path):
    project, writer = ({f"f{n}": line * 5000 for n in range(5)} for line in (b"a\n", b"b\n"))
    report, _ = await restore(tmp_path, {}, project, writer, "project")
    assert len(report) < MAX_REPORT + 200
    assert report.endswith("more conflicts are not shown, in f2, f3, f4.")


async def test_a_change_cannot_write_outside_the_copy(tmp_path):
    with pytest.raises(InputError, match="where no change may"):
        await restore(tmp_path, {}, {}, {"../out": b"x"}, "change")
    assert not (tmp_path / "out").exists()
