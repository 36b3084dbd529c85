"""The dialogs that choose a model, a thinking level or a list of fallbacks, for a role or a profile."""

from typing import Any

from textual.app import App

from flowboard.config.models.overview import Overview
from flowboard.domain.models.thinking import LEVELS, levels_of, split_level
from flowboard.domain.value import Json
from flowboard.screens.configuring.fallbacks import FallbackEditor
from flowboard.screens.configuring.picker import INHERIT, pick_model
from flowboard.screens.widgets.dialogs import Choice, ChoiceDialog

FIELDS = {
    "m": ("model", "Pick the model"),
    "t": ("thinking", "Set the thinking level"),
    "f": ("fallbackModels", "Edit the fallbacks"),
}


async def ask_field(
    app: App[Any], whole: Overview, owner: str, field: str, now: dict[str, Json]
) -> dict[str, Json] | None:
    """`{field: value}`, or `{}` if the field is to be inherited, or None if the person cancelled."""
    model = split_level(now.get("model") or "")[0]
    if field == "model":
        name = await pick_model(app, whole, f"Model of {owner}", model, inherit=True)
        if name is None:
            return None
        return {} if name == INHERIT else {field: name}
    if field == "thinking":
        return await _ask_level(app, whole, owner, model, now.get(field))
    models = await app.push_screen_wait(FallbackEditor(owner, whole, now.get(field) or ()))
    if models is None:
        return None
    return {} if models == "inherit" else {field: models}


async def _ask_level(
    app: App[Any], whole: Overview, owner: str, key: str, now: str | None
) -> dict[str, Json] | None:
    model = whole.snapshot.models.get(key)
    levels = levels_of(model) if model else LEVELS
    choices = [
        Choice(str(number), level, "now" if level == now else "") for number, level in enumerate(levels, 1)
    ]
    detail = f"These are the levels that {key} has." if model else ""
    dialog = ChoiceDialog(f"Thinking of {owner}", [*choices, Choice("i", "inherit", "not set here")], detail)
    index = await app.push_screen_wait(dialog)
    if index is None:
        return None
    return {"thinking": levels[index]} if index < len(levels) else {}
