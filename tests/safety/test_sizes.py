"""The figures that the safety page gives, each written out here so that a changed constant is noticed."""

import re

import pytest

from tests.safety.scripts import answers_to, calling, graph
from tests.support.model_server import call
from tests.support.runs import finished
from tests.support.supervisors import agent
from tests.support.workbench import commit_files, context_of, site_of, use, write_files

KB, MB = 1 << 10, 1 << 20


def sparse(path, size, start=b""):
    with path.open("wb") as file:
        file.write(start)
        file.truncate(size)


async def test_ls_find_and_grep_stop_at_their_default_limits(project, model):
    write_files(project, {f"many/f{number}": "hay" for number in range(1001)})
    calls = [call("ls", path="many"), call("find", pattern="f*"), call("grep", pattern="hay")]
    answers = await answers_to(project, model, *calls)
    assert [len(re.findall(r"\bf\d+", answer)) for answer in answers] == [500, 1000, 100]


async def test_grep_refuses_more_files_than_its_limit(project, monkeypatch):
    monkeypatch.setattr("flowboard.worker.tools.filesystem.searching.MOST_FILES", 2)
    write_files(project, dict.fromkeys("abc", "hay"))
    assert (await use(context_of(site_of(project)), "grep", pattern="hay")).error


async def test_a_model_sees_2000_lines_or_50_kb_of_a_file(project, model):
    write_files(project, {"short": "x\n" * 3000, "long": ("x" * (KB - 1) + "\n") * 100})
    answers = await answers_to(project, model, call("read", path="short"), call("read", path="long"))
    assert [len(re.findall(r"^\d+\tx+$", answer, re.M)) for answer in answers] == [2000, 49]


async def test_read_refuses_text_over_50_mb_and_an_image_over_3_75_mb(project):
    sparse(project / "huge.txt", 50 * MB + 1, b"text\n" * 2000)
    sparse(project / "fits.png", 3_750_000, b"\x89PNG\r\n")
    sparse(project / "huge.png", 3_750_001, b"\x89PNG\r\n")
    context = context_of(site_of(project), images=True)
    outputs = [await use(context, "read", path=name) for name in ("huge.txt", "fits.png", "huge.png")]
    assert [output.error for output in outputs] == [True, False, True]


async def test_a_command_keeps_256_kb_in_its_result_and_8_mb_in_an_artifact(project):
    run = await finished(project, graph({"id": "a", "run": f"yes 0123456789 | head -c {9 * MB}"}))
    result = run.state.nodes["a"].result
    assert len(result.output) == pytest.approx(256 * KB, abs=KB)
    assert (run.folder.path / result.artifacts[0].path).stat().st_size == pytest.approx(8 * MB, abs=KB)


async def test_a_worktree_lacks_an_untracked_file_over_50_mb(project, model):
    commit_files(project, {"code": "old"})
    sparse(project / "huge", 50 * MB + 1)
    sparse(project / "small", KB)
    (listing,) = await answers_to(project, model, call("ls"), allow=("write",))
    assert "small" in listing and "huge" not in listing


async def test_a_change_of_over_5000_files_is_refused(sandbox, project, model):
    commit_files(project, {"code": "old"})
    model.script = calling(call("bash", command="mkdir many && cd many && seq 5001 | xargs touch"))
    run = await finished(project, graph(agent("a", role="worker", accept="human")), allow=("shell",))
    assert run.statuses == {"a": "failed"} and "5,000" in run.state.reason
