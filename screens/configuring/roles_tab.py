"""The Models screen's tab for each role's model, thinking level and fallbacks."""

from functools import partial

from textual.content import Content

from flowboard.config.models import model_edits
from flowboard.config.models.overview import RoleView
from flowboard.domain.errors import InputError
from flowboard.screens.configuring.base import MenuAction, detail_lines, notice_lines
from flowboard.screens.configuring.choices import FIELDS, ask_field
from flowboard.screens.configuring.tab import Tab
from flowboard.screens.configuring.table import Row
from flowboard.screens.widgets.dialogs import Choice, ChoiceDialog
from flowboard.screens.widgets.literal import literal
from flowboard.views.model_display import role_mark, role_settings

_MIN_WIDTH_FOR_ORIGINS = 135


class RolesTab(Tab):
    TITLE = "By role"
    HEADINGS = ("Role", "Model", "Thinking", "Fallbacks")

    def rows(self) -> list[Row]:
        return [
            Row(name, (name, *self._cells(view)), role_mark(view))
            for name, view in self.overview.roles.items()
        ]

    def _cells(self, view: RoleView) -> list[str]:
        """Where there is room, each value has its origin beside it."""
        wide = self.screen.size.width >= _MIN_WIDTH_FOR_ORIGINS
        cells = []
        for _, value, origin in role_settings(view):
            if not origin:
                cells.append("-")
            elif wide:
                cells.append(f"{value} ({origin})")
            else:
                cells.append(value)
        return cells

    def details(self, key: str | None) -> list[Content]:
        if not (view := self.overview.roles.get(key or "")):
            return []
        rows = [(label, value, origin and f"← {origin}") for label, value, origin in role_settings(view)]
        if view.profile:
            rows.append(("profile", view.profile, ""))
        return [literal(view.name, "bold"), *detail_lines(rows), *notice_lines(view)]

    def menu_actions(self, key: str | None) -> list[MenuAction]:
        if key not in self.overview.roles or not key:
            return []
        return [
            *(
                MenuAction(letter, label, partial(self._set, key, field))
                for letter, (field, label) in FIELDS.items()
            ),
            MenuAction("p", "Use a profile", partial(self._use_profile, key)),
            MenuAction("c", "Test the connection", partial(self.test, self.overview.roles[key].model)),
            MenuAction("x", f"Clear its {self.screen.scope} settings", partial(self._clear, key)),
        ]

    async def _set(self, role: str, field: str) -> None:
        view, scope = self.overview.roles[role], self.screen.scope
        current = {"model": view.model, "thinking": view.thinking, "fallbackModels": view.fallbacks}
        value = await ask_field(self.screen.app, self.overview, role, field, current)
        if value is None:
            return
        await self.save(model_edits.set_role, scope, role=role, value=value, unset=[] if value else [field])
        entry = self.overview.config.files["project"].roles.get(role)
        set_by_project = entry.model_dump(by_alias=True, exclude_none=True) if entry else {}
        if scope == "global" and ("profile" in set_by_project or field in set_by_project):
            self.screen.notify("This project's own file still overrides that.", severity="warning")

    async def _use_profile(self, role: str) -> None:
        scope, profiles = self.screen.scope, self.overview.profiles
        names = list(profiles if scope == "project" else self.overview.config.files[scope].profiles)
        if not names:
            raise InputError("there is no profile yet. Press 2, then n, to make one.")
        choices = [Choice("", name, profiles[name].get("model", "")) for name in names]
        dialog = ChoiceDialog(f"Profile of {role}", choices, "It replaces the role's own settings.")
        index = await self.screen.app.push_screen_wait(dialog)
        if index is not None:
            await self.save(model_edits.use_profile, scope, role=role, profile=names[index])

    async def _clear(self, role: str) -> None:
        scope = self.screen.scope
        if role not in self.overview.config.files[scope].roles:
            raise InputError(f"the {scope} file sets nothing for {role}. s switches the scope.")
        if await self.confirm_delete(f"the {scope} settings of {role}", []):
            fields = ["profile", *(field for field, _ in FIELDS.values())]
            await self.save(model_edits.set_role, scope, role=role, unset=fields)
