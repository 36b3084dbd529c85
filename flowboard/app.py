"""The Textual app: opens the first screen, and connects the screens to the engine."""

import asyncio
from collections.abc import Awaitable, Callable, Iterable, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from textual import events
from textual.app import App, ComposeResult, SystemCommand
from textual.notifications import SeverityLevel
from textual.screen import Screen

from flowboard.domain.errors import InputError
from flowboard.i18n import install, mark, tr, translated
from flowboard.screens import themes
from flowboard.screens.keyboard.input_method import receive_phrases_as_text
from flowboard.screens.keys import KeyedScreen, shown_bindings
from flowboard.screens.typeahead import Typeahead
from flowboard.screens.widgets.lines import Bar
from flowboard.screens.wrapping import wrap_cjk_everywhere
from flowboard.store.folder import RunFolder
from flowboard.store.lock import engine_alive
from flowboard.translations.catalogs import catalog_of
from flowboard.translations.choice import chosen_language
from flowboard.views.remedies import on_screen
from flowboard.views.spans import Span, said
from flowboard.views.words import printable, safe_text

if TYPE_CHECKING:
    from flowboard.domain.state import RunState
    from flowboard.screens.home.screen import HomeScreen
    from flowboard.views.ports import Launcher

FirstScreen = Callable[["FlowboardApp"], Awaitable[None]]


