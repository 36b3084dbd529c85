"""Home shows what goes on or waits in the user's other folders, and acts on each run in its own."""

import pytest

import flowboard
from flowboard.config.approval import grant, requests_of
from flowboard.domain import events as ev
from flowboard.store import registry
from flowboard.store.lock import engine_alive
from flowboard.store.runs import list_runs, read_state
from tests.support.agent_entries import own_settings
from tests.support.boards import at_home
from tests.support.runs import cli, wait_for, write_graph
from tests.support.story import Story, agent

WAITS = """
goal: Ship the 手册
nodes:
  - {id: draft, label: 草稿, run: echo hi, accept: human}
  - {id: where, run: pwd > where.txt, needs: [draft]}
"""


def listed_story(project, goal, status=None):
    project.mkdir(exist_ok=True)
    story = Story(project, goal)
    story.add(agent("a"))
    if status:
        story.log(ev.RunStatusChanged(to=status, by="person", cause="asked" if status == "paused" else None))
    registry.save(registry.entry_for(project, story.save(), goal))


@pytest.fixture
def other(project, monkeypatch):
    """A second folder, in which a run waits for a verdict."""
    folder = project.with_name("other")
    folder.mkdir()
    with monkeypatch.context() as there:
        there.chdir(folder)
        assert cli("run", write_graph(folder, WAITS), "--id", "r").exit_code == 3
    return folder


async def test_a_verdict_from_homes_inbox_goes_on_in_the_runs_own_folder(project, other):
    async with at_home(project) as seat:
        await seat.shows("1 thing needs you", "other/ Ship the 手册")
        await seat.press("i")
        await seat.shows("Inbox of all folders", 'Your verdict on "草稿"', f"Run r, in {other}")
        await seat.press("enter")
        await seat.shows(f"This run is in {other}", "a accept")
        await seat.press("a", "y")
        await seat.shows("✓ completed")
        assert (other / "where.txt").read_text().strip() == str(other)
        await seat.press("F")
        await seat.shows("Fork")
        await seat.press("enter")
        await seat.until(lambda: len(list_runs(other)) == 2 and len(seat.app.screen_stack) == 4)
        await seat.shows(f"This run is in {other}", "✓ completed")
        await seat.press("q", "q")
        await seat.shows("No runs here yet", without=["needs you", "Ship the"])
    assert not list(project.iterdir())
    wait_for(lambda: not any(map(engine_alive, list_runs(other))))


@pytest.mark.parametrize("trusts_other", [False, True])
async def test_a_fork_from_home_has_the_trust_of_the_runs_own_folder(project, other, trusts_other):
    for folder in (project, other):  # both ask for the same
        own_settings(folder / ".pi", setup="true")
    trusted = other if trusts_other else project
    grant(trusted, requests_of(trusted).pending)
    (first,) = list_runs(other)
    async with at_home(project) as seat:
        await seat.shows("other/ Ship the 手册")
        await seat.press("i", "enter")
        await seat.shows(f"This run is in {other}", "a accept")
        await seat.press("F")
        await seat.shows("Fork")
        await seat.press("enter")
        await seat.until(lambda: len(seat.app.screen_stack) == 4 and len(list_runs(other)) == 2)
    (fork,) = (each for each in list_runs(other) if each != first)
    flowboard.open_run(fork.id, project=other).stop()
    assert read_state(fork).settings.setup == ("true" if trusts_other else None)
    wait_for(lambda: not engine_alive(fork))


async def test_halted_runs_need_the_person_and_a_missing_folder_is_not_forgotten(project):
    away, moved = project.with_name("away"), project.with_name("moved")
    listed_story(project, "Paused here", "paused")
    listed_story(away, "Killed there")
    listed_story(project.with_name("ended"), "Stopped there", "stopped")
    listed_story(project.with_name("odd"), "Broken there")
    (log,) = project.with_name("odd").rglob("events.jsonl")
    log.unlink()
    log.mkdir()
    async with at_home(project) as seat:
        await seat.shows("2 things need you", "away/ Killed there", without=["Stopped there"])
        await seat.until(lambda: "cannot be read" in " ".join(seat.text.split()))  # wherever it wraps
        assert seat.text.count("Paused here") == 1
        assert seat.screen.run == list_runs(project)[0]
        await seat.press("i")
        await seat.shows("The run is paused", "The run was interrupted")
        await seat.click("The run was interrupted")
        await seat.shows(f"in {away}")
        away.rename(moved)
        await seat.press("enter")
        await seat.told(f"no longer in {away}")
        await seat.shows("1 thing needs you", without=["Killed there"])
        assert not away.exists()
        moved.rename(away)
        await seat.shows("away/ Killed there")
        await seat.press("g", ":")
        await seat.type("/workflow board")
        await seat.press("enter")
        await seat.shows(f"This run is in {away}")
    assert read_state(list_runs(project)[0]).status == "paused"
