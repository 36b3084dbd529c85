"""Shell completion."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.runs import cli, write_graph

GRAPH = "nodes: [{id: gather, run: 'true'}, {id: go, ask: Well, options: [ship, hold, $(touch x)]}]"


@pytest.fixture
def offered(project, monkeypatch):
    def complete(line):
        with monkeypatch.context() as patch:
            patch.setenv("_FLOWBOARD_COMPLETE", "complete_bash")
            patch.setenv("COMP_WORDS", f"flowboard {line}")
            patch.setenv("COMP_CWORD", str(len(line.split(" "))))
            return cli().output.split()

    (project / ".pi/graphs").mkdir(parents=True)
    write_graph(project, GRAPH, ".pi/graphs/release.yaml")
    assert cli("run", "release", "--id", "first").exit_code == 3
    return complete


def test_runs_nodes_options_and_graphs_are_offered_and_nothing_that_a_shell_would_run(project, offered):
    write_graph(project, GRAPH, "rest.yaml")
    write_graph(project, GRAPH, "re;boot.yaml")
    assert offered("run re") == ["release", "rest.yaml"]
    assert offered("status ") == ["first"]
    assert offered("show fi g") == ["gather", "go"]
    assert offered("answer first ") == ["go"]
    assert offered("answer first go ") == ["ship", "hold"]
    assert offered("show unknown g") == []


@pytest.mark.skipif(not shutil.which("bash"), reason="needs bash")
def test_the_script_works_in_bash(offered):
    script = """
    eval "$(_FLOWBOARD_COMPLETE=source_bash flowboard)"
    COMP_WORDS=(flowboard run rel) COMP_CWORD=2
    _flowboard_completion flowboard
    echo "${COMPREPLY[@]}"
    """
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    printed = subprocess.check_output(["bash", "-c", script], env=os.environ | {"PATH": path}, text=True)
    assert printed == "release\n"
