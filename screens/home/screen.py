"""Home: the ways to start a run, above the list of runs."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar

from textual import work
from textual.app import ComposeResult
from textual.binding import BindingType

from flowboard.domain.errors import InputError
from flowboard.i18n import mark, tr, trn
from flowboard.screens.home.actions import LEAVING, RUNS, START
from flowboard.screens.home.language import LANGUAGE
from flowboard.screens.home.other_folders import INBOX
from flowboard.screens.keyboard.bursts import ENTER
from flowboard.screens.keys import GENERAL, Action, KeyedScreen, bindings_of
from flowboard.screens.widgets.lines import Bar, Rows, redraw
from flowboard.screens.widgets.literal import literal
from flowboard.store.folder import RunFolder
from flowboard.store.runs import list_runs
from flowboard.views.remedies import on_screen
from flowboard.views.run_lists.past_runs import PastRuns
from flowboard.views.spans import Line, Span, fitted, notice, said, spread
from flowboard.views.styles import FLAG

if TYPE_CHECKING:
    from flowboard.views.ports import Launcher
    from flowboard.views.run_lists.all_folders import AllFolders, ListedRun, Waiting

REFRESH_SECONDS = 2.0
_LONGEST_REST = 10.0  # seconds, after a slow reading of the other folders
Opener = Callable[..., Awaitable[None]]  # given the run's folder


class HomeScreen(KeyedScreen):
    CSS_PATH = "home.tcss"
    AUTO_FOCUS = "#start"
    ACTIONS = (*RUNS, *INBOX, *START, *LANGUAGE, *GENERAL, *LEAVING)
    BINDINGS: ClassVar[list[BindingType]] = bindings_of(ACTIONS)

    def __init__(
        self, project: Path, launcher: Callable[[], "Launcher"], board: Opener, replay: Opener
    ) -> None:
        super().__init__()
        self.project, self.launcher, self.open_board, self.open_replay = project, launcher, board, replay
        self.listed: PastRuns = PastRuns()
        self.has_model: bool | None = None  # None until the config has been read
        self.wants_trust: bool = False
        self.started: RunFolder | None = None  # a new run, to select once it is listed
        self.elsewhere: dict[RunFolder, ListedRun] = {}  # the unfinished runs of other folders
        self.waiting: list[Waiting] = []  # in all folders
        self.folders_error = ""
        self._all_folders: AllFolders | None = None
        self._here: list[RunFolder] = []
        self._reading_all = asyncio.Lock()
        self._error = ""
        self._loaded = self._touched = False
        self._stale, self._all_stale = asyncio.Event(), asyncio.Event()
        self._bars = [Bar(self._header, "header"), Bar(self.footer, "footer")]
        self.start = Rows("start", lambda: len(self.start_actions), self._start_line, moved=self._moved)
        self.runs: Rows = Rows(
            "runs", lambda: len(self.listed.shown), self._run_line, self._run_titles, self._moved
        )

    @property
    def start_actions(self) -> list[Action["HomeScreen"]]:
        return [action for action in START if action.applies is None or action.applies(self)]

    @property
    def run(self) -> RunFolder | None:
        return (
            self.listed.shown[self.runs.cursor] if self.focused is self.runs and self.listed.shown else None
        )

    def harmless_keys(self) -> frozenset[str]:
        return frozenset(f"jkgG{ENTER}")

    def field_keys(self) -> frozenset[str]:
        return super().field_keys() | frozenset("dnr")

    def showing_keys(self) -> frozenset[str]:
        return super().showing_keys() | frozenset("evwfmosiH")

    def compose(self) -> ComposeResult:
        self._name_panes()
        self.start.styles.height = len(self.start_actions) + 2
        yield from (self._bars[0], self.start, self.runs, self._bars[1])

    def on_mount(self) -> None:
        self.call_after_refresh(self._refresh_loop)
        self.set_interval(REFRESH_SECONDS, self.reload)
        self.watch(self.runs, "scroll_y", self.reload, init=False)

    def reload(self) -> None:
        if self.is_current:
            self._stale.set()
            self._all_stale.set()

    def on_screen_resume(self) -> None:
        self.reload()

    def on_descendant_focus(self) -> None:
        self._draw()

    def on_lines_chosen(self) -> None:
        self.action_do("choose")

    def acted(self) -> None:
        self._touched = True
        self._draw()

    def _moved(self) -> None:
        self._touched = True

    def _name_panes(self) -> None:
        self.start.border_title, self.runs.border_title = tr("Start"), tr("Runs")

    def _draw(self) -> None:
        if not self.runs.is_attached:
            return
        self._name_panes()
        self.listed.apply_search()
        text, count = self.listed.text, len(self.listed.shown)
        self.runs.border_subtitle = (
            literal(tr("/{text} · {count} found", text=text, count=count), "bold $text-warning")
            if text
            else None
        )
        self.start.styles.height = len(self.start_actions) + 2
        redraw(self.start, self.runs, *self._bars)

    @work
    async def _refresh_loop(self) -> None:
        while True:
            self._stale.clear()
            await self._read_runs()
            if not self._loaded:
                self._loaded = True
                if self.listed.shown and not self._touched:
                    self.set_focus(self.runs)
                self._all_folders_loop()
                self._watch_config()
            self._draw()
            await self._stale.wait()

    async def _read_runs(self) -> None:
        listed = self.listed
        try:
            folders = await asyncio.to_thread(list_runs, self.project)
        except OSError as error:
            self._error, folders = mark("The runs cannot be listed: {error}", error=error), []
        self._here = folders
        self._list_runs()
        await asyncio.to_thread(listed.read, listed.wanted(self.runs.scroll_offset.y, self.app.size.height))

    def _list_runs(self) -> None:
        """A run that has appeared above the cursor must not change the selection."""
        listed, cursor = self.listed, self.runs.cursor
        holds = cursor or self.elsewhere or listed.places
        chosen = listed.shown[cursor] if holds and cursor < len(listed.shown) else None
        listed.places = {folder: run.entry.project.name for folder, run in self.elsewhere.items()}
        listed.summaries |= {folder: run.summary for folder, run in self.elsewhere.items()}
        listed.folders = [*self.elsewhere, *self._here]
        listed.apply_search()
        if self.started in self._here:
            chosen, self.started = self.started, None
        if chosen in listed.shown:
            self.runs.cursor = listed.shown.index(chosen)
        if self.runs.cursor != cursor and self.runs.is_attached:
            self.runs.redraw(reveal=True)

    @work
    async def _all_folders_loop(self) -> None:
        """Apart from this folder's runs, so that a slow disk or a long log elsewhere does not delay them."""
        while True:
            self._all_stale.clear()
            began = time.monotonic()
            await self.read_all_folders()
            await asyncio.sleep(min(_LONGEST_REST, 4 * (time.monotonic() - began)))
            await self._all_stale.wait()

    async def read_all_folders(self) -> None:
        unfinished = self.listed.unfinished_here()

        def read() -> "AllFolders":
            from flowboard.views.run_lists.all_folders import AllFolders

            found = self._all_folders or AllFolders()
            found.read(self.project, unfinished)
            return found

        async with self._reading_all:
            found = await asyncio.to_thread(read)
            is_news = {each.key for each in found.inbox} - {each.key for each in self.waiting}
            if is_news and self._all_folders and self.is_current:
                self.app.bell()
            self._all_folders, self.waiting, self.folders_error = found, found.inbox, found.error
            self.elsewhere = {run.folder: run for run in found.runs if not run.is_here}
        self._list_runs()
        self._draw()

    @work
    async def _watch_config(self) -> None:
        from flowboard.screens.config_watch import fingerprints

        async for _ in fingerprints(self.project):
            await self.read_config()

    async def read_config(self) -> None:
        def read() -> tuple[bool, str, bool]:
            from flowboard.config.approval import requests_of
            from flowboard.config.freeze import freeze, has_model

            try:
                freeze(self.project, model=None)
                return has_model(self.project), "", bool(requests_of(self.project).pending)
            except InputError as error:
                return has_model(self.project), str(error), False

        self.has_model, self._error, self.wants_trust = await asyncio.to_thread(read)
        self._draw()

    def _header(self, width: int) -> list[Line]:
        folder = str(self.project).replace(f"{Path.home()}/", "~/", 1)
        needs = []  # in the first line, so that nothing moves when it appears
        if self.waiting:
            text = trn("{n} thing needs you. Press i.", "{n} things need you. Press i.", len(self.waiting))
            needs = [Span(f"  {FLAG} {text}", "strong warn", "do('inbox')")]
        title = spread([Span("flowboard  ", "strong accent"), said(folder, "muted")], needs, width)
        problem = notice(self.folders_error, "bad", width) if self.folders_error else []
        return [title, *self._about_project(width), *problem]

    def _about_project(self, width: int) -> list[Line]:
        if self._error:
            return notice(on_screen(self._error), "bad", width, 3)
        if self.wants_trust:
            text = tr("This project's files ask for something that needs your approval. Press t to see what.")
            return notice(text, "warn", width)
        if self.has_model is False:
            return notice(tr("No model is set up yet. The first two ways to start need none."), "warn", width)
        return notice(tr("Run graphs of agents, and watch and steer them as they work."), "muted", width, 1)

    def _start_line(self, index: int, width: int) -> Line:
        action = self.start_actions[index]
        name, _, about = tr(action.help).replace("：", ": ", 1).partition(": ")
        return fitted(
            [Span(f"{action.key}  ", "strong accent"), *fitted([Span(name)], 21), Span(about, "muted")], width
        )

    def _run_titles(self, width: int) -> list[Line]:
        if self.listed.shown:
            return [self.listed.titles(width)]
        if not self._loaded:
            return []
        if self.listed.text:
            return notice(tr("No run matches. Press esc to see all."), "muted", width)
        return notice(tr("No runs here yet. Choose a way to start, above."), "muted", width)

    def _run_line(self, index: int, width: int) -> Line:
        return self.listed.line(index, width, time.time())
