"""The dialogs that choose a model, a thinking level or a list of fallbacks, for a role or a profile."""

from collections.abc import Sequence
from typing import Any, ClassVar, Literal

from textual import on, work
from textual.app import App, ComposeResult
from textual.binding import Binding, BindingType
from textual.widgets import OptionList, Static

from flowboard.config.models.overview import Overview
from flowboard.domain.models.thinking import LEVELS, levels_of, split_level
from flowboard.domain.value import Json
from flowboard.i18n import mark, tr
from flowboard.screens.configuring.picker import INHERIT, pick_model
from flowboard.screens.widgets.dialogs import Choice, ChoiceDialog, Dialog
from flowboard.screens.widgets.literal import literal

FIELDS = {
    "m": ("model", mark("Pick the model")),
    "t": ("thinking", mark("Set the thinking level")),
    "f": ("fallbackModels", mark("Edit the fallbacks")),
}


async def ask_field(
    app: App[Any], overview: Overview, owner: str, field: str, current: dict[str, Json]
) -> dict[str, Json] | None:
    """`{field: value}`, or `{}` if the field is to be inherited, or None if the person cancelled."""
    model = split_level(current.get("model") or "")[0]
    if field == "model":
        name = await pick_model(app, overview, tr("Model of {owner}", owner=owner), model, inherit=True)
        if name is None:
            return None
        return {} if name == INHERIT else {field: name}
    if field == "thinking":
        return await _ask_level(app, overview, owner, model, current.get(field))
    models = await app.push_screen_wait(FallbackEditor(owner, overview, current.get(field) or ()))
    if models is None:
        return None
    return {} if models == "inherit" else {field: models}


async def _ask_level(
    app: App[Any], overview: Overview, owner: str, key: str, current: str | None
) -> dict[str, Json] | None:
    model = overview.snapshot.models.get(key)
    levels = levels_of(model) if model else LEVELS
    choices = [
        Choice(str(number), level, tr("now", context="in use") if level == current else "")
        for number, level in enumerate(levels, 1)
    ]
    detail = tr("These are the levels that {key} has.", key=key) if model else ""
    dialog = ChoiceDialog(
        tr("Thinking of {owner}", owner=owner),
        [*choices, Choice("i", tr("inherit"), tr("not set here"))],
        detail,
    )
    index = await app.push_screen_wait(dialog)
    if index is None:
        return None
    return {"thinking": levels[index]} if index < len(levels) else {}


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

    def __init__(self, owner: str, overview: Overview, models: Sequence[str]) -> None:
        super().__init__()
        self.owner, self.overview, self.models = owner, overview, list(models)
        self.options = OptionList()

    def compose(self) -> ComposeResult:
        with self.frame():
            yield Static(literal(tr("Fallbacks of {owner}", owner=self.owner)), classes="question")
            yield Static(tr("When a provider fails, the attempt continues with the next."), classes="detail")
            yield self.options
            yield Static(
                tr("a add · d remove · shift+↑↓ or K J move · i inherit\nenter save · esc cancel"),
                classes="hint",
            )

    def on_mount(self) -> None:
        self._show(0)

    def _show(self, cursor: int) -> None:
        lines = [literal(f" {number}  {name}") for number, name in enumerate(self.models, 1)]
        self.options.set_options(lines or [literal(tr(" None: fallback is off."), "dim")])
        self.options.highlighted = max(0, min(cursor, len(self.models) - 1))

    @work
    async def action_add(self) -> None:
        name = await pick_model(self.app, self.overview, tr("Add a fallback"))
        if name and name not in self.models:
            self.models.append(name)
            self._show(len(self.models))

    def action_remove(self) -> None:
        index = self.options.highlighted or 0
        del self.models[index : index + 1]
        self._show(index)

    def action_shift(self, step: int) -> None:
        index = self.options.highlighted or 0
        if self.models and 0 <= index + step < len(self.models):
            self.models.insert(index + step, self.models.pop(index))
            self._show(index + step)

    @on(OptionList.OptionSelected)
    def action_save(self) -> None:
        self.dismiss(self.models)
