"""`flowboard export --format graph`."""

import asyncio

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from flowboard.config.graphs.graph_file import load_graph
from flowboard.config.parsing.yaml_text import parse_yaml
from flowboard.domain import events as ev
from flowboard.domain.errors import InputError
from flowboard.domain.graph.node_reader import parse_node
from flowboard.domain.rules.contracts import tools_for
from flowboard.domain.settings import RunRequest
from flowboard.views.export.graph import as_graph
from flowboard.views.export.graph_yaml import as_yaml
from flowboard.views.words import safe_text
from tests.support.model_server import ModelServer, say
from tests.support.runs import cli, finished, prepared, swarm, write_graph
from tests.support.supervisors import agent, is_supervisor, leading


@pytest.fixture
def model(project):
    with ModelServer(lambda request: say("Done.")) as server:
        server.configure(project)
        yield server


def planned(project, *batches, **settings):
    run = prepared(project, swarm("Fix {{ it }}"), **settings)
    for nodes in batches:
        specs = tuple(parse_node(each, accept="supervisor") for each in nodes)
        run.record(ev.NodesAdded(nodes=specs, by="supervisor"))
    return run


def read_back(project, state):
    return load_graph(write_graph(project, as_graph(state), "out.yaml"), {}, project)


def test_what_a_supervisor_planned_runs_again_with_the_same_tasks(project, model):
    task = "Explain \\{{ name }} and {{.Id}}: #1\nthen stop."
    model.script = leading(
        [agent("a", task=task), agent("b", needs=["a"])], "b", lambda request: say("Done.")
    )

    def tasks():
        prompts = [each.prompt for each in model.requests if not is_supervisor(each)]
        model.requests.clear()
        return prompts

    run = asyncio.run(finished(project, swarm("Explain it")))
    first = tasks()
    assert "Explain {{ name }} and {{.Id}}: #1\nthen stop." in first[0]
    assert cli("export", run.state.id, "-o", ".pi/graphs/again.yaml").exit_code == 0
    assert cli("run", "again").stdout == "Done.\n"
    assert tasks() == first


def test_replaced_and_cancelled_nodes_are_left_out(project, model):
    first = [agent("old"), agent("next", needs=["old"]), agent("idea"), agent("rows", for_each=["007", 7])]
    run = planned(project, first)
    run.record(ev.NodeExpanded(node="rows", items=run.state.nodes["rows"].spec.for_each))
    more = (parse_node(agent("new", replaces="old")), parse_node(agent("sum", needs=["rows.007"])))
    run.record(ev.NodesAdded(nodes=more, by="supervisor"))
    run.record(ev.NodeStatusChanged(node="idea", to="cancelled", by="supervisor"))
    graph = read_back(project, run.state)
    assert graph.goal == "Fix {{ it }}"
    needs = {spec.id: spec.needs for spec in graph.nodes}
    assert needs == {"next": ("new",), "rows": (), "new": (), "sum": ("rows",)}
    assert [item.value for item in graph.nodes[1].for_each] == ["007", 7]
    assert prepared(project, RunRequest(mode="graph", graph=graph)).state.nodes.keys() == needs.keys()


def test_a_models_commands_are_flagged_and_its_nodes_gain_no_tool_and_lose_no_check(project, model):
    (project / ".pi/agents").mkdir(parents=True, exist_ok=True)
    (project / ".pi/agents/surfer.md").write_text(
        "---\nname: surfer\ndescription: d\ntools: fetch_content, bash\n---\nGo."
    )
    nodes = [
        {"id": "tests", "run": "make test"},
        agent("fix", role="worker", accept={"run": "pytest | tail"}),
        agent("surf", role="surfer", tools=["fetch_content", "bash"]),
    ]
    state = planned(project, nodes, allow=("write", "shell")).state
    header = " ".join(as_graph(state).partition("\ngoal:")[0].split("\n# "))
    assert "a model wrote the commands of tests, fix" in header
    assert "they run with your rights" in header
    request = RunRequest(mode="graph", graph=read_back(project, state))
    with pytest.raises(InputError, match="needs --allow write,shell"):
        prepared(project, request)
    again = prepared(project, request, allow=("write", "shell")).state
    assert again.nodes["fix"].spec.check_command == "set -o pipefail; pytest | tail"
    assert "bash" not in tools_for(again, again.nodes["surf"])


def test_a_graph_files_run_exports_to_the_same_nodes_and_replaces_no_file_of_yours(project):
    text = """
    goal: "{{ title }}"
    inputs: {title: "About {{ title }}", n: "3.10"}
    nodes:
      - {id: a, run: "echo '[1]'", output_schema: {type: array}, limits: {minutes: 1}, attempts: 2}
      - {id: b, for_each: a.output, run: "echo {{ item }} {{ n }}"}
      - {id: go, ask: Well, options: ["true", "no"], needs: b}
      - {id: c, run: "true", when: {node: go, equals: true}, accept: {run: "true", then: human}}
    """
    path = write_graph(project, text)
    assert cli("run", path).exit_code == 3
    for _ in range(2):
        assert cli("export", "-o", "out.yaml").exit_code == 0
    before, after = (load_graph(each, {}, project) for each in (path, project / "out.yaml"))
    assert (after.goal, after.nodes) == ("About {{ title }}", before.nodes)
    assert "not an export" in cli("export", "-o", path).stderr
    assert "YAML" in cli("export", "-f", "graph", "-o", "out.json").stderr


def test_a_used_file_is_written_into_the_export_which_then_gives_the_same_result(project):
    part = """
    inputs: {rows: , mark: "{{ as is }}"}
    deliver: say
    nodes: [{id: say, for_each: "{{ rows }}", run: "echo {{ item }} {{ mark }}"}, {id: more, run: echo}]
    """
    whole = """
    nodes:
      - {id: list, run: "echo '[1, 2]'", output_schema: {type: array}}
      - id: loop
        needs: list
        repeat: {until: {node: part}, max: 2}
        nodes: [{id: part, use: part.yaml, with: {rows: "{{ nodes.list.output }}"}}]
    """
    used = write_graph(project, part, "part.yaml")
    first = cli("run", write_graph(project, whole))
    assert "2 {{ as is }}" in first.stdout
    assert cli("export", "-o", "out.yaml").exit_code == 0
    used.unlink()
    assert cli("run", "out.yaml").stdout == first.stdout


def test_candidates_and_their_judge_are_not_nodes_of_the_file(project, model):
    node = "id: a, role: scout, task: Look, best_of: [{model: graph-test/m}, {}], accept: {review: reviewer}"
    path = write_graph(project, f"nodes: [{{{node}}}]")
    run = asyncio.run(finished(project, RunRequest(mode="graph", graph=load_graph(path, {}, project))))
    assert len(run.state.nodes) > 3
    assert read_back(project, run.state).nodes == load_graph(path, {}, project).nodes


@given(st.text(st.sampled_from(" \n\t\r#:-'\"\\{}[]|>*&!%`~0.1e_nul\x1b\x85\u2028\u202e\xa0\ufeff中😀")))
@example("null")
@example("a\n  b \n")
@example("1_0")
@example("```\nx\n```")
def test_any_text_reads_back_as_it_was(text):
    data = {"task": text, "items": [text, {"cell": text}]}
    assert parse_yaml(safe_text(as_yaml(data)), "f").data == data
