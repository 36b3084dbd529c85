"""Where loops, sub-graphs, gates, candidates and follow-ups meet."""

import json

import pytest

from flowboard.domain import commands as cmd
from flowboard.domain.errors import InputError
from flowboard.domain.graph.node_reader import parse_node
from flowboard.engine.starting.fork import prepare_fork
from flowboard.views.export.graph import as_graph
from tests.support.model_server import ModelServer, call, say
from tests.support.rivals import THREE, letter_with, rivals, verdict
from tests.support.runs import cli, finished, prepared, running, write_graph
from tests.support.supervisors import is_supervisor
from tests.support.workbench import commit_files
from tests.workflows.test_recovery import forked, ran


@pytest.mark.parametrize(
    ("member", "ending"),
    [
        ("{id: out, when: {node: test, status: failed}, run: echo x}", "skipped"),
        ("{id: out, run: 'false'}, {id: mend, when: {node: out, status: failed}, run: 'true'}", "failed"),
    ],
)
async def test_a_loop_with_nothing_to_deliver_releases_nothing(project, member, ending):
    graph = f"""
        nodes:
          - id: loop
            repeat: {{until: {{node: test}}, max: 2}}
            deliver: out
            nodes: [{{id: test, run: "true"}}, {member}]
          - {{id: after, needs: [loop], run: touch released}}
    """
    run = await finished(project, graph)
    assert run.statuses["loop"] == ending and "out" in run.state.nodes["loop"].reason
    assert not (project / "released").exists()


async def test_a_loop_that_ends_at_a_gate_delivers_what_was_approved(project):
    graph = """
        nodes:
          - id: each
            for_each: [a]
            repeat: {until: {node: ok, equals: good}, max: 2}
            nodes:
              - {id: draft, run: "printf %s-%s {{ item }} {{ previous.ok.output }}"}
              - {id: ok, needs: [draft], ask: "Good?"}
    """
    async with running(project, graph) as run:
        await run.idle()
        await run.do(cmd.Answer(node="each.a.1.ok", text="shorter"))
        await run.do(cmd.Answer(node="each.a.2.ok", text="good"))
    assert (run.state.status, run.state.output("each")) == ("completed", ["a-shorter"])


async def test_a_sampled_row_runs_the_whole_of_a_batch_inside_it(project):
    graph = """
        nodes:
          - id: each
            for_each: [a, b]
            nodes: [{id: inner, for_each: [p, q], run: "echo {{ item }}"}]
    """
    run = await finished(project, graph, sample=1)
    assert sorted(ran(run)) == ["each.a.inner.p", "each.a.inner.q"]
    assert run.state.reason.count("Sample of") == 1 and "1 of 1 accepted" in run.state.reason


def test_status_lists_each_node_under_the_one_that_holds_it(project):
    graph = """
        nodes:
          - id: loop
            repeat: {until: {node: step, equals: xx}, max: 2}
            nodes: [{id: step, run: "printf x%s {{ previous.step.output }}"}]
          - {id: after, needs: [loop], run: "true"}
    """
    assert "5 of 5 nodes accepted" in cli("run", write_graph(project, graph)).stderr
    rows = cli("status").stdout.split("\n\n")[1].splitlines()
    names = ["loop", "loop.1", "loop.1.step", "loop.2", "loop.2.step", "after"]
    assert [row.split()[1] for row in rows] == names


def test_status_shows_what_a_gate_asks(project):
    cli("run", write_graph(project, "nodes: [{id: go, ask: 'Ship it?', options: [ship, hold]}]"), "--id", "r")
    assert "Ship it?\n  Options: ship | hold\n  flowboard answer r go" in cli("status").stdout


WRITE = {"id": "write", "role": "worker", "task": "Write it."}
TESTS = {"id": "tests", "needs": ["write"], "run": "true"}
JUDGE = {"id": "judge", "role": "reviewer", "task": "Review it."}
UNTIL = {"until": {"node": "judge", "verdict": "pass"}, "max": 1}
LINT = {"id": "lint", "run": "true"}
LATE_JUDGE = JUDGE | {"needs": ["lint"]}


