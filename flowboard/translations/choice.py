"""Which language the person reads: FLOWBOARD_LANG, or else their saved choice, or else the locale."""

import os
import re
from contextlib import AbstractContextManager, suppress
from pathlib import Path

from flowboard.files import write_atomically
from flowboard.i18n import using
from flowboard.translations.catalogs import catalog_of

VARIABLE = "FLOWBOARD_LANG"
LANGUAGES = {"en": "English", "zh": "中文"}


def chosen_language() -> str:
    return _known(os.environ.get(VARIABLE, "")) or _saved() or _of_locale() or "en"


def persons_language() -> AbstractContextManager[None]:
    """For a block that words something for the person's terminal, and stores nothing."""
    return using(catalog_of(chosen_language()))


def save_language(language: str) -> None:
    write_atomically(_choice_file(), language + "\n", sync=False)


def _choice_file() -> Path:
    return Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config") / "flowboard" / "language"


def _saved() -> str | None:
    with suppress(OSError, ValueError):
        return _known(_choice_file().read_text("utf-8-sig"))
    return None


def _of_locale() -> str | None:
    """As GNU gettext reads it: LANGUAGE is a list of preferences, which the C locale ignores."""
    names = (os.environ.get(name) for name in ("LC_ALL", "LC_MESSAGES", "LANG"))
    locale = next(filter(None, names), "C")
    if locale.partition(".")[0] in ("C", "POSIX"):
        return None
    preferred = [*os.environ.get("LANGUAGE", "").split(":"), locale]
    return next(filter(None, map(_known, preferred)), None)


def _known(name: str) -> str | None:
    language = re.split(r"[-_.@]", name.strip().lower())[0]
    return language if language in LANGUAGES else None
