from flowboard.domain import events as ev
from flowboard.domain.messages.message import Message
from flowboard.domain.rules.pauses import pause
from flowboard.engine.completion import conclusion
from tests.support.boards import at_board, at_replay
from tests.support.story import Story, agent

ERROR = "[bold]{x}[/] Go on with: flowboard resume other"


async def test_an_error_that_ends_like_advice_is_shown_as_it_is(project):
    story = Story(project)
    story.add(agent("a"))
    story.log(pause("provider", Message.of("provider_quota", error=ERROR)))
    async with at_board(project, story.save()) as seat:
        await seat.shows(ERROR, without=["Press r"])


async def test_a_failed_run_names_a_key_on_the_board_and_none_in_a_replay(project):
    story = Story(project)
    story.add(agent("a"))
    story.start("a")
    story.fail("a", "loop", "it went round")
    story.log(conclusion(story.state))
    async with at_board(project, story.save()) as seat:
        await seat.shows("Failed: a: it went round. Press t to retry a.")
    async with at_replay(project, story.folder) as seat:
        await seat.press("end")
        await seat.shows("Failed: a: it went round.", without=["Press t", "flowboard retry"])


async def test_an_old_pause_shows_its_stored_sentence(project):
    story = Story(project)
    story.add(agent("a"))
    story.log(ev.RunStatusChanged(to="paused", cause="failures", reason="10 items in a row failed alike."))
    async with at_board(project, story.save()) as seat:
        await seat.shows("10 items in a row failed alike.")
