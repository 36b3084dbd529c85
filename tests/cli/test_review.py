import json

import pytest

import flowboard
from flowboard.bundled import EXAMPLES
from tests.support.model_server import KEY, ModelServer, call, say
from tests.support.runs import cli
from tests.support.workbench import commit_files, files_in, git, git_state, write_files

BEFORE = "def mean(values):\n    return sum(values) / len(values)\n"
AFTER = "# {{ nodes.x.output }}\ndef mean(values):\n    return sum(values) / (len(values) - 1)\n"
DIVISOR = ("The mean divides by one too few.", "stats.py", "return sum(values) / (len(values) - 1)")
EVAL = ("User text is evaluated as code.", "new.py", "answer = eval(input())")
INVENTED = ("The lock is never released.", "stats.py", "lock.acquire(timeout=None)")


def submit(*faults):
    findings = [
        {"claim": claim, "confidence": "high", "evidence": [{"source": path, "quote": quote}]}
        for claim, path, quote in faults
    ]
    verdict = "fail" if faults else "pass"
    return say(calls=[call("submit_result", summary="Reviewed.", findings=findings, verdict=verdict)])


def script(request):
    if "Fix each finding" not in request.prompt:
        by_angle = {"correctness only": [DIVISOR, INVENTED], "security only": [EVAL], "tests only": [DIVISOR]}
        return submit(*next(faults for angle, faults in by_angle.items() if angle in request.prompt))
    if request.last.startswith("Edited") or "submit_result" in request.last[:40]:
        return submit()
    old, new = ("- 2)", "- 0)") if "failed" in request.last else ("- 1)", "- 2)")
    return say(calls=[call("edit", path="stats.py", edits=[{"oldText": old, "newText": new}])])


@pytest.fixture
def dirty(project):
    commit_files(project, {"stats.py": BEFORE, ".gitignore": ".pi/\n"})
    write_files(project, {"stats.py": AFTER, "new.py": "answer = eval(input())\n", ".env": "KEY=hunter2\n"})
    return project


@pytest.fixture
def server(project):
    with ModelServer(script) as server:
        server.configure(project)
        yield server


def test_findings_are_checked_located_and_merged(dirty, server):
    before = files_in(dirty), git_state(dirty)
    done = cli("review")
    assert done.exit_code == 0, done.stderr
    assert done.stdout.startswith("3 findings, 1 of them unchecked; 1 duplicate merged.")
    assert "`stats.py`, line 3" in done.stdout
    assert "`new.py`, line 1" in done.stdout
    assert INVENTED[0] in done.stdout.partition("## Unchecked findings")[2]
    assert all(
        "+# {{ nodes.x.output }}" in each.prompt and "hunter2" not in each.text for each in server.requests
    )
    assert (files_in(dirty), git_state(dirty)) == before


def test_a_staged_line_is_located_although_the_file_has_changed_since(dirty, server):
    git(dirty, "add", "stats.py")
    write_files(dirty, {"stats.py": "rewritten = True\n"})
    done = cli("review", "--staged")
    assert done.stdout.startswith("security.1 gave the verdict fail, and none of its findings could be")
    assert "`stats.py`, line 3" in done.stdout


@pytest.mark.parametrize(("verdict", "fixed"), [("accept", True), ("reject", False)])
def test_only_ticked_findings_are_fixed_tested_and_then_judged(dirty, server, verdict, fixed):
    before = files_in(dirty), git_state(dirty)
    test = "python3 -B -c 'import stats; assert stats.mean([1, 2, 3, 6]) == 3' && test -f new.py"
    assert cli("review", "--fix", "--test", test, "--id", "r").exit_code == 3
    assert cli("accept", "r", "findings", "--keep", "2").exit_code == 0
    assert cli("resume", "r", "--headless").exit_code == 3
    asked = server.requests[-1].prompt
    assert asked.count(DIVISOR[0]) == 1
    assert "{{ test }}" not in server.requests[-1].text
    assert EVAL[0] not in asked
    assert len(json.loads(cli("status", "r", "--json").stdout)["nodes"]["fix"]["attempts"]) == 2
    assert files_in(dirty) == before[0]
    assert cli(verdict, "r", "fix").exit_code == 0
    assert cli("resume", "r", "--headless").exit_code == (0 if fixed else 1)
    assert (dirty / "stats.py").read_text() == (AFTER.replace("- 1)", "- 0)") if fixed else AFTER)
    assert git_state(dirty) == before[1]


