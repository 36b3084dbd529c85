"""What is refused before anything runs, and what a dry run shows."""

import pytest

from flowboard.config.paths import agent_folder
from tests.support.model_server import ModelServer, say
from tests.support.runs import cli, write_graph

GREET = 'inputs: {name: null, mark: "!"}\nnodes:\n  - {id: say, run: "echo {{ name }}{{ mark }}"}\n'
ONE = '[{id: a, run: "true"}]'


def refused(project, text, **files):
    for name, content in {"greet": GREET, **files}.items():
        write_graph(project, content, f"{name}.yaml")
    write_graph(project, text)
    printed = cli("run", "graph.yaml", "--headless")
    assert printed.exit_code == 2, printed.output
    assert not (project / ".pi" / "agents-flow").exists()
    return printed.stderr


@pytest.mark.parametrize(
    ("node", "line", "words"),
    [
        ("use: greet", 3, "no default for name"),
        ("use: greet\n    with: {nmae: x}", 4, "no input 'nmae'. Did you mean 'name'?"),
        ("use: greet\n    with: {name: '{{ who }}'}", 4, "'who' is unknown"),
        ("use: greet\n    with: {name: '{{ nodes.b.output }}'}", 4, "must name a node that is in `needs`"),
        ("use: greet\n    with:\n      name: bug #12", 5, "Put the text in quotes"),
        ("use: greet\n    with: {name: x}\n    for_each: [a, b]", 5, "every item would do the same work"),
        ("use: greet\n    with: {name: '{{ item.n }}'}\n    for_each: [{n: 1}, {m: 2}]", 4, "item 2"),
        ("use: greet\n    with: {name: x}\n    accept: human", 5, "Put it on a node inside"),
        ("use: greet\n    with: {name: x}\n    deliver: sya", 5, "Did you mean 'say'?"),
        ("use: gret", 3, "no saved graph 'gret'"),
        ("use: missing/file.yaml", 3, "there is no file"),
        ("use: graph.yaml", 3, "cannot use itself: graph.yaml → graph.yaml"),
        (f"use: greet\n    nodes: {ONE}", 4, "not both"),
        ("nodes: []", 3, "at least one node"),
        ("run: 'true'\n    repeat: {until: {node: x}, max: 2}", 4, "'use' or 'nodes'"),
        (f"repeat: {{until: {{node: a}}}}\n    nodes: {ONE}", 3, "a loop needs `max`"),
        (f"repeat: {{until: {{node: a}}, max: 101}}\n    nodes: {ONE}", 3, "less than or equal to 100"),
        (f"repeat: {{until: {{node: b}}, max: 2}}\n    nodes: {ONE}", 3, "not one of its nodes"),
        (f"repeat: {{until: {{node: a, verdict: pass}}, max: 2}}\n    nodes: {ONE}", 3, "verdict"),
        (
            "repeat: {until: {node: a, equals: shipp}, max: 2}\n"
            "    nodes: [{id: a, ask: Go, options: [ship]}]",
            3,
            "Did you mean 'ship'?",
        ),
        (
            "repeat: {until: {node: a}, max: 2}\n    nodes:\n"
            "      - {id: a, run: 'echo {{ previous.a.otuput }}'}",
            5,
            "Did you mean 'a.output'?",
        ),
        ("nodes:\n      - {id: a, run: 'echo {{ previous.a.output }}'}", 4, "belongs inside a `repeat`"),
        ("nodes:\n      - id: a\n        run: 'true'\n        needs: [b]", 6, "in the `needs` of 'x'"),
        ("nodes:\n      - id: a\n        rnu: 'true'", 5, "node 'x.a': rnu"),
        (
            "nodes:\n      - {id: a, run: 'true', needs: c}\n      - {id: c, run: 'true', needs: a}",
            None,
            "cycle",
        ),
        (f"nodes: {ONE}\n  - {{id: X.b, run: 'true'}}", 4, "kept for the nodes inside"),
    ],
)
def test_a_mistake_is_refused_with_its_line(project, node, line, words):
    error = refused(project, f"nodes:\n  - id: x\n    {node}\n  - {{id: b, run: 'true'}}\n")
    assert words in error
    assert f"graph.yaml:{line or ''}" in error


