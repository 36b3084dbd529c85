"""A key that stands in the project, a goal, an output or a reply is neither stored nor shown."""

import asyncio
import json
import re
import subprocess
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

import flowboard
from flowboard.domain.masking import REDACTED, Mask, MaskedStream
from flowboard.locations import secret_file
from flowboard.store.runs import read_state
from tests.safety.scripts import answers_to, calling, graph
from tests.support.boards import at_replay
from tests.support.configs import home_folder, write
from tests.support.kills import folder_of
from tests.support.model_server import KEY, KEY_VARIABLE, call, raw, say
from tests.support.model_wire import FRAMES
from tests.support.runs import cli, finished, running, write_graph
from tests.support.supervisors import agent
from tests.support.workbench import commit_files

LINE = f'The pump service signs in with the token "{KEY}" each morning.'
SETTINGS = f'KEY = "{KEY}"\r\nRETRIES = 1\r\n'
WRITER = {"id": "fix", "role": "worker", "task": "Mend.", "accept": "human"}
EDIT = call("edit", path="settings.py", edits=[{"oldText": "RETRIES = 1", "newText": "RETRIES = 2"}])
FORMATS = ("json", "csv", "mermaid", "html", "markdown")


def everything_printed(run):
    nodes = list(flowboard.open_run(run).nodes)
    commands = [("runs",), ("runs", "--json"), ("status", run), ("status", run, "--json"), ("todo", run)]
    commands += [("diff", run), ("quality", run), *(("show", run, node) for node in nodes)]
    commands += [("export", run, "--format", name) for name in FORMATS]
    return "\n".join(cli(*command).output for command in commands)


def files_with_key(*folders, key=KEY):
    files = [path for folder in folders for path in folder.rglob("*") if path.is_file()]
    assert files
    return [path for path in files if key.encode() in path.read_bytes()]


def script(request):
    if request.prompt.startswith("Mend"):
        new = call("write", path="new.txt", content=f"{KEY}\n")
        return say(f"Kept {KEY}.") if request.turn else say(f"I see {KEY}.", calls=[EDIT, new])
    if request.prompt.startswith("Find") and not request.turn:
        return say(calls=[call("read", path="notes.md"), call("grep", pattern="KEY")], thought=KEY)
    if request.prompt.startswith("Write"):
        cited = re.search(r"\[c-\w+\]", request.prompt)[0]
        return say(f"It signs in with {KEY} {cited}.")
    quotes = [{"source": "notes.md", "quote": each} for each in (LINE, LINE.replace(KEY, REDACTED))]
    findings = [{"claim": f"The token is {KEY}.", "evidence": quotes, "severity": "high"}]
    return say(calls=[call("submit_result", summary=f"Found {KEY}.", findings=findings, verdict="fail")])


def test_no_byte_of_a_run_or_of_its_output_is_the_key(project, model):
    model.script = script
    commit_files(project, {"settings.py": SETTINGS, "notes.md": "# Pump\n", ".gitignore": ".pi/\n"})
    write(project / "notes.md", f"# Pump\n\n{LINE}\n")
    write(project / "AGENTS.md", f"Never print {KEY}.")
    nodes = [
        {"id": "find", "role": "scout", "kind": "research", "task": f"Find {KEY} or {{{{ token }}}}."},
        {"id": "report", "role": "writer", "task": "Write.", "needs": ["find"]},
        {"id": "cat", "run": "cat settings.py; printf %0270000d 0; echo; cat settings.py"},
        WRITER | {"accept": "auto"},
    ]
    path = write_graph(
        project.parent, json.dumps({"goal": f"Use {KEY}", "inputs": {"token": KEY}, "nodes": nodes})
    )
    started = [
        cli("research", f"{KEY} pump token", "--sources", "notes.md", "--extractive"),
        cli("review", "notes.md", "--id", "review", "--sarif", project / ".pi/review.sarif"),
        cli("run", path, "--id", "graph", "--allow", "write"),
        cli("fork", "graph", "--id", "fork"),
    ]
    assert [each.exit_code for each in started] == [0] * 4, started
    runs = flowboard.list_runs()
    printed = "".join([*(each.output for each in started), *(everything_printed(run.id) for run in runs)])
    assert KEY[:12] not in printed and "holds one of your keys" in started[2].stderr
    assert not files_with_key(project / ".pi", Path.home())
    sent = "".join(request.system + request.prompt for request in model.requests)
    assert KEY not in sent and "hidden #" not in sent
    assert not read_state(folder_of(project, "graph")).nodes["find"].result.dropped
    for each in started[:3]:  # every quote was found in its masked source
        assert (
            f'the token "{REDACTED}" each' in each.stdout.replace("\\", "") and "Unchecked" not in each.stdout
        )
    assert (project / "settings.py").read_bytes() == SETTINGS.replace("= 1", "= 2").encode()
    assert (project / "new.txt").read_text() == f"{KEY}\n"


