"""The `:` line, and the keys that every screen has."""

import json
import pkgutil
from contextlib import AsyncExitStack
from importlib import import_module

from textual.screen import ModalScreen, Screen

import flowboard.screens
from flowboard.locations import history_file
from flowboard.screens.board import node_actions, run_actions
from flowboard.screens.board.live import LiveBoard
from flowboard.screens.board.replay import ReplayBoard
from flowboard.screens.commands.catalogue import parse
from flowboard.screens.commands.completion import completions
from flowboard.screens.commands.history import read_history, remember
from flowboard.screens.commands.line import CommandLine
from flowboard.screens.keys import CommonScreen
from flowboard.screens.quality import QualityScreen
from flowboard.store.runs import list_runs, read_state
from flowboard.worker.protected import credentials
from tests.support.boards import at_board, at_home, at_replay, host_runs
from tests.support.model_server import ModelServer
from tests.support.runs import running
from tests.support.story import audit
from tests.ui.test_research_screens import blocked_run
from tests.ui.test_stray_keys import Keyboard, recording, waiting_run


async def enter(seat, line):
    await seat.press(":")
    await seat.until(lambda: isinstance(seat.screen, CommandLine))
    await seat.type(line)
    await seat.press("enter")


def typed(seat):
    return seat.screen.focused.value


def test_a_name_may_be_in_any_width_and_its_argument_stays_as_typed():
    for line in ("/swarm 改：好，Ａ？", "、ＳＷＡＲＭ\u3000改：好，Ａ？", " swarm  改：好，Ａ？ "):
        command, argument = parse(line)
        assert (command.name, argument) == ("/swarm", "改：好，Ａ？")
    assert [each.line for each in completions("/graph-models se", [], [])] == ["/graph-models set "]
    assert parse('models set{"role":"a"}')[0].name == "/graph-models set"
    assert [parse(line) for line in ("/swarms", "/graph-models sett {}", "/workflow", "runs on")] == [
        None
    ] * 4
    assert [each.line for each in completions("/workflow stop a", [], ["ab", "c"])][1:] == [
        "/workflow stop ab"
    ]


async def test_each_verb_changes_the_files_and_a_bad_line_comes_back(project):
    def saved():
        return json.loads((project / ".pi/graph-models.json").read_text())

    async def change(verb, **request):
        before = seat.screen
        await enter(seat, f"/graph-models {verb} {json.dumps(request, ensure_ascii=False)}")
        await seat.until(lambda: seat.screen is not before and "are not affected" in seat.text)

    model = {"provider": "graph-a", "id": "b", "name": "B", "api": "openai-completions", "input": ["text"]}
    model |= {
        "baseUrl": "https://example.com/v1",
        "contextWindow": 9000,
        "maxTokens": 900,
        "reasoning": False,
    }
    model |= {"cost": dict.fromkeys(("input", "output", "cacheRead", "cacheWrite"), 0)}
    role = project / ".pi/agents/reader.md"
    async with at_home(project) as seat:
        await change("modelset", value=model | {"auth": {"type": "env", "variable": "B_KEY"}})
        await change("rolecreate", name="reader", description="读", prompt="只读，不改。")
        await change("roleedit", name="reader", value={"tools": ["grep"]})
        assert "只读，不改。" in role.read_text() and "find" not in role.read_text()
        await change("profile", name="cheap", value={"model": "graph-a/b"})
        await change("useprofile", role="reader", profile="cheap")
        await change("set", role="reader", value={"thinking": "off"})
        assert saved()["roles"] == {"reader": {"profile": "cheap", "thinking": "off"}}
        await change("modeldelete", provider="graph-a", id="b")
        await seat.shows("reader cannot start", "press m on home", without=["flowboard models"])
        await change("roledelete", name="reader")
        assert not saved()["models"] and not role.exists()
        bad = '/graph-models set {"role":"scuot","value":{"thinking":"low"}}'
        await enter(seat, bad)
        await seat.shows("Did you mean 'scout'?")
        assert typed(seat) == bad and bad not in read_history()
        await seat.press("escape", "q")
        await seat.shows("Ask your documents")


async def test_a_goal_starts_a_run_with_plan_review_but_not_with_a_flag(project):
    with ModelServer(None) as model:
        model.configure(project)
        async with AsyncExitStack() as stack, at_home(project) as seat:
            host_runs(seat, project, stack)
            await enter(seat, "/swarm tidy up --max-cost 1")
            await seat.shows("Flags are not read here")
            assert not list_runs(project)
            await seat.press("escape")
            await enter(seat, "/deep-research 如何收敛？")
            await seat.until(lambda: isinstance(seat.screen, LiveBoard))
            state = seat.screen.state
            assert (state.start.mode, state.goal) == ("research", "如何收敛？")
            assert state.settings.plan_review


