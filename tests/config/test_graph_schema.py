"""The schema of graph files agrees with their reader. New fields are tried here with no edit."""

import json
from functools import cache

import pytest
from jsonschema import Draft7Validator

from flowboard import bundled
from flowboard.config.graphs.graph_file import outline_graph
from flowboard.config.graphs.schema import EDITOR_LINE, SCHEMA_FILE, graph_schema
from flowboard.config.graphs.schema_help import HELP
from flowboard.config.parsing.yaml_text import load_yaml
from flowboard.domain.errors import InputError
from tests.support.runs import cli

SHIPPED = sorted([*bundled.EXAMPLES.glob("*.yaml"), *bundled.GRAPHS.glob("*.yaml")])
VALUES = [
    *(None, True, False, 0, 1, 3, 2.5, -1, 10**6, "3", "yes", "a", "a, b", "Human", "AUTO", "off", "pass"),
    *("failed, Skipped", "write", [], ["a"], [1], ["failed"], [{"model": "a/b"}, {"model": "c/d"}], {}),
    *(
        {"a": 1},
        {"node": "a"},
        {"run": "x"},
        {"type": "object"},
        {"minutes": 1},
        {"until": {"node": "a"}, "max": 2},
        [{"id": "b", "run": "x"}],
    ),
]
COMMAND, AGENT = {"run": "x"}, {"role": "worker", "task": "t"}
INLINE = {"nodes": [{"id": "a", **COMMAND}]}
# For each object of the schema: a valid graph that has one, with these fields on top.
PLACES = {
    "TopLevel": [lambda fields: {"nodes": [{"id": "n", **COMMAND}], **fields}],
    "NodeSpec": [
        lambda fields: node(AGENT | fields),
        lambda fields: node(COMMAND | fields),
        lambda fields: node({"ask": "q"} | fields),
        lambda fields: node(INLINE | fields),
    ],
    "When": [lambda fields: node(COMMAND | {"when": {"node": "a", "equals": "x", **fields}})],
    "Check": [lambda fields: node(AGENT | {"accept": {"run": "x", **fields}})],
    "Repeat": [lambda fields: node(INLINE | {"repeat": {"until": {"node": "a"}, "max": 2, **fields}})],
    "Variant": [lambda fields: node(AGENT | {"best_of": [fields, {}]})],
    "Limits": [lambda fields: node(AGENT | {"limits": fields})],
    "Budget": [lambda fields: node(COMMAND) | {"budget": fields}],
}


def node(fields):
    return {"nodes": [{"id": "n", **fields}]}


@cache
def validator():
    return Draft7Validator(graph_schema())


def objects():
    return {"TopLevel": validator().schema, **validator().schema["definitions"]}


def is_read(graph, project):
    (project / "g.json").write_text(json.dumps(graph))
    try:
        outline_graph(project / "g.json", project)
    except InputError:
        return False
    return True


def test_the_printed_schema_is_valid_and_is_the_one_beside_the_examples():
    printed = cli("schema").stdout
    Draft7Validator.check_schema(json.loads(printed))
    assert printed == (bundled.EXAMPLES / SCHEMA_FILE).read_text(), "Renew the file with: make schema"


def test_all_help_is_for_keys_that_exist():
    assert set(HELP) <= {f"{name}.{key}" for name, each in objects().items() for key in each["properties"]}


@pytest.mark.parametrize("path", SHIPPED, ids=lambda path: path.name)
def test_each_shipped_graph_names_the_schema_and_fits_both(path, project):
    text = path.read_text()
    assert text.startswith(EDITOR_LINE + "\n")
    validator().validate(load_yaml(text, path))
    assert outline_graph(path, project).description


@pytest.mark.parametrize("name", PLACES)
def test_the_schema_takes_all_that_the_reader_takes_and_refuses_something_for_every_key(name, project):
    """If a new field fails here, give it `Authored(written_as=...)`."""
    for key in objects()[name]["properties"]:
        for place in PLACES[name]:
            read = [graph for value in VALUES if is_read(graph := place({key: value}), project)]
            assert [graph for graph in read if not validator().is_valid(graph)] == []
            if len(read) > 1:  # more than null, so the key belongs to this kind of node
                break
        assert not all(map(validator().is_valid, (PLACES[name][0]({key: value}) for value in VALUES))), key


@pytest.mark.parametrize(
    "text",
    [
        "goal: g",
        "nodes: []",
        "nodes: {a: {run: x}}",
        "nodes: [a]",
        "nodes: [{run: x}]",
        "nodes: [{id: a}]",
        "nodes: [{id: a, run: }]",
        "nodes: [{id: a, role: worker}]",
        "nodes: [{id: a, run: x, role: worker, task: t}]",
        "nodes: [{id: a, run: x, depends_on: b}]",
        "nodes: [{id: a, run: x, executor: command}]",
        "nodes: [{id: a, run: x, model: a/b}]",
        "nodes: [{id: a, run: x, options: [a]}]",
        "nodes: [{id: a, ask: q, accept: human}]",
        "nodes: [{id: a, role: worker, task: t, tools: }]",
        "nodes: [{id: a, run: x, attempts: 21}]",
        "nodes: [{id: a, run: x, attempts: 1.5}]",
        "nodes: [{id: a, run: x, accept: maybe}]",
        "nodes: [{id: a, run: x, accept: {test: x}}]",
        "nodes: [{id: a, run: x, limits: {minutes: 0}}]",
        "nodes: [{id: a, run: x, when: b}]",
        "nodes: [{id: a, run: x, when: {status: failed}}]",
        "nodes: [{id: a, run: x, when: {node: b, status: red}}]",
        "nodes: [{id: a, run: x, when: {node: b, verdict: good}}]",
        "nodes: [{id: a, run: x, best_of: 2}]",
        "nodes: [{id: a, role: worker, task: t, best_of: [{modle: a/x}, {}]}]",
        "nodes: [{id: a, run: x, with: {b: 1}}]",
        "nodes: [{id: a, nodes: [{id: b, rnu: x}]}]",
        "nodes: [{id: a, nodes: [{id: b, run: x}], use: c}]",
        "nodes: [{id: a, nodes: [{id: b, run: x}], repeat: {until: {node: b}}}]",
        "{nodes: [{id: a, run: x}], allow: [write]}",
        "{nodes: [{id: a, run: x}], requires: [unsandboxed]}",
        "{nodes: [{id: a, run: x}], concurrency: 0}",
        "{nodes: [{id: a, run: x}], budget: {cost: free}}",
    ],
)
def test_both_refuse_a_bad_file(text, project):
    graph = load_yaml(text, "g")
    assert not is_read(graph, project)
    assert not validator().is_valid(graph)


def test_both_ignore_anchors_and_the_key_that_names_the_schema(project):
    graph = node(COMMAND) | {"$schema": SCHEMA_FILE, "x-shared": {"role": "worker"}}
    assert is_read(graph, project)
    assert validator().is_valid(graph)
