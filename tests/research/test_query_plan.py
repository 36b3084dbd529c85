import json

import pytest

from flowboard.domain.graph.fields import field_parsers
from flowboard.domain.graph.spec import NodeSpec
from flowboard.domain.settings import Graph, RunRequest, Settings
from flowboard.domain.validation import FieldError
from flowboard.views.results.outcomes import run_warnings
from tests.support.model_server import ModelServer, call, say
from tests.support.runs import running
from tests.support.workbench import write_files


def script(request):
    if "add_nodes" in request.tools:
        lane = {"id": "pump", "role": "researcher", "task": "调查水泵的保修期", "queries": ["水泵 质保"]}
        plan = [call("add_nodes", nodes=[lane])] if "水泵 质保" not in request.text else []
        return say(calls=[*plan, call("end_round")])
    if request.turn == 0:
        return say(calls=[call("search_sources", query="水泵 质保")])
    return say(calls=[call("submit_result", summary="Nothing.", gaps=["No warranty is stated."])])


async def test_an_offline_lane_gets_the_supervisors_queries_and_hears_of_no_web_tool(project):
    write_files(project, {"notes/a.md": "水泵很重。"})
    settings = Settings(sources=(str(project / "notes"),), web=False, semantic=str(project / "gone"))
    request = RunRequest(mode="research", graph=Graph(goal="水泵保修多久？"), settings=settings)
    with ModelServer(script) as server:
        server.configure(project)
        async with running(project, request) as run:
            await run.until(lambda state: state.by_status["completed"])
            (warning,) = run_warnings(run.state)
    lane = next(each for each in server.requests if "submit_result" in each.tools)
    assert lane.prompt.count("水泵 质保") == 1
    sent = json.dumps([each.body for each in server.requests])
    assert "fetch_content" not in sent and "web_search" not in sent
    assert warning.code == "meaning_failed" and "gone" in warning.text


def test_one_string_is_one_query_and_there_is_a_limit():
    parse = field_parsers(NodeSpec)["queries"]
    assert parse("pump warranty, years") == ("pump warranty, years",)
    with pytest.raises(FieldError, match="at most 8"):
        parse(list("abcdefghi"))
