import json

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from flowboard.config.graphs.graph_file import graph_inputs, load_graph
from flowboard.domain.errors import InputError
from flowboard.domain.graph.spec import Check, ItemsFrom, Limits, NodeSpec, When

GRAPH = """\
goal: Audit {{ target }}
concurrency: 2
budget: {cost: 0.50, tokens: 2e6}
inputs: {target: src}
deliver: report
nodes:
  - id: scan
    role: scout
    task: |
      List {{ target }}.
      Be brief.
  - id: report
    run: cat notes
    needs: [scan]
"""


@pytest.fixture
def load(project):
    def load(text, name="graph.yaml", **inputs):
        (project / name).write_bytes(text.encode())
        return load_graph(project / name, inputs, project)

    return load


def test_a_graph_keeps_its_settings_inputs_and_lines(load):
    graph = load(GRAPH, target="lib")
    assert (graph.goal, graph.inputs, graph.deliver) == ("Audit lib", {"target": "lib"}, "report")
    assert graph.settings.model_dump(exclude_unset=True) == {
        "concurrency": 2,
        "budget": {"cost": 0.5, "tokens": 2_000_000},
    }
    assert graph.nodes[0].task == "List {{ target }}.\nBe brief.\n"
    assert (graph.lines["scan"], graph.lines["report/needs"], graph.lines["/deliver"]) == (7, 14, 5)


def test_a_file_saved_on_windows_is_the_same_graph(load):
    assert load("\ufeff" + GRAPH.replace("\n", "\r\n")) == load(GRAPH)


def test_json_is_a_graph_too(load):
    data = {"goal": "😀", "nodes": [{"id": "a", "run": "true"}, {"id": "b", "run": "true", "needs": "a"}]}
    graph = load(json.dumps(data, indent="\t"), "graph.JSON")
    assert (graph.goal, graph.nodes[1].needs, graph.lines["b/needs"]) == ("😀", ("a",), 11)


def test_shorthands(load):
    graph = load("""
x-shared: &shared {role: scout, task: Look.}
nodes:
  - {id: 007, run: true}
  - {id: 1.10, run: x, needs: 007, for_each: [3.10, 3.9], when: {node: 007, status: Failed}}
  - {<<: *shared, id: 检查, thinking: off, tools: "read, grep,", needs: "007，1.10", accept: Human}
  - {<<: *shared, id: जाँच, thinking: false, tools: [], accept: {run: true, then: human}, limits: {turns: 3}}
  - {<<: *shared, id: s, output_schema: {type: number, minimum: 0.50}}
""")
    first, second, third, fourth, fifth = graph.nodes
    assert graph.goal == "graph"
    assert first == NodeSpec(id="007", run="true")
    assert (second.id, second.needs, second.when) == ("1.10", ("007",), When(node="007", status=("failed",)))
    assert [item.id for item in second.for_each] == ["3.10", "3.9"]
    assert (third.thinking, third.tools, third.needs) == ("off", ("read", "grep"), ("007", "1.10"))
    assert (fourth.thinking, fourth.tools, fourth.limits) == ("off", (), Limits(turns=3))
    assert (third.accept, fourth.accept) == ("human", Check(run="true", then="human"))
    assert fifth.output_schema["minimum"] == 0.5


