"""Questions, messages, limits, spend and kills while an outside agent works."""

from pathlib import Path

import pytest

from flowboard.domain import commands as cmd
from flowboard.domain.rules.contracts import contract_for
from flowboard.domain.settings import Budget
from flowboard.worker.outside import process, requests, turns
from flowboard.worker.tools.base import Output, Tool
from flowboard.worker.tools.registry import BUILT_IN
from tests.support.kills import folder_of, kill_when
from tests.support.outside_agents import SUBMIT, FakeAgent, one_node, transcript
from tests.support.runs import finished, hosting, prepared, running, write_graph
from tests.support.workbench import Tether, commit_files, eventually

ASK = ["call", "contact_supervisor", {"question": "Which colour?"}]


@pytest.mark.parametrize("script", [{}, {"old": True}, {"forgets": True}])
async def test_a_question_stops_the_agent_and_the_answer_resumes_it(project, script):
    agent = FakeAgent([ASK, ["wait"]], [SUBMIT], **script)
    async with running(project, one_node()) as run:
        await run.idle()
        assert run.state.nodes["n"].question.question.text == "Which colour?"
        await run.do(cmd.Answer(node="n", text="Mauve."))
    first, second = agent.heard("prompt")
    assert run.statuses == {"n": "accepted"} and "Mauve." in second["text"] and second["mode"] == "asking"
    starts_anew = "forgets" in script
    assert (first["session"] != second["session"]) == ("Do the task." in second["text"]) == starts_anew
    assert "Replayed" not in str(transcript(run))


@pytest.mark.parametrize(
    ("keeps", "totals", "spent"),
    [("never", (2, 3), 5), ("always", (2, 3), 3), ("unless_killed", (2, 3), 3), ("always", (2, 1), 3)],
)
async def test_cost_is_counted_once_across_a_resume(project, keeps, totals, spent):
    tokens = ["tokens", {"inputTokens": 10, "cachedReadTokens": 20, "outputTokens": 5, "totalTokens": 35}]
    nonsense = [["cost", -4], ["cost", "much"], ["cost", 1e300]]
    second = [["cost", totals[1]], *nonsense, ["cost", totals[1]], tokens, SUBMIT]
    FakeAgent([["cost", totals[0]], tokens, ASK], second, entry={"keepsCost": keeps})
    async with running(project, one_node()) as run:
        await run.idle()
        await run.do(cmd.Answer(node="n", text="Mauve."))
    usage = run.state.usage
    assert (usage.cost, usage.input, usage.cached, usage.output) == (spent, 60, 40, 10)


async def test_reported_spend_past_the_cap_cancels_the_turn(project):
    agent = FakeAgent([["cost", 1.5], ["wait"]], [["cost", 0.25], SUBMIT], entry={"reportsCost": True})
    async with running(project, one_node(), budget=Budget(cost=1)) as run:
        await run.idle()
        assert (run.state.status, run.state.cause) == ("paused", "budget") and agent.heard("session/cancel")
        await run.do(cmd.Resume(budget=Budget(cost=5)))
    assert run.statuses == {"n": "accepted"} and run.state.usage.cost == 1.75
    assert agent.heard("session/resume")


async def test_a_message_reaches_an_agent_that_takes_steering_in_mid_turn(project):
    agent = FakeAgent([["wait", "steered"], SUBMIT], steering=True)
    async with running(project, one_node()) as run:
        await eventually(lambda: agent.heard("waiting"))
        await run.do(cmd.Steer(node="n", text="Use mauve."))
    assert run.statuses == {"n": "accepted"} and len(agent.prompts) == 1
    assert "Use mauve." in str(agent.heard("_session/steering")) and "Use mauve." in str(transcript(run))


async def test_other_agents_get_it_after_their_turn_and_submit_again_also_while_paused(project):
    agent = FakeAgent([["wait_for_file", "go"], ["submit", "Red."]], [["submit", "Mauve."]])
    async with running(project, one_node()) as run:
        await eventually(lambda: agent.heard("waiting"))
        assert await run.send(cmd.Steer(node="n", text="/clear")) is await run.send(cmd.Pause()) is None
        (agent.folder / "go").touch()
        await run.idle()
    assert run.state.nodes["n"].result.summary == "Mauve." and "for you:\n/clear" in agent.prompts[1]


