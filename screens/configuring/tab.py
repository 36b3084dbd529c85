"""The base class of the Models screen's three tabs."""

import asyncio
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar

from textual.content import Content

from flowboard.config.models.model_edits import Given
from flowboard.config.models.overview import Overview
from flowboard.config.paths import Scope
from flowboard.config.saving import Seen
from flowboard.domain.errors import InputError, listed
from flowboard.domain.models.thinking import split_level
from flowboard.domain.value import Json
from flowboard.i18n import tr
from flowboard.screens.configuring.base import ConfigScreen, MenuAction
from flowboard.screens.configuring.table import Row
from flowboard.screens.widgets.dialogs import ConfirmDialog
from flowboard.views.model_display import try_connection

_Edit = Callable[[Path, Given, Seen | None], Path]


def split_row_key(key: str) -> tuple[Scope, str]:
    """A profile's or a model's row is keyed `SCOPE:NAME`, since both files may have the name."""
    scope, _, name = key.partition(":")
    return "global" if scope == "global" else "project", name


@dataclass
class Tab:
    screen: ConfigScreen[None]
    overview: Overview
    TITLE: ClassVar[str]
    HEADINGS: ClassVar[Sequence[str]]

    def rows(self) -> list[Row]:
        raise NotImplementedError

    def details(self, key: str | None) -> list[Content]:
        raise NotImplementedError

    def menu_actions(self, key: str | None) -> list[MenuAction]:
        raise NotImplementedError

    async def save(self, edit: _Edit, scope: Scope, **given: Json) -> None:
        request, seen = {"scope": scope, **given}, self.overview.seen[scope]
        self.screen.saved(await asyncio.to_thread(edit, self.screen.project, request, seen))

    async def confirm_delete(self, what: str, users: list[str]) -> bool:
        detail = (
            tr("{names} will need another, unless the other file has one.", names=listed(users))
            if users
            else ""
        )
        return await self.screen.app.push_screen_wait(
            ConfirmDialog(tr("Delete {what}?", what=what), detail, tr("Delete"))
        )

    async def test(self, key: str | None) -> None:
        if not key:
            raise InputError(tr("there is no model to test. Pick one first."))
        model = await asyncio.to_thread(self.overview.config.catalogue.require, split_level(key)[0])
        self.screen.notify(tr("Asking {key}…", key=model.key), timeout=2)
        worked, message = await try_connection(model)
        self.screen.notify(message, severity="information" if worked else "error", timeout=10)
