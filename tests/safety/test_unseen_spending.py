"""What may have been billed, and what a run waits for, show where a person looks in the morning."""

import json
import shutil
import threading
from concurrent.futures import ThreadPoolExecutor

import flowboard
from flowboard.store.runs import read_state
from flowboard.views.board.header import status_line
from flowboard.views.board.model import BoardModel
from tests.support.billing_server import BillingServer, drop
from tests.support.kills import folder_of
from tests.support.model_server import fail, say
from tests.support.runs import PATIENCE, cli, wait_for

NODE = {"id": "a", "role": "scout", "task": "look", "accept": "human"}
GRAPH = {"goal": "Audit the whole of the parser", "nodes": [NODE]}


def test_ps_and_a_narrow_board_show_it_for_a_run_that_needs_a_person(project, quick_outages):
    with BillingServer(lambda request: drop() if len(server.requests) == 1 else say("Done.")) as server:
        server.configure(project)
        flowboard.run(GRAPH, id="r", project=project)
    folder = folder_of(project, "r")
    state = read_state(folder)
    (listed,) = json.loads(cli("ps", "--json").stdout)
    assert listed["possibly_billed"]["tokens"] == state.held.tokens > 0
    assert "possibly billed" in cli("ps").stdout
    header = "".join(span.text for span in status_line(BoardModel(state, folder, state.at, False), 80))
    assert "possibly billed" in header and "needs you" in header and len(header) <= 80


def test_a_lost_run_keeps_the_request_that_was_cut_off(project):
    with BillingServer(lambda request: say("Half", gate=threading.Event())) as server:
        server.configure(project)
        with ThreadPoolExecutor() as pool:
            hosted = pool.submit(flowboard.run, GRAPH, id="r", project=project)
            wait_for(lambda: server.tokens)
            shutil.rmtree(folder_of(project, "r").path)
            assert hosted.exception(PATIENCE).code == "run_deleted"
    (listed,) = flowboard.ps()
    assert listed.usage.tokens + listed.possibly_billed.tokens >= server.tokens


def test_ps_counts_down_a_wait_for_the_provider(project):
    with BillingServer(lambda request: fail(429, "Slow down.", {"Retry-After": 600})) as server:
        server.configure(project)
        with ThreadPoolExecutor() as pool:
            pool.submit(flowboard.run, GRAPH, id="r", project=project)
            try:
                wait_for(lambda: any(each.waits for each in flowboard.ps()))
                text = cli("ps").stdout
            finally:
                flowboard.open_run("r", project=project).stop()
    assert "Waiting for graph-test/m: next try in" in text
