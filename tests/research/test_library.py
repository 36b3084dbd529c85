import hashlib

import pytest

from flowboard.research.sources.library import SourceLibrary


def test_a_text_is_kept_exactly_under_its_hash_and_any_of_its_names(tmp_path):
    text = "设计\u2028one\fpage two\n"
    sha256 = SourceLibrary(tmp_path).save("https://example.org/new", text, ["https://example.org/old"])
    reader = SourceLibrary(tmp_path)
    assert sha256 == hashlib.sha256(text.encode()).hexdigest()
    assert reader.versions("HTTPS://example.org/old/#top") == [sha256]
    assert reader.name_of("https://example.org/old") == "https://example.org/new"
    assert reader.text(sha256) == text


def test_a_reader_sees_later_versions_newest_first(tmp_path):
    writer, reader = SourceLibrary(tmp_path), SourceLibrary(tmp_path)
    first = writer.save("a.md", "one")
    assert reader.versions("a.md") == [first]
    second = writer.save("a.md", "two")
    assert reader.versions("a.md") == [second, first]
    writer.save("a.md", "one")
    assert reader.versions("a.md") == [first, second]


def test_reading_writes_nothing(tmp_path):
    assert SourceLibrary(tmp_path / "sources").versions("a.md") == []
    assert list(tmp_path.iterdir()) == []


def test_saving_goes_on_after_a_kill_in_the_middle_of_a_save(tmp_path):
    kept = SourceLibrary(tmp_path).save("a.md", "kept")
    (tmp_path / f"{hashlib.sha256(b'whole').hexdigest()}.txt").write_text("wh")
    with (tmp_path / "index.jsonl").open("a") as index:
        index.write('{"source": "b.m')
    whole = SourceLibrary(tmp_path).save("b.md", "whole")
    reader = SourceLibrary(tmp_path)
    assert (reader.versions("a.md"), reader.versions("b.md"), reader.text(whole)) == (
        [kept],
        [whole],
        "whole",
    )


def test_a_hash_from_a_log_cannot_name_another_file(tmp_path):
    (tmp_path / "notes.txt").write_text("private")
    with pytest.raises(FileNotFoundError):
        SourceLibrary(tmp_path / "sources").text("../notes")
