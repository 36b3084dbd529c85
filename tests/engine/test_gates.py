"""`ask` nodes."""

import json

import pytest

import flowboard
from flowboard.domain import commands as cmd
from flowboard.domain.errors import InputError
from flowboard.domain.graph.spec import NodeSpec
from flowboard.domain.rules.admission import check_nodes
from flowboard.engine.starting.fork import prepare_fork
from flowboard.engine.starting.launch import create
from flowboard.store.runs import read_state
from flowboard.views.inbox import inbox
from tests.support.model_server import ModelServer, call, say
from tests.support.runs import cli, finished, hosting, prepared, running, write_graph

RELEASE = """
concurrency: 1
inputs: {version: "2.0"}
nodes:
  - {id: build, run: echo 14 passed}
  - {id: go, ask: "Ship {{ version }}?", options: [ship, hold], needs: build}
  - {id: ship, when: {node: go, equals: ship}, run: echo shipped | tee -a shipped}
"""


async def test_a_gate_waits_without_a_slot_or_running_time_and_its_answer_is_its_output(project):
    async with running(project, RELEASE + "  - {id: other, run: echo other, needs: build}") as run:
        await run.idle()
        assert run.statuses == {"build": "accepted", "go": "waiting", "ship": "pending", "other": "accepted"}
        assert not run.state.busy
        (item,) = inbox(run.state)
        assert item.detail == "Ship 2.0?\nFrom build (accepted):\n  14 passed"
        refusal = await run.send(cmd.Answer(node="go", text="yes"))
        assert refusal.reason == "'yes' is not an option of 'go'. Answer one of: ship, hold."
        assert (await run.send(cmd.Accept(node="go"))).code == "gate_wants_answer"
        await run.do(cmd.Answer(node="go", text=" ＳHIP "))
    assert run.state.output("go") == "ship"
    assert run.state.status == "completed"
    assert (project / "shipped").read_text() == "shipped\n"
    assert read_state(run.folder) == run.state


async def test_the_supervisor_cannot_answer_end_or_replace_a_gate(project):
    async with running(project, RELEASE + "  - {id: more, ask: And then, needs: go}") as run:
        await run.idle()
        for command in (cmd.Answer(node="go", text="ship"), cmd.Cancel(node="go"), cmd.Accept(node="go")):
            refusal = await run.send(command.model_copy(update={"by": "supervisor"}))
            assert refusal.code == "question_is_for_person"
        stand_in = NodeSpec(id="mine", run="echo ship", replaces="more")
        assert "replaces_gate" in {each.code for each in check_nodes(run.state, [stand_in], "supervisor")}
        await run.do(cmd.Answer(node="go", text="hold"))
        await run.do(cmd.Cancel(node="more"))
        refusal = await run.send(cmd.Retry(node="go", feedback="Think again.", by="supervisor"))
        assert refusal.code == "question_is_for_person"
        await run.do(cmd.Retry(node="go"))
        assert (run.statuses["go"], run.statuses["ship"]) == ("waiting", "pending")


async def test_nor_can_it_get_round_a_gate_by_the_node_that_holds_it(project):
    graph = """
    nodes:
      - {id: build, run: echo built}
      - {id: inner, needs: build, nodes: [{id: go, ask: Ship it}]}
      - {id: ship, needs: inner, run: echo shipped}
    """
    async with running(project, graph) as run:
        await run.idle()
        assert "built" in inbox(run.state)[0].detail
        assert (await run.send(cmd.Cancel(node="inner", by="supervisor"))).code == "question_is_for_person"
        await run.do(cmd.Cancel(node="inner.go"))
        for command in (cmd.Accept(node="inner"), cmd.Retry(node="inner", feedback="Again.")):
            refusal = await run.send(command.model_copy(update={"by": "supervisor"}))
            assert refusal.code == "question_is_for_person"


async def test_a_loop_asks_again_in_each_round_until_the_answer_is_the_one(project):
    graph = """
    nodes:
      - id: polish
        repeat: {until: {node: ok, equals: good}, max: 3}
        nodes: [{id: ok, ask: "Well? Before: {{ previous.ok.output }}", options: [good, again]}]
    """
    with pytest.raises(InputError, match="'god' is not an option"):
        prepared(project, graph.replace("equals: good", "equals: god"))
    async with running(project, graph) as run:
        await run.idle()
        await run.do(cmd.Answer(node="polish.1.ok", text="again"))
        assert inbox(run.state)[0].detail == "Well? Before: again"
        await run.do(cmd.Answer(node="polish.2.ok", text="good"))
    assert run.state.status == "completed"


