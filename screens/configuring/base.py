"""What the configuration screens share: a list and its details, kept up to date with the files."""

import asyncio
from collections.abc import Awaitable, Callable, Iterable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, ClassVar, NamedTuple, TypeVar

from rich.cells import set_cell_size
from textual import on, work
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Container, VerticalScroll
from textual.content import Content
from textual.widgets import OptionList, Static

from flowboard.config.models.overview import Overview, RoleView, load_overview
from flowboard.config.paths import ConfigPaths, Scope
from flowboard.config.watch import changes
from flowboard.domain.errors import InputError
from flowboard.i18n import mark, tr, translated
from flowboard.screens.configuring.editor import edit_file
from flowboard.screens.configuring.table import Row, Table
from flowboard.screens.keys import Action
from flowboard.screens.reading import SECTION, BoundScreen, name_from
from flowboard.screens.trust import review_trust
from flowboard.screens.widgets.dialogs import Choice, ChoiceDialog
from flowboard.screens.widgets.literal import literal
from flowboard.views.model_display import role_notices
from flowboard.views.remedies import on_screen
from flowboard.views.spans import wrapped

_T = TypeVar("_T")
_LABEL_WIDTH = 11
_MOST_NOTES = 2  # in the banner, which must leave room for the list


class MenuAction(NamedTuple):
    """One entry of the menu. Its key also works without the menu."""

    key: str
    label: str
    run: Callable[[], Awaitable[object]]


def menu_binding(key: str, label: str, *, show: bool = True) -> Binding:
    return Binding(key, f"menu('{key}')", label, show=show)


def detail_lines(rows: Iterable[tuple[str, str, str]], width: int = 80) -> list[Content]:
    """Lines of a label, a value and a note. A long value goes on under itself."""
    lines = []
    for label, value, note in rows:
        parts = wrapped(translated(value), width - _LABEL_WIDTH)
        text = literal(("\n" + " " * _LABEL_WIDTH).join(parts))
        remark = ("  ", literal(note, "dim")) if note else ()
        lines.append(Content.assemble((set_cell_size(label, _LABEL_WIDTH), "dim"), text, *remark))
    return lines


def notice_lines(view: RoleView) -> list[Content]:
    styles = {"✗": "$text-error", "!": "$text-warning"}
    return [literal(f"{glyph} {on_screen(text)}", styles[glyph]) for glyph, text in role_notices(view)]


