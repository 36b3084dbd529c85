"""True figures that are said of the wrong thing, and what it takes for a reviewer to clear a flag."""

import pytest

from flowboard.research.quality.assessment import assess
from flowboard.research.reports.report import render_report
from tests.benchmarks.planted_errors import outcomes
from tests.research.test_checked_reports import review
from tests.research.test_draft_checker import C, flags
from tests.support.research_log import ResearchLog, cite, finding


def test_a_wrong_column_subject_or_rate_is_flagged_and_a_paraphrase_is_not():
    wrong = [text for group, text, found in outcomes("tuning") if bool(found) == (group == "right")]
    assert wrong == ["The free tier lets you keep 5 GB of files"]  # taken for the limit on one file


@pytest.mark.parametrize(
    ("quote", "same", "changed"),
    [
        ("Data is encrypted with AES-256.", "It uses AES256, not AES-128", "It uses AES-128"),
        ("The launch is planned for Q3.", "计划在第三季度发布", "It comes in the fourth quarter"),
        ("系统每周二进行维护。", "Work is done on Tuesdays", "系统每周五进行维护"),
        ("Sales doubled in that period.", "销量翻倍", "Sales tripled"),
        ("Checks run twice a day.", "每天检查两次", "Checks run once a day"),
        ("每天备份四次数据。", "每天备份 4 次", "每天备份五次"),
        ("会员可以享受八折优惠。", "会员打 8 折", "会员打七折"),
        ("该公司位居行业第三。", "公司排名第三", "公司排名第二"),
        ("备份在凌晨两点开始执行。", "备份在凌晨 2 点开始", "备份在凌晨三点开始"),
        ("有数百名用户受到影响。", "Hundreds of users were hit", "有数万名用户受到影响"),
        ("The pilot has 86,000 users in all.", "试点有 86,000 名用户", "The pilot has 86,000 servers"),
        ("他共发表论文 21 篇。", "如表 2 所示，他发表 21 篇论文", "他发表 12 篇论文"),
        ("Passwords need at least 12 letters.", "The minimum is 12 letters", "They have at most 12 letters"),
        ("今年成本下降了 8%。", "Costs fell by 8%", "成本增长了 8%"),
    ],
)
def test_what_stands_for_a_figure_or_qualifies_it_may_not_change(quote, same, changed):
    assert flags(f"{same} {C}.", quote) == []
    assert len(flags(f"{changed} {C}.", quote)) == 1


NODE = "Each node holds 2.4 TB and is backed up nightly."
LOGS = "The plan keeps backups for 30 days and logs for 7 days."
RACK = "A whole rack holds 24 TB."
SINCE = "The cluster went live in 2019."
ARCHIVE = "The archive is backed up weekly."
SOURCE = "Nothing of note is said here.\n\n" * 15
SOURCE = SOURCE.join(f"{each}\n\n" for each in ("# Storage", NODE, LOGS, RACK, SINCE, ARCHIVE))
REASON = "The storage chapter spells this out further down."


@pytest.mark.parametrize(
    ("sentence", "cited", "quote", "is_cleared"),
    [
        ("Since 2019 each node holds 2.4 TB", NODE, SINCE, True),
        ("Since 2019 each node holds 2.4 TB", NODE, "", False),
        ("Since 2019 each node holds 2.4 TB", NODE, "The cluster has run since 2019.", False),
        ("Since 2019 each node holds 2.4 TB", NODE, NODE, False),
        ("A rack holds 24 TB", NODE, RACK, True),
        ("| What | Size (TB) |\n|---|---|\n| Rack | 24", NODE, RACK, True),
        ("Each node holds 24 TB", NODE, RACK, False),
        ("每个节点可存 24 TB", NODE, RACK, False),
        ("The archive is backed up weekly", NODE, ARCHIVE, True),
        ("Each node is backed up weekly", NODE, ARCHIVE, False),
        ("Each node is backed up weekly", NODE, NODE, False),
        ("The plan keeps logs for 30 days", LOGS, LOGS, False),
        ("The plan keeps logs for 30 days", LOGS, "The plan keeps backups for 30 days", False),
        ("Each node is not backed up nightly", NODE, NODE, False),
        ("Each node is not backed up nightly", NODE, RACK, False),
    ],
)
def test_only_words_of_a_source_that_bear_the_sentence_out_clear_it(
    project, sentence, cited, quote, is_cleared
):
    run = ResearchLog(project)
    run.library.save("storage.md", SOURCE)
    run.research("lane", finding(cited, source="storage.md"))
    (flag,) = run.write(f"{sentence} {cite(cited)}").result.draft_check.flags
    problems = review(run, **{flag.id: (REASON, quote)}).problems
    text, _, closing = render_report(run.state, "writer").partition("## ")
    assert ("(⚠" in text or "（⚠" in text) == bool(problems) == (not is_cleared)
    assert ("(†" in text) == (REASON in closing) == is_cleared
    assert assess(run.state).as_json()["flags"][0]["quote"] == (quote if is_cleared else None)
