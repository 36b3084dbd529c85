"""The lines that were run before, kept between starts. Losing them is never an error."""

from contextlib import suppress

from flowboard.files import write_atomically
from flowboard.locations import history_file
from flowboard.views.words import safe_text

MAX_LINES = 200
_MAX_LENGTH = 10_000


def read_history() -> list[str]:
    """Oldest first."""
    try:
        text = history_file().read_text("utf-8-sig", "replace")
    except OSError:
        return []
    return [safe_text(line) for line in text.splitlines()[-MAX_LINES:] if line.strip()]


def remember(line: str) -> None:
    """A line with a key in it is not kept: masked, it would not be the same command."""
    if len(line) > _MAX_LENGTH or safe_text(line) != line:
        return
    lines = [*(each for each in read_history() if each != line), line]
    with suppress(OSError):
        write_atomically(history_file(), "\n".join(lines[-MAX_LINES:]) + "\n", sync=False)