@pytest.mark.parametrize("writer", [WRITE, {"id": "write", "nodes": [WRITE]}])
def test_a_loop_whose_judge_could_pass_before_the_change_is_refused(project, writer):
    def loop(*members):
        return json.dumps({"nodes": [{"id": "loop", "repeat": UNTIL, "nodes": members}]})

    commit_files(project, {".gitignore": ".pi"})
    with ModelServer(lambda request: say("Done.")) as server:
        server.configure(project)
        with pytest.raises(InputError, match="Add 'write' to the `needs` of 'judge'"):
            prepared(project, loop(writer, LINT, LATE_JUDGE), allow=["write"])
        prepared(project, loop(writer, JUDGE))  # it can only read
        prepared(project, loop(writer | {"needs": ["judge"]}, JUDGE), allow=["write"])


def test_an_unknown_option_of_a_gate_in_another_graph_is_refused(project):
    write_graph(project, "nodes: [{id: go, ask: 'Ship?', options: [ship, hold]}]", "approve.yaml")
    graph = "nodes: [{id: ok, use: approve}, {id: ship, run: 'true', when: {node: ok, equals: shipp}}]"
    printed = cli("run", write_graph(project, graph))
    assert printed.exit_code == 2 and "graph.yaml:1" in printed.stderr and "mean 'ship'?" in printed.stderr


@pytest.mark.parametrize(
    "nodes",
    [
        [WRITE, {"id": "loop", "needs": ["write"], "nodes": [LINT, LATE_JUDGE]}],
        [WRITE, TESTS, {"id": "loop", "needs": ["tests"], "nodes": [JUDGE]}],
        [WRITE, {"id": "loop", "needs": ["write"], "for_each": ["x"], "nodes": [LINT, LATE_JUDGE]}],
        [{"id": "loop", "nodes": [WRITE, TESTS, {"id": "judge", "needs": ["tests"], "nodes": [JUDGE]}]}],
    ],
    ids=["before the loop", "behind a command", "before a row", "judge in a sub-graph"],
)
async def test_a_judge_is_shown_every_change_before_it_and_may_quote_it(project, nodes):
    commit_files(project, {".gitignore": ".pi"})
    quotes = [{"source": "new.txt", "quote": "the flawed line"}, {"source": "new.txt", "quote": "made up"}]

    def script(request):
        if "Review it." in request.prompt:
            finding = {"claim": "It is flawed.", "severity": "high", "evidence": quotes[: 1 + request.turn]}
            return verdict("fail", findings=[finding])
        if request.turn:
            return say("Done.")
        return say(calls=[call("write", path="new.txt", content="the flawed line\n")])

    with ModelServer(script) as server:
        server.configure(project)
        graph = {"nodes": [*nodes[:-1], nodes[-1] | {"repeat": UNTIL}]}
        run = await finished(project, json.dumps(graph), allow=["write"])
    (review,) = [request for request in server.requests if "Review it." in request.prompt]
    assert "+the flawed line" in review.prompt
    (finding,) = next(
        each for each in run.state.nodes.values() if each.spec.role == "reviewer"
    ).result.findings
    assert [each.quote for each in finding.evidence] == ["the flawed line"]


async def test_each_round_of_each_row_has_its_own_winner_and_a_fork_keeps_them(project):
    fix = {"id": "fix", "role": "scout", "task": "Do {{ item }} after [{{ previous.fix.output }}]."}
    members = [
        fix | {"best_of": THREE[:2], "accept": {"review": "reviewer"}},
        {"id": "test", "needs": ["fix"], "run": "test -n {{ previous.fix.output }}"},
    ]
    loop = {"repeat": {"until": {"node": "test"}, "max": 2}, "deliver": "fix", "nodes": members}
    with rivals(project) as server:
        server.work = lambda request: say(f"work of {request.model[::-1]}")
        server.pick = lambda request: verdict(letter_with("ovarb", request.prompt))
        run = await finished(project, json.dumps({"nodes": [{"id": "each", "for_each": ["x", "y"], **loop}]}))
        assert (run.state.status, run.state.output("each")) == ("completed", ["work of ovarb"] * 2)
        assert sum("after [work of ovarb]" in request.prompt for request in server.requests) == 6
        same = await forked(project, run)
        assert (ran(same), same.state.output("each")) == ([], run.state.output("each"))
        redone = await forked(project, run, redo=["each.y.2.fix"])
    assert redone.state.status == "completed"
    assert {name.rpartition(".")[0] for name in ran(redone)} == {"each.y.2"}
    prepared(project, as_graph(run.state))


HELD_BACK = """
    nodes:
      - id: checks
        nodes: [{id: tests, for_each: [a, b], run: "test {{ item }} = a"}]
      - {id: release, needs: [checks], run: touch released}
"""


