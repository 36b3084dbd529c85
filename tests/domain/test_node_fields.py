"""A node's fields are declared once, on NodeSpec."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import flowboard
from flowboard.domain.graph.node_reader import parse_node
from flowboard.domain.graph.spec import NodeSpec
from flowboard.domain.validation import FieldError
from flowboard.worker.tools.supervision import TOOLS

NEW_FIELD = """\
    rivals: Annotated[
        int | None, Field(le=5), Authored(only_for=("agent",), synonyms=("tries",), supervisor="How many.")
    ] = None
"""
USE_NEW_FIELD = """
import json
from pathlib import Path
from flowboard.config.graphs.graph_file import load_graph
from flowboard.domain.errors import InputError
from flowboard.worker.tools.supervision import TOOLS

def load(fields):
    Path("g.yaml").write_text(f"nodes:\\n  - {{id: a, {fields}}}")
    try:
        return load_graph(Path("g.yaml"), {}, Path.cwd()).nodes[0].model_dump()["rivals"]
    except InputError as error:
        return str(error)

agent = "role: scout, task: Look"
cases = [f"{agent}, rivals: '3'", f"{agent}, rivals: 6", f"{agent}, tries: 3", "run: x, rivals: 3"]
schema = TOOLS[0].parameters["properties"]["nodes"]["items"]["properties"]["rivals"]
print(json.dumps([schema, *map(load, cases)]))
"""


def test_one_edit_adds_a_field_to_graph_files_and_to_the_supervisors_schema(tmp_path):
    shutil.copytree(Path(flowboard.__file__).parent, tmp_path / "flowboard")
    spec = tmp_path / "flowboard/domain/graph/spec.py"
    neighbour = '    kind: Kind = "work"\n'
    spec.write_text(spec.read_text().replace(neighbour, neighbour + NEW_FIELD))
    environment = os.environ | {"PYTHONPATH": str(tmp_path)}
    output = subprocess.check_output([sys.executable, "-c", USE_NEW_FIELD], cwd=tmp_path, env=environment)
    assert json.loads(output) == [
        {"type": "number", "description": "How many."},
        3,
        "g.yaml:2: node 'a': rivals: should be less than or equal to 5, not '6'.",
        "g.yaml:2: node 'a': tries: there is no such field. Did you mean 'rivals'?",
        "g.yaml:2: node 'a': rivals: this is for agents, not a node with 'run'. Remove it.",
    ]


def test_the_executor_is_stored_and_cannot_be_written():
    assert parse_node({"id": "a", "run": "true"}).model_dump()["executor"] == "command"
    with pytest.raises(FieldError, match="executor: there is no such field"):
        parse_node({"id": "a", "run": "true", "executor": "agent"})


def test_a_stored_node_gets_neither_the_parsers_checks_nor_its_shorthands():
    stored = {"id": "a b", "run": " ", "model": "p/m", "needs": [" x", " x"], "output_schema": {"a": 1}}
    spec = NodeSpec.model_validate_json(json.dumps(stored))
    assert spec.model_dump(mode="json", include=set(stored)) == stored
    with pytest.raises(ValueError, match="needs"):
        NodeSpec.model_validate({"id": "a", "run": "true", "needs": "x, y"})


def keywords(schema):
    inner = [*schema.get("properties", {}).values(), *filter(None, [schema.get("items")])]
    return set(schema).union(*map(keywords, inner))


def test_the_supervisors_schema_is_small_and_uses_only_what_every_provider_accepts():
    schema = TOOLS[0].parameters
    node = schema["properties"]["nodes"]["items"]
    assert keywords(schema) == {"type", "required", "properties", "items", "description"}
    assert node["required"] == ["id"]
    assert not {"executor", "step", "kind", "attempts"} & set(node["properties"])
    assert len(json.dumps(schema)) < 2800
