"""A run's quality checks against their thresholds, and what to do about those that block its report."""

import asyncio
from collections.abc import Iterator
from typing import ClassVar

from rich.cells import set_cell_size
from textual import on, work
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Container, VerticalScroll
from textual.content import Content
from textual.widgets import OptionList, Static

from flowboard.domain.commands import RecordDecision
from flowboard.domain.errors import InputError
from flowboard.domain.messages.terms import term
from flowboard.domain.state import ENDED, RunState
from flowboard.domain.words import one_line
from flowboard.i18n import tr, translated
from flowboard.research.mode import has_research, mode_rules
from flowboard.research.quality.assessment import (
    MARKS,
    CheckResult,
    Quality,
    Standing,
    assess,
    why_unmeasured,
)
from flowboard.research.state import WAIVE
from flowboard.screens.claims import ClaimsScreen
from flowboard.screens.reading import ReadingScreen
from flowboard.screens.report import ReportScreen, export_draft
from flowboard.screens.widgets.dialogs import TextDialog
from flowboard.screens.widgets.literal import MUTED, literal
from flowboard.store.folder import RunFolder
from flowboard.store.log import LogFollower
from flowboard.views.ports import RunControl

_COLOURS: dict[Standing, str] = {
    "passed": "$text-success",
    "blocked": "$text-error",
    "warning": "$text-warning",
    "waived": "$text-warning",
    "not measured": MUTED,
}
_BAR = 20  # cells
_MOST_CONCERNS = 50


def bar(check: CheckResult) -> Content:
    """The value as a length, with a tick at the threshold."""
    if check.value is None:
        return Content.styled(set_cell_size(tr("not measured"), _BAR + 6), MUTED)
    threshold = check.rule.threshold
    full = 1 if check.rule.unit == "share" else max(check.value, 2 * threshold, 4)
    filled, tick = round(_BAR * check.value / full), min(_BAR - 1, round(_BAR * threshold / full))
    cells = [("━", _COLOURS[check.standing]) if n < filled else ("─", "$foreground 25%") for n in range(_BAR)]
    cells[tick] = ("┃", "$foreground")
    return Content.assemble(*cells, f"{check.figure:>6}")


def _row(check: CheckResult) -> Content:
    colour = _COLOURS[check.standing]
    standing = check.standing if check.standing in ("blocked", "warning", "waived") else ""
    return Content.assemble(
        (f"{MARKS[check.standing]} ", colour),
        (set_cell_size(translated(check.rule.title), 23), MUTED if check.value is None else ""),
        bar(check),
        (f"  {check.wanted:<8}", MUTED),
        (term(standing), colour),
    )


def _explanation(check: CheckResult) -> Iterator[Content]:
    yield Content.assemble(
        (f"{MARKS[check.standing]} {check.name}", f"bold {_COLOURS[check.standing]}"),
        literal("  " + check.detail),
    )
    if check.waiver is not None:
        yield literal(tr("Waived: {waiver}", waiver=check.waiver))
    elif check.action:
        yield Content.assemble((tr("Next: "), "bold"), literal(check.action))


def _details(quality: Quality, chosen: CheckResult) -> Iterator[Content]:
    yield from _explanation(chosen)
    for blocker in quality.having("blocked"):
        if blocker != chosen:
            yield from (Content(), *_explanation(blocker))
    concerns = sorted(quality.research.concerns, key=lambda each: bool(each.closed_by))
    if concerns:
        yield Content.styled(tr("\nGaps and conflicts"), "bold")
    for concern in concerns[:_MOST_CONCERNS]:
        mark = ("✓ ", "$text-success") if concern.closed_by else ("○ ", "$text-warning")
        yield Content.assemble(mark, literal(f"{concern.id}  {one_line(concern.text, 400)}"))
        status = (
            tr("open, with {verifier}", verifier=concern.verifier)
            if concern.verifier
            else tr("open", context="state")
        )
        yield literal(f"  {one_line(concern.closed_by or status, 400)}", MUTED)
    if len(concerns) > _MOST_CONCERNS:
        yield Content(
            tr("and {count} more: see flowboard quality --json", count=len(concerns) - _MOST_CONCERNS)
        )


