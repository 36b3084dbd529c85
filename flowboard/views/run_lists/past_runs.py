"""The list of past runs. A run is summarised only once it is in view, or searched."""

from collections.abc import Iterable, Sequence

from flowboard.domain.messages.terms import term
from flowboard.i18n import tr
from flowboard.store.folder import RunFolder
from flowboard.views import words
from flowboard.views.bundled_texts import bundled_text
from flowboard.views.spans import Line, Span, fitted, said, spread
from flowboard.views.styles import FLAG, run_badge
from flowboard.views.summary import Summary, summarise

_SETTLED = ("completed", "stopped", "unreadable")
_UNFINISHED = ("active", "paused", "interrupted")


class PastRuns:
    def __init__(self) -> None:
        self.folders: Sequence[RunFolder] = ()
        self.shown: Sequence[RunFolder] = ()
        self.text = ""
        self.summaries: dict[RunFolder, Summary] = {}
        self.places: dict[RunFolder, str] = {}  # the names of other folders, whose runs come summarised

    def unfinished_here(self) -> list[RunFolder]:
        """Of those that have been in view."""
        here = (run for run in self.folders if run not in self.places and not run.legacy)
        return [run for run in here if run in self.summaries and self.summaries[run].status in _UNFINISHED]

    def wanted(self, top: int, height: int) -> list[RunFolder]:
        """What to summarise next: the runs in view that are new or can still change, and all for a search."""
        in_view = [run for run in self.shown[top : top + height] if run not in self.places]
        changing = [
            run for run in in_view if run not in self.summaries or self.summaries[run].status not in _SETTLED
        ]
        return changing + [run for run in self.folders if self.text and run not in self.summaries]

    def read(self, folders: Iterable[RunFolder]) -> None:
        """Reads files, so call it in a thread."""
        for folder in folders:
            self.summaries[folder] = summarise(folder)

    def apply_search(self) -> None:
        if self.text:
            self.shown = [folder for folder in self.folders if self._matches(folder)]
        else:
            self.shown = self.folders

    def titles(self, width: int) -> Line:
        return _cells(
            [Span(tr("STATE"), "faint")],
            Span(tr("GOAL"), "faint"),
            (tr("RUN"), tr("NODES"), tr("AGE"), tr("COST")),
            "faint",
            width,
        )

    def line(self, index: int, width: int, now: float) -> Line:
        folder = self.shown[index]
        summary = self.summaries.get(folder)
        if summary is None:
            return _cells([], Span("…", "muted"), (folder.id, "", "", ""), "muted", width)
        state = [
            Span(f"{FLAG} {tr('needs you')}", "strong warn")
            if _needs_you(summary)
            else run_badge(summary.status)
        ]
        if summary.status == "completed" and summary.warnings:
            state = [Span(f"! {term('completed')}", "warn")]
        cost = words.narrow(words.cost(summary.usage)) if words.has_spend(summary.usage) else ""
        nodes = f"{summary.done}/{summary.nodes}" if summary.nodes else ""
        figures = (folder.id, nodes, words.age(now - summary.started_at) if summary.started_at else "", cost)
        place = []
        if folder in self.places:
            place = [said(f"{words.one_line(self.places[folder], 24)}/", "accent"), Span(" ")]
        return _cells(state, said(bundled_text(summary.goal)), figures, "muted", width, place)

    def _matches(self, folder: RunFolder) -> bool:
        summary = self.summaries.get(folder)
        about = (
            f"{folder.id} {summary.goal} {summary.status} {term(summary.status)} {summary.mode}"
            if summary
            else folder.id
        )
        about += f" {self.places.get(folder, '')}"
        return all(word in about.casefold() for word in self.text.casefold().split())


def _needs_you(summary: Summary) -> bool:
    return bool(summary.needs) and summary.status != "interrupted"


def _cells(
    state: Line, goal: Span, figures: tuple[str, ...], style: str, width: int, place: Sequence[Span] = ()
) -> Line:
    run, nodes, age, cost = figures
    right = [Span(words.aligned(age, 6) + words.aligned(cost, 13), style)] if width >= 50 else []
    if width >= 70:
        right = [Span(" " + words.aligned(nodes, 8), style), *right]
    if width >= 100:
        right = [Span("  "), *fitted([said(run, style)], 29), *right]
    return spread([*fitted(state, 15 if width >= 30 else 2), *place, goal], right, width)
