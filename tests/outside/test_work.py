"""An outside agent does a node's work: what it is given, what comes back, and what is recorded."""

import json

from flowboard.domain import commands as cmd
from flowboard.domain.transcript import Note, Reply, ToolResult
from flowboard.worker.outside import recorder
from tests.support.outside_agents import SUBMIT, FakeAgent, one_node, transcript
from tests.support.runs import finished, running, swarm
from tests.support.workbench import commit_files, write_files

KEY = "sk-test-0123456789abcdef"


async def test_a_change_is_made_in_a_copy_checked_reviewed_applied_and_undone(project):
    commit_files(project, {"a.txt": "old"})
    review = [["run", "cat a.txt", False], ["submit", "Fine.", {"verdict": "pass", "findings": []}]]
    agent = FakeAgent(
        [["write", "a.txt", "wrong"], SUBMIT],
        [["write", "a.txt", "new"], ["run", "cat a.txt"], SUBMIT],
        by_word={"You are a reviewer": [review]},
    )
    write_files(
        project, {".pi/settings.json": json.dumps({"flowboard": {"roleAgents": {"reviewer": "fake"}}})}
    )
    graph = one_node(attempts=2, accept={"run": "grep new a.txt", "review": "reviewer"})
    async with running(project, graph, allow=("write", "shell")) as run:
        await run.idle()
        node = run.state.nodes["n"]
        assert node.status == "accepted" and (project / "a.txt").read_text() == "new"
        assert [each.model for each in node.attempts] == ["agent:fake"] * 2
        facts = [(fact.kind, fact.subject, fact.detail) for fact in node.result.facts]
        assert facts[-2:] == [("changed", "a.txt", ""), ("ran", "cat a.txt", "0")]
        first, second, judged = agent.heard("prompt")
        assert str(project) not in first["cwd"] and "You are a worker" in first["text"]
        assert second["session"] == first["session"] != judged["session"]
        assert "sent back" in second["text"] and "You are a worker" not in second["text"]
        assert [each["mode"] for each in (first, second, judged)] == ["asking"] * 3
        assert [each["output"] for each in agent.heard("ran")[-2:]] == ["new"] * 2
        await run.do(cmd.Undo(node="n"))
        assert (project / "a.txt").read_text() == "old"


async def test_a_result_is_validated_and_its_quotes_are_checked(project):
    write_files(project, {"notes.md": "The limit is forty requests a minute.\n"})
    evidence = [
        {"source": "notes.md", "quote": "The limit is forty requests a minute."},
        {"source": "notes.md", "quote": "The limit is ninety requests an hour."},
    ]
    given = {"output": {"count": 40}, "findings": [{"claim": "It is 40.", "evidence": evidence}]}
    agent = FakeAgent([["submit", "s", {"output": {"count": "many"}}], *[["submit", "s", given]] * 2])
    schema = {"type": "object", "properties": {"count": {"type": "integer"}}}
    first = {"id": "first", "run": "echo from-the-input"}
    graph = json.loads(one_node(output_schema=schema, needs=["first"]))
    run = await finished(project, json.dumps({"nodes": [first, *graph["nodes"]]}))
    unfit, misquoted, taken = agent.heard("result")
    assert "does not fit its schema" in unfit["text"] and "not in that source" in misquoted["text"]
    assert unfit["error"] and misquoted["error"] and not taken["error"]
    result = run.state.nodes["n"].result
    assert result.output == {"count": 40} and result.findings[0].evidence[0].locator == "line 1"
    assert [each.quote for each in result.dropped] == [evidence[1]["quote"]]
    assert "from-the-input" in agent.prompts[0]
    assert not {"write", "edit", "bash"} & set(agent.heard("tools")[0]["names"])


async def test_a_turn_that_ends_without_a_result_fails_with_its_last_words(project):
    FakeAgent([["say", "All done", ", and the tests pass."]])
    failure = (await finished(project, one_node())).state.nodes["n"].failure
    assert failure.code == "agent_gave_no_result"
    assert "All done, and the tests pass." in failure.message


