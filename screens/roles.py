"""The Roles screen: creating, editing, copying and deleting roles."""

import asyncio
import re
from collections.abc import Sequence
from functools import partial
from typing import ClassVar

from textual.binding import BindingType
from textual.content import Content

from flowboard.config.models.overview import Overview, RoleView
from flowboard.config.paths import Scope
from flowboard.config.roles.role_edits import copy_role, delete_role
from flowboard.config.roles.role_file import RoleFile, read_role
from flowboard.config.saving import bytes_of
from flowboard.domain.messages.terms import term
from flowboard.i18n import mark, tr
from flowboard.screens.configuring.base import (
    ConfigScreen,
    MenuAction,
    detail_lines,
    menu_binding,
    notice_lines,
)
from flowboard.screens.configuring.editor import edit_file
from flowboard.screens.configuring.role_form import RoleForm
from flowboard.screens.configuring.table import Row
from flowboard.screens.widgets.dialogs import ConfirmDialog, TextDialog
from flowboard.screens.widgets.literal import literal
from flowboard.views.bundled_texts import bundled_text
from flowboard.views.model_display import role_mark
from flowboard.views.words import clip

# Where a file was wrapped inside a paragraph. The pane has another width.
_SOFT_BREAK = re.compile(r"(?<=[^\n]{90})\n *(?=[A-Za-z(\"])")


class RolesScreen(ConfigScreen[None]):
    HEADING = mark("Roles")
    BINDINGS: ClassVar[list[BindingType]] = [
        menu_binding("n", "new"),
        menu_binding("e", "edit"),
        menu_binding("c", "copy"),
        menu_binding("d", "delete"),
        menu_binding("o", "$EDITOR"),
    ]

    def rows(self, overview: Overview) -> tuple[Sequence[str], Sequence[Row]]:
        rows = [
            Row(
                name,
                (name, term(view.file.origin), bundled_text(view.role.description) or "-"),
                role_mark(view),
            )
            for name, view in overview.roles.items()
        ]
        return (tr("Role"), tr("From"), tr("Description")), rows

    def details(self, overview: Overview, key: str | None) -> list[Content]:
        if not (view := overview.roles.get(key or "")):
            return []
        role, file = view.role, view.file
        where = tr("built in") if file.scope == "built-in" else overview.config.paths.shown(file.path)
        title = Content.assemble(literal(role.name, "bold"), "  ", literal(where, "dim"))
        if file.broken:
            remedy = tr("Fix it where it is.") if file.source else tr("Press o to fix it in your editor.")
            return [title, *notice_lines(view), Content(remedy)]
        prompt = literal(f"\n{_SOFT_BREAK.sub(' ', clip(role.prompt, 6000))}", "dim")
        return [
            title,
            *notice_lines(view),
            literal(clip(bundled_text(role.description), 600)),
            *detail_lines(_detail_rows(view), self.detail_width),
            prompt,
        ]

    def menu_actions(self, overview: Overview, key: str | None) -> list[MenuAction]:
        new = MenuAction("n", mark("New role"), partial(self._create, overview))
        if not (view := overview.roles.get(key or "")):
            return [new]
        file = view.file
        copy = MenuAction("c", mark("Copy it"), partial(self._copy, overview, file))
        if file.source and file.broken:
            return [new]
        if file.scope == "built-in" or file.source:
            return [copy._replace(key="e", label=mark("Copy it, to change it")), copy, new]
        open_file = MenuAction(
            "o", mark("Open its file in your editor"), partial(edit_file, self.app, file.path)
        )
        delete = MenuAction("d", mark("Delete it"), partial(self._delete, overview, file, file.scope))
        if file.broken:
            return [open_file, new, delete]
        return [
            MenuAction("e", mark("Edit it"), partial(self._edit, overview, file, file.scope)),
            open_file,
            copy,
            new,
            delete,
        ]

    async def _create(self, overview: Overview) -> str | None:
        if path := await self.app.push_screen_wait(RoleForm(overview, self.scope, None, None)):
            self.saved(path)
        return path.stem if path else None

    async def _edit(self, overview: Overview, listed: RoleFile, scope: Scope) -> None:
        """Edits the file as it is written, without the overrides from settings.json."""
        seen = await asyncio.to_thread(bytes_of, listed.path)
        file = await asyncio.to_thread(read_role, listed.path, scope)
        if file.broken:
            return
        if path := await self.app.push_screen_wait(RoleForm(overview, scope, file, seen)):
            self.saved(path)

    async def _copy(self, overview: Overview, file: RoleFile) -> str | None:
        scope = self.scope
        if file.scope == scope and not file.source:
            suggested, detail = f"{file.name}-copy", ""
        else:
            suggested, detail = (
                file.name,
                tr("Under the same name, the {scope} copy is used in its place.", scope=term(scope)),
            )
        name = await self.app.push_screen_wait(
            TextDialog(tr("Name of the copy"), value=suggested, detail=detail, verb=tr("copy"))
        )
        if not name:
            return None
        path = await asyncio.to_thread(
            copy_role, self.project, {"scope": scope, "name": file.name, "to": name}
        )
        self.saved(path)
        await self._edit(overview, await asyncio.to_thread(read_role, path, scope), scope)
        return name

    async def _delete(self, overview: Overview, file: RoleFile, scope: Scope) -> None:
        hidden = [
            other
            for other in overview.config.role_files
            if other.name == file.name and other.path != file.path
        ]
        detail = tr("This deletes {path}.", path=overview.config.paths.shown(file.path))
        if hidden:
            detail += tr(" The {origin} role of that name takes its place.", origin=term(hidden[-1].origin))
        if await self.app.push_screen_wait(
            ConfirmDialog(
                tr("Delete the {scope} role {name}?", scope=term(scope), name=file.name), detail, tr("Delete")
            )
        ):
            given = {"scope": scope, "name": file.name}
            self.saved(await asyncio.to_thread(delete_role, self.project, given), tr("Deleted"))


def _detail_rows(view: RoleView) -> list[tuple[str, str, str]]:
    role = view.role
    tools = ", ".join(
        tr("{tool} (asks)", tool=tool) if tool in role.ask_tools else tool for tool in role.tools
    )
    inherited = [tr("{scope} rules", scope=term(scope)) for scope in role.context_scopes]
    if role.inherits_skills:
        inherited.append(tr("skills"))
    rows: list[tuple[str, str, str]] = [
        (tr("tools"), tools or tr("none"), ""),
        (tr("agent"), view.agent, "")
        if view.agent
        else (tr("model"), view.model or tr("none"), view.thinking or ""),
    ]
    rows.append((tr("inherits", context="role"), ", ".join(inherited) or tr("nothing", context="role"), ""))
    if role.temperature is not None:
        rows.append((tr("sampling"), tr("temperature {temperature:g}", temperature=role.temperature), ""))
    if limits := role.limits.model_dump(exclude_none=True):
        rows.append(
            (
                tr("limits"),
                ", ".join(f"{most:g} {term(name.replace('_', ' '))}" for name, most in limits.items()),
                "",
            )
        )
    return rows
