"""Starting, reading and steering runs through the blocking API."""

import copy
import json
import re
import shutil
import subprocess
import sys

import pytest

import flowboard
from flowboard.bundled import MANUAL
from flowboard.store import log
from flowboard.store.lock import engine_alive
from tests.support.kills import folder_of, signal_engine
from tests.support.legacy import write_legacy_run
from tests.support.model_server import KEY_VARIABLE, ModelServer, call, say
from tests.support.runs import cli, wait_for, write_graph
from tests.support.supervisors import agent, leading
from tests.support.workbench import commit_files, git, write_files

DRAFT = {"id": "draft", "run": "echo one", "accept": "human"}
FINAL = {"id": "final", "run": "echo two", "needs": "draft"}
WAITS = {"nodes": [DRAFT, FINAL]}


def statuses(run):
    return {name: node.status for name, node in run.nodes.items()}


@pytest.fixture(params=["no engine", "background engine"])
def start(request, project):
    """Starts a run and waits until it needs a person, with and without an engine that stays alive."""

    def started(function, *arguments, **options):
        run = function(*arguments, detach=request.param != "no engine", **options)
        wait_for(lambda: run.inbox)
        assert engine_alive(folder_of(project, run.id)) == (request.param != "no engine")
        return run

    yield started
    for run in flowboard.list_runs():
        cli("stop", run.id)
        wait_for(lambda run=run: not engine_alive(folder_of(project, run.id)))


def test_the_manuals_examples_run_as_written(project):
    page = (MANUAL / "python.md").read_text("utf-8")
    write_files(project, {"src/main.py": "", "audit.yaml": re.search(r"```yaml\n(.*?)```", page, re.S)[1]})
    examples = re.findall(r"```python\n(.*?)```", page, re.S)
    command = [sys.executable, "-c", "\n".join(examples)]
    done = subprocess.run(command, capture_output=True, text=True)
    assert (done.returncode, done.stderr, len(examples)) == (0, "", 3) and "Found main.py" in done.stdout
    assert [name for name in flowboard.__all__ if not re.search(rf"[`.]{name}\b", page)] == []


def test_a_verdict_is_recorded_and_resume_continues(start):
    run = start(flowboard.run, WAITS)
    (item,) = run.inbox
    assert (item.kind, item.node, run.output, run.nodes["draft"].output) == ("verdict", "draft", None, "one")
    getattr(run, item.action.method)(**item.action.arguments)
    assert run.resume() is run
    assert (run.status, run.output, run.inbox, run.reason) == ("completed", "two\n", [], None)


def test_resume_does_not_raise_when_the_verdict_has_completed_the_run(start):
    run = start(flowboard.run, {"nodes": [DRAFT]})
    run.accept("draft")
    assert run.resume().resume().output == "one\n" == cli("resume", run.id).stdout


def test_nodes_are_rejected_retried_added_and_cancelled(start):
    run = start(flowboard.run, WAITS)
    run.add({"id": "extra", "run": "true", "needs": ["draft"]})
    run.add("{id: other, run: 'true', accept: human}")
    run.resume()
    run.cancel("extra")
    run.reject("draft", reason="too short")
    assert run.nodes["draft"].error == "too short" and run.nodes["extra"].status == "cancelled"
    run.retry("draft")
    assert run.resume().nodes["draft"].attempts == 2
    run.pause()
    assert (run.status, run.reason.cause) == ("paused", "asked")
    run.stop()
    assert (run.resume().status, run.output) == ("stopped", None)


def test_a_command_with_no_engine_starts_no_work(project):
    run = flowboard.run(WAITS)
    run.accept("draft")
    assert statuses(run) == {"draft": "accepted", "final": "ready"} and run.status == "paused"
    assert not engine_alive(folder_of(project, run.id))


def test_a_failure_is_a_status_and_has_no_output(project):
    run = flowboard.run({"nodes": [{"id": "ok", "run": "echo fine"}, {"id": "a", "run": "test -e go"}]})
    assert (run.status, run.output, run.resume().status) == ("failed", None, "failed")
    assert run.nodes["a"].error and run.nodes["ok"].output == "fine" and "a" in run.reason.text
    (project / "go").touch()
    run.retry(failed=True)
    assert run.resume().status == "completed"


def test_a_plan_is_revised_and_approved(project, start):
    with ModelServer(leading([agent("a"), agent("b")], "a")) as model:
        model.configure(project)
        run = start(flowboard.swarm, "Look around.", review_plan=True)
        run.revise("Think again.")
        run.steer("supervisor", "Be brief.")
        assert [item.action.method for item in run.resume().inbox] == ["approve"]
        with pytest.raises(flowboard.InputError, match="no node 'c'"):
            run.approve(drop="c")
        run.approve(drop=["b"])
        assert statuses(run.resume()) == {"a": "accepted"} and run.output == "Done.\n"
    assert all(any(said in each.text for each in model.requests) for said in ("Think again.", "Be brief."))
    shown = json.loads(cli("status", "--json").stdout)["usage"]
    assert run.usage.tokens == shown["input"] + shown["output"] > run.nodes["a"].usage.tokens > 0


