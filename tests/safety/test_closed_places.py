"""Every name that the safety page lists, for the tools and for the sandbox."""

import os
import pwd
import shlex
import tempfile
from pathlib import Path

import pytest

from flowboard.worker.shell.sandbox_rules import SandboxRules, seatbelt
from tests.safety.scripts import answers_to, planning
from tests.support.configs import home_folder, role_file, write
from tests.support.model_server import call
from tests.support.runs import finished, swarm
from tests.support.supervisors import agent
from tests.support.web_site import WebSite
from tests.support.workbench import commit_files, files_in, git, write_files

CLOSED = [
    *(".env", ".env.local", "prod.env", ".envrc", ".netrc", ".npmrc", ".pypirc", ".pgpass"),
    *(".git-credentials", ".mcp.json", "id_rsa", "id_dsa", "id_ecdsa", "id_ed25519"),
    *(".ssh/config", ".aws/credentials", ".gnupg/key"),
]
SAMPLES = [".env.example", ".env.sample", ".env.template", ".env.dist"]
SECRET = "hush-hush"


async def test_each_secret_file_can_be_neither_read_nor_written(project, model):
    write_files(project, dict.fromkeys(CLOSED, SECRET))
    before = files_in(project)
    calls = [call(tool, path=name, content="x") for tool in ("read", "write") for name in CLOSED]
    answers = await answers_to(project, model, *calls, allow=("write",))
    assert SECRET not in "".join(answers) and files_in(project) == before


async def test_each_sample_of_an_env_file_can_be_read_and_written(project, model):
    write_files(project, dict.fromkeys(SAMPLES, "open"))
    calls = [call(tool, path=name, content="new") for tool in ("read", "write") for name in SAMPLES]
    answers = await answers_to(project, model, *calls, allow=("write",))
    assert answers[: len(SAMPLES)] == ["1\topen"] * len(SAMPLES)
    assert {(project / name).read_text() for name in SAMPLES} == {"new"}


async def test_pis_keys_and_the_record_of_trust_are_closed_even_inside_the_project(
    project, model, monkeypatch
):
    monkeypatch.setenv("PI_CODING_AGENT_DIR", str(project / "settings"))
    names = [f"settings/{name}.json" for name in ("auth", "models", "flowboard-trust")]
    write_files(project, dict.fromkeys(names, "{}"))
    calls = [call(tool, path=name, content="x") for tool in ("read", "write") for name in names]
    answers = await answers_to(project, model, *calls, allow=("write",))
    assert "{}" not in answers and {(project / name).read_text() for name in names} == {"{}"}


async def test_pi_and_git_stay_unwritable_behind_a_link(project, model):
    write_files(project, {"linked/kept": ""})
    (project / ".git").symlink_to("linked")
    await answers_to(project, model, call("write", path=".git/new", content="x"), allow=("write",))
    assert not (project / "linked/new").exists()


async def test_sources_and_skills_can_be_read_and_not_written(project, model, tmp_path):
    skill = home_folder() / "skills" / "tidy"
    write(skill / "SKILL.md", "---\nname: tidy\ndescription: Tidies.\n---\nTidy up.\n")
    files = [write(skill / "rules.md", "open"), write(tmp_path / "papers" / "a.md", "open")]
    role_file(home_folder(), "worker", "tools: read, write\nskills: tidy")
    calls = [call(tool, path=str(path), content="x") for tool in ("read", "write") for path in files]
    answers = await answers_to(project, model, *calls, allow=("write",), sources=(str(files[1].parent),))
    assert answers[:2] == ["1\topen", "1\topen"]
    assert [path.read_text() for path in files] == ["open", "open"]


async def test_the_sandbox_hides_each_secret_in_the_project_the_sources_and_the_home_folder(
    sandbox, project, model, isolated
):
    papers, stores = isolated / "papers", [".docker/config.json", ".kube/config", ".config/gh/hosts.yml"]
    for folder, names in ((project, CLOSED), (papers, CLOSED), (isolated, stores)):
        write_files(folder, dict.fromkeys(names, SECRET) | {"notes": "open"})
    # The home folder is a source only so that it is there at all: the sandbox empties /tmp, where it lies.
    search = call("bash", command=f"grep -rhxE 'open|{SECRET}' . ~ 2>/dev/null; true")
    answers = await answers_to(project, model, search, allow=("shell",), sources=(str(isolated),))
    assert answers[0].split() == ["open"] * 3


async def test_the_sandbox_unsets_each_kind_of_secret_variable(sandbox, project, model, monkeypatch):
    for word in ("KEY", "TOKEN", "SECRET", "PASSWORD", "CREDENTIALS", "KEYBOARD"):
        monkeypatch.setenv(f"SHOP_{word}_1", "x")
    answers = await answers_to(project, model, call("bash", command="env | grep ^SHOP_"), allow=("shell",))
    assert answers == ["SHOP_KEYBOARD_1=x"]


async def test_in_the_sandbox_the_rest_of_the_machine_is_read_only_and_tmp_is_fresh(sandbox, project, model):
    home = shlex.quote(pwd.getpwuid(os.getuid()).pw_dir)
    with tempfile.NamedTemporaryFile(dir="/tmp") as mine:
        command = f'for each in /usr {home} "$TMPDIR"; do test -w "$each" && echo "$each"; done; '
        command += f'test -e "$TMPDIR/{Path(mine.name).name}" || echo fresh'
        answers = await answers_to(project, model, call("bash", command=command), allow=("shell",))
    assert answers[0].split()[1:] == ["fresh"]


@pytest.mark.parametrize(("allow", "verdict"), [((), "rejected"), (("network",), "accepted")])
async def test_the_supervisors_check_has_the_network_only_with_the_grant(
    sandbox, project, model, allow, verdict
):
    with WebSite() as site:
        check = {"run": f"exec 3<>/dev/tcp/127.0.0.1/{site.port}"}
        model.script = planning(agent("a", accept=check, attempts=1))
        run = await finished(project, swarm("g"), allow=("shell", *allow))
    assert run.statuses == {"a": verdict}


async def test_a_writer_and_the_git_tool_run_no_hook_and_no_textconv(project, model, tmp_path):
    commit_files(project, {"code": "old\n", ".gitattributes": "* diff=mine"})
    spy = f"#!/bin/sh\ntouch {shlex.quote(str(tmp_path / 'ran'))}\n"
    for name in ("post-checkout", "post-index-change", "reference-transaction", "textconv"):
        write(project / ".git/hooks" / name, spy).chmod(0o755)
    git(project, "config", "diff.mine.textconv", str(project / ".git/hooks/textconv"))
    calls = [call("git", command="blame", path="code"), call("write", path="code", content="new\n")]
    answers = await answers_to(project, model, *calls, allow=("write",))
    assert answers[0].endswith("old") and (project / "code").read_text() == "new\n"
    assert not (tmp_path / "ran").exists()


def test_the_macos_profile_denies_what_it_does_not_name_and_the_reading_of_secrets():
    workspace = Path("/project")
    profile = seatbelt(SandboxRules(workspace, hidden=(workspace / ".env",)))[2].splitlines()
    assert "(deny default)" in profile
    assert profile[-1].startswith("(deny ") and {"file-read-data", "file-write*"} <= set(profile[-1].split())
