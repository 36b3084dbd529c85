import json

import pytest

from flowboard.domain import events as ev
from flowboard.domain.settings import Settings
from flowboard.store.runs import read_state
from tests.support.research_log import FLOW, ResearchLog, cite, finding, honest_run
from tests.support.runs import cli


@pytest.fixture
def blocked(project):
    run = ResearchLog(project)
    run.research("lane", finding(FLOW), gaps=("The \x1b[31mprice",))
    run.write(f"It moves 40 litres a minute {cite(FLOW)}.")
    run.log(ev.RunStatusChanged(to="paused", cause="asked"))
    return run


def test_quality_names_each_blocker_and_its_next_action_and_changes_nothing(blocked):
    before = sorted(blocked.folder.path.rglob("*")), blocked.folder.events.read_bytes()
    text = cli("quality").stdout
    assert (
        "r1: blocked by 2 checks; " in text and "review: Add a research-reviewer that needs writer." in text
    )
    assert "lane:gap1: The ␛[31mprice" in text
    report = json.loads(cli("quality", "r1", "--json").stdout)
    assert (report["passed"], [each["check"] for each in report["blockers"]]) == (
        False,
        ["open-gaps", "review"],
    )
    assert report["metrics"]["sentence-support"] is None
    assert cli("quality", "--draft").stdout.startswith("> **DRAFT.**")
    assert before == (sorted(blocked.folder.path.rglob("*")), blocked.folder.events.read_bytes())


def test_a_waiver_goes_on_the_record(blocked):
    assert cli("waive", "r1", "Open_Gaps", "The price is secret.").exit_code == 0
    [decision] = read_state(blocked.folder).decisions
    assert (decision.target, decision.kind, decision.by) == ("open-gaps", "waive", "person")
    assert "open-gaps: The price is secret." in cli("quality").stdout


@pytest.mark.parametrize(
    ("check", "reason", "message"),
    [
        ("open-gap", "x", "Did you mean 'open-gaps'"),
        ("evidence", "x", "open-gaps, review"),
        ("review", " ", "reason"),
    ],
)
def test_a_waiver_that_makes_no_sense_is_refused(blocked, check, reason, message):
    result = cli("waive", "r1", check, reason)
    assert result.exit_code != 0 and message in result.output
    assert read_state(blocked.folder).decisions == ()


def test_a_run_with_no_research_has_no_quality(project):
    ResearchLog(project, mode="graph", led=False)
    for command in ("quality", "benchmark"):
        result = cli(command)
        assert result.exit_code == 2 and "no research" in result.output


def test_benchmark_gives_mean_and_deviation_by_variant_of_what_was_measured(project):
    wide = Settings(variant="宽")
    honest_run(project, id="a", settings=wide)
    ResearchLog(project, id="b", settings=wide)
    honest_run(project, id="c")
    variants = json.loads(cli("benchmark", "a", "b", "c", "a", "--variant", "base", "--json").stdout)[
        "variants"
    ]
    assert {name: (each["runs"], each["passed"]) for name, each in variants.items()} == {
        "宽": (["a", "b"], 1),
        "base": (["c"], 1),
    }
    assert variants["宽"]["metrics"]["evidence"] == {"n": 2, "mean": 1, "stdev": pytest.approx(2**0.5)}
    assert variants["宽"]["metrics"]["claim-support"] == {"n": 1, "mean": 1, "stdev": None}
    table = cli("benchmark", "--variant", "宽").stdout
    assert "1.0 ± 1.4" in table and "100.0% (n=1)" in table and "unlabelled" not in table
