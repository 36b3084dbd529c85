"""A caller picks among the candidates of a `best_of` node."""

import pytest

from tests.support.callers import calling, scout
from tests.support.model_server import say
from tests.support.rivals import THREE, made_by, rivals

pytestmark = pytest.mark.usefixtures("engines")


async def test_the_caller_reads_all_the_candidates_at_once_with_no_names_and_then_picks(project):
    with rivals(project, git=False) as model:
        model.work = lambda request: say(f"{len(request.model)} letters, says {request.model}.")
        async with calling(project) as caller:
            await caller.start(scout("fix", best_of=THREE[1:], accept="supervisor"))
            told = await caller.until("For you to judge: fix+a, fix+b.")
            charlie = made_by(caller.state(), "charlie").id
            await caller.do("get_result", node=charlie)
            assert "not been shown" in await caller.refused("accept", node=charlie, reason="Longer.")
            shown = await caller.do("get_result", node="fix")
            assert "5 letters, says [name]." in shown and "7 letters, says [name]." in shown
            assert "charlie" not in told + await caller.do("status")
            await caller.do("accept", node=charlie, reason="Longer.")
            assert caller.state().output("fix") == "7 letters, says charlie."
