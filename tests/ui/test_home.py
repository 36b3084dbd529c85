from contextlib import AsyncExitStack

from flowboard.domain import events as ev
from flowboard.store.lock import engine_alive
from flowboard.store.runs import list_runs
from flowboard.views.run_lists import past_runs
from tests.support.boards import at_home, host_runs
from tests.support.model_server import ModelServer, say
from tests.support.runs import running, wait_for, write_graph
from tests.support.story import Story, audit
from tests.support.workbench import write_files


async def test_a_newcomer_gets_a_cited_report_with_two_keys(project):
    async with at_home(project) as seat:
        await seat.shows("No model is set up yet", "No runs here yet")
        await seat.press("enter")
        await seat.shows("flowboard's own manual", "How do I replay")
        await seat.press("enter")
        await seat.shows("Report ·", "Extractive report", "board.md", "[1]")
        await seat.press("escape")
        await seat.shows("✓ completed", "Index the sources", "Q quality")
        await seat.press("Q")
        await seat.shows("Quality")
        await seat.press("escape", "q")
        await seat.shows("Runs", "✓ completed", "How do I replay")
    wait_for(lambda: not engine_alive(list_runs(project)[0]))


async def test_documents_are_asked_in_a_folder_of_the_persons_choice(project):
    write_files(project, {"my docs/泵.md": "# 水泵\n\n密封件每十八个月更换一次。\n"})
    async with AsyncExitStack() as stack, at_home(project) as seat:
        runs = host_runs(seat, project, stack)
        await seat.press("d")
        await seat.type("密封件多久\n更换？")
        await seat.press("down", *"nowhere", "enter")
        await seat.shows("There is no 'nowhere'", "密封件多久", "更换？")
        await seat.press("ctrl+u", *"'my docs'", "enter")
        await seat.shows("密封件每十八个月更换一次")
        assert runs[0].state.goal == "密封件多久\n更换？"
        assert runs[0].state.settings.sources == (str(project / "my docs"),)


async def test_a_graph_file_is_run_with_its_inputs_grants_and_budget(project):
    write_graph(
        project,
        "goal: Greet\ninputs: {who: null, how: warmly}\n"
        "nodes: [{id: a, role: scout, task: '{{ who }} {{ how }}'}]",
    )
    write_graph(project, "nodes:\n  - id: a\n    rnu: x\n", "broken.yaml")
    with ModelServer(lambda request: say("Hello.")) as server:
        server.configure(project)
        async with AsyncExitStack() as stack, at_home(project) as seat:
            runs = host_runs(seat, project, stack)
            await seat.press("f")
            await seat.shows("1  broken.yaml", "2  graph.yaml")
            await seat.press("1")
            await seat.told("Did you mean 'run'?")
            await seat.press("f")
            await seat.shows("Run which graph?")
            await seat.press("2")
            await seat.shows("required", "warmly")
            await seat.press("enter")
            await seat.shows("Fill in who")
            await seat.press(*"Ann", "down", "down", "space", "down", "down", *"$2", "enter")
            await seat.shows("✓ completed", "/ $2.00")
            assert "Ann warmly" in server.requests[0].prompt
            assert runs[0].state.settings.allow == ("write",)


async def test_a_goal_needs_a_model_first_and_then_starts_with_plan_review(project):
    with ModelServer(lambda request: say("Thinking.")) as server:
        async with AsyncExitStack() as stack, at_home(project) as seat:
            runs = host_runs(seat, project, stack)
            await seat.press("n")
            await seat.until(lambda: type(seat.screen).__name__ == "SetupScreen")
            await seat.press("escape")
            await seat.shows("No model is set up yet")
            server.configure(project)
            await seat.shows("New run", without=["No model is set up yet", "Set up a model"])
            await seat.press("n", "enter")
            await seat.shows("Type a goal first")
            await seat.press(*"Tidy up", "enter")
            await seat.shows("Tidy up", "supervisor", "Thinking.")
            assert (runs[0].state.start.mode, runs[0].state.settings.plan_review) == ("swarm", True)


async def test_the_examples_begin_with_one_that_needs_no_model(project):
    async with AsyncExitStack() as stack, at_home(project) as seat:
        host_runs(seat, project, stack)
        await seat.press("e")
        await seat.shows("1  tour", "audit", without=["review-fix"])
        await seat.press("enter")
        await seat.shows("Run tour.yaml")
        await seat.press("enter")
        await seat.shows("Look around", "◐ List the files")


async def test_runs_are_searched_and_deleted_only_after_a_yes(project):
    kept = audit(project).save()
    story = Story(project, "Translate the 手册", id="manual")
    story.log(ev.RunStatusChanged(to="stopped"))
    doomed = story.save()
    write_files(kept.path.parent, {"torn/events.jsonl": "not json\n"})
    async with (
        running(project, "goal: Busy\nnodes: [{id: a, run: sleep 60}]") as busy,
        at_home(project) as seat,
    ):
        await seat.shows("⚑ needs you", "~$0.25", "■ stopped", "▶ active", "unreadable")
        await seat.press("x", "y")
        await seat.told("is running")
        await seat.press("/", *"手册", "enter")
        await seat.shows("1 found", without=["Audit the parser"])
        await seat.press("x", "enter", "H")
        await seat.shows("REPLAY")
        await seat.press("q", "x", "y")
        await seat.shows("No run matches")
        assert [run.path.exists() for run in (kept, busy.folder, doomed)] == [True, True, False]


async def test_only_the_runs_in_view_are_read(project, monkeypatch):
    for number in range(80):
        Story(project, f"Goal {number}", id=f"run-{number:02}").save()
    read, summarise = set(), past_runs.summarise
    monkeypatch.setattr(past_runs, "summarise", lambda folder: read.add(folder.id) or summarise(folder))
    async with at_home(project, size=(80, 24)) as seat:
        await seat.shows("Goal 79")
        assert len(read) <= 24
        await seat.press("G")
        await seat.shows("Goal 0 ")


async def test_a_broken_config_is_named_and_a_projects_requests_are_reviewed(project):
    write_files(project, {".pi/graph-models.json": "{,"})
    async with at_home(project) as seat:
        await seat.until(lambda: "graph-models.json:1" in "".join(line.strip() for line in seat.lines))
        with ModelServer(say) as server:
            server.configure(project, baseUrl="https://models.example.org/v1")
        await seat.shows("needs your approval", without=["graph-models.json:1"])
        await seat.press("t")
        await seat.shows("models.example.org")
        await seat.press("y")
        await seat.shows("Start", without=["needs your approval"])


async def test_research_without_the_web_needs_a_folder(project):
    write_files(project, {"notes/pump.md": "It moves 40 litres.\n"})
    with ModelServer(lambda request: say("Thinking.")) as server:
        server.configure(project)
        async with AsyncExitStack() as stack, at_home(project, size=(80, 24)) as seat:
            runs = host_runs(seat, project, stack)
            await seat.press("r")
            await seat.shows("[x] search and read the web")
            await seat.press(*"How much?", "down", "down", "space", "enter")
            await seat.shows("[ ] search and read the web", "Name a folder")
            await seat.press("up", *"notes", "enter")
            await seat.shows("supervisor", "How much?", without=["Name a folder"])
            state = runs[0].state
            assert (state.start.mode, state.settings.web) == ("research", False)
            assert state.settings.sources == (str(project / "notes"),)
