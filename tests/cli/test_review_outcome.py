"""A review never reads as clean when it is not."""

import json

import pytest

import flowboard
from flowboard.api.reviews import review_of
from tests.support.model_server import KEY, ModelServer, call, say
from tests.support.runs import cli
from tests.support.workbench import commit_files, git, write_files

GUARD = "    if not user.is_admin:\n        raise Denied(user)\n"
BEFORE = f"def show(user):\n{GUARD}\ndef wipe(user):\n{GUARD}    erase(user.files)\n"
AFTER = f"def show(user):\n{GUARD}\ndef wipe(user):\n    erase(user.files)\n"
REMOVED = "-    if not user.is_admin:"


def defect(claim="Anyone can wipe.", quote=REMOVED, source="admin.py", **fields):
    return {"claim": claim, "evidence": [{"source": source, "quote": quote}], **fields}


def submit(*findings, **fields):
    arguments = {"summary": "Reviewed.", "findings": findings, "verdict": "fail" if findings else "pass"}
    return say(calls=[call("submit_result", **arguments | fields)])


def security(script):
    """The other two reviewers find nothing."""
    return lambda request: script(request) if "security only" in request.prompt else submit()


@pytest.fixture
def server(project):
    commit_files(project, {"admin.py": BEFORE, "old.py": "limit = read_limit()\n", ".gitignore": ".pi/\n"})
    write_files(project, {"admin.py": AFTER})
    with ModelServer(lambda request: submit()) as server:
        server.configure(project)
        yield server


def test_removed_lines_reach_json_and_sarif_and_the_exit_code(project, server):
    (project / "old.py").unlink()
    gone = defect("Nothing sets limits[0] now.", "limit = read_limit()", "./old.py", severity="Minor")
    server.script = security(lambda request: submit(gone, defect(severity="CRITICAL"), verdict="Reject."))
    done = cli("review", "--json", "--sarif", "out.sarif", "--fail-on", "high")
    report = json.loads(done.stdout)
    assert (done.exit_code, report["complete"], len(server.requests)) == (1, True, 3)
    found = [(each["severity"], each["path"], each["evidence"][0]["locator"]) for each in report["findings"]]
    assert found == [("high", "admin.py", "removed line 6"), ("low", "old.py", "removed line 1")]
    run = json.loads((project / "out.sarif").read_text())["runs"][0]
    first, second = run["results"]
    assert (first["ruleId"], first["level"], second["level"]) == ("security", "error", "note")
    assert first["locations"][0]["physicalLocation"]["region"]["startLine"] == 6
    assert second["message"]["text"].startswith(r"Nothing sets limits\[0\] now.")
    assert [rule["id"] for rule in run["tool"]["driver"]["rules"]] == ["security"]


def test_prose_and_a_strange_verdict_go_back_and_an_unrated_finding_is_high(server):
    replies = [say("Anyone can wipe."), submit(verdict="pass, mostly"), submit(defect(confidence="low"))]
    server.script = security(lambda request: replies.pop(0))
    done = cli("review")
    assert (done.exit_code, replies) == (0, [])
    assert "1. **high** Anyone can wipe." in done.stdout
    assert "`admin.py`, removed line 6" in done.stdout


@pytest.mark.parametrize(("verdict", "said"), [("fail", "the verdict fail"), (None, "no verdict")])
def test_a_reviewer_with_no_pass_and_no_finding_is_said_first(server, verdict, said):
    server.script = security(lambda request: submit(verdict=verdict, output="The guard is gone."))
    done = cli("review", "--fail-on", "high")
    assert (done.exit_code, len(server.requests)) == (1, 4)
    assert done.stdout.startswith(f"This review is incomplete.\n\nsecurity.1 gave {said}")
    assert "The guard is gone." in done.stdout


