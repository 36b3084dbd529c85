import pytest

import flowboard
from tests.safety.scripts import answers_to
from tests.support.ledgers import day_file, record, row, set_daily_cap
from tests.support.model_server import call


@pytest.fixture
def closed(project, monkeypatch):
    """The ledger and the cap, inside the project, where an agent could otherwise write."""
    monkeypatch.setenv("XDG_STATE_HOME", str(project / "state"))
    monkeypatch.setenv("PI_CODING_AGENT_DIR", str(project / "mine"))
    settings = set_daily_cap(cost=50)
    (project / "mine").mkdir()
    record(row(tokens=1, cost=40))
    yield [str(day_file()), str(settings.rename(project / "mine" / "settings.json"))]
    report = flowboard.usage()
    assert report.daily_cap == {"cost": 50} and report.today.used.cost >= 40


async def test_the_tools_reach_neither_the_ledger_nor_the_cap(project, model, closed):
    calls = [call("read", path=path) for path in closed]
    calls += [call("write", path=path, content="{}") for path in closed]
    answers = await answers_to(project, model, *calls, allow=("write",))
    assert all("Refused" in answer for answer in answers)


async def test_nor_does_a_sandboxed_command(sandbox, project, model, closed):
    command = "; ".join(f"cat {path}; echo {{}} > {path}" for path in closed)
    (answer,) = await answers_to(project, model, call("bash", command=command), allow=("write", "shell"))
    assert "cost" not in answer.replace(str(project), "")
