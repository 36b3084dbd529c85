"""`workflow`, `deep-research` and `graph-models` in the shell."""

import json

import pytest

from flowboard.cli import main
from tests.support.model_server import ModelServer
from tests.support.story import audit


@pytest.fixture
def printed(project, capsys, monkeypatch):
    monkeypatch.chdir(project)

    def run(*arguments):
        with pytest.raises(SystemExit) as ended:
            main(list(arguments))
        assert not ended.value.code
        return capsys.readouterr().out

    return run


def test_each_name_does_what_its_command_does(project, printed):
    with ModelServer(None) as model:
        model.configure(project)
        assert "supervisor" in printed("workflow", "run", "Why?", "--dry-run")
    (project / "a.txt").write_text("The pump is quiet.")
    asked = ("Is the pump quiet?", "--extractive", "--sources", "a.txt", "--dry-run")
    assert printed("deep-research", *asked) == printed("research", *asked)
    printed("graph-models", "profile", '{"name":"cheap","value":{"thinking":"low"}}')
    assert "cheap" in printed("graph-models")
    audit(project).save()
    printed("workflow", "stop")
    assert json.loads(printed("workflow", "status", "--json"))["status"] == "stopped"
