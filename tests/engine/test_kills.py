import json
import random
import re
import signal
import threading
from collections import Counter

import pytest

from flowboard.engine.ipc.address import socket_path
from flowboard.store.lock import engine_alive
from flowboard.store.runs import read_state
from tests.support.kills import Lifeline, events_logged, folder_of, kill_when, signal_engine
from tests.support.model_server import ModelServer, call, say
from tests.support.runs import cli, spawn, wait_for, write_graph
from tests.support.supervisors import agent, is_supervisor, leading


def agents(count):
    nodes = [agent(f"n{n}", needs=[f"n{n - 5}"] if n >= 5 else []) for n in range(count)]
    return json.dumps({"goal": "g", "nodes": nodes})


def asked(request):
    return re.search(r"Do (n\d+)\.", request.prompt)[1]


def two_turns(request):
    return say("Done.") if request.turn else say(calls=[call("ls")])


def test_fifty_nodes_killed_at_seeded_points_complete_and_no_finished_turn_is_asked_again(project):
    folder, seeded = folder_of(project, "r"), random.Random(7)
    write_graph(project, agents(50))
    with ModelServer(two_turns) as model:
        model.configure(project)
        command, finished_at = ("run", "graph.yaml", "--id", "r"), []
        for point in sorted(seeded.sample(range(10, 380), 4)):
            assert kill_when(lambda point=point: events_logged(folder) >= point, *command)
            done = {node.id for node in read_state(folder).having("accepted", "completed")}
            turns = {
                (path.name.partition("@")[0], turn)
                for path in folder.path.glob("transcripts/*.jsonl")
                for turn in range(path.read_bytes().rpartition(b"\n")[0].count(b'"type":"reply"'))
            }
            finished_at.append((len(model.requests), done, turns))
            assert json.loads(cli("status", "--json").stdout)["status"] == "interrupted"
            command = ("resume", "r", "--headless")
        assert cli(*command).exit_code == 0
    assert len(read_state(folder).by_status["accepted"]) == 50 and finished_at[-1][1]
    for count, done, turns in finished_at:
        later = {(asked(request), request.turn) for request in model.requests[count:]}
        assert not {node for node, _ in later} & done and not later & turns


def test_resumed_from_two_terminals_it_has_one_owner_and_its_spend_carries_over(project):
    folder, hold = folder_of(project, "r"), threading.Event()
    write_graph(project, agents(20))
    with ModelServer(
        lambda request: say("Done.", gate=hold if int(asked(request)[1:]) >= 12 else None)
    ) as model:
        model.configure(project)
        twelve = lambda: events_logged(folder) and len(read_state(folder).by_status["accepted"]) == 12  # noqa: E731
        assert kill_when(twelve, "run", "graph.yaml", "--id", "r", "--concurrency", 20)
        before = len(model.requests)
        with spawn("resume", "r", "--headless") as one, spawn("resume", "r", "--headless") as two:
            openings = [one.stderr.readline(), two.stderr.readline()]
            hold.set()
            assert one.communicate()[0] == two.communicate()[0] == folder.final.read_text()
    assert (one.returncode, two.returncode) == (0, 0)
    assert sum("has an engine already" in line for line in openings) == 1
    assert Counter(map(asked, model.requests[before:])) == {f"n{n}": 1 for n in range(12, 20)}
    assert read_state(folder).usage.output == 20 * 5


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGHUP])
def test_a_dead_engine_leaves_no_process_and_its_command_waits_for_a_retry(project, number):
    folder, lifeline = folder_of(project, "r"), Lifeline(project / "line")
    command = f"echo run >> runs; test -e again && exit; {lifeline.command}"
    write_graph(project, json.dumps({"goal": "g", "nodes": [{"id": "a", "run": command}]}))
    assert cli("run", "graph.yaml", "--id", "r", "--detach").stdout == "r\n"
    lifeline.await_start()
    signal_engine(folder, number)
    lifeline.await_end()

    waiting = cli("resume", "r", "--headless")
    assert waiting.exit_code == 3 and "flowboard retry r a" in waiting.stderr
    assert (project / "runs").read_text() == "run\n"
    (project / "again").touch()
    assert cli("retry", "r", "a").exit_code == cli("resume", "r").exit_code == 0
    assert not socket_path(folder).exists()


def test_a_background_run_is_steered_over_its_private_socket(project):
    folder, lifeline = folder_of(project, "r"), Lifeline(project / "line")
    nodes = [{"id": "a", "run": lifeline.command}, {"id": "b", "run": "echo b", "accept": "human"}]
    write_graph(project, json.dumps({"goal": "g", "nodes": nodes}))
    cli("run", "graph.yaml", "--id", "r", "--detach")
    lifeline.await_start()
    assert socket_path(folder).parent.stat().st_mode & 0o777 == 0o700
    assert "is running" in cli("delete", "r", "--yes").stderr
    assert cli("cancel", "r", "a").exit_code == 0
    lifeline.await_end()
    wait_for(lambda: read_state(folder).nodes["b"].status == "completed")
    assert engine_alive(folder) and cli("accept", "r", "b").exit_code == 0
    wait_for(lambda: not engine_alive(folder))
    assert read_state(folder).status == "failed" and not socket_path(folder).exists()
    assert (folder.path / "engine.log").read_text() == ""


def test_a_run_goes_on_after_a_kill_in_the_supervisors_turn_and_one_in_a_wait(project):
    folder, stall = folder_of(project, "r"), {"at": "Added asker"}

    def worker(request):
        return say(request.last) if request.turn else say(calls=[call("contact_supervisor", question="Go?")])

    lead = leading([agent("asker")], "asker", worker)

    def script(request):
        if is_supervisor(request) and stall["at"] and stall["at"] in request.last:
            stall["reached"] = True
            return say("Thinking", gate=threading.Event())
        return lead(request)

    with ModelServer(script) as model:
        model.configure(project)
        assert kill_when(lambda: stall.pop("reached", False), "swarm", "g", "--id", "r")
        stall["at"] = "asker asks:"
        assert kill_when(lambda: stall.pop("reached", False), "resume", "r", "--headless")
        assert read_state(folder).nodes["asker"].status == "waiting"
        attempts = len(read_state(folder).nodes["asker"].attempts)
        stall["at"] = None
        assert cli("resume", "r", "--headless")[:2] == (0, "Yes.\n")
    state = read_state(folder)
    assert list(state.nodes) == ["asker"] and len(state.nodes["asker"].attempts) == attempts
    assert sum("Next: investigate" in request.last for request in model.requests) == 1


def test_an_impatient_interrupt_still_ends_in_a_clean_pause(project):
    lifeline = Lifeline(project / "line")
    node = {"id": "a", "run": f"trap '' TERM; {lifeline.command}"}
    write_graph(project, json.dumps({"goal": "g", "nodes": [node]}))
    with spawn("run", "graph.yaml", "--id", "r") as process:
        lifeline.await_start()
        process.terminate()
        wait_for(lambda: not socket_path(folder_of(project, "r")).exists())
        process.terminate()
        said = process.stderr.read()
    lifeline.await_end()
    assert "Traceback" not in said and "flowboard retry r a" in said
