"""A review, research, a follow-up and a contest, with outside agents and no model."""

import json

from tests.support.agent_jobs import FACT, FAULT, RESEARCH, REVIEW
from tests.support.follow_ups import status
from tests.support.outside_agents import SUBMIT, FakeAgent, one_node
from tests.support.runs import cli, finished, write_graph
from tests.support.workbench import commit_files, write_files


def playing(job):
    return FakeAgent(
        by_word={word: [[["call", *each] for each in turn] for turn in turns] for word, turns in job.items()}
    )


def test_a_review_locates_its_findings(project):
    commit_files(project, {"stats.py": "", ".gitignore": ".pi"})
    write_files(project, {"stats.py": f"def mean(values):\n    {FAULT}\n"})
    playing(REVIEW)
    done = cli("review", "--agent", "fake")
    assert done.exit_code == 0, done.output
    assert done.stdout.startswith("1 finding") and "`stats.py`, line 2" in done.stdout


def test_research_delivers_a_report_with_a_checked_quote(project):
    write_files(project, {"notes.md": f"{FACT}\n"})
    agent = playing(RESEARCH)
    done = cli("research", "How long is the bridge?", "--agent", "fake", "--sources", ".", "--no-web")
    assert done.exit_code == 0, (done.output, agent.heard("result"))
    assert "It is 460 metres long [1]." in done.stdout and "notes.md" in done.stdout
    assert not [each for each in agent.heard("result") if each["error"]]


def test_a_follow_up_goes_to_the_finished_agent_or_to_a_supervisor_on_it(project):
    commit_files(project, {"a.txt": "old", ".gitignore": ".pi"})
    node = {"id": "last", "role": "worker", "task": "Sum up."}
    rounds = [
        [["call", "add_nodes", {"nodes": [node]}], ["call", "end_round", {"note": "Waiting."}]],
        [["call", "accept", {"node": "last", "reason": "Right."}], ["call", "complete", {"node": "last"}]],
    ]
    agent = FakeAgent(
        [["write", "a.txt", "one"], ["submit", "Wrote one."]],
        [["run", "cp a.txt b.txt", False], ["submit", "Copied it."]],
        [["submit", "Two files."]],
        by_word={"end_round": rounds},
    )
    graph = write_graph(project.parent, one_node())
    assert cli("run", graph, "--allow", "write,shell").exit_code == 0
    more = cli("continue", "--node", "n", "Copy it.")
    assert more.stdout.startswith("Copied it."), more.output
    assert "Wrote one." in agent.prompts[1] and (project / "b.txt").read_text() == "one"
    last = cli("continue", "Now sum up.", "--agent", "fake")
    assert last.stdout.startswith("Two files.") and status()["turn"] == 3, last.output


async def test_of_two_agents_only_the_winners_change_is_applied(project):
    commit_files(project, {"a.txt": "old"})
    FakeAgent([["write", "a.txt", "wrong"], ["write", "junk.txt", "x"], SUBMIT], name="one")
    FakeAgent([["write", "a.txt", "right"], SUBMIT], name="two")
    node = {
        "id": "n",
        "role": "worker",
        "task": "Fix it.",
        "attempts": 1,
        "accept": {"run": "grep right a.txt"},
    }
    graph = json.dumps({"nodes": [node | {"best_of": [{"agent": "one"}, {"agent": "two"}]}]})
    run = await finished(project, graph, allow=("write",))
    assert run.state.status == "completed"
    assert (project / "a.txt").read_text() == "right" and not (project / "junk.txt").exists()
    used = {each.last.model for each in run.state.nodes.values() if each.candidate_of and each.last}
    assert "agent:two" in used
