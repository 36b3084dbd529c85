"""The real sandbox, against files and servers that these tests make."""

import asyncio
import os
import socket
import sys
import tempfile
from pathlib import Path

import pytest

from flowboard.domain.job import Shell
from flowboard.worker.context import NeedsAnswer
from flowboard.worker.executors.command import run as run_command
from flowboard.worker.git.worktrees import Worktrees
from flowboard.worker.shell import confinement
from flowboard.worker.shell.checks import run_check
from flowboard.worker.shell.sandbox import sandbox_problem
from flowboard.worker.shell.sandbox_rules import SandboxRules, seatbelt
from tests.support.workbench import Tether, commit_files, context_of, files_in, site_of, use, write_files


@pytest.fixture
def sandbox():
    if problem := sandbox_problem():
        (pytest.fail if os.environ.get("CI") else pytest.skip)(problem)


@pytest.fixture
def no_sandbox(monkeypatch):
    monkeypatch.setattr(confinement, "sandbox_problem", lambda: "bubblewrap is not installed.")


async def test_only_the_worktree_can_be_changed(sandbox, project):
    commit_files(project, {"code": "old"})
    site = site_of(project)
    tree, before = await Worktrees(site).open("fix"), files_in(project.parent)
    closed = [project / "code", project / ".git/config", site.folder.path / "x", ".git", ".pi/x", "../x"]
    tries = "".join(f"(echo x >>{path}) 2>/dev/null && echo wrote {path}; " for path in closed)
    command = (
        tries + "mv .git moved 2>/dev/null; echo new >$TMPDIR/a; cp $TMPDIR/a code; git diff --name-only"
    )
    output = await use(context_of(site, workspace=tree), "bash", command=command)
    assert (output.text, output.facts[0].detail) == ("code", "0")
    assert files_in(project.parent) == before
    assert (files_in(tree).keys(), (tree.parent / "x").exists()) == ({"code"}, False)


async def test_a_project_outside_git_cannot_be_given_a_git_folder(sandbox, project):
    output = await use(context_of(site_of(project)), "bash", command="mkdir -p .git && touch .git/config")
    assert output.error
    assert not (project / ".git").exists()


async def test_a_command_cannot_write_roles_for_later_runs(sandbox, project):
    write_files(project, {".claude/agents/a.md": "old"})
    before = files_in(project)
    command = "echo x >.claude/agents/a.md; mv .claude moved; mkdir -p .agents; echo x >.agents/scout.md"
    assert (await use(context_of(site_of(project)), "bash", command=command)).error
    assert files_in(project) == before and not (project / ".agents").exists()


async def test_secrets_and_other_runs_are_hidden(sandbox, project, isolated, monkeypatch):
    for name in ("OPENAI_API_KEY", "GITHUB_TOKEN"):
        monkeypatch.setenv(name, "SECRET")
    write_files(isolated, {".ssh/config": "SECRET", ".pi/agent/auth.json": '"SECRET"', "notes": "open"})
    closed = [".env", "api/.env.local", ".pi/mcp.json", ".pi/agents-flow/runs/other/events.jsonl"]
    write_files(project, dict.fromkeys(closed, "SECRET") | {".env.example": "open", ".env.d/.keep": ""})
    (project / "api/.pi").symlink_to("../.pi/agents-flow/runs/other")
    site = site_of(project)
    artifact = site.folder.path / site.folder.save_artifact("open")
    command = f"env | grep SECRET; grep -rlE 'SECRET|open' . ~ 2>/dev/null | sort; cat {artifact}"
    output = await use(context_of(site, readable=(str(isolated),)), "bash", command=command)
    shown = {"./.env.example", f"./{artifact.relative_to(project)}", f"{isolated}/notes", "open"}
    assert set(output.text.split("\n")) == shown


def connecting(family, address):
    code = f"import socket; socket.socket(socket.{family}).connect({address!r})"
    return f'{sys.executable} -IS -c "{code}" 2>/dev/null && echo reached || echo unreachable'


@pytest.mark.parametrize(("allow", "expected"), [((), "unreachable"), (("network",), "reached")])
async def test_the_network_needs_its_grant_and_an_engines_socket_stays_protected(
    sandbox, project, allow, expected
):
    sockets = Path(f"/tmp/flowboard-{os.getuid()}")
    sockets.mkdir(mode=0o700, exist_ok=True)
    with (
        socket.create_server(("127.0.0.1", 0)) as server,
        tempfile.TemporaryDirectory(dir=sockets) as folder,
        socket.create_server(f"{folder}/s", family=socket.AF_UNIX),
    ):
        command = f"{connecting('AF_INET', server.getsockname())}; {connecting('AF_UNIX', f'{folder}/s')}"
        context = context_of(site_of(project), allow=allow, readable=(sys.prefix, sys.base_prefix))
        assert (await use(context, "bash", command=command)).text == f"{expected}\nunreachable"


