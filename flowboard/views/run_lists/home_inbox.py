"""The words of home's inbox, whose items come from each run's stored status."""

from flowboard.domain.messages.wording import title, worded
from flowboard.i18n import mark, tr, translated
from flowboard.views.bundled_texts import bundled_text, tour_name
from flowboard.views.remedies import on_screen
from flowboard.views.run_lists.all_folders import Waiting
from flowboard.views.spans import Line, Span, fitted, notice, said
from flowboard.views.styles import FLAG
from flowboard.views.text.open_runs import folder_name
from flowboard.views.words import one_line

_DETAIL_LINES = 4
_HALTS = {
    "paused": (mark("The run is paused"), mark("Nothing goes on until you resume it or stop it.")),
    "interrupted": (mark("The run was interrupted"), mark("Its engine has gone. Resume it or stop it.")),
    "lost": (mark("The run's log is gone, and its engine is still alive"), ""),
    "unreadable": (mark("The run cannot be read"), ""),
}


def item_line(waiting: Waiting, width: int) -> Line:
    column = min(22, width // 4)
    folder = fitted([said(waiting.run.entry.project.name, "accent")], column)
    text = _words(waiting)[0]
    goal = said(bundled_text(waiting.run.summary.goal), "muted")
    line = [Span(f"{FLAG} ", "warn"), *folder, Span(" "), said(text[:1].upper() + text[1:]), Span("  "), goal]
    return fitted(line, width)


def item_details(waiting: Waiting, width: int) -> list[Line]:
    """Always as many lines, so that the list above them stays where it is."""
    run = waiting.run
    place = tr("Run {run}, in {folder}", run=run.folder.id, folder=folder_name(run.entry.project))
    lines = [*notice(place, "accent", width), *notice(_words(waiting)[1], "", width, _DETAIL_LINES)]
    return lines + [[]] * (_DETAIL_LINES + 2 - len(lines))


def _words(waiting: Waiting) -> tuple[str, str]:
    """Its title and its detail. The stored words are English, and name commands of the shell."""
    item = waiting.item
    if not item:
        heading, detail = _HALTS[waiting.kind]
        return translated(heading), translated(detail) or waiting.run.facts.next
    code, params = item.get("code", ""), item.get("params") or {}
    if label := waiting.run.labels.get(str(params.get("node"))):
        params = params | {"node": one_line(tour_name(waiting.run.summary.goal, label), 60)}
    try:
        detail = worded(code, params) or item["detail"]
        return title(code, params), on_screen(detail) if item["kind"] in ("budget", "pause") else detail
    except (LookupError, TypeError, ValueError):  # an item of another release
        return item["title"], item["detail"]
