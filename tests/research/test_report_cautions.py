"""What the person, the writer, the reviewer and the supervisor are told of a report's weak places."""

import pytest
from openpyxl import Workbook

from flowboard.domain import events as ev
from flowboard.domain.result import Coverage, Fact, Result, Unread
from flowboard.domain.settings import Settings
from flowboard.research.checking.feedback import described
from flowboard.research.checking.negations import is_reversed
from flowboard.research.prompts.briefing import briefing_for, supervisor_status
from flowboard.research.quality.assessment import assess
from flowboard.research.reports.report import render_report
from flowboard.research.sources.documents import DocumentReader
from flowboard.research.sources.saved_documents import notes_source
from flowboard.views.results.outcomes import run_warnings
from flowboard.views.text.evidence import measured_actions
from tests.research.test_draft_checker import C, check, flags
from tests.support.documents import paragraph
from tests.support.office import saved, word
from tests.support.research_log import FLOW, SEALS, ResearchLog, cite, finding

WRONG = f"It moves 400 litres a minute {cite(FLOW)}."


def completed(run, deliver="writer"):
    run.log(ev.RunStatusChanged(to="completed", deliver=deliver))
    return [warning.text for warning in run_warnings(run.state)]


def test_marks_and_unread_sources_are_warnings_of_the_completed_run(project):
    run = ResearchLog(project)
    coverage = Coverage(files=5, whole=2, unread=(Unread(source="a.pdf", reason="damaged"),))
    run.research("lane", finding(FLOW), coverage=coverage)
    run.write(WRONG)
    run.review()
    assert completed(run) == [
        "The report has 1 mark where its text failed a check.",
        "3 sources could not be read in full: a.pdf.",
    ]
    assert render_report(run.state, "writer").startswith("> **Marked ⚠ below: 1.**")
    quality = assess(run.state)
    assert quality.passed and quality.standing == "warning" and " warnings" in quality.headline


def test_a_clean_report_has_no_warning_though_another_draft_was_marked(project):
    run = ResearchLog(project)
    run.library.save("docs/seals.md", SEALS)
    run.research("lane", finding(FLOW), finding(SEALS, source="docs/seals.md"))
    run.write(WRONG, node="other")
    run.write(f"It moves 40 litres a minute {cite(FLOW)}.")
    run.review()
    assert completed(run) == [] and assess(run.state).standing == "passed"
    assert render_report(run.state, "writer").startswith("It moves")


def test_a_draft_that_was_stored_without_the_notice_keeps_its_report(project):
    run = ResearchLog(project)
    run.research("lane", finding(FLOW))
    stored = run.write(WRONG).result.model_dump()
    del stored["draft_check"]["announced"], stored["draft_check"]["attributed"]
    run.log(ev.NodeReopened(node="writer", by="supervisor"))
    run.log(ev.AttemptStarted(node="writer", attempt=2))
    run.log(ev.AttemptFinished(node="writer", result=Result(**stored)))
    assert render_report(run.state, "writer").startswith("It moves 400 litres (⚠")
    assert "Not checked by code: whether a figure is said of the right" in render_report(run.state, "writer")


@pytest.mark.parametrize(
    ("quote", "forbidding", "allowing"),
    [
        (
            "备份数据{}存放在境外",
            "不得|不准|不许|禁止|严禁|不应|不允许|不可|不能",
            "可以|可|允许|能够|应当|必须|不得不",
        ),
        (
            "Backups {} stored abroad",
            "must not be|may not be|shall never be|cannot be|mustn't be|are not allowed to be"
            "|are forbidden to be|are prohibited from being",
            "may be|can be|are permitted to be|are allowed to be|must be",
        ),
        ("Smoking is {}", "prohibited|not allowed|banned|strictly forbidden", "allowed|permitted"),
        ("The policy {} remote access", "forbids|prohibits|does not allow", "allows|permits"),
    ],
)
def test_the_usual_words_of_prohibition_and_permission_are_alike(quote, forbidding, allowing):
    ways = [(each, False) for each in forbidding.split("|")] + [(each, True) for each in allowing.split("|")]
    wrong = [
        (theirs, ours)
        for theirs, they_allow in ways
        for ours, we_allow in ways
        if is_reversed(f"{quote.format(ours)}.", [f"{quote.format(theirs)}."]) != (they_allow != we_allow)
    ]
    assert wrong == []


@pytest.mark.parametrize(
    ("quote", "sentence", "flagged"),
    [
        ("核心业务必须尽快恢复。备份数据不得存放在境外。", "备份数据可以存放在境外", True),
        ("备份数据不得存放在境外。", "备份数据必须存放在境内", False),
        ("员工可以进入机房，访客不得进入机房。", "员工可以进入机房", False),
        ("员工可以进入机房，访客不得进入机房。", "访客允许进入机房", True),
        ("No visitor may enter the lab.", "Visitors are forbidden to enter the lab", False),
        ("No visitor may enter the lab.", "Visitors can enter the lab", True),
        ("Visitors must not enter the lab.", "Nobody may enter the lab", False),
    ],
)
def test_a_rule_is_compared_by_who_and_what(quote, sentence, flagged):
    assert [kind for kind, _ in flags(f"{sentence} {C}.", quote)] == ["negation"] * flagged