async def test_cancelling_ends_every_process_in_the_sandbox(sandbox, project):
    tether = Tether(project)
    call = asyncio.create_task(
        use(context_of(site_of(project)), "bash", command=tether.tie + "sleep 300 & wait")
    )
    await tether.tied()
    call.cancel()
    await tether.released()
    await asyncio.wait([call])


async def test_bash_shows_the_end_of_long_output_and_how_it_ended(sandbox, project):
    context = context_of(site_of(project))
    output = await use(context, "bash", command="seq 5000; exit 4")
    assert (output.error, output.facts[0].detail, output.text[:5]) == (True, "4", "3003\n")
    assert "5000\n\n[Exit code 4]" in output.text
    assert (await use(context, "bash", command="sleep 300", timeout=0.05)).facts[0].detail == "timed out"


async def test_a_command_that_a_model_wrote_is_confined_and_the_users_own_is_not(sandbox, project):
    write_files(project, {".env": "SECRET"})
    site, shell = site_of(project), Shell(command='cat "$F" 2>/dev/null; true', variables={"F": ".env"})
    for confined, seen in ((True, ""), (False, "SECRET")):
        assert (await run_command(context_of(site, shell=shell, confined=confined))).output == seen
        assert await run_check(site, shell, project, "", 1, confined=confined) == (True, seen)


async def test_with_no_sandbox_each_command_needs_a_yes_or_the_flag(no_sandbox, project):
    async def bash(**attempt):
        return (await use(context_of(site_of(project), **attempt), "bash", command="echo ran")).text

    with pytest.raises(NeedsAnswer, match="echo ran"):
        await bash(answers={"another call": "yes"})
    assert await bash(answers={"call1": "yes"}) == "ran"
    assert "did not allow" in await bash(answers={"call1": "no"})
    assert "--allow unsandboxed" in await bash(attended=False)
    assert await bash(attended=False, allow=("unsandboxed",)) == "ran"


async def test_with_no_sandbox_a_confined_node_follows_the_same_rule(no_sandbox, project):
    site, shell = site_of(project), Shell(command="echo ran")

    def node(**attempt):
        return run_command(context_of(site, shell=shell, confined=True, **attempt))

    question = await node()
    assert question.kind == "approval"
    assert (await node(answers={question.call: "yes"})).output == "ran"
    assert (await node(attended=False)).kind == "denied"
    assert (await run_check(site, shell, project, "", 1, confined=True))[0] is False


def test_a_missing_sandbox_is_named_with_how_to_fix_it(monkeypatch, project):
    monkeypatch.setenv("PATH", str(project))
    assert (
        "/usr/bin" if sys.platform == "darwin" else "apt install bubblewrap"
    ) in sandbox_problem.__wrapped__()


def test_the_macos_profile_holds_no_path_and_puts_inner_rules_last():
    project = Path('/p") (allow default')
    argv = seatbelt(SandboxRules(project, read_only=(project / ".git",), hidden=(project / ".env",)))
    assert "allow default" not in argv[2]
    assert "network" not in argv[2]
    assert argv[4::2] == [f"P0={project}", f"P1={project}/.env", f"P2={project}/.git"]


async def test_git_works_beside_a_tracked_secret_file(sandbox, project):
    commit_files(project, {"code": "old", ".npmrc": "token=dummy"})
    site = site_of(project)
    context = context_of(site, workspace=await Worktrees(site).open("fix"))
    output = await use(context, "bash", command="echo new >code; git status -s && git diff --numstat")
    assert output.text == " M code\n1\t1\tcode"


async def test_the_active_virtualenv_is_there_wherever_it_lies(sandbox, project, tmp_path, monkeypatch):
    write_files(tmp_path, {"tools/pyvenv.cfg": "home"})
    monkeypatch.setenv("VIRTUAL_ENV", str(tmp_path / "tools"))
    output = await use(context_of(site_of(project)), "bash", command="cat $VIRTUAL_ENV/pyvenv.cfg")
    assert output.text == "home"
