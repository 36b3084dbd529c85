"""The style of each status. It always comes with a glyph, so that colour is never the only sign."""

from flowboard.domain.messages.terms import term
from flowboard.i18n import tr
from flowboard.views.spans import Span
from flowboard.views.words import FAIL, GLYPHS, NO_VERDICT, OVERRULED, RUN_GLYPHS

FLAG = "⚑"  # something needs a person
STYLES = {  # English: the keys are statuses
    "accepted": "good",
    "won": "good",
    **dict.fromkeys(("running", "active", "in check", "in review", "applying", "undoing"), "busy"),
    **dict.fromkeys(("waiting", "completed", "paused", "interrupted", NO_VERDICT, OVERRULED), "warn"),
    **dict.fromkeys(("failed", "rejected", "unreadable", FAIL), "bad"),
}


def badge(status: str) -> Span:
    return Span(f"{GLYPHS[status]} {term(status)}", STYLES.get(status, "muted"))


def run_badge(status: str) -> Span:
    if status == "lost":  # not as a candidate has lost
        return Span(f"? {tr('lost', context='run')}", "bad")
    # A completed run is done, while a completed node still needs a verdict.
    style = "good" if status == "completed" else STYLES.get(status, "muted")
    return Span(f"{RUN_GLYPHS.get(status, '?')} {term(status)}", style)
