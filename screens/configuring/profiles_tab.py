"""The Models screen's tab for profiles: named model settings that roles share."""

from functools import partial

from textual.content import Content

from flowboard.config.models import model_edits
from flowboard.config.paths import SCOPES
from flowboard.domain.errors import InputError
from flowboard.domain.messages.terms import term
from flowboard.domain.value import Json
from flowboard.i18n import mark, tr
from flowboard.screens.configuring.base import MenuAction, detail_lines
from flowboard.screens.configuring.choices import FIELDS, ask_field
from flowboard.screens.configuring.picker import pick_model
from flowboard.screens.configuring.tab import Tab, split_row_key
from flowboard.screens.configuring.table import Row
from flowboard.screens.widgets.dialogs import TextDialog
from flowboard.screens.widgets.literal import literal


class ProfilesTab(Tab):
    TITLE = mark("Profiles")
    HEADINGS = (mark("Profile"), mark("Scope"), mark("Model"), mark("Thinking"), mark("Fallbacks"))

    def _value(self, key: str) -> dict[str, Json]:
        scope, name = split_row_key(key)
        return self.overview.config.files[scope].profiles[name].model_dump(by_alias=True, exclude_none=True)

    def _cells(self, key: str) -> tuple[str, str, str]:
        value = self._value(key)
        return (
            value.get("model", "-"),
            value.get("thinking", "-"),
            ", ".join(value.get("fallbackModels", "-")) or tr("none"),
        )

    def _users(self, key: str) -> list[str]:
        return [name for name, view in self.overview.roles.items() if view.profile == split_row_key(key)[1]]

    def rows(self) -> list[Row]:
        rows = []
        for scope in SCOPES:
            for name in self.overview.config.files[scope].profiles:
                key = f"{scope}:{name}"
                rows.append(Row(key, (name, term(scope), *self._cells(key))))
        return rows

    def details(self, key: str | None) -> list[Content]:
        if not key:
            return [Content(tr("A profile is a model, a level and fallbacks that roles share. n makes one."))]
        values = (*self._cells(key), ", ".join(self._users(key)) or tr("no role"))
        rows = zip(
            (tr("model"), tr("thinking"), tr("fallbacks"), tr("used by")), values, [""] * 4, strict=True
        )
        return [literal(split_row_key(key)[1], "bold"), *detail_lines(rows, self.screen.detail_width)]

    def menu_actions(self, key: str | None) -> list[MenuAction]:
        new = MenuAction("n", mark("New profile"), self._create)
        if not key:
            return [new]
        return [
            *(
                MenuAction(letter, label, partial(self._set, key, field))
                for letter, (field, label) in FIELDS.items()
            ),
            MenuAction("c", mark("Test the connection"), partial(self.test, self._value(key).get("model"))),
            new,
            MenuAction("d", mark("Delete it"), partial(self._delete, key)),
        ]

    async def _create(self) -> str | None:
        scope, app = self.screen.scope, self.screen.app
        name = await app.push_screen_wait(
            TextDialog(tr("Name of the new profile"), tr("such as cheap"), verb=tr("make it"))
        )
        if not name:
            return None
        if name in self.overview.config.files[scope].profiles:
            raise InputError(tr("there is already a {scope} profile '{name}'.", scope=term(scope), name=name))
        if model := await pick_model(app, self.overview, tr("Model of {name}", name=name)):
            await self.save(model_edits.save_profile, scope, name=name, value={"model": model})
        return f"{scope}:{name}"

    async def _set(self, key: str, field: str) -> None:
        scope, name = split_row_key(key)
        value = self._value(key)
        change = await ask_field(self.screen.app, self.overview, name, field, value)
        if change is None:
            return
        if change:
            value |= change
        else:
            value.pop(field, None)
        await self.save(model_edits.save_profile, scope, name=name, value=value)

    async def _delete(self, key: str) -> None:
        scope, name = split_row_key(key)
        if await self.confirm_delete(
            tr("the {scope} profile {name}", scope=term(scope), name=name), self._users(key)
        ):
            await self.save(model_edits.delete_profile, scope, name=name)
