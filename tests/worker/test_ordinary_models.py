"""The habits of open and small models, through the agent loop and the engine."""

import json

import pytest

from tests.support.attempts import Attempts, in_turn
from tests.support.model_server import APIS, ModelServer, call, say
from tests.support.runs import finished, swarm
from tests.support.supervisors import agent as node
from tests.support.supervisors import is_supervisor, leading

WRITTEN = '<tool_call>\n{"name": "write", "arguments": {"path": "made", "content": "x"}}\n</tool_call>'
SCHEMA = {
    "type": "object",
    "required": ["topic"],
    "properties": {"topic": {"type": "string"}, "count": {"type": "integer"}},
}
BARE = '{"topic": "null"}'
FENCED = f"```json\n{BARE}\n```"
GRAPH = json.dumps({"goal": "Sort it", "nodes": [node("row", output_schema=SCHEMA)]})


def submit(**fields):
    return say(calls=[call("submit_result", summary="Done.", **fields)])


async def test_a_call_in_text_is_not_run_and_the_model_can_make_it_properly(project):
    script = in_turn(say(WRITTEN), say(calls=[call("write", path="real", content="x")]), say("Done."))
    with Attempts(project, script) as agent:
        result = await agent.run()
    assert "a call of write written as text" in agent.requests[1].last
    assert result.output == "Done." and (project / "real").exists() and not (project / "made").exists()


async def test_a_model_that_only_writes_its_calls_fails_once_with_advice(project):
    with ModelServer(lambda _: say(WRITTEN)) as model:
        model.configure(project)
        run = await finished(project, json.dumps({"goal": "Write it", "nodes": [node("n")]}))
    assert run.statuses == {"n": "failed"} and len(model.requests) == 4
    assert "--tool-call-parser" in run.state.nodes["n"].failure.message


@pytest.mark.parametrize("answer", [say(WRITTEN), submit(output=WRITTEN)], ids=["repeated", "submitted"])
async def test_a_file_that_holds_a_call_can_be_given_as_the_answer(project, answer):
    (project / "a.txt").write_text(WRITTEN)
    with Attempts(project, in_turn(say(calls=[call("read", path="a.txt")]), say(WRITTEN), answer)) as agent:
        assert (await agent.run()).output == WRITTEN
    assert not (project / "made").exists()


async def test_the_supervisor_is_corrected_and_its_arguments_are_repaired(project):
    plain = leading([], "a")
    loose = json.dumps([json.dumps(node("a", needs="[]", tools=None, limits={"turns": "5"}, accept=""))])

    def script(request):
        if len(model.requests) == 1:
            return say('[TOOL_CALLS]add_nodes[ARGS]{"nodes": []}')
        if is_supervisor(request) and "written as text" in request.last:
            return say(calls=[call("add_nodes", nodes=loose), call("end_round", note="Planned.")])
        return plain(request)

    with ModelServer(script) as model:
        model.configure(project)
        run = await finished(project, swarm("Look"))
    assert run.state.status == "completed" and run.state.nodes["a"].spec.limits.turns == 5


async def test_a_supervisor_that_only_writes_its_calls_pauses_the_run(project):
    with ModelServer(lambda _: say('[TOOL_CALLS]complete[ARGS]{"summary": "Done."}')) as model:
        model.configure(project)
        run = await finished(project, swarm("Look"))
    assert run.state.status == "paused" and len(model.requests) == 4


@pytest.mark.parametrize("api", APIS)
async def test_leaked_reasoning_is_a_thought_and_can_be_sent_back(project, api):
    looking = say("I should look.\n</think>\n\n", calls=[call("ls")])
    with Attempts(
        project, in_turn(looking, say(f"Not {WRITTEN}, then.\n</think>\n\nFour.")), api=api
    ) as agent:
        assert (await agent.run()).output == "Four."
    assert [part.type for part in agent.transcript()[-1].parts] == ["thought", "text"]


@pytest.mark.parametrize(
    "answer",
    [
        say(BARE),
        say(FENCED),
        say(f"Here it is:\n{FENCED}"),
        say(json.dumps({"summary": "Done.", "output": {"topic": "null"}})),
        submit(output=FENCED),
        submit(output={"topic": "null", "count": None}, gaps=None),
    ],
)
async def test_json_that_fits_the_schema_is_taken_at_once(project, answer):
    with Attempts(project, in_turn(answer)) as agent:
        assert (await agent.run(output_schema=SCHEMA)).output == {"topic": "null"}
    assert len(agent.requests) == 1


@pytest.mark.parametrize(
    ("text", "schema", "told"),
    [
        ('{"topic": 3}', SCHEMA, "output.topic: 3 is not of type"),
        (f"Either\n{FENCED}\nor\n{FENCED}", SCHEMA, "Call submit_result"),
        ('{"name": "read", "arguments": {"path": "a"}}', {"type": "object"}, "written as text"),
    ],
)
async def test_other_json_is_sent_back(project, text, schema, told):
    with Attempts(project, in_turn(say(text), say(BARE))) as agent:
        await agent.run(output_schema=schema)
    assert told in agent.requests[1].last


async def test_a_row_that_misses_its_schema_in_the_same_way_gets_no_second_attempt(project):
    with ModelServer(lambda request: submit(output={"topic": request.turn})) as model:
        model.configure(project)
        run = await finished(project, GRAPH)
    assert run.statuses == {"row": "failed"} and len(model.requests) == 4


async def test_a_row_that_gets_closer_to_its_schema_may_be_tried_again(project):
    outputs = [[], {}, {"topic": 1, "count": "x"}, {"topic": "a", "count": "x"}]
    with Attempts(project, lambda request: submit(output=outputs[request.turn])) as agent:
        assert (await agent.run(output_schema=SCHEMA)).retryable


async def test_edits_are_repaired_and_a_files_content_is_not(project):
    edits = [json.dumps({"oldText": "1", "newText": "null"})]
    calls = [
        call("write", path="a.json", content='{"a": 1}', verbatim=None),
        call("edit", path="a.json", edits=edits),
    ]
    with Attempts(project, in_turn(say(calls=calls), say("Done."))) as agent:
        await agent.run(tools=("write", "edit"))
    assert (project / "a.json").read_text() == '{"a": null}'


async def test_the_wrap_up_turn_keeps_its_tools_but_runs_none(project):
    late = [call("write", path="late", content="x"), call("submit_result", summary="Wrote it.")]
    with Attempts(project, in_turn(say(calls=[call("ls")]), say(calls=late))) as agent:
        result = await agent.run(limits={"turns": 1})
    assert agent.requests[0].body["tools"] == agent.requests[1].body["tools"]
    assert result.partial and "did not run: write" in result.gaps[0] and not (project / "late").exists()
