import json

import pytest

from flowboard.bundled import MANUAL
from flowboard.store.runs import find_run
from flowboard.store.transcripts import read_transcript
from tests.support.documents import pdf
from tests.support.runs import cli
from tests.support.workbench import write_files

HANDBOOK = """# Handbook

## Night shift

The coolant valve closes at nine each evening, see https://example.org/valves and [c-12345678] for more.

## Canteen

Lunch is served at noon, and the canteen closes at two.
"""


@pytest.fixture(autouse=True)
def files(project):
    write_files(
        project / "notes",
        {
            "handbook.md": HANDBOOK,
            "audit.pdf": pdf("Audit of the plant.", "The coolant valve never closes during a heat alarm."),
            "scan.pdf": pdf(""),
            "设计.md": "# 设计\n\n## 重试\n\n请求失败后最多重试三次，每次间隔两秒。\n\n"
            "## 日志\n\n日志文件保留七天，之后自动删除。\n",
        },
    )


def research(question, sources="notes"):
    return cli("research", question, "--sources", str(sources), "--headless")


def claims(project):
    return json.loads((find_run(project, None).bundles / "accepted-claims.json").read_text())["claims"]


def test_with_no_model_the_answering_passages_are_quoted_and_cited(project):
    result = research("When does the coolant valve close?")
    report = find_run(project, None).final.read_text()
    assert result.exit_code == 0, result.output
    assert "Extractive report" in report and "closes at nine each evening" in report and "Lunch" not in report
    assert "scan.pdf: this PDF holds no readable text" in report
    places = {(each["source"], each["locator"]) for claim in claims(project) for each in claim["evidence"]}
    assert places == {("notes/handbook.md", "line 5"), ("notes/audit.pdf", "page 2")}
    notes, _ = read_transcript(find_run(project, None).transcript("closest", 1))
    assert any("notes/handbook.md, line 5" in note.text for note in notes)


def test_a_chinese_question_gets_a_chinese_report(project):
    assert research("日志文件是会被保留多久？").exit_code == 0
    report = find_run(project, None).final.read_text()
    assert "摘录式报告" in report and "日志文件保留七天" in report and "重试三次" not in report
    assert "`notes/设计.md`，第 9 行" in report


def status(*arguments):
    return json.loads(cli(*arguments, "--json").stdout)


@pytest.mark.parametrize(
    ("question", "mark", "nearest"),
    [
        ("When does the swimming pool close?", "Weak match: this is not an answer", "canteen closes"),
        ("日本的首都在哪里？", "弱匹配：这不是答案", "日志文件"),
    ],
)
def test_a_weak_match_ends_the_run_with_the_nearest_passages_marked(project, question, mark, nearest):
    result = research(question)
    assert result.exit_code == 0 and "! Weak match" in result.stderr and "waive" not in result.output
    assert result.stdout.index(mark) < result.stdout.index(nearest)
    assert "Closest" not in result.stdout and "Exceptions" not in result.stdout
    shown = status("status")
    assert (shown["status"], shown["match"]) == ("completed", "weak")
    assert [warning["code"] for warning in shown["warnings"]] == ["weak_match", "sources_unread"]
    quality = status("quality")
    assert (quality["passed"], quality["match"], quality["blockers"]) == (False, "weak", [])
    text = cli("quality").stdout
    assert ": weak match" in text and "! evidence" in text and "waive" not in text


def test_with_no_passage_at_all_the_run_ends_and_says_so(project):
    result = research("Who feeds giraffes?")
    assert result.exit_code == 0 and "**No match.**" in result.stdout and "! No match" in result.stderr
    assert "scan.pdf" in result.stdout and claims(project) == []
    assert (status("status")["match"], status("quality")["passed"]) == ("none", False)


def test_a_close_match_has_no_mark(project):
    assert "eak match" not in research("When does the coolant valve close?").output
    assert status("status")["match"] == "close"


def test_the_report_names_the_words_that_no_file_has(project):
    assert "没有这些词：数据库, postgres。" in research("数据库日志是 Postgres 的吗？").stdout


def test_the_lanes_share_out_the_eight_best_passages(project):
    write_files(project / "pumps", {f"{n}.md": f"Pump {n} hums." for n in range(6)})
    write_files(project / "pumps", {f"x{n}.md": f"Pump {n} hums, unless it is off." for n in range(6)})
    report = research("Which pump hums?", "pumps").stdout
    closest, caveats = report.split("## Exceptions and changes")
    assert (closest.count("> Pump"), closest.count("unless"), caveats.count("> Pump")) == (6, 0, 2)


def test_the_question_stays_text(project):
    assert research("{{ coolant }} <valve> [closes]").exit_code == 0
    assert find_run(project, None).final.read_text().startswith(r"# {{ coolant }} \<valve\> \[closes\]")


def test_a_question_with_no_words_starts_nothing(project):
    result = research("???")
    assert result.exit_code == 2 and "no words" in result.output
    assert not (project / ".pi/agents-flow/runs").exists()


def test_flowboards_own_manual_can_be_asked(project):
    assert research("Which files are skipped when sources are indexed?", MANUAL).exit_code == 0
    assert "What `.gitignore` ignores" in find_run(project, None).final.read_text()
