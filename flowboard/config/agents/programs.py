"""Finding an agent's program, and its version."""

import json
import os
import re
import shutil
import signal
import subprocess
import tempfile
from contextlib import suppress
from pathlib import Path

from flowboard.config.paths import is_plain_file
from flowboard.domain.outside_agent import OutsideAgent

VERSION_SECONDS = 10.0
# Their own version says nothing about the agent that they start.
_LAUNCHERS = frozenset({"node", "npm", "npx", "pnpm", "pnpx", "yarn", "bun", "bunx", "deno", "tsx"})
_VERSION = re.compile(r"\d+(\.\d+)+[-+\w.]{0,40}")
_PACKAGE_DEPTH = 4  # how far below its package's folder a program may be


def find_program(name: str, project: Path) -> Path | None:
    """A name with a slash is a path, and a relative one starts at the project."""
    if "/" in name:
        name = str(project / os.path.expanduser(name))  # noqa: PTH111
    found = shutil.which(name)
    return Path(found).absolute() if found else None


def located(agent: OutsideAgent, program: Path) -> OutsideAgent:
    command = (str(program), *agent.command[1:])
    update = {"command": command, "version": _package_version(program), "stamp": _stamp(program)}
    return agent.model_copy(update=update)


def as_installed(agent: OutsideAgent) -> OutsideAgent:
    """An agent may be upgraded while a run goes, and a contract must not name the version that is gone."""
    program = Path(agent.command[0])
    now = located(agent, program)
    if now.version is None and now.stamp == agent.stamp:
        return agent
    return now


def with_version(agent: OutsideAgent, project: Path) -> OutsideAgent:
    """Ask the program itself, if no package states its version and its entry says how."""
    if agent.version or not agent.version_command:
        return agent
    program = find_program(agent.version_command[0], project)
    if program is None:
        return agent
    found = _VERSION.search(_output_of([str(program), *agent.version_command[1:]]))
    return agent.model_copy(update={"version": found[0] if found else None})


def _output_of(command: list[str]) -> str:
    """Empty if it fails or hangs. It gets no key, and no project whose settings it could act on."""
    variables = {name: os.environ[name] for name in ("PATH", "HOME") if name in os.environ}
    with tempfile.TemporaryFile() as output, suppress(OSError, subprocess.TimeoutExpired):
        process = subprocess.Popen(
            command,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=subprocess.DEVNULL,
            env=variables,
            cwd="/",
            start_new_session=True,
        )
        try:
            succeeded = process.wait(VERSION_SECONDS) == 0
        finally:
            with suppress(OSError):
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()
        if succeeded:
            output.seek(0)
            return output.read(1000).decode("utf-8", "replace")
    return ""


def _stamp(program: Path) -> str | None:
    try:
        status = program.stat()
    except OSError:
        return None
    return f"{status.st_size}:{status.st_mtime_ns}"


def _package_version(program: Path) -> str | None:
    """That of the npm package whose `bin` is this program."""
    if program.name in _LAUNCHERS:
        return None
    real = Path(os.path.realpath(program))
    for folder in list(real.parents)[:_PACKAGE_DEPTH]:
        manifest = folder / "package.json"
        if not is_plain_file(manifest):
            continue
        with suppress(OSError, ValueError, KeyError, TypeError, RecursionError):
            package = json.loads(manifest.read_bytes())
            programs = package["bin"].values() if isinstance(package["bin"], dict) else [package["bin"]]
            if any(folder / each == real for each in programs) and _VERSION.fullmatch(package["version"]):
                return str(package["version"])
    return None
