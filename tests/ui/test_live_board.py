import os
import signal
import threading

from flowboard.domain import commands as cmd
from flowboard.engine.starting.launcher import launch
from flowboard.store.lock import engine_alive
from flowboard.store.runs import read_state
from tests.support.boards import at_board
from tests.support.model_server import ModelServer, call, fail, say
from tests.support.runs import finished, prepared, running, wait_for
from tests.support.story import Story, agent, audit
from tests.support.terminal import Terminal
from tests.support.workbench import commit_files, git, write_files

WAITS = "until [ -e go ]; do sleep 0.05; done"
GATED = f"""
goal: Wait for a file
nodes:
  - {{id: first, run: "echo begun; {WAITS}"}}
  - {{id: other, run: "{WAITS}"}}
  - {{id: last, run: echo finally, needs: [first], accept: human}}
"""


async def test_a_run_is_paused_resumed_judged_and_completed_by_keys(project):
    async with running(project, GATED) as run, at_board(project, run.folder) as seat:
        await seat.shows("▶ active", "Waiting for: first, other", "p pause", without=["r resume", "a accept"])
        await seat.press("a")
        await seat.told("'first' is running, so it has no result")
        await seat.press("G")
        await seat.shows("Why it is not running", "It needs first (running)")
        assert "↑" in seat.line("◐ first") and "↑" not in seat.line("◐ other")

        await seat.press("p")
        await seat.shows("‖ paused", "Press r to resume", "r resume", without=["p pause"])
        (project / "go").touch()
        await seat.shows("2/3", "The run is paused.")
        rings = []
        seat.app.bell = lambda: rings.append(run.state.seq)
        await seat.press("r")
        await seat.shows("⚑ 1 needs you", "needs a verdict", "finally", "a accept")
        assert len(rings) == 1

        await seat.press("x")
        await seat.type("too short")
        await seat.press("enter")
        await seat.shows("Rejected by you", "too short", "✗ failed")
        await seat.press("a")
        await seat.shows("✓ completed", "3/3", "R report")
        await seat.press("R")
        await seat.shows("Report ·", "finally")


async def test_cancel_and_stop_ask_first_and_leaving_offers_to_pause(project):
    async with running(project, GATED) as run:
        async with at_board(project, run.folder) as seat:
            await seat.shows("◐ first", "◐ other", "begun")
            await seat.press("s", "enter", "c")
            await seat.shows("Cancel first?")
            assert run.state.status == "active"
            await seat.press("y")
            await seat.shows("■ first", "◐ other")
            await seat.press("t")
            await seat.shows("◐ first ×2")
            await seat.press("q")
            await seat.shows("Keep it running", "Pause it", "Stop it")
            await seat.press("p")
            await seat.until(lambda: seat.app.return_code == 0)
        assert run.state.status == "paused"
        async with at_board(project, run.folder) as seat:
            await seat.press("s", "y")
            await seat.shows("■ stopped", "Press F to build on")
        assert run.statuses["other"] == "cancelled"


async def test_an_agent_streams_gets_a_message_and_shows_its_fallback(project):
    write_files(project, {"notes.txt": "alpha\nthe needle\n"})
    gate = threading.Event()

    def script(request):
        if request.model == "m":
            return fail(402, "insufficient credit")
        if request.turn == 0:
            return say("Reading the notes", calls=[call("read", path="notes.txt")], gate=gate)
        return say(f"You said: **{'be brief' in request.text}**", usage=None)

    with ModelServer(script) as server:
        server.configure(
            project, models=("m", "spare"), roles={"scout": {"fallbackModels": ["graph-test/spare"]}}
        )
        graph = "goal: Read\nnodes: [{id: scan, role: scout, task: Read the notes.}]"
        async with running(project, graph) as run, at_board(project, run.folder, size=(150, 36)) as seat:
            await seat.shows("Reading the notes", "Asked for graph-test/m, ran on graph-test/spare")
            await seat.press("m", *"be brief", "enter")
            await run.until(lambda state: state.nodes["scan"].messages)
            server.configure(project, models=("spare", "m"))
            await seat.shows("The config has changed")
            gate.set()
            await seat.shows(
                "✓ completed", "You said: True", "Measured: 1 tool call, opened 1, ran no command"
            )
            assert "~$" in seat.lines[0]

            await seat.press("enter", "[")
            await seat.shows("▸ read notes.txt", without=["the needle"])
            await seat.press("/", *"NEEDLE", "enter")
            await seat.shows("▾ read notes.txt", "the needle", "1 found")
            await seat.press("y")
            await seat.until(lambda: "the needle" in seat.app.clipboard)
            await seat.press("w", "enter")
            await seat.told("Saved")
            assert (project / "scan-live.txt").read_text() == seat.app.clipboard
            await seat.press("w", "enter")
            await seat.shows("exists.")
            await seat.press("escape")
            await seat.click("Contract")
            await seat.shows("fallbacks   graph-test/spare", "System prompt")
            await seat.press("4")
            await seat.shows("By model", "By role", "By node")


