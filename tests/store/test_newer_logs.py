"""Logs that a later release wrote: new fields are ignored, and new values ask for an upgrade."""

import json
from typing import get_args

import pytest

from flowboard.domain.errors import InputError
from flowboard.domain.events import NodeStatus, RunStatus
from flowboard.domain.graph.spec import Check, Item, ItemsFrom
from flowboard.store.log import LogFollower
from flowboard.store.runs import find_run, read_events, read_state
from tests.support.boards import at_board, at_replay
from tests.support.runs import cli, write_graph
from tests.support.story import audit

GRAPH = """
goal: Later
nodes:
  - {id: list, run: "echo '[1]'", output_schema: {type: array}}
  - {id: given, for_each: [x], run: "true", limits: {minutes: 1}}
  - {id: found, for_each: "{{ nodes.list.output }}", run: "true", accept: {run: "true"}}
  - {id: last, needs: [given, found], run: echo done, accept: human}
"""
# Their keys are data, not fields.
MAPPINGS = {"inputs", "output", "output_schema", "research", "unavailable", "mcp", "compat", "sampling"}
MAPPINGS |= {"model_aliases"}
MAPPINGS_OF_OBJECTS = {"roles", "models", "routing", "skills", "graphs"}
NEW_VALUES = {
    "node.paused": {"type": "node.paused", "node": "last"},
    "sleeping": {"type": "run.moved", "to": "sleeping"},
    "outage": {"type": "run.moved", "to": "paused", "cause": "outage"},
    "parked": {"type": "node.moved", "node": "last", "to": "parked"},
    "lost": {"type": "attempt.finished", "node": "last", "failure": {"kind": "lost", "message": ""}},
    "remote": {"type": "nodes.added", "nodes": [{"id": "z", "executor": "remote"}]},
    "vote": {"type": "nodes.added", "nodes": [{"id": "z", "run": "true", "accept": "vote"}]},
    "jury": {"type": "nodes.added", "nodes": [{"id": "z", "run": "true", "accept": {"jury": 3}}]},
}
DAMAGE = [
    {"node": "last", "to": "ready"},
    {"type": 7},
    {"type": "node.mo\x00ved"},
    {"type": "node.moved", "to": "ready"},
    {"type": "node.moved", "nide": "last", "to": "ready"},
    {"type": "node.moved", "node": "last", "to": 3},
    {"type": "node.moved", "node": "last", "to": ""},
    {"type": "nodes.added", "nodes": [{"id": "z", "run": "true", "accept": {"run": 5}}]},
]


@pytest.fixture
def folder(project):
    """A run that waits for a verdict on `last`."""
    write_graph(project, GRAPH)
    cli("run", "graph.yaml", "--id", "r")
    folder = find_run(project, "r")
    assert read_state(folder).nodes["last"].status == "completed"
    return folder


def with_new_fields(value, name=""):
    if isinstance(value, list):
        return [with_new_fields(each) for each in value]
    if not isinstance(value, dict) or name in MAPPINGS:
        return value
    if name in MAPPINGS_OF_OBJECTS:
        return {key: with_new_fields(each) for key, each in value.items()}
    return {key: with_new_fields(each, key) for key, each in value.items()} | {"later": {"a": [1]}}


def add_new_fields(folder):
    records = [with_new_fields(json.loads(line)) for line in folder.events.read_bytes().splitlines()]
    folder.events.write_text("".join(json.dumps(record) + "\n" for record in records))


def append(folder, record):
    seq = folder.events.read_bytes().count(b"\n") + 1
    with folder.events.open("a") as log:
        log.write(json.dumps({"seq": seq, "at": 2e9, **record}) + "\n")
    return seq


def test_new_fields_at_every_depth_change_no_event(folder):
    before = read_events(folder)
    add_new_fields(folder)
    assert read_events(folder) == before
    nodes = read_state(folder).nodes
    assert nodes["given"].spec.for_each == (Item(id="x", value="x"),)
    assert nodes["found"].spec.for_each == ItemsFrom(node="list")
    assert nodes["found"].spec.accept == Check(run="true")