async def test_workflow_status_names_labels_and_no_shell_command(project):
    graph = "{goal: g, nodes: [{id: n1, label: Count rows, run: 'true', accept: human}]}"
    async with running(project, graph) as run, at_board(project, run.folder) as seat:
        await seat.shows("a accept")
        await enter(seat, "/workflow status")
        await seat.shows("On its board", "Count rows", without=["n1", "flowboard accept"])


async def test_workflow_steers_the_open_run_and_not_the_newest(project):
    graph = "{goal: g, nodes: [{id: a, run: sleep 600}]}"
    async with running(project, graph) as run, at_board(project, run.folder) as seat:
        newest = audit(project)
        newest.save()
        await seat.shows("p pause")
        board = seat.screen
        await enter(seat, "/workflow status")
        await seat.shows(f"{run.folder.id}: g")
        await enter(seat, "/workflow pause")
        await seat.told("is paus")
        assert read_state(run.folder).status == "paused"
        await enter(seat, "/workflow board")
        await seat.until(lambda: seat.screen is board)
        await enter(seat, "resume")
        await seat.until(lambda: board.state.status == "active")
        await enter(seat, "/workflow stop")
        await seat.shows("Stop the run?")
        await seat.press("y")
        await seat.until(lambda: read_state(run.folder).status == "stopped")


async def test_completion_and_history_outlast_the_app(project, monkeypatch):
    async with at_home(project) as seat:
        await seat.press(":", *"/g", "tab", "tab")
        assert typed(seat) == "/graph-models list"
        await seat.press("enter")
        await seat.shows("Fallbacks", "scout")
        await seat.until(read_history)
    monkeypatch.setenv("OPENAI_API_KEY", "sk-" + "x1" * 20)
    remember("/swarm use sk-" + "x1" * 20)
    remember("roles")
    assert history_file().read_text() == "/graph-models list\nroles\n"
    assert history_file().resolve() in credentials()
    async with at_home(project) as seat:
        await seat.press(":", "up")
        assert typed(seat) == "roles"
        await seat.press("down", "/", "up")
        assert typed(seat) == "/graph-models list"


async def test_a_burst_may_look_through_the_line_but_not_decide(project):
    async with at_board(project, waiting_run(project), bursts=True) as seat:
        sent, keyboard = await recording(seat), Keyboard(seat)
        await keyboard.send(":resume\r")
        await seat.told("Press it again")
        assert sent == [] and typed(seat) == "resume"
        await keyboard.send("\x1b")
        await keyboard.send(":roles\r")
        await seat.shows("Description")


def test_every_full_screen_has_the_common_keys():
    found = set()
    for module in pkgutil.walk_packages(flowboard.screens.__path__, "flowboard.screens."):
        for each in vars(import_module(module.name)).values():
            if isinstance(each, type) and each.__module__ == module.name and issubclass(each, Screen):
                found.add(each)
    full = [each for each in found if not issubclass(each, ModalScreen)]
    assert QualityScreen in full and [each for each in full if not issubclass(each, CommonScreen)] == []


async def test_models_and_quality_move_search_help_and_leave(project):
    run = blocked_run(project)
    async with at_home(project) as seat:
        home = seat.screen
        for command, wanted in (("models", "scout"), (f"/workflow quality {run.folder.id}", "coverage")):
            await enter(seat, command)
            await seat.shows(wanted, "/ search", "? help", "esc back")
            rows = seat.screen.focused
            await seat.press("home", "j", "j", "k")
            assert rows.highlighted == 1
            await seat.press("/", *wanted, "enter")
            assert wanted.lower() in str(rows.highlighted_option.prompt).lower()
            await seat.press("/", *"zzz", "enter")
            await seat.told("Nothing here has 'zzz'")
            await seat.press("?")
            await seat.shows("This screen", "Type a command", without=["States of a node"])
            await seat.press("q", "q")
            await seat.until(lambda: seat.screen is home)


async def test_a_replay_says_why_a_command_does_nothing(project):
    def keys(actions):
        return {key for action in actions for key in action.keys.split()}

    assert keys([*node_actions.NODE_ACTIONS, *run_actions.RUN_ACTIONS]) <= keys(ReplayBoard.ACTIONS)
    async with at_replay(project, waiting_run(project)) as seat:
        for key in "sa":
            seat.app.clear_notifications()
            await seat.press(key)
            await seat.told("A replay changes nothing")
        seat.app.clear_notifications()
        await enter(seat, "pause")
        await seat.told("A replay changes nothing")
        assert not seat.screen.playing
