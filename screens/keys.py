"""One table of actions gives a screen its keys, its footer, its help and its command palette."""

import time
from collections.abc import Awaitable, Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Generic, TypeVar

from textual.binding import Binding, BindingType
from textual.screen import Screen

from flowboard.domain.errors import InputError
from flowboard.screens.keyboard.bursts import BurstRules
from flowboard.screens.keyboard.input_method import KEY_NAMES
from flowboard.views.spans import Line, Span, by_rank

_S = TypeVar("_S")
_T = TypeVar("_T")
_F = TypeVar("_F", bound=Callable[[Any], Awaitable[None] | None])
_BUSY_SECONDS = 1.5  # a slower action, such as a command to an engine that hangs, delays no key press
_SHOWN = {"escape": "esc", "left": "←", "right": "→", "shift+left": "⇧←", "shift+right": "⇧→"}


@dataclass(frozen=True)
class Action(Generic[_S]):
    keys: str  # separated by spaces; the first is the one shown
    section: str
    run: Callable[[_S], Awaitable[None] | None]  # the first line of its docstring is its help
    label: str | Callable[[_S], str] = ""  # in the footer, while it is not empty
    applies: Callable[[_S], object] | None = None  # its key works regardless, and then says why not
    pinned: bool = False  # the last to leave a footer that is too narrow

    @property
    def name(self) -> str:
        return self.run.__name__

    @property
    def key(self) -> str:
        first = self.keys.split()[0]
        return _SHOWN.get(first, first)

    @property
    def help(self) -> str:
        return (self.run.__doc__ or "").partition("\n")[0].rstrip(".")


class KeySection(list[Action[_S]]):
    """The actions under one heading of the help."""

    def __init__(self, title: str) -> None:
        super().__init__()
        self.title = title

    def key(
        self,
        keys: str,
        label: str | Callable[[_S], str] = "",
        applies: Callable[[_S], object] | None = None,
        *,
        pinned: bool = False,
    ) -> Callable[[_F], _F]:
        def add(run: _F) -> _F:
            self.append(Action(keys, self.title, run, label, applies, pinned))
            return run

        return add


def bindings_of(actions: Sequence[Action[Any]]) -> list[BindingType]:
    return [
        Binding(KEY_NAMES.get(key, key), f"do({action.name!r})", action.help, show=False, priority=True)
        for action in actions
        for key in action.keys.split()
    ]


def hint(key: str, label: str, link: str) -> Line:
    return [Span(key, "strong accent", link), Span(f" {label}", "", link)]


def shown_bindings(screen: Screen[Any]) -> Iterator[tuple[str, str, str]]:
    """The key, label and action of what applies now, on a screen that has Textual's own bindings."""
    seen = set()
    for _, binding, enabled, _ in screen.active_bindings.values():
        if binding.show and enabled and binding.action not in seen:
            seen.add(binding.action)
            yield screen.app.get_key_display(binding), binding.description, binding.action


class KeyedScreen(BurstRules, Screen[None]):
    ACTIONS: ClassVar[Sequence[Action[Any]]] = ()
    _busy_until = 0.0

    @property
    def busy(self) -> bool:
        """An action is running, and may be about to open a dialog."""
        return time.monotonic() < self._busy_until

    def offered(self) -> Iterator[Action[Any]]:
        return (action for action in self.ACTIONS if action.applies is None or action.applies(self))

    def footer(self, width: int) -> list[Line]:
        """The keys that apply now. If they do not all fit, the earlier ones in the table stay."""
        parts = []
        for rank, action in enumerate(self.offered()):
            label = action.label if isinstance(action.label, str) else action.label(self)
            if label:
                part = hint(action.key, label, f"do({action.name!r})")
                parts.append((-1 if action.pinned else rank, part))
        return [by_rank(parts, width)]

    async def ask(self, dialog: Screen[_T]) -> _T | None:
        answer = await self.app.push_screen_wait(dialog)
        self._busy_until = time.monotonic() + _BUSY_SECONDS
        return answer

    def acted(self) -> None:
        """Called when an action has started, and again when it has finished."""

    def action_do(self, name: str) -> None:
        pending = next(action for action in self.ACTIONS if action.name == name).run(self)
        self.acted()
        if pending is not None:
            self._busy_until = time.monotonic() + _BUSY_SECONDS
            self.run_worker(self._finish(pending))

    async def _finish(self, pending: Awaitable[None]) -> None:
        try:
            await pending
        except (InputError, OSError) as error:
            self.notify(str(error), severity="error", timeout=15)
        self._busy_until = 0.0
        self.acted()


GENERAL: KeySection[KeyedScreen] = KeySection("General")


@GENERAL.key(":")
def open_palette(screen: KeyedScreen) -> None:
    """Find a command by name."""
    screen.app.action_command_palette()


@GENERAL.key("ctrl+t")
def switch_theme(screen: Screen[None]) -> None:
    """Switch between the light and the dark theme."""
    screen.app.theme = "flowboard-light" if screen.app.current_theme.dark else "flowboard-dark"


@GENERAL.key("?", "help", pinned=True)
async def show_help(screen: KeyedScreen) -> None:
    """Show the keys."""
    from flowboard.screens.help import HelpDialog

    await screen.ask(HelpDialog(screen.ACTIONS))
