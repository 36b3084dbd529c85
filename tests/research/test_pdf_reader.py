import signal
import subprocess
import threading

import pytest
from pypdf.annotations import Text

from flowboard.domain.errors import InputError
from flowboard.research.readers import limits, ocr, pdf
from flowboard.research.readers.document import Document
from flowboard.research.readers.hyphens import join_broken_words
from flowboard.research.readers.pdf import read_pdf
from flowboard.research.readers.pdf_layout import Box, page_text
from flowboard.research.reports.locators import in_chinese
from flowboard.research.sources.passages import passages_of
from tests.support.office import PICTURE, SCAN, drawn, rows, text_at

LEFT = ("The pump was", "serviced in March.")
RIGHT = ("The valves were", "never replaced.")
PROSE = rows(*["This line is long enough to show that the page has text of its own."] * 3)
LAYOUTS = {
    "columns": (
        rows(*zip(LEFT, RIGHT, strict=True)),
        "The pump was\nserviced in March.\n\nThe valves were\nnever replaced.",
    ),
    "three columns under a title": (
        rows(
            "A title that is so long that it runs across both of the gaps between the columns below it.",
            top=712,
        )
        + rows(*zip(LEFT, RIGHT, LEFT, strict=True)),
        "below it.\nThe pump was\nserviced in March.\n\nThe valves were\nnever replaced.\n\nThe pump was\n",
    ),
    "table": (
        rows(("Basic plan", "ten users at most"), ("Team plan", "fifty users at most")),
        "Basic plan  ten users at most\nTeam plan  fifty users at most",
    ),
    "table of sentences": (
        rows(("Is it free?", "It is free."), ("Is it fast?", "It is not.")),
        "Is it free?  It is free.\nIs it fast?  It is not.",
    ),
    "spaces made by position": ("BT /F1 10 Tf 40 700 Td [(kept)-280(brief)] TJ ET", "kept brief"),
    "turned": (
        f"q 0 1 -1 0 800 0 cm {rows('One line of it', 'and the next')} Q",
        "One line of it\nand the next",
    ),
    "hyphen": (rows("Read the docu-", "mentation first."), "Read the documentation\nfirst."),
    "exponent": ("BT /F1 10 Tf 40 700 Td (at most 10) Tj /F1 7 Tf 4 Ts (6) Tj ET", "10^6"),
    "note after a figure": ("BT /F1 10 Tf 40 700 Td (at most 80.) Tj /F1 7 Tf 4 Ts (3) Tj ET", "80.^3"),
    "figure after a note": ("BT /F1 7 Tf 40 700 Td 4 Ts (3) Tj /F1 10 Tf 0 Ts (500 kg) Tj ET", "3 500 kg"),
    "decimals": (rows("1,250.75 or 3.14"), "1,250.75 or 3.14"),
}


@pytest.fixture(autouse=True)
def without_ocr(monkeypatch):
    monkeypatch.setattr(ocr, "is_installed", lambda: False)


@pytest.fixture
def children(monkeypatch):
    started, start = [], subprocess.Popen

    def record(*arguments, **options):
        started.append((start(*arguments, **options), options["env"]))
        return started[-1][0]

    monkeypatch.setattr(subprocess, "Popen", record)
    return started


def test_pages_are_read_in_the_order_that_a_person_reads_them():
    pages = read_pdf(drawn(*(commands for commands, _ in LAYOUTS.values()))).text.split("\f")
    read = dict(zip(LAYOUTS, pages, strict=True))
    assert {name: text for name, text in read.items() if LAYOUTS[name][1] not in text} == {}


@pytest.mark.parametrize(
    ("broken", "elsewhere", "joined"),
    [
        ("(config-\nuration)", "", "(configuration)"),
        ("well-\nknown", "", "well-known"),
        ("re-\nsign", "They re-sign it.", "re-sign"),
        ("read-\nable", "We read, and are able. It is readable.", "readable"),
        ("time-\nlimit", "In time, a limit.", "time-limit"),
        ("--dry-\nrun", "dryrun", "--dry-run"),
        ("/etc/apt-\nfile", "", "/etc/apt-file"),
        ("state-of-the-\nart", "", "state-of-the-art"),
        ("Build-\nDepends", "", "Build-Depends"),
        ("10-\n20", "", "10-20"),
        ("pre-\nand post-war", "", "pre-\nand post-war"),
        ("tar -\nxf", "", "tar -\nxf"),
    ],
)
def test_a_broken_word_is_joined_and_a_real_hyphen_is_kept(broken, elsewhere, joined):
    assert join_broken_words([broken, elsewhere])[0].strip() == joined


def test_chinese_words_are_not_divided_by_stretched_lines_or_their_ends():
    stretched = [
        Box(letter, 12 * at, 0, 12 * at + 10, 10)
        for at, letter in enumerate("每个机柜的功率都不能超过规定的上")
    ]
    assert page_text([*stretched, Box("限。", 0, 12, 20, 22)]) == "每个机柜的功率都不能超过规定的上限。"


