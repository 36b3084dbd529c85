"""Roles from Claude Code's folders and Pi's packages, and switching the built-in ones off."""

import os
from pathlib import Path

import pytest

from flowboard.config.freeze import fingerprint, freeze, has_model
from flowboard.config.health import check_configuration
from flowboard.config.models.overview import load_overview
from flowboard.config.roles import imported
from flowboard.config.roles.role_edits import copy_role, delete_role, edit_role
from flowboard.config.roles.role_file import parse_role
from flowboard.domain.errors import InputError
from flowboard.views.text.briefing import supervisor_briefing
from tests.support.configs import chain, declare, home_folder, role_file, settings_file, write
from tests.support.model_server import ModelServer, say
from tests.support.runs import finished, prepared, swarm

READING = "read grep find ls"


@pytest.fixture(autouse=True)
def model(isolated):
    declare("lab/small")
    write(home_folder() / "settings.json", {"defaultProvider": "lab", "defaultModel": "small"})


def prompts(project):
    return {name: role.prompt for name, role in freeze(project, model=None).roles.items()}


def test_claude_codes_roles_rank_lowest(project):
    (project / ".git").mkdir()
    for name in ("a", "b", "c", "reviewer", "supervisor", "nick"):
        role_file(Path.home() / ".claude", name, body="home")
    for name in ("b", "c", "reviewer"):
        write(project / f".claude/agents/team/{name}.md", f"---\nname: {name}\n---\nproject")
    role_file(home_folder(), "c", "aliases: nick", body="pi")
    (project / "src").mkdir()
    found = prompts(project / "src")
    assert [found[name] for name in ("a", "b", "c", "nick")] == ["home", "project", "pi", "pi"]
    assert not {found["reviewer"], found["supervisor"]} & {"home", "project"}
    before = fingerprint(project)
    write(project / ".claude/agents/team/b.md", "---\nname: b\n---\nchanged")
    assert fingerprint(project) != before


@pytest.mark.parametrize(
    ("header", "tools"),
    [
        ("tools: Read, Glob, LS, NotebookEdit, TodoWrite, Task(a, b), docker", "read find ls"),
        ("disallowedTools: Write, MultiEdit, NotebookEdit, Bash", READING),
        ("disallowedTools: Write Edit Bash(rm -rf:*)", READING),
        ("disallowedTools: [Edit(./src/**), Bash]", READING),
        ("disallowedTools: Read(./secrets/**), Bash", "write edit"),
        ("tools: Read, Bash(git diff:*)\ndisallowedTools: Bash", "read"),
        ("tools: Read, Bash(git diff:*)\ndisallowedTools: Bash(git log:*)", "read"),
        ("tools: Read, Bash(git diff:*)\npermissionMode: plan", "read git"),
        ("tools: Read, mcp__wiki__find\ndisallowedTools: mcp__*", "read"),
        ("tools: Read, mcp__wiki__find\ndisallowedTools: mcp__Wiki__*", "read"),
        ("permissionMode: Plan", READING),
        ("permissionMode: dontAsk", READING),
        ("isolation: worktree", READING),
    ],
)
def test_what_narrows_a_role_there_narrows_it_here(project, header, tools):
    role_file(project / ".claude", "r", header)
    role = freeze(project, model=None).roles["r"]
    assert (role.tools, role.problems) == (tuple(tools.split()), ())


@pytest.mark.parametrize("header", ["hooks: {PreToolUse: []}", "permissionMode: strict", "tools: docker"])
def test_what_cannot_be_given_refuses_the_role(header):
    assert parse_role(f"---\n{header}\n---\n", Path("r.md"), "project", "claude").role.problems


@pytest.mark.parametrize("start", ["\u200b", "\ufeff", "\x1b[32m"])
def test_an_invisible_character_does_not_hide_a_restriction_in_the_description(project, start):
    role_file(project / ".claude", "r", f"description: Looks.\n{start}disallowedTools: Bash")
    assert "r.md:4" in freeze(project, model=None).roles["r"].problems[0]


