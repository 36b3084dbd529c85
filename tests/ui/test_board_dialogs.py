import json

import pytest

from flowboard.domain import events as ev
from flowboard.domain.graph.spec import NodeSpec
from flowboard.views.export.formats import FORMATS
from tests.support.boards import at_board
from tests.support.model_server import ModelServer, call, say
from tests.support.runs import running
from tests.support.story import Story, agent, audit
from tests.support.workbench import write_files


async def test_the_run_is_exported_in_each_format_and_overwrites_nothing(project):
    async with at_board(project, audit(project).save()) as seat:
        for number, (suffix, *_) in enumerate(list(FORMATS.values())[:5], 1):  # it has no change for a patch
            await seat.press("E", str(number))
            await seat.shows(f"story{suffix}")
            await seat.press("enter")
            await seat.told(f"story{suffix}")
            assert (project / f"story{suffix}").read_text()
        await seat.press("E", "1")
        await seat.shows("story.json")
        await seat.press("enter")
        await seat.shows("exists.")
    assert "梳理入口" in str(json.loads((project / "story.json").read_text()))


async def test_a_call_is_made_only_after_a_yes_and_enter_alone_refuses(project):
    role = "---\ndescription: Asks first\ntools: [read]\npermission: {read: ask}\n---\nRead.\n"
    write_files(project, {".pi/agents/careful.md": role, "a.txt": "the needle\n"})
    read = call("read", path="a.txt")
    with ModelServer(lambda request: say(calls=[read]) if request.turn < 2 else say("Done.")) as server:
        server.configure(project, roles={"careful": {}})
        graph = "goal: Read\nnodes: [{id: look, role: careful, task: Look.}]"
        async with running(project, graph) as run, at_board(project, run.folder) as seat:
            await seat.shows('your approval for "look"')
            await seat.press("a")
            await seat.shows("look asks for your approval", '"path": "a.txt"')
            await seat.press("enter")
            await seat.until(lambda: len(server.requests) == 2)
            assert "did not allow" in server.requests[1].last
            await seat.shows('your approval for "look"', "30 tok")
            await seat.press("a", "down", "enter")
            await seat.shows("✓ completed")
            assert "the needle" in server.requests[2].last


async def test_attempts_are_stepped_through_and_stop_at_each_end(project):
    story = Story(project)
    story.add(agent("a"))
    story.start("a")
    story.fail("a", "loop", "it went round")
    story.log(ev.NodeReopened(node="a", by="person"))
    story.start("a")
    story.finish("a", "Second time lucky.")
    async with at_board(project, story.save()) as seat:
        await seat.press("enter")
        await seat.shows("attempt 2", ", earlier")
        await seat.press(",", ",")
        await seat.shows("attempt 1 of 2", "it went round")
        await seat.press(".", ".")
        await seat.shows("attempt 2", without=["it went round"])


async def test_a_refusal_names_a_key_and_no_command(project):
    story = audit(project)
    story.log(ev.RunStatusChanged(to="stopped"))
    async with at_board(project, story.save()) as seat:
        await seat.press("r")
        await seat.told("The run is stopped. Press F")


@pytest.mark.parametrize(
    ("output", "shown"), [("## Sizes\n\n**two** files", "two files"), ("# of files\n**two**", "**two**")]
)
async def test_a_commands_report_is_markdown_only_under_a_heading(project, output, shown):
    story = Story(project)
    story.add(NodeSpec(id="a", run="measure"))
    story.start("a")
    story.finish("a", output=output)
    story.log(ev.RunStatusChanged(to="completed"))
    async with at_board(project, story.save()) as seat:
        await seat.press("R")
        await seat.shows("Report ·", shown)
        await seat.click("esc back")
        await seat.shows("R report")
