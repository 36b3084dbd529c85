"""Opens the line and runs what it returns. A line that fails comes back with the reason, to be corrected."""

import asyncio
from typing import Any, cast

from flowboard.domain.errors import InputError, nearest
from flowboard.i18n import mark
from flowboard.screens.commands.catalogue import COMMANDS, folded, parse
from flowboard.screens.commands.completion import name_of, named_action
from flowboard.screens.commands.history import read_history, remember
from flowboard.screens.commands.host import Host
from flowboard.screens.commands.line import CommandLine
from flowboard.screens.keys import CommonScreen
from flowboard.views.remedies import on_screen
from flowboard.views.words import safe_text


async def run_command_line(screen: CommonScreen[Any]) -> None:
    """Call it in a worker of the app, since a command may close the screen."""
    try:
        await _ask_and_run(cast(Host, screen.app), screen)
    finally:
        screen.release_keys()


async def _ask_and_run(host: Host, screen: CommonScreen[Any]) -> None:
    history = await asyncio.to_thread(read_history)
    line, problem = "", ""
    while host.screen is screen:
        actions, offered = screen.actions(), list(screen.offered())
        typed = await screen.ask(CommandLine(host.project, actions, offered, history, line, problem))
        if typed is None:
            return
        try:
            await _run(host, screen, typed)
        except (InputError, OSError) as error:
            line, problem = typed, safe_text(on_screen(str(error)))
        else:
            await asyncio.to_thread(remember, typed)
            return
    if problem:
        screen.app.notify(problem, severity="error", timeout=15)


async def _run(host: Host, screen: CommonScreen[Any], line: str) -> None:
    parsed, action = parse(line), named_action(line, screen.actions())
    if parsed:
        command, argument = parsed
        await command.run(host, argument)
    elif action:
        screen.call_later(screen.action_start, action.name)
    else:
        names = [*(command.name for command in COMMANDS), *map(name_of, screen.offered())]
        start = " ".join(folded(line).split()[:2])[:60]
        close = nearest(start, names) or nearest(start.partition(" ")[0], names)
        if close:
            raise InputError(mark("There is no such command here. Did you mean {name}?", name=close))
        raise InputError(mark("There is no such command here. An empty line lists them all."))
