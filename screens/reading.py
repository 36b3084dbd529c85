"""What the report, quality and claims screens share with the board: its footer and its general keys."""

from typing import ClassVar

from textual.binding import Binding, BindingType
from textual.screen import Screen

from flowboard.screens.keyboard.bursts import BurstRules
from flowboard.screens.keys import hint, shown_bindings, switch_theme
from flowboard.screens.widgets.lines import Bar
from flowboard.views.spans import Line, by_rank


class ReadingScreen(BurstRules, Screen[None]):
    CSS_PATH = "quality.tcss"
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("escape,q", "dismiss", "back"),
        Binding("colon", "app.command_palette", show=False),
        Binding("ctrl+t", "switch_theme", show=False),
    ]

    def footer(self) -> Bar:
        bar = Bar(self._keys, "footer")
        self.bindings_updated_signal.subscribe(self, lambda _: bar.redraw() if bar.is_mounted else None)
        return bar

    def _keys(self, width: int) -> list[Line]:
        hints = {action: hint(key, label, action) for key, label, action in shown_bindings(self)}
        leave = hints.pop("dismiss", [])
        return [by_rank([*enumerate(hints.values()), (-1, leave)], width)]

    def action_switch_theme(self) -> None:
        switch_theme(self)
