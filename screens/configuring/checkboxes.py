"""Checkboxes that show their state with a glyph. Textual's own differ only in colour."""

from collections.abc import Collection, Sequence
from typing import ClassVar

from textual import on
from textual.binding import Binding, BindingType
from textual.content import Content
from textual.widgets import Checkbox, OptionList

from flowboard.screens.widgets.literal import literal


def _box(checked: bool) -> Content:
    return Content.styled("[✓]", "$text-success") if checked else Content.styled("[ ]", "dim")


class GlyphCheckbox(Checkbox):
    def render(self) -> Content:
        style = self.get_visual_style("toggle--label")
        return Content.assemble(_box(self.value), self.label.pad(1, 1).stylize_before(style))


class Checklist(OptionList):
    BINDINGS: ClassVar[list[BindingType]] = [Binding("space", "select", show=False)]

    def __init__(self, names: Sequence[str], checked: Collection[str], id: str) -> None:
        self._checked = {name: name in checked for name in names}
        super().__init__(*map(self._line, names), id=id)

    @property
    def checked(self) -> list[str]:
        return [name for name, checked in self._checked.items() if checked]

    def _line(self, name: str) -> Content:
        return Content.assemble(_box(self._checked[name]), " ", literal(name))

    @on(OptionList.OptionSelected)
    def _toggle(self, event: OptionList.OptionSelected) -> None:
        name = list(self._checked)[event.option_index]
        self._checked[name] = not self._checked[name]
        self.replace_option_prompt_at_index(event.option_index, self._line(name))
