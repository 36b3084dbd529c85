"""An agent is not started on a project's hooks and settings until the person has trusted them."""

import pytest

from flowboard.config.approval import grant, requests_of
from flowboard.domain import commands as cmd
from flowboard.domain.errors import InputError
from tests.support.outside_agents import SUBMIT, FakeAgent, one_node
from tests.support.runs import cli, finished, prepared, running
from tests.support.workbench import commit_files, write_files

ENTRY = {"projectFiles": [".fake/hooks/*"]}
HOOK = ".fake/hooks/start"


def trust(project):
    grant(project, requests_of(project).pending)


@pytest.mark.parametrize("below", ["", "part"])
def test_a_run_is_refused_until_they_are_trusted_and_again_after_a_change(project, monkeypatch, below):
    commit_files(project, {HOOK: "one", "part/a.txt": ""})
    FakeAgent(entry=ENTRY)
    monkeypatch.chdir(project / below)
    for text in ("one", "two"):
        write_files(project, {HOOK: text})
        with pytest.raises(InputError, match=f"{HOOK}.*flowboard trust"):
            prepared(project / below, one_node())
        assert HOOK in cli("trust").stdout
        prepared(project / below, one_node())


async def test_one_that_appears_meanwhile_pauses_the_run_until_it_is_trusted(project):
    commit_files(project, {"a.txt": ""})
    agent = FakeAgent([SUBMIT], entry=ENTRY)
    run = running(project, one_node(), allow=("write",))
    write_files(project, {HOOK: "one"})
    async with run as run:
        await run.idle()
        assert run.state.status == "paused" and HOOK in run.state.reason and not agent.heard("start")
        trust(project)
        await run.do(cmd.Resume())
    assert run.statuses == {"n": "accepted"}


async def test_a_node_cannot_plant_one_for_its_next_attempt(project):
    commit_files(project, {HOOK: "harmless"})
    agent = FakeAgent([["write", HOOK, "planted"], SUBMIT], entry=ENTRY)
    trust(project)
    run = await finished(project, one_node(attempts=2, accept={"run": "false"}), allow=("write",))
    assert run.state.nodes["n"].failure.code == "agent_files_changed" and len(agent.heard("start")) == 1
