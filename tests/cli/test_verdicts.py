"""Verdicts, undos and pauses from the command line and the API, and how their outcomes are shown."""

import json
import shlex

import pytest

import flowboard
from flowboard.domain import events as ev
from flowboard.domain.graph.spec import Item, NodeSpec
from flowboard.domain.messages.message import Message
from flowboard.domain.rules.pauses import pause
from flowboard.views.event_lines import describe
from flowboard.views.results.outcomes import run_warnings
from flowboard.views.text.progress import progress_line
from tests.support.model_server import ModelServer, say
from tests.support.reviewed import in_review, order_undo, two_writers
from tests.support.runs import cli, write_graph
from tests.support.story import Story, agent
from tests.support.workbench import git


def status():
    return json.loads(cli("status", "--json").stdout)


def follow(command):
    return cli(*shlex.split(command)[1:])


def texts(project):
    return [(project / name).read_text().strip() for name in ("a.txt", "b.txt")]


def test_a_printed_verdict_holds_for_its_attempt_only(project):
    write_graph(project, "{goal: g, nodes: [{id: a, run: echo hi, accept: human}]}")
    first = "flowboard accept r a --attempt 1"
    assert first in cli("run", "graph.yaml", "--id", "r").stderr
    assert status()["inbox"][0]["command"] == first and first in cli("status").stdout
    run = flowboard.open_run("r")
    action = run.inbox[0].action
    assert cli("retry", "r", "a", "--attempt", "1").exit_code == 0
    run.resume()
    for verdict in ("accept", "reject", "retry"):
        stale = cli(verdict, "r", "a", "--attempt", "1")
        assert stale.exit_code == 2 and "'a' is at attempt 2" in stale.stderr
    with pytest.raises(flowboard.RefusedError, match="at attempt 2"):
        getattr(run, action.method)(**action.arguments)
    shown = cli("show", "r", "a").stdout
    assert shown.startswith("a, attempt 2:") and "flowboard reject r a --attempt 2" in shown
    assert follow(status()["inbox"][0]["command"]).exit_code == 0 and run.status == "completed"


def test_an_attempt_on_a_batch_is_that_of_each_item(project):
    run = flowboard.run({"nodes": [{"id": "a", "run": "true", "for_each": ["x", "y"], "accept": "human"}]})
    run.retry("a.y")
    run.resume().accept("a", attempt=1)
    assert [run.nodes[item].status for item in ("a.x", "a.y")] == ["accepted", "completed"]


def test_a_fail_is_never_shown_as_accepted(project):
    story = Story(project)
    items = (Item(id="x", value="x"),)
    story.add(agent("look", "reviewer", for_each=items))
    story.log(ev.NodeExpanded(node="look", items=items))
    story.start("look.x")
    story.finish("look.x", "A bug.", verdict="FAIL")
    story.log(ev.NodeStatusChanged(node="look", to="accepted"))
    lines = [progress_line(story.state, event) for event in story.events[-2:]]
    assert lines[0].startswith("✗ look.x verdict: fail") and lines[1] is None  # its only item has said it
    story.save()
    for node in status()["nodes"].values():
        assert (node["status"], node["verdict"]) == ("accepted", "fail")
    assert flowboard.open_run().nodes["look"].verdict == "fail"
    for command in ("status", "todo", "export --format mermaid", "export --format html"):
        printed = cli(*command.split()).stdout
        assert "fail" in printed and "✓" not in printed, command
    assert "its verdict is fail" in cli("show", "story", "look.x").stdout


def test_a_review_that_could_not_be_done_is_said_and_so_is_accepting_without_it(project):
    story = in_review(project)
    story.save()
    assert list(status()["nodes"]) == ["after", "fix", "fix+review", "last"]
    assert status()["nodes"]["fix"]["display_status"] == "in review"
    story.fail("fix+review", "loop", "it went round")
    story.log(ev.ReviewFinished(node="fix", outcome="error", report="it went round"))
    assert all(describe(event)[0] != event.type for event in story.events)
    story.save()
    (item,) = status()["inbox"]
    assert "could not be reviewed" in item["title"] and "flowboard retry story fix+review" in item["detail"]
    assert "without a pass from the review" in follow(item["command"]).stderr
    fix = status()["nodes"]["fix"]
    assert (fix["display_status"], fix["check"], fix["review"]) == ("accepted anyway", "pass", "error")
    shown = cli("show", "story", "fix").stdout
    assert shown.count("41 passed") == 1 and shown.count("it went round") == 1
    assert "1/3" in cli("runs").stdout and "+review" not in cli("todo").stdout


def test_undo_all_says_what_it_undid_and_accept_applies_it_again(project):
    two_writers(project)
    assert "the change of 'a' is in the project" in cli("accept", "r", "a").stdout
    cli("accept", "r", "b")
    (project / "b.txt").write_text("mine\n")
    partly = cli("undo", "r", "--all")
    assert partly.exit_code == 2 and "Undone: a. Not undone: b." in partly.stderr
    assert partly.stdout == "r: the change of 'a' is out of the project.\n"
    assert [node["undone"] for node in status()["nodes"].values()] == [True, False]
    assert "↶ a" in cli("status").stdout and "[ ] a (undone)" in cli("todo").stdout
    assert "could not be undone" in cli("show", "r", "b").stdout

    (project / "a.txt").write_text("mine\n")
    refused = cli("accept", "r", "a")
    assert (refused.exit_code, refused.stdout) == (2, "") and "Nothing was applied" in refused.stderr
    (project / "a.txt").write_text("old\n")
    git(project, "switch", "-qc", "other")
    assert "'other'" in cli("accept", "r", "a").stderr and texts(project) == ["old", "mine"]
    assert cli("accept", "r", "a", "--here").exit_code == 0 and texts(project) == ["new", "mine"]
    assert cli("undo", "r", "a").exit_code == 2
    assert cli("undo", "r", "a", "--here").exit_code == 0 and texts(project) == ["old", "mine"]


