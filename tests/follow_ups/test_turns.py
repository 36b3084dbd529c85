"""`flowboard continue`, through the command line and the Python API."""

import json
import shutil

import pytest

import flowboard
from flowboard.store.runs import read_events, read_state
from tests.store.test_stored_run import STORED
from tests.support.follow_ups import status, turn_by_turn
from tests.support.kills import folder_of
from tests.support.model_server import ModelServer, call, say
from tests.support.runs import cli, write_graph
from tests.support.supervisors import agent, briefing, is_supervisor

PLANS = {"First": [agent("a")], "Second": [agent("b", needs=["a"])], "Third": [agent("c")]}
COMMANDS = "goal: First\nnodes: [{id: a, run: echo old answer}]"


@pytest.fixture
def model(project):
    with ModelServer(turn_by_turn(PLANS)) as server:
        server.configure(project)
        yield server


def briefings(model):
    return [briefing(request) for request in model.requests if is_supervisor(request)]


def test_each_turn_has_its_own_result_and_the_earlier_ones_are_kept(project, model):
    assert cli("swarm", "First", "--id", "r")[:2] == (0, "Did a.\n")
    notify = "echo $FLOWBOARD_STATUS $(cat .pi/agents-flow/runs/r/delivery/final.md) >>told"
    assert cli("continue", "Second", "--notify", notify)[:2] == (0, "Did b.\n")
    assert (project / "told").read_text() == "completed Did b.\n"
    assert "Turn 1, completed. The person asked: First\n  > Did a." in briefings(model)[-1]

    printed = cli("continue", "r", "Third", "--json")
    now, folder = json.loads(printed.stdout), folder_of(project, "r")
    assert (printed.exit_code, now["goal"], now["request"], now["turn"]) == (0, "First", "Third", 3)
    results = [(folder.path / turn["result_file"]).read_text() for turn in now["turns"]]
    assert results == ["Did a.\n", "Did b.\n", "Did c.\n"]
    assert [(node["turn"], len(node["attempts"])) for node in now["nodes"].values()] == [
        (1, 1),
        (2, 1),
        (3, 1),
    ]
    assert [turn.output for turn in flowboard.open_run("r").turns] == results
    assert "Turn 3: Third" in cli("runs").stdout

    shutil.rmtree(folder.final.parent)  # the log alone has the conversation
    assert cli("export", "--format", "markdown").stdout.split("\n\n---\n\n") == [
        "# Turn 1: First\n\nDid a.",
        "# Turn 2: Second\n\nDid b.",
        "# Turn 3: Third\n\nDid c.\n",
    ]
    assert [turn["result"] for turn in json.loads(cli("export").stdout)["turns"]] == results
    page = cli("export", "--format", "html").stdout
    assert page.index("Turn 1: First") < page.index("Did a.") < page.index("Turn 2: Second")


def test_a_supervisor_can_neither_deliver_nor_rewrite_an_earlier_turn(project, model):
    cli("swarm", "First", "--id", "r")
    tries = [
        call("complete", node="a"),
        call("complete", summary="As I said."),
        call("retry", node="a", feedback="Again."),
        call("reject", node="a", reason="No."),
        call("add_nodes", nodes=[agent("z", replaces="a")]),
    ]
    model.script = lambda request: say(calls=[tries.pop(0) if tries else call("ask_user", question="Well?")])
    printed = cli("continue", "Second")
    assert printed[:2] == (3, "")
    heard = model.requests[-1].text
    assert "'a' is a result of turn 1" in heard and "No result has been accepted since the follow-up" in heard
    assert heard.count("'a' was accepted in turn 1, and stays as it is") == 3
    run = flowboard.open_run("r")
    assert run.output is None and not folder_of(project, "r").final.exists()
    assert [(turn.status, turn.output) for turn in run.turns] == [("completed", "Did a.\n"), ("paused", None)]
    assert cli("export", "--format", "markdown").stdout.endswith("# Turn 2: Second\n\n*No result yet.*\n")
    assert "only a completed or failed run" in cli("continue", "Third").stderr


def test_a_graph_with_no_model_gains_a_supervisor_and_the_log_says_so(project):
    cli("run", write_graph(project, COMMANDS), "--id", "r")
    folder = folder_of(project, "r")
    before = folder.events.read_bytes()
    refused = cli("continue", "Second")
    assert refused.exit_code == 2 and "no model" in refused.stderr
    with ModelServer(turn_by_turn(PLANS)) as server:
        server.configure(project)
        assert "Turn 2: Second" in cli("continue", "Second", "--dry-run").stdout
        assert folder.events.read_bytes() == before and not server.requests
        assert cli("continue", "Second", "--allow", "shell", "--sources", "graph.yaml")[:2] == (0, "Did b.\n")
    event = read_state(folder).follow_ups[0]
    assert (event.led, event.snapshot.default_model, event.settings.allow) == (
        True,
        "graph-test/m",
        ("shell",),
    )
    requests = "\n".join(flowboard.open_run("r").requests)
    assert server.url in requests and "--allow shell" in requests and "graph.yaml" in requests