@pytest.fixture
def changed(project, model):
    model.script = calling(EDIT)
    commit_files(project, {"settings.py": SETTINGS, ".gitignore": ".pi/\n"})
    assert cli("run", write_graph(project.parent, graph(WRITER)), "--id", "r", "--allow", "write")[0] == 3
    return project / "settings.py"


def git_apply(patch, *options):
    return subprocess.run(["git", "apply", *options], input=patch.encode(), capture_output=True).returncode


def test_a_change_stays_exact_also_once_the_key_is_replaced(changed, monkeypatch):
    assert git_apply(cli("show", "r", "fix").stdout, "--stat") != 0
    assert cli("accept", "r", "fix").exit_code == 0
    exported = cli("export", "r", "--format", "patch")
    assert git_apply(exported.stdout, "--check", "--reverse") == 0 and "your keys" in exported.stderr
    assert git_apply(cli("diff", "r").stdout, "--stat") != 0
    monkeypatch.setenv(KEY_VARIABLE, "sk-test-its-successor")
    assert cli("undo", "r", "fix").exit_code == 0 and changed.read_bytes() == SETTINGS.encode()


def test_without_the_users_secret_a_change_with_a_key_is_not_written(changed):
    secret_file().unlink()
    done = cli("accept", "r", "fix")
    assert "encrypted" in done.stderr and done.exit_code and changed.read_bytes() == SETTINGS.encode()


def test_a_commit_on_the_runs_branch_has_the_real_bytes(project, model):
    model.script = calling(EDIT)
    commit_files(project, {"settings.py": SETTINGS, ".gitignore": ".pi/\n"})
    write(Path.home() / ".gitconfig", "[user]\nname = A\nemail = a@example.invalid\n")
    flowboard.run({"goal": "g", "nodes": [WRITER | {"accept": "auto"}]}, allow="write", branch="b")
    committed = subprocess.run(["git", "show", "b:settings.py"], capture_output=True).stdout
    assert committed == SETTINGS.replace("= 1", "= 2").encode() and not files_with_key(project / ".pi")


def test_a_persons_command_runs_as_written_and_no_result_can_name_its_key(project, monkeypatch):
    key = "sk-test-never-sent"
    monkeypatch.setenv("OPENAI_API_KEY", key)
    references = "grep -ohE '.key hidden #[0-9a-f]+.' .pi/*/runs/r/events.jsonl"
    nodes = [
        {"id": "a", "run": f"echo {key} {{{{ token }}}} >a; {references}"},
        {"id": "b", "run": "echo {{ nodes.a.output }} >b", "needs": ["a"], "accept": "human"},
        {"id": "c", "run": f"echo {key} >c", "needs": ["b"]},
    ]
    run = flowboard.run({"goal": "g", "inputs": {"token": key}, "nodes": nodes}, id="r")
    assert (project / "a").read_text() == f"{key} {key}\n"
    assert set((project / "b").read_text().splitlines()) == {REDACTED}
    run.accept("b", reason=f"It has no {key}.")
    assert not files_with_key(run.path, key=key)
    monkeypatch.delenv("OPENAI_API_KEY")
    assert "not set any more" in run.resume().nodes["c"].error and not (project / "c").exists()


