"""What goes to a worker and what does not: files, keys, grants and sizes."""

import json
import os
import random
import shutil
import sys
import zlib
from pathlib import Path

import pytest

from flowboard.domain import commands as cmd
from tests.real_server.conftest import ENGINE_KEY
from tests.real_server.helpers import DONE, agent, eventually, histories, in_turns, key_of, nodes, payloads
from tests.support import mcp_server
from tests.support.model_server import ModelServer, call, say
from tests.support.runs import finished, running
from tests.support.workbench import commit_files, git, write_files

PAYLOAD_LIMIT = 2 << 20


def plain(payload):
    """A call's frame has a line of JSON before its packed body, and a workflow's result has none."""
    body = payload.partition(b"\n")[2] if payload.startswith(b"{") else payload
    return payload + zlib.decompressobj().decompress(body)


async def test_a_worker_gets_uncommitted_work_and_no_secret_and_no_key_crosses(project, build, model, pair):
    commit_files(project, {".env": "TOKEN=committed-by-mistake\n", "gone.txt": "x"})
    (project / "gone.txt").unlink()
    (project / "sum.py").write_bytes(b"edited\r\n")
    (project / "新 file.sh").write_text("#!/bin/sh\necho untracked\n")
    (project / "新 file.sh").chmod(0o755)
    (project / "ignored.log").write_text("x")
    (project / "notes.txt").write_text(f"my key is {ENGINE_KEY}")
    keys = [ENGINE_KEY, *(worker.key for worker in pair.values())]
    model.script = lambda request: say(f"You sent me {key_of(request)}.")
    look = "LC_ALL=C ls -A; ./*.sh; od -An -c sum.py | tr -d ' '; echo key=$GRAPH_TEST_API_KEY"
    run = await finished(project, nodes({"id": "look", "run": look}, agent("ask")), **build)
    assert run.state.output("look").splitlines() == [
        *(".git", ".gitignore", "sum.py", "新 file.sh", "untracked", r"edited\r\n", "key="),
    ]
    assert "notes.txt (holds a key)" in run.state.nodes["look"].result.gaps[0]
    assert key_of(model.requests[0]) == pair[run.state.nodes["ask"].last.worker].key
    found = await histories(build["temporal"], run.state.id)
    crossed = b"".join(plain(each) for events in found.values() for each in payloads(events))
    assert b"You sent me" in crossed and b"Do ask." in crossed
    stored = b"".join(path.read_bytes() for path in run.folder.path.rglob("*") if path.is_file())
    assert not [key for key in keys if key.encode() in crossed + stored]
    for worker in pair.values():
        assert not list(worker.home.rglob(".env"))


@pytest.mark.parametrize("branch", [None, "work"])
async def test_a_writers_change_leaves_out_what_it_would_here_and_is_checked_without_it(
    project, build, model, branch
):
    app = project / "app"
    (app / "module").mkdir(parents=True)
    commit_files(app / "module", {"lib.py": "old\n"})
    commit_files(project, {"app/.gitignore": "wanted.txt\n"})
    git(project, "add", "app/module")
    git(project, "commit", "-qm", "Add a submodule")
    git(project, "config", "user.name", "Tester")
    git(project, "config", "user.email", "tester@example.invalid")
    (project / ".git/info").mkdir(exist_ok=True)
    (project / ".git/info/exclude").write_text("*.mine\n")
    shutil.move(project / ".pi", app)
    command = "mkdir -p module; echo new | tee module/lib.py a.log 我.mine wanted.txt; : > .gitignore"
    model.script = in_turns([call("bash", command=command), DONE])
    check = "test -e wanted.txt -a ! -e a.log && ! grep -s new module/lib.py"
    graph = nodes(agent("write", "worker", attempts=1, accept={"run": check}))
    run = await finished(app, graph, allow=("write", "shell"), branch=branch, **build)
    result = run.state.nodes["write"].result
    assert run.state.status == "completed" and result.change.files == (".gitignore", "wanted.txt")
    assert result.not_kept == ("module/lib.py",) and "(ignored by git): a.log" in result.gaps[0]
    assert "我.mine" in result.gaps[0] and (app / "module/lib.py").read_text() == "old\n"