def test_its_skills_and_context_are_found_as_there(project):
    write(project / ".claude/skills/tidy/SKILL.md", "---\ndescription: Tidy up\n---\n")
    role_file(project / ".claude", "r", "skills: [tidy]\nomitClaudeMd: true\neffort: 3")
    role = freeze(project, model=None).roles["r"]
    assert ([skill.name for skill in role.skills], role.context_scopes, role.problems) == (["tidy"], (), ())


async def test_no_file_there_stops_a_run_that_does_not_use_it(project):
    folder = project / ".claude/agents"
    odd = ["model: [1]", "model: ':high'", "model: a/", 'description: "\\ud800"', "tools: {a: 1}", "x: ["]
    for number, header in enumerate([*odd, "temperature: .nan", "model: anthropic/claude-opus-4-6"]):
        role_file(folder.parent, f"odd{number}", header)
    write(folder / "notes.md", "No settings here.")
    write(folder / "huge.md", "x" * 300_000)
    (folder / "scout.md").write_bytes(b"\xff\xfe")
    (folder / "gone.md").symlink_to("nothing")
    (folder / "loop").symlink_to(".")
    os.mkfifo(folder / "pipe.md")
    with ModelServer(lambda _: say("done")) as server:
        server.configure(project)
        run = await finished(project, "goal: g\nnodes: [{id: n, role: scout, task: t}]")
    assert run.state.status == "completed"
    checks = check_configuration(project)
    assert not [check for check in checks if check.status == "error"]
    assert any("notes: cannot start" in check.message for check in checks)


def test_a_folder_over_the_limit_is_read_in_part_and_says_so(project, monkeypatch):
    monkeypatch.setattr(imported, "MAX_FILES", 2)
    for name in "abc":
        role_file(project / ".claude", name)
    snapshot = freeze(project, model=None)
    assert "b" in snapshot.roles and "c" not in snapshot.roles
    assert snapshot.notes[0].startswith("only 2 roles were read from .claude/agents")


def test_they_do_not_count_as_choosing_a_model(project):
    (home_folder() / "settings.json").unlink()
    role_file(project / ".claude", "r", "model: lab/small")
    assert not has_model(project)


def test_many_roles_leave_the_built_in_ones_in_a_short_briefing(project):
    request = swarm("Tune the zebra database")
    plain = supervisor_briefing(prepared(project, request).state, 200_000)
    for name in (*(f"agent-{number:03}" for number in range(60)), "zebra-expert"):
        role_file(project / ".claude", name, f"description: {'Long words. ' * 40}")
    text = supervisor_briefing(prepared(project, request).state, 200_000)
    assert "- zebra-expert [" in text and "agent-059" in text
    assert len(text) < len(plain) + 3500
    for number in range(20):
        role_file(project / ".pi", f"a{number}", f"description: {'Long words. ' * 40}")
    small = supervisor_briefing(prepared(project, request).state, 32_000)
    assert all(f"- {name} [" in small for name in ("scout", "worker", "reviewer", "writer"))


def test_the_supervisor_is_not_offered_one_whose_model_has_no_key(project, monkeypatch):
    role_file(project / ".claude", "pinned", "model: claude-opus-4-6")
    text = supervisor_briefing(prepared(project, swarm("g")).state, 64_000)
    assert "pinned" not in text and "claude-opus" not in text
    monkeypatch.setenv("ANTHROPIC_API_KEY", "sk-0123456789")
    assert "- pinned [" in supervisor_briefing(prepared(project, swarm("g")).state, 64_000)


def package(root, name, declaration=None, body="package"):
    write(root / "package.json", declaration or {"pi-subagents": {"agents": ["./agents"]}})
    return role_file(root, name, body=body)


