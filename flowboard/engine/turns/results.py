"""`delivery/final.md` is the current turn's result. An earlier turn's is `delivery/turn-N.md`."""

from contextlib import suppress

from flowboard.config.known_keys import known_keys
from flowboard.domain.state import RunState
from flowboard.files import sync_path
from flowboard.store.folder import RunFolder
from flowboard.views.results.delivery import final_text

_MOST_LOGGED = 200_000  # characters


def result_to_log(state: RunState, folder: RunFolder) -> str:
    """What the run has delivered, for the event that begins its next turn."""
    if state.status != "completed":
        return ""
    if folder.final.is_file():
        text = known_keys().text(folder.final.read_bytes().decode("utf-8", "replace"))
    else:
        text = final_text(state)
    if len(text) <= _MOST_LOGGED:
        return text
    whole = folder.turn_result(state.turn).relative_to(folder.path)
    return f"{text[:_MOST_LOGGED]}\n\n(Cut here. The whole result is in the run's {whole}.)\n"


def set_aside(state: RunState, folder: RunFolder) -> None:
    """Call it before a follow-up is logged, so that `final.md` never answers an older request."""
    if state.status == "completed" and folder.final.exists():
        folder.final.replace(folder.turn_result(state.turn))
        sync_path(folder.final.parent)


def put_back(state: RunState, folder: RunFolder) -> None:
    """Undo `set_aside`, if the follow-up never reached the log."""
    if state.status == "completed" and not folder.final.exists():
        with suppress(FileNotFoundError):
            folder.turn_result(state.turn).replace(folder.final)