class FlowboardApp(App[None]):
    TITLE = "flowboard"

    def __init__(self, project: Path, first: FirstScreen | None = None, opening: str = "") -> None:
        """`first` opens the first screen. When that is closed, the app ends. `opening` shows until then."""
        receive_phrases_as_text()
        wrap_cjk_everywhere()
        install(catalog_of(chosen_language()))
        super().__init__()
        self.project, self._first, self._opening = project, first, opening
        self.refused: InputError | None = None  # why the first screen could not open
        self._home: HomeScreen | None = None
        self._projects: dict[RunFolder, Path] = {}  # of the runs that have been opened
        self.typeahead = Typeahead(self)
        self.register_theme(themes.DARK)
        self.register_theme(themes.LIGHT)
        self.theme = themes.remembered(self.available_themes)

    async def on_event(self, event: events.Event) -> None:
        admitted = self.typeahead.admit(event)
        if admitted is not None:
            await super().on_event(admitted)

    def compose(self) -> ComposeResult:
        if self._opening:
            yield Bar(
                lambda width: [[Span("flowboard  ", "strong accent"), said(self._opening, "muted")]],
                "opening",
            )

    async def on_mount(self) -> None:
        self.watch(self, "theme", self._remember_theme, init=False)
        if self._opening:
            self.call_after_refresh(self._open_first)
        else:
            await self._open_first()

    async def _open_first(self) -> None:
        try:
            if self._first:
                await self._first(self)
        except InputError as error:
            self.refused = error
            self.exit()

    def launcher(self) -> "Launcher":
        return self._background_launcher(self.project)

    def launcher_in(self, project: Path) -> "Launcher":
        """A run is resumed, forked and followed up with its own folder's files, settings and trust."""
        return self.launcher() if project == self.project else self._background_launcher(project)

    def _background_launcher(self, project: Path) -> "Launcher":
        from flowboard.engine.starting.launcher import BackgroundLauncher

        return BackgroundLauncher(project, partial(self.notify, severity="warning", timeout=15))

    async def show_home(self) -> None:
        from flowboard.screens.home.screen import HomeScreen

        self._home = HomeScreen(self.project, self.launcher, self.show_board, self.show_replay)
        await self.push_screen(self._home)

    async def show_board(
        self,
        folder: RunFolder,
        just_started: bool = False,
        *,
        project: Path | None = None,
        item: tuple[str, str | None] | None = None,
    ) -> None:
        """`project` is the run's own. `item` is the kind and the node of an inbox item to open."""
        project = self._project_of(folder, project)
        if folder.legacy:
            await self.show_replay(folder, at_end=True)
            return
        from flowboard.screens.board.live import LiveBoard
        from flowboard.views.board.replay_log import ReplayLog

        alive = await asyncio.to_thread(engine_alive, folder)
        history = await asyncio.to_thread(ReplayLog.opened, folder)
        fork, replay = partial(self._fork, project, folder), partial(self.show_replay, folder)
        launcher = partial(self.launcher_in, project)
        board = LiveBoard(project, history, alive, lambda: launcher().control(folder), fork, replay)
        board.ask_again = partial(self._ask_again, project, board.state)
        board.in_other_folder, board.first_item = project != self.project, item
        if just_started:
            board.awaits_report = True
        await self._show(board)

    async def show_replay(
        self, folder: RunFolder, *, at_end: bool = False, project: Path | None = None
    ) -> None:
        from flowboard.screens.board.replay import ReplayBoard
        from flowboard.views.board.replay_log import ReplayLog

        history = await asyncio.to_thread(ReplayLog.opened, folder)
        fork = None if folder.legacy else partial(self._fork, self._project_of(folder, project), folder)
        await self._show(ReplayBoard(history, fork, at_end=at_end))

    def _project_of(self, folder: RunFolder, given: Path | None) -> Path:
        """A typed command names only the run, which may be one that home lists from another folder."""
        if given:
            self._projects[folder] = given
        elif self._home and folder in self._home.elsewhere:
            self._projects[folder], _ = self._home.elsewhere[folder].reopened()
        return self._projects.get(folder, self.project)

    async def _fork(self, project: Path, folder: RunFolder, at: int | None, redo: Sequence[str]) -> None:
        forked = await self.launcher_in(project).fork(folder, at, redo)
        await self.show_board(forked, just_started=True, project=project)

    async def _ask_again(self, project: Path, earlier: "RunState") -> None:
        from flowboard.screens.home.forms import documents_form

        folder = await self.push_screen_wait(documents_form(project, self.launcher_in(project), earlier))
        if folder:
            await self.show_board(folder, just_started=True, project=project)

    async def _show(self, screen: Screen[None]) -> None:
        if len(self.screen_stack) == 1:  # closing the first screen ends the app
            await self.push_screen(screen, lambda _: self.exit())
        else:
            await self.push_screen(screen)

    async def _remember_theme(self, name: str) -> None:
        await asyncio.to_thread(themes.remember, name)

    def get_system_commands(self, screen: Screen[Any]) -> Iterable[SystemCommand]:
        actions = screen.offered() if isinstance(screen, KeyedScreen) else ()
        for action in actions:
            title = action.help.partition(": ")[0]
            yield SystemCommand(
                title, f"key {action.key}", partial(screen.run_action, f"do({action.name!r})")
            )
        for key, label, name in shown_bindings(screen):
            yield SystemCommand(label.capitalize(), f"key {key}", partial(screen.run_action, name))
        yield SystemCommand("Choose another theme", "from all of Textual's", self.action_change_theme)

    def notify(
        self,
        message: str,
        *,
        title: str = "",
        severity: SeverityLevel = "information",
        timeout: float | None = None,
        markup: bool = False,
    ) -> None:
        """A toast often quotes a model or a file, so it is never markup."""
        message, title = translated(message), translated(title)
        if severity != "information":
            message = on_screen(message)
        text, title = printable(safe_text(message)), printable(title)
        super().notify(text, title=title, severity=severity, timeout=timeout, markup=False)

    def copy_to_clipboard(self, text: str) -> None:
        """It may be pasted into a terminal."""
        super().copy_to_clipboard(safe_text(text))

    def _fatal_error(self) -> None:
        """Replaces Textual's crash report, which prints local variables and so could print a key.

        Textual has no public hook for this, so pyproject.toml caps its version.
        """
        from rich.console import Group
        from rich.traceback import Traceback

        advice = tr("The screen has failed, but no run has: open flowboard again.")
        self.panic(Group(Traceback(show_locals=False), advice))  # Textual prints only one renderable


def _run(project: Path, first: FirstScreen, opening: str = "") -> None:
    app = FlowboardApp(project, first, opening)
    app.run()
    if app.refused:
        raise app.refused
    if app.return_code:
        raise SystemExit(app.return_code)


def open_home(project: Path) -> None:
    _run(project, FlowboardApp.show_home)


def open_board(project: Path, folder: RunFolder) -> None:
    _run(project, lambda app: app.show_board(folder), mark("Opening {run}…", run=folder.id))


def open_replay(project: Path, folder: RunFolder) -> None:
    _run(project, lambda app: app.show_replay(folder), mark("Opening {run}…", run=folder.id))