async def test_failures_are_filtered_marked_and_retried_by_cause(project):
    graph = """
    goal: Batch
    nodes:
      - {id: rows, for_each: [a, b, c], run: "test -e rows || exit 3"}
      - {id: lone, run: "test -e lone || exit 4", accept: human}
      - {id: fine, run: "true", accept: human}
    """
    async with running(project, graph) as run, at_board(project, run.folder) as seat:
        await seat.shows("0/3 ✗ 3", "✗ lone", "⚑ fine")
        await seat.press("f")
        await seat.shows("failures only", "rows.a", without=["⚑ fine"])
        await seat.press("escape", "/", *"nothing", "enter")
        await seat.shows("Nothing matches")
        write_files(project, {"rows": "", "lone": ""})
        await seat.press("escape", "T")
        await seat.shows("3 × exit_code", "1 × exit_code")
        await seat.press("1")
        await seat.shows("3/3", "✗ lone")
        await seat.press("ctrl+a", "t")
        await seat.shows("Do 5 nodes")
        await seat.press("escape", "escape", "/", *"failed", "enter", "t", "escape")
        await seat.shows("⚑ 2 need you")
        await seat.press("G", "k", "space", "space")
        await seat.shows("2 marked")
        await seat.press("a")
        await seat.shows("✓ completed")
        assert [len(node.attempts) for node in run.state.nodes.values() if not node.children] == [
            2,
            1,
            2,
            2,
            2,
        ]


async def test_a_change_is_shown_conflicts_is_applied_and_undone(project):
    git(project, "init", "-q")
    commit_files(project, {"sum.py": "total = a - b\n"})
    edit = call("edit", path="sum.py", oldText="a - b", newText="a + b")
    with ModelServer(lambda request: say("Fixed.") if request.turn else say(calls=[edit])) as server:
        server.configure(project)
        graph = "goal: Fix\nnodes: [{id: fix, role: worker, task: Fix it., accept: human}]"
        async with running(project, graph, allow=("write",)) as run, at_board(project, run.folder) as seat:
            await seat.shows("-total = a - b", "+total = a + b", "Not applied", "a apply", "x discard")
            colours = {
                segment.text.strip()[:1]: segment.style.color
                for strip in seat.screen._compositor.render_strips()
                for segment in strip
                if "total =" in segment.text
            }
            assert colours["+"] != colours["-"]
            write_files(project, {"sum.py": "total = b - a\n"})
            await seat.press("a")
            await seat.shows("The change is applied to these files: sum.py")
            await seat.press("y")
            await seat.shows("It has a merge conflict")
            await seat.press("i")
            await seat.shows("A merge conflict in the change of")
            write_files(project, {"sum.py": "total = a - b\n"})
            await seat.press("enter", "a", "y")
            await seat.shows("✓ completed", "u undo")
            assert (project / "sum.py").read_text() == "total = a + b\n"
            await seat.press("u", "y")
            await seat.until(lambda: (project / "sum.py").read_text() == "total = a - b\n")


async def test_a_question_is_answered_from_the_inbox_and_findings_are_ticked(project):
    write_files(project, {"a.txt": "one fault here\nanother fault there\n"})
    findings = [
        {"claim": claim, "evidence": [{"source": "a.txt", "quote": claim}]}
        for claim in ("one fault here", "another fault there")
    ]
    turns = [
        call("contact_supervisor", question="Which file?", options=["a.txt", "b.txt"]),
        call("read", path="a.txt"),
        call("submit_result", summary="Two.", findings=findings),
    ]
    with ModelServer(lambda request: say(calls=[turns[request.turn]])) as server:
        server.configure(project)
        graph = "goal: Look\nnodes: [{id: look, role: reviewer, task: Look., accept: pick}]"
        async with running(project, graph) as run, at_board(project, run.folder) as seat:
            await seat.shows("It asks you", "a answer")
            await seat.press("i", "enter")
            await seat.shows("look asks", "b.txt")
            await seat.press(*"just a.txt", "enter")
            await seat.shows("a pick findings", "✓ quote found")
            assert "just a.txt" in server.requests[-1].text
            await seat.press("a", "space")
            await seat.shows("[ ] one fault here", "keep 1 of 2")
            await seat.press("enter")
            await seat.shows("✓ completed", "(not kept)")
            assert run.state.nodes["look"].keep == (2,)


