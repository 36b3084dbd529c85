import asyncio
import json
import os

import pytest

from flowboard.domain.commands import (
    Accept,
    AddNodes,
    Cancel,
    Pause,
    Reject,
    Resume,
    Retry,
    RetryFailed,
    Stop,
)
from flowboard.domain.graph.spec import NodeSpec
from flowboard.store.runs import read_state
from flowboard.views.guidance import next_step, why_not_running
from tests.support.runs import finished, running


def gate(project, name):
    """A command that runs until `release` is called."""
    os.mkfifo(project / name)
    return f"cat {name}"


async def release(project, name):

    await asyncio.to_thread((project / name).write_text, "released")


def started(run):
    return [event.node for event in run.events if event.type == "attempt.started"]


async def test_a_node_starts_when_its_own_needs_are_accepted_and_waits_for_no_wave(project):
    graph = f"""
    goal: g
    nodes:
      - {{id: slow, run: {gate(project, "slow")}}}
      - {{id: quick, run: echo one}}
      - {{id: next, run: "echo {{{{ nodes.quick.output }}}} two", needs: quick}}
      - {{id: join, run: echo done, needs: [slow, next]}}
    """
    async with running(project, graph) as run:
        await run.until(lambda state: state.nodes["next"].status == "accepted")
        assert run.statuses == {"slow": "running", "quick": "accepted", "next": "accepted", "join": "pending"}
        assert next_step(run.state) == "Waiting for: slow to finish"
        await release(project, "slow")
        await run.idle()
    assert run.state.output("next").strip() == "one two"
    assert run.folder.final.read_text() == "done\n"
    assert read_state(run.folder) == run.state
    assert json.loads(run.folder.manifest.read_text())["status"] == "completed"
    assert (project / ".pi/agents-flow/.gitignore").read_text().strip() == "*"


async def test_commands_in_a_row_share_nothing_and_are_run_as_written(project):
    graph = """
    goal: g
    nodes:
      - {id: a, run: "cd /; export LEFT=over; exit 0"}
      - id: b
        needs: a
        run: |
          cat  # has no input, so it cannot swallow the lines below
          printf '%s|' "$PWD" "${LEFT-none}" 'back\\slash' "${REPLY-unset}" 你好
    """
    assert (await finished(project, graph)).state.output("b") == f"{project}|none|back\\slash|unset|你好|"


async def test_the_longest_remaining_path_goes_first(project):
    graph = """
    goal: g
    concurrency: 1
    nodes:
      - {id: lone, run: "true"}
      - {id: head, run: "true"}
      - {id: middle, run: "true", needs: head}
      - {id: tail, run: "true", needs: middle}
    """
    assert started(await finished(project, graph)) == ["head", "middle", "lone", "tail"]


async def test_a_failure_blocks_only_its_dependants_and_retry_reopens_the_run(project):
    graph = """
    goal: g
    nodes:
      - {id: flaky, run: cat ready}
      - {id: after, run: "true", needs: flaky}
      - {id: apart, run: "true"}
    """
    async with running(project, graph) as run:
        await run.idle()
        assert run.statuses == {"flaky": "failed", "after": "pending", "apart": "accepted"}
        assert run.state.status == "failed" and "Blocked: after" in run.state.reason
        assert "flaky (failed)" in why_not_running(run.state, "after")
        (project / "ready").touch()
        await run.do(Retry(node="flaky"))
    assert run.state.status == "completed"
    assert [attempt.status for attempt in run.state.nodes["flaky"].attempts] == ["failed", "completed"]
    assert started(run).count("apart") == 1


async def test_a_command_with_attempts_is_retried_with_a_growing_delay(project, quick_retries):
    run = await finished(project, "{goal: g, nodes: [{id: a, run: 'false', attempts: 3}]}")
    assert len(run.state.nodes["a"].attempts) == 3
    assert [event.delay for event in run.events if event.type == "node.reopened"] == [0.001, 0.002]


async def test_pause_keeps_results_and_resume_schedules_at_once(project):
    graph = f"{{goal: g, nodes: [{{id: a, run: {gate(project, 'a')}}}, {{id: b, run: 'true', needs: a}}]}}"
    async with running(project, graph) as run:
        await run.until(lambda state: state.busy)
        await run.send(Pause())
        await release(project, "a")
        await run.idle()
        assert run.statuses == {"a": "accepted", "b": "ready"}
        await run.do(Resume())
    assert run.state.status == "completed"


async def test_cancel_ends_one_node_and_stop_ends_the_run(project):
    graph = (
        f"{{goal: g, nodes: [{{id: a, run: {gate(project, 'a')}}}, {{id: b, run: {gate(project, 'b')}}}]}}"
    )
    async with running(project, graph) as run:
        await run.until(lambda state: len(state.by_status["running"]) == 2)
        await run.send(Cancel(node="a"))
        assert run.statuses == {"a": "cancelled", "b": "running"}
        await run.do(Stop())
        assert run.statuses == {"a": "cancelled", "b": "cancelled"}
        assert "flowboard fork" in (await run.send(Resume())).reason
    assert read_state(run.folder).status == "stopped"


@pytest.mark.parametrize(
    ("tests", "expected"),
    [
        ("true", {"fix": "skipped", "tell": "skipped", "ship": "accepted"}),
        ("false", {"fix": "accepted", "tell": "accepted", "ship": "skipped"}),
    ],
)
async def test_when_picks_a_branch_and_the_run_completes_either_way(project, tests, expected):
    graph = f"""
    goal: g
    nodes:
      - {{id: tests, run: "{tests}"}}
      - {{id: fix, run: echo fixed, needs: tests, when: {{node: tests, status: failed}}}}
      - {{id: tell, run: echo told, needs: fix}}
      - {{id: ship, run: echo shipped, when: {{node: tests}}}}
    """
    run = await finished(project, graph)
    assert expected.items() <= run.statuses.items()
    assert run.state.status == "completed"
    assert run.folder.final.read_text() == ("shipped\n" if tests == "true" else "told\n")


