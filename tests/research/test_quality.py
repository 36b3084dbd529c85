import pytest

from flowboard.domain.errors import InputError
from flowboard.domain.graph.spec import NodeSpec
from flowboard.domain.result import Fact
from flowboard.domain.snapshot import Snapshot
from flowboard.research.claims import claim_id
from flowboard.research.prompts.briefing import briefing_for
from flowboard.research.quality.assessment import assess
from flowboard.research.quality.gates import admission_problems, blockers, decision_problem, held_back
from flowboard.research.quality.policy import policy_of
from flowboard.research.quality.settings import primary_hosts_of
from flowboard.research.reports.drafts import read_draft
from flowboard.research.reports.report import render_report
from tests.support.research_log import FLOW, SEALS, ResearchLog, cite, finding, honest_run


def checks(run):
    return {check.name: check for check in assess(run.state).checks}


def blocked(run):
    return [check.name for check in assess(run.state).having("blocked")]


def test_a_small_honest_report_on_one_file_passes(project):
    run = honest_run(project)
    assert blockers(run.state, "writer") == []
    assert checks(run)["source-diversity"].standing == "warning"


def test_no_evidence_is_blocked_and_nothing_is_a_hundred_percent(project):
    run = ResearchLog(project)
    run.research("lane")
    run.write("The pump is excellent, says https://made.up/study.")
    assert blocked(run) == ["evidence", "stray-citations", "citation-coverage", "review"]
    assert {check.value for check in checks(run).values() if check.rule.unit == "share"} == {None, 0}
    assert all(check.action for check in assess(run.state).having("blocked"))


def test_the_metrics_count_what_was_recorded(project):
    run = ResearchLog(project)
    sha256 = run.library.save("https://blog.example/p2", FLOW)
    facts = (
        Fact(kind="opened", subject="https://blog.example/old", detail=sha256),
        Fact(kind="opened", subject="https://blog.example/p2", detail=sha256),
        Fact(kind="open_failed", subject="https://dead.example/"),
    )
    run.research(
        "a", finding(FLOW), finding(SEALS), finding("From a snippet only", source="https://x.example")
    )
    run.research("b", finding(FLOW, source="https://blog.example/p2"), facts=facts, gaps=("Price?",))
    run.write(f"It moves 40 litres {cite(FLOW)}. It is the finest pump ever.")
    assert {name: check.value for name, check in checks(run).items()} == {
        **dict.fromkeys(("figures", "distant-figures", "quotations", "reasoning", "evidence-requests"), 0),
        "evidence": 2,
        "claim-support": 3 / 4,
        "unsupported-claims": 1,
        "quote-verification": 3 / 4,
        "source-diversity": 2,
        "primary-sources": 1 / 2,
        "fetch-coverage": 2 / 4,
        "lane-duplicates": 1 / 2,
        "open-gaps": 1,
        "open-conflicts": 0,
        "draft": 1,
        "late-claims": 0,
        "stray-citations": 0,
        "citation-coverage": 1 / 2,
        "review": 0,
        "sentence-support": None,
    }
    assert "the finest pump" in checks(run)["citation-coverage"].action


def test_a_matched_quote_may_still_not_support_its_sentence(project):
    run = honest_run(project)
    run.write(f"It moves 40 litres {cite(FLOW)}. It never breaks down at all {cite(FLOW)}.")
    run.review(unsupported=[f"{claim_id(FLOW)}#2"])
    assert (checks(run)["quote-verification"].value, checks(run)["sentence-support"].value) == (1, 0.5)
    assert blocked(run) == ["review", "sentence-support"]
    states = [(each["quote_matched"], each["support"]) for each in assess(run.state).as_json()["citations"]]
    assert states == [(True, "supported"), (True, "unsupported")]


def test_a_review_of_an_older_draft_does_not_count(project):
    run = honest_run(project)
    run.write(f"It moves 400 litres a minute {cite(FLOW)}.")
    assert blocked(run) == ["review"] and "older draft" in checks(run)["review"].action
    assert checks(run)["sentence-support"].value is None


def test_a_draft_loses_a_claim_that_is_withdrawn_and_is_told_of_late_ones(project):
    run = honest_run(project)
    run.decide(claim_id(SEALS), "withdraw")
    run.research("late", finding("There is a pump called P2", FLOW))
    assert "stray-citations" in blocked(run) and checks(run)["late-claims"].value == 1


def test_a_withdrawal_must_name_an_accepted_claim(project):
    state = honest_run(project).state
    assert decision_problem(state, claim_id(FLOW), "withdraw") is None
    assert f"Did you mean '{claim_id(FLOW)}'" in decision_problem(state, claim_id(FLOW)[:-1], "withdraw")


def test_only_a_writers_node_can_be_delivered(project):
    assert "lane is not a writer" in " ".join(blockers(honest_run(project).state, "lane"))


