"""What a model saw of a file is not the file: writing that view back must not damage it."""

import pytest

from tests.support.workbench import context_of, site_of, use, write_files

KEY = "sk-real-key-123"
GBK = "名 = 1\n丄 = 2\n".encode("gbk")  # the second byte of 丄 is "A"


@pytest.fixture
def context(project, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    return context_of(site_of(project))


async def change(context, old, new, **more):
    if old is None:
        return await use(context, "write", path="file", content=new, **more)
    return await use(context, "edit", path="file", oldText=old, newText=new, **more)


@pytest.mark.parametrize(
    ("before", "old", "new", "cause"),
    [
        (f"key = {KEY}\n", None, "key = [key hidden]\nx = 1\n", "holds a key"),
        (f"# [key hidden]\nkey = {KEY}\n", None, "key = [key hidden]\n", "holds a key"),
        (f"key = {KEY}\n", "key = [key hidden]", "k = [key hidden]", "may stand for a key"),
        (b"caf\xe9\n", None, "caf\ufffd!\n", "would be lost"),
        (b"caf\xe9\n", None, "café!\n", "another encoding"),
        (b"caf\xe9\n", "caf\ufffd", "tea", "not UTF-8"),
        (GBK, "1", "'一'", "another encoding"),
        (GBK, "A", "B", "multi-byte"),
        ("表".encode("shift_jis"), "\\", "/", "multi-byte"),
        ("表".encode("iso2022_jp"), "I", "J", "ISO-2022"),
        ("a = 1".encode("utf-16"), "1", "22", "UTF-16"),
        ("a = 1".encode("utf-16-le"), None, "a = 2", "UTF-16"),
        ("%PDF-1.4\n", None, "Its text", "is a PDF"),
        ("a\nb\n", None, "a\n\n[Lines 1-1 of 2. Continue with offset=2.]", "notice"),
        ("a\nb\n", None, "1\ta\nnew\n2\tb\n", "line numbers"),
        ("a\nb\n", "2\tb", "2\tc", "line numbers"),
        ("a\nb\n", "b", "2\tc", "line numbers"),
        ("1\ta\n2\tb\n", None, "1\t1\ta\n2\t2\tc\n", "line numbers"),
    ],
)
async def test_a_damaging_change_is_refused(project, context, before, old, new, cause):
    write_files(project, {"file": before})
    data = (project / "file").read_bytes()
    output = await change(context, old, new)
    assert output.error
    assert cause in output.text
    assert (project / "file").read_bytes() == data


@pytest.mark.parametrize(
    ("before", "old", "new", "after", "said"),
    [
        ("say [key hidden]\n", None, "show [key hidden]\n", b"show [key hidden]\n", ""),
        (f"[key hidden] {KEY}", "[key hidden] ", "x [key hidden] ", f"x [key hidden] {KEY}".encode(), ""),
        (f"key = {KEY}\n", None, "key = env()\n", b"key = env()\n", ""),
        ("", None, "[key hidden]", b"[key hidden]", "not as a key"),
        (GBK, " = 2", " = 3", GBK.replace(b"2", b"3"), ""),
        (GBK, None, "x = 1\n", b"x = 1\n", "was not UTF-8"),
        ("1\ta\n", "a\n", "a\n2\tb\n", b"1\ta\n2\tb\n", ""),
        ("a\n\f\nb\n", None, "a\n \nc\n", b"a\n \nc\n", "form feeds"),
        pytest.param("a\n" * 3000, None, "a\n", b"a\n", "more than one read", id="long"),
    ],
)
async def test_a_safe_change_is_made_and_any_loss_is_named(project, context, before, old, new, after, said):
    write_files(project, {"file": before})
    output = await change(context, old, new)
    assert (project / "file").read_bytes() == after
    assert said in output.text


async def test_numbered_rows_can_be_written_on_purpose(project, context):
    assert "`verbatim`" in (await change(context, None, "1\ta\n")).text
    await change(context, None, "1\ta\n", verbatim=True)
    await use(context, "write", path="rows.tsv", content="1\ta\n")
    assert (project / "file").read_text() == (project / "rows.tsv").read_text() == "1\ta\n"
