import pytest

from flowboard.worker.context import NeedsAnswer
from flowboard.worker.shell.output import MAX_BYTES
from flowboard.worker.tools.base import Output, Tool
from flowboard.worker.tools.guard import call_tool
from tests.support.workbench import commit_files, context_of, files_in, git, site_of, use, write_files

SECRETS = [".env", "api/.env.local", "api/.ENV.Production", "prod.env", ".pi/mcp.json", "keys/id_ed25519"]


@pytest.fixture
def context(project, monkeypatch):
    """A project with a secret in every place that is protected, and ways to reach them by another name."""
    monkeypatch.setenv("PI_CODING_AGENT_DIR", str(project / "pi-home"))
    closed = [*SECRETS, ".git/config", "pi-home/auth.json", ".pi/agents-flow/runs/other/artifacts/a.txt"]
    write_files(project, dict.fromkeys([*closed, "../outside/file", "../project-2/file"], "SECRET"))
    write_files(project, {".env.example": "open", "../papers/a.md": "open", "../papers/.env": "SECRET"})
    for name, target in {
        "to-env": ".env",
        "to-outside": "../outside",
        "loop": "loop",
        "to-git": ".git",
    }.items():
        (project / name).symlink_to(target)
    return context_of(site_of(project), readable=(str(project.parent / "papers"),))


async def test_protected_files_cannot_be_read_by_any_name(project, context):
    others = [
        ".git/config",
        "pi-home/auth.json",
        ".pi/agents-flow/runs/other/artifacts/a.txt",
        "../papers/.env",
    ]
    roundabout = ["to-env", "to-outside/file", "../project-2/file", "api/../.env", "loop/../to-outside/file"]
    for path in [*SECRETS, *others, *roundabout, str(project.parent / "outside/file")]:
        for tool in ("read", "grep"):
            output = await use(context, tool, path=path, pattern="S")
            assert (output.error, "SECRET" in output.text, output.facts) == (True, False, ()), path


async def test_searches_show_only_what_read_would(project, context):
    assert (await use(context, "grep", pattern="SECRET|open")).text == ".env.example:1: open"
    assert (
        await use(context, "grep", pattern=".", path="../papers")
    ).text == f"{project.parent}/papers/a.md:1: open"
    listing = [".env.example", ".pi/", "api/", "keys/", "pi-home/"]
    assert (await use(context, "find", pattern="*")).text.split("\n") == listing
    assert (await use(context, "ls")).text.split("\n") == listing


async def test_only_the_workspace_can_be_written_and_never_git_or_roles(project, context):
    before = files_in(project.parent)
    settings = [
        ".git/hooks/pre-commit",
        ".GIT/config",
        ".g\u200cit/config",
        "to-git/x",
        "lib/.git",
        ".Pi/agents/a.md",
        ".agents/scout.md",
        "lib/.Claude/agents/a.md",
    ]
    for path in [*settings, ".env", "pi-home/auth.json", "../papers/a.md", "to-outside/new", "~/new"]:
        assert (await use(context, "write", path=path, content="x")).error, path
        assert (await use(context, "edit", path=path, oldText="E", newText="x")).error, path
    assert files_in(project.parent) == before


async def test_long_output_is_cut_and_its_whole_copy_can_be_read(context, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-test-0123456789")

    async def talk(*_):
        return Output("filler\n" * 50_000 + "sk-test-0123456789")

    output = await call_tool(Tool("talk", "", {}, talk), context, {})
    assert len(output.text) < MAX_BYTES
    path = output.text.rpartition("read or grep ")[2].removesuffix("]")
    assert (await use(context, "read", path=path, offset=50_001)).text.startswith("50001\t[key hidden]\n")


async def test_a_tool_that_the_role_asks_about_waits_for_a_yes(project):
    def asked(answer=None):
        context = context_of(site_of(project), ask_tools=("write",), answers=answer and {"call1": answer})
        return use(context, "write", path="a", content="text")

    with pytest.raises(NeedsAnswer) as waiting:
        await asked()
    assert (waiting.value.question.kind, '"path": "a"' in waiting.value.question.text) == ("approval", True)
    assert "use b instead" in (await asked("use b instead")).text
    assert not (project / "a").exists()
    await asked("好")
    assert (project / "a").read_text() == "text"


async def test_the_git_tool_shows_history_but_no_secret_and_runs_no_configured_program(project):
    secrets = ["app/.env", "app/a b/.env.local", 'app/q"/.env', "sibling"]
    commit_files(project, dict.fromkeys(secrets, "SECRET 1\n\n-- a/x\n") | {"app/z.py": "one\n"}, "First")
    commit_files(project, dict.fromkeys(secrets, "SECRET 2\n") | {"app/z.py": "one\ntwo\n"}, "Second")
    write_files(project, dict.fromkeys(secrets, "SECRET 3\n") | {"app/z.py": "one\ntwo\nthree\n"})
    write_files(project, {".gitattributes": "* diff=mine", "spy": f"#!/bin/sh\ntouch {project}/ran\n"})
    (project / "spy").chmod(0o755)
    blob = git(project, "rev-parse", "HEAD:app/.env").strip()
    for setting in ("diff.external", "diff.mine.textconv", "core.fsmonitor", "core.pager"):
        git(project, "config", setting, str(project / "spy"))
    git(project, "config", "diff.noprefix", "true")
    context, index = context_of(site_of(project / "app")), (project / ".git/index").read_bytes()

    for arguments, expected in [
        ({"command": "diff"}, "+three"),
        ({"command": "diff", "revision": "HEAD~1..HEAD"}, "+two"),
        ({"command": "diff", "staged": True}, "(nothing)"),
        ({"command": "show"}, "withheld"),
        ({"command": "show", "revision": "HEAD~1"}, "+one"),
        ({"command": "show", "revision": "HEAD~1:z.py"}, "one"),
        ({"command": "log", "offset": 2, "stat": True}, "Tester: First"),
        ({"command": "blame", "path": "z.py", "offset": 2, "limit": 1}, "2) two"),
        ({"command": "status"}, "z.py"),
        ({"command": "show", "revision": "HEAD:.env"}, "Refused"),
        ({"command": "blame", "path": ".env"}, "Refused"),
        ({"command": "show", "path": "../sibling"}, "outside"),
        ({"command": "show", "revision": blob}, "not a commit"),
        ({"command": "diff", "revision": "HEAD:app/.env"}, "not a commit"),
        ({"command": "diff", "revision": "--output=ran"}, "not a commit"),
        ({"command": "diff", "args": ["--no-index"]}, "Wrong arguments"),
        ({"command": "commit"}, "Wrong arguments"),
    ]:
        text = (await use(context, "git", **arguments)).text
        assert (expected in text, "SECRET" in text) == (True, False), (arguments, text)
    assert not (project / "ran").exists()
    assert (project / ".git/index").read_bytes() == index


async def test_a_secret_that_was_once_committed_stays_protected(project):
    commit_files(project, {".env": "SECRET"})
    (project / ".env").unlink()
    write_files(project, {".env/bin/python": ""})
    for arguments in ({"command": "show", "path": ".env"}, {"command": "show"}, {"command": "diff"}):
        text = (await use(context_of(site_of(project)), "git", **arguments)).text
        assert (".env" in text, "SECRET" in text) == (True, False)