class ConfigScreen(BoundScreen[_T]):
    CSS_PATH = Path(__file__).with_name("base.tcss")
    AUTO_FOCUS = "OptionList"
    HORIZONTAL_BREAKPOINTS = [(0, "-narrow"), (120, "-wide")]  # noqa: RUF012
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("s", "switch_scope", "scope", tooltip="Save to this project, or to all"),
        menu_binding("T", "Trust", show=False),
        menu_binding("o", "Open file", show=False),
        menu_binding("N", "Notes", show=False),
    ]
    HEADING = ""

    def __init__(self, project: Path, scope: Scope = "project") -> None:
        super().__init__()
        self.project = project
        self.scope: Scope = scope
        self.overview: Overview | None = None  # the last that could be read
        self.broken: InputError | None = None
        self.table = Table(classes="pane")
        self._reading = asyncio.Lock()

    def rows(self, overview: Overview) -> tuple[Sequence[str], Sequence[Row]]:
        raise NotImplementedError

    def details(self, overview: Overview, key: str | None) -> list[Content]:
        raise NotImplementedError

    def menu_actions(self, overview: Overview, key: str | None) -> list[MenuAction]:
        raise NotImplementedError

    def compose(self) -> ComposeResult:
        yield Static(id="title")
        yield Static(id="banner")
        with Container(id="panes"):
            yield self.table
            with VerticalScroll(id="details", classes="pane"):
                yield Static(id="detail")
        yield self.footer()

    def on_mount(self) -> None:
        self.redraw()
        self._follow_files()

    @work(group="watch")
    async def _follow_files(self) -> None:
        async for _ in changes(self.project, at_start=True):
            await self.reload()

    async def reload(self, select: str | None = None) -> None:
        async with self._reading:
            try:
                self.overview, self.broken = await asyncio.to_thread(load_overview, self.project), None
            except InputError as error:
                self.broken = error
            self.redraw(select)

    def heading(self) -> Content:
        return Content.styled(translated(self.HEADING), "bold")

    def redraw(self, select: str | None = None) -> None:
        if not self.query("#banner"):
            return  # the screen was left while the files were being read
        where = tr("this project") if self.scope == "project" else tr("all projects")
        title = Content.assemble(self.heading(), (tr("   saving to "), "dim"), (where, "$text-accent"))
        self.query_one("#title", Static).update(title)
        banner, text = self.query_one("#banner", Static), self._banner()
        banner.update(literal(text))
        banner.display = bool(text)
        banner.set_class(bool(self.broken), "-broken")
        if self.overview:
            self.table.show(*self.rows(self.overview), select)
        self._show_details()

    def _banner(self) -> str:
        if self.broken:
            shown = tr(" Below is what was last read.") if self.overview else ""
            error = on_screen(str(self.broken)).replace(f"{self.project}/", "")
            return tr(
                "✗ {error}\nNo new run can start until it is fixed; o opens the file.{shown}",
                error=error,
                shown=shown,
            )
        if not self.overview:
            return ""
        notes = self.overview.snapshot.notes
        lines = [f"! {on_screen(note)}" for note in notes[:_MOST_NOTES]]
        if len(notes) > _MOST_NOTES:
            lines.append(tr("! {count} more. Press N to read them all.", count=len(notes) - _MOST_NOTES))
        if self.overview.config.trust.pending:
            lines.insert(0, tr("! This project's files ask for your trust. Press T to review them."))
        return "\n".join(lines)

    @property
    def detail_width(self) -> int:
        """Less a scrollbar, which may come with the text. Before the first layout, it is the screen's."""
        return (self.query_one("#details").size.width or self.app.size.width) - 2

    def on_resize(self) -> None:
        self.redraw()

    @on(OptionList.OptionHighlighted)
    def _show_details(self) -> None:
        waiting = [] if self.broken else [Content.styled(tr("Reading the configuration…"), "dim")]
        lines = self.details(self.overview, self.table.selected) if self.overview else waiting
        self.query_one("#detail", Static).update(Content("\n").join(lines))
        self.query_one("#details").scroll_home(animate=False)
        self.refresh_bindings()

    def action_switch_scope(self) -> None:
        self.scope = "global" if self.scope == "project" else "project"
        self.redraw()

    def _available_actions(self) -> list[MenuAction]:
        if self.broken:
            path = Path(str(self.broken.file or ConfigPaths(self.project).models_file(self.scope)))
            return [
                MenuAction(
                    "o", mark("Open the broken file in your editor"), lambda: edit_file(self.app, path)
                )
            ]
        menu_actions = self.menu_actions(self.overview, self.table.selected) if self.overview else []
        if self.overview and self.overview.config.trust.pending:
            menu_actions.append(
                MenuAction(
                    "T",
                    mark("Review what this project asks for"),
                    lambda: review_trust(self.app, self.project),
                )
            )
        if self.overview and len(self.overview.snapshot.notes) > _MOST_NOTES:
            menu_actions.append(MenuAction("N", mark("Read all the notes"), self._show_notes))
        return menu_actions

    async def _show_notes(self) -> None:
        notes = self.overview.snapshot.notes if self.overview else ()
        detail = "\n".join(f"• {on_screen(note)}" for note in notes)
        await self.app.push_screen_wait(ChoiceDialog(tr("Notes"), [Choice("", tr("Close"))], detail))

    def own_actions(self) -> Sequence[Action[Any]]:
        """Each entry of the selected row's menu is one, with the label of its binding."""
        bound = {action.keys: action for action in super().own_actions()}
        for item in self._available_actions():
            if item.key in bound:
                bound[item.key] = replace(bound[item.key], about=item.label)
            elif item.key:
                run = partial(self._run_item, item.key)
                bound[item.key] = Action(item.key, SECTION, run, id=name_from(item.label), about=item.label)
        return list(bound.values())

    def _run_item(self, key: str, screen: object) -> None:
        self.action_menu(key)

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return action != "menu" or any(item.key == parameters[0] for item in self._available_actions())

    @on(Table.Chosen)
    def _open_menu(self) -> None:
        self.action_menu(None)

    @work(group="menu")
    async def action_menu(self, key: str | None) -> None:
        menu_actions = self._available_actions()
        if key:
            await self._perform(next((item for item in menu_actions if item.key == key), None))
        else:
            await self._perform(await self._pick(menu_actions))

    async def _perform(self, item: MenuAction | None) -> None:
        """An action may return the key of the row to select afterwards."""
        if item is None:
            return
        try:
            select = await item.run()
        except InputError as error:
            select = None
            self.notify(str(error), severity="error", timeout=12)
        await self.reload(select if isinstance(select, str) else None)

    async def _pick(self, menu_actions: list[MenuAction]) -> MenuAction | None:
        if not menu_actions:
            return None
        if not menu_actions[0].key:  # the row is itself an action, so it has no menu
            return menu_actions[0]
        title = self.HEADING
        if self.table.rows:
            title = self.table.rows[self.table.options.highlighted or 0].cells[0]
        return await self._menu(title, menu_actions)

    async def _menu(self, title: str, menu_actions: list[MenuAction], detail: str = "") -> MenuAction | None:
        choices = [Choice(item.key, item.label) for item in menu_actions]
        index = await self.app.push_screen_wait(ChoiceDialog(title, choices, detail))
        return None if index is None else menu_actions[index]

    def saved(self, path: Path, done: str = mark("Saved")) -> None:
        self.notify(
            tr(
                "{done} {path}. This applies to new runs.",
                done=done,
                path=ConfigPaths(self.project).shown(path),
            ),
            timeout=3,
        )
