"""Imports are most of the time until a screen is drawn."""

import subprocess
import sys


def loaded_by(screen):
    code = f"import sys, flowboard.cli, flowboard.app, flowboard.screens.{screen}; print(*sys.modules)"
    printed = subprocess.run([sys.executable, "-c", code], check=True, capture_output=True, text=True)
    return set(printed.stdout.split())


def test_home_is_drawn_without_pydantic():
    assert not {"pydantic", "httpx", "icu4py"} & loaded_by("home.screen")


def test_a_board_loads_neither_the_engine_nor_the_research_checks():
    heavy = {"engine", "worker", "llm", "research.claims", "research.quality", "config.secrets"}
    assert not {f"flowboard.{name}" for name in heavy} & loaded_by("board.live")
