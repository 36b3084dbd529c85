import os
import zipfile

import pytest

from flowboard.worker.shell.output import MAX_BYTES
from flowboard.worker.tools.filesystem import searching
from tests.support.workbench import context_of, library, site_of, use, write_files

PNG = b"\x89PNG\r\n\x1a\n" + bytes(20)


@pytest.fixture
def context(project):
    return context_of(site_of(project))


@pytest.mark.parametrize("saved", ["one\n二\u2028x\nthree\n", "\ufeffone\r\n二\u2028x\r\nthree"])
async def test_read_shows_a_window_and_records_the_whole_file(project, context, saved):
    write_files(project, {"docs/设计.md": saved})
    output = await use(context, "read", path="docs/设计.md", offset=2, limit=1)
    assert output.text == "2\t二\u2028x\n\n[Lines 2-2 of 3. Continue with offset=3.]"
    (fact,) = output.facts
    assert (fact.kind, fact.subject) == ("opened", "docs/设计.md")
    assert library(context.resources).text(fact.detail).rstrip() == "one\n二\u2028x\nthree"


@pytest.mark.parametrize(("line", "shown"), [("x", 2000), ("设" * 33, 493)])
async def test_read_stops_at_2000_lines_or_50_kb(project, context, line, shown):
    write_files(project, {"long": f"{line}\n" * 3000})
    output = await use(context, "read", path="long")
    lines = "".join(f"{number}\t{line}\n" for number in range(1, shown + 1))
    assert output.text == f"{lines}\n[Lines 1-{shown} of 3000. Continue with offset={shown + 1}.]"


async def test_any_part_of_a_two_megabyte_line_can_be_read_and_found(project, context):
    write_files(project, {"min.js": "a" * 2_000_000 + "needle"})
    first = await use(context, "read", path="min.js")
    assert first.text.endswith(
        f"a\n\n[Line 1 has 2,000,006 characters. Continue with offset=1, column={MAX_BYTES - 1}.]"
    )
    assert (await use(context, "read", path="min.js", column=2_000_000)).text == "1\taneedle"
    assert (await use(context, "grep", pattern="needle")).text == "min.js:1: …" + "a" * 100 + "needle"


async def test_an_image_goes_only_to_a_model_that_takes_images(project, context):
    write_files(project, {"shot.dat": PNG})
    assert "does not take images" in (await use(context, "read", path="shot.dat")).text
    (image,) = (await use(context_of(context.resources, images=True), "read", path="shot.dat")).images
    assert (image.media_type, (context.resources.folder.path / image.path).read_bytes()) == ("image/png", PNG)


async def test_read_gives_the_text_of_a_document(project, context):
    words = "http://schemas.openxmlformats.org/wordprocessingml/2006/main"
    with zipfile.ZipFile(project / "Plan.DOCX", "w") as archive:
        archive.writestr("word/document.xml", f'<document xmlns="{words}"><p><t>Ship it.</t></p></document>')
    assert (await use(context, "read", path="Plan.DOCX")).text == "Ship it."


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"path": "notes.tx"}, "Did you mean 'notes.txt'?"),
        ({"path": "../elsewhere/notes.txt"}, "relative to the project, such as 'notes.txt'"),
        ({"path": "."}, "is a folder"),
        ({"path": "pipe"}, "not a regular file"),
        ({"path": "program"}, "neither UTF-8 text"),
        ({"path": "broken.pdf"}, "not a readable PDF"),
        ({"path": "notes.txt", "offset": 5}, "only 1 lines"),
        ({"file": "notes.txt"}, "path: Field required"),
        ({"path": "a\0"}, "NUL"),
        ({"path": "x" * 5000}, "too long"),
    ],
)
async def test_read_says_why_it_cannot(project, context, arguments, cause):
    write_files(project, {"notes.txt": "hi\n", "program": b"\x7fELF\0", "broken.pdf": "%PDF"})
    os.mkfifo(project / "pipe")
    output = await use(context, "read", **arguments)
    assert output.error
    assert cause in output.text


