import pytest

from flowboard.domain.job import Input
from flowboard.domain.result import Evidence, Finding, Result
from flowboard.research.claims import claim_id
from flowboard.worker.steps.findings import merged
from tests.support.research_log import FLOW, SEALS, ResearchLog, cite, finding


@pytest.fixture
def run(project):
    return ResearchLog(project)


def test_a_quote_from_one_page_credited_to_another_is_dropped_and_the_rest_stands(run):
    run.library.save("https://a.example/Pump", FLOW)
    run.library.save("https://b.example/pump", "Nothing about flow is said here.")
    true = finding(FLOW, source="HTTPS://A.example/Pump?utm_source=x#top")
    checked = run.research("lane", finding("Wrong page", FLOW, "https://b.example/pump"), true)
    assert [len(each.evidence) for each in checked.result.findings] == [0, 1]
    assert checked.result.findings[1].evidence[0].source == "https://a.example/Pump"
    assert [each.source for each in checked.result.dropped] == ["https://b.example/pump"]
    assert len(checked.problems) == 1 and checked.problems[0].startswith("Finding 1:") and not checked.fatal


def test_a_true_quote_from_a_chinese_file_is_cited_by_path_and_line(run):
    run.library.save("docs/设计.md", "# 设计\n\n调度器最多同时运行四个节点。\n")
    checked = run.research("lane", finding("并发上限是四", "调度器最多同时运行四个节点", "./docs/设计.md:3"))
    evidence = checked.result.findings[0].evidence[0]
    assert (evidence.source, evidence.locator, checked.problems) == ("docs/设计.md", "line 3", [])


def test_a_locator_that_the_model_made_up_counts_for_nothing(run):
    forged = Evidence(source="https://unopened.example/", quote=FLOW, locator="line 1", sha256="0" * 64)
    checked = run.research("lane", Finding(claim=FLOW, evidence=(forged,)))
    assert checked.result.findings[0].evidence == ()
    assert "was not opened" in checked.problems[0] and "fetch_content" not in checked.problems[0]


@pytest.mark.parametrize(
    "dressed",
    ["[40 litres](https://made.up/a)", '<span title="or 90">40 litres', "40 litres[^not]", "\n> 40 litres"],
)
def test_markup_that_the_quoter_added_carries_nothing_into_the_evidence(run, dressed):
    checked = run.research("lane", finding("Flow", FLOW.replace("40 litres", dressed)))
    assert checked.result.findings[0].evidence[0].quote == FLOW.rstrip(".")


def test_a_near_miss_is_shown_the_real_passage(run):
    [problem] = run.research("lane", finding("The P2 pump moves 45 litres a minute.")).problems
    assert "moves 40 litres" in problem


def test_a_quote_from_an_earlier_version_of_a_file_is_kept_with_that_version(run):
    first = run.library.versions("docs/pump.md")[0]
    run.library.save("docs/pump.md", "Rewritten since.")
    assert run.research("lane", finding(FLOW)).result.findings[0].evidence[0].sha256 == first


def test_only_research_is_asked_for_evidence(run):
    run.add("note", "work")
    assert run.finish("note", findings=(Finding(claim="A hunch"),)).problems == []
    assert "no evidence" in run.research("lane", Finding(claim="A hunch")).problems[0]


@pytest.mark.parametrize(
    "stray",
    [
        "https://made.up/study",
        "见https://made.up/study。",
        "`www.made.up`",
        "[a study](https://made.up/x)",
        "[notes](docs/other.md)",
        "[3]",
        "[^1]",
        "[c-12]",
        "[c-0123abcd]",
        "【2】",
    ],
)
def test_a_draft_may_cite_nothing_but_accepted_claims(run, stray):
    run.research("lane", finding(FLOW))
    checked = run.write(f"It moves 40 litres {cite(FLOW)}. It is the best {stray}")
    assert checked.fatal and "not an accepted claim" in checked.problems[0]


def test_code_and_the_addresses_in_claims_are_not_strays(run):
    quote = "The console is at http://localhost:8080/admin by default."
    run.library.save("https://a.example/guide", quote)
    run.research("lane", finding(quote, source="https://a.example/guide"))
    text = f"At http://localhost:8080/admin, not `x [1]` or v[2] (https://a.example/guide/) {cite(quote)}."
    assert run.write(text).problems == []


def test_a_review_must_give_a_verdict_and_judge_every_citation(run):
    run.research("lane", finding(FLOW))
    run.write(f"It moves 40 litres {cite(FLOW)}. So it is the best pump {cite(FLOW)}.")
    run.add("reviewer", "reviewer", needs=("writer",))
    partial = run.finish("reviewer", verdict="Approve", output=f'{{"supported": ["{cite(FLOW)}"]}}')
    assert not partial.fatal and partial.problems[0].startswith(f"Not judged: {claim_id(FLOW)}#2.")
    assert run.finish("reviewer", output="Looks fine.").fatal


def test_merged_findings_are_checked_distinct_and_ordered(run):
    run.library.save("a.py", "import os\nos.system(user_command)\nreturn rows[count]\n")
    run.library.save("b.py", "os.system(user_command)\n")
    shell = "`os.system` runs <input> unquoted"
    one = run.research(
        "one",
        finding("Off by one", "return rows[count]", "a.py", "low"),
        finding(shell, "os.system(user_command)", "b.py"),
        finding("Invented", "eval(everything_at_once)", "a.py"),
    )
    two = run.research(
        "two",
        finding(shell, "os.system(user_command)", "a.py"),
        finding(f"{shell}.", "os.system(user_command)", "b.py", "medium"),
    )
    inputs = [Input(node="n", label="n", status="accepted", result=each.result) for each in (one, two)]
    result = merged([*inputs, Input(node="tests", label="tests", status="failed")])
    places = [(each.confidence, each.evidence[0].source, len(each.evidence)) for each in result.findings[:3]]
    assert places == [("high", "a.py", 1), ("high", "b.py", 1), ("low", "a.py", 1)]
    assert "4 findings, 1 of them unchecked; 1 duplicate merged" in result.output
    assert "No result from tests (failed)" in result.output
    assert "1. **high** `os.system` runs \\<input\\> unquoted\n   - `a.py`, line 2:" in result.output
    assert "Invented" in result.output.partition("## Unchecked findings")[2]


def test_merging_nothing_says_so():
    empty = Input(node="n", label="n", status="accepted", result=Result(summary=SEALS))
    assert merged([empty]).output.startswith("0 findings")
