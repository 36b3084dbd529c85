"""Loops that change files, and saved graphs in the supervisor's hands."""

import pytest

from flowboard.domain import commands as cmd
from flowboard.domain.graph.node_reader import parse_node
from tests.support.model_server import ModelServer, call, say
from tests.support.runs import finished, running, swarm, write_graph
from tests.support.supervisors import is_supervisor, leading
from tests.support.workbench import commit_files, git

LOOP = """
    nodes:
      - id: polish
        repeat: {until: {node: check, verdict: pass}, max: 3}
        nodes:
          - {id: edit, role: worker, task: "Write it. Fix: [{{ previous.check.summary }}]"}
          - {id: tests, needs: [edit], run: test -e first.txt}
          - {id: check, role: reviewer, needs: [tests], task: Review it.}
"""


@pytest.mark.parametrize("branch", [None, "work"])
async def test_the_judge_of_a_loop_sees_the_changes_of_every_round(project, branch):
    commit_files(project, {"old.txt": "old\n", ".gitignore": ".pi"})
    git(project, "config", "user.name", "Tester")
    git(project, "config", "user.email", "tester@example.com")
    reviews = []

    def script(request):
        if "Review it." in request.prompt:
            if not request.turn:
                return say(calls=[call("read", path="first.txt")])
            reviews.append(request)
            if len(reviews) > 1:
                return say(calls=[call("submit_result", summary="Good.", verdict="pass")])
            found = [{"claim": "The second file is missing."}]
            return say(calls=[call("submit_result", summary="Add more.", verdict="fail", findings=found)])
        if request.turn:
            return say("Done.")
        name = "second" if "Add more." in request.prompt else "first"
        return say(calls=[call("write", path=f"{name}.txt", content=f"the {name} line\n")])

    with ModelServer(script) as server:
        server.configure(project)
        run = await finished(project, LOOP, allow=["write"], branch=branch)
    assert run.state.status == "completed"
    assert "+the first line" in reviews[1].prompt and "+the second line" in reviews[1].prompt
    assert "The second file is missing." in reviews[1].prompt
    assert "the first line" in reviews[0].last
    assert (project / "second.txt").exists() == (branch is None)
    if branch:
        assert git(project, "ls-tree", "--name-only", branch).split()[1:] == [
            "first.txt",
            "old.txt",
            "second.txt",
        ]


async def test_a_corrected_check_holds_for_every_row_and_round(project):
    graph = """
        nodes:
          - id: each
            for_each: [a, b]
            repeat: {until: {node: step, equals: xx}, max: 2}
            nodes: [{id: step, run: "printf x%s {{ previous.step.output }}", accept: {run: no-such-program}}]
    """
    async with running(project, graph) as run:
        await run.idle()
        assert run.state.cause == "setup"
        await run.do(cmd.SetCheck(node="each.a.1.step", run="printf {{ item }} >> checked"))
        await run.do(cmd.Resume())
    assert run.state.status == "completed"
    assert sorted((project / "checked").read_text()) == ["a", "a", "b", "b"]


def save(project, name, text):
    (folder := project / ".pi" / "graphs").mkdir(parents=True, exist_ok=True)
    write_graph(folder, text, f"{name}.yaml")


async def test_the_supervisor_is_offered_the_saved_graphs_that_the_run_allows(project):
    save(
        project,
        "look",
        "description: Looks twice.\ninputs: [at]\nnodes: [{id: a, role: scout, task: 'See {{ at }}'}]",
    )
    save(project, "broken", "nodes: 3")
    script = leading(
        [{"id": "x", "use": "look", "with": {"at": "the moon"}}], "x", lambda request: say(request.prompt)
    )
    with ModelServer(script) as server:
        server.configure(project)
        run = await finished(project, swarm("g"))
    briefing = next(filter(is_supervisor, server.requests)).prompt
    assert "look(at): Looks twice." in briefing
    assert "broken" not in briefing and "implement(" not in briefing  # that one requires --allow write
    assert run.state.status == "completed"
    assert "See the moon" in run.folder.final.read_text()


async def test_a_saved_graph_gives_the_supervisor_no_rights(project):
    save(project, "shell", "nodes: [{id: in, nodes: [{id: a, run: 'touch ../escaped; touch made'}]}]")
    save(project, "wide", "nodes: [{id: a, for_each: [1, 2, 3, 4, 5, 6], role: scout, task: Go}]")
    commit_files(project, {".gitignore": ".pi"})

    def adding(name):
        return cmd.AddNodes(nodes=(parse_node({"id": "x", "use": name}),), by="supervisor")

    with ModelServer(lambda request: say("Waiting.")) as server:
        server.configure(project)
        async with running(project, swarm("g")) as run:
            assert "--allow shell" in (await run.send(adding("shell"))).reason
            assert "no saved graph '../graph.yaml'" in (await run.send(adding("../graph.yaml"))).reason
        async with running(project, swarm("g"), max_nodes=6) as run:
            assert (await run.send(adding("wide"))).code == "node_cap_reached"
        async with running(project, swarm("g"), allow=["shell"]) as run:
            assert await run.send(adding("shell")) is None
            await run.until(lambda state: state.nodes["x.in.a"].last and state.nodes["x.in.a"].last.ended_at)
    assert run.state.nodes["x.in.a"].added_by == "supervisor"
    assert not (project.parent / "escaped").exists()