class QualityScreen(ReadingScreen):
    """With a control it follows the run and can waive; without one it shows the state that it was given."""

    HORIZONTAL_BREAKPOINTS = [(0, "-narrow"), (120, "-wide")]  # noqa: RUF012
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("r", "report", "report", tooltip="Read the report"),
        Binding("c", "claims", "claims", tooltip="See each claim beside its source"),
        Binding("w", "waive", "waive", tooltip="Waive the check, with a reason"),
        Binding("e", "export", "export draft", tooltip="Export the draft, marked as one"),
    ]

    def __init__(self, state: RunState, folder: RunFolder, control: RunControl | None) -> None:
        super().__init__()
        self.folder, self.control = folder, control
        self.quality = assess(state.copy())
        self._follower: LogFollower | None = None
        self._following = asyncio.Lock()

    @property
    def state(self) -> RunState:
        return self.quality.research.state

    @property
    def chosen(self) -> CheckResult:
        return self.quality.checks[self.query_one(OptionList).highlighted or 0]

    def compose(self) -> ComposeResult:
        yield Static(
            literal(tr("Quality · {id} · {request}", id=self.state.id, request=one_line(self.state.request))),
            classes="title",
        )
        if has_research(self.state):
            with Container(id="panes"):
                yield OptionList(id="checks", classes="pane")
                with VerticalScroll(id="details", classes="pane"):
                    yield Static(id="explanation")
        else:
            yield Static(literal(why_unmeasured(self.state)), classes="empty")
        yield self.footer()

    def on_mount(self) -> None:
        if not has_research(self.state):
            return
        self.query_one("#details").border_title = tr("This check, then every blocker")
        self._show(next((n for n, check in enumerate(self.quality.checks) if check.standing == "blocked"), 0))
        if self.control and self.state.status not in ENDED:
            self.set_interval(1, self._follow)

    def _show(self, highlighted: int | None) -> None:
        checks = self.query_one(OptionList)
        checks.set_options(map(_row, self.quality.checks))
        checks.highlighted = highlighted
        colour = _COLOURS[self.quality.standing]
        checks.border_title = Content.styled(translated(self.quality.headline).capitalize(), f"bold {colour}")
        self._explain()

    @on(OptionList.OptionHighlighted)
    def _explain(self) -> None:
        self.query_one("#explanation", Static).update(Content("\n").join(_details(self.quality, self.chosen)))
        self.refresh_bindings()

    async def _follow(self) -> None:
        async with self._following:
            try:
                fresh = await asyncio.to_thread(self._reassess)
            except (InputError, OSError):
                return  # the board reports a log that cannot be read; what is shown here stays true
            if fresh and self.is_attached:
                self.quality = fresh
                self._show(self.query_one(OptionList).highlighted)

    def _reassess(self) -> Quality | None:
        self._follower = self._follower or LogFollower(self.folder.events)
        state = self._follower.catch_up()
        return assess(state.copy()) if state.seq > self.state.seq else None

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool | None:
        """A key that never applies here is hidden; one that does not apply just now is dimmed."""
        if action in ("waive", "export", "claims") and not has_research(self.state):
            return False
        if action == "waive":
            allowed = self.control is not None and mode_rules(self.state).enforces_quality
            if not allowed or self.state.status in ENDED:
                return False
            return True if self.chosen.standing == "blocked" else None
        if action == "export" and self.quality.research.draft is None:
            return None
        return True

    def action_report(self) -> None:
        self.app.push_screen(ReportScreen(self.state, self.folder))

    @on(OptionList.OptionSelected)
    def action_claims(self) -> None:
        self.app.push_screen(ClaimsScreen(self.quality.research, self.folder))

    @work(exclusive=True)
    async def action_export(self) -> None:
        await export_draft(self, self.quality.research)

    @work(exclusive=True)
    async def action_waive(self) -> None:
        check = self.chosen
        detail = tr("{detail}\nThe reason is logged, and printed in the report.", detail=check.detail)
        reason = await self.app.push_screen_wait(
            TextDialog(tr("Waive {name}?", name=check.name), tr("Why"), detail=detail, verb=tr("waive"))
        )
        if reason is None or self.control is None:
            return
        if refusal := await self.control.send(RecordDecision(target=check.name, kind=WAIVE, reason=reason)):
            self.notify(refusal.words_for("plain"), severity="warning")
        else:
            await self._follow()
