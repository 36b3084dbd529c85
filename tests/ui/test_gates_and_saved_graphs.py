"""A gate on the board, and saved graphs at home."""

from contextlib import AsyncExitStack

from flowboard.config.paths import agent_folder
from tests.support.boards import at_board, at_home, host_runs
from tests.support.runs import running
from tests.support.workbench import commit_files, git

GATES = """
nodes:
  - {id: log, run: "echo '[bold]first'; seq 100; echo the end"}
  - {id: go, needs: log, ask: Ship it, options: [ship, hold]}
  - {id: why, needs: go, ask: Why}
"""


async def test_a_gate_shows_what_it_is_about_and_a_stray_enter_answers_nothing(project):
    async with running(project, GATES) as run, at_board(project, run.folder, size=(80, 24)) as seat:
        await run.idle()
        await seat.shows("It asks you", "• hold")
        await seat.press("a")
        await seat.shows(
            "go asks", "From log (accepted)", "Its last line: the end", "[bold]first", " ship", " hold"
        )
        await seat.press("enter", *["pagedown"] * 12)
        await seat.shows("100", "the end", " ship", " hold")
        assert run.statuses["go"] == "waiting"
        await seat.press("down", "down", "enter")
        await run.until(lambda state: state.nodes["why"].question)
        await seat.shows("Why")
        await seat.press("i")
        await seat.shows("Inbox: 1")
        await seat.press("enter")
        await seat.shows("why asks", "Your answer")
        await seat.press(*"Friday", "enter")
        await run.until(lambda state: state.status == "completed")
    assert (run.state.output("go"), run.state.output("why")) == ("hold", "Friday")


async def test_home_offers_saved_graphs_and_asks_for_their_inputs_and_for_what_they_require(project):
    greet = "description: Say hello.\nrequires: [write, branch]\ninputs: [who]\n"
    greet += "nodes: [{id: a, run: 'echo {{ who }}'}]"
    files = {"a-greet.yaml": greet, "b-torn.yaml": "nodes: [{id: a, rnu: x}]", "c-mine.yaml": greet}
    commit_files(project, {f".pi/graphs/{name}": text for name, text in files.items()})
    git(project, "config", "user.name", "Tester")
    git(project, "config", "user.email", "tester@example.invalid")
    (agent_folder() / "graphs").mkdir(parents=True)
    (agent_folder() / "graphs/c-mine.yaml").write_text(greet)
    async with AsyncExitStack() as stack, at_home(project, size=(80, 24)) as seat:
        runs = host_runs(seat, project, stack)
        await seat.press("w")
        await seat.shows("project · Say hello.", "broken", "not trusted yet")
        await seat.press("3")
        await seat.told("in place of the global graph")
        await seat.press("w", "1")
        await seat.shows("Run a-greet.yaml", ".pi/graphs/a-greet.yaml")
        await seat.press(*"Ann", "down", *"hi", "enter")
        await seat.shows("tick 'edit files'")
        await seat.press("down", "space", "enter")
        await seat.shows("✓ completed")
        assert (runs[0].state.output("a"), runs[0].state.settings.branch) == ("Ann", "hi")
