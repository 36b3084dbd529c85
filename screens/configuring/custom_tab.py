"""The Models screen's tab for custom models."""

from functools import partial

from textual.content import Content

from flowboard.config.models import model_edits
from flowboard.config.paths import SCOPES, Scope
from flowboard.domain.messages.terms import term
from flowboard.i18n import mark, tr
from flowboard.screens.configuring.base import MenuAction, detail_lines
from flowboard.screens.configuring.model_form import ModelForm
from flowboard.screens.configuring.tab import Tab, split_row_key
from flowboard.screens.configuring.table import Row
from flowboard.screens.widgets.literal import literal
from flowboard.views.model_display import HEADINGS, Offer
from flowboard.views.remedies import on_screen


class CustomTab(Tab):
    TITLE = mark("Custom models")
    HEADINGS = (HEADINGS[0], mark("Scope"), *HEADINGS[1:])

    def _users(self, key: str) -> list[str]:
        return [name for name, view in self.overview.roles.items() if key in (view.model, *view.fallbacks)]

    def rows(self) -> list[Row]:
        rows = []
        untrusted = {model.key for model in self.overview.config.catalogue.untrusted}
        for scope in SCOPES:
            for key, model in self.overview.config.files[scope].models.items():
                has_key = not self.overview.missing_key(model.definition())
                offer = Offer(model.definition(), has_key, scope != "project" or key not in untrusted)
                glyph = "✓" if offer.has_key and offer.trusted else "!"
                if key in self.overview.snapshot.unavailable:
                    glyph = "✗"
                rows.append(Row(f"{scope}:{key}", (key, term(scope), *offer.cells[1:]), glyph))
        return rows

    def details(self, key: str | None) -> list[Content]:
        if not key:
            return [
                Content(tr("A custom model is one on your own server, or behind a relay. n defines one."))
            ]
        scope, name = split_row_key(key)
        model = self.overview.config.files[scope].models[name].definition()
        sources = {
            "env": f"${model.auth.name}",
            "pi": tr("Pi's {name}", name=model.auth.name),
            "none": tr("none"),
        }
        rows = [
            (tr("address"), model.base_url, model.api),
            (tr("key"), sources[model.auth.type], ""),
            (tr("used by"), ", ".join(self._users(name)) or tr("no role"), ""),
        ]
        found = self.overview.config.catalogue.find(name)
        unusable = found if isinstance(found, str) else self.overview.snapshot.unavailable.get(name)
        notes = [unusable, self.overview.missing_key(model)]
        if self.overview.config.catalogue.custom[name][0] != scope:
            notes.insert(0, tr("this project has its own model of this name."))
        return [
            literal(model.name, "bold"),
            *detail_lines(rows, self.screen.detail_width),
            *(literal(f"! {on_screen(note)}", "$text-warning") for note in notes if note),
        ]

    def menu_actions(self, key: str | None) -> list[MenuAction]:
        new = MenuAction("n", mark("New custom model"), partial(self._edit, self.screen.scope, None))
        if not key:
            return [new]
        return [
            MenuAction("e", mark("Edit it"), partial(self._edit, *split_row_key(key))),
            MenuAction("c", mark("Test the connection"), partial(self.test, split_row_key(key)[1])),
            new,
            MenuAction("d", mark("Delete it"), partial(self._delete, *split_row_key(key))),
        ]

    async def _edit(self, scope: Scope, name: str | None) -> str:
        model = self.overview.config.files[scope].models.get(name or "")
        form = ModelForm(self.overview, scope, model)
        if path := await self.screen.app.push_screen_wait(form):
            self.screen.saved(path)
        return f"{scope}:{form.key}"

    async def _delete(self, scope: Scope, name: str) -> None:
        provider, _, model_id = name.partition("/")
        if await self.confirm_delete(
            tr("the {scope} model {name}", scope=term(scope), name=name), self._users(name)
        ):
            await self.save(model_edits.delete_model, scope, provider=provider, id=model_id)