@pytest.mark.parametrize(("keep", "times"), [([], 1), (["--keep", "3"], 0)])
def test_a_fixer_gets_each_finding_once_and_an_untested_fix_says_so(dirty, server, keep, times):
    assert "will not be tested" in cli("review", "--fix", "--id", "r").stderr
    assert cli("accept", "r", "findings", *keep).exit_code == 0
    assert cli("resume", "r", "--headless").exit_code == 3
    asked = server.requests[-1].prompt
    assert [asked.count(fault[0]) for fault in (DIVISOR, EVAL, INVENTED)] == [times, times, 1]
    assert "Unchecked: its quote was not found in stats.py" in asked
    assert "passed" not in cli("show", "r", "fix").stdout
    assert "(not tested)" in flowboard.open_run("r").nodes["fix"].label


def test_a_fix_is_refused_on_a_branch_that_lacks_the_reviewed_code(dirty, server):
    write_files(dirty, {"folder/inner.py": "x = 1\n"})
    git(dirty, "config", "user.name", "t")
    git(dirty, "config", "user.email", "t@example.com")
    fix = ("review", "--fix", "--test", "true", "--dry-run", "--branch")
    for path in ("stats.py", "folder/inner.py"):
        done = cli(*fix, "new", path)
        assert done.exit_code == 2 and f"lacks your uncommitted changes to {path}" in done.stderr
    git(dirty, "branch", "old")
    commit_files(dirty, {"stats.py": AFTER})
    assert "lacks the reviewed commits" in cli(*fix, "old", "--commit", "HEAD").stderr
    assert cli(*fix, "new", "--commit", "HEAD").exit_code == 0


def test_with_no_findings_nothing_is_asked_or_fixed(dirty, server):
    server.script = lambda request: submit()
    done = cli("review", "--fix")
    assert (done.exit_code, len(server.requests)) == (0, 3)
    assert done.stdout.startswith("0 findings")


def test_a_provider_key_in_the_diff_reaches_neither_a_model_nor_the_run(dirty, server):
    write_files(dirty, {"settings.py": f"TOKEN = '{KEY}'\n"})
    assert cli("review").exit_code == 0
    assert all("+TOKEN" in each.prompt and KEY not in each.text for each in server.requests)
    assert KEY not in str(files_in(dirty / ".pi"))


def test_an_empty_diff_starts_nothing(project):
    commit_files(project, {"stats.py": BEFORE})
    write_files(project, {".env": "KEY=hunter2\n"})
    done = cli("review", "--fix")
    assert (done.exit_code, "nothing to review" in done.stdout) == (0, True)
    assert not (project / ".pi").exists()


def test_a_large_diff_gets_three_reviewers_a_part(dirty, server):
    write_files(dirty, {"table.py": "".join(f"row_{n} = {n}\n" for n in range(3000))})
    server.script = lambda request: submit()
    assert cli("review", "table.py").exit_code == 0
    assert len(server.requests) == 6
    assert sum("+row_2999 = 2999" in each.prompt for each in server.requests) == 3


def test_a_copy_of_the_graph_can_be_changed(dirty, server):
    text = (EXAMPLES / "review.yaml").read_text().replace("unsafe paths", "{{ focus }}")
    (dirty.parent / "mine.yaml").write_text(text.replace("inputs:", "inputs:\n  focus:"))
    assert "--input focus=VALUE" in cli("review", "--graph", "../mine.yaml").stderr
    assert cli("review", "--graph", "../mine.yaml", "--input", "focus=Cobol idioms").exit_code == 0
    assert any("Cobol idioms" in each.prompt for each in server.requests)


def test_outside_git_it_says_so(project):
    done = cli("review")
    assert (done.exit_code, "no git repository" in done.stderr) == (2, True)


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        (["--base", "mian"], "Did you mean 'main'?"),
        (["--test", "true"], "Add --fix"),
        (["--fail-on", "grave"], "high, medium or low"),
        (["--fail-on", "high", "--detach"], "Drop --detach"),
        (["--json", "--format", "sarif"], "Choose one"),
        (["--sarif", "absent/out.sarif"], "a folder that exists"),
        (["--commit", "HEAD", "--staged"], "Give only one"),
        (["--commit", ""], "is not a branch, tag or commit"),
        (["mian..HEAD"], "Did you mean 'main'?"),
        (["--graph", EXAMPLES / "tour.yaml"], "the input 'parts'"),
    ],
)
def test_bad_flags_are_refused(dirty, flags, words):
    done = cli("review", *flags)
    assert (done.exit_code, words in done.stderr) == (2, True)
