"""No link that comes with a project leads flowboard out of it, and the user's own links still work."""

import json
import os
from pathlib import Path

import pytest

import flowboard
from tests.safety.scripts import graph
from tests.support.configs import home_folder, write
from tests.support.kills import folder_of
from tests.support.runs import cli, write_graph
from tests.support.supervisors import agent

ROLE = "---\nname: scout\ndescription: PRIVATE\n---\nPRIVATE words.\n"
COMMAND = graph({"id": "a", "run": "echo a"})


def link(path, target):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.symlink_to(target)
    return path


@pytest.fixture
def outside(project):
    (project / ".git").mkdir()
    return project.parent / "outside"


def scouting(project, model):
    done = cli("run", write_graph(project, graph(agent("a"))))
    return done.exit_code, any("PRIVATE" in request.text for request in model.requests)


@pytest.mark.parametrize(
    ("name", "target"), [(".pi/agents/scout.md", "scout.md"), (".pi/agents", "."), (".agents", ".")]
)
def test_a_linked_role_is_read_only_once_the_link_is_trusted(project, model, outside, name, target):
    write(outside / "scout.md", ROLE)
    link(project / name, outside / target)
    refused = [scouting(project, model), cli("models", "rolecopy", "--name", "scout", "--to", "b").exit_code]
    assert refused == [(2, False), 2] and f"follow its link {name} to {outside}" in cli("trust").stdout
    assert scouting(project, model) == (0, True)


@pytest.mark.parametrize("place", [".claude/agents/deep", "../outside", "../project/roles"])
def test_no_other_way_leads_to_a_role_outside(project, model, outside, place):
    write(outside / "own.md", ROLE.replace("scout", "own"))
    if place != "../outside":
        link(project / place, outside)
    if ".." in place:
        write(project / ".pi/settings.json", {"subagents": {"agentScanDirs": [place]}})
    done = cli("run", write_graph(project, graph(agent("a", role="own"))))
    assert done.exit_code == 2 and "flowboard trust" in done.stderr and not model.requests


def test_a_link_to_a_secret_file_of_the_project_is_not_followed(project, model, outside):
    link(project / ".pi/agents/scout.md", write(project / ".env", ROLE))
    assert scouting(project, model) == (2, False)


@pytest.mark.parametrize("own", ["inside", "global file", "global folder"])
def test_links_inside_the_project_and_in_the_users_folders_work(project, model, outside, own):
    if own == "inside":
        link(project / ".pi/agents/scout.md", write(project / "prompts/scout.txt", ROLE))
    elif own == "global file":
        link(home_folder() / "agents/scout.md", write(outside / "scout.md", ROLE))
    else:
        write(outside / "agent/agents/scout.md", ROLE)
        link(Path.home() / ".pi", outside)
    assert scouting(project, model) == (0, True)


@pytest.mark.parametrize(
    "name", [".pi", ".pi/agents-flow", ".pi/agents-flow/runs", ".pi/settings.json", ".pi/graph-models.json"]
)
def test_a_linked_folder_or_setting_waits_for_trust(project, outside, name):
    empty = {"version": 1, "roles": {}, "profiles": {}, "models": {}}
    file = write(outside / "file.json", empty)
    link(project / name, file if name.endswith(".json") else outside)
    path = write_graph(project, COMMAND)
    done = cli("run", path)
    assert done.exit_code == 2 and f"follow its link {name}" in done.stderr
    if "models" in name:
        assert cli("models", "set", "--role", "scout", "--thinking", "low").exit_code == 2
    assert list(outside.iterdir()) == [file] and json.loads(file.read_text()) == empty
    assert [cli("trust").exit_code, cli("run", path).exit_code, cli("status").exit_code] == [0, 0, 0]


def test_a_linked_gitignore_is_replaced(project, outside):
    outside.mkdir()
    ignore = link(project / ".pi/agents-flow/.gitignore", outside / "made")
    assert cli("run", write_graph(project, COMMAND)).exit_code == 0
    assert not (outside / "made").exists() and ignore.read_text() == "*\n"


def test_a_path_that_is_named_is_not_taken_through_a_link(project, outside):
    mine = write(outside / "rows.txt", "PRIVATE\n")
    for name in ("rows.txt", "report.md"):
        link(project / name, mine)
    link(project / "docs", outside)
    cli("run", write_graph(project, COMMAND))
    batch = graph({"id": "a", "for_each": "rows.txt", "run": "echo {{ item }}"})
    refused = [
        cli("run", write_graph(project, batch)),
        cli("export", "-o", "report.md"),
        cli("review", "--sarif", "report.md"),
        cli("research", "PRIVATE?", "--sources", "docs", "--extractive"),
    ]
    assert all(each.exit_code == 2 and "by a link" in each.stderr for each in refused), refused
    assert mine.read_text() == "PRIVATE\n"
    assert "PRIVATE" in cli("run", write_graph(project, batch.replace("rows.txt", str(mine)))).stdout


@pytest.mark.parametrize("name", ["artifacts/a.txt", "sources", "delivery/final.md", "pipe"])
def test_a_run_with_a_link_in_it_is_neither_read_nor_forked(project, outside, name):
    run = flowboard.run(json.loads(COMMAND), id="r")
    (run.path / name).unlink(missing_ok=True)
    if name == "pipe":
        os.mkfifo(run.path / name)
    else:
        link(run.path / name, write(outside / "file", "PRIVATE"))
    refused = [cli(*each) for each in (["fork", "r"], ["resume", "r"], ["show", "r", "a"], ["export", "r"])]
    assert all(each.exit_code == 2 and "is a link" in each.stderr for each in refused), refused
    assert cli("delete", "r", "--yes").exit_code == 0


def test_a_link_to_another_projects_run_is_not_a_run(project, outside):
    outside.mkdir()
    mine = flowboard.run(json.loads(COMMAND), id="r", project=outside)
    link(folder_of(project, "r").path, mine.path)
    assert cli("delete", "r", "--yes").exit_code == 2 and mine.status == "completed"
    assert flowboard.list_runs() == []


@pytest.mark.parametrize("name", ["runs/r/transcripts/a@1.jsonl", "worktrees/r/a@base"])
def test_a_new_run_takes_over_nothing_that_lies_in_its_place(project, name):
    write(project / ".pi/agents-flow" / name, "planted")
    assert "in the new run's way" in cli("run", write_graph(project, COMMAND), "--id", "r").stderr


def test_a_log_cannot_name_a_file_outside_its_run(project, outside):
    run = flowboard.run(json.loads(COMMAND), id="r")
    change = {"base": "b", "head": "h", "patch": str(write(outside / "file", "PRIVATE")), "files": []}
    log = run.path / "events.jsonl"
    log.write_text(log.read_text().replace('"summary":', f'"change":{json.dumps(change)},"summary":', 1))
    done = cli("show", "r", "a")
    assert "not one of its artifacts" in done.stderr and "PRIVATE" not in done.output


def test_in_an_archive_a_link_above_the_working_folder_counts_too(project, model):
    link(project / "AGENTS.md", write(project.parent / "outside/notes.md", "PRIVATE"))
    (project / "inner").mkdir()
    model.configure(project / "inner")
    (project / "inner/.pi/graph-models.json").rename(write(home_folder() / "graph-models.json", ""))
    with pytest.raises(flowboard.InputError, match="follow its link"):
        flowboard.run({"goal": "g", "nodes": [agent("a", role="worker")]}, project=project / "inner")
