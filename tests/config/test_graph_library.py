"""Finding saved graphs by name."""

import pytest

from flowboard.config.graphs.library import find_graph, is_graph_name, saved_graphs
from flowboard.config.paths import agent_folder
from flowboard.domain.errors import InputError


def save(folder, name):
    folder.mkdir(parents=True, exist_ok=True)
    (folder / name).write_text("nodes: [{id: a, run: 'true'}]")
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
    found = find_graph("a", project)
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