async def test_at_the_tool_call_limit_it_gets_one_last_turn(project):
    agent = FakeAgent([*(["run", f"echo {n}"] for n in range(4)), ["wait"]], [["run", "echo last"], SUBMIT])
    run = await finished(project, one_node(limits={"tool_calls": 2}), allow=("shell",))
    assert list(agent.ran) == ["echo 0", "echo 1"] and "tool call limit of 2" in agent.prompts[1]
    assert run.state.nodes["n"].result.partial


async def test_a_limit_on_turns_holds_across_a_resume_and_only_if_it_is_set(project):
    together = [["update", "tool_call", {"toolCallId": name, "kind": "read"}] for name in "ab"]
    together += [["update", "tool_call_update", {"toolCallId": name, "status": "failed"}] for name in "ab"]
    later = [*together, ["run", "echo third"], ["run", "echo fourth"], ["wait"]]
    agent = FakeAgent([ASK, ["wait"]], later, [SUBMIT])
    async with running(project, one_node(limits={"turns": 3}), allow=("shell",)) as run:
        await run.idle()
        await run.do(cmd.Answer(node="n", text="Mauve."))
    assert list(agent.ran) == ["echo third"] and "turn limit of 3" in agent.prompts[2]
    assert run.state.nodes["n"].result.partial
    unset = prepared(project, one_node()).state
    assert contract_for(unset, unset.node("n")).limits.turns is None


async def test_an_agent_that_ignores_the_time_limit_and_the_end_of_its_input_is_killed(project, monkeypatch):
    monkeypatch.setattr(turns, "CANCEL_SECONDS", 0.01)
    monkeypatch.setattr(process, "_SAVE_SECONDS", 0.01)
    FakeAgent([["wait", "never"]], ignores_end_of_input=True)
    failure = (await finished(project, one_node(limits={"minutes": 0.001}))).state.nodes["n"].failure
    assert failure.kind == "limit" and "time limit" in failure.message


async def test_a_result_stands_if_the_turn_never_ends(project, monkeypatch):
    monkeypatch.setattr(turns, "CLOSING_SECONDS", 0.01)
    FakeAgent([SUBMIT, ["wait"]])
    assert (await finished(project, one_node())).statuses == {"n": "accepted"}


async def test_a_slow_tool_answers_in_time_and_runs_only_once(project, monkeypatch):
    monkeypatch.setattr(requests, "CALL_SECONDS", 0.2)
    agent, runs = FakeAgent([["call", "ls", {}], ["wait_for_file", "go"], ["call", "ls", {}], SUBMIT]), []

    async def slow(context, arguments):
        runs.append(await eventually(lambda: agent.heard("result")))
        monkeypatch.setattr(requests, "CALL_SECONDS", 50)
        (agent.folder / "go").touch()
        return Output("At last.")

    monkeypatch.setitem(BUILT_IN, "ls", Tool("ls", "Slow.", {"type": "object"}, slow))
    await finished(project, one_node())
    early, late, _ = agent.heard("result")
    assert "still running" in early["text"] and late["text"] == "At last." and len(runs) == 1


async def test_a_killed_engine_leaves_no_process_and_the_session_is_resumed(project):
    commit_files(project, {"a.txt": "old"})
    agent = FakeAgent(entry={"keepsCost": "unless_killed"})
    tether = Tether(agent.folder)
    before = [["cost", 2], ["write", "b.txt", "new"], ["run", f"{tether.tie} sleep 300"]]
    agent.script(before, [["cost", 3], SUBMIT])
    folder = folder_of(project, "r")
    stored = folder.transcript("n", 1)
    arguments = (
        "run",
        write_graph(project.parent, one_node()),
        "--id",
        "r",
        "--headless",
        "--allow",
        "write,shell",
    )
    assert kill_when(lambda: stored.exists() and "sleep 300" in stored.read_text(), *arguments)
    await tether.tied()
    await tether.released()
    async with hosting(project, folder) as run:
        await run.until(lambda state: state.status == "completed")
    first, second = agent.heard("prompt")
    assert second["session"] == first["session"] and "You were interrupted" in second["text"]
    assert (project / "b.txt").read_text() == "new" and run.state.usage.cost == 5
    assert not [each for each in agent.heard("start") if Path(each["variables"]["TMPDIR"]).exists()]
    assert "outcome unknown" in str(transcript(run, attempt=2))
    assert [fact.detail for fact in run.state.nodes["n"].result.facts if fact.kind == "ran"] == ["unknown"]
