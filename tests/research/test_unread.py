"""How a report and a run tell of the sources that were not read."""

import ast
from pathlib import Path

import pytest

import flowboard
from flowboard.research.sources.reasons import reason_in_chinese
from flowboard.store.runs import find_run, read_state
from flowboard.views.export.document import cautions
from flowboard.views.results.outcomes import run_warnings
from flowboard.worker.tools import coverage
from tests.support.office import deck, shape, slide
from tests.support.runs import cli
from tests.support.workbench import write_files

PACKAGE = Path(flowboard.__file__).parent
READING = (
    "office/*.py",
    "research/readers/*.py",
    "research/sources/documents.py",
    "research/sources/fetch.py",
)


def refusals():
    """The sentences that the readers raise, with a 7 for each value."""
    for path in (path for pattern in READING for path in PACKAGE.glob(pattern)):
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.Call) and getattr(node.func, "id", "") in ("InputError", "WebError"):
                parts = getattr(node.args[0], "values", node.args[:1])
                if any(isinstance(each, ast.Constant) for each in parts):
                    yield "".join(each.value if isinstance(each, ast.Constant) else "7" for each in parts)


def test_each_refusal_of_a_reader_has_its_chinese():
    found = {
        each.replace("only 7 can", "only HTML, text, PDF, DOCX, PPTX, XLSX and EPUB can")
        for each in refusals()
    }
    assert len(found) > 25 and [each for each in found if reason_in_chinese(each).isascii()] == []


@pytest.mark.parametrize(
    ("english", "chinese"),
    [
        ("pictures on pages 1-3, 7; 2 attached files", "第 1-3, 7 页的图片；2 个附件"),
        ("it holds no text, only everything on slide 2", "没有文字，只有：第 2 张幻灯片的全部内容"),
        ("scanned page 4 (OCR found no text, or failed)", "第 4 页是扫描页（OCR 未能识别出文字）"),
        (
            'formulas with no stored value in sheet "a; {b}" (hidden) (C2; save it in Excel); a novelty',
            "工作表「a; {b}」（隐藏）中没有保存结果的公式（C2；请在 Excel 中保存一次）；a novelty",
        ),
        ('pictures in sheet "pictures on page 3"', "工作表「pictures on page 3」中的图片"),
        ("HTTP 404 Not Found; try later", "HTTP 404 Not Found; try later"),
    ],
)
def test_a_reason_is_translated_and_names_are_not(english, chinese):
    assert reason_in_chinese(english) == chinese


def asked(project, question, files, *more):
    write_files(project / "notes", {"a.md": "阀门九点关闭。The valve closes at nine."} | files)
    assert cli("research", question, "--sources", "notes", *more, "--headless").exit_code == 0
    folder = find_run(project, None)
    return folder.final.read_text(), read_state(folder)


def test_a_chinese_report_says_why_in_chinese(project):
    files = {"old.doc": "x", "deck.pptx": deck(slide(shape("Welcome") + "<a:blip/>")), ".env": "A=1"}
    report, state = asked(project, "阀门九点关闭", files)
    for words in ("old.doc：不支持此格式", "以下部分未读取：第 1 张幻灯片的图片", ".env：可能含有机密"):
        assert words in report
    assert cautions(state) == ["有 2 个来源未能完整读取，详见报告末尾。"]


@pytest.mark.parametrize("lost", [[], ["notes/link.png"]])
def test_pictures_are_no_warning_however_many_but_a_lost_file_is_whatever_its_name(
    project, monkeypatch, lost
):
    monkeypatch.setattr(coverage, "_MAX_NAMED", 2)
    (project / "notes").mkdir()
    for name in lost:
        (project / name).symlink_to(project / "elsewhere")
    _, state = asked(project, "valve closes", {f"{number}.png": "x" for number in range(4)})
    warned = [(each.params["count"], each.params["sources"]) for each in run_warnings(state)]
    assert warned == [(1, lost)] * len(lost)
