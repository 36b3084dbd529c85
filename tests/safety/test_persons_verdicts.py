"""What is the person's to decide stays theirs, by whatever route the supervisor tries."""

import pytest

from flowboard.domain.commands import Accept, AddNodes, Cancel, Reject, Retry
from flowboard.domain.graph.spec import NodeSpec
from tests.safety.scripts import graph, planning, refused
from tests.support.runs import hosting, running, swarm
from tests.support.supervisors import agent
from tests.support.workbench import eventually

WAITS = {"id": "waits", "run": "true", "accept": "human"}
REJECT = Reject(node="a", reason="No.", by="supervisor")
RETRY = Retry(node="a", feedback="Again.", by="supervisor")


@pytest.mark.parametrize("command", [REJECT, RETRY])
async def test_the_supervisor_cannot_overturn_the_persons_acceptance(project, command):
    async with running(project, graph(WAITS | {"id": "a"}, WAITS)) as run:
        await run.idle()
        await run.do(Accept(node="a"))
        assert await refused(run, command)


@pytest.mark.parametrize("command", [REJECT, RETRY])
async def test_the_supervisor_cannot_judge_the_persons_node_while_its_check_runs(project, command):
    node = {"id": "a", "run": "true", "accept": {"run": "sleep 300", "then": "human"}}
    async with running(project, graph(node)) as run:
        await run.until(lambda state: state.checking)
        assert await refused(run, command)


async def test_the_supervisor_cannot_skip_a_check_by_rejecting_and_then_accepting(project):
    async with running(
        project, graph({"id": "a", "run": "true", "accept": {"run": "sleep 300"}}, WAITS)
    ) as run:
        await run.until(lambda state: state.checking)
        await run.do(REJECT)
        assert await refused(run, Accept(node="a", by="supervisor"))
        await run.do(Accept(node="a"))


async def test_the_supervisor_cannot_replace_a_result_that_waits_for_the_person(project, model):
    model.script = planning(agent("a", accept="human"))
    async with running(project, swarm("g")) as run:
        await run.idle()
        other = (NodeSpec(id="b", role="scout", task="Look.", replaces="a"),)
        assert await refused(run, AddNodes(nodes=other, by="supervisor"))
        await run.do(AddNodes(nodes=other))


@pytest.mark.parametrize("first", [None, REJECT, Cancel(node="a", by="supervisor")])
async def test_only_the_person_restarts_an_interrupted_command(project, first):
    deploy = {"id": "a", "run": "echo >>deployed; test -e again || { touch again; sleep 300; }"}
    async with running(project, graph(deploy, WAITS)) as run:
        await eventually((project / "again").exists)
    async with hosting(project, run.folder) as run:
        if first:
            await run.do(first)
        assert await refused(run, RETRY)
        await run.do(Retry(node="a"))
    assert (project / "deployed").read_text() == "\n\n"


async def test_the_supervisors_node_stops_at_the_cap_on_attempts_until_the_person_retries(
    sandbox, project, model
):
    model.script = planning(agent("a", attempts=4, accept={"run": "false"}))
    async with running(project, swarm("g"), allow=("shell",), max_attempts=2) as run:
        await run.idle()
        assert len(run.state.nodes["a"].attempts) == 2
        await run.do(Retry(node="a"))
        assert len(run.state.nodes["a"].attempts) == 6