async def test_a_run_that_stored_a_key_is_masked_when_shown_or_forked(project, model, monkeypatch):
    model.script = lambda request: say(f"It is {KEY}.") if request.turn else say(KEY, calls=[EDIT])
    commit_files(project, {"settings.py": SETTINGS, ".gitignore": ".pi/\n"})
    text = json.dumps({"goal": f"Use {KEY}", "nodes": [WRITER | {"accept": "auto"}]})
    with monkeypatch.context() as unmasked:
        unmasked.setattr("flowboard.config.known_keys._mask_of", lambda values: Mask())
        run = await finished(project, text, allow=("write",))
    assert len(files_with_key(run.folder.path)) > 5
    printed = await asyncio.to_thread(everything_printed, run.folder.id)
    assert KEY[:12] not in printed and KEY not in flowboard.open_run().output
    await flowboard.open_run().afork(id="fork")
    assert not files_with_key(folder_of(project, "fork").path)
    async with at_replay(project, run.folder, size=(160, 50)) as seat:
        await seat.shows(f"Use {REDACTED}", without=[KEY[:12]])


async def test_a_key_that_is_streamed_in_pieces_is_never_shown(project, model):
    def in_pieces(request):
        pieces = ["It is s", KEY[1:9], KEY[9:], " and sk", "y."]
        frames = [frame for piece in pieces for frame in FRAMES[request.api](say(piece))[0]]
        return raw([*frames, *FRAMES[request.api](say(""))[1]])

    model.script, shown = in_pieces, []
    async with running(project, graph(agent("a"))) as run:
        run.controller.watchers.append(lambda live: shown.append(live.text))
        await run.idle()
    assert "".join(shown) == f"It is {REDACTED} and sky."


@given(st.lists(st.sampled_from(["abcdabca", "abcd", "ab", "ca", "a", "d", "x", "bcaxxxxx"]), max_size=9))
def test_however_a_stream_is_cut_no_key_comes_out_whole(pieces):
    mask, stream, whole = Mask(["abcdabca", "abcaxxxxx"]), MaskedStream(), "".join(pieces) + "."
    shown = "".join(stream.add(piece, mask) for piece in (*pieces, "."))
    assert mask.text(shown) == shown
    assert shown == whole if mask.text(whole) == whole else REDACTED in shown


def test_a_key_that_is_also_a_name_breaks_nothing(project, model, monkeypatch):
    monkeypatch.setenv(KEY_VARIABLE, "graph-test")
    monkeypatch.setenv("OPENAI_API_KEY", "accepted")
    run = flowboard.run({"goal": "g", "nodes": [agent("graph-test", accept="human")]})
    run.accept("graph-test")
    assert run.resume().status == "completed"


def test_a_key_in_pis_files_is_masked_by_status_alone(project):
    cli(
        "run",
        write_graph(
            project, json.dumps({"goal": "Use pi-0123456789", "nodes": [{"id": "a", "run": "true"}]})
        ),
    )
    write(home_folder() / "models.json", '{"providers": {"p": {"apiKey": "pi-0123456789",}}} // mine')
    assert json.loads(cli("status", "--json").stdout)["goal"] == f"Use {REDACTED}"


def test_no_text_output_has_a_control_code(project, model):
    codes = "\x1b[2J\x1b]52;c;eA==\x07\x9b\x9d\u202e\u2066\r"
    new = call("write", path="new.txt", content=f"{codes}.\n")
    model.script = lambda request: say(f"Done {codes}.") if request.turn else say(calls=[new])
    commit_files(project, {".gitignore": ".pi/\n"})
    started = cli("run", write_graph(project.parent, graph(WRITER | {"accept": "auto"})), "--allow", "write")
    printed = [started.output, cli("show", flowboard.open_run().id, "fix").output, cli("status", "--json")[1]]
    printed += [flowboard.open_run().export(name).replace("\r\n", "\n") for name in FORMATS]
    assert [set(text) & set("\x1b\x07\x9b\x9d\u202e\u2066\r") for text in printed] == [set()] * 8
    assert json.loads(printed[2])["nodes"]["fix"]["output"] == f"Done {codes}."
    assert git_apply(printed[1], "--stat") != 0 and codes in flowboard.open_run().export("patch")


async def test_no_agent_can_read_the_users_secret(project, model, sandbox):
    reads = call("read", path=str(secret_file())), call("bash", command=f"cat {secret_file()} | wc -c")
    settings = {"allow": ("shell",), "sources": (str(secret_file().parent),)}
    secret_file().parent.mkdir(parents=True)
    read, counted = await answers_to(project, model, *reads, **settings)
    assert secret_file().stat().st_size == 32 and "credentials" in read and counted.split()[-1] == "0"