async def test_text_calls_and_plans_stream_and_are_stored_without_keys(project, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    monkeypatch.setattr(recorder, "MAX_TEXT", 100)
    write_files(project, {"long.txt": "x" * 90 + KEY + "y" * 9000})
    plan = {"entries": [{"content": "Look", "status": "completed"}, {"content": "Say", "status": "pending"}]}
    steps = [["think", "Hm."], ["say", f"It is {KEY[:9]}", f"{KEY[9:]}."], ["update", "plan", plan]]
    steps += [
        ["update", "plan", plan],
        ["update", "tool_call", {"kind": 7, "content": 3}],
        ["update", "new", {}],
    ]
    steps += [["run", "cat long.txt", False], ["call", "ls", {}], ["request", "fs/write_text_file"], SUBMIT]
    agent, live = FakeAgent(steps), []
    async with running(project, one_node()) as run:
        run.controller.watchers.append(live.append)
        await run.idle()
    assert run.statuses == {"n": "accepted"} and agent.heard("answer")[0]["error"]["code"] == -32601
    shown = "".join(each.text for each in live)
    assert "It is [key hidden]." in shown and "execute cat long.txt" in shown
    assert KEY[:9] not in shown + run.folder.transcript("n", 1).read_text()
    entries = transcript(run)
    assert [each.text for each in entries if isinstance(each, Note)] == ["Plan\n[x] Look\n[ ] Say"]
    calls = {call.name: call for each in entries if isinstance(each, Reply) for call in each.calls}
    results = {each.name: each for each in entries if isinstance(each, ToolResult)}
    assert set(calls) == set(results) == {"execute", "ls", "other", "submit_result"}
    assert json.loads(calls["execute"].arguments) == {"command": "cat long.txt"}
    assert len(results["execute"].text) < 150 and "outcome unknown" in results["other"].text
    assert run.state.nodes["n"].result.tool_calls == 3


async def test_a_full_transcript_still_counts_the_calls(project, monkeypatch):
    monkeypatch.setattr(recorder, "MAX_STORED", 2000)
    FakeAgent([*[["say", "a" * 900], ["think", "b"]] * 50, ["run", "true", False], SUBMIT])
    run = await finished(project, one_node())
    assert run.folder.transcript("n", 1).stat().st_size < 8000
    assert [fact.subject for fact in run.state.nodes["n"].result.facts] == ["true"]


async def test_a_supervisor_plans_and_judges_through_its_tools(project):
    node = {"id": "w", "role": "worker", "task": "Count."}
    rounds = [
        [["call", "add_nodes", {"nodes": [node]}], ["call", "end_round", {"note": "Waiting."}]],
        [["call", "accept", {"node": "w", "reason": "Right."}], ["call", "complete", {"summary": "Three."}]],
    ]
    rounds[1].append(["cost", 0.25])  # agents say this when their turn ends
    agent = FakeAgent(*rounds, by_word={"You are a worker": [[SUBMIT]]})
    run = await finished(project, swarm("Count them.").model_copy(update={"agent": "fake"}))
    assert run.state.status == "completed" and run.statuses == {"w": "accepted"}
    assert run.state.usage.cost == 0.25
    assert "submit_result" not in agent.heard("tools")[0]["names"]


async def test_a_round_in_which_the_supervisor_calls_nothing_fails(project):
    FakeAgent([["say", "HTTP 400: no such model"]])
    async with running(project, swarm("Count them.").model_copy(update={"agent": "fake"})) as run:
        await run.until(lambda state: state.supervisor.failure)
        assert "HTTP 400: no such model" in run.state.supervisor.failure.message


async def test_a_node_that_continues_another_is_told_of_it_and_counts_only_its_own_calls(project):
    agent = FakeAgent([["run", "true", False], ["submit", "Forty."]], [SUBMIT])
    first = json.loads(one_node())["nodes"][0]
    second = first | {"id": "more", "task": "Double it.", "needs": ["n"], "continues": "n"}
    run = await finished(project, json.dumps({"nodes": [first, second]}))
    assert "Forty." in agent.prompts[1] and "Double it." in agent.prompts[1]
    assert [len(node.result.facts) for node in run.state.nodes.values()] == [1, 0]


async def test_a_key_is_not_cut_in_two_at_the_size_limit(project, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    monkeypatch.setattr(recorder, "MAX_TEXT", 100)
    FakeAgent([["say", "x" * 85 + KEY + "y" * 20], SUBMIT])
    stored = (await finished(project, one_node())).folder.transcript("n", 1).read_text()
    assert "x[key hidden]" in stored and KEY[:9] not in stored
