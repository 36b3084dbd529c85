"""Watching the configuration from a screen, without delaying its first paint."""

import asyncio
from collections.abc import AsyncIterator
from importlib import import_module
from pathlib import Path


async def fingerprints(project: Path) -> AsyncIterator[str]:
    """The configuration's fingerprint now, and again after each edit."""
    for module in ("flowboard.config.freeze", "flowboard.config.watch", "watchfiles"):
        await asyncio.to_thread(import_module, module)
    from flowboard.config.freeze import fingerprint
    from flowboard.config.watch import changes

    yield await asyncio.to_thread(fingerprint, project)
    async for _ in changes(project):
        yield await asyncio.to_thread(fingerprint, project)