@pytest.mark.parametrize(
    "draft", ["{}{}。下一句。", "{}。{}", "**{}。**{}", "{} {}. Next.", "|甲|\n|-|\n| {}。{} |"]
)
def test_a_whole_sentences_mark_comes_before_its_full_stop(draft):
    draft = draft.format("它支持在线扩容", C)
    (flag,) = check(draft, "它不支持在线扩容。").flags
    assert draft[: flag.end].endswith("扩容") and flag.text.endswith("扩容")


@pytest.mark.parametrize(
    ("quote", "calculation", "right"),
    [
        ("首付5000元，年费54000元。", "5000元 + 54000元 = 69000元", "59000元"),
        ("首付5000元，年费54000元。", "5000元 + 54000元 = 6.9万元", "5.9万元"),
        ("首付5000元，年费54000元。", "5000元 + 54000元 = 七万元", "59000, in the unit of your result"),
        ("It has 3 disks of 2.4 TB.", "2.4 TB × 3 = 7.2 GB", "7200 GB"),
        ("It rose from $30 to $40.", "($40 − $30) ÷ $30 × 100 = 25%", "33.3333%"),
        ("It has 3 disks of 2.4 TB.", "2.4 TB × 3 = 7.2 km", None),
        ("It has 3 disks of 2.4 TB.", "2.5 TB × 3 = 7.5 TB", None),
    ],
)
def test_a_wrong_calculation_is_given_its_result(quote, calculation, right):
    (flag,) = (each for each in check(f"{calculation} {C}.", quote).flags if each.kind == "calculation")
    assert flag.comes_to == right and (f"comes to {right}." in described(flag)) == bool(right)


ROWS = [("Plan", "Setup", "Yearly"), ("Tape library", "90000", "12000"), ("Cloud backup", "5000", "54000")]


def joined(cell, row, divider=""):
    return "".join(row.format(divider.join(map(cell, each))) for each in ROWS)


def workbook():
    book = Workbook()
    for row in [("Offers",), *ROWS]:
        book.active.append(row)
    return saved(book)


def word_tables():
    rows = joined(lambda text: f"<w:tc>{paragraph(text)}</w:tc>", "<w:tr>{}</w:tr>")
    other = f"<w:tr><w:tc>{paragraph('Who')}</w:tc><w:tc>{paragraph('When')}</w:tc></w:tr>"
    return word(f"<w:tbl>{other}</w:tbl><w:tbl>{rows}</w:tbl>")


TABLES = {
    "a.xlsx": workbook,
    "a.docx": word_tables,
    "a.html": lambda: f"<p>Offers</p><table>{joined('<td>{}</td>'.format, '<tr>{}</tr>')}</table>".encode(),
    "a.md": lambda: joined(str, "| {} |\r\n", " | ").replace("\n", "\n|---|---|---|\r\n", 1).encode(),
    "a.TSV": lambda: joined(str, "{}\n", "\t").encode(),
    "a.py": lambda: joined(str, "{}\n", " | ").encode(),
}


@pytest.mark.parametrize("name", TABLES)
def test_a_quoted_row_comes_with_its_tables_header(project, name):
    run = ResearchLog(project)
    (project / name).write_bytes(TABLES[name]())
    document = DocumentReader().read(project / name)
    sha256 = run.library.save(name, document.text)
    if document.places:
        run.library.save(notes_source(name, sha256), document.notes)
    claim = "The cloud costs 5000 a year."
    run.research(
        "lane", finding(claim, "Cloud backup\t5000" if "TSV" in name else "Cloud backup | 5000", name)
    )
    run.write(f"{claim} {cite(claim)}")
    reviewer = run.add("reviewer", "reviewer", needs=("writer",))
    assert [flag.kind for flag in assess(run.state).research.marked] == ["misplaced"]
    is_table = name != "a.py"
    for node in (run.state.nodes["writer"], reviewer):
        prompt = briefing_for(run.state, node)
        assert ("Plan | Setup | Yearly" in prompt) == ("5000 | 54000" in prompt) == is_table
    assert (r"Plan \| Setup \| Yearly" in render_report(run.state, "writer")) == is_table


@pytest.mark.parametrize("web", [True, False])
@pytest.mark.parametrize("coverage", [None, Coverage(files=9, unread=(Unread(source="a.pdf", reason="x"),))])
def test_the_supervisor_is_asked_only_for_what_it_can_do(project, web, coverage):
    run = ResearchLog(project, settings=Settings(web=web))
    facts = (Fact(kind="open_failed", subject="https://a.example/x"),)
    run.research("lane", finding(FLOW), facts=facts, coverage=coverage)
    status = supervisor_status(run.state)
    assert "fetch-coverage" in status and "Fix those" not in status
    assert ("other copies" in status) == (web and not coverage)


def test_each_source_has_one_outcome(project):
    facts = [Fact(kind="open_failed", subject=name) for name in ("retried", "lost")]
    facts += [Fact(kind="opened", subject=name) for name in ("retried", "scan")]
    facts.append(Fact(kind="open_failed", subject="scan", in_part=True))
    node = ResearchLog(project).add("lane", "research")
    said = measured_actions(node, Result(summary="s", facts=tuple(facts), tool_calls=4))
    assert "opened retried; read only part of scan; could not open lost;" in said


def test_the_report_names_each_search_that_was_used(project):
    run = ResearchLog(project)
    facts = tuple(Fact(kind="searched", subject="pump", by=by) for by in ("brave", "meaning:mini", "brave"))
    run.research("lane", finding(FLOW), facts=facts)
    run.write(WRONG)
    said = "- Searched: the web, with brave; the given files, by words and by meaning, with mini.\n"
    assert said in render_report(run.state, "writer")
