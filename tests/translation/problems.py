"""Compares the catalogs with the source."""

import ast
from collections.abc import Iterable, Iterator
from functools import cache
from pathlib import Path
from string import Formatter

import polib

from flowboard.translations.catalogs import files_of
from tests.translation.sources import Key, catalogue_keys, marked_in, place, unmarked_in


@cache
def entries(language: str) -> list[tuple[Key, str, str]]:
    """Each translation, with its key and the name of its file. A fuzzy entry is no translation."""
    return [
        (
            Key(entry.msgctxt or "", entry.msgid, entry.msgid_plural),
            entry.msgstr or entry.msgstr_plural[0],
            path.name,
        )
        for path in files_of(language)
        for entry in polib.pofile(str(path)).translated_entries()
    ]


def wanted(files: Iterable[Path]) -> dict[Key, str]:
    """What must have a translation, with one place that uses it."""
    keys = dict.fromkeys(catalogue_keys(), "flowboard/domain/messages")
    return keys | {key: where for path in files for key, where in marked_in(path)}


def untranslated(files: Iterable[Path], language: str) -> dict[Key, str]:
    known = {key for key, _, _ in entries(language)}
    return {key: where for key, where in wanted(files).items() if key not in known}


def unmarked(files: Iterable[Path]) -> Iterator[str]:
    for path in files:
        for node, _ in unmarked_in(path):
            yield f"{place(path, node)}: {ast.unparse(node)[:80]}"


def placeholders(template: str) -> set[tuple[str, str]]:
    """With their formats, but for two that depend on the language: English plurals, and words to look up."""
    found = set()
    for _, name, spec, _ in Formatter().parse(template):
        if name is not None:
            found.add((name, "" if spec.partition(" ")[0] in ("plural", "term") else spec))
    return found
