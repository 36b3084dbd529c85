"""A change is shown whole and as it is, whatever its files hold."""

from rich.cells import cell_len

from flowboard.store.patches import Version, make_patch
from flowboard.views.diff.changes import ShownChange
from flowboard.views.diff.colours import colours_of
from flowboard.views.diff.comments import comment_on, feedback_from
from flowboard.views.diff.layout import Layout
from flowboard.views.diff.patch import parse_patch
from flowboard.views.spans import text_of

TEN = b"".join(b"line %d\n" % number for number in range(10))


def files_of(sides):
    def version(side):
        return Version("file", side) if isinstance(side, bytes) else side

    versions = {name: tuple(map(version, pair)) for name, pair in sides.items()}
    return parse_patch(make_patch(versions, 40, renames=True))


def drawn(files, width=60):
    layout = Layout(ShownChange(files), width)
    colours = [colours_of(file.path, file.lines) for file in files]
    rows = layout.rows([], ())
    lines = [layout.draw(row, [] if row.drawn else colours[row.file][row.line]) for row in rows]
    assert all(cell_len(text_of(line)) <= width for line in lines)
    return lines


def test_every_kind_of_change_is_named_and_no_line_passes_for_a_heading():
    files = files_of(
        {
            "a b/c.txt": (b"-- a/x\n", b"++ b/x\ndiff --git a/y b/y\n@@ -1 +1 @@\n"),
            '手册 "\n.md': (None, b""),
            "old": (TEN, None),
            "新": (None, TEN),
            "logo.png": (b"\0a", b"\0b"),
            "run.sh": (b"x\n", Version("program", b"x\n")),
            "key": (b"mine\n", Version("link", b"/etc/passwd")),
            "gbk.txt": (b"a\n", "泵\n".encode("gbk")),
        }
    )
    assert [(file.letter, file.path, file.added, file.removed) for file in files] == [
        ("M", "a b/c.txt", 3, 1),
        ("M", "gbk.txt", 1, 1),
        ("M", "key", 1, 1),
        ("M", "logo.png", 0, 0),
        ("M", "run.sh", 0, 0),
        ("A", '手册 "\n.md', 0, 0),
        ("R", "新", 0, 0),
    ]
    text = "\n".join(map(text_of, drawn(files, 80)))
    for fact in ("Renamed from old", "binary file", "now executable", "symbolic link", "empty file"):
        assert fact in text
    assert "\\xb1\\xc3" in text and "No newline at end" in text and '手册 "␊.md' in text


def test_lines_that_differ_never_look_the_same_and_long_ones_lose_nothing():
    same_to_the_eye = ["x = 1", "x = 1\r", "x =\u200b 1", "x =\xa01", "\x1b[8mx = 1", "\tx = 1", "    x = 1"]
    long = "s = '" + "密封件 e\u0301\x0c" * 40 + "'"
    new = "".join(f"{line}\n" for line in [*same_to_the_eye, long]).encode()
    rows = [text_of(line)[8:] for line in drawn(files_of({"a.py": (None, new)}))[2:]]
    assert len(set(rows[:7])) == 7 and all(row.isprintable() for row in rows)
    assert "".join(rows[7:]) == long.replace("\x0c", "␌")
    *_, written, hidden = drawn(files_of({"a.txt": (b"\\u200b\n", "\u200b\n".encode())}))
    assert written[-1].text == hidden[-1].text and written[-1].style != hidden[-1].style
    windows = "\n".join(map(text_of, drawn(files_of({"a.py": (b"a\r\n", b"b\r\n")}))))
    assert "CRLF" in windows and "␍" not in windows


def test_a_string_that_is_open_on_one_side_does_not_colour_the_other():
    *_, removed, added = drawn(files_of({"a.py": (b'"""def\n', b"def f(): pass\n")}))
    assert {span.style for span in removed[2:]} == {"warn"}
    assert ("def", "code", "") in added


def test_feedback_names_the_right_side_and_says_what_it_does_not_quote():
    (file,) = files_of({"a.py": (TEN, TEN.replace(b"line 5\n", b"") + b"x" * 400 + b"\n" + b"y\n" * 30)})
    at = [line.text for line in file.lines].index("line 5")
    removed = comment_on(file, at, at, "w").model_copy(update={"text": "Keep it."})
    rest = comment_on(file, at + 1, len(file.lines) - 1, "w").model_copy(update={"text": "Why?"})
    feedback = feedback_from([rest, removed])
    assert "Comment 1, on a.py, removed line 6 of the old file:\n> -line 5\nKeep it." in feedback
    assert "Comment 2, on a.py, lines 6-40:" in feedback
    assert "[100 more characters]" in feedback and "[15 lines not quoted]" in feedback
