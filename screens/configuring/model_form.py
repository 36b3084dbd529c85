"""A custom model's definition, checked as it is typed."""

from contextlib import suppress
from pathlib import Path
from typing import ClassVar, get_args

from pydantic import ValidationError
from textual import on, work
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.events import DescendantFocus
from textual.widgets import Button, Checkbox, Input, Label, Select

from flowboard.config.models.first_model import local_model
from flowboard.config.models.model_edits import save_model
from flowboard.config.models.model_file import NO_KEY, CustomModel
from flowboard.config.models.overview import Overview
from flowboard.config.paths import Scope
from flowboard.domain.errors import InputError
from flowboard.domain.messages.terms import term
from flowboard.domain.models.model import Api
from flowboard.domain.validation import to_problems
from flowboard.domain.value import Json
from flowboard.i18n import mark, tr, translated
from flowboard.screens.configuring.checkboxes import GlyphCheckbox
from flowboard.screens.configuring.form import Form, labelled
from flowboard.screens.widgets.dialogs import LineInput
from flowboard.screens.widgets.literal import literal
from flowboard.views.model_display import try_connection
from flowboard.views.remedies import on_screen
from flowboard.views.words import printable

_PRICES = {
    "input": mark("in", context="price"),
    "output": mark("out", context="price"),
    "cacheRead": mark("cached"),
    "cacheWrite": mark("to cache"),
}
_AUTH = (
    (mark("An environment variable"), "env"),
    (mark("A provider in Pi's files"), "pi"),
    (mark("No key"), "none"),
)
_LABELS = {
    "provider": mark("Provider"),
    "id": mark("Model id"),
    "name": mark("Display name"),
    "baseUrl": mark("Address"),
    "auth": mark("Key name"),
    "contextWindow": mark("Context"),
    "maxTokens": mark("Max output"),
}


def _number(text: str) -> Json:
    """Text that is not a number is returned unchanged, for validation to report."""
    with suppress(ValueError):
        return int(text) if text.isdigit() else float(text)
    return text


