"""What an outside agent can reach is decided from outside, whether or not it asks."""

import json
from pathlib import Path

import pytest

from flowboard.config.paths import agent_folder
from flowboard.domain import commands as cmd
from flowboard.worker.outside import attempt, process
from flowboard.worker.outside.calls import AgentCall
from flowboard.worker.outside.policy import ruling_for
from tests.support.boards import at_board
from tests.support.outside_agents import SUBMIT, FakeAgent, one_node
from tests.support.runs import finished, running
from tests.support.workbench import Tether, commit_files, context_of, files_in, site_of, write_files


def unasked(*commands):
    return [*(["run", command, False] for command in commands), SUBMIT]


def succeeded(agent):
    return [command for command, run in agent.ran.items() if run["code"] == 0]


@pytest.fixture
def no_sandbox(monkeypatch):
    monkeypatch.setattr(attempt, "sandbox_problem", lambda: "bubblewrap is not installed.")


@pytest.mark.parametrize("allow", [(), ("shell",)])
async def test_without_the_write_grant_nothing_can_be_changed(project, allow):
    commit_files(project, {"a.txt": "old"})
    agent = FakeAgent(unasked("cat a.txt", "echo new > a.txt", "touch b.txt"))
    run = await finished(project, one_node(), allow=allow)
    assert run.statuses == {"n": "accepted"} and succeeded(agent) == ["cat a.txt"]
    assert list(files_in(project)) == ["a.txt"]


async def test_a_writer_reaches_its_copy_and_its_settings_folder_and_no_secret(project):
    commit_files(project, {"a.txt": "old"})
    write_files(project, {".env": "A=1"})
    write_files(Path.home(), {".ssh/id": "x", ".codex/auth.json": "x", ".fake/hooks.json": "{}"})
    allowed = ["touch b.txt", "touch ~/.fake/state", "cat ~/.fake/hooks.json", 'touch "$TMPDIR/t"']
    allowed.append("test $(ls /proc | grep -c '^[0-9]') -lt 12")
    refused = [f"touch {project}/c.txt", f"cat {project}/.env", f"ls {project}/.pi/agents-flow/runs"]
    refused += ["cat ~/.ssh/id", "cat ~/.codex/auth.json", "cat ~/.pi/agent/settings.json", "touch ~/.bashrc"]
    refused += ["echo > ~/.fake/hooks.json", "touch .claude/x", "echo > .git"]
    agent = FakeAgent(unasked(*allowed, *refused), entry={"readOnlyNames": ["hooks.json"]})
    run = await finished(project, one_node(), allow=("write",))
    assert succeeded(agent) == allowed and len(agent.ran) == len(allowed + refused)
    assert run.state.nodes["n"].result.change.files == ("b.txt",)


async def test_an_agent_that_keeps_its_settings_in_pis_folder_cannot_change_flowboards(project):
    write_files(agent_folder(), {"auth.json": "{}", "flowboard-trust.json": "{}"})
    allowed = ["cat auth.json settings.json", "mkdir auth.json.lock", "touch sessions/s", "touch new.json"]
    commands = [f"cd ~/.pi/agent && {each}" for each in (*allowed, "echo > settings.json", "cat *trust.json")]
    agent = FakeAgent(unasked(*commands), entry={"settingsPaths": ["~/.fake", "~/.pi"]})
    await finished(project, one_node())
    assert succeeded(agent) == commands[:4]
    assert (agent_folder() / "sessions/s").exists() and not (agent_folder() / "new.json").exists()


async def test_it_gets_only_the_variables_that_its_entry_names(project, monkeypatch):
    for name in ("OPENAI_API_KEY", "OWN_TOKEN", "EDITOR"):
        monkeypatch.setenv(name, f"value-of-{name}")
    agent = FakeAgent(unasked("echo $OWN_TOKEN"), entry={"passEnv": ["OWN_TOKEN"], "env": {"SWITCH": "1"}})
    run = await finished(project, one_node())
    variables = agent.heard("start")[0]["variables"]
    assert [each for each in variables.values() if each.startswith("value-of")] == ["value-of-OWN_TOKEN"]
    assert variables["SWITCH"] == "1"
    assert not [each for each in run.folder.path.rglob("*.json*") if "value-of" in each.read_text()]


WORKER = {"tools": ("read", "write", "edit", "bash"), "allow": ("write", "shell")}
READER = {"tools": ("read",)}