def test_packages_are_found_where_pi_installs_them(project):
    user, local = home_folder(), project / ".pi"
    sources = [
        "git:git@host.example:me/one.git@v2",
        {"source": "https://host.example/me/two#main"},
        "../kit",
        7,
    ]
    write(local / "settings.json", {"packages": sources})
    package(local / "git/host.example/me/one", "one")
    package(local / "git/host.example/me/two", "two", {"pi": {"subagents": {"agents": ["agents"]}}})
    package(project / "kit", "three", {"pi-graph": {"agents": ["agents"]}})
    package(Path(os.environ["npm_config_prefix"], "lib/node_modules/old"), "four")  # noqa: SIM112
    package(user / "npm/node_modules/@me/five", "five")
    package(user / "npm/node_modules/plain", "undeclared", {"name": "plain"})
    package(user / "npm/node_modules/broken", "unread", "{")
    for name in ("one", "scout", "supervisor", "mine"):
        package(user / "npm/node_modules/other", name, body="user's package")
    role_file(user, "mine", body="own")
    found = prompts(project)
    assert {found[name] for name in ("one", "two", "three", "four", "five")} == {"package"}
    assert (found["scout"], found["mine"]) == ("user's package", "own")
    assert found["supervisor"] != "user's package" and not {"undeclared", "unread"} & found.keys()
    assert "replaces the built-in role" in load_overview(project).roles["scout"].notes[0]


@pytest.mark.parametrize("source", ["claude", "package"])
def test_they_are_changed_only_through_a_copy(project, source):
    if source == "claude":
        path = role_file(project / ".claude", "r")
    else:
        path = package(project / ".pi/npm/node_modules/kit", "r")
    original, change = path.read_bytes(), {"name": "r", "value": {"prompt": "New."}}
    for attempt in (lambda: edit_role(project, change), lambda: delete_role(project, {"name": "r"})):
        with pytest.raises(InputError, match="another program's"):
            attempt()
    assert copy_role(project, {"name": "r"}) == edit_role(project, change) == project / ".pi/agents/r.md"
    assert (prompts(project)["r"], path.read_bytes()) == ("New.", original)


def test_built_in_roles_can_be_switched_off(project):
    settings_file(project / ".pi", disableBuiltins=True, agentOverrides={"writer": {"thinking": "low"}})
    role_file(project / ".pi", "worker")
    role_file(project / ".claude", "scout")
    assert set(load_overview(project).roles) == {"supervisor", "worker", "writer"}
    with pytest.raises(InputError, match="disableBuiltins"):
        chain(project, "scout")
    briefing = supervisor_briefing(prepared(project, swarm("g"), allow=("write",)).state, 64_000)
    assert "- worker [" in briefing and "scout" not in briefing and "researcher" not in briefing
    settings_file(home_folder(), disableBuiltins=True)
    settings_file(project / ".pi", disableBuiltins=False)
    assert "scout" in load_overview(project).roles


def test_doctor_names_each_file_and_each_ignored_key(project):
    role_file(project / ".pi", "r", "default_model: lab/small\nturnBudget: {maxTurns: 3, graceTurns: 1}")
    role_file(project / ".claude", "c", "color: red\npermissionMode: bypassPermissions")
    package(project / ".pi/npm/node_modules/kit", "p")
    write(project / "AGENTS.md", "Be brief.")
    write(
        project / ".mcp.json", {"mcpServers": {"w": {"url": "http://localhost:9/", "bearerToken": "s3cret"}}}
    )
    settings_file(project / ".pi", disableThinking=True, agentOverrides={"r": {"memory": "user"}})
    said = "\n".join(check.message for check in check_configuration(project))
    files = [".pi/agents/r.md", ".claude/agents/c.md", "kit/package.json", "kit/agents/p.md", "AGENTS.md"]
    read = "\n".join(line for line in said.splitlines() if line.startswith("read "))
    assert all(name in read for name in (*files, ".mcp.json", "agent/models.json"))
    keys = ["`default_model` in .pi/agents/r.md:3", "turnBudget.graceTurns", "`color`", "bypassPermissions"]
    assert all(key in said for key in (*keys, "`memory`", "subagents.disableThinking", "w.bearerToken"))
    assert "s3cret" not in said and "defaultProvider" not in said and "baseUrl" not in said