def test_open_conflicts_hold_back_the_writer_until_verified_or_decided(project):
    run = ResearchLog(project)
    run.research("lane", finding(FLOW), conflicts=("40 or 55 litres", "Steel or brass"))
    writer = run.add("writer", "writer", needs=("lane",))
    assert "lane:conflict1, lane:conflict2" in held_back(run.state, writer)
    run.decide("lane:conflict2", "accepted-gap", by="supervisor")
    run.add("verify", "verification", resolves=("lane:conflict1",))
    assert "Wait for verify" in held_back(run.state, writer)
    run.finish("verify")
    assert held_back(run.state, writer) is None


def test_only_a_persons_waiver_lets_a_blocker_pass(project):
    run = honest_run(project, quality={"checks": {"source-diversity": {"min": 3, "blocks": True}}})
    run.decide("source-diversity", "waive", by="supervisor")
    assert blocked(run) == ["source-diversity"]
    run.decide("source-diversity", "waive")
    assert blockers(run.state, "writer") == [] and checks(run)["source-diversity"].standing == "waived"


def test_in_an_extractive_run_what_needs_a_model_is_not_measured(project):
    run = ResearchLog(project, led=False)
    run.research("lane", finding(FLOW))
    run.write(
        f"These passages were picked by search. No model wrote this.\n\n> {FLOW} See [1].\n> {cite(FLOW)}"
    )
    assert blockers(run.state, None) == [] and checks(run)["citation-coverage"].value == 1
    for name in ("open-gaps", "open-conflicts", "review", "sentence-support"):
        assert (checks(run)[name].figure, checks(run)[name].detail) == ("not measured", "needs a model")


def test_a_graph_file_is_measured_but_never_held(project):
    run = ResearchLog(project, mode="graph", led=False)
    run.research("lane", conflicts=("A or B",))
    assert "evidence" in blocked(run)
    assert blockers(run.state, None) == [] and held_back(run.state, run.add("w", "writer")) is None


@pytest.mark.parametrize(
    ("spec", "problem"),
    [
        ({"kind": "reviewer", "needs": ("lane",)}, "research-writer"),
        ({"kind": "writer"}, "research nodes in its `needs`"),
        ({"kind": "writer", "needs": ("lane",), "tools": ("web_search",)}, "may not search"),
    ],
)
def test_a_plan_that_breaks_the_loop_is_refused(project, spec, problem):
    nodes = [NodeSpec(id="lane", kind="research", role="r"), NodeSpec(id="x", role="r", **spec)]
    [(node, message)] = admission_problems(ResearchLog(project).state, nodes)
    assert node == "x" and problem in message


@pytest.mark.parametrize(
    ("quality", "message"),
    [
        ({"checks": {"citation_coverage": {}}}, "Did you mean 'citation-coverage'"),
        ({"checks": {"citation-coverage": {"min": 80}}}, "0.8 for 80%"),
        ({"checks": {"open-gaps": {"min": 1}}}, "has no 'min'"),
        ({"checks": {"evidence": {"min": True}}}, "whole number"),
        ({"checks": {"review": {"blocks": "no"}}}, "true or false"),
        ({"checks": ["review"]}, "must be an object"),
        ({"primaryHosts": ["https://a.example/"]}, "host names"),
        ({"contextTokens": 10}, "from 1000"),
    ],
)
def test_a_bad_policy_names_the_error_and_its_file(quality, message):
    with pytest.raises(InputError, match=message) as raised:
        policy_of(Snapshot(research={"quality": [["mine.json", quality], ["project.json", {}]]}))
    assert "mine.json" in str(raised.value)


def test_a_later_policy_changes_only_what_it_names():
    mine = {"checks": {"review": {"min": 2, "blocks": False}}, "contextTokens": 2000}
    layers = [["mine.json", mine], ["project.json", {"checks": {"review": {"min": 3}}}]]
    policy = policy_of(Snapshot(research={"quality": layers}))
    assert (policy.rules["review"].threshold, policy.rules["review"].blocks) == (3, False)
    assert policy.context_tokens == 2000


def test_claims_are_ranked_with_the_same_primary_hosts_as_the_policy_has():
    layers = [["a.json", {"primaryHosts": ["old.example"]}], ["b.json", {"primaryHosts": [" New.example"]}]]
    snapshot = Snapshot(research={"quality": [*layers, ["c.json", None]]})
    assert primary_hosts_of(snapshot) == policy_of(snapshot).primary_hosts == ("new.example",)
    with pytest.raises(InputError, match="host names"):
        primary_hosts_of(Snapshot(research={"quality": [["a.json", {"primaryHosts": "a.example"}]]}))