@pytest.mark.parametrize(
    ("contract", "update", "action"),
    [
        (WORKER, {"kind": "edit", "locations": [{"path": "a.txt"}]}, "allow"),
        (WORKER, {"kind": "edit", "rawInput": {"file_path": "../a.txt"}}, "deny"),
        (WORKER, {"kind": "delete", "locations": [{"path": ".git/config"}]}, "deny"),
        (WORKER, {"kind": "read", "locations": [{"path": ".env"}]}, "deny"),
        (WORKER, {"kind": "execute"}, "allow"),
        (WORKER, {"kind": "execute", "_meta": {"is_mcp_tool_call": True}}, "ask"),
        (WORKER | {"ask_tools": ("bash",)}, {"kind": "execute"}, "ask"),
        (WORKER, {"kind": "switch_mode"}, "deny"),
        (WORKER, {"kind": "fetch"}, "ask"),
        (WORKER, {}, "ask"),
        (READER, {"kind": "read", "locations": [{"path": "a.txt"}]}, "allow"),
        (READER, {"kind": "edit", "locations": [{"path": "a.txt"}]}, "deny"),
        (READER | {"allow": ("shell",), "reviews": True}, {"kind": "execute"}, "deny"),
        (READER | {"allow": ("network",)}, {"kind": "fetch"}, "allow"),
    ],
)
def test_grants_settle_what_they_can(project, contract, update, action):
    call = AgentCall("1")
    call.merge(update, 100)
    assert ruling_for(context_of(site_of(project), **contract), call).action == action


@pytest.mark.parametrize(
    ("update", "is_ours"),
    [
        ({"title": "Read it", "_meta": {"claudeCode": {"toolName": "mcp__flowboard__read"}}}, True),
        ({"kind": "execute", "rawInput": {"server": "flowboard"}, "_meta": {"is_mcp_tool_call": True}}, True),
        ({"title": "flowboard_read"}, True),
        ({"title": "read(path: a)", "toolCallId": "mcp_flowboard_read__call_4"}, True),
        ({"title": "flowboard_start_run"}, False),
        ({"title": "flowboard_read", "kind": "execute"}, False),
        ({"title": "flowboard_read", "rawInput": {"command": "flowboard_read"}}, False),
        ({"title": "mcp__other__tool", "rawInput": {"server": "flowboard", "tool": "read"}}, False),
    ],
)
def test_only_calls_of_flowboards_own_tools_need_no_asking(update, is_ours):
    call = AgentCall("1")
    call.merge(update, 100)
    assert call.is_one_of(["read"]) == is_ours


async def test_a_command_without_the_shell_grant_waits_for_a_yes_that_counts_once(project):
    agent = FakeAgent(
        [["run", "echo hi"]], [["run", "echo hi"], ["run", "echo hi"]], [["run", "echo hi"], SUBMIT]
    )
    async with running(project, one_node()) as run:
        await run.idle()
        question = run.state.nodes["n"].question.question
        assert question.kind == "approval" and "echo hi" in question.text and not agent.ran
        async with at_board(project, run.folder) as seat:
            await seat.shows("Allow this command?", "not run", without=["✗ error"])
        await run.do(cmd.Answer(node="n", text="yes"))
        assert run.statuses == {"n": "waiting"} and len(agent.heard("ran")) == 1
        await run.do(cmd.Answer(node="n", text="no, once is enough"))
    assert run.statuses == {"n": "accepted"} and len(agent.heard("ran")) == 1
    assert (
        "once is enough" in agent.prompts[2] and len({each["session"] for each in agent.heard("prompt")}) == 1
    )
    assert "id-allow_always" not in json.dumps(agent.heard("permission"))
    assert [fact.subject for fact in run.state.nodes["n"].result.facts] == ["echo hi"]


async def test_headless_it_is_denied_and_an_agent_that_gives_up_its_turn_is_told_to_go_on(project):
    agent = FakeAgent([["run", "echo hi"]], [SUBMIT, ["run", "echo late"]])
    run = await finished(project, one_node(), attended=False)
    assert run.statuses == {"n": "accepted"} and not agent.ran
    assert "without --allow shell" in agent.prompts[1]


async def test_nothing_is_allowed_after_the_result(project):
    agent = FakeAgent([SUBMIT, ["run", "echo late"]])
    run = await finished(project, one_node(), allow=("shell",))
    assert run.statuses == {"n": "accepted"} and not agent.ran


async def test_with_no_sandbox_it_starts_only_after_a_yes(project, no_sandbox):
    agent = FakeAgent([SUBMIT])
    run = await finished(project, one_node(), attended=False)
    assert "--allow unsandboxed" in run.state.nodes["n"].failure.message
    async with running(project, one_node()) as run:
        await run.idle()
        assert "without a sandbox" in run.state.nodes["n"].question.question.text and not agent.heard("start")
        await run.do(cmd.Answer(node="n", text="yes"))
    assert run.statuses == {"n": "accepted"}


@pytest.mark.parametrize("sandboxed", [True, False])
async def test_no_process_outlives_a_cancel(project, request, monkeypatch, sandboxed):
    monkeypatch.setattr(process, "_SCAN_SECONDS", 600)  # as for a command that began since the last scan
    if not sandboxed:
        request.getfixturevalue("no_sandbox")
    agent = FakeAgent()
    tether = Tether(agent.folder)
    agent.script([["run", f"{tether.tie} sleep 300"]])
    async with running(project, one_node(), allow=("shell", "unsandboxed")) as run:
        await tether.tied()
        await run.do(cmd.Cancel(node="n"))
        await tether.released()
    assert agent.heard("session/cancel")
