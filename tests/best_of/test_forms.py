"""`best_of` as people write it."""

import shutil

import pytest

from flowboard.domain import commands as cmd
from flowboard.domain.graph.node_reader import parse_node
from flowboard.engine.project.checkout import checkout_of
from flowboard.engine.starting.launch import create
from tests.support.model_server import say
from tests.support.rivals import graph, rivals, written
from tests.support.runs import cli, finished, hosting, prepared, running, write_graph

FILE = """goal: g
nodes:
  - id: fix
    {who}
    task: Write it.
    best_of: {form}
"""


@pytest.fixture
def outside_git(project):
    with rivals(project, git=False) as server:
        yield server


def dry_run(project, form, *flags, who="role: worker"):
    return cli("run", write_graph(project, FILE.format(who=who, form=form)), "--dry-run", *flags)


@pytest.mark.parametrize(
    ("form", "said"),
    [
        ("0", "at least 2"),
        ("1", "at least 2"),
        ("[{model: graph-test/alpha}]", "at least 2"),
        ("9", "at most 8"),
        ("2.5", "expected a number such as 3"),
        ("true", "expected a number such as 3"),
        (".inf", "expected a number such as 3"),
        ("[alpha, bravo]", "expected a map such as {model: a/x}"),
        ("[{modle: graph-test/alpha}, {}]", "Did you mean 'model'?"),
        ("[{model: graph-test/alpah}, {}]", "graph-test/alpah"),
        ("[{thinking: lots}, {}]", "not one of the choices"),
        ("[{agent: claude, model: graph-test/alpha}, {}]", "chooses its own model"),
        ("[{agent: nobody}, {}]", "nobody"),
    ],
)
def test_a_bad_form_is_refused_with_its_file_and_line(project, outside_git, form, said):
    printed = dry_run(project, form)
    assert printed.exit_code == 2 and said in printed.stderr and "graph.yaml:6" in printed.stderr


@pytest.mark.parametrize(
    ("who", "said"), [("run: make", "this is for agents"), ("role: researcher", "is for work")]
)
def test_only_an_agent_that_does_work_has_candidates(project, outside_git, who, said):
    printed = dry_run(project, 2, who=who)
    assert printed.exit_code == 2 and said in printed.stderr and "graph.yaml:6" in printed.stderr


def test_a_dry_run_lists_the_candidates_and_writers_need_git(project, outside_git):
    plan = dry_run(project, "[{model: graph-test/alpha}, {}]").stdout
    assert "2 candidates; the first to pass wins" in plan
    assert "- graph-test/alpha" in plan and "- graph-test/judge-model" in plan
    printed = dry_run(project, 2, "--allow", "write")
    assert printed.exit_code == 2 and "git init" in printed.stderr and "graph.yaml:6" in printed.stderr


async def test_writers_that_are_added_outside_git_are_refused(project, outside_git):
    async with running(
        project, "{goal: g, nodes: [{id: a, run: 'true', accept: human}]}", allow=("write",)
    ) as run:
        spec = parse_node({"id": "fix", "role": "worker", "task": "t", "best_of": 2})
        assert "git init" in (await run.send(cmd.AddNodes(nodes=(spec,)))).reason


async def test_no_candidate_writes_in_a_project_that_has_lost_its_repository(project, model):
    made = create(prepared(project, graph(), allow=("write",)))
    shutil.rmtree(project / ".git")
    async with hosting(project, *made) as run:
        await run.idle()
        await run.send(cmd.Resume(place=checkout_of(project)))
        await run.idle()
    assert "git init" in run.state.nodes["fix"].fault and written(project) == {}


async def test_a_node_whose_condition_is_not_met_starts_no_candidate(project, outside_git):
    outside_git.work = lambda request: say("Done.")
    run = await finished(
        project, graph("auto", {"id": "a", "run": "true"}, when={"node": "a", "status": "failed"})
    )
    assert run.statuses == {"fix": "skipped", "a": "accepted"}
