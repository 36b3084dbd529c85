"""A review and research on a real agent alone. Each starts it several times, so one agent stands for all."""

import pytest

from tests.real_agents.agents import Claude, Codex
from tests.support.agent_jobs import FACT, FAULT, RESEARCH, REVIEW
from tests.support.model_server import say
from tests.support.runs import cli
from tests.support.workbench import write_files


def playing(job):
    """A node makes its one call. The supervisor makes each round's calls, and then ends its turn."""
    rounds = [step for calls in job.get("end_round", ()) for step in (*calls, None)]

    def script(request):
        word = next(word for word in job if word in request.text)
        if word == "end_round":
            step = rounds.pop(0)
        else:
            step = None if "Received." in request.text else job[word][0][0]
        return say(calls=[request.flowboard_call(step[0], **step[1])]) if step else say("Done.")

    return script


@pytest.mark.parametrize("agent", [Codex()], indirect=True, ids=["codex"])
def test_a_review(agent, model, project):
    write_files(project, {"stats.py": f"def mean(values):\n    {FAULT}\n"})
    model.script = playing(REVIEW)
    done = cli("review", "--agent", agent.name)
    assert done.stdout.startswith("1 finding") and "`stats.py`, line 2" in done.stdout, done.output


@pytest.mark.parametrize("agent", [Claude()], indirect=True, ids=["claude"])
def test_research(agent, model, project):
    write_files(project, {"notes.md": f"{FACT}\n"})
    model.script = playing(RESEARCH)
    done = cli("research", "How long is the bridge?", "--agent", agent.name, "--sources", ".", "--no-web")
    assert done.exit_code == 0 and "It is 460 metres long [1]." in done.stdout, done.output