async def test_a_free_answer_for_each_item_stays_text(project):
    graph = """
    nodes:
      - {id: name, for_each: [a, b], ask: "What is {{ item }} called?"}
      - {id: say, needs: name, run: "printf %s {{ nodes.name.output }}"}
      - {id: broken, needs: say, ask: "{{ nodes.say.output.size }}?"}
    """
    async with running(project, graph) as run:
        await run.idle()
        assert [item.detail for item in inbox(run.state)] == ["What is a called?", "What is b called?"]
        await run.do(cmd.Answer(node="name.b", text="{{ item }}"))
        await run.do(cmd.Answer(node="name.a", text="$(touch x)"))
    assert json.loads(run.state.output("say")) == ["$(touch x)", "{{ item }}"]
    assert "no field 'size'" in run.state.nodes["broken"].fault


async def test_an_engine_that_dies_after_any_event_loses_no_answer_and_makes_up_none(project):
    graph = RELEASE.replace("echo shipped | tee -a shipped", "echo shipped")
    async with running(project, graph) as run:
        await run.idle()
        await run.do(cmd.Answer(node="go", text="hold"))
    lines = run.folder.events.read_bytes().splitlines(keepends=True)
    own = [event for event in run.events if getattr(event, "node", None) == "go"]
    answered = next(event.seq for event in own if event.type == "question.answered")
    for event in own:
        run.folder.events.write_bytes(b"".join(lines[: event.seq]))
        async with hosting(project, run.folder) as again:
            await again.idle()
            if event.seq < answered:
                assert [item.node for item in inbox(again.state)] == ["go"]
                await again.do(cmd.Answer(node="go", text="hold"))
        assert (again.state.status, again.statuses["ship"]) == ("completed", "skipped")


async def test_a_fork_keeps_an_answer_unless_what_it_was_about_is_redone(project):
    graph = RELEASE.replace("run: echo 14 passed", "role: reviewer, task: Look")
    graph = graph.replace("needs: build", "when: {node: build, verdict: pass}")
    passed = say(calls=[call("submit_result", summary="Good.", verdict="pass", findings=[])])

    async def forked(**options):
        async with hosting(project, *create(prepare_fork(project, run.folder, **options))) as fork:
            await fork.idle()
        return fork.statuses["go"], fork.state.output("go")

    with ModelServer(lambda request: passed) as server:
        server.configure(project)
        async with running(project, graph) as run:
            await run.idle()
            asked_at = run.state.seq
            await run.do(cmd.Answer(node="go", text="hold"))
        assert await forked() == ("accepted", "hold")
        assert await forked(redo=["build"]) == ("waiting", None)
        assert await forked(at=asked_at) == ("waiting", None)


async def test_a_run_that_ends_at_a_gate_delivers_the_work_too(project):
    run = await finished(project, RELEASE)
    async with hosting(project, run.folder) as run:
        await run.do(cmd.Answer(node="go", text="hold"))
    assert run.folder.final.read_text() == "## build\n\n14 passed\n\n## go\n\nhold\n"


def test_a_headless_run_says_how_to_answer_and_python_can(project):
    printed = cli("run", write_graph(project, RELEASE), "--id", "r")
    assert printed.exit_code == 3
    for words in ("Ship 2.0?", "14 passed", "Options: ship | hold", "flowboard answer r go"):
        assert words in printed.stderr
    refused = cli("answer", "r", "go", "maybe")
    assert refused.exit_code == 2
    assert "ship, hold" in refused.stderr
    flowboard.open_run("r").answer("go", "ship")
    assert cli("resume", "r", "--headless").stdout == "shipped\n"


@pytest.mark.parametrize(
    ("old", "new", "line", "words"),
    [
        ("equals: ship", "equals: shipp", 7, "'shipp' is not an option of 'go'. Did you mean 'ship'"),
        ("equals: ship", "equals: Ship", 7, "Did you mean 'ship'"),
        ("equals: ship", "verdict: pass", 7, "gives no verdict"),
        ("equals: ship", "equals: ship, field: x", 7, "has no fields"),
        ("[ship, hold]", "[]", 6, "give 1 to 50 options"),
        ("[ship, hold]", "[ship, SHIP]", 6, "the same answer"),
        ("{{ version }}", "{{ verison }}", 6, "Did you mean 'version'"),
        ("needs: build", "accept: supervisor", 6, "a node with 'ask' has no use for it"),
        ("run: echo 14 passed", "run: x, options: [a]", 5, "not a node with 'run'"),
    ],
)
def test_a_gate_that_cannot_work_is_refused_with_its_line(project, old, new, line, words):
    with pytest.raises(InputError, match=rf"graph.yaml:{line}: .*{words}"):
        prepared(project, RELEASE.replace(old, new))