async def test_a_budget_stop_is_lifted_and_a_node_added_by_hand(project):
    with ModelServer(lambda request: say("Tests pass.")) as server:
        server.configure(project)
        graph = "goal: Spend\nbudget: {tokens: 10}\nnodes: [{id: a, role: scout, task: Go., accept: human}]"
        async with running(project, graph) as run, at_board(project, run.folder) as seat:
            await seat.shows("a higher budget")
            await seat.press("r")
            await seat.shows(f"Token cap      {run.state.cap.value:,.0f}", "is filled in")
            await seat.press(*"10", "enter")
            await seat.shows("cap to go on.", without=["--max"])
            await seat.press("ctrl+u", *"1,5", "enter")
            await seat.shows("'1,5' is not a number")
            await seat.press("ctrl+u", *"500k", "enter")
            await seat.shows("No tool was called", "/ 500k")

            await seat.press("+")
            await seat.shows("needs a 'task'")
            await seat.type("Check it.\ntools: [bash]")
            await seat.shows("bash", without=["needs a 'task'", "can run"])
            await seat.press("ctrl+s", "ctrl+u")
            await seat.shows("This node can run")
            await seat.press("ctrl+s")
            await seat.shows("○ extra-1", "It needs a (completed)")
            assert run.state.nodes["extra-1"].spec.task == "Check it."


async def test_the_board_outlives_its_engine_and_asks_before_resuming_on_another_branch(project):
    git(project, "init", "-q", "-b", "main")
    commit_files(project, {"a": ""})
    folder = launch(project, prepared(project, f'goal: Wait\nnodes: [{{id: first, run: "{WAITS}"}}]'))
    try:
        async with at_board(project, folder) as seat:
            await seat.shows("◐ first")
            os.kill(int(folder.lock.read_text()), signal.SIGKILL)
            await seat.shows("! interrupted", "The engine is not running. Press r to resume.", "! first")
            git(project, "checkout", "-q", "-b", "other")
            await seat.press("r")
            await seat.shows("Resume in another branch?", "on main", "on other")
            await seat.press("y")
            await seat.shows('your approval to run "first" again')
            (project / "go").touch()
            await seat.press("t")
            await seat.shows("✓ completed")
        assert read_state(folder).place.branch == "other"
    finally:
        (project / "go").touch()
        wait_for(lambda: not engine_alive(folder))


async def test_a_damaged_log_is_shown_up_to_the_damage(project):
    folder = audit(project).save()
    lines = folder.events.read_bytes().split(b"\n")
    folder.events.write_bytes(b"\n".join([*lines[:9], b"oops", *lines[10:]]))
    async with at_board(project, folder) as seat:
        await seat.shows("梳理入口", "Restore", "unreadable", without=["r resume", "Press r"])
        assert "events.jsonl:10" in "".join(seat.text.split())  # the path may wrap anywhere


async def test_an_unpriced_model_is_not_shown_as_free(project):
    story = Story(project)
    story.add(agent("a"))
    story.start("a")
    story.spend("a", 2000, cost=0, unpriced=True)
    async with at_board(project, story.save()) as seat:
        await seat.shows("cost not measured", "2.1k", without=["$0"])
        await seat.press("4")
        await seat.shows("By model", without=["$0"])


async def test_a_command_from_elsewhere_shows_without_a_key(project):
    run = await finished(project, "goal: G\nnodes: [{id: a, run: 'true', accept: human}]")
    async with at_board(project, run.folder) as seat:
        await seat.shows("⚑ a")
        assert await seat.app.launcher().control(run.folder).send(cmd.Stop()) is None
        await seat.shows("■ stopped")


def test_closing_the_terminal_leaves_the_run_going(project):
    (project / "graph.yaml").write_text(f'goal: Wait\nnodes: [{{id: first, run: "{WAITS}"}}]')
    try:
        with Terminal("-m", "flowboard", "run", "graph.yaml", "--id", "kept", cwd=project) as terminal:
            terminal.until("first to finish")
        assert terminal.process.returncode is not None
    finally:
        (project / "go").touch()
    final = project / ".pi/agents-flow/runs/kept/delivery/final.md"
    assert wait_for(final.exists)
