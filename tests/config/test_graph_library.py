"""Saved graphs: found, listed and run by name."""

import json

import pytest

import flowboard
from flowboard.config.graphs.library import find_graph, is_graph_name, saved_graphs
from flowboard.config.paths import agent_folder
from flowboard.domain.errors import InputError
from tests.support.runs import cli


def save(folder, name, text="nodes: [{id: a, run: 'true'}]"):
    folder.mkdir(parents=True, exist_ok=True)
    (folder / name).write_text(text)
    return folder / name


def test_the_project_comes_first_then_the_global_folder_then_the_built_in_one(project, tmp_path, monkeypatch):
    monkeypatch.setattr("flowboard.bundled.GRAPHS", tmp_path / "built")
    for name in ("a.yaml", "b.yaml", "c.yaml", "notes.md", ".#c.yaml"):
        save(tmp_path / "built", name)
    save(agent_folder() / "graphs", "a.yaml")
    save(agent_folder() / "graphs", "b.json")
    own = save(project / ".pi/graphs", "A.YML")
    (project / "src").mkdir()
    listed = [(graph.name, graph.origin) for graph in saved_graphs(project / "src")]
    assert listed == [("A", "project"), ("b", "global"), ("c", "built-in")]
    assert find_graph("B", project).path == agent_folder() / "graphs/b.json"
    found = saved_graphs(project)[0]
    assert found.path == own
    assert [hidden.origin for hidden in found.hides] == ["global", "built-in"]


def test_an_unknown_name_gets_the_nearest_one(project):
    save(project / ".pi/graphs", "release.yaml")
    with pytest.raises(InputError, match="Did you mean 'release'"):
        find_graph("relase", project)
    assert not any(map(is_graph_name, ["../release", "a/b", "release.yaml", "", "~"]))


def test_a_link_out_of_the_project_is_not_followed_without_trust(project, tmp_path):
    (project / ".pi/graphs").mkdir(parents=True)
    (project / ".pi/graphs/x.yaml").symlink_to(save(tmp_path / "outside", "x.yaml"))
    with pytest.raises(InputError, match="trust"):
        find_graph("x", project)


def test_a_graph_runs_by_name_and_the_person_is_told_which_file_that_is(project):
    save(project / ".pi/graphs", "hello.yaml", "inputs: [who]\nnodes: [{id: a, run: 'echo hi {{ who }}'}]")
    (project / "hello").mkdir()
    printed = cli("run", "hello", "--input", "who=you")
    assert printed.stdout == "hi you\n"
    assert "'hello' is the project graph .pi/graphs/hello.yaml." in printed.stderr
    assert flowboard.run("hello", inputs={"who": "me"}).status == "completed"


def test_a_file_with_no_ending_still_runs_but_never_in_place_of_a_saved_graph(project):
    save(project, "job")
    assert cli("run", "job").exit_code == 0
    save(agent_folder() / "graphs", "job.yaml")
    assert "write ./job" in cli("run", "job").stderr
    assert cli("run", "./job").exit_code == 0


def test_a_project_needs_trust_to_put_its_own_commands_behind_a_known_name(project):
    save(agent_folder() / "graphs", "tidy.yaml")
    own = save(project / ".pi/graphs", "tidy.yaml", "nodes: [{id: a, run: touch ran}]")
    refused = cli("run", "tidy")
    assert refused.exit_code == 2
    assert "run its .pi/graphs/tidy.yaml, and the commands in it, in place of the global" in refused.stderr
    assert "untrusted" in cli("graphs").stdout
    assert not (project / "ran").exists()
    assert "tidy.yaml" in cli("trust", "--yes").stdout
    assert "in place of the global one" in cli("run", "tidy").stderr
    assert (project / "ran").exists()
    own.write_text("nodes: [{id: a, run: touch other}]")
    assert cli("run", "tidy").exit_code == 2


def test_the_list_has_descriptions_and_inputs_and_says_which_files_are_broken(project):
    folder = project / ".pi/graphs"
    good = """\ufeffdescription: Sort "rows".\r
requires: write\r
inputs: {rows: missing.csv, how: }\r
nodes: [{id: a, for_each: "{{ rows }}", role: worker, task: "{{ item }} {{ how.exactly }}"}]\r
"""
    save(folder, "good.yaml", good)
    save(folder, "syntax.yaml", "nodes:\n- id: a\n  rnu: x")
    save(folder, "needs.yaml", "nodes:\n- id: a\n  run: x\n  needs: b")
    save(folder, "ring.yaml", "nodes: [{id: a, run: x, needs: a}]")
    save(folder, "typo.yaml", "inputs: [task]\nnodes: [{id: a, run: 'x {{ taks }}'}]")
    save(folder, "inner.yaml", "nodes: [{id: a, nodes: [{id: b, run: x, needs: c}]}]")
    save(folder, "outer.yaml", "inputs: [x]\nnodes: [{id: a, use: good, with: {how: '{{ x }}', rows: [1]}}]")
    save(folder, "graph.schema.json", "{}")
    listed = {each["name"]: each for each in json.loads(cli("graphs", "--json").stdout)}
    own = {name: bool(each["error"]) for name, each in listed.items() if each["origin"] == "project"}
    assert own == {"good": False, "outer": False} | dict.fromkeys(
        ("syntax", "needs", "ring", "typo", "inner"), True
    )
    assert listed["good"]["inputs"]["how"] == {"default": None, "required": True}
    text = cli("graphs").stdout
    for words in ('Sort "rows".', "rows = missing.csv", "how (required)", "--allow write", "needs.yaml:4: "):
        assert words in text


def test_a_graph_that_lacks_a_flag_it_requires_starts_nothing(project):
    save(project, "g.yaml", "nodes: [{id: a, run: touch ran}]\nrequires: [write, shell, branch]")
    refused = cli("run", "g.yaml", "--allow", "shell")
    assert refused.exit_code == 2
    assert "g.yaml:2: this graph needs --allow write --branch NAME" in refused.stderr
    assert not (project / ".pi").exists()
