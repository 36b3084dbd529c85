from pathlib import Path

import pytest

from flowboard.bundled import EXAMPLES
from flowboard.config.freeze import freeze
from flowboard.config.models.overview import load_overview
from flowboard.config.roles.role_tools import DEFAULT_TOOLS
from flowboard.domain.errors import InputError
from flowboard.domain.graph.spec import Limits
from tests.support.configs import chain, declare, home_folder, role_file, write

READING = ("read", "grep", "find", "ls")


@pytest.fixture
def view(project):
    declare("lab/large", "lab/small", "desk/coder:14b", "hub/org/hf:team/Net-2.5")
    write(home_folder() / "settings.json", {"defaultProvider": "lab", "defaultModel": "small"})

    def of(header, body="Do the task."):
        role_file(project / ".pi", "r", header, body)
        return load_overview(project).roles["r"]

    return of


def test_ragged_commas_a_suffix_and_a_rule_in_the_body(view):
    body = "First.\n\n---\n\ntools: none of this is a setting"
    role = view(
        "tools: ls,read , find,grep,bash, \nmodel: lab/large:high\nfallbackModels: lab/small, desk/coder:14b",
        body,
    )
    assert role.role.tools == ("ls", "read", "find", "grep", "bash")
    assert (role.model, role.thinking, role.fallbacks) == (
        "lab/large",
        "high",
        ["lab/small", "desk/coder:14b"],
    )
    assert (role.role.prompt, role.problems) == (body, [])


def test_off_is_a_level_and_a_size_is_part_of_the_id(view):
    role = view("model: desk/coder:14b\nthinking: off\ntools: [ls, read]\nfallbackModels: []\nextensions:")
    assert (role.model, role.thinking, role.fallbacks, role.problems) == ("desk/coder:14b", "off", [], [])


@pytest.mark.parametrize(
    ("header", "tools"),
    [
        ("", DEFAULT_TOOLS),
        ("tools:", ()),
        ("tools: []", ()),
        ("Tools: Read，Grep", ("read", "grep")),
        (
            "tools:\n  - Glob\n  - WebFetch\n  - Bash(git log:*)\n  - TodoWrite",
            ("find", "fetch_content", "git"),
        ),
        ("tools:\n- read\n- Bash(npm test, make:*)\n- Bash(git push:*)", ("read",)),
        ("tools: read, subagent, intercom, contact_supervisor", ("read",)),
        ("tools: {write: false, edit: false, bash: false}", READING),
        ("readonly: true", READING),
        ("readOnly: yes\ntools: read, bash", ("read",)),
        ("permissionMode: plan", READING),
        ("disallowed_tools: Write, Edit, Bash(rm:*)", READING),
        ("deny-tools: bash, subagent", (*READING, "write", "edit")),
        ("excludeTools: [bash, write, edit]", READING),
        ('permission:\n  read: allow\n  "*": deny', ("read",)),
    ],
)
def test_tools(view, header, tools):
    role = view(header)
    assert (role.role.tools, role.problems) == (tools, [])


def test_ask_is_kept_for_the_guard(view):
    role = view('tools: ls, edit, bash\npermissions: {"*": deny, ls: allow, bash: ask}').role
    assert (role.tools, role.ask_tools) == (("ls", "bash"), ("bash",))


@pytest.mark.parametrize(
    ("header", "named"),
    [
        ("runner: {type: external-cli, command: other}", "external-cli"),
        ("extensions: ./tools/extra.ts", "./tools/extra.ts"),
        ("tools: read, ./extra.js", "./extra.js"),
        ("tools: read, mcp:wiki", "mcp:wiki"),
        ("tools: read, mcp__wiki__open-page", "mcp:wiki/open-page"),
        ("tools: raed", "Did you mean 'read'"),
        ("excludeTools: bsh", "Did you mean 'bash'"),
        ('permission:\n  bash: {"git *": allow}', "'bash' is not supported"),
        ("permission: {external_directory: deny}", "external_directory"),
        ("tols: read", "tols"),
        ("sandbox: strict", "sandbox"),
        ("blocked_paths: secrets", "blocked_paths"),
        ("fast: true", "fast"),
        ("disabled: true", "switched off"),
        ("skill: absent", "no skill 'absent'"),
        ("model: haiku-4", "Nearest: anthropic/claude-haiku"),
        ("model: premium:high", "'premium' is not a model's name"),
        ("model: larg, smal", "(?s)'larg'.*lab/large.*'smal'.*lab/small"),
    ],
)
def test_what_cannot_be_honoured_is_listed_and_refused_by_name(project, view, header, named):
    assert view(header).problems
    with pytest.raises(InputError, match=named):
        chain(project, "r")


