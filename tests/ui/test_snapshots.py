"""Every screen as text. UPDATE_SNAPSHOTS=1 renews the files in snapshots/."""

import pytest

from flowboard.config.freeze import freeze
from flowboard.domain import events as ev
from flowboard.domain.settings import Settings
from flowboard.screens.models import ModelsScreen
from flowboard.screens.quality import QualityScreen
from flowboard.screens.roles import RolesScreen
from flowboard.screens.setup import SetupScreen
from flowboard.views import words
from tests.support.boards import at_board, at_home, at_replay, seated
from tests.support.model_server import ModelServer, say
from tests.support.research_log import honest_run
from tests.support.story import Story, agent, audit

SMALL, LARGE = (80, 24), (140, 40)


@pytest.fixture
def project(isolated, monkeypatch):
    """Under the home folder, which screens shorten to `~`, so that no path of this machine shows."""
    folder = isolated / "parser"
    folder.mkdir()
    monkeypatch.chdir(folder)
    monkeypatch.setattr(words, "age", lambda seconds: "2h")
    return folder


@pytest.fixture
def configured(project):
    with ModelServer(say) as server:
        server.url, address = "http://127.0.0.1:8080", server.url
        server.configure(project)
        server.url = address


async def visit(seat, **screens):
    for name, keys in screens.items():
        await seat.press(*keys.split())
        await seat.matches(name)


async def test_home(project):
    async with at_home(project, size=SMALL) as seat:
        await visit(seat, home_first="", ask_documents="d")
        audit(project).save()
        await visit(seat, home="escape tab")


async def test_the_board_and_its_dialogs(project):
    folder = audit(project).save()
    async with at_board(project, folder, size=LARGE) as seat:
        await visit(seat, board="j", timeline="2 g j [", events="3", costs="4", todo="5")
    async with at_board(project, folder, size=SMALL) as seat:
        await visit(seat, board_small="", inbox="i", question="enter", pick="escape j a", limits="escape b")
        await visit(seat, stop="escape s", help="escape ?")


async def test_replay(project):
    async with at_replay(project, audit(project).save(), size=SMALL) as seat:
        await visit(seat, replay="n")


async def test_plan_review(project, configured):
    snapshot = freeze(project, model=None)
    story = Story(
        project, "审查解析器", mode="swarm", led=True, snapshot=snapshot, settings=Settings(plan_review=True)
    )
    story.log(
        ev.PlanProposed(
            nodes=(agent("scan", tools=("read", "grep")), agent("write", "writer", ["scan"], tools=()))
        )
    )
    story.log(ev.RunStatusChanged(to="paused", cause="asked"))
    async with at_board(project, story.save(), size=SMALL) as seat:
        await visit(seat, plan_review="a", node_editor="e")


async def test_set_up(project):
    async with seated(project, lambda app: app.push_screen(SetupScreen(project)), size=SMALL) as seat:
        await visit(seat, set_up="")


@pytest.mark.parametrize(("name", "screen"), [("models", ModelsScreen), ("roles", RolesScreen)])
async def test_configuration(project, configured, name, screen):
    async with seated(project, lambda app: app.push_screen(screen(project)), size=SMALL) as seat:
        await seat.matches(name)


async def test_research(project):
    run = honest_run(project)
    async with seated(
        project, lambda app: app.push_screen(QualityScreen(run.state, run.folder, None)), size=SMALL
    ) as seat:
        await visit(seat, quality="", report="r", claims="c")