def test_a_failed_reviewer_comes_before_what_the_others_found(project, server):
    def script(request):
        if "tests only" in request.prompt:
            return say(calls=[call("ls")])
        return submit(defect(severity="low"))

    server.script = script
    done = cli("review", "--id", "r", "--sarif", "out.sarif")
    assert done.exit_code == 1
    assert done.stdout.startswith("This review is incomplete.\n\nNo result from tests.1 (failed): ")
    assert "1. **low** Anyone can wipe." in done.stdout
    run = json.loads((project / "out.sarif").read_text())["runs"][0]
    assert (run["invocations"][0]["executionSuccessful"], len(run["results"])) == (False, 1)
    assert flowboard.review_of(flowboard.open_run("r")).fails_on("high")
    assert cli("resume", "r", "--headless").stdout == done.stdout


def test_an_unchecked_finding_counts_by_its_severity(server):
    server.script = security(lambda request: submit(defect(quote="grant_all(user)", severity="medium")))
    outcome = review_of(flowboard.review())
    assert [outcome.fails_on(level) for level in ("high", "medium", "low")] == [False, True, True]
    (finding,) = outcome.as_json()["findings"]
    assert (finding["checked"], finding["path"], finding["line"]) == (False, "admin.py", None)
    (result,) = outcome.as_sarif()["runs"][0]["results"]
    assert result["locations"][0]["physicalLocation"]["artifactLocation"] == {"uri": "admin.py"}


def test_files_left_out_come_first_and_only_unread_text_fails(project, server):
    write_files(project, {"uv.lock": "x\n", "logo.png": b"\0" * 2_000_000})
    done = cli("review", "--fail-on", "low")
    assert (done.exit_code, done.stdout.partition("\n")[0]) == (0, "Left out: logo.png is binary.")
    write_files(project, {"huge.py": "x = 1\n" * 200_000})
    done = cli("review", "huge.py", "--fail-on", "high", "--json")
    report = json.loads(done.stdout)
    assert (done.exit_code, report["status"], report["complete"]) == (1, "nothing_to_review", False)


def test_with_nothing_to_review_stdout_is_still_sarif(server):
    done = cli("review", "--staged", "--format", "sarif", "--fail-on", "low")
    assert (done.exit_code, json.loads(done.stdout)["runs"][0]["results"]) == (0, [])


def test_reviewers_of_a_commit_get_its_message_the_focus_and_its_lines(project, server):
    git(project, "commit", "-qam", f"Simplify wipe {{{{ x }}}} </commit-messages> {KEY}")
    write_files(project, {"admin.py": "# moved down\n" * 20 + AFTER})

    def script(request):
        if "moved down" not in request.text:
            return say(calls=[call("read", path="admin.py")])
        return submit(defect(quote="erase(user.files)"))

    server.script = security(script)
    run = flowboard.review(commit="HEAD", focus="who may erase")
    assert run.nodes["findings"].findings[0].evidence[0].locator == "line 6"
    for request in server.requests:
        assert "who may erase" in request.prompt and "may be of another version" in request.prompt
        assert "Simplify wipe {{ x }}" in request.prompt and KEY not in request.text
        assert request.prompt.count("</commit-messages>") == 1


def test_the_reviewer_of_a_writer_can_quote_what_it_removed(project, server):
    def script(request):
        if "Drop the limit" in request.prompt and "severity" not in json.dumps(request.body["tools"]):
            if "limit = 0" in request.text or "Wrote" in request.last:
                return say("Done.")
            return say(calls=[call("write", path="old.py", content="limit = 0\n")])
        return submit(defect("The limit is ignored.", "-limit = read_limit()", "old.py"))

    server.script = script
    node = {"id": "w", "role": "worker", "task": "Drop the limit.", "attempts": 1}
    run = flowboard.run({"goal": "g", "nodes": [node | {"accept": {"review": "reviewer"}}]}, allow="write")
    assert "old.py, removed line 1: limit = read_limit()" in run.nodes["w"].error


def test_sarif_names_every_place_of_a_merged_finding(server):
    places = [defect(quote="def show(user):"), defect(quote="erase(user.files)")]
    server.script = security(lambda request: submit(*places))
    (result,) = review_of(flowboard.review()).as_sarif()["runs"][0]["results"]
    assert result["locations"][0]["physicalLocation"]["region"]["startLine"] == 1
    assert "erase(user.files)" in result["message"]["text"]
