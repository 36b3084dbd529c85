"""What a command needs of the app, which screens may not import."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, Protocol, TypeVar

from textual.screen import Screen

from flowboard.store.folder import RunFolder
from flowboard.views.ports import Launcher

_T = TypeVar("_T")


class Host(Protocol):
    project: Path

    @property
    def screen(self) -> Screen[Any]: ...

    @property
    def screen_stack(self) -> Sequence[Screen[Any]]: ...

    def launcher(self) -> Launcher: ...

    def push_screen(self, screen: Screen[Any]) -> Any: ...

    async def push_screen_wait(self, screen: Screen[_T]) -> _T: ...

    def action_change_theme(self) -> None: ...

    async def show_home(self) -> None: ...

    async def show_board(self, folder: RunFolder, just_started: bool = False) -> None: ...


async def back_to(host: Host, screen: Screen[Any]) -> None:
    """Close what is above it."""
    while host.screen is not screen:
        await host.screen.dismiss(None)
