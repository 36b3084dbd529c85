"""Picking a model from a searchable list."""

import asyncio
from collections.abc import Sequence
from typing import Any, ClassVar

from textual import on
from textual.app import App, ComposeResult
from textual.binding import Binding, BindingType
from textual.widgets import Input, Static

from flowboard.config.models.overview import Overview
from flowboard.i18n import tr, translated
from flowboard.screens.configuring.table import Row, Table
from flowboard.screens.widgets.dialogs import Dialog, LineInput
from flowboard.screens.widgets.literal import literal
from flowboard.views.model_display import HEADINGS, Offer, matching, offers

INHERIT = ""
_MAX_SHOWN = 150


class ModelPicker(Dialog[str | None]):
    """Dismisses with the model's full name, INHERIT, or None if the user cancelled."""

    DEFAULT_CSS = """
    ModelPicker .frame { width: 100; height: 30; }
    ModelPicker .question { margin: 0; }
    ModelPicker Input { margin: 1 0; }
    ModelPicker Table { height: 1fr; }
    ModelPicker Table > OptionList { height: 1fr; max-height: 100%; margin: 0; }
    """
    AUTO_FOCUS = "Input"
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("escape", "dismiss(None)", "Cancel"),
        Binding("down", "move('cursor_down')", show=False),
        Binding("up", "move('cursor_up')", show=False),
        Binding("pagedown", "move('page_down')", show=False),
        Binding("pageup", "move('page_up')", show=False),
    ]

    def __init__(self, title: str, found: Sequence[Offer], current: str | None, *, inherit: bool) -> None:
        super().__init__()
        self.question, self.current, self.inherit = title, current, inherit
        self.found = sorted(found, key=lambda offer: offer.model.key != current)
        self.table = Table()

    def compose(self) -> ComposeResult:
        with self.frame():
            yield Static(literal(self.question), classes="question")
            yield LineInput(placeholder=tr("Type to search"), compact=True)
            yield self.table
            yield Static(classes="hint")

    def on_mount(self) -> None:
        self.table.options.can_focus = False
        self._search("")

    @on(Input.Changed)
    def _typed(self, event: Input.Changed) -> None:
        self._search(event.value.strip())

    def _search(self, text: str) -> None:
        found = sorted(matching(self.found, text), key=lambda offer: offer.model.key != text)
        rows = [Row(offer.model.key, offer.cells) for offer in found[:_MAX_SHOWN]]
        best = rows[0].key if rows else None
        if self.inherit and not text:
            rows.insert(0, Row(INHERIT, (tr("(not set here: inherit)"), "", "", "")))
        if "/" in text.strip("/") and " " not in text and best != text:
            rows.append(Row(text, (tr("{text} (as typed)", text=text), "", "", "")))
        self.table.show([translated(heading) for heading in HEADINGS], rows, best)
        counted = (
            tr("{count} of {other_count}", count=min(len(found), _MAX_SHOWN), other_count=len(found))
            if found
            else tr("no match")
        )
        self.query_one(".hint", Static).update(
            tr("{counted} · ↑↓ move · enter choose · esc cancel", counted=counted)
        )

    async def action_move(self, action: str) -> None:
        await self.table.options.run_action(action)

    @on(Input.Submitted)
    @on(Table.Chosen)
    def _chosen(self) -> None:
        if (key := self.table.selected) is not None:
            self.dismiss(key)


async def pick_model(
    app: App[Any], overview: Overview, title: str, current: str | None = None, *, inherit: bool = False
) -> str | None:
    found = await asyncio.to_thread(offers, overview)
    return await app.push_screen_wait(ModelPicker(title, found, current, inherit=inherit))
