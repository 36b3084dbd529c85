"""What the API does to the process that uses it. Each test has a fresh interpreter."""

import json
import signal
import subprocess
import sys
from pathlib import Path
from textwrap import dedent

import pytest

import flowboard
from flowboard.store.lock import engine_alive
from tests.support.kills import Lifeline, folder_of
from tests.support.model_server import ModelServer, say
from tests.support.runs import PATIENCE, cli, write_graph

# Strict, so an unused ignore is an error. As for an installed package, only flowboard's signatures are read.
# Of the libraries, only pydantic shows in them; the model SDKs alone would take most of the time.
USERS_MYPY = """
    [mypy]
    strict = True
    cache_dir = .mypy_cache/user
    follow_imports = skip
    ignore_missing_imports = True
    [mypy-flowboard.*,pydantic.*,pydantic_core.*]
    follow_imports = silent
"""


def python(code):
    done = subprocess.run([sys.executable, "-c", dedent(code)], capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout


def test_importing_the_package_imports_no_library():
    code = """
        import sys
        before = set(sys.modules)
        import flowboard
        new = set(sys.modules) - before
        print(*sorted(name for name in new if name.partition(".")[0] not in sys.stdlib_module_names))
    """
    assert python(code) == "flowboard flowboard.aliases\n"
    assert set(flowboard.__all__) <= set(dir(flowboard)) and not hasattr(flowboard, "rnu")
    assert all(callable(getattr(flowboard, name)) for name in flowboard.__all__)


@pytest.mark.parametrize("arguments", [["--help"], ["run", "--help"], ["status"]])
def test_help_and_status_do_not_import_the_api(project, arguments):
    write_graph(project, "{nodes: [{id: a, run: 'true'}]}")
    cli("run", "graph.yaml")
    printed = python(f"""
        import contextlib, sys
        from flowboard.cli import main
        with contextlib.suppress(SystemExit):
            main({arguments})
        print({{"flowboard.api", "flowboard.engine", "flowboard.research", "asyncio"}} & set(sys.modules))
    """)
    assert printed.endswith("set()\n")


@pytest.mark.parametrize(
    "imports",
    [
        "import flowboard; research = flowboard.research; import flowboard.research.reports.report",
        "import flowboard.research.reports.report; research = flowboard.research",
        "from flowboard import research; import flowboard.research.reports.report",
        "import flowboard.research.reports.report; from flowboard import *",
    ],
)
def test_research_is_both_a_function_and_a_package(project, imports):
    printed = python(f"""
        {imports}
        for function in (research, flowboard.research):
            try:
                function(question=" ")
            except flowboard.InputError as error:
                print(error)
        print(flowboard.research.reports.report.__name__)
    """)
    assert printed.count("the goal is empty") == 2 and printed.endswith("flowboard.research.reports.report\n")


def test_a_users_type_checker_sees_the_signatures(tmp_path):
    code = """
        import flowboard.research.reports.report
        import flowboard
        from flowboard import research
        run: flowboard.Run = flowboard.run({"nodes": []}, max_cost=2, inputs={"a": 1}).resume()
        plan: flowboard.Plan = flowboard.research("q", dry_run=True)
        output: str | None = research("q", sources=["docs"]).output
        async def events() -> list[flowboard.Event]:
            return [event async for event in (await flowboard.aswarm("g")).aresume()]
        flowboard.run("g.yaml", max_cost="2")  # type: ignore[call-overload]
        research("q", smaple=1)  # type: ignore[call-overload]
        run.accept(1)  # type: ignore[arg-type]
        flowboard.rnu  # type: ignore[attr-defined]
    """
    (tmp_path / "user.py").write_text(dedent(code))
    (tmp_path / "mypy.ini").write_text(dedent(USERS_MYPY))
    command = [sys.executable, "-m", "mypy", "--config-file", tmp_path / "mypy.ini", tmp_path / "user.py"]
    checked = subprocess.run(command, cwd=Path(__file__).parents[2], capture_output=True, text=True)
    assert checked.returncode == 0, checked.stdout


def test_it_prints_nothing_changes_no_process_setting_and_leaks_nothing(project):
    code = """
        import asyncio, gc, json, logging, os, resource, signal, sys, threading
        import flowboard

        def settings():
            mask = os.umask(0)
            os.umask(mask)
            return (
                [signal.getsignal(number) for number in signal.valid_signals()],
                resource.getrlimit(resource.RLIMIT_NOFILE),
                (gc.isenabled(), gc.get_threshold(), gc.get_freeze_count()),
                (os.getcwd(), mask, dict(os.environ), sys.excepthook),
                (list(logging.root.handlers), logging.root.level, logging.root.manager.disable),
            )

        graph = {"nodes": [
            {"id": "a", "role": "scout", "task": "Look.", "accept": "human"},
            {"id": "b", "run": "echo out; echo err >&2", "needs": "a"},
        ]}

        async def break_out():
            async for event in flowboard.arun(graph):
                assert settings() == before
                if event.type == "request.finished":
                    break

        def use():
            run = flowboard.run(graph)
            run.accept("a")
            assert run.resume().status == "completed"
            loop = asyncio.new_event_loop()
            loop.run_until_complete(break_out())
            loop.close()
            return len(os.listdir("/dev/fd")), threading.active_count()

        resource.setrlimit(resource.RLIMIT_NOFILE, (256, resource.getrlimit(resource.RLIMIT_NOFILE)[1]))
        gc.disable()  # what only the collector would close is a leak too
        before = settings()
        counts = [use() for _ in range(6)]
        assert settings() == before
        with open("counts.json", "w") as file:
            json.dump(counts, file)
    """
    with ModelServer(lambda request: say("Done.")) as model:
        model.configure(project)
        assert python(code) == ""
    counts = json.loads((project / "counts.json").read_text())
    assert counts == [[counts[0][0], 1]] * len(counts)


@pytest.mark.parametrize("call", ["work()", "asyncio.run(in_loop())"])
def test_ctrl_c_pauses_the_run_and_raises_keyboard_interrupt(project, call):
    lifeline = Lifeline(project / "lifeline")
    code = f"""
        import asyncio, signal, sys
        import flowboard

        def work():
            flowboard.run({{"nodes": [{{"id": "a", "run": {lifeline.command!r}}}]}}, id="r")

        async def in_loop():
            work()

        signal.signal(signal.SIGINT, signal.default_int_handler)
        try:
            {call}
        except KeyboardInterrupt:
            print(flowboard.open_run("r").status, flush=True)
            sys.stdin.read()
    """
    command = [sys.executable, "-c", dedent(code)]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process:
        lifeline.await_start()
        process.send_signal(signal.SIGINT)
        assert process.stdout.readline() == "paused\n"
        lifeline.await_end()
        assert not engine_alive(folder_of(project, "r"))
    assert process.wait(PATIENCE) == 0


def test_a_stream_that_is_forgotten_is_paused_when_the_interpreter_exits(project):
    python("""
        import asyncio
        import flowboard

        events = aiter(flowboard.arun({"nodes": [{"id": "a", "run": "sleep 300"}]}, id="r"))

        async def main():
            while (await anext(events)).type != "attempt.started":
                pass

        asyncio.run(main())
    """)
    assert flowboard.open_run("r").status == "paused"


def test_a_child_forked_during_a_run_does_not_keep_it_locked(project):
    code = """
        import os, flowboard
        from pathlib import Path
        from flowboard.engine.starting import launch
        from flowboard.store.lock import engine_alive

        create, made = launch.create, []
        reading, writing = os.pipe()

        def create_and_fork(prepared):
            folder, lock = create(prepared)
            if os.fork() == 0:
                os.close(writing)
                os.read(reading, 1)
                os._exit(0)
            made.append(folder)
            return folder, lock

        launch.create = create_and_fork
        flowboard.run({"nodes": [{"id": "a", "run": "true"}]})
        print(engine_alive(made[0]))
    """
    assert python(code) == "False\n"


def test_threads_share_one_watchdog():
    code = """
        from concurrent.futures import ThreadPoolExecutor
        from threading import Barrier
        from flowboard.worker.shell.watchdog import WATCHDOG

        together = Barrier(16)

        def pipe(_):
            together.wait()
            return WATCHDOG.pipe

        with ThreadPoolExecutor(16) as pool:
            print(len(set(pool.map(pipe, range(16)))))
    """
    assert python(code) == "1\n"
