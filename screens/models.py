"""The Models screen: what each role runs on, the profiles, and the custom models."""

from collections.abc import Sequence
from pathlib import Path
from typing import ClassVar

from textual.binding import Binding, BindingType
from textual.content import Content

from flowboard.config.models.overview import Overview
from flowboard.config.paths import is_plain_file
from flowboard.domain.errors import InputError
from flowboard.i18n import mark, tr, translated
from flowboard.screens.configuring.base import ConfigScreen, MenuAction, menu_binding
from flowboard.screens.configuring.custom_tab import CustomTab
from flowboard.screens.configuring.editor import edit_file
from flowboard.screens.configuring.profiles_tab import ProfilesTab
from flowboard.screens.configuring.roles_tab import RolesTab
from flowboard.screens.configuring.table import Row
from flowboard.screens.setup import SetupScreen

_TABS = (RolesTab, ProfilesTab, CustomTab)


class ModelsScreen(ConfigScreen[None]):
    HEADING = mark("Models")
    BINDINGS: ClassVar[list[BindingType]] = [
        menu_binding("m", "model"),
        menu_binding("t", "thinking"),
        menu_binding("f", "fallbacks"),
        menu_binding("e", "edit"),
        menu_binding("n", "new"),
        menu_binding("c", "test"),
        *(menu_binding(key, "", show=False) for key in "apxdg"),
        Binding("1", "show_tab(0)", "by role", show=False, tooltip="Show each role's model"),
        Binding("2", "show_tab(1)", "profiles", show=False, tooltip="Show the profiles"),
        Binding("3", "show_tab(2)", "custom models", show=False, tooltip="Show the custom models"),
        Binding("right", "move_tab(1)", show=False),
        Binding("left", "move_tab(-1)", show=False),
    ]

    def __init__(self, project: Path) -> None:
        super().__init__(project)
        self.tab = 0

    def heading(self) -> Content:
        tabs = (
            Content.styled(
                f" {index + 1} {translated(tab.TITLE)} ", "bold reverse $primary" if index == self.tab else ""
            )
            for index, tab in enumerate(_TABS)
        )
        return Content.assemble(super().heading(), "  ", *tabs)

    def action_show_tab(self, tab: int) -> None:
        self.tab = tab % len(_TABS)
        self.redraw()

    def action_move_tab(self, step: int) -> None:
        self.action_show_tab(self.tab + step)

    def rows(self, overview: Overview) -> tuple[Sequence[str], Sequence[Row]]:
        return list(map(translated, _TABS[self.tab].HEADINGS)), _TABS[self.tab](self, overview).rows()

    def details(self, overview: Overview, key: str | None) -> list[Content]:
        return _TABS[self.tab](self, overview).details(key)

    def menu_actions(self, overview: Overview, key: str | None) -> list[MenuAction]:
        path = overview.config.paths.models_file(self.scope)
        return [
            *_TABS[self.tab](self, overview).menu_actions(key),
            MenuAction("g", mark("Guided set-up of the default model"), self._set_up),
            MenuAction(
                "o",
                mark("Open {path} in your editor", path=overview.config.paths.shown(path)),
                lambda: self._open(path),
            ),
        ]

    async def _set_up(self) -> None:
        await self.app.push_screen_wait(SetupScreen(self.project))

    async def _open(self, path: Path) -> None:
        if not is_plain_file(path):
            raise InputError(tr("there is no such file yet. Saving any setting here makes it."), file=path)
        await edit_file(self.app, path)
