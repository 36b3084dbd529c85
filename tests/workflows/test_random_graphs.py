"""Random nests of batches, sub-graphs, loops, conditions and gates end as the manual says."""

import json

import pytest

from flowboard.domain import commands as cmd
from flowboard.domain.apply import fold
from flowboard.engine.starting.fork import prepare_fork
from flowboard.engine.starting.launch import create
from flowboard.views.export.graph import as_graph
from tests.support.random_graphs import expected, random_nodes, unhandled
from tests.support.runs import hosting, prepared, running
from tests.workflows.test_recovery import ran


async def answer_every_gate(run):
    await run.idle()
    while gates := [node.id for node in run.state.nodes.values() if node.question]:
        await run.do(cmd.Answer(node=gates[0], text="yes"))


# Each of these has every construct. Widen the list after a change to the rules.
@pytest.mark.parametrize("seed", [38, 60, 61, 119])
async def test_a_run_its_replay_and_its_forks_agree_with_the_manual(project, seed):
    nodes = random_nodes(seed)
    wanted = expected(nodes)
    async with running(project, json.dumps({"nodes": nodes})) as run:
        await answer_every_gate(run)
    assert {name: run.statuses[name] for name in wanted} == wanted
    is_whole = not unhandled(nodes, wanted) and "pending" not in wanted.values()
    assert (run.state.status == "completed") == is_whole
    assert fold(run.events).nodes == run.state.nodes
    prepared(project, as_graph(run.state))
    for at in (None, run.state.seq // 2):
        kept = {node.id for node in fold(run.events[:at]).having("accepted") if node.children is None}
        async with hosting(project, *create(prepare_fork(project, run.folder, at))) as fork:
            await answer_every_gate(fork)
        assert (fork.statuses, fork.state.status) == (run.statuses, run.state.status), at
        if not any(fold(run.events[:at]).having("failed")):
            assert kept.isdisjoint(ran(fork)), at
