"""Handing the terminal to the person's own editor."""

import asyncio
import os
import shlex
import subprocess
import tempfile
from pathlib import Path
from typing import Any

from textual.app import App, SuspendNotSupported

from flowboard.config.parsing.front_matter import MAX_BYTES
from flowboard.config.parsing.yaml_text import read_text, unix_lines
from flowboard.config.secrets import child_environment
from flowboard.domain.errors import InputError
from flowboard.domain.snapshot import Snapshot
from flowboard.i18n import tr


async def edit_file(app: App[Any], path: Path) -> bool:
    """Returns whether the editor succeeded. Nothing is drawn meanwhile, so this blocks the event loop."""
    editor = os.environ.get("VISUAL") or os.environ.get("EDITOR") or "vi"
    try:
        with app.suspend():
            code = _run(editor, path)
    except SuspendNotSupported:
        raise InputError(tr("no editor can be opened from here. The file is {path}.", path=path)) from None
    if code in (126, 127):
        raise InputError(
            tr("the editor '{editor}' could not be started. Set EDITOR to one that you have.", editor=editor)
        )
    return code == 0


def _run(editor: str, path: Path) -> int:
    # Through the shell, as git does it, since EDITOR may carry options.
    command = f"{editor} {shlex.quote(str(path))}"
    return subprocess.run(command, shell=True, env=child_environment(Snapshot())).returncode


async def edit_text(app: App[Any], text: str) -> str:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "prompt.md"
        await asyncio.to_thread(path.write_text, text, "utf-8")
        if not await edit_file(app, path):
            return text
        return unix_lines(await asyncio.to_thread(read_text, path, MAX_BYTES))
