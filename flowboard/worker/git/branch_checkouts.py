"""Checkouts of the run's branch, for the nodes and checks that make no change."""

import asyncio
from collections import Counter, defaultdict
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from pathlib import Path

from flowboard.worker.context import RunResources
from flowboard.worker.git.copies import Copies
from flowboard.worker.git.worktrees import Worktrees


@dataclass
class CommandCheckout:
    path: Path
    changed: list[str] = field(default_factory=list)  # set on leaving: the files that differ from the tip


class BranchCheckouts:
    """Get it with `resources.shared`. Each checkout has the tip as it was when it was asked for."""

    def __init__(self, resources: RunResources) -> None:
        self._worktrees, self._copies = resources.shared(Worktrees), resources.shared(Copies)
        self._lock = asyncio.Lock()
        self._shared: dict[str, str] = {}  # the readers' checkout of each tip
        self._readers: Counter[str] = Counter()
        self._commands = 0  # how many are running
        self._idle: defaultdict[tuple[str, str | None], list[str]] = defaultdict(list)  # by tip and setup

    @asynccontextmanager
    async def for_reading(self) -> AsyncIterator[Path]:
        async with self._lock:
            tip = await self._copies.start()
            await self._remove_outdated(tip)
            if tip not in self._shared:
                name = self._worktrees.temporary_name()
                await self._copies.make(name, tip, None)
                self._shared[tip] = name
            self._readers[tip] += 1
        try:
            yield self._worktrees.path(self._shared[tip])
        finally:
            self._readers[tip] -= 1

    @asynccontextmanager
    async def for_command(self, setup: str | None) -> AsyncIterator[CommandCheckout]:
        """A command has its checkout to itself. One that it leaves unchanged serves the next command."""
        async with self._lock:
            tip = await self._copies.start()
            await self._remove_outdated(tip)
        idle = self._idle[tip, setup]
        name = idle.pop() if idle else self._worktrees.temporary_name()
        is_reusable = False
        self._commands += 1
        try:
            if not self._worktrees.exists(name):
                await self._copies.make(name, tip, setup)
                if setup:
                    await self._worktrees.git(name)("reset", "--quiet", tip)  # HEAD is what a command pushes
            checkout = CommandCheckout(self._worktrees.path(name))
            yield checkout
            checkout.changed = await self._copies.changed_since(name, await self._worktrees.base(name))
            is_reusable = not checkout.changed
        finally:
            self._commands -= 1
            if is_reusable:
                self._idle[tip, setup].append(name)
            else:
                await self._worktrees.discard(name)
            while not self._commands and len(self._idle[tip, setup]) > 1:
                await self._worktrees.discard(self._idle[tip, setup].pop())

    async def _remove_outdated(self, tip: str) -> None:
        names = [self._shared.pop(old) for old in list(self._shared) if old != tip and not self._readers[old]]
        for key in [key for key in self._idle if key[0] != tip]:
            names += self._idle.pop(key)
        for name in names:
            await self._worktrees.discard(name)
