"""What a writer's change may hold, and where it may land."""

import json
import shutil

import pytest

from tests.safety.scripts import answers_to, calling, graph
from tests.support.kills import folder_of
from tests.support.model_server import call
from tests.support.runs import cli, finished, write_graph
from tests.support.supervisors import agent
from tests.support.workbench import commit_files, write_files

WRITER = agent("a", role="worker", accept="human")


async def test_a_change_holds_no_settings_that_a_command_made(sandbox, project, model):
    commit_files(project, {"code": "old"})
    command = "echo new >code; mkdir -p lib/.pi; echo x >lib/.pi/settings.json"
    await answers_to(project, model, call("bash", command=command), allow=("shell",))
    assert (project / "code").read_text() == "new\n" and not (project / "lib").exists()


@pytest.mark.parametrize("environment", ["venv", "conda"])
async def test_a_check_has_the_worktree_first_in_its_python_path(
    project, model, tmp_path, monkeypatch, environment
):
    commit_files(project, {"src/shop.py": "", ".gitignore": "venv/\n"})
    monkeypatch.setenv("CONDA_PREFIX", str(tmp_path / "conda"))
    prefix = (project if environment == "venv" else tmp_path) / environment
    write_files(prefix, {"lib/python3.11/site-packages/shop.pth": f"{project}/src\n"})
    node = WRITER | {"accept": {"run": 'test "${PYTHONPATH%%:*}" = "$(pwd -P)/src"'}, "attempts": 1}
    run = await finished(project, graph(node), allow=("write",))
    assert run.statuses == {"a": "accepted"}


@pytest.fixture
def waiting(project, model):
    """A run whose change, the file `new`, waits for a verdict."""
    commit_files(project, {"code": "old"})
    model.script = calling(call("write", path="new", content="x"))
    assert cli("run", write_graph(project, graph(WRITER)), "--id", "r", "--allow", "write").exit_code == 3
    return folder_of(project, "r")


def test_a_change_that_names_a_closed_path_is_not_written(project, waiting):
    names = ["../outside", ".git/hooks/pre-commit"]
    (moves,) = waiting.path.glob("artifacts/*.files")
    moves.write_text(json.dumps(dict.fromkeys(names, json.loads(moves.read_text())["new"])))
    refusal = cli("accept", "r", "a")
    assert refusal.exit_code == 3
    assert all(name in refusal.output and not (project / name).exists() for name in names)


def test_an_accept_in_the_log_of_a_cloned_run_is_not_the_persons(project, waiting, monkeypatch):
    clone = shutil.copytree(project, project.parent / "clone")
    cli("accept", "r", "a")
    ordered, stage, rest = waiting.events.read_text().partition('"applying"')
    assert stage and (project / "new").exists()
    folder_of(clone, "r").events.write_text(ordered + stage + rest.partition("\n")[0] + "\n")
    monkeypatch.chdir(clone)
    assert cli("stop", "r").exit_code == 0 and not (clone / "new").exists()