def test_only_a_bookmark_makes_a_heading():
    page = rows("2.1 Pumps", "Run this as root:", "# apt install pump", "Totals", "------", "It then starts.")
    text = read_pdf(
        drawn(PROSE, page, change=lambda file: file.add_outline_item(title="Pumps", page_number=1))
    ).text
    *_, last = passages = list(passages_of(text, "a.pdf"))
    assert {each.headings for each in passages} == {(), ("2.1 Pumps",)}
    assert "# apt install pump" in last.text and last.page == 2


def test_a_citation_has_the_printed_number_and_the_section_where_they_are_known():
    def change(file):
        file.set_page_label(1, 3, style="/D", start=7)
        file.set_page_label(4, 4, prefix="1), page 9")
        for title, page in (("Pumps", 1), ("Valves", 2), ("Not on its page", 3)):
            file.add_outline_item(title=title, page_number=page)

    pages = [
        rows(*each)
        for each in (["one"], ["2.1 Pumps", "two"], ["three", "Valves", "four"], ["five"], ["six"])
    ]
    read = read_pdf(drawn(*pages, change=change))
    document = Document.stored(read.text, read.notes)

    def place(first, last):
        return document.locate(document.text.index(first), document.text.index(last) + len(last))

    assert [place(word, word) for word in ("one", "two", "three", "four", "five", "six")] == [
        "page 1",
        'page 2 (printed 7), heading "2.1 Pumps"',
        'page 3 (printed 8), heading "2.1 Pumps"',
        'page 3 (printed 8), heading "Valves"',
        "page 4 (printed 9)",
        "page 5",
    ]
    assert in_chinese(place("two", "three")) == "第 2-3 页（印刷页码 7 至 8），标题「2.1 Pumps」"
    assert Document.stored("a", '{"places": [[1, "page 1"]], "unread": []}').locate(0, 1) == "page 1"


def test_a_cover_is_no_unread_scan_unless_it_shows_lines_of_text():
    # Strokes in rows, as letters are in a scan.
    strokes = "".join(f"{x} {y} 2 7 re " for x in range(40, 300, 5) for y in (700, 686, 672)) + "f "
    assert read_pdf(drawn(SCAN, *[PROSE] * 4)).unread == ()
    huge = f"600 0 0 800 0 0 cm BI /W 4000 /H 4000 /CS /G /BPC 1 /F [/AHx /RL] ID {'81ff' * 15625}80> EI"
    for pages in (
        [SCAN + strokes, *[PROSE] * 4],
        [huge, *[PROSE] * 4],
        [SCAN, PROSE],
        [SCAN, SCAN, *[PROSE] * 3],
    ):
        assert read_pdf(drawn(*pages)).unread[0].startswith("scanned page")


def test_what_a_mixed_pdf_holds_besides_text_is_read_or_named():
    def change(file):
        file.add_annotation(0, Text(rect=(0, 0, 9, 9), text="This limit is out of date."))
        file.add_attachment("terms.txt", b"More terms.")

    stamped, recognised = SCAN + text_at(40, 20, "Scanned on Monday"), f"{SCAN} 3 Tr {PROSE}"
    document = read_pdf(drawn(PROSE, SCAN, stamped, "", PICTURE + PROSE, recognised, change=change))
    assert document.unread == (
        "scanned pages 2-3 (install flowboard's ocr extra to read scans)",
        "pictures on page 5",
        "1 attached file",
    )
    comment, end = document.text.index("This limit"), len(document.text)
    assert document.locate(comment, comment + 9) == "page 1, comment or form field"
    assert document.locate(end - 9, end) == "page 6 (OCR)"


def test_text_from_ocr_is_cited_as_such(monkeypatch):
    monkeypatch.setattr(pdf, "_recognised", lambda data, scans, stop: dict.fromkeys(scans, "阀门九点关闭。"))
    document = read_pdf(drawn(PROSE, SCAN))
    assert (document.locate(len(document.text) - 3, len(document.text)), document.unread) == (
        "page 2 (OCR)",
        (),
    )


def test_a_scan_is_refused_with_the_name_of_the_extra_and_its_reader_gets_no_keys(children, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-" + "a" * 30)
    with pytest.raises(InputError, match="ocr extra"):
        read_pdf(drawn(SCAN))
    assert "OPENAI_API_KEY" not in children[0][1]


def test_a_pdf_of_too_many_pages_is_refused(monkeypatch):
    monkeypatch.setattr(limits, "MAX_PAGES", 2)
    with pytest.raises(InputError, match="more than 2 pages"):
        read_pdf(drawn(PROSE, PROSE, PROSE))


@pytest.mark.parametrize(("number", "cause"), [(signal.SIGSEGV, "damaged"), (signal.SIGPROF, "seconds")])
def test_a_reader_that_dies_gives_a_refusal_and_not_half_a_text(children, monkeypatch, number, cause):
    monkeypatch.setattr(limits, "check_length", lambda length: children[0][0].send_signal(number))
    with pytest.raises(InputError, match=cause):
        read_pdf(drawn(*[rows(*["word " * 20] * 50)] * 60))  # more than a pipe holds


def test_stopping_ends_the_reader_and_blames_no_file(children):
    (stop := threading.Event()).set()
    with pytest.raises(pdf.StoppedError):
        read_pdf(drawn(PROSE), stop)
    assert children[0][0].returncode == -signal.SIGKILL
