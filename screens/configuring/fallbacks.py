"""Editing an ordered list of fallback models."""

from collections.abc import Sequence
from typing import ClassVar, Literal

from textual import on, work
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.widgets import OptionList, Static

from flowboard.config.models.overview import Overview
from flowboard.screens.configuring.picker import pick_model
from flowboard.screens.widgets.dialogs import Dialog
from flowboard.screens.widgets.literal import literal


class FallbackEditor(Dialog[list[str] | Literal["inherit"] | None]):
    AUTO_FOCUS = "OptionList"
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("escape", "dismiss(None)", "Cancel"),
        Binding("a", "add", "Add"),
        Binding("d,delete", "remove", "Remove"),
        Binding("K,shift+up", "shift(-1)", "Earlier"),
        Binding("J,shift+down", "shift(1)", "Later"),
        Binding("i", "dismiss('inherit')", "Inherit"),
        Binding("ctrl+s", "save", "Save"),
    ]

    def __init__(self, owner: str, whole: Overview, models: Sequence[str]) -> None:
        super().__init__()
        self.owner, self.whole, self.models = owner, whole, list(models)
        self.options = OptionList()

    def compose(self) -> ComposeResult:
        with self.frame():
            yield Static(literal(f"Fallbacks of {self.owner}"), classes="question")
            yield Static("When a provider fails, the attempt continues with the next.", classes="detail")
            yield self.options
            yield Static(
                "a add · d remove · shift+↑↓ or K J move · i inherit\nenter save · esc cancel", classes="hint"
            )

    def on_mount(self) -> None:
        self._show(0)

    def _show(self, cursor: int) -> None:
        lines = [literal(f" {number}  {name}") for number, name in enumerate(self.models, 1)]
        self.options.set_options(lines or [literal(" None: fallback is off.", "dim")])
        self.options.highlighted = max(0, min(cursor, len(self.models) - 1))

    @work
    async def action_add(self) -> None:
        name = await pick_model(self.app, self.whole, "Add a fallback")
        if name and name not in self.models:
            self.models.append(name)
            self._show(len(self.models))

    def action_remove(self) -> None:
        at = self.options.highlighted or 0
        del self.models[at : at + 1]
        self._show(at)

    def action_shift(self, step: int) -> None:
        at = self.options.highlighted or 0
        if self.models and 0 <= at + step < len(self.models):
            self.models.insert(at + step, self.models.pop(at))
            self._show(at + step)

    @on(OptionList.OptionSelected)
    def action_save(self) -> None:
        self.dismiss(self.models)