@pytest.mark.parametrize(
    "stray",
    [
        "_https://made.up/a_",
        "ftp://made.up/a",
        '[a](//made.up "t")',
        "\n\n[a]: //made.up",
    ],
)
def test_an_unrecorded_address_blocks_and_is_kept_out_of_the_draft_however_it_is_written(project, stray):
    run = honest_run(project)
    run.write(f"It moves 40 litres a minute {cite(FLOW)}. See {stray}")
    assert "stray-citations" in blocked(run)
    assert "made.up" not in render_report(run.state, "writer", draft=True)


@pytest.mark.parametrize("verdict", ["unresolved", "Partly resolved", "未解决"])
def test_a_verifier_that_settles_nothing_leaves_its_conflict_to_a_decision(project, verdict):
    run = ResearchLog(project)
    run.research("lane", finding(FLOW), conflicts=("40 or 55 litres",))
    writer = run.add("writer", "writer", needs=("lane",))
    run.add("verify", "verification", resolves=("lane:conflict1",))
    run.finish("verify", verdict=verdict)
    assert "did not settle all of lane:conflict1" in held_back(run.state, writer)
    assert "Wait for" not in held_back(run.state, writer)
    run.decide("lane:conflict1", "accepted-gap", "Give both.", by="supervisor")
    assert held_back(run.state, writer) is None


def test_a_verifier_that_names_nothing_is_admitted_and_shown_what_is_open(project):
    run = ResearchLog(project)
    run.research("lane", finding(FLOW), gaps=("The price",))
    assert admission_problems(run.state, [NodeSpec(id="v", kind="verification", role="r")]) == []
    assert "lane:gap1: The price" in briefing_for(run.state, run.add("v", "verification"))


def test_the_plain_writer_role_is_checked_and_a_bare_approval_blocks_until_it_is_waived(project):
    run = ResearchLog(project)
    run.research("lane", finding(FLOW))
    run.add("writer", "work", role="writer", needs=("lane",))
    assert run.write("It is good, says https://made.up/a.").fatal
    run.write(f"It moves 40 litres a minute {cite(FLOW)}.")
    run.add("reviewer", "reviewer", needs=("writer",))
    assert run.finish("reviewer", verdict="Pass").problems[0].startswith("Not judged")
    assert [each.partition(",")[0] for each in blockers(run.state, "writer")] == ["sentence-support is 0%"]
    run.decide("sentence-support", "waive", "I read it myself.")
    report = render_report(run.state, "writer")
    assert blockers(run.state, "writer") == [] and "I read it myself." in report
    assert "No model has judged whether the citations support their sentences." in report


def test_while_research_is_unfinished_the_next_action_is_not_to_add_more(project):
    run = ResearchLog(project)
    run.research("lane", finding(FLOW), to="completed")
    assert checks(run)["evidence"].action == "Accept the result of lane when it is ready."


def test_a_node_stands_for_its_concerns_and_a_new_attempt_opens_them_again(project):
    run = ResearchLog(project)
    for lane in ("one", "two"):
        run.research(lane, finding(FLOW), gaps=("The price",))
    run.decide("one", "accepted-gap")
    run.add("verify", "verification", needs=("two",))
    run.finish("verify")
    assert checks(run)["open-gaps"].value == 0
    for lane in ("one", "two"):
        run.finish(lane, gaps=("The weight",))
    assert checks(run)["open-gaps"].value == 2


def test_research_with_no_writer_delivers_its_checked_findings(project):
    run = ResearchLog(project, mode="graph", led=False)
    run.research("lane", finding("It moves 40 litres", FLOW), finding("It is made of gold throughout."))
    assert blocked(run) == [] and checks(run)["draft"].value is None
    assert render_report(run.state, "lane") == (
        f"Done.\n\n- It moves 40 litres\n  - `docs/pump.md`, line 3: “{FLOW}”"
    )


A, B = "c-0000000a", "c-0000000b"


@pytest.mark.parametrize(
    ("text", "cites"),
    [
        (f"Version 2.5 is out, e.g. in the U.S. market [{A}]. Nobody knows why it is.", [(A,), ()]),
        (f"It ships this year. [{A}] It costs more than before. [{A}, {B}]", [(A,), (A, B)]),
        (f"缓存每三十秒刷新一次【{A}】。这个数字没有任何出处。默认开启。[{B}]", [(A,), (), (B,)]),
        (f"# A title that says much\n\nThe main points are these:\n\n- One is cited ({A})", [(A,)]),
        (f"| The plan name | The price |\n|---|---|\n| Starter | $12 [{A}] |", [(A,)]),
        (f"```\nprint('no statement is made here')\n```\n\n> Two here. And more of it.\n\n[{A}]", [(A,)]),
        ("## Open questions\n\nNo source gives the price.\n\n## More\n\nThis one needs a citation.", [()]),
    ],
)
def test_what_counts_as_a_statement_and_what_it_cites(text, cites):
    assert [s.cites for s in read_draft(text).sentences if s.needs_citation or s.cites] == cites
