"""Text that is not ASCII, where the locale allows nothing else, as it may over SSH or in cron."""

import os
import subprocess
import sys

import pytest

from flowboard.store.lock import engine_alive
from flowboard.store.runs import find_run, read_state
from tests.support.runs import wait_for, write_graph

ASCII = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
GRAPH = """
    nodes:
      - {id: greet, for_each: rows.csv, run: 'echo 好 $PYTHONUTF8 {{ item.name }} > {{ item.name }}.txt'}
"""


@pytest.fixture
def python(project):
    (project / "rows.csv").write_text("name\n张三\n", encoding="utf-8")
    write_graph(project, GRAPH)
    return lambda *words: subprocess.run(
        [sys.executable, *words], env=os.environ | ASCII, capture_output=True, encoding="utf-8"
    )


def test_a_row_reaches_its_command_whole(project, python):
    assert python("-m", "flowboard", "run", "graph.yaml", "--headless").returncode == 0
    assert (project / "张三.txt").read_text("utf-8") == "好 0 张三\n"


def test_a_background_engine_keeps_the_encoding_of_what_started_it(project, python):
    python("-X", "utf8", "-c", "import flowboard; flowboard.run('graph.yaml', id='away', detach=True)")
    wait_for(lambda: not engine_alive(find_run(project, "away")))
    assert read_state(find_run(project, "away")).status == "completed"


def test_another_program_is_not_restarted_and_is_told_the_remedy(python):
    printed = python("-c", "from flowboard.cli import main; main()", "run", "graph.yaml", "--headless")
    assert printed.returncode == 1 and "Set PYTHONUTF8=1" in printed.stdout + printed.stderr
