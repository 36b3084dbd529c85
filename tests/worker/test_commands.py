import asyncio
import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from flowboard.domain.graph.spec import Limits
from flowboard.domain.job import Shell
from flowboard.store.transcripts import read_transcript
from flowboard.worker.executors.command import INLINE_BYTES
from flowboard.worker.executors.command import run as run_command
from flowboard.worker.shell import processes, progress
from flowboard.worker.shell.checks import run_check
from flowboard.worker.shell.output import KEPT_BYTES, clip
from tests.support.workbench import Tether, context_of, eventually, site_of

KEY = "sk-test-0123456789abcdef"
COUNT = {"type": "object", "properties": {"n": {"type": "integer"}}, "required": ["n"]}


def command(project, line, variables=None, **contract):
    return context_of(site_of(project), shell=Shell(command=line, variables=variables or {}), **contract)


def notes(context):
    return [note.text for note in read_transcript(context.resources.folder.transcript("n", 1))[0]]


async def test_output_is_the_result_and_is_stored_nowhere_else(project):
    context = command(project, 'pwd; echo "$V" >&2; cat; echo done', {"V": "$(touch x); 设计"})
    result = await run_command(context)
    assert result.output == f"{project}\n$(touch x); 设计\ndone"
    assert (result.summary, result.facts[0].detail) == ("done", "0")
    assert list(context.resources.folder.path.iterdir()) == []
    assert not (project / "x").exists()


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("echo one; echo two >&2; exit 3", "exit code 3: two\none\ntwo"),
        ("echo only; false", "exit code 1: only"),
        ("kill -9 $$", "exit code 137"),
    ],
)
async def test_a_failure_leads_with_its_code_and_last_line(project, line, message):
    failure = await run_command(command(project, line))
    assert (failure.kind, failure.message) == ("exit_code", message)


async def test_a_syntax_error_quotes_only_what_the_user_wrote(project):
    context = command(project, "echo (")
    assert "read -r" not in (await run_command(context)).message + "".join(notes(context))
    assert "yntax error" in notes(context)[0]


@pytest.mark.parametrize(
    ("value", "cause"), [("a\0b", "null byte"), ("x" * 3_000_000, "too long")], ids=["nul", "huge"]
)
async def test_a_value_that_no_process_can_take_is_explained(project, value, cause):
    assert cause in (await run_command(command(project, "true", {"V": value}))).message