async def test_find_and_grep_obey_gitignore_at_every_level(project, context):
    names = [
        "a.py",
        "a.log",
        "keep.log",
        "build/b.py",
        "src/c.py",
        "src/gen.py",
        "src/deep/d.ts",
        ".hidden/e.py",
    ]
    write_files(project, dict.fromkeys(names, "needle\n"))
    write_files(project, {".gitignore": "\ufeff*.log\r\n!keep.log\r\n!\r\n[z-a]\r\nbuild/\r\nsrc/gen.py\r\n"})
    write_files(project, {"src/deep/.gitignore": "*.js", "src/deep/d.js": "needle", "data.bin": b"\0needle"})
    os.mkfifo(project / "pipe")
    (project / "src/loop").symlink_to(project)

    async def found(tool, **arguments):
        return sorted(
            line.partition(":")[0] for line in (await use(context, tool, **arguments)).text.split("\n")
        )

    assert await found("grep", pattern="needle") == [
        ".hidden/e.py",
        "a.py",
        "keep.log",
        "src/c.py",
        "src/deep/d.ts",
    ]
    assert await found("grep", pattern="needle", path="src", glob="*.py") == ["src/c.py"]
    assert await found("find", pattern="src/**/*.{py,ts,js}") == ["src/c.py", "src/deep/d.ts"]
    assert await found("find", pattern="*.py", path="build") == ["build/b.py"]
    assert await found("find", pattern="deep") == ["src/deep/"]


async def test_grep_options(project, context):
    write_files(project, {"a.txt": "\ufeffFoo(\r\ntwo\r\nthree\r\nfour\r\nfoo(\r\n"})
    assert (await use(context, "grep", pattern=r"^F.*\($")).text == "a.txt:1: Foo("
    output = await use(context, "grep", pattern="foo(", literal=True, ignoreCase=True, context=1)
    assert output.text == "a.txt:1: Foo(\na.txt-2- two\na.txt-4- four\na.txt:5: foo("
    assert "first 1 matches" in (await use(context, "grep", pattern="o", limit=1)).text
    assert "set `literal`" in (await use(context, "grep", pattern="foo(")).text


async def test_a_pathological_pattern_is_stopped(project, context, monkeypatch):
    monkeypatch.setattr(searching, "GREP_SECONDS", 0.2)
    write_files(project, {"a" * 200: "a" * 200 + "!"})
    assert "Stopped after" in (await use(context, "grep", pattern="(a+)+$")).text
    assert (await use(context, "find", pattern="*a" * 40 + "b")).text == "No files match."


async def test_ls(project, context):
    write_files(project, {"b": "", "A/x": "", ".c": ""})
    assert (await use(context, "ls")).text == ".c\n.pi/\nA/\nb"
    assert (await use(context, "ls", limit=1)).text.startswith(".c\n\n[Only the first 1 ")


@pytest.mark.parametrize(
    ("before", "edits", "after"),
    [
        ("\ufeffa\r\nb\r\nc\r\n", [("a\nb", "x\ny")], "\ufeffx\r\ny\r\nc\r\n"),
        ("a\rb\r", [("a\nb", "x\ny")], "x\ry\r"),
        ("a\r\nb\r\n", [("\nb", "\nc")], "a\r\nc\r\n"),
        ("a\nb\r\nc\n", [("c", "d"), ("a", "c")], "c\nb\r\nd\n"),
        ("“keep”  \nsay “hi” — now  \nend", [('say "hi" - now\nend', "done")], "“keep”  \ndone"),
        (b"caf\xe9 = 1\n", [("1", "2")], b"caf\xe9 = 2\n"),
    ],
)
async def test_edit_changes_only_what_it_is_asked_to(project, context, before, edits, after):
    write_files(project, {"file": before, "expected": after})
    (project / "file").chmod(0o750)
    output = await use(context, "edit", path="file", edits=[{"oldText": o, "newText": n} for o, n in edits])
    assert [(fact.kind, fact.subject) for fact in output.facts] == [("changed", "file")]
    assert (project / "file").read_bytes() == (project / "expected").read_bytes()
    assert (project / "file").stat().st_mode & 0o777 == 0o750


@pytest.mark.parametrize(
    ("old", "cause"), [("same", "line 2 and at line 3"), ("absent", "not in the file"), ("ne\n", "overlap")]
)
async def test_one_bad_edit_stops_them_all(project, context, old, cause):
    write_files(project, {"file": "one\nsame\nsame\n"})
    edits = [{"oldText": "one", "newText": "1"}]
    assert cause in (await use(context, "edit", path="file", edits=edits, oldText=old, newText="x")).text
    assert (project / "file").read_text() == "one\nsame\nsame\n"


async def test_write_makes_folders_and_keeps_a_files_bom_and_line_ends(project, context):
    write_files(project, {"old.csv": "\ufeffa\r\n"})
    for path in ("old.csv", "new/新.csv"):
        await use(context, "write", path=path, content="b\nc\n")
    assert (project / "old.csv").read_bytes() == "\ufeffb\r\nc\r\n".encode()
    assert (project / "new/新.csv").read_bytes() == b"b\nc\n"