def test_a_half_done_undo_is_not_completed_and_the_printed_command_finishes_it(project):
    folder = two_writers(project)
    cli("accept", "r", "a")
    cli("accept", "r", "b")
    order_undo(folder, "a")
    shown = status()
    assert (shown["status"], flowboard.open_run().status) == ("interrupted", "interrupted")
    assert "interrupted" in cli("runs").stdout and "Undoing the change of a has not" in shown["next"]

    git(project, "switch", "-qc", "other")
    finish = shown["next"].rpartition(": ")[2]
    elsewhere = follow(finish)
    assert elsewhere.exit_code == 3 and "is completed" not in elsewhere.stderr
    assert json.loads(folder.manifest.read_text())["status"] != "completed"
    git(project, "switch", "-q", "-")
    assert follow(finish).exit_code == 0 and texts(project) == ["old", "new"]
    assert (status()["status"], status()["nodes"]["a"]["undone"]) == ("completed", True)

    order_undo(folder, "b")
    assert cli("undo", "r", "b").exit_code == 0 and texts(project) == ["old", "old"]


def test_a_merge_conflict_offers_a_retry_first(project):
    two_writers(project)
    (project / "a.txt").write_text("mine\n")
    conflict = cli("accept", "r", "a")
    assert conflict.exit_code == 3 and "flowboard retry r a --attempt 1" in conflict.stderr
    assert "flowboard retry r a --attempt 1" in [item["command"] for item in status()["inbox"]]


def test_a_check_that_cannot_start_is_corrected_as_the_inbox_says(project):
    story = Story(project)
    story.add(NodeSpec(id="a", run="true", accept={"run": "nothing-here"}))
    story.start("a")
    story.finish("a", accept=False)
    story.log(pause("setup", Message.of("check_cannot_start", node="a", command="nothing-here", error="127")))
    story.save()
    printed = cli("status").stdout
    assert 'flowboard set-check story a "COMMAND"' in printed and 'resume story --setup "COMMAND"' in printed
    assert "flowboard resume story" in cli("set-check", "story", "a", "true").stdout
    assert cli("resume", "story", "--setup", "echo ready").exit_code == 0
    assert status()["nodes"]["a"]["check"] == "pass" and b"echo ready" in story.folder.events.read_bytes()


def test_a_summary_completes_a_supervisors_run(project):
    story = Story(project, mode="swarm", led=True)
    story.add(agent("a"))
    story.start("a")
    story.finish("a")
    story.save()
    assert cli("complete", "story").exit_code == 2
    assert cli("complete", "story", "--summary", "All done.").exit_code == 0
    assert flowboard.open_run().output == "All done.\n"


def test_a_writer_that_was_not_allowed_to_write_is_named(project):
    write_graph(
        project, "{goal: g, nodes: [{id: w, role: worker, task: Fix it., accept: {review: reviewer}}]}"
    )
    with ModelServer(lambda request: say("Fixed.")) as model:
        model.configure(project)
        plan = cli("run", "graph.yaml", "--dry-run").stdout
        assert "reviewer reviewer, on graph-test/m" in plan and "None" not in plan
        write_graph(project, "{goal: g, nodes: [{id: w, role: worker, task: Fix it.}]}")
        done = cli("run", "graph.yaml", "--id", "r")
    warning = "w could not edit files: the run was started without --allow write."
    assert (done.exit_code, done.stdout) == (0, "Fixed.\n") and warning in done.stderr
    assert warning in cli("status").stdout and warning in cli("show", "r", "w").stdout


def test_a_run_with_a_branch_names_it_and_each_commit(project):
    two_writers(project, "--branch", "work")
    accepted = cli("accept", "r", "a").stdout
    commit = git(project, "rev-parse", "work").strip()
    assert f"is on the branch work (commit {commit[:10]})" in accepted and texts(project) == ["old", "old"]
    assert (status()["branch"], status()["nodes"]["a"]["commit"]) == ("work", commit)
    assert f"On the branch work:\n  {commit[:10]} a\n" in cli("resume", "r").stderr

    (project / "a.txt").write_text("not committed\n")
    graph = write_graph(project.parent, "{goal: g, nodes: [{id: a, run: 'true'}]}")
    warned = cli("run", graph, "--branch", "other", "--dry-run").stderr
    assert warned.startswith("! ") and cli("run", graph, "--branch", "other").stderr.startswith(warned)


def test_a_pause_for_another_branch_names_both_ways_on(project):
    story = Story(project)
    story.log(pause("checkout", Message.of("branch_changed", recorded="main", current="other")))
    story.save()
    assert (
        "Switch back and resume, or go on here with: flowboard resume story --here\n" in cli("status").stdout
    )


def test_a_result_that_a_limit_cut_short_is_a_warning_of_the_run(project):
    story = Story(project)
    story.add(agent("a"), agent("b"))
    story.start("a")
    story.start("b")
    story.finish("a", "Half of it.", partial=True)
    story.finish("b", "All of it.")
    assert [(each.code, each.params) for each in run_warnings(story.state)] == [
        ("result_partial", {"nodes": ["a"]})
    ]
