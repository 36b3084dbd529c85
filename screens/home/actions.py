"""The keys of the home screen. Each imports what it opens, so that home appears at once."""

from typing import TYPE_CHECKING

from flowboard.i18n import tr
from flowboard.screens.home.other_folders import located
from flowboard.screens.keys import KeySection
from flowboard.store.folder import RunFolder

if TYPE_CHECKING:
    from flowboard.screens.home.screen import HomeScreen
    from flowboard.screens.widgets.form import FormDialog

RUNS: KeySection["HomeScreen"] = KeySection("Runs")
START: KeySection["HomeScreen"] = KeySection("Start")
LEAVING: KeySection["HomeScreen"] = KeySection("General")


@RUNS.key("enter", lambda home: tr("open") if home.run else tr("choose"))
async def choose(home: "HomeScreen") -> None:
    """Open the run, or choose how to start one."""
    if home.run:
        project, folder = await located(home, home.run)
        await home.open_board(folder, project=project)
    elif home.focused is home.start and (pending := home.start_actions[home.start.cursor].run(home)):
        await pending


@RUNS.key("H p", "replay", lambda home: home.run)
async def replay(home: "HomeScreen") -> None:
    """Replay the run."""
    if home.run:
        project, folder = await located(home, home.run)
        await home.open_replay(folder, project=project)


@RUNS.key(
    "x delete", "delete", lambda home: home.run and not home.run.legacy and home.run not in home.elsewhere
)
async def delete(home: "HomeScreen") -> None:
    """Delete the run, with its transcripts and results."""
    from flowboard.screens.widgets.dialogs import ConfirmDialog

    run = home.run
    if run is None:
        return
    if run in home.elsewhere:
        home.notify(tr("This run is in another folder. To take it off this list, open it and stop it."))
        return
    summary = home.listed.summaries.get(run)
    goal = summary.goal[:300] if summary else ""
    detail = (
        goal
        + "\n\n"
        + tr("Its log, transcripts and results are deleted permanently. The project's files stay.")
    )
    if run.legacy or await home.ask(
        ConfirmDialog(tr("Delete the run {id}?", id=run.id), detail.strip(), tr("Delete"))
    ):
        await home.launcher().delete(run)
        home.listed.summaries.pop(run, None)
        home.reload()


@RUNS.key("/", "search", lambda home: home.listed.folders)
async def search(home: "HomeScreen") -> None:
    """Search the runs by goal, id, state or folder."""
    from flowboard.screens.widgets.search_bar import SearchBar

    def typed(text: str) -> None:
        home.listed.text, home.runs.cursor = text, 0
        home.acted()
        home.reload()

    home.set_focus(home.runs)
    await home.ask(SearchBar(tr("search"), home.listed.text, typed))


@RUNS.key("escape", "clear", lambda home: home.listed.text)
def clear(home: "HomeScreen") -> None:
    """Clear the search."""
    home.listed.text = ""


@RUNS.key(
    "tab shift+tab",
    lambda home: tr("start") if home.focused is home.runs else tr("runs"),
    lambda home: home.listed.folders,
)
def other_pane(home: "HomeScreen") -> None:
    """Go to the other pane."""
    home.set_focus(home.start if home.focused is home.runs else home.runs)


async def _start(home: "HomeScreen", form: "FormDialog[RunFolder] | None") -> None:
    if form and (folder := await home.ask(form)):
        home.started = folder
        home.set_focus(home.runs)
        await home.open_board(folder, just_started=True)


async def _with_model(home: "HomeScreen") -> bool:
    if not home.has_model:
        await home.read_config()
    if not home.has_model:
        await set_up(home)
    return bool(home.has_model)


@START.key("d")
async def ask_documents(home: "HomeScreen") -> None:
    """Ask your documents: cited passages from a folder, with no model"""
    from flowboard.screens.home.forms import documents_form

    await _start(home, documents_form(home.project, home.launcher()))


@START.key("e")
async def run_example(home: "HomeScreen") -> None:
    """Run an example: the tour of the board needs no model"""
    from flowboard.screens.home.graphs import example_form

    await _start(home, await example_form(home))


@START.key("n")
async def new_goal(home: "HomeScreen") -> None:
    """New run for a goal: a supervisor plans it, and you approve"""
    from flowboard.screens.home.forms import goal_form

    if await _with_model(home):
        await _start(home, goal_form(home.launcher()))


@START.key("r")
async def research(home: "HomeScreen") -> None:
    """Research a question: agents search, and every quote is checked"""
    from flowboard.screens.home.forms import research_form

    if await _with_model(home):
        await _start(home, research_form(home.project, home.launcher()))


@START.key("v")
async def review(home: "HomeScreen") -> None:
    """Review your changes: for correctness, security and tests"""
    from flowboard.screens.home.review_form import review_form

    if await _with_model(home):
        await _start(home, review_form(home.launcher()))


@START.key("w")
async def run_saved(home: "HomeScreen") -> None:
    """Run a saved graph: implement, fix-tests, and your team's workflows"""
    from flowboard.screens.home.graphs import saved_form

    await _start(home, await saved_form(home))


@START.key("f")
async def run_file(home: "HomeScreen") -> None:
    """Run a graph file: agents and commands, in YAML or JSON"""
    from flowboard.screens.home.graphs import file_form

    await _start(home, await file_form(home))


@START.key("m")
async def models(home: "HomeScreen") -> None:
    """Models: what each role runs on, fallbacks and profiles"""
    from flowboard.screens.models import ModelsScreen

    await home.ask(ModelsScreen(home.project))


@START.key("o")
async def roles(home: "HomeScreen") -> None:
    """Roles: prompts and tools"""
    from flowboard.screens.roles import RolesScreen

    await home.ask(RolesScreen(home.project))


@START.key("s", applies=lambda home: not home.has_model)
async def set_up(home: "HomeScreen") -> None:
    """Set up a model: with an API key, or a local server"""
    from flowboard.screens.setup import SetupScreen

    await home.ask(SetupScreen(home.project))
    await home.read_config()


@START.key("t", applies=lambda home: home.wants_trust)
async def trust(home: "HomeScreen") -> None:
    """Trust this project: review what its files ask for"""
    from flowboard.screens.trust import review_trust

    await review_trust(home.app, home.project)
    await home.read_config()


@LEAVING.key("q ctrl+c", "quit", pinned=True)
def leave(home: "HomeScreen") -> None:
    """Quit; active runs keep running."""
    home.app.exit()
