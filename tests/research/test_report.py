import re

from markdown_it import MarkdownIt

from flowboard.domain.events import NodeReopened
from flowboard.domain.settings import Settings
from flowboard.research.claims import claim_id
from flowboard.research.mode import has_research
from flowboard.research.prompts.briefing import briefing_for, citable, supervisor_status
from flowboard.research.quality.assessment import check
from flowboard.research.reports.markdown import as_markdown_text
from flowboard.research.reports.report import render_report
from flowboard.research.state import ResearchState
from tests.support.research_log import FLOW, SEALS, ResearchLog, cite, finding, honest_run


def test_citations_are_numbered_in_order_and_only_cited_claims_are_listed(project):
    run = ResearchLog(project)
    run.research("lane", finding(FLOW), finding(SEALS), finding("Uncited", FLOW))
    both = f"[{claim_id(FLOW)}, {claim_id(SEALS)}]"
    run.write(f"Seals last {cite(SEALS)}(as a rule). Both hold {both} {cite(FLOW)}.")
    assert render_report(run.state, "writer").partition("\n## What was checked")[0] == (
        "Seals last [1]\\(as a rule). Both hold [2][1].\n\n## Sources\n\n"
        f"1. `docs/pump.md`, line 4: “{SEALS}”\n2. `docs/pump.md`, line 3: “{FLOW}”\n"
    )


def test_the_fixed_text_of_a_chinese_report_is_chinese(project):
    run = ResearchLog(project, "P2 水泵的流量是多少？")
    run.research("lane", finding(FLOW), gaps=("价格",))
    run.write(f"流量是每分钟 40 升{cite(FLOW)}。")
    run.decide("open-gaps", "waive", "价格无关紧要")
    report = render_report(run.state, "writer", draft=True)
    assert report.startswith("> **草稿**") and "未通过的检查：review" in report
    assert "## 来源\n\n1. `docs/pump.md`，第 3 行：" in report
    assert "## 已豁免的检查\n\n- open-gaps (1)：价格无关紧要\n\n## 核查说明\n" in report


def test_names_quotes_and_reasons_stay_text(project):
    run = ResearchLog(project)
    quote = "Use ![this](x.png) and <script>alert(1)</script> or *that*\n# today"
    sources = ["odd `name` [x](y).md", "https://a.example/<b>x</b> y"]
    for source in sources:
        run.library.save(source, quote)
    run.research("lane", *(finding("Odd", quote, source) for source in sources))
    run.write(f"It is odd {cite('Odd')}.")
    run.decide("review", "waive", "<img src=x> **now**")
    html = MarkdownIt().render(render_report(run.state, "writer"))
    assert not any(tag in html for tag in ("<img", "<script", "<em>", "<strong>", "<b>", "<h1>"))
    assert "<code>odd `name` [x](y).md</code>" in html and html.count("<a ") == 1


def test_not_even_a_draft_shows_an_unrecorded_source(project):
    run = honest_run(project)
    run.write(f"True {cite(FLOW)}. See [a study](https://made.up/a), <https://made.up/b> [1] [c-0123abcd].")
    report = render_report(run.state, "writer", draft=True)
    assert "made.up" not in report and report.count("[1]") == 1 and "c-0123abcd" not in report
    assert report.startswith("> **DRAFT.**") and "stray-citations" in report


def test_an_id_or_an_address_that_a_quoted_passage_spells_out_stays_as_it_is(project):
    run = ResearchLog(project, led=False)
    passage = "An id such as `c-0123abcd` is explained at http://host.example/~ann/_ids today."
    run.library.save("docs/pump.md", passage)
    run.research("lane", finding(passage))
    assert run.write(f"> {as_markdown_text(passage)} {cite(passage)}").problems == []
    assert render_report(run.state, "writer").startswith(f"> {as_markdown_text(passage)} [1]")


def test_a_writer_with_no_research_behind_it_is_left_alone(project):
    run = ResearchLog(project, mode="graph", led=False)
    node = run.add("writer", "writer")
    run.research("elsewhere", finding(FLOW))
    text = "See https://example.org [1]."
    assert run.write(text).problems == [] and render_report(run.state, "writer") == text
    assert (briefing_for(run.state, node), citable(run.state, node)) == ("", None)


def test_a_legacy_report_is_shown_as_it_was_written(project):
    run = ResearchLog(project, legacy=True)
    run.write(text := "See https://example.org [1].")
    assert render_report(run.state, "writer") == text and not has_research(run.state)


def test_each_lane_leads_with_its_own_angle_and_knows_of_the_others(project):
    run = ResearchLog(project, settings=Settings(sources=("/data/docs",)))
    tasks = [
        "What is the flow of the P2 pump? Be exact.",
        "调查水泵的保修期",
        "Find the noise",
        "Find the price",
    ]
    queries = {1: ("水泵 保修期", "pump warranty, years")}
    lanes = [
        run.add(f"lane{n}", "research", task=task, queries=queries.get(n)) for n, task in enumerate(tasks)
    ]
    plans = [briefing_for(run.state, lane) for lane in lanes]
    leading = [re.search(r"^- ([\w-]+): look for", plan, re.MULTILINE)[1] for plan in plans]
    assert leading == ["coverage", "primary", "counter-evidence", "freshness"]
    assert '- "水泵 保修期"\n- "pump warranty, years"' in plans[1] and plans[1].count("保修期") == 1
    assert "Write your own queries" in plans[0] and '"latest changes 2027"' in plans[0]
    assert "- lane3: Find the price" in plans[0] and "/data/docs" in plans[0]
    run.state.settings = Settings(web=False)
    offline = briefing_for(run.state, lanes[0])
    assert "web is off" in offline and "official" not in offline and "fetch_content" not in offline


def test_the_writer_gets_accepted_claims_decisions_and_its_review(project):
    run = ResearchLog(project)
    run.research("lane", finding(FLOW), finding("It is made of pure gold"), gaps=("The price", "The weight"))
    run.decide("lane:gap1", "accepted-gap", "Nobody publishes it.")
    run.write(f"It is the fastest pump {cite(FLOW)}.")
    run.review(unsupported=[claim_id(FLOW)])
    run.log(NodeReopened(node="writer"))
    briefing = briefing_for(run.state, run.state.nodes["writer"])
    assert "> It is the fastest pump" in briefing
    assert cite(FLOW) in briefing and "pure gold" not in briefing
    assert all(text in briefing for text in ("Nobody publishes it.", "Still open", "The quote says less."))


def test_a_long_context_is_truncated_fairly_and_a_second_reviewer_takes_the_rest(project):
    run = ResearchLog(project, quality={"contextTokens": 1_300})
    facts = [f"Station {n} pumps its water uphill all year round." for n in range(50)]
    run.library.save("stations.md", "\n".join(facts))
    run.research("big", *(finding(fact, source="stations.md") for fact in facts), gaps=("Why? " * 99,) * 99)
    run.research("small", finding(FLOW, confidence="low"))
    run.write(" ".join(f"{fact} {cite(fact)}" for fact in facts))
    briefing = briefing_for(run.state, run.state.nodes["writer"])
    assert len(briefing) < 6_500 and cite(FLOW) in briefing and "left out for length" in briefing
    assert len(supervisor_status(run.state)) < 8_000
    run.review()
    assert "Add another research-reviewer" in check(ResearchState(run.state), "sentence-support").action
    run.review(node="second")
    assert check(ResearchState(run.state), "sentence-support").value == 1
