"""Imports are most of the time until a board is drawn."""

import subprocess
import sys


def test_a_board_loads_neither_the_engine_nor_the_research_checks():
    code = "import sys, flowboard.screens.board.live; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], check=True, capture_output=True, text=True).stdout
    heavy = {"engine", "worker", "llm", "research.claims", "research.quality", "config.secrets"}
    assert not {f"flowboard.{name}" for name in heavy} & set(loaded.split())