def test_a_follow_ups_supervisor_cannot_wave_on_a_failure_inside_a_sub_graph(project):
    assert cli("run", write_graph(project, HELD_BACK)).exit_code == 1
    calls = [call("accept", node="checks.tests", reason="Most pass."), call("ask_user", question="And now?")]
    with ModelServer(lambda request: say(calls=[calls.pop(0)])) as server:
        server.configure(project)
        cli("continue", "Release it")
    assert "runs release only after 'checks.tests' itself has passed" in server.requests[1].last
    assert not (project / "released").exists()


DRAFTS = """
    nodes:
      - id: loop
        repeat: {until: {node: test}, max: 2}
        nodes:
          - {id: draft, role: scout, task: Draft it.}
          - {id: test, needs: [draft], run: "test -n {{ previous.draft.output }}"}
"""


def test_a_member_takes_more_work_and_that_run_forks_and_exports(project):
    with ModelServer(lambda request: say(f"Answer {request.turn}.")) as server:
        server.configure(project)
        assert cli("run", write_graph(project, DRAFTS), "--id", "r").exit_code == 0
        assert "loop.2.draft" in cli("continue", "r", "--node", "loop", "Shorter").stderr
        assert cli("continue", "r", "--node", "loop.2.draft", "Shorter")[:2] == (0, "Answer 1.\n")
        server.requests.clear()
        assert cli("fork", "r")[:2] == (0, "Answer 1.\n") and not server.requests
        assert cli("fork", "r", "--redo", "draft-2")[:2] == (0, "Answer 1.\n")
        assert cli("export", "r", "-o", "again.yaml").exit_code == 0
        assert cli("run", "again.yaml", "--dry-run").exit_code == 0


async def test_a_node_that_needs_a_member_or_an_item_is_forked_while_that_is_there(project):
    graph = """
        nodes:
          - {id: sub, nodes: [{id: a, run: printf a}, {id: b, run: printf b}]}
          - {id: each, for_each: [x, y], run: "printf {{ item }}"}
          - {id: go, ask: "Go?"}
    """
    both = "printf {{ nodes.sub.a.output }}{{ nodes.each.x.output }}"
    async with running(project, graph) as run:
        await run.idle()
        late = parse_node({"id": "late", "needs": ["sub.a", "each.x"], "run": both})
        await run.do(cmd.AddNodes(nodes=(late,)))
        await run.do(cmd.Answer(node="go", text="yes"))
    assert sorted(ran(await forked(project, run, redo=["sub.b", "each.y"]))) == ["each.y", "sub.b"]
    fork = await forked(project, run, redo=["sub.a"])
    assert (ran(fork), fork.state.output("late")) == (["sub.a", "late"], "ax")
    with pytest.raises(InputError, match=r"'late' needs 'sub\.a'"):
        prepare_fork(project, run.folder, redo=["sub"])


def test_a_loop_that_ran_out_of_rounds_stays_failed_through_a_follow_up_and_its_fork(project):
    graph = DRAFTS.replace("test -n", "false") + "      - {id: release, needs: [loop], run: touch released}\n"
    more = {"id": "more", "role": "scout", "task": "Go on.", "accept": {"then": "auto"}}
    calls = [
        call("retry", node="loop", feedback="Again."),
        call("accept", node="loop", reason="Near enough."),
        call("add_nodes", nodes=[more | {"continues": "loop"}]),
        call("cancel_node", node="release"),
        call("add_nodes", nodes=[more | {"continues": "loop.2.draft"}]),
        call("end_round", note="Wait."),
    ]

    def script(request):
        if not is_supervisor(request):
            return say("A draft.")
        return say(calls=[calls.pop(0) if calls else call("complete", node="more")])

    with ModelServer(script) as server:
        server.configure(project)
        assert cli("run", write_graph(project, graph), "--id", "r").exit_code == 1
        printed = [cli("continue", "r", "Finish it")]
        calls.append(call("cancel_node", node="release"))  # a fork takes up again what was cancelled
        printed.append(cli("fork", "r"))
    answers = [request.last for request in server.requests if is_supervisor(request)]
    assert all("Refused" in answer for answer in answers[1:4]) and "loop.2.draft" in answers[3]
    for each in printed:
        assert each.exit_code == 0 and "- loop, failed in turn 1" in each.stdout, each.stderr
    assert not (project / "released").exists()
