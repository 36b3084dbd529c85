"""What the commands share: exit codes, finding a run, and printing."""

import json
import sys
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from flowboard.i18n import Marked, is_english, translated
from flowboard.store.folder import RunFolder
from flowboard.store.runs import find_run
from flowboard.translations.choice import persons_language
from flowboard.views.words import safe_text

if TYPE_CHECKING:
    from flowboard.api import Run
    from flowboard.engine.starting.launch import Prepared

COMPLETED, FAILED, BAD_INPUT, NEEDS_PERSON = 0, 1, 2, 3


def open_run(prefix: str | None) -> RunFolder:
    return find_run(Path.cwd(), prefix)


def open_handle(prefix: str | None) -> "Run":
    """The API's Run. Unlike `open_run`, this imports pydantic."""
    from flowboard import api

    return api.open_run(prefix)


def interactive() -> bool:
    return sys.stdin.isatty() and sys.stdout.isatty()


def emit(text: str) -> None:
    """Print to stdout. A pipe gets no key and no control code either: it may end in a terminal or a log."""
    shown = safe_text(text)
    encoding = sys.stdout.encoding or "utf-8"
    shown = shown.encode(encoding, "backslashreplace").decode(encoding)
    print(shown, end="" if shown.endswith("\n") else "\n", flush=True)


def emit_json(value: object) -> None:
    emit(json.dumps(value, ensure_ascii=(sys.stdout.encoding or "utf-8").lower() != "utf-8", indent=2))


def in_persons_language(text: str) -> str:
    if not isinstance(text, Marked):
        return text
    with persons_language():
        return translated(text)


def worded_status(folder: RunFolder) -> dict[str, Any]:
    """A run's status with its sentences in the person's language, and so not for JSON."""
    from flowboard.views.summary import current_status

    with persons_language():
        return current_status(folder, afresh=not is_english())


def warn(text: str) -> None:
    with suppress(OSError):  # a closed terminal must not end the run
        print(safe_text(in_persons_language(text)), file=sys.stderr, flush=True)


def warn_of(prepared: "Prepared", *, roles: bool = True) -> None:
    """Print what a person should know before this run starts."""
    from flowboard.domain.rules.role_notes import role_notes

    for warning in (*prepared.warnings, *(role_notes(prepared.state) if roles else ())):
        warn("! " + warning)
