from contextlib import AsyncExitStack

from tests.support.boards import at_home, host_runs
from tests.support.workbench import write_files


async def test_a_weak_match_is_marked_and_one_key_asks_the_same_files_again(project):
    write_files(project, {"notes/plant.md": "The coolant valve closes at nine."})
    async with AsyncExitStack() as stack, at_home(project) as seat:
        runs = host_runs(seat, project, stack)
        await seat.press("d")
        await seat.type("When is the water tap shut at nine?")
        await seat.press("down", *"notes", "enter")
        await seat.shows("Weak match ·", "this is not an answer", "o ask again")
        await seat.press("escape")
        await seat.shows("Completed. Weak match", "o ask again")
        await seat.press("o")
        await seat.shows("Ask your documents", "water tap", "notes")
        await seat.press("escape", "R")
        await seat.shows("Weak match ·")
        await seat.press("o")
        await seat.shows("Ask your documents")
        await seat.type("When does the valve close?")
        await seat.press("enter")
        await seat.shows("Report ·", "Extractive report")
        assert runs[1].state.goal == "When does the valve close?"
        assert runs[1].state.settings.sources == (str(project / "notes"),)