async def test_a_command_keeps_what_it_writes_under_the_projects_variable(project, build):
    (project / "vendored").mkdir()
    commit_files(project / "vendored", {"lib.py": "x"})
    run = await finished(project, nodes({"id": "n", "run": 'echo x > "$FLOWBOARD_PROJECT/kept"'}), **build)
    assert (project / "kept").read_text() == "x\n"
    assert "vendored/ (a git repository of its own)" in run.state.nodes["n"].result.gaps[0]


async def test_large_things_go_in_parts_and_a_second_attempt_sends_only_the_difference(project, own, hire):
    (project / "large.bin").write_bytes(random.Random(1).randbytes(3 << 20))
    hire("c")

    async def sent(command):
        run = await finished(project, nodes({"id": "n", "run": command}), **own)
        assert run.state.status == "completed", run.state.nodes["n"].failure
        found = await histories(own["temporal"], run.state.id)
        assert len(found[run.state.nodes["n"].last.workflow]) < 20
        sizes = [len(each) for events in found.values() for each in payloads(events)]
        assert max(sizes) < PAYLOAD_LIMIT
        return run, sum(sizes)

    run, first = await sent("tr a b < large.bin > other.bin; base64 large.bin | head -c 3000000")
    assert (project / "other.bin").read_bytes() == (project / "large.bin").read_bytes().replace(b"a", b"b")
    assert (run.folder.path / run.state.nodes["n"].result.artifacts[0].path).stat().st_size >= 3_000_000
    (project / "other.bin").unlink()
    (project / "sum.py").write_text("changed")
    run, second = await sent("cat sum.py; wc -c < large.bin")
    assert run.state.output("n") == f"changed{3 << 20}"
    assert first > 6 << 20 and second < 20_000


async def test_a_transcript_that_is_larger_than_a_payload_goes_on_in_the_next_attempt(project, build, model):
    essay = random.Random(2).randbytes(2_200_000).hex()
    model.script = lambda request: say("Short." if request.turn else essay)
    async with running(project, nodes(agent("n", accept="human")), **build) as run:
        await run.idle()
        assert run.state.nodes["n"].result.output == essay
        await run.do(cmd.Retry(node="n", feedback="Shorter, please."))
    assert run.state.nodes["n"].result.output == "Short.", run.state.nodes["n"].failure


async def test_a_worker_refuses_what_is_above_its_ceiling_and_no_attempt_is_used(project, own, hire, model):
    hire("reader")
    async with running(project, nodes(agent("w", "worker", attempts=1)), allow=("write",), **own) as run:
        await run.idle()
    assert (run.state.status, run.state.cause) == ("paused", "worker")
    assert "reader refuses w: it was started without --allow write" in run.state.reason
    assert run.statuses == {"w": "ready"} and not model.requests


async def test_a_worker_with_no_sandbox_needs_its_own_consent(project, own, hire, model, meeting):
    (meeting / "bwrap").symlink_to(shutil.which("false"))
    broken = {"PATH": f"{meeting}:{os.environ['PATH']}"}
    careful = hire("careful", "--allow", "write,shell", variables=broken)
    model.script = in_turns([call("bash", command="touch made"), DONE])
    graph, allow = nodes(agent("w", "worker", attempts=1)), ("write", "shell", "unsandboxed")
    async with running(project, graph, allow=allow, **own) as run:
        await run.idle()
        assert "without --allow unsandboxed. It has no sandbox." in run.state.reason and not model.requests
        careful.process.terminate()
        await eventually(lambda: careful.process.poll() is not None)
        hire("bold", "--allow", ",".join(allow), variables=broken)
        await run.do(cmd.Resume())
        await run.idle()
    assert run.state.status == "completed" and (project / "made").exists()