def test_a_mistake_in_a_used_file_names_that_file(project):
    graph = "nodes: [{id: x, use: inner}]"
    error = refused(project, graph, inner="nodes:\n  - id: a\n    role: nobody\n    task: Go.\n")
    assert "inner.yaml:3" in error and "'x.a'" in error
    error = refused(project, graph, inner="nodes:\n  - id: a\n    rnu: x\n")
    assert "graph.yaml:1" in error and "inner.yaml:3" in error


def test_a_used_graph_cannot_name_what_is_around_it(project):
    graph = "inputs: {secret: x}\nnodes: [{id: b, run: 'true'}, {id: x, use: inner, needs: [b]}]"
    assert "'secret' is unknown" in refused(
        project, graph, inner="nodes: [{id: a, run: 'echo {{ secret }}'}]"
    )
    assert "'b'" in refused(project, graph, inner="nodes: [{id: a, run: 'true', needs: [b]}]")


def test_graphs_that_use_each_other_are_refused(project):
    files = {"one": "nodes: [{id: a, use: two}]", "two": "nodes: [{id: a, use: one}]"}
    assert "one.yaml → two.yaml → one.yaml" in refused(project, "nodes: [{id: x, use: one}]", **files)


def chain(depth, times=1):
    files = {f"g{depth}": f"nodes: {ONE}"}
    for level in range(1, depth):
        uses = ", ".join(f"{{id: n{number}, use: g{level + 1}}}" for number in range(times))
        files[f"g{level}"] = f"nodes: [{uses}]"
    return files


def test_nesting_has_a_stated_depth(project):
    assert "nested 8 deep" in refused(project, "nodes: [{id: x, use: g1}]", **chain(9))
    write_graph(project, f"nodes: {ONE}", "g8.yaml")
    assert cli("run", "graph.yaml", "--headless").exit_code == 0


def test_graphs_that_multiply_are_refused_without_being_read_out(project, monkeypatch):
    monkeypatch.setattr("flowboard.config.graphs.graph_nodes.MAX_NODES", 200)
    assert "the used graphs hold over" in refused(project, "nodes: [{id: x, use: g1}]", **chain(8, times=30))


def test_a_name_is_looked_for_beside_the_file_and_then_among_the_saved_graphs(project):
    saved = agent_folder() / "graphs"
    saved.mkdir(parents=True)
    write_graph(saved, "nodes: [{id: a, run: echo saved}]", "step.yaml")
    write_graph(project, "nodes: [{id: x, use: step}]")
    assert "saved" in cli("run", "graph.yaml", "--headless").stdout
    (project / "step.yaml").write_bytes("\ufeffnodes:\r\n  - {id: a, run: echo beside}\r\n".encode())
    assert "beside" in cli("run", "graph.yaml", "--headless").stdout


def test_what_a_used_graph_requires_is_required_and_its_budget_is_said_to_be_ignored(project):
    inner = f"requires: [write]\nbudget: {{cost: 1}}\nnodes: {ONE}"
    assert "--allow write" in refused(project, "nodes: [{id: x, use: inner}]", inner=inner)
    assert "`budget` has no effect" in cli("run", "graph.yaml", "--dry-run", "--allow", "write").output


def test_a_dry_run_warns_of_a_batch_that_needs_a_batch_and_shows_the_members_of_the_new_shape(project):
    steps = (
        "{id: draft, role: writer, task: Draft%s}, {id: check, role: reviewer, needs: [draft], task: Check%s}"
    )
    with ModelServer(lambda request: say("no")) as server:
        server.configure(project)
        write_graph(project, f"nodes: [{steps % ((', for_each: [a, b]',) * 2)}]")
        old = cli("run", "graph.yaml", "--dry-run").stdout
        write_graph(project, f"nodes: [{{id: each, for_each: [a, b], nodes: [{steps % ('', '')}]}}]")
        new = cli("run", "graph.yaml", "--dry-run").stdout
    assert "Each item of 'check' waits for every item of 'draft'" in old
    assert "- {id: check, needs: [draft], role: reviewer" in old
    assert "Each item" not in new
    assert "each.check (reviewer)" in new and "graph-test/m" in new