def test_the_configuration_stays_frozen_and_model_changes_only_the_models(project, model):
    cli("swarm", "First", "--id", "r")
    model.configure(project, models=("other",))
    (project / ".pi/agents").mkdir()
    (project / ".pi/agents/scout.md").write_text("---\nname: scout\ndescription: d\n---\nREWRITTEN")
    assert cli("continue", "Second").exit_code == 0
    assert {request.model for request in model.requests} == {"m"}
    model.requests.clear()
    assert cli("continue", "Third", "--model", "graph-test/other").exit_code == 0
    assert {request.model for request in model.requests} == {"other"}
    assert not any("REWRITTEN" in request.system for request in model.requests)


FAILING = """
    goal: First
    nodes:
      - {id: a, run: echo fine}
      - {id: tests, run: test -e mended}
      - {id: release, run: touch released, needs: [tests]}
"""


def test_an_earlier_failure_neither_fails_the_new_turn_nor_disappears(project, model):
    assert cli("run", write_graph(project, FAILING), "--id", "r").exit_code == 1
    tries = [call("add_nodes", nodes=[agent("z", replaces="tests")]), call("cancel_node", node="release")]
    tries.append(call("add_nodes", nodes=PLANS["Second"]))
    rest = model.script
    model.script = lambda request: say(calls=[tries.pop(0)]) if tries else rest(request)
    printed = cli("continue", "Second")
    assert "runs release only after 'tests' itself has passed" in model.requests[1].last
    assert printed.exit_code == 0 and not (project / "released").exists()
    assert printed.stdout.startswith("Did b.") and "- tests, failed in turn 1: " in printed.stdout
    now = status()
    assert [turn["status"] for turn in now["turns"]] == ["failed", "completed"]
    assert [(each["code"], each["params"]) for each in now["warnings"]] == [
        ("failed_in_earlier_turn", {"nodes": ["tests"]})
    ]
    assert "**This turn failed.**" in cli("export", "--format", "markdown").stdout


def test_a_failure_that_the_new_turn_makes_good_is_no_longer_warned_of(project, model):
    cli("run", write_graph(project, FAILING), "--id", "r")
    (project / "mended").touch()
    tries = [call("retry", node="tests", feedback="It is mended.")]
    rest = turn_by_turn({"Go on": [{"id": "release"}]})
    model.script = lambda request: say(calls=[tries.pop(0)]) if tries else rest(request)
    assert cli("continue", "Go on").exit_code == 0
    assert (project / "released").exists() and status()["warnings"] == []


def test_a_used_up_cap_is_refused_with_the_command_that_raises_it(project, model):
    cli("swarm", "First", "--id", "r")
    logged = len(read_events(folder_of(project, "r")))
    used = flowboard.open_run("r").usage.tokens
    for flag, value, higher in (("--max-tokens", used, 2 * used), ("--max-nodes", 1, 2)):
        refused = cli("continue", "Second", flag, value)
        assert refused.exit_code == 2 and f'flowboard continue r {flag} {higher} "TEXT"' in refused.stderr
    assert "cost cap" in cli("continue", "Second", "--max-cost", "0.000001").stderr
    assert len(read_events(folder_of(project, "r"))) == logged
    assert cli("continue", "Second", "--max-tokens", used + 50).exit_code == 3  # too little for a request
    assert cli("resume", "--max-tokens", 1_000_000)[:2] == (0, "Did b.\n")


def test_the_commands_that_a_finished_run_refuses_name_continue(project, model):
    cli("swarm", "First", "--id", "r")
    for command in (("steer", "r", "a", "More."), ("retry", "r", "a")):
        assert 'flowboard continue r --node a "TEXT"' in cli(*command).stderr
    for command in (("add", "r", "{id: x, run: ls}"), ("steer", "r", "supervisor", "More.")):
        assert 'flowboard continue r "TEXT"' in cli(*command).stderr


def test_bad_input_changes_nothing(project, model):
    cli("run", write_graph(project, COMMANDS), "--id", "r")
    before = folder_of(project, "r").events.read_bytes()
    for arguments, message in {
        ("r",): "say what you want next",
        ("r", "two", "words"): "in quotes",
        ("r", " "): "cannot be empty",
        ("x", "--id", "new"): "flowboard fork",
        ("x", "--sources", "nowhere"): "no such file",
        ("x", "--node", "A"): "Did you mean 'a'?",
        ("x", "--node", "a"): "not an agent",
        ("x", "--model", "no/such"): "no/such",
    }.items():
        printed = cli("continue", *arguments)
        assert printed.exit_code == 2 and message in printed.stderr, arguments
    assert folder_of(project, "r").events.read_bytes() == before
    assert flowboard.open_run("r").output == "old answer\n"


def test_a_stopped_run_stays_stopped(project):
    run = flowboard.run({"goal": "g", "nodes": [{"id": "a", "run": "true", "accept": "human"}]})
    run.stop()
    with pytest.raises(flowboard.RefusedError) as refused:
        run.follow_up("More.")
    assert refused.value.action.method == "fork"


