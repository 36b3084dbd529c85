"""Pi's forms for a key or a header: `!command`, text with `$VARIABLES` in it, or the value itself."""

import asyncio
import contextlib
import os
import re
import signal
from collections.abc import Mapping
from pathlib import Path

from flowboard.domain.errors import InputError

COMMAND_SECONDS = 10
_VARIABLE = re.compile(r"\$(?:([$!])|\{(\w+)\}|([A-Za-z_]\w*))", re.ASCII)


def is_command(form: str) -> bool:
    return form.startswith("!")


def variables_in(form: str) -> list[str]:
    found = () if is_command(form) else _VARIABLE.findall(form)
    return [braced or bare for escape, braced, bare in found if not escape]


def unset_in(form: str, environment: Mapping[str, str]) -> list[str]:
    return [name for name in variables_in(form) if not environment.get(name)]


def expand(form: str, environment: Mapping[str, str]) -> str:
    return _VARIABLE.sub(lambda match: match[1] or environment.get(match[2] or match[3], ""), form)


async def resolve(form: str, environment: Mapping[str, str], what: str, cwd: Path | None = None) -> str:
    """`what` names the value in an error, which never shows the form or the command's output."""
    if is_command(form):
        return await _output(form[1:], what, cwd)
    if unset := unset_in(form, environment):
        raise InputError(f"{what} needs ${unset[0]}, which is not set. Run `export {unset[0]}=…`.")
    return expand(form, environment)


async def _output(command: str, what: str, cwd: Path | None) -> str:
    # Not in the project unless asked: `python -m keyring` there would run a cloned `keyring.py`.
    process = await asyncio.create_subprocess_shell(
        command,
        cwd=cwd or Path.home(),
        stdin=asyncio.subprocess.DEVNULL,
        stdout=asyncio.subprocess.PIPE,
        stderr=asyncio.subprocess.DEVNULL,
        start_new_session=True,
    )
    try:
        output, _ = await asyncio.wait_for(process.communicate(), COMMAND_SECONDS)
    except (TimeoutError, asyncio.CancelledError) as error:
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.killpg(process.pid, signal.SIGKILL)
        await process.wait()
        if isinstance(error, asyncio.CancelledError):
            raise
        raise InputError(f"the command for {what} took more than {COMMAND_SECONDS} s.") from None
    value = output.decode(errors="replace").strip()
    if process.returncode or not value:
        outcome = f"ended with code {process.returncode}" if process.returncode else "printed nothing"
        raise InputError(f"the command for {what} {outcome}. Run it in a shell to see why.")
    return value
