"""One table of actions gives a screen its keys, its footer, its help and its command line."""

import time
from collections.abc import Awaitable, Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Generic, TypeVar

from textual.binding import Binding, BindingType
from textual.screen import Screen

from flowboard.domain.errors import InputError
from flowboard.i18n import tr
from flowboard.screens.keyboard.bursts import BurstRules
from flowboard.screens.keyboard.input_method import KEY_NAMES
from flowboard.views.spans import Line, Span, by_rank

_S = TypeVar("_S")
_T = TypeVar("_T")
_R = TypeVar("_R")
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
    id: str = ""  # in place of the function's name
    about: str = ""  # in place of its docstring
    hidden: bool = False  # it only says why its key does nothing, so it is never listed

    @property
    def name(self) -> str:
        return self.id or self.run.__name__

    @property
    def key(self) -> str:
        first = self.keys.partition(" ")[0]
        return _SHOWN.get(first, first)

    @property
    def help(self) -> str:
        return self.about or (self.run.__doc__ or "").partition("\n")[0].rstrip(".")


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


def bindings_of(actions: Sequence[Action[Any]], *, priority: bool = True) -> list[BindingType]:
    return [
        Binding(
            KEY_NAMES.get(key, key), f"start({action.name!r})", action.help, show=False, priority=priority
        )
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


GENERAL: KeySection["CommonScreen[Any]"] = KeySection("General")


@GENERAL.key(":")
def open_palette(screen: "CommonScreen[Any]") -> None:
    """Type a command, or find an action by name."""
    from flowboard.screens.commands.session import run_command_line

    screen.hold_keys()
    screen.app.run_worker(run_command_line(screen))


@GENERAL.key("ctrl+t")
def switch_theme(screen: Screen[Any]) -> None:
    """Switch between the light and the dark theme."""
    screen.app.theme = "flowboard-light" if screen.app.current_theme.dark else "flowboard-dark"


@GENERAL.key("?", "help", pinned=True)
async def show_help(screen: "CommonScreen[Any]") -> None:
    """Show the keys."""
    from flowboard.screens.help import HelpDialog

    await screen.ask(HelpDialog(screen.actions(), legend=screen.SHOWS_NODES))


async def search_screen(screen: "CommonScreen[Any]") -> None:
    """Search; press it again, and Enter, for the next match."""
    from flowboard.screens.finding import search_pane

    await search_pane(screen)


def go_back(screen: Screen[Any]) -> None:
    """Go back."""
    screen.dismiss()


COMMON: list[Action[Any]] = [
    Action("/", GENERAL.title, search_screen, "search", pinned=True),
    *GENERAL,
    Action("escape q", GENERAL.title, go_back, "back", pinned=True),
]


class CommonScreen(BurstRules, Screen[_R]):
    """The base of every full screen. It has `j k / q ? :`, unless it gives one of them its own meaning."""

    DEFAULT_CSS = "CommonScreen .-found { background: $warning 25%; }"
    SHOWS_NODES: ClassVar[bool] = False  # its help then explains their glyphs
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("j", "move_down(1)", show=False),
        Binding("k", "move_down(-1)", show=False),
        *bindings_of(COMMON, priority=False),
    ]
    searched = ""
    _busy_until = 0.0

    def showing_keys(self) -> frozenset[str]:
        # On the first screen `q` ends the app, and the rest of a word would reach the shell.
        is_first = self in self.app.screen_stack[:2]
        return frozenset("?" if is_first else "?q")

    def own_actions(self) -> Sequence[Action[Any]]:
        return ()

    def actions(self) -> list[Action[Any]]:
        own = self.own_actions()
        taken = {key for action in own for key in action.keys.split()}
        return [*own, *(action for action in COMMON if taken.isdisjoint(action.keys.split()))]

    def offered(self) -> Iterator[Action[Any]]:
        listed = (action for action in self.actions() if not action.hidden)
        return (action for action in listed if action.applies is None or action.applies(self))

    @property
    def busy(self) -> bool:
        """An action is running, and may be about to open a dialog."""
        return time.monotonic() < self._busy_until

    def hold_keys(self) -> None:
        self._busy_until = time.monotonic() + _BUSY_SECONDS

    def release_keys(self) -> None:
        self._busy_until = 0.0

    def key_hints(self, width: int) -> list[Line]:
        """The keys that apply now. If they do not all fit, the earlier ones in the table stay."""
        parts = []
        for rank, action in enumerate(self.offered()):
            label = tr(action.label) if isinstance(action.label, str) else action.label(self)
            if label:
                part = hint(action.key, label, f"start({action.name!r})")
                parts.append((-1 if action.pinned else rank, part))
        return [by_rank(parts, width)]

    async def action_move_down(self, by: int) -> None:
        """A list moves its cursor, and any other pane scrolls."""
        pane, way = self.focused, "down" if by > 0 else "up"
        if pane and hasattr(pane, f"action_cursor_{way}"):
            await pane.run_action(f"cursor_{way}")
        elif pane:
            pane.scroll_relative(y=by, animate=False)

    async def ask(self, dialog: Screen[_T]) -> _T | None:
        answer = await self.app.push_screen_wait(dialog)
        self.hold_keys()
        return answer

    def acted(self) -> None:
        """Called when an action has started, and again when it has finished."""

    def action_start(self, name: str) -> None:
        action = next((each for each in (*self.own_actions(), *COMMON) if each.name == name), None)
        pending = action.run(self) if action else None
        self.acted()
        if pending is not None:
            self.hold_keys()
            self.run_worker(self._finish(pending))

    async def _finish(self, pending: Awaitable[None]) -> None:
        try:
            await pending
        except (InputError, OSError) as error:
            self.notify(str(error), severity="error", timeout=15)
        self.release_keys()
        self.acted()


class KeyedScreen(CommonScreen[None]):
    """A screen whose keys are a table of actions."""

    SHOWS_NODES = True
    ACTIONS: ClassVar[Sequence[Action[Any]]] = ()

    def own_actions(self) -> Sequence[Action[Any]]:
        return self.ACTIONS

    def action_start(self, name: str) -> None:
        self.action_do(name)

    def action_do(self, name: str) -> None:
        """A subclass may prepare for every action here."""
        super().action_start(name)

    def footer(self, width: int) -> list[Line]:
        return self.key_hints(width)