def test_commands_work_on_a_log_with_new_fields_and_keep_every_byte(folder):
    add_new_fields(folder)
    written = folder.events.read_bytes()
    assert json.loads(cli("status", "r", "--json").stdout)["nodes"]["last"]["status"] == "completed"
    assert "paused" in cli("runs").stdout
    assert "Later" in cli("export", "r", "--format", "json").stdout
    assert cli("accept", "r", "last").exit_code == 0
    cli("resume", "r")
    assert read_state(folder).status == "completed"
    assert folder.events.read_bytes().startswith(written)
    assert not list(folder.path.glob("*.torn-*"))


def test_a_graph_file_with_an_unknown_field_is_still_refused(project):
    write_graph(project, "{goal: g, nodes: [{id: a, run: 'true', limits: {later: 1}}]}")
    refused = cli("run", "graph.yaml")
    assert refused.exit_code == 2 and "later" in refused.stderr


@pytest.mark.parametrize("value", NEW_VALUES)
def test_a_new_value_asks_for_an_upgrade_and_leaves_the_log_alone(folder, value):
    line = append(folder, NEW_VALUES[value])
    written = folder.events.read_bytes()
    for command in (["status"], ["export", "--format", "json"], ["resume"], ["stop"], ["accept", "last"]):
        printed = cli(command[0], "r", *command[1:])
        assert printed.exit_code == 2
        assert f"events.jsonl:{line}: a newer flowboard wrote this run. Upgrade" in printed.stderr
        assert f"'{value}'" in printed.stderr and "cut it" not in printed.stderr
    assert "a newer flowboard" in cli("runs").stdout
    assert folder.events.read_bytes() == written


@pytest.mark.parametrize("record", DAMAGE)
def test_damage_is_still_called_damage(folder, record):
    line = append(folder, record)
    printed = cli("status", "r")
    assert printed.exit_code == 2
    assert f"events.jsonl:{line}: this line is damaged" in printed.stderr


@pytest.mark.parametrize(
    ("record", "message"),
    [
        (NEW_VALUES["node.paused"], "newer flowboard"),
        ({"type": "node.moved", "node": "nobody", "to": "ready"}, "does not follow"),
    ],
)
def test_a_follower_never_skips_a_line_that_it_cannot_apply(project, record, message):
    folder = audit(project).save()
    line = append(folder, record)
    append(folder, {"type": "run.moved", "to": "stopped"})
    follower = LogFollower(folder.events)
    for _ in range(2):
        with pytest.raises(InputError, match=f":{line}: .*{message}"):
            follower.catch_up()
        assert follower.state.seq == line - 1


@pytest.mark.parametrize("opened", [at_replay, at_board])
async def test_a_board_shows_the_events_that_it_knows_and_asks_for_an_upgrade(project, opened):
    folder = audit(project).save()
    add_new_fields(folder)
    append(folder, NEW_VALUES["node.paused"])
    async with opened(project, folder, size=(240, 36)) as seat:
        await seat.press("end")
        await seat.shows("check.errors", "a newer flowboard wrote this run", without=["cut it"])


def test_a_new_status_needs_a_new_manifest_version(folder):
    """An older release shows a manifest of its own version without reading the log."""
    version = json.loads(folder.manifest.read_bytes())["made_from"]["version"]
    assert (version, len(get_args(RunStatus)), len(get_args(NodeStatus))) == (3, 5, 13)


def test_a_manifest_of_a_later_version_is_not_shown(folder):
    append(folder, NEW_VALUES["parked"])
    manifest, log = json.loads(folder.manifest.read_bytes()), folder.events.stat()
    manifest["made_from"] = {"version": 99, "size": log.st_size, "modified": log.st_mtime_ns}
    manifest["nodes"]["last"]["status"] = "parked"
    folder.manifest.write_text(json.dumps(manifest))
    assert "a newer flowboard" in cli("status", "r").stderr
