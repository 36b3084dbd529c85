"""The Models screen's tab for each role's model, thinking level and fallbacks."""

import asyncio
from functools import partial

from textual.content import Content

from flowboard.config.agents.edits import clear_role_agent, set_role_agent
from flowboard.config.models import model_edits
from flowboard.config.models.overview import RoleView
from flowboard.config.paths import Scope
from flowboard.domain.errors import InputError
from flowboard.domain.messages.terms import term
from flowboard.i18n import mark, tr
from flowboard.screens.configuring.agent_choice import INHERIT_AGENT, ask_agent
from flowboard.screens.configuring.base import MenuAction, detail_lines, notice_lines
from flowboard.screens.configuring.choices import FIELDS, ask_field
from flowboard.screens.configuring.tab import Tab
from flowboard.screens.configuring.table import Row
from flowboard.screens.widgets.dialogs import Choice, ChoiceDialog
from flowboard.screens.widgets.literal import literal
from flowboard.views.model_display import role_mark, role_settings

_MIN_WIDTH_FOR_ORIGINS = 135


class RolesTab(Tab):
    TITLE = mark("By role")
    HEADINGS = (mark("Role"), mark("Model"), mark("Thinking"), mark("Fallbacks"))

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
            rows.append((tr("profile"), view.profile, ""))
        return [
            literal(view.name, "bold"),
            *detail_lines(rows, self.screen.detail_width),
            *notice_lines(view),
        ]

    def menu_actions(self, key: str | None) -> list[MenuAction]:
        if key not in self.overview.roles or not key:
            return []
        return [
            *(
                MenuAction(letter, label, partial(self._set, key, field))
                for letter, (field, label) in FIELDS.items()
            ),
            MenuAction("a", mark("Use a coding agent"), partial(self._set_agent, key)),
            MenuAction("p", mark("Use a profile"), partial(self._use_profile, key)),
            MenuAction("c", mark("Test the connection"), partial(self._test, key)),
            MenuAction(
                "x",
                mark("Clear its {scope} settings", scope=mark(self.screen.scope, context="term")),
                partial(self._clear, key),
            ),
        ]

    async def _set(self, role: str, field: str) -> None:
        view, scope = self.overview.roles[role], self.screen.scope
        if view.agent and field != "model":
            raise InputError(
                tr("the agent '{agent}' has its own settings for that. Pick a model first.", agent=view.agent)
            )
        current = {"model": view.model, "thinking": view.thinking, "fallbackModels": view.fallbacks}
        value = await ask_field(self.screen.app, self.overview, role, field, current)
        if value is None:
            return
        await self.save(model_edits.set_role, scope, role=role, value=value, unset=[] if value else [field])
        entry = self.overview.config.files["project"].roles.get(role)
        set_by_project = entry.model_dump(by_alias=True, exclude_none=True) if entry else {}
        if scope == "global" and ("profile" in set_by_project or field in set_by_project):
            self.screen.notify(tr("This project's own file still overrides that."), severity="warning")

    async def _set_agent(self, role: str) -> None:
        project, scope = self.screen.project, self.screen.scope
        name = await ask_agent(self.screen.app, self.overview, role)
        if name == INHERIT_AGENT:
            self.screen.saved(await asyncio.to_thread(clear_role_agent, project, scope, role))
        elif name:
            self.screen.saved(await asyncio.to_thread(set_role_agent, project, scope, role, name))
            entry = self.overview.config.files["project"].roles.get(role)
            if scope == "global" and (self._has_agent("project", role) or (entry and entry.model)):
                self.screen.notify(tr("This project's own file still overrides that."), severity="warning")

    def _has_agent(self, scope: Scope, role: str) -> bool:
        section = self.overview.config.settings.files[scope].flowboard
        return section is not None and role in section.role_agents

    async def _test(self, role: str) -> None:
        view = self.overview.roles[role]
        if view.agent:
            raise InputError(
                tr("the agent '{agent}' connects by itself, so there is nothing to test.", agent=view.agent)
            )
        await self.test(view.model)

    async def _use_profile(self, role: str) -> None:
        scope, profiles = self.screen.scope, self.overview.profiles
        names = list(profiles if scope == "project" else self.overview.config.files[scope].profiles)
        if not names:
            raise InputError(tr("there is no profile yet. Press 2, then n, to make one."))
        choices = [Choice("", name, profiles[name].get("model", "")) for name in names]
        dialog = ChoiceDialog(
            tr("Profile of {role}", role=role), choices, tr("It replaces the role's own settings.")
        )
        index = await self.screen.app.push_screen_wait(dialog)
        if index is not None:
            await self.save(model_edits.use_profile, scope, role=role, profile=names[index])

    async def _clear(self, role: str) -> None:
        scope = self.screen.scope
        has_entry, has_agent = role in self.overview.config.files[scope].roles, self._has_agent(scope, role)
        if not (has_entry or has_agent):
            raise InputError(
                tr(
                    "the {scope} file sets nothing for {role}. s switches the scope.",
                    scope=term(scope),
                    role=role,
                )
            )
        if not await self.confirm_delete(
            tr("the {scope} settings of {role}", scope=term(scope), role=role), []
        ):
            return
        if has_agent:
            self.screen.saved(await asyncio.to_thread(clear_role_agent, self.screen.project, scope, role))
        if has_entry:
            fields = ["profile", *(field for field, _ in FIELDS.values())]
            await self.save(model_edits.set_role, scope, role=role, unset=fields)
