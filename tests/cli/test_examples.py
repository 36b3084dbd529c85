import json
import os

import pytest

from flowboard.bundled import EXAMPLES
from tests.support.model_server import ModelServer, call, say
from tests.support.runs import cli
from tests.support.workbench import files_in, write_files

REQUIRED = {
    "review-fix.yaml": ["--input", "scope=this", "--input", 'parts=[{"label": "a", "diff": "b"}]'],
    "best-of.yaml": ["--input", "task=Fix it", "--input", "test=true"],
    "pull-request.yaml": ["--input", "task=Fix it", "--input", "test=true"],
}


@pytest.mark.parametrize("name", sorted(path.name for path in EXAMPLES.glob("*.yaml")))
def test_each_example_is_admitted(project, name):
    with ModelServer(say) as server:
        server.configure(project)
        done = cli("run", EXAMPLES / name, "--dry-run", *REQUIRED.get(name, ()))
    assert done.exit_code == 0, done.stderr


@pytest.mark.parametrize("files", [{}, {"src/a b.py": "", "src/设计.py": "", "$(touch hit).md": ""}])
def test_the_tour_runs_anywhere_with_no_model(project, monkeypatch, files):
    write_files(project.parent, {"bin/sleep": "#!/bin/sh\n"})  # nobody is watching
    (project.parent / "bin/sleep").chmod(0o755)
    monkeypatch.setenv("PATH", f"{project.parent / 'bin'}:{os.environ['PATH']}")
    write_files(project, files)
    before = files_in(project)
    assert cli("run", EXAMPLES / "tour.yaml", "--id", "tour").exit_code == 3
    cli("accept", "tour", "kinds")
    assert cli("resume", "tour", "--headless").exit_code == 1
    cli("retry", "tour", "stumble")
    done = cli("resume", "tour", "--headless")
    assert done.exit_code == 0, done.stderr
    assert ("2 .py" if files else "No files") in done.stdout
    assert "git is installed\n" in done.stdout
    assert files_in(project) == before


def test_the_audit_reviews_each_file_that_its_scout_names(project):
    write_files(project, {"a.py": "", "src/b.py": ""})

    def script(request):
        output = {"files": ["a.py", "src/b.py"]} if "choose up to five" in request.prompt else "Fine."
        return say(calls=[call("submit_result", summary="Done.", output=output)])

    with ModelServer(script) as server:
        server.configure(project)
        assert cli("run", EXAMPLES / "audit.yaml").exit_code == 3
    nodes = json.loads(cli("export").stdout)["nodes"]
    assert [nodes[item]["item"] for item in nodes["check"]["items"]] == ["a.py", "src/b.py"]
    assert nodes["report"]["status"] == "completed"