@pytest.mark.parametrize(
    "description",
    [
        "For releases: checks the log, see note #4",
        "Reads notes #4 and #5",
        '"Quoted" at first, then not: so',
        "[beta] checks things",
        'For typos. Like so:\n<example>\nSituation: a long page.\nuser: "Check it"\n</example>',
    ],
)
def test_a_description_that_is_not_yaml_loads_whole_and_keeps_the_limits(view, description):
    role = view(f"description: {description}\ntools: Read\nmaxTurns: 9").role
    assert (role.description, role.tools, role.limits.turns) == (description, ("read",), 9)


@pytest.mark.parametrize(
    ("header", "line"),
    [
        ("tools: [read\nmodel: lab/small", 3),
        ("tools: read\ntools: bash", 4),
        ("tools: read\nallowed-tools: bash", 4),
        ("description: For typos\ntools：read", 4),
        ("description: For typos\n  tools: read", 4),
        ("description: For typos\ntools read", 4),
        ("thinking: hard", 3),
        ("readonly: perhaps", 3),
        ("turnBudget: 5", 3),
    ],
)
def test_a_broken_role_has_no_tools_and_does_not_yield_to_another(project, view, header, line):
    role_file(home_folder(), "r", "tools: bash")
    role = view(header)
    assert role.role.tools == ()
    assert role.problems[0].startswith((f"{role.file.path}:{line}:", f"{role.file.path}:{line + 1}:"))
    with pytest.raises(InputError, match=r"r\.md"):
        chain(project, "r")


def test_a_broken_file_hides_the_role_that_it_names(project):
    write(project / ".pi/agents/my-copy.md", "---\nname: worker\ntools: [read\n---\n")
    assert freeze(project, model=None).roles["worker"].tools == ()


def test_a_nameless_file_in_other_spellings(project):
    header = "description: >\n  Two\n  lines: one.\nprompt_mode: replace\ninherit_context: true\n"
    header += "max_turns: 7\nskills: false"
    write(project / ".pi/agents/auditor.md", f"\n---\n{header}\ncolour: red\n---\nAudit.")
    role = freeze(project, model=None).roles["auditor"]
    assert (role.description, role.appends, role.context) == ("Two lines: one.", False, "fork")
    assert (role.limits.turns, role.inherits_skills, role.problems) == (7, False, ())


def test_limits(view):
    role = view(
        'timeoutMs: 90000\nturnBudget: {"maxTurns":12,"graceTurns":2}\ntoolBudget: {"soft":3,"hard":5}'
    )
    assert role.role.limits == Limits(turns=12, tool_calls=5, minutes=1.5)


def test_a_chinese_file_from_windows(project, view):
    text = "\ufeff---\nname: 校对员\ndescription: 校对：只读 ✅\ntools: read\n"
    text += "model: hub/org/hf:team/Net-2.5\n---\n\n只读。\n"
    write(project / ".pi/agents/x.md", text.replace("\n", "\r\n"))
    role = freeze(project, model=None).roles["校对员"]
    assert (role.description, role.prompt) == ("校对：只读 ✅", "只读。")
    assert chain(project, "校对员") == ["hub/org/hf:team/Net-2.5"]


def test_packages_and_aliases(project):
    role_file(project / ".pi", "a", "package: kit\naliases: first, both, scout")
    role_file(project / ".pi", "b", "alias: both")
    roles = freeze(project, model=None).roles
    assert (roles["first"].name, roles["scout"].name) == ("kit.a", "scout")
    assert "kit.a" in roles["both"].problems[0]


def test_project_overrides_user_overrides_built_in(project, monkeypatch):
    monkeypatch.setenv("PI_GRAPH_EXTRA_AGENT_DIRS", str(project / "extra"))
    folders = [project / "extra", home_folder() / "agents", Path.home() / ".agents"]
    for folder in (*folders, project / ".agents", project / ".pi/agents"):
        write(folder / "scout.md", f"---\n---\nFrom {folder}")
        assert freeze(project, model=None).roles["scout"].prompt == f"From {folder}"


def test_a_run_in_a_subfolder_does_not_hide_the_roles_above(project):
    role_file(project / ".pi", "upstairs")
    (project / "sub/.pi/agents-flow").mkdir(parents=True)
    assert "upstairs" in freeze(project / "sub", model=None).roles


def test_the_examples_work_once_copied(project):
    write(home_folder() / "graph-models.json", (EXAMPLES / "graph-models.json").read_text())
    write(project / ".pi/agents/test-writer.md", (EXAMPLES / "agents/test-writer.md").read_text())
    whole = load_overview(project)
    assert not [remark for view in whole.roles.values() for remark in (*view.problems, *view.notes)]
    assert whole.roles["test-writer"].role.ask_tools == ("bash",)
    assert chain(project, "scout") == ["graph-office/coder-32b", "deepseek/deepseek-flash"]