def test_a_question_is_answered_and_the_person_completes_the_run(project, start):
    def supervisor(request):
        if request.last.startswith("# Goal") or "\n# Goal" in request.last:
            return say(calls=[call("ask_user", question="Old or new?", options=["old", "new"])])
        return say("Waiting.")

    with ModelServer(supervisor) as model:
        model.configure(project)
        run = start(flowboard.swarm, "Choose.")
        (item,) = run.inbox
        assert (item.options, item.action.missing) == (("old", "new"), ("text",))
        run.answer(**item.action.arguments, text="The newer one.")
        run.add({"id": "mine", "run": "echo mine"})
        run.resume().complete("mine")
        assert run.resume().output == "mine\n"
    assert any("The newer one." in request.text for request in model.requests)


def test_a_run_of_pi_agents_flow_is_read_and_never_steered(project):
    write_legacy_run(project)
    run = flowboard.open_run()
    assert (run.status, run.nodes["steel"].status, run.inbox) == ("completed", "accepted", []) and run.output
    for method in (run.pause, run.resume, run.fork, run.delete):
        with pytest.raises(flowboard.InputError, match="pi-agents-flow"):
            method()


def test_a_change_that_conflicts_raises_and_can_then_be_applied_and_undone(project, start):
    commit_files(project, {"a.txt": "old\n"})
    write = call("write", path="a.txt", content="theirs\n")
    nodes = [{"id": "w", "role": "worker", "task": "Fix it.", "accept": "human"}]
    with ModelServer(lambda request: say("Done.") if request.turn else say(calls=[write])) as model:
        model.configure(project)
        run = start(flowboard.run, {"nodes": nodes}, allow="write")
    assert run.nodes["w"].change.files == ("a.txt",) and "+theirs" in run.nodes["w"].change.patch.read_text()
    (project / "a.txt").write_text("mine\n")
    with pytest.raises(flowboard.RefusedError) as refused:
        run.accept("w")
    assert refused.value.code == "merge_conflict" and (project / "a.txt").read_text() == "mine\n"
    (project / "a.txt").write_text("old\n")
    run.accept("w")
    assert (project / "a.txt").read_text() == "theirs\n"
    run.undo("w")
    assert (project / "a.txt").read_text() == "old\n" and run.nodes["w"].change.status == "undone"


@pytest.mark.parametrize("cap", [{"max_tokens": 5}, {"max_cost": 1e-9}])
def test_a_budget_pause_refuses_resume_until_its_suggested_cap_is_given(project, cap):
    with ModelServer(lambda request: say("Done.")) as model:
        model.configure(project)
        run = flowboard.run({"nodes": [agent("a")]}, **cap)
        assert (run.status, run.reason.cause, model.requests) == ("paused", "budget", [])
        with pytest.raises(flowboard.RefusedError) as refused:
            run.resume()
        assert refused.value.code != "other" and not engine_alive(folder_of(project, run.id))
        assert run.resume(**run.inbox[0].action.arguments).status == "completed"


def test_a_run_is_forked_exported_and_deleted(project):
    run = flowboard.run(WAITS, id="r")
    run.accept("draft")
    assert "kept" in run.resume().fork(redo="final", dry_run=True).text
    fork = run.fork(redo="final", id="again")
    assert (fork.id, fork.output) == ("again", "two\n")
    assert json.loads(fork.export())["status"] == "completed"
    assert fork.export(output="out/report.md") == (project / "out/report.md").read_text()
    run.delete()
    assert [each.id for each in flowboard.list_runs()] == ["again"] and repr(run) == "<Run r: unreadable>"


def test_the_handle_of_a_deleted_run_never_reaches_a_new_run_with_its_id(project):
    old = flowboard.run(WAITS, id="r")
    assert old.status == "paused"
    flowboard.open_run("r").delete()
    new = flowboard.run(WAITS, id="r")
    for use in (lambda: old.status, lambda: old.accept("draft"), old.resume, old.delete, old.fork):
        with pytest.raises(flowboard.InputError, match="has been deleted"):
            use()
    assert new.nodes["draft"].status == "completed"


def test_attributes_follow_the_log_and_parse_only_what_is_new(project, monkeypatch):
    run = flowboard.run(WAITS, id="r")
    nodes, before = run.nodes, run.nodes["draft"]
    seen = (run.path / "events.jsonl").read_text().count("\n")
    cli("accept", "r", "draft")
    parsed, parse = [], log.parse_event
    monkeypatch.setattr(log, "parse_event", lambda *given: parsed.append(given[1]) or parse(*given))
    assert (before.status, nodes["draft"].status, run.status, run.inbox) == (
        "completed",
        "accepted",
        "paused",
        [],
    )
    assert parsed == list(range(seen + 1, (run.path / "events.jsonl").read_text().count("\n") + 1))


