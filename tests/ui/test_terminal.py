"""Awkward text and awkward terminals."""

from rich.cells import cell_len

from flowboard.domain import events as ev
from flowboard.domain.question import Question
from flowboard.domain.result import Artifact, Finding
from flowboard.domain.transcript import Note, Prompt, Reply, Text, ToolCall, ToolResult
from flowboard.screens import themes
from flowboard.screens.widgets.lines import CANNOT_DRAW
from flowboard.views.board import graph_lines
from flowboard.views.board.inspector import pages
from tests.support.boards import at_board, at_home
from tests.support.runs import running
from tests.support.story import Story, agent, audit

MARKUP = "[/some/path] z [b + list[str] Vec<T>"
ESCAPES = "\x1b[2J\x1b]52;c;eA==\x07\x9b\u202e\ud800\r"
AWKWARD = f"{MARKUP} {ESCAPES} 宽🙂"


def awkward_run(project):
    story = Story(project, AWKWARD)
    story.add(agent("a", label=AWKWARD, group=AWKWARD, task=AWKWARD, accept="pick"), agent("b"), agent("c"))
    for node_id in "abc":
        story.start(node_id)
    calls = (Text(text=AWKWARD), ToolCall(id="1", name=AWKWARD, arguments=AWKWARD))
    result = ToolResult(call="1", name="read", text=AWKWARD)
    story.say("a", Prompt(text=AWKWARD), Reply(model="m", parts=calls), result, Note(text=AWKWARD))
    story.spend("a", 10)
    story.finish("a", AWKWARD, accept=False, findings=(Finding(claim=AWKWARD),), gaps=(AWKWARD,))
    story.log(
        ev.QuestionAsked(node="b", question=Question(call="1", text=AWKWARD, options=(AWKWARD,)), of="person")
    )
    story.fail("c", "refused", AWKWARD)
    story.log(ev.RunStatusChanged(to="paused", cause="asked"))
    return story.save()


async def test_markup_and_escape_codes_are_shown_literally_everywhere(project):
    awkward_run(project)
    async with at_home(project, size=(200, 30), notifications=True) as seat:
        tours = [
            [],
            ["x"],
            ["n", "enter"],
            ["2"],
            ["3"],
            ["4"],
            ["5"],
            ["1", "]"],
            ["]"],
            ["]"],
            ["]"],
            ["]"],
        ]
        tours += [["i"], ["enter"], ["escape", "n", "a"], ["escape", "T"], ["escape", "enter", "[", "Z"]]
        for keys in tours:
            await seat.press(*keys)
            await seat.shows(MARKUP)
            assert not set(seat.text) & set("\x1b\x07\x9b\u202e\ud800\r"), keys
            assert {cell_len(strip.text) for strip in seat.screen._compositor.render_strips()} == {200}, keys
        await seat.until(lambda: seat.text.count(MARKUP) >= 9)
        seat.app.notify(f"toast {AWKWARD}")
        await seat.shows("toast [/some/path] z [b + list[str]")


async def test_resizing_with_a_dialog_open_ends_in_one_pane(project):
    async with at_board(project, audit(project).save(), size=(140, 40)) as seat:
        await seat.shows("Graph", "Inputs")
        for keys in (["i"], ["escape", "b"], ["escape", "?"], ["escape", "2"]):
            await seat.press(*keys)
            for width, height in ((80, 24), (7, 5), (40, 24)):
                await seat.pilot.resize_terminal(width, height)
                assert (
                    all(cell_len(line) <= width for line in seat.lines) and CANNOT_DRAW[:5] not in seat.text
                )
        await seat.press("1")
        await seat.shows("梳理入口", without=["It asks you"])
        await seat.press("enter")
        await seat.shows("It asks you", without=["梳理入口"])


async def test_a_drawing_fault_is_shown_in_place_and_the_run_goes_on(project, monkeypatch):
    for module, name in ((graph_lines, "graph_line"), (pages, "page")):
        monkeypatch.setattr(module, name, lambda *_: 1 / 0)
    graph = "goal: G\nnodes: [{id: a, run: 'true', accept: human}]"
    async with running(project, graph) as run, at_board(project, run.folder) as seat:
        await seat.shows(CANNOT_DRAW, "ZeroDivisionError", "a  needs a verdict", "a accept")
        await seat.press("a")
        await seat.shows(CANNOT_DRAW, "✓ completed")


async def test_a_log_cannot_make_the_board_show_a_file_outside_its_folder(project):
    (project / "private.txt").write_text("not for the board")
    story = Story(project)
    story.add(agent("a"))
    story.start("a")
    kept = Artifact(name="kept", path=story.folder.save_artifact("saved output"))
    story.finish("a", artifacts=(kept, Artifact(name="stray", path="../../../../private.txt")))
    async with at_board(project, story.save()) as seat:
        await seat.shows("▸ kept")
        await seat.press("enter", "Z")
        await seat.shows("saved output", "is outside the", without=["not for the board"])


async def test_with_no_colour_the_cursor_is_inverted(project, monkeypatch):
    monkeypatch.setenv("NO_COLOR", "1")
    async with at_board(project, audit(project).save()) as seat:
        await seat.shows("⚑ docs")
        strips = seat.screen._compositor.render_strips()[3:]
        inverted = [
            "".join(part.text for part in strip if part.style and part.style.reverse) for strip in strips
        ]
        assert ["docs" in text for text in inverted if text] == [True]


async def test_the_mouse_the_palette_and_the_theme(project):
    folder = audit(project).save()
    async with at_board(project, folder) as seat:
        await seat.shows("check.lexer")
        await seat.click("check.lexer")
        await seat.shows("Asked for graph-test/m, ran on graph-test/spare")
        await seat.click("▾ Checks")
        await seat.shows("▸ Checks", "a task of 3", without=["check.lexer"])
        await seat.click("Timeline")
        await seat.shows("critical path")
        await seat.click("2 need you")
        await seat.shows("Inbox")
        await seat.press("escape", ":", *"light")
        await seat.shows("Switch between the light and the dark theme")
        await seat.press("enter")
        await seat.until(
            lambda: (
                seat.app.theme == "flowboard-light"
                and themes.remembered({"flowboard-light"}) == "flowboard-light"
            )
        )
    async with at_home(project) as seat:
        assert seat.app.theme == "flowboard-light"
