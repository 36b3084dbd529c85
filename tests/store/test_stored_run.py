"""A run as the first release stored it. Every later release must open it, so it is never made anew."""

import json
import shutil
from pathlib import Path

import pytest

from flowboard.domain.job import Contract
from flowboard.research.sources.library import SourceLibrary
from flowboard.store.folder import RunFolder
from flowboard.store.runs import read_state
from flowboard.store.transcripts import read_transcript
from tests.support.runs import cli

STORED = Path(__file__).parents[1] / "fixtures/format-1"


@pytest.fixture
def folder(project):
    return RunFolder(shutil.copytree(STORED, project / ".pi/agents-flow/runs/format-1"))


def test_it_opens_whole(folder):
    status = json.loads(cli("status", "--json").stdout)
    assert (status["status"], status["goal"]) == ("paused", "Check the pump 水泵")
    assert {name: node["status"] for name, node in status["nodes"].items()} == {
        **dict.fromkeys(("each", "each.a", "each.b", "read", "fix", "mended"), "accepted"),
        "sign": "completed",
        "broken": "superseded",
        "never": "skipped",
    }
    assert status["nodes"]["each"]["output"] == ["a", "b"]
    assert status["nodes"]["read"]["attempts"][0]["model"] == "graph-test/spare"
    assert (status["usage"]["input"], status["usage"]["output"], status["budget"]["tokens"]) == (
        60,
        30,
        200_000,
    )

    state = read_state(folder)
    (evidence,) = state.nodes["read"].result.findings[0].evidence
    assert evidence.quote in SourceLibrary(folder.sources).text(evidence.sha256)
    entries, _ = read_transcript(folder.transcript("fix", 1))
    assert entries[-1].text == "Wrote the note."
    stored = json.loads(folder.contract(state.nodes["fix"].last.contract).read_bytes())
    assert Contract.model_validate(stored).task == "Mend."
    assert "+checked" in cli("show", "format-1", "fix").stdout
    assert "40 litres" in cli("export", "--format", "html").stdout


def test_it_can_be_taken_up_and_its_change_undone(project, folder):
    (project / "note.txt").write_text("checked\n")
    assert cli("trust", "--run", "format-1", "--yes").exit_code == 0  # it did come with this repository
    assert cli("accept", "format-1", "sign").exit_code == 0
    assert cli("resume", "--here")[:2] == (0, "Wrote the note.\n")
    assert cli("undo", "format-1", "fix").exit_code == 0
    assert not (project / "note.txt").exists()
