from flowboard.domain import commands as cmd
from flowboard.views import inbox
from tests.support.runs import finished, running


async def test_the_person_is_told_each_time_that_the_inbox_stops_being_empty(project):
    nodes = """[
        {id: a, run: echo, accept: human},
        {id: b, run: echo, needs: a},
        {id: c, run: echo, needs: b, accept: human}]"""
    async with running(
        project, f"{{goal: g, nodes: {nodes}}}", notify="echo $FLOWBOARD_STATUS >> told"
    ) as run:
        await run.idle()
        await run.do(cmd.Accept(node="a"))
        await run.do(cmd.Accept(node="c"))
    assert sorted((project / "told").read_text().split()) == ["completed", "waiting", "waiting"]


async def test_the_cost_of_notifying_grows_only_with_the_run(project, monkeypatch):
    made, item = [], inbox._item
    monkeypatch.setattr(inbox, "_item", lambda *arguments: made.append(1) or item(*arguments))
    graph = f"{{goal: g, nodes: [{{id: a, run: echo, accept: human, for_each: {list(range(60))}}}]}}"
    await finished(project, graph, notify="true", concurrency=1)
    assert 60 <= len(made) < 60 * 8