async def test_when_does_not_fire_on_a_failure_that_is_about_to_be_retried(project, quick_retries):
    graph = """
    goal: g
    nodes:
      - {id: rescue, run: "true", when: {node: flaky, status: failed}}
      - {id: flaky, run: "test -e seen || { touch seen; false; }", attempts: 2}
    """
    assert (await finished(project, graph)).statuses == {"rescue": "skipped", "flaky": "accepted"}


HUMAN = """
goal: g
nodes:
  - {id: draft, run: echo text, accept: human}
  - {id: send, run: "true", needs: draft}
"""


async def test_a_finished_result_releases_nothing_until_it_is_accepted(project):
    async with running(project, HUMAN) as run:
        await run.idle()
        assert run.statuses == {"draft": "completed", "send": "pending"}
        assert next_step(run.state) == 'Waiting for: your verdict on "draft"'
        await run.do(Reject(node="draft", reason="too short"))
        assert run.state.status == "failed"
        await run.do(Accept(node="draft"))
    assert run.state.status == "completed"


async def test_a_verdict_can_be_overruled_only_while_nothing_has_built_on_it(project):
    async with running(project, HUMAN + "  - {id: hold, run: 'true', accept: human}") as run:
        await run.idle()
        await run.send(Pause())
        await run.do(Accept(node="draft"))
        await run.do(Reject(node="draft"))
        assert run.statuses["send"] == "pending"
        await run.send(Accept(node="draft"))
        await run.do(Resume())
        assert "send built on 'draft'" in (await run.send(Reject(node="draft"))).reason


@pytest.mark.parametrize(("word", "status"), [("good", "accepted"), ("bad", "rejected")])
async def test_a_check_reads_the_output_and_decides(project, word, status):
    run = await finished(
        project, f"{{goal: g, nodes: [{{id: a, run: echo {word}, accept: {{run: grep good}}}}]}}"
    )
    assert run.statuses == {"a": status}


async def test_a_node_added_by_hand_can_replace_a_failed_one(project):
    graph = "{goal: g, nodes: [{id: a, run: 'false'}, {id: b, run: echo b, needs: a}]}"
    async with running(project, graph) as run:
        await run.idle()
        circular = AddNodes(nodes=(NodeSpec(id="c", run="true", replaces="a", needs=("b",)),))
        assert "cycle" in (await run.send(circular)).reason
        await run.do(AddNodes(nodes=(NodeSpec(id="c", run="true", replaces="a"),)))
    assert run.statuses == {"a": "superseded", "b": "accepted", "c": "accepted"}
    assert run.state.status == "completed"


FIVE = """
goal: g
nodes:
  - {id: each, for_each: [a, b, c, d, e], run: "test {{ item }} != c -o -e mended && echo {{ item }}"}
"""


async def test_one_failed_item_keeps_the_others_and_the_gap_is_named(project):
    async with running(project, FIVE) as run:
        await run.idle()
        assert len(run.state.by_status["accepted"]) == 4
        assert "1 of 5 items have no result: each.c" in run.state.reason
        await run.do(Accept(node="each"))
    assert run.state.status == "completed"
    assert "## Not covered\n\n- each.c: exit code 1" in run.folder.final.read_text()


async def test_failed_items_are_retried_by_cause(project):
    async with running(project, FIVE) as run:
        await run.idle()
        assert "No failure mentions" in (await run.send(RetryFailed(cause="quota"))).reason
        (project / "mended").touch()
        await run.do(RetryFailed(cause="exit code 1"))
    assert [text.strip() for text in run.state.output("each")] == list("abcde")
    assert len(started(run)) == 6


async def test_items_come_from_another_nodes_output(project):
    graph = """
    goal: g
    nodes:
      - {id: list, run: "printf 'x y\\\\nz\\\\n'"}
      - {id: each, for_each: list, run: "echo [{{ item }}]"}
    """
    run = await finished(project, graph)
    assert [text.strip() for text in run.state.output("each")] == ["[x y]", "[z]"]


async def test_many_identical_failures_in_a_row_pause_the_run(project):
    graph = f"{{goal: g, concurrency: 1, nodes: [{{id: each, for_each: {list(range(30))}, run: 'exit 7'}}]}}"
    run = await finished(project, graph)
    assert (run.state.status, run.state.cause) == ("paused", "failures")
    assert len(started(run)) == 10 and "exit code 7" in run.state.reason


async def test_a_sample_runs_a_few_projects_the_rest_and_resume_runs_them(project):
    graph = f"{{goal: g, nodes: [{{id: each, for_each: {list(range(8))}, run: 'true'}}]}}"
    async with running(project, graph, sample=2) as run:
        await run.idle()
        assert started(run) == ["each.0", "each.1"]
        assert "2 of 2 accepted. Projected for all 8" in run.state.reason
        await run.do(Resume())
    assert run.state.status == "completed" and len(started(run)) == 8


async def test_the_notify_command_runs_when_someone_is_needed_and_at_the_end(project):
    async with running(project, HUMAN, notify='echo "$FLOWBOARD_MESSAGE" > $FLOWBOARD_STATUS') as run:
        await run.idle()
        await run.do(Accept(node="draft"))
    assert (project / "waiting").read_text() == 'Waiting for: your verdict on "draft"\n'
    assert (project / "completed").exists()
