"""`when` with `verdict`, `equals` and `field`."""

import json

import pytest
from pydantic import BaseModel, ValidationError

from flowboard.domain.commands import Retry
from flowboard.domain.errors import InputError
from flowboard.store.runs import read_state
from tests.support.model_server import ModelServer, call, say
from tests.support.runs import finished, prepared, running

PRINTED = {
    "word": "  ship\n",
    "three": "3\n",
    "yes": "True\n",
    "version": "3.10\n",
    "nothing": "\n",
    "data": '{"n": 3.0, "text": "3", "ok": true, "none": null, "id": 9007199254740993, "in":{"list":["x"]}}',
}
OUTCOMES = {
    "node: word, equals: ship": "accepted",
    "node: word, equals: Ship": "skipped",
    "node: word, equals: shi": "skipped",
    "node: three, equals: 3": "accepted",
    'node: three, equals: "3"': "accepted",
    "node: yes, equals: True": "accepted",
    "node: yes, equals: false": "skipped",
    "node: version, equals: 3.10": "accepted",
    "node: version, equals: 3.1": "skipped",
    'node: nothing, equals: ""': "accepted",
    'node: word, equals: ""': "skipped",
    "node: data, field: n, equals: 3": "accepted",
    "node: data, field: text, equals: 3": "accepted",
    "node: data, field: ok, equals: true": "accepted",
    "node: data, field: ok, equals: 1": "skipped",
    'node: data, field: none, equals: "null"': "accepted",
    "node: data, field: id, equals: 9007199254740992": "skipped",
    "node: data, field: in.list.0, equals: x": "accepted",
    "node: data, field: okay, equals: true": "failed",
    "node: data, field: in, equals: x": "failed",
    "node: word, field: ok, equals: true": "failed",
    "node: same, equals: a": "accepted",
    "node: mixed, equals: a": "skipped",
    "node: empty, equals: a": "skipped",
    "node: same, field: ok, equals: a": "failed",
}


async def test_equals_compares_the_trimmed_output_or_a_field_of_it(project):
    lines = ["nodes:"]
    for name, text in PRINTED.items():
        (project / name).write_text(text)
        lines.append(f"- {{id: {name}, run: cat {name}}}")
    lines.append("- {id: same, for_each: [x, y], run: echo a}")
    lines.append("- {id: mixed, for_each: [a, b], run: 'echo {{ item }}'}")
    lines.append("- {id: empty, for_each: nothing.output, run: echo a}")
    names = {condition: f"c{number}" for number, condition in enumerate(OUTCOMES)}
    lines += [f"- {{id: {name}, step: merge-findings, when: {{{each}}}}}" for each, name in names.items()]
    run = await finished(project, "\n".join(lines))
    nodes = {condition: run.state.nodes[name] for condition, name in names.items()}
    assert {condition: node.status for condition, node in nodes.items()} == OUTCOMES
    assert nodes["node: mixed, equals: a"].reason == "the output of mixed.b is 'b', not 'a'"
    assert run.state.status == "failed"
    assert "the output of data has no field 'okay'. Did you mean 'ok'?" in run.state.reason
    assert read_state(run.folder) == run.state


async def test_a_node_that_a_missing_field_failed_goes_on_when_its_subject_is_retried(project):
    (project / "out").write_text("{}")
    graph = """
    nodes:
      - {id: a, run: cat out}
      - {id: b, run: echo b, when: {node: a, field: ok, equals: true}}
      - {id: c, run: echo c, for_each: [x], when: {node: a, field: ok, equals: true}}
    """
    async with running(project, graph) as run:
        await run.idle()
        assert run.statuses == {"a": "accepted", "b": "failed", "c": "failed", "c.x": "failed"}
        (project / "out").write_text('{"ok": true}')
        await run.do(Retry(node="a"))
    assert run.state.status == "completed"
    assert set(run.statuses.values()) == {"accepted"}


async def test_a_verdict_is_asked_for_and_a_pass_with_a_grave_finding_is_no_pass(project):
    def script(request):
        if request.turn == 0:
            return say("Looks fine to me.")
        grave = [{"claim": "It loses data.", "severity": "high"}] if "GRAVE" in request.prompt else []
        return say(calls=[call("submit_result", summary="s", verdict="LGTM", findings=grave)])

    subjects = {
        "clean": "task: Look",
        "grave": "task: GRAVE",
        "batch": "for_each: [a, GRAVE], task: '{{ item }}'",
    }
    lines = ["nodes:"]
    for name, fields in subjects.items():
        lines.append(f"- {{id: {name}, role: reviewer, {fields}}}")
        for verdict in ("pass", "fail"):
            when = f"{{node: {name}, verdict: {verdict}}}"
            lines.append(f"- {{id: {name}-{verdict}, run: 'true', when: {when}}}")
    with ModelServer(script) as server:
        server.configure(project)
        run = await finished(project, "\n".join(lines))
    ran = {name for name, status in run.statuses.items() if "-" in name and status == "accepted"}
    assert ran == {"clean-pass", "grave-fail", "batch-fail"}


@pytest.mark.parametrize(
    ("condition", "words"),
    [
        ("verdict: pass", "'a' gives no verdict"),
        ("verdict: passs", "Did you mean 'pass'"),
        ("equals: ", "it has no value"),
        ("equals: [a]", "expected text"),
        ("equals: '{{ x }}'", "placeholder"),
        ("field: ok", "with 'equals'"),
        ("status: failed, equals: x", "no result to compare"),
    ],
)
def test_a_condition_that_cannot_hold_is_refused_with_its_line(project, condition, words):
    graph = f"nodes:\n- {{id: a, run: x}}\n- id: b\n  run: x\n  when: {{node: a, {condition}}}"
    with pytest.raises(InputError, match=rf"graph.yaml:5: .*{words}"):
        prepared(project, graph)


async def test_a_release_that_knows_only_status_cannot_read_the_newer_conditions(project):
    class Released(BaseModel):
        node: str

    graph = """
    nodes:
      - {id: a, run: echo}
      - {id: old, run: echo, when: {node: a}}
      - {id: new, run: echo, when: {node: a, equals: x}}
    """
    run = await finished(project, graph)
    records = map(json.loads, run.folder.events.read_text().splitlines())
    _, old, new = next(record["nodes"] for record in records if record["type"] == "nodes.added")
    assert Released(**old["when"]).node == "a"
    with pytest.raises(ValidationError):
        Released(**new["when"])
