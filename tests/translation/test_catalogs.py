"""The catalogs against the source. `python -m tests.translation` prints what a failure here lacks."""

import os
from collections import defaultdict

import pytest

from flowboard.locations import catalogs_folder
from flowboard.translations import catalogs
from tests.translation import problems, sources
from tests.translation.areas import EVERYTHING, FINISHED
from tests.translation.sources import source_files


def test_every_marked_string_has_a_translation():
    assert problems.untranslated(source_files(*EVERYTHING), "zh") == {}


def test_no_english_is_unmarked():
    assert [pattern for pattern in FINISHED if not source_files(pattern)] == []
    assert list(problems.unmarked(source_files(*FINISHED))) == []


def test_every_mark_can_be_translated():
    assert [misuse for path in source_files(*EVERYTHING) for misuse in sources.misuses_in(path)] == []


def test_a_translation_has_the_placeholders_of_its_source():
    differing = [
        (file, key.text)
        for key, text, file in problems.entries("zh")
        if problems.placeholders(text) != problems.placeholders(key.plural or key.text)
    ]
    assert differing == []


def test_no_string_has_two_translations():
    texts = defaultdict(set)
    for key, text, _ in problems.entries("zh"):
        texts[key.context, key.text].add(text)
    assert {key: found for key, found in texts.items() if len(found) > 1} == {}


@pytest.mark.parametrize(
    ("code", "unmarked", "misused"),
    [
        ('screen.notify(f"Wrote {path}")', 1, 0),
        ('Span("failed" if failed else "", "strong bad")', 1, 0),
        ('@KEYS.key("a", lambda board: "play" if board else "")\ndef f(): ...', 1, 0),
        ('def _accept_label(board): return "accept"', 1, 0),
        ('Field("name", "", "", "required")', 1, 0),
        ('TITLES = {"todo": "Todo"}', 1, 0),
        ('def f(): return tr("Wrote {path}", path=path), Span(tr("ok"), "strong bad")', 0, 0),
        ('def f(): return tr(f"Wrote {path}")', 1, 1),
        ('def f(): return tr("Wrote {path}", file=path)', 0, 1),
        ('TITLE = tr("Todo")', 0, 1),
    ],
)
def test_the_checks_find_what_they_are_for(tmp_path, monkeypatch, code, unmarked, misused):
    monkeypatch.setattr(sources, "ROOT", tmp_path)
    path = tmp_path / "screen.py"
    path.write_text(f"from flowboard.i18n import tr\n{code}\n")
    assert (len(list(sources.unmarked_in(path))), len(list(sources.misuses_in(path)))) == (unmarked, misused)


def test_the_compiled_catalog_is_never_stale_or_needed(tmp_path, monkeypatch):
    monkeypatch.setattr(catalogs, "FOLDER", tmp_path)
    source, cached = tmp_path / "xx" / "area.po", catalogs_folder() / "xx.mo"
    source.parent.mkdir()

    def after_writing(text):
        header = 'msgid ""\nmsgstr "Content-Type: text/plain; charset=UTF-8\\n"\n'
        source.write_text(f'\ufeff{header}\nmsgid "yes"\nmsgstr "{text}"\n', "utf-8", newline="\r\n")
        os.utime(source, (0, 0))
        return catalogs.catalog_of.__wrapped__("xx").gettext("yes")

    assert after_writing("是") == "是" and cached.exists()
    assert after_writing("对") == "对"  # of the same size and time
    cached.write_bytes(cached.read_bytes()[:40])
    assert after_writing("对") == "对"
    cached.unlink()
    cached.mkdir()
    assert after_writing("好") == "好"
