"""Forms on home, text of several lines, and errors that name a key."""

from contextlib import AsyncExitStack

import pytest

from flowboard.config.freeze import freeze
from flowboard.domain.result import Failure
from flowboard.domain.rules.pauses import pause_for_failure
from flowboard.views.remedies import on_screen
from tests.support.boards import at_board, at_home, host_runs
from tests.support.configs import as_editor, declare
from tests.support.model_server import ModelServer, say
from tests.support.story import Story
from tests.support.workbench import commit_files, write_files


async def test_a_goal_keeps_its_lines_whether_pasted_typed_or_edited(project, monkeypatch):
    with ModelServer(lambda request: say("Thinking.")) as server:
        server.configure(project)
        async with AsyncExitStack() as stack, at_home(project, size=(80, 24)) as seat:
            runs = host_runs(seat, project, stack)
            await seat.press("n")
            await seat.shows("ctrl+j new line")
            await seat.type("Fix:\r\n\t- 解析器\x1b[2J")
            await seat.press("ctrl+j", *"- docs")
            as_editor(seat, monkeypatch, "printf '\\n- tests\\n' >> \"$1\"")
            await seat.press("ctrl+o")
            await seat.shows("- tests", "Start (enter)")
            await seat.press("enter")
            await seat.until(lambda: runs)
            assert runs[0].state.goal == "Fix:\n\t- 解析器␛[2J\n- docs\n- tests"


async def test_home_starts_a_review_or_says_why_not(project):
    commit_files(project, {"a.py": "x = 1\n", ".gitignore": ".pi/\n"})
    with ModelServer(lambda request: say("Thinking.")) as server:
        server.configure(project)
        async with AsyncExitStack() as stack, at_home(project, size=(80, 24)) as seat:
            runs = host_runs(seat, project, stack)
            await seat.press("v")
            await seat.shows("Three reviewers")
            await seat.press(*"overflow", "enter")
            await seat.shows("no uncommitted change", without=["--base"])
            write_files(project, {"a.py": "x = 2**64\n"})
            await seat.press(*["down"] * 5, "3", "enter")
            await seat.until(lambda: server.requests)
            assert "x = 2**64" in server.requests[0].prompt and "overflow" in server.requests[0].prompt
            assert (runs[0].state.settings.budget.cost, runs[0].state.settings.allow) == (3, ())


@pytest.mark.parametrize("declared", [(), ("lab/one", "lab/two")])
def test_the_lack_of_a_model_is_explained_with_keys(project, declared):
    if declared:
        declare(*declared)
    error = freeze(project, model=None).no_model
    assert "flowboard models" in error
    assert (
        on_screen(error).partition(". ")[2] == "To choose a model, press m on home, or s for a guided set-up."
    )


async def test_a_refused_key_is_explained_on_the_board_without_the_shell(project):
    story = Story(project)
    message = "401: bad key. Fix its key (flowboard doctor checks keys), then resume the run."
    story.log(pause_for_failure(Failure(kind="auth", message=message)))
    async with at_board(project, story.save(), size=(220, 24)) as seat:
        await seat.shows("Fix its key, then resume", "press c on Models", without=["flowboard doctor"])


@pytest.mark.parametrize(
    "error",
    [
        "there is no saved graph 'flowboard trust'.",
        "It does not answer. To kill it now: flowboard stop r1 --force",
        "It is broken. See ~/flowboard models.txt and --model-dir.",
    ],
)
def test_an_error_that_no_key_mends_keeps_its_words(error):
    assert on_screen(error) == error