def test_a_run_of_the_first_release_is_continued_once_it_is_trusted_and_agreed_to(project, model):
    shutil.copytree(STORED, project / ".pi/agents-flow/runs/format-1")
    model.script = turn_by_turn({"More": [agent("again", role="worker", continues="fix")]})
    assert "flowboard trust --run format-1" in cli("continue", "More").stderr
    cli("trust", "--run", "format-1", "--yes")
    cli("accept", "format-1", "sign")
    assert cli("resume", "--here").exit_code == 0
    assert cli("continue", "More", "--model", "graph-test/m").stdout.startswith("Did again.\n")
    assert "Wrote the note." in next(each for each in model.requests if not is_supervisor(each)).text
    assert flowboard.open_run().turns[0].output == "Wrote the note.\n"


def test_another_folder_needs_agreement_and_endpoints_that_are_known_there(project, model, monkeypatch):
    with ModelServer(None) as other:
        other.configure(project, baseUrl="https://models.example.invalid/v1")
    cli("trust", "--yes")
    cli("run", write_graph(project, COMMANDS), "--id", "r")
    monkeypatch.chdir(moved := project.rename(project.with_name("moved")))
    (moved / ".pi/graph-models.json").unlink()
    assert "pass --here" in cli("continue", "Second", "--dry-run").stderr
    assert "this run began elsewhere" in cli("continue", "Second", "--here", "--dry-run").stderr


async def test_the_async_form_streams_the_new_turn_alone(project, model):
    run = await flowboard.aswarm("First")
    events = [event async for event in run.afollow_up("Second")]
    assert (events[0].type, events[0].data["text"], run.output) == ("run.continued", "Second", "Did b.\n")


def test_a_detached_follow_up_never_shows_the_old_result(project, model, monkeypatch):
    started = []
    monkeypatch.setattr("flowboard.engine.turns.opening.start_engine", lambda *given: started.append(given))
    run = flowboard.swarm("First", id="r")
    assert cli("continue", "Second", "--detach")[:2] == (0, "r\n")
    assert (len(started), run.output, run.resume().output) == (1, None, "Did b.\n")


def test_forks_before_and_in_a_follow_up(project, model):
    cli("swarm", "First", "--id", "r")
    cli("continue", "Second", "--allow", "shell")
    began = status()["turns"][1]["seq"]
    assert cli("fork", "r", "--at", began - 1, "--id", "before")[:2] == (0, "Did a.\n")
    assert (status("before")["turn"], read_state(folder_of(project, "before")).settings.allow) == (1, ())

    for name, arguments in {"in": ("--at", began), "end": (), "redone": ("--redo", "b")}.items():
        model.requests.clear()
        assert cli("fork", "r", *arguments, "--id", name)[:2] == (0, "Did b.\n")
        assert sum(not is_supervisor(each) for each in model.requests) == (name != "end")
        assert [turn.output for turn in flowboard.open_run(name).turns] == ["Did a.\n", "Did b.\n"]
        assert folder_of(project, name).turn_result(1).read_text() == "Did a.\n"
        assert [node["turn"] for node in status(name)["nodes"].values()] == [1, 2]
    assert f"flowboard fork r --at {began - 1} --redo a" in cli("fork", "r", "--redo", "a").stderr


def test_a_fork_keeps_the_loops_batches_and_handled_failures_of_an_earlier_turn(project, model):
    graph = """
        goal: First
        nodes:
          - {id: each, for_each: [x, y], run: "echo {{ item }} >>ran"}
          - {id: probe, run: "echo probe >>ran; false"}
          - {id: a, run: "echo a >>ran", when: {node: probe, status: failed}}
          - id: loop
            repeat: {until: {node: count, equals: "2"}, max: 3}
            nodes: [{id: count, run: "echo >>rounds; grep -c '' rounds"}]
    """
    assert cli("run", write_graph(project, graph), "--id", "r").exit_code == 0
    assert cli("continue", "Second")[:2] == (0, "Did b.\n")
    ran = (project / "ran").read_text(), (project / "rounds").read_text()
    assert cli("fork", "r", "--redo", "b", "--id", "f")[:2] == (0, "Did b.\n")
    assert ((project / "ran").read_text(), (project / "rounds").read_text()) == ran
    assert [name for name, node in status("f")["nodes"].items() if node["turn"] == 2] == ["b"]


def test_the_supervisor_that_a_graph_gains_can_use_saved_graphs(project, model):
    (project / ".pi/graphs").mkdir()
    write_graph(project, json.dumps({"goal": "g", "nodes": [agent("inner")]}), ".pi/graphs/kept.yaml")
    cli("run", write_graph(project, COMMANDS))
    model.script = turn_by_turn({"Second": [{"id": "b", "use": "kept"}]})
    assert cli("continue", "Second")[:2] == (0, "Did inner.\n")