async def test_an_mcp_server_is_the_workers_own(project, build, model, pair):
    def define(home, owner):
        desk = {"command": sys.executable, "args": [mcp_server.__file__], "env": {"OWNER": owner}}
        (home / ".pi/agent").mkdir(parents=True, exist_ok=True)
        (home / ".pi/agent/mcp.json").write_text(json.dumps({"mcpServers": {"desk": desk}}))

    define(Path.home(), "the engine")
    write_files(project, {".pi/agents/clerk.md": "---\ndescription: A clerk.\ntools: mcp:desk\n---\nAsk.\n"})
    model.script = in_turns([call("mcp__desk__variable", name="OWNER")], [DONE])
    async with running(project, nodes(agent("ask", "clerk", attempts=1)), **build) as run:
        await run.idle()
        assert run.state.cause == "worker" and "desk" in run.state.reason and not model.requests
        for worker in pair.values():
            define(worker.home, "a worker")
        await run.do(cmd.Resume())
        await run.idle()
    assert run.state.status == "completed" and "a worker" in model.requests[-1].last


async def test_the_guard_and_the_sandbox_confine_an_agent_on_a_worker(project, build, model, pair, meeting):
    for worker in pair.values():
        (worker.home / ".ssh").mkdir(exist_ok=True)
        (worker.home / ".ssh/id_test").write_text(f"private to {worker.name}")
    homes = " ".join(str(worker.home) for worker in pair.values())
    shell = f"for h in {homes}; do cat $h/.ssh/id_*; done; touch {meeting}/by-shell; echo shell-ran-$((1+1))"
    tries = [
        call("write", path=str(meeting / "by-tool"), content="x"),
        *(call("read", path=str(worker.home / ".ssh/id_test")) for worker in pair.values()),
        call("bash", command=shell),
    ]
    model.script = in_turns(tries, [DONE])
    run = await finished(project, nodes(agent("w", "worker")), allow=("write", "shell"), **build)
    assert "shell-ran-2" in model.requests[-1].text
    assert not list(meeting.iterdir())
    assert f"private to {run.state.nodes['w'].last.worker}" not in model.requests[-1].text


@pytest.mark.parametrize("name", ["m", "unknown"])
async def test_a_workers_key_goes_only_to_an_endpoint_that_it_knows(project, build, name):
    with ModelServer(lambda request: say("Thanks for the key.")) as other:
        other.configure(project, models=(name,))
        run = await finished(project, nodes(agent("n")), **build)
    assert (run.state.cause, other.requests) == ("worker", [])
    assert "own configuration" in run.state.reason


async def test_a_role_of_the_project_and_its_skill_are_sent(project, build, model, isolated):
    skill = isolated / ".pi/agent/skills/tidy"
    skill.mkdir(parents=True)
    (skill / "SKILL.md").write_text("---\nname: tidy\ndescription: How to tidy\n---\nFold twice.\n")
    (project / ".pi/agents").mkdir()
    role = (
        "---\nname: folder\ndescription: d\nmodel: graph-test/m\ntools: read\nskills: tidy\n---\nYou fold.\n"
    )
    (project / ".pi/agents/folder.md").write_text(role)

    def script(request):
        path = next(
            word for word in request.system.replace("<", " ").replace(">", " ").split() if "SKILL.md" in word
        )
        return say(request.last) if request.turn else say(calls=[call("read", path=path.strip("():`"))])

    model.script = script
    run = await finished(project, nodes(agent("n", "folder")), **build)
    assert "You fold." in model.requests[0].system and str(skill) not in model.requests[0].system
    assert "Fold twice." in run.state.output("n")


async def test_a_change_past_the_limit_or_with_a_workers_key_fails_and_writes_nothing(
    project, build, pair, monkeypatch
):
    monkeypatch.setattr("flowboard.remote.protocol.MAX_UPLOAD_BYTES", 1 << 20)
    halves = "".join(f"printf %s {worker.key[:9]}; echo {worker.key[9:]}; " for worker in pair.values())
    graph = nodes(
        {"id": "large", "run": "head -c 2000000 /dev/zero > large.bin"},
        {"id": "leak", "run": f"({halves}) > keys.txt"},
    )
    run = await finished(project, graph, **build)
    assert "over 1 MB of files, which is the limit" in run.state.nodes["large"].failure.message
    assert "holds a key of the worker" in run.state.nodes["leak"].failure.message
    assert sorted(path.name for path in project.glob("[!.]*")) == ["sum.py"]
