"""The real sentences, so that a change of wording cannot bring a command back onto the board."""

import pytest

from flowboard.domain import commands as cmd
from flowboard.domain import events as ev
from flowboard.domain.rules.decide import decide
from flowboard.views.guidance import next_step
from flowboard.views.key_advice import with_keys, without_advice
from tests.support.story import Story, agent


@pytest.fixture
def story(project):
    story = Story(project)
    story.add(agent("a"), agent("b", needs=["a"]))
    story.start("a")
    return story


@pytest.mark.parametrize(
    ("status", "key"), [("active", "r"), ("paused", "r"), ("failed", "t"), ("stopped", "F")]
)
def test_guidance_names_a_key_and_in_a_replay_nothing(story, status, key):
    story.fail("a", "loop", "it went round")
    story.log(ev.RunStatusChanged(to=status))
    said = next_step(story.state, alive=False)
    assert f"Press {key} " in with_keys(said)
    assert "flowboard" not in with_keys(said) + without_advice(said)


@pytest.mark.parametrize(
    ("moved", "ending"),
    [
        ({"to": "failed"}, "press t on a node."),
        ({"to": "stopped"}, "Press F to build on what was accepted."),
        ({"to": "paused", "cause": "budget"}, "Raise the cap to go on."),
    ],
)
def test_a_refused_resume_names_no_command(story, moved, ending):
    story.log(ev.RunStatusChanged(**moved))
    assert with_keys(decide(story.state, cmd.Resume()).reason).endswith(ending)


def test_an_acceptance_that_cannot_be_overruled_names_the_way_round(story):
    def refusal():
        return with_keys(decide(story.state, cmd.Reject(node="a")).reason)

    story.finish("a")
    story.start("b")
    assert refusal().endswith("Press F to fork the run and redo it.")
    story.log(ev.ChangeStatusChanged(node="a", to="applied"))
    assert refusal().endswith("Press u to undo it first.")
