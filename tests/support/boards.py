"""Driving the app as a person would: by keys, and by what the screen shows."""

import asyncio
import os
from contextlib import asynccontextmanager
from pathlib import Path

from rich.cells import cell_len
from textual import events
from textual._context import visible_screen_stack
from textual.keys import _character_to_key

from flowboard.app import FlowboardApp
from flowboard.engine.starting.fork import prepare_fork
from flowboard.engine.starting.launch import create, prepare
from flowboard.engine.starting.launcher import BackgroundLauncher
from flowboard.screens.widgets.lines import CANNOT_DRAW
from tests.support.runs import hosting

PATIENCE = 60
SNAPSHOTS = Path(__file__).parents[1] / "ui" / "snapshots"


class Seat:
    def __init__(self, app, pilot):
        self.app, self.pilot = app, pilot

    @property
    def screen(self):
        return self.app.screen

    @property
    def lines(self):
        visible_screen_stack.set(self.app._background_screens)  # what shows round a dialog
        return [strip.text.rstrip() for strip in self.screen._compositor.render_strips()]

    @property
    def text(self):
        return "\n".join(self.lines)

    def line(self, part):
        return next(line for line in self.lines if part in line)

    async def press(self, *keys):
        """All at once. Pilot's own `press` sleeps after each key."""
        for key in keys:
            name = _character_to_key(key) if len(key) == 1 else key
            self.app.post_message(events.Key(name, key if len(key) == 1 else {"space": " "}.get(key)))
        await self._delivered()

    async def type(self, text):
        self.app.post_message(events.Paste(text))
        await self._delivered()

    async def _delivered(self):
        await asyncio.sleep(0)
        app = self.app
        await self.until(
            lambda: app.return_code is not None or (app.typeahead.idle and not app.message_queue_size)
        )

    async def click(self, part, times=1):
        await self.pilot.pause()  # a dialog that has just opened may still move
        y = self.lines.index(self.line(part))
        await self.pilot.click(offset=(cell_len(self.lines[y].partition(part)[0]), y), times=times)

    async def until(self, condition, wanted="a condition"):
        try:
            async with asyncio.timeout(PATIENCE):
                while not condition():
                    await asyncio.sleep(0.025)
        except TimeoutError:
            raise AssertionError(f"waited in vain for {wanted}:\n{self.text}") from None

    async def shows(self, *parts, without=()):
        def holds():
            text = self.text
            assert CANNOT_DRAW not in text or CANNOT_DRAW in parts, text
            return all(part in text for part in parts) and not any(part in text for part in without)

        await self.until(holds, f"{parts} without {without}")

    async def told(self, part):
        def toasts():
            return [toast.message for toast in self.app._notifications]

        await self.until(lambda: any(part in message for message in toasts()), f"a toast with {part!r}")

    async def matches(self, name):
        """Compare the screen with its snapshot. UPDATE_SNAPSHOTS=1 writes the snapshot instead."""
        path = SNAPSHOTS / f"{name}.txt"
        if os.environ.get("UPDATE_SNAPSHOTS"):
            await asyncio.sleep(1.5)  # there is nothing yet to tell a settled screen by
            path.write_text(self.text + "\n", encoding="utf-8")
        wanted = path.read_text(encoding="utf-8")
        await self.until(
            lambda: self.text + "\n" == wanted, f"{path.name} (UPDATE_SNAPSHOTS=1 renews it)\n{wanted}"
        )


@asynccontextmanager
async def seated(project, first, size=(120, 36), bursts=False, **options):
    """Unless `bursts` is set, keys that are pressed together count as pressed one by one."""
    app = FlowboardApp(project, first)
    if not bursts:
        app.typeahead.bursts.gap = app.typeahead.bursts.pause = 0
    async with app.run_test(size=size, **options) as pilot:
        yield Seat(app, pilot)


def at_home(project, **options):
    return seated(project, FlowboardApp.show_home, **options)


def at_board(project, folder, **options):
    return seated(project, lambda app: app.show_board(folder), **options)


def host_runs(seat, project, stack):
    """Make the app start its runs in this process. Gives the list that they are added to."""
    runs = []

    class Launcher(BackgroundLauncher):
        async def start(self, request):
            return await self._host(prepare(project, request))

        async def fork(self, folder, at, redo):
            return await self._host(prepare_fork(project, folder, at, redo))

        async def _host(self, prepared):
            runs.append(await stack.enter_async_context(hosting(project, *create(prepared))))
            return runs[-1].folder

    seat.app.launcher = seat.screen.launcher = lambda: Launcher(project)
    return runs


def at_replay(project, folder, **options):
    return seated(project, lambda app: app.show_replay(folder), **options)


async def comment(seat, text, *moves):
    await seat.press(*moves, "c")
    await seat.shows("Comment on")
    await seat.type(text)
    await seat.press("enter")
    await seat.shows(f"┃ {text}")