@pytest.mark.parametrize(
    ("rest", "words"),
    [
        ("neds: [a]", "Did you mean 'needs'?"),
        ("depends_on: [a]", "Did you mean 'needs'?"),
        ("run: x", "not both"),
        ("accept: humen", "Did you mean 'human'?"),
        ("accept: {rn: x}", "Did you mean 'run'?"),
        ("thinking: hgih", "Did you mean 'high'?"),
        ("kind: reserch", "Did you mean 'research'?"),
        ("when: a", "{node: tests, status: failed}"),
        ("when: {node: a, status: faild}", "Did you mean 'failed'?"),
        ("when: {node: a, findings: some}", "boolean"),
        ("attempts: 0", "greater than or equal to 1"),
        ("attempts: true", "plain number"),
        ("attempts: 1.5", "integer"),
        ("limits: {turn: 3}", "Did you mean 'turns'?"),
        ("limits: {minutes: 5m}", "plain number"),
        ("limits: {minutes: inf}", "finite"),
        ("tools:", "write [] for no tools"),
        ("label: [x]", "put it in quotes"),
        ("label: Bug #12", "as a comment"),
        ("output_schema: {type: text}", "not valid JSON Schema"),
        ("output_schema: {$ref: other.json}", "inside the schema"),
        ("output_schema: {$ref: '#/$defs/gone'}", "points at nothing"),
        ("output_schema: {name: string, age: integer}", "properties"),
        ("for_each: scn.output", "Did you mean 'scan'?"),
        ("for_each: '{{ rows }}'", "no input 'rows'"),
        ("for_each: {node: scan, pth: output}", "Did you mean 'path'?"),
    ],
)
def test_an_error_in_a_node_is_refused_with_its_line(load, rest, words):
    with pytest.raises(InputError) as refusal:
        load(f"nodes:\n  - id: scan\n    role: scout\n    task: Look.\n    {rest}\n")
    assert refusal.value.line == 5
    assert refusal.value.message.startswith("node 'scan': ")
    assert words in refusal.value.message
    assert "\n" not in refusal.value.message


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("", "a graph is a map"),
        ("goal: x", "at least one node"),
        ("node: []", "Did you mean 'nodes'?"),
        ("nodes: {a: {run: x}}", "'- id: NAME'"),
        ("nodes: [echo]", "node 1: a node is a map"),
        ("nodes: [{run: x}]", "id: this field is required"),
        ("nodes: [{id: a}]", "say who does it"),
        ("nodes: [{id: a, role: scout}]", "needs a 'task'"),
        ("nodes: [{id: a, run: ' '}]", "command is empty"),
        ("nodes: [{id: a, run: x, model: p/m}]", "for agents"),
        ("nodes: [{id: ../a b, run: x}]", "Try 'a-b'"),
        ("nodes: [{id: .., run: x}]", "is not valid"),
        (f"nodes: [{{id: {'长' * 41}, run: x}}]", "120 bytes"),
        ("allow: [shell]\nnodes: [{id: a, run: x}]", "cannot grant itself"),
        ("concurrency: 0\nnodes: [{id: a, run: x}]", "concurrency: should be greater"),
        ("budget: 5\nnodes: [{id: a, run: x}]", "any of cost, tokens, minutes"),
        ("inputs: {item: 1}\nnodes: [{id: a, run: x}]", "meaning of its own"),
        ("inputs: [target]\nnodes: [{id: a, run: x, for_each: '{{ target }}'}]", "--input target=VALUE"),
    ],
)
def test_an_error_in_the_graph_is_refused(load, text, words):
    with pytest.raises(InputError) as refusal:
        load(text)
    assert words in refusal.value.message


def test_all_errors_are_reported_at_once_in_order(load):
    text = GRAPH.replace("needs:", "nedds:").replace("2\n", "none\n").replace("scout", "[scout]")
    with pytest.raises(InputError) as refusal:
        load(text, tagret="lib")
    assert [line.split(":")[1] for line in str(refusal.value).splitlines()] == ["2", "4", "8", "14"]
    assert "Did you mean 'target'?" in str(refusal.value)


def test_an_input_that_for_each_names_may_hold_a_json_list_or_a_glob(load, project):
    text = "inputs: [rows]\nnodes: [{id: n, run: x, for_each: '{{ rows }}'}]"
    (project / "1.md").touch()
    for rows, ids in {'[{"id": "a"}]': ["a"], "[1, 2]": ["1", "2"], "[0-9].md": ["1.md"]}.items():
        assert [item.id for item in load(text, rows=rows).nodes[0].for_each] == ids


def test_an_input_whose_default_is_a_list_takes_a_list(load, project):
    text = "inputs: {names: [a], must: }\nnodes: [{id: n, run: x, for_each: '{{ names }}'}]"
    for given_names in ("x, y", '["x", "y"]'):
        assert [item.value for item in load(text, names=given_names, must="").nodes[0].for_each] == ["x", "y"]
    assert graph_inputs(project / "graph.yaml") == {"names": ["a"], "must": None}


@pytest.mark.parametrize(
    ("source", "path"),
    [
        ("scan.v2", "output"),
        ("scan.v2.output.files", "output.files"),
        ("scan.v2.findings", "findings"),
        ("'{{ nodes.scan.v2.output }}'", "output"),
        ("{node: scan.v2, path: output.files}", "output.files"),
    ],
)
def test_for_each_over_another_node(load, source, path):
    graph = load(f"nodes: [{{id: each, run: x, for_each: {source}}}, {{id: scan.v2, run: x}}]")
    assert graph.nodes[0].for_each == ItemsFrom(node="scan.v2", path=path)


def test_ten_thousand_nodes_load(load):
    graph = load("nodes:\n" + "".join(f"- {{id: n{n}, run: x, needs: n{n - 1}}}\n" for n in range(10_000)))
    assert (len(graph.nodes), graph.lines["n9999/needs"]) == (10_000, 10_001)


KEYS = st.sampled_from([*NodeSpec.model_fields, "node", "status", "type", "turns", "$ref", ""])
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.text(max_size=6) | st.sampled_from(["a", "~x", "{{ a }}"]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner, max_size=3),
    max_leaves=5,
)


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=150)
@given(st.dictionaries(KEYS, VALUES, max_size=2))
def test_any_node_is_loaded_or_refused_with_a_line(load, extra):
    try:
        graph = load(json.dumps({"nodes": [{"id": "a", "role": "r", "task": "t", **extra}]}), "graph.json")
    except InputError as refusal:
        assert refusal.line == 1
    else:
        assert NodeSpec.model_validate(graph.nodes[0].model_dump()) == graph.nodes[0]