def test_a_batch_gives_a_list_that_is_a_copy(project):
    node = {"id": "n", "run": "echo {{ item }}", "for_each": "{{ words }}"}
    run = flowboard.run({"inputs": ["words"], "nodes": [node]}, inputs={"words": ("x", "y")}, sample=1)
    assert run.reason.cause == "sample"
    run.resume().nodes["n"].output.clear()
    assert run.nodes["n"].output == ["x", "y"] == [run.nodes[item].output for item in run.nodes["n"].items]


def test_a_killed_engine_shows_as_interrupted_and_resume_takes_over(project):
    run = flowboard.run(WAITS, detach=True)
    wait_for(lambda: run.inbox)
    assert run.status == "active"
    signal_engine(folder_of(project, run.id), 9)
    assert run.status == "interrupted"
    assert run.resume().status == "paused"


def test_paths_start_at_the_project_and_a_dict_is_left_unchanged(project, tmp_path, monkeypatch):
    write_files(project, {"rows.csv": "name\nx\n"})
    write_graph(project, "{nodes: [{id: a, run: pwd}]}")
    (tmp_path / "link").symlink_to(project)
    monkeypatch.chdir(tmp_path)
    assert flowboard.run("graph.yaml", project="link").output == f"{project}\n"
    graph = {"x-note": 1, "nodes": [{"id": 7, "run": "echo {{ item.name }}", "for_each": "rows.csv"}]}
    original = copy.deepcopy(graph)
    run = flowboard.run(graph, project=project)
    assert run.nodes["7"].output == ["x"] and graph == original
    run.export(output="out.json")
    assert (project / "out.json").exists() and not (tmp_path / ".pi").exists()
    assert flowboard.open_run(project=project).id == flowboard.open_run(run.path).id == run.id


def test_a_run_in_another_folder_is_resumed_only_with_here(project):
    flowboard.run(WAITS, id="r").accept("draft")
    moved = flowboard.open_run("r", project=shutil.copytree(project, project.parent / "moved"))
    with pytest.raises(flowboard.InputError, match="was in the folder"):
        moved.resume()
    assert moved.resume(here=True).status == "completed"


def test_an_untrusted_project_is_refused_as_on_the_command_line(project):
    with ModelServer(lambda request: say("Done.")) as model:
        model.configure(project, baseUrl="https://models.invalid/v1")
        write_graph(project, "{nodes: [{id: a, role: scout, task: Look.}]}")
        with pytest.raises(flowboard.InputError, match="not trusted") as error:
            flowboard.run("graph.yaml", dry_run=True)
        assert cli("run", "graph.yaml", "--dry-run").stderr == f"flowboard: {error.value}\n"


def test_a_dry_run_gives_the_plan_and_writes_nothing(project, monkeypatch):
    with ModelServer(None) as model:
        model.configure(project)
        monkeypatch.delenv(KEY_VARIABLE)
        plan = flowboard.run({"nodes": [agent("a")]}, dry_run=True)
    assert plan.models == {"a": ("graph-test/m",)} and KEY_VARIABLE in plan.missing_keys[0]
    assert flowboard.list_runs() == []


def test_research_quotes_sources_and_waive_checks_its_name(project):
    write_files(
        project, {"notes/a.md": "The lighthouse at Skagen was built in 1858 and is 46 metres tall.\n"}
    )
    run = flowboard.research("When was the Skagen lighthouse built?", sources="notes", extractive=True)
    assert "1858" in run.output and run.quality()["checks"]
    assert any(finding.evidence for node in run.nodes.values() for finding in node.findings)
    with pytest.raises(flowboard.InputError, match="no check 'nope'"):
        run.waive("nope", "why")


def test_review_says_what_it_left_out_and_raises_when_there_is_nothing(project):
    commit_files(project, {"a.py": "x = 1\n", ".gitignore": ".pi/\n"})
    write_files(project, {"poetry.lock": "pinned\n"})
    with pytest.raises(flowboard.NothingToReviewError) as nothing:
        flowboard.review()
    assert list(nothing.value.left_out) == ["poetry.lock"]
    write_files(project, {"a.py": "x = 2\n"})
    git(project, "add", ".")
    submit = call("submit_result", summary="Fine.", findings=[])
    with ModelServer(lambda request: say(calls=[submit])) as model:
        model.configure(project)
        run = flowboard.review(staged=True)
    assert run.status == "completed" and list(run.left_out) == ["poetry.lock"]
    assert "+x = 2" in model.requests[0].text
