import json

import pytest

from flowboard.domain import events as ev
from flowboard.research.bundles import write_bundles
from flowboard.research.claims import claim_id, is_primary, ledger
from flowboard.research.duplicates import ClaimGrouper
from tests.support.research_log import FLOW, SEALS, ResearchLog, finding


def merges(one, other):
    grouper = ClaimGrouper()
    return grouper.group_of(one) == grouper.group_of(other)


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("The cache expires after 30 seconds.", "the cache expires after 30 seconds"),
        ("The cache expires after 30 seconds.", "By default the cache expires after 30 seconds."),
        ("In 2020, Acme launched the P2 pump.", "Acme launched the P2 pump in 2020."),
        ("The P2 does not need oil.", "The P2 doesn't need oil."),
        ("缓存会在30秒后过期。", "缓存在 30 秒后过期"),
        ("调度器支持并行执行任务。", "调度器默认支持并行地执行任务"),
    ],
)
def test_near_duplicates_merge(one, other):
    assert merges(one, other) and merges(other, one)


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("The cache expires after 30 seconds.", "The cache expires after 60 seconds."),
        ("The cache expires after 30 seconds.", "The cache expires after 30 minutes."),
        ("The plan includes support for servers.", "The plan includes support for three servers."),
        ("The change in the margin was 5%.", "The change in the margin was -5%."),
        ("The scheduler supports parallel tasks.", "The scheduler never supports parallel tasks."),
        ("The scheduler is safe for parallel tasks.", "The scheduler is unsafe for parallel tasks."),
        ("In every test Acme ran faster than Bolt.", "In every test Bolt ran faster than Acme."),
        ("Prices rose in the northern region last year.", "Prices fell in the northern region last year."),
        ("The whole engine is written in C.", "The whole engine is written in C++."),
        ("Plan A supports streaming export.", "Plan B supports streaming export."),
        ("A supports streaming export.", "B supports streaming export."),
        ("The iPhone has a titanium frame.", "The iPhone Pro has a titanium frame."),
        ("The father of the president resigned today.", "The president of the father resigned today."),
        ("方案A支持流式导出。", "方案B支持流式导出。"),
        ("去年该地区人口出现增长。", "去年该地区人口出现负增长。"),
        ("调度器支持并行执行任务。", "调度器不支持并行执行任务。"),
        ("调度器最多同时运行四个节点。", "调度器最多同时运行八个节点。"),
    ],
)
def test_claims_that_differ_in_a_figure_a_negation_or_a_word_stay_apart(one, other):
    assert not merges(one, other) and not merges(other, one)


def test_an_id_survives_later_results_and_merges(project):
    run = ResearchLog(project)
    run.library.save("https://docs.acme.example/p2", FLOW)
    run.add("slow", "research")
    run.research("quick", finding(FLOW, confidence="low"))
    again = "The P2 pump moves 40 litres per minute"
    run.finish("slow", findings=(finding(SEALS), finding(again, FLOW, "https://docs.acme.example/p2")))
    merged, seals = ledger(run.state).claims
    assert (merged.id, merged.text, merged.confidence) == (claim_id(FLOW), FLOW, "high")
    assert (merged.nodes, len(merged.evidence), seals.id) == (("quick", "slow"), 2, claim_id(SEALS))
    assert ledger(run.state).by_id[claim_id(again)] == merged


def test_evidence_is_ranked_primary_first_and_one_site_at_a_time(project):
    run = ResearchLog(project, quality={"primaryHosts": ["acme.example"]})
    sources = ["https://blog.example/1", "https://blog.example/2", "https://www.acme.example/p2"]
    for source in sources:
        run.library.save(source, FLOW)
    run.research("lane", *(finding(FLOW, source=source) for source in sources))
    assert [e.source for e in ledger(run.state).claims[0].evidence] == [sources[2], sources[0], sources[1]]
    assert not is_primary("https://notacme.example/", ["acme.example"])


def test_a_claim_is_accepted_has_a_matched_quote_and_is_not_withdrawn(project):
    run = ResearchLog(project)
    run.add("unjudged", "research")
    run.finish("unjudged", to="completed", findings=(finding("Unjudged", FLOW),))
    run.research("lane", finding(FLOW), finding(SEALS), finding("Made up out of whole cloth"))
    run.decide(claim_id(SEALS), "withdraw", by="supervisor")
    assert [claim.text for claim in ledger(run.state).claims] == [FLOW]


def test_the_bundle_follows_acceptance_in_any_run(project):
    run = ResearchLog(project, mode="graph", led=False)
    write_bundles(run.state, run.folder.bundles)
    assert not run.folder.bundles.exists()
    run.research("lane", finding(FLOW))
    write_bundles(run.state, run.folder.bundles)
    path = run.folder.bundles / "accepted-claims.json"
    [claim] = json.loads(path.read_text())["claims"]
    assert (claim["id"], claim["text"], claim["confidence"]) == (claim_id(FLOW), FLOW, "high")
    assert (
        claim["evidence"][0].items() >= {"source": "docs/pump.md", "quote": FLOW, "locator": "line 3"}.items()
    )
    assert claim["id"] in (run.folder.bundles / "writer-context.md").read_text()
    run.log(ev.NodeReopened(node="lane"))
    write_bundles(run.state, run.folder.bundles)
    assert json.loads(path.read_text()) == {"claims": []}
