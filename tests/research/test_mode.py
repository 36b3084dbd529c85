"""What the engine's policy does with the same nodes in each kind of run."""

import pytest

from flowboard.domain.graph.spec import NodeSpec
from flowboard.research.claims import claim_id
from flowboard.research.mode import has_research
from flowboard.research.prompts.briefing import supervisor_brief, supervisor_status
from flowboard.research.quality.assessment import assess
from flowboard.research.run_policy import policy_for
from tests.support.research_log import FLOW, SEALS, ResearchLog, cite, finding

RUNS = {
    "supervised": {"mode": "research", "led": True},
    "extractive": {"mode": "research", "led": False},
    "swarm": {"mode": "swarm", "led": True},
    "graph": {"mode": "graph", "led": False},
}
RESEARCH_RUNS = ("supervised", "extractive")


@pytest.fixture(params=RUNS)
def kind(request):
    return request.param


@pytest.fixture
def run(project, kind):
    return ResearchLog(project, **RUNS[kind])


def value_of(run, name):
    return next(check.value for check in assess(run.state).checks if check.name == name)


def test_only_a_research_run_requires_a_report(run, kind):
    assert has_research(run.state) == (kind in RESEARCH_RUNS)
    assert value_of(run, "draft") == (0 if kind in RESEARCH_RUNS else None)


def test_failed_checks_block_only_a_research_run(run, kind):
    run.research("lane")
    assert not assess(run.state).passed
    assert bool(policy_for(run.state).blockers(run.state, None)) == (kind in RESEARCH_RUNS)


@pytest.mark.parametrize("kind", ["supervised", "swarm"])
def test_only_a_research_supervisor_is_told_about_the_checks(run, kind):
    assert bool(supervisor_brief(run.state)) == (kind == "supervised")
    assert bool(supervisor_status(run.state)) == (kind == "supervised")


def test_only_in_a_research_run_a_writer_gets_claims_that_are_not_upstream(run, kind):
    run.research("upstream", finding(FLOW))
    run.research("elsewhere", finding(SEALS))
    writer = run.add("writer", "writer", needs=("upstream",))
    briefing = policy_for(run.state).briefing(run.state, writer)
    assert claim_id(FLOW) in briefing
    assert (claim_id(SEALS) in briefing) == (kind in RESEARCH_RUNS)


def test_only_supervised_research_enforces_the_workflow(run, kind):
    policy = policy_for(run.state)
    run.research("lane", finding(FLOW), to="completed")
    writer = run.add("writer", "writer")
    reviewer_without_writer = NodeSpec(id="reviewer", kind="reviewer", role="r")
    assert bool(policy.held_back(run.state, writer)) == (kind == "supervised")
    assert bool(policy.node_problems(run.state, [reviewer_without_writer])) == (kind == "supervised")


def test_only_supervised_research_requires_a_review(run, kind):
    run.research("lane", finding(FLOW))
    run.write(f"It moves 40 litres a minute {cite(FLOW)}.")
    assert value_of(run, "review") == (0 if kind == "supervised" else None)
