"""`implement` and `fix-tests`, in a real repository."""

import pytest

from tests.support.model_server import ModelServer, call, say
from tests.support.runs import cli
from tests.support.workbench import commit_files, git

TEST = "test=grep -x 'right.*' value.txt | cat"  # the pipe must not hide a failure
IMPLEMENT = ("run", "implement", "--input", "task=Make it right")


@pytest.fixture
def model(project):
    """The writer writes the next of `values` in each attempt. The reviewer passes only `right`."""

    def script(request):
        if "Review the result of" in request.prompt:
            defects = [] if server.written == "right" else [{"claim": "It cheats.", "severity": "high"}]
            verdict = "fail" if defects else "pass"
            return say(calls=[call("submit_result", summary="Read.", verdict=verdict, findings=defects)])
        if request.turn % 2:
            return say("Make the value right.")
        server.written = server.values[min(request.turn // 2, len(server.values) - 1)]
        return say(calls=[call("write", path="value.txt", content=f"{server.written}\n")])

    commit_files(project, {".gitignore": ".pi/\n", "value.txt": "broken\n"})
    git(project, "config", "user.name", "Tester")
    git(project, "config", "user.email", "tester@example.invalid")
    with ModelServer(script) as server:
        server.configure(project)
        yield server


def test_implement_commits_only_what_has_passed_the_tests_and_the_review(project, model):
    model.values = ["wrong", "right by a trick", "right"]
    printed = cli(*IMPLEMENT, "--input", TEST, "--allow", "write", "--branch", "b")
    assert printed.exit_code == 0, printed.stderr
    assert "failed its check" in printed.stderr
    assert "failed its review" in printed.stderr
    assert git(project, "log", "--format=%s", "HEAD..b").strip() == "Make the value right"
    assert git(project, "show", "b:value.txt").strip() == "right"
    assert (project / "value.txt").read_text() == "broken\n"


def test_fix_tests_fixes_them_and_then_finds_nothing_to_do(project, model):
    model.values = ["right"]
    arguments = ("run", "fix-tests", "--input", TEST, "--allow", "write")
    assert cli(*arguments).exit_code == 0
    assert "The tests fail, with exit code 1." in model.requests[0].prompt
    assert (project / "value.txt").read_text() == "right\n"
    model.requests.clear()
    assert cli(*arguments).stdout == "The tests pass already, so nothing was changed.\n"
    assert not model.requests


@pytest.mark.parametrize("command", [(*IMPLEMENT, "--branch", "b"), ("run", "fix-tests")])
def test_nothing_is_spent_without_the_flags_or_with_a_test_command_that_cannot_start(model, command):
    refused = cli(*command, "--input", TEST)
    assert refused.exit_code == 2
    assert "needs --allow write" in refused.stderr
    failed = cli(*command, "--input", "test=pytset -q", "--allow", "write")
    assert failed.exit_code == 1
    assert "The test command could not start" in failed.stderr
    assert not model.requests
