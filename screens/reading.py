"""Screens that declare Textual's own bindings. Their footer, help and `:` line are made from those."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, TypeVar

from textual.binding import Binding

from flowboard.i18n import deferred, mark, tr
from flowboard.screens.keys import Action, CommonScreen
from flowboard.screens.widgets.lines import Bar

_R = TypeVar("_R")
SECTION = mark("This screen")


def name_from(label: str) -> str:
    return re.sub(r"\W+", "_", label.lower()).strip("_")


class BoundScreen(CommonScreen[_R]):
    """A binding's description is its label and its name. Its tooltip, if it has one, is its help."""

    def own_actions(self) -> Sequence[Action[Any]]:
        return list(self._bound_actions())

    def _bound_actions(self) -> Iterator[Action[Any]]:
        seen = set()
        for node, binding, enabled, _ in self.active_bindings.values():
            is_listed = binding.show or (node is self and binding.tooltip)
            if is_listed and enabled and binding.action not in seen:
                seen.add(binding.action)
                yield self._action(binding, node)

    def _action(self, binding: Binding, node: Any) -> Action[Any]:
        async def run(screen: object) -> None:
            await node.run_action(binding.action)

        return Action(
            binding.key_display or binding.key,
            SECTION,
            run,
            binding.description if binding.show else "",
            pinned=binding.key == "escape",
            id=name_from(binding.description),
            about=binding.tooltip or deferred(lambda: tr(binding.description).capitalize()),
        )

    def footer(self) -> Bar:
        bar = Bar(self.key_hints, "footer")
        self.bindings_updated_signal.subscribe(self, lambda _: bar.redraw() if bar.is_mounted else None)
        return bar


class ReadingScreen(BoundScreen[None]):
    CSS_PATH = Path(__file__).with_name("quality.tcss")
