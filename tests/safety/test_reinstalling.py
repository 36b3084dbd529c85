"""A reinstall pauses the run, uses no attempt, and pays for no turn twice."""

import sys

import pytest

import flowboard
from flowboard.domain.commands import Accept, Resume
from flowboard.worker.tools.filesystem import matcher, reading
from tests.support.model_server import ModelServer, call, say
from tests.support.runs import running

AGENT = {"goal": "g", "nodes": [{"id": "a", "role": "scout", "task": "look"}]}


@pytest.fixture
def package(tmp_path, monkeypatch):
    """Stands for the installed flowboard, beside another package."""
    site = tmp_path / "site-packages"
    for name in ("flowboard/__init__.py", "flowboard/late.py", "sdk-1.dist-info/RECORD"):
        (site / name).parent.mkdir(parents=True, exist_ok=True)
        (site / name).write_text("version = 1")
    monkeypatch.setattr(sys, "path", [*sys.path, str(site)])
    monkeypatch.setattr("flowboard.engine.stopping.installation._PACKAGE", site / "flowboard")
    return site / "flowboard"


def reinstall(package, text="version = 1"):
    (package / "new").write_text(text)
    (package / "new").replace(package / "__init__.py")


def test_a_reply_that_is_on_its_way_is_kept_and_no_request_follows(project, package):
    def script(request):
        if request.turn:
            return say("done")
        reinstall(package)
        return say(calls=(call("ls"),))

    with ModelServer(script) as model:
        model.configure(project)
        run = flowboard.run(AGENT, max_attempts=1)
        assert (run.status, run.reason.code, len(model.requests)) == ("paused", "reinstalled", 1)
        assert run.resume().status == "completed"
    assert [request.turn for request in model.requests] == [0, 1]


def test_a_tool_whose_import_fails_costs_the_model_no_turn(project, package, monkeypatch):
    def broken(context):
        (package.parent / "sdk-1.dist-info" / "RECORD").unlink()
        raise ModuleNotFoundError("sdk")

    (project / "f").touch()
    reads = say(calls=(call("read", path="f"),))
    with ModelServer(lambda request: say("done") if request.turn else reads) as model:
        model.configure(project)
        with monkeypatch.context() as patch:
            patch.setattr(reading, "Access", broken)
            run = flowboard.run(AGENT, max_attempts=1)
        assert run.reason.code == "reinstalled" and run.resume().status == "completed"
    assert len(model.requests) == 2 and "sdk" not in model.requests[1].text


def test_a_search_whose_helper_has_gone_is_not_shown_as_the_models_error(project, package, monkeypatch):
    def script(request):
        if request.turn:
            return say("done")
        reinstall(package)
        return say(calls=(call("grep", pattern="needle"),))

    (project / "f").write_text("needle in hay")
    with ModelServer(script) as model:
        model.configure(project)
        with monkeypatch.context() as patch:
            patch.setattr(matcher, "__file__", str(package / "gone.py"))
            run = flowboard.run(AGENT)
        assert run.resume().status == "completed"
    assert len(model.requests) == 2 and "needle in hay" in model.requests[1].text


@pytest.mark.parametrize(("removed", "status"), [(True, "paused"), (False, "failed")])
def test_a_failed_late_import_is_free_only_if_files_have_changed(
    project, package, monkeypatch, removed, status
):
    def broken(name):
        if removed:
            (package / "late.py").unlink()
        raise ModuleNotFoundError(name)

    monkeypatch.setattr("flowboard.worker.runner.import_module", broken)
    with ModelServer(lambda request: say("done")) as model:
        model.configure(project)
        run = flowboard.run(AGENT, max_attempts=1)
    assert (run.status, run.nodes["a"].status) == (status, "ready" if removed else "failed")


def test_a_command_finishes_and_a_program_with_the_old_version_starts_no_more(project, package):
    nodes = [
        {"id": "a", "run": f"echo version = 2 > {package}/__init__.py"},
        {"id": "b", "run": "touch ran", "needs": "a"},
    ]
    run = flowboard.run({"goal": "g", "nodes": nodes})
    assert (run.nodes["a"].status, run.resume().reason.code) == ("accepted", "reinstalled")
    assert not (project / "ran").exists()


async def test_the_old_engine_cannot_be_resumed(project, package):
    graph = "{goal: g, nodes: [{id: a, run: 'true', accept: human}, {id: b, run: touch ran, needs: a}]}"
    async with running(project, graph) as run:
        await run.idle()
        reinstall(package)
        await run.do(Accept(node="a"))
        assert (await run.send(Resume())).code == "engine_reinstalled"
    assert not (project / "ran").exists()


def test_installing_another_package_pauses_nothing(project, package):
    nodes = [{"id": "a", "run": f"rm -r {package.parent}/sdk-1*"}, {"id": "b", "run": "true", "needs": "a"}]
    assert flowboard.run({"goal": "g", "nodes": nodes}).status == "completed"