async def test_keys_reach_neither_the_command_nor_its_output(project, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    monkeypatch.setattr(progress, "LIVE_SECONDS", 0.001)
    context = command(
        project, f'echo "[$OPENAI_API_KEY]"; printf {KEY[:9]}; sleep 0.05; echo {KEY[9:]}; false'
    )
    assert (await run_command(context)).message.endswith("[]\n[key hidden]")
    assert notes(context) == ["[]\n[key hidden]"]
    assert "".join(text for _, text in context.host.shown) == "[]\n[key hidden]\n"


async def test_a_schema_reads_stdout_alone(project):
    result = await run_command(command(project, """echo warning >&2; echo '{"n": 3}'""", output_schema=COUNT))
    assert result.output == {"n": 3}


@pytest.mark.parametrize(
    ("printed", "cause"),
    [("three", "must be JSON"), ('{"n": NaN}', "NaN"), ('{"n": "3"}', "output.n: '3' is not")],
)
async def test_stdout_that_violates_the_schema_fails(project, printed, cause):
    failure = await run_command(command(project, f"echo '{printed}'", output_schema=COUNT))
    assert failure.kind == "invalid_result"
    assert cause in failure.message


async def test_a_flood_of_output_is_bounded(project):
    context = command(project, "echo first; yes 0123456789 | head -c 30000000; echo; echo last")
    result = await run_command(context)
    assert result.output.endswith("\nlast")
    assert len(result.output) < INLINE_BYTES + 500
    kept = (context.resources.folder.path / result.artifacts[0].path).read_text()
    assert kept.startswith("first\n")
    assert "bytes left out" in kept
    assert len(kept) < KEPT_BYTES + 100


async def test_a_long_command_can_be_followed_from_its_transcript(project, monkeypatch):
    monkeypatch.setattr(progress, "NOTE_SECONDS", 0)
    context = command(project, "echo early; until [ -e go ]; do sleep 0.01; done; echo late")
    task = asyncio.create_task(run_command(context))
    await eventually(lambda: ("reset", "") in context.host.shown)
    assert (notes(context), context.host.shown[0]) == (["early"], ("text", "early\n"))
    (project / "go").touch()
    await task
    assert notes(context) == ["early", "late"]


@pytest.mark.parametrize("polled", [False, True])
async def test_a_background_process_neither_holds_up_nor_outlives_its_node(project, monkeypatch, polled):
    if polled:
        monkeypatch.delattr(os, "pidfd_open", raising=False)
    tether = Tether(project)
    assert (await run_command(command(project, tether.tie + "sleep 300 & echo hi"))).output == "hi"
    await tether.released()


async def test_cancelling_ends_a_command_that_ignores_signals_and_spares_its_sibling(project, monkeypatch):
    monkeypatch.setattr(processes, "_GRACE_SECONDS", 0.05)
    tether = Tether(project)
    stubborn = asyncio.create_task(
        run_command(command(project, f"trap '' TERM; {tether.tie} sleep 300 & wait"))
    )
    sibling = asyncio.create_task(
        run_command(command(project, "until [ -e go ]; do sleep 0.01; done; echo ok"))
    )
    await tether.tied()
    stubborn.cancel()
    await tether.released()
    (project / "go").touch()
    assert (await sibling).output == "ok"
    await asyncio.wait([stubborn])
    assert stubborn.cancelled()


async def test_a_time_limit_ends_the_command(project):
    failure = await run_command(command(project, "sleep 300", limits=Limits(minutes=0.001)))
    assert (failure.kind, failure.message) == ("timeout", "still running after 0.001 minutes")


ENGINE = """
import asyncio, os, sys
from pathlib import Path
from flowboard.worker.shell import processes
asyncio.run(processes.run_process(processes.Launch(sys.argv[1], Path.cwd(), os.environ), print))
"""


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGHUP])
async def test_a_dead_engine_leaves_no_process(project, number):
    tether = Tether(project)
    line = f"trap '' HUP TERM; {tether.tie} sleep 300 & sleep 300"
    engine = await asyncio.create_subprocess_exec(sys.executable, "-c", ENGINE, line, start_new_session=True)
    await tether.tied()
    os.killpg(engine.pid, number)
    await engine.wait()
    await tether.released()


def test_a_command_whose_engine_dies_at_the_spawn_never_starts(project):
    subprocess.run(processes.Launch("touch started", project, {}).argv, stdin=subprocess.DEVNULL)
    assert not (project / "started").exists()


async def test_a_check_reads_the_result_and_need_not_read_all_of_it(project):
    site, result = site_of(project), "设计\n" + "x" * 1_000_000
    assert await run_check(site, Shell(command="head -n 1"), project, result, 1) == (True, "设计")
    assert await run_check(site, Shell(command="wc -c | tr -d ' '; false"), project, result, 1) == (
        False,
        "exit code 1: 1000007",
    )


async def test_no_descriptor_is_left_open(project):
    context = command(project, "echo '{\"n\": 1}'", output_schema=COUNT)
    await run_command(context)
    before = len(list(Path("/dev/fd").iterdir()))
    for _ in range(5):
        await run_command(context)
    assert len(list(Path("/dev/fd").iterdir())) <= before


@given(st.text("ab设\n", max_size=40), st.integers(3, 30), st.integers(1, 6))
def test_a_clip_is_one_end_of_the_text_within_both_limits(text, size, lines):
    start, end = (clip(text, keep, size=size, lines=lines) for keep in ("start", "end"))
    assert text.startswith(start)
    assert text.endswith(end)
    assert all(len(part.encode()) <= size and part.count("\n") < lines for part in (start, end))
