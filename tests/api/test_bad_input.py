"""Bad input raises InputError, and starts or changes nothing."""

import pickle
from datetime import date

import pytest
import typer

import flowboard
from flowboard.api import options
from flowboard.cli.parser import build_app

NODE = {"id": "a", "run": "touch ran", "accept": "human"}
GRAPH = {"nodes": [NODE]}
CIRCULAR = {"nodes": []}
CIRCULAR["nodes"].append(CIRCULAR)
ODD = [object(), b"x", -1, 10**400, float("nan"), [[]], {1: 2}, "\0", "\ud800", "x" * 5000, "~no-such-user/x"]


@pytest.mark.parametrize(
    ("graph", "complaint"),
    [
        ("missing.yaml", "missing.yaml: cannot read it"),
        (".", "cannot read it"),
        (7, "graph must be a path or a dict"),
        ([NODE], "graph must be a path or a dict"),
        ({}, "at least one node"),
        ({"nodes": [NODE], "allow": "write"}, "graph['allow']: "),
        ({"nodes": [NODE], "budget": {"cost": -1}}, "graph['budget']['cost']: "),
        ({"nodes": [NODE], "deliver": "b"}, "graph['deliver']: "),
        ({"nodes": [NODE, {"id": "b", "run": "x", "neeeds": "a"}]}, "graph['nodes'][1]['neeeds']: "),
        ({"nodes": [NODE, {"id": "b", "run": "x", "needs": "c"}]}, "graph['nodes'][1]['needs']: "),
        ({"nodes": [NODE, NODE]}, "duplicate id"),
        ({"nodes": [{"id": "b", "run": date.today()}]}, "graph['nodes'][0]['run'] must be a string"),
        ({"nodes": [NODE], 3: 4}, "each key of graph"),
        (CIRCULAR, "contains itself"),
    ],
)
def test_a_bad_graph_is_refused_with_the_path_of_its_key(project, graph, complaint):
    with pytest.raises(flowboard.InputError) as error:
        flowboard.run(graph)
    assert complaint in str(error.value) and "graph.json" not in str(error.value)
    assert list(project.iterdir()) == []


@pytest.mark.parametrize(
    ("given", "complaint"),
    [
        ({"max_cots": 1}, "Did you mean 'max_cost'?"),
        ({"max_cost": "2"}, "max_cost must be a number"),
        ({"max_cost": 0}, "above 0"),
        ({"max_tokens": 1.5}, "max_tokens must be an integer"),
        ({"concurrency": 513}, "from 1 to 512"),
        ({"concurrency": True}, "from 1 to 512"),
        ({"no_web": "no"}, "True or False"),
        ({"dry_run": "no"}, "True or False"),
        ({"allow": ["wirte"]}, "'write'"),
        ({"id": "../up"}, "cannot be a run id"),
        ({"inputs": ["a"]}, "inputs must be a dict"),
        ({"inputs": {"a": 1}}, "no input 'a'"),
        ({"sources": "nowhere"}, "no such file"),
        ({"project": "nowhere"}, "no such folder"),
    ],
)
def test_a_bad_argument_starts_nothing(project, given, complaint):
    with pytest.raises(flowboard.InputError) as error:
        flowboard.run(GRAPH, **given)
    assert complaint in str(error.value) and list(project.iterdir()) == []


def outcome(function, *arguments, **given):
    """Any other exception fails the test."""
    try:
        function(*arguments, **given)
    except flowboard.InputError:
        return "refused"
    return "taken"


@pytest.mark.parametrize("odd", ODD, ids=range(len(ODD)))
def test_no_odd_value_of_any_argument_raises_another_exception(project, odd):
    run = flowboard.run(GRAPH)
    found = [outcome(function, odd) for function in (flowboard.run, flowboard.review, flowboard.open_run)]
    found += [outcome(function, odd, dry_run=True) for function in (flowboard.swarm, flowboard.research)]
    for name in (*options.RunOptions.__annotations__, "project"):
        found.append(outcome(flowboard.run, GRAPH, dry_run=True, **{name: odd}))
    for name in ("at", "redo", "task"):
        found.append(outcome(run.fork, dry_run=True, **{name: odd}))
    for method in (run.accept, run.reject, run.retry, run.cancel, run.undo, run.revise, run.add, run.export):
        assert outcome(method, odd) == "refused"
    for method in (run.answer, run.steer, run.decide, run.waive):
        assert outcome(method, "a", odd) == outcome(method, odd, "text") == "refused"
    assert outcome(run.accept, "a", keep=odd) == outcome(run.approve, drop=odd) == "refused"
    assert outcome(run.complete, odd) == outcome(run.resume, max_cost=odd) == "refused"
    assert "refused" in found and run.nodes["a"].status == "completed"


def test_duplicate_and_unknown_names_are_input_errors(project):
    with pytest.raises(flowboard.InputError, match="no runs"):
        flowboard.open_run()
    run = flowboard.run(GRAPH, id="first")
    with pytest.raises(flowboard.InputError, match="exists"):
        flowboard.run(GRAPH, id="first")
    with pytest.raises(flowboard.InputError, match="Did you mean 'first'"):
        flowboard.open_run("frist")
    with pytest.raises(flowboard.InputError, match=r"^There is no node 'A'. Did you mean 'a'"):
        run.nodes["A"]
    assert run.nodes.get("A") is None and "A" not in run.nodes


def test_a_refusal_carries_its_data_also_between_processes(project):
    run = flowboard.run(GRAPH)
    run.accept("a")
    with pytest.raises(flowboard.RefusedError) as refused:
        run.retry("a")
    error = pickle.loads(pickle.dumps(refused.value))
    assert (error.code, error.action.method) == (refused.value.code, "follow_up") and error.code != "other"


@pytest.mark.parametrize(
    ("command", "kind"),
    [
        ("run", options.RunOptions),
        ("swarm", options.SwarmOptions),
        ("research", options.ResearchOptions),
        ("review", options.ReviewOptions),
        ("fork", options.ForkOptions),
        ("resume", options.ResumeOptions),
        ("continue", options.FollowUpOptions),
    ],
)
def test_every_flag_is_a_keyword_argument(command, kind):
    parameters = typer.main.get_command(build_app()).commands[command].params
    flags = {each.opts[0][2:].replace("-", "_") for each in parameters if each.opts[0].startswith("--")}
    keywords = {"input" if name == "inputs" else name for name in kind.__annotations__}
    reporting = {"fail_on", "json", "format", "sarif"}  # in Python, these are methods of a review's outcome
    if command == "continue":
        flags.remove("id")  # refused, with the advice to fork
    assert flags - {"headless", "dry_run"} - reporting == keywords