class ModelForm(Form):
    AUTO_FOCUS = "Input:enabled"
    BINDINGS: ClassVar[list[BindingType]] = [Binding("ctrl+t", "test", "Test connection")]

    def __init__(self, overview: Overview, scope: Scope, model: CustomModel | None) -> None:
        super().__init__(overview.seen[scope])
        self.overview, self.model, self.key = overview, model, model.key if model else ""
        self.scope: Scope = scope
        self.tried = False
        blank = local_model("", "", 128_000) | {"provider": "graph-custom", "auth": {"type": "env"}}
        self.start: dict[str, Json] = model.model_dump(by_alias=True) if model else blank

    def _input(self, name: str, value: Json, placeholder: str = "") -> Input:
        text = f"{value:.12g}" if isinstance(value, float) else printable(str(value))
        fixed = bool(self.model) and name in ("provider", "id")
        return LineInput(text, placeholder, id=name, compact=True, disabled=fixed)

    def _field(self, name: str, placeholder: str = "") -> ComposeResult:
        yield labelled(_LABELS[name], self._input(name, self.start[name], placeholder))

    def compose(self) -> ComposeResult:
        start, auth = self.start, self.start["auth"]
        kind = "none" if auth.get("variable") == NO_KEY else auth["type"]
        with self.frame() as frame:
            frame.border_title = literal(f"{self.key or tr('New custom model')} ({term(self.scope)})")
            yield from self._field("provider")
            yield from self._field("id", tr("as the server knows it"))
            yield from self._field("name", tr("the id, if left empty"))
            yield from self._field("baseUrl", "https://host/v1")
            apis = [(api, api) for api in get_args(Api)]
            sources = [(translated(label), value) for label, value in _AUTH]
            yield labelled("API", Select(apis, value=start["api"], allow_blank=False, id="api", compact=True))
            yield labelled(
                tr("Key from"), Select(sources, value=kind, allow_blank=False, id="kind", compact=True)
            )
            source = "" if kind == "none" else auth.get("variable") or auth.get("provider") or ""
            yield labelled(
                _LABELS["auth"], self._input("auth", source, tr("such as MY_API_KEY, never the key itself"))
            )
            yield from self._field("contextWindow")
            yield from self._field("maxTokens")
            prices = (
                (Label(translated(word), classes="between"), self._input(name, start["cost"][name]))
                for name, word in _PRICES.items()
            )
            yield labelled(tr("$ a million"), *(widget for pair in prices for widget in pair))
            images = GlyphCheckbox(tr("Takes images"), "image" in start["input"], id="images", compact=True)
            yield labelled(
                tr("Abilities"),
                images,
                GlyphCheckbox(tr("Reasons"), start["reasoning"], id="reasoning", compact=True),
            )
            yield from self.compose_footer(Button(tr("Test (ctrl+t)"), id="test", compact=True))

    def _text(self, name: str) -> str:
        return self.query_one(f"#{name}", Input).value.strip()

    def _modalities(self) -> list[str]:
        """The form asks only about images, so the rest of `input` stays as it is written."""
        written: list[str] = self.start["input"]
        images = self.query_one("#images", Checkbox).value
        if images == ("image" in written):
            return written
        return [*written, "image"] if images else ["text"]

    def values(self) -> dict[str, Json]:
        kind, source = self.query_one("#kind", Select).value, self._text("auth")
        auth = {"type": "env", "variable": NO_KEY if kind == "none" else source}
        return {
            "provider": self._text("provider"),
            "id": self._text("id"),
            "name": self._text("name") or self._text("id"),
            "api": self.query_one("#api", Select).value,
            "baseUrl": self._text("baseUrl"),
            "input": self._modalities(),
            "contextWindow": _number(self._text("contextWindow").replace(",", "")),
            "maxTokens": _number(self._text("maxTokens").replace(",", "")),
            "reasoning": self.query_one("#reasoning", Checkbox).value,
            "cost": {name: _number(self._text(name)) for name in _PRICES},
            "auth": {"type": "pi", "provider": source} if kind == "pi" else auth,
        }

    def _errors(self) -> dict[str, str]:
        """Each error message, by the id of its input."""
        values = self.values()
        try:
            key = CustomModel.model_validate(values).key
        except ValidationError as error:
            messages = {}
            for path, message in to_problems(error.errors(), CustomModel, values):
                input_id = path[-1] if path[0] == "cost" else path[0]
                messages[str(input_id)] = message
            return messages
        taken = not self.model and key in self.overview.config.files[self.scope].models
        return {"id": tr("is already defined here. Edit that one, or give another.")} if taken else {}

    @on(Input.Changed)
    @on(Select.Changed)
    @on(DescendantFocus)
    def _check(self) -> None:
        """An empty field is not an error until the user has tried to save or test."""
        self.query_one("#auth").disabled = self.query_one("#kind", Select).value == "none"
        self._show({name: error for name, error in self._errors().items() if self.tried or self._text(name)})

    def _show(self, errors: dict[str, str]) -> None:
        for widget in self.query(Input):
            widget.set_class(widget.id in errors, "-wrong")
        focused = self.focused.id if self.focused else None
        name = focused if focused in errors else next(iter(errors), None)
        if name:
            self.set_status("✗ " + _LABELS.get(name, mark("Price")) + ": " + errors[name], "$text-error")
        else:
            self.set_status(tr("tab moves on") if self._errors() else tr("✓ The definition is complete."))

    def _complete(self) -> bool:
        self.tried = True
        self._show(errors := self._errors())
        return not errors

    async def action_save(self) -> None:
        if self._complete():
            self.key = CustomModel.model_validate(self.values()).key
            await super().action_save()

    def store(self, values: dict[str, Json]) -> Path:
        return save_model(
            self.overview.config.paths.project, {"scope": self.scope, "value": values}, self.seen
        )

    @work(exclusive=True, group="test")
    async def action_test(self) -> None:
        if not self._complete():
            return
        model = CustomModel.model_validate(self.values())
        try:
            if self.model and self.model.base_url == model.base_url and self.scope == "project":
                self.overview.config.catalogue.require(
                    self.model.key
                )  # the address may have come with a clone
        except InputError as error:
            self.set_status(f"✗ {on_screen(str(error))}", "$text-error")
            return
        self.set_status(tr("Asking {key}…", key=model.key))
        worked, message = await try_connection(model.definition())
        self.set_status(f"{'✓' if worked else '✗'} {message}", "$text-success" if worked else "$text-error")
