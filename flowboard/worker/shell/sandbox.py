"""Run a model's command so that it can change only its workspace, and sees no secrets and no network."""

import asyncio
import os
import shutil
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import AsyncIterator, Iterator, Mapping, Sequence
from contextlib import asynccontextmanager, contextmanager, suppress
from dataclasses import replace
from functools import cache
from pathlib import Path

from flowboard.domain.job import Shell
from flowboard.locations import STATE_FOLDER, copies_folder, socket_folder
from flowboard.worker.context import RunResources
from flowboard.worker.dependencies.provider import Dependencies
from flowboard.worker.git.client import find_repository
from flowboard.worker.protected import READ_ONLY_FOLDERS, credentials, folded, why_unreadable
from flowboard.worker.shell.processes import Launch, environment, shell
from flowboard.worker.shell.sandbox_rules import SandboxRules, bubblewrap, seatbelt

_MACOS = sys.platform == "darwin"
_PACKAGES = frozenset({"node_modules", "site-packages", "__pycache__"})  # large, and not the user's own
_SECRET_WORDS = frozenset({"KEY", "APIKEY", "TOKEN", "SECRET", "PASSWORD", "PASSWD", "CREDENTIALS"})
_SOCKET_VARIABLES = frozenset({"SSH_AUTH_SOCK", "GPG_AGENT_INFO", "DBUS_SESSION_BUS_ADDRESS", "TMUX"})
_placeholders: Counter[Path] = Counter()


@cache
def sandbox_problem() -> str | None:
    """Why commands cannot be sandboxed here, and how to fix it. Blocking: it runs a trial command."""
    program = "sandbox-exec" if _MACOS else "bwrap"
    if shutil.which(program) is None:
        if _MACOS:
            return "sandbox-exec is not on PATH. It comes with macOS: add /usr/bin to PATH."
        return "bubblewrap is not installed. Install it, for example with `sudo apt install bubblewrap`."
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder).resolve()
        argv = [*wrapper(SandboxRules(workspace=path, scratch=path)), "/bin/sh", "-c", ":"]
        only_path = {"PATH": os.environ.get("PATH", os.defpath)}
        trial = subprocess.run(argv, stdin=subprocess.DEVNULL, capture_output=True, env=only_path)
    if trial.returncode == 0:
        return None
    if _MACOS:
        advice = "Start flowboard outside any other sandbox."
    else:
        advice = (
            "It needs user namespaces: allow them for bwrap (an AppArmor profile on Ubuntu, "
            "or the seccomp settings of a container)."
        )
    return f"{program} cannot start ({trial.stderr.decode(errors='replace').strip()}). {advice}"


def unsandboxed(
    resources: RunResources, command: Shell, workspace: Path, inherited: Mapping[str, str] | None = None
) -> Launch:
    """A model's command where there is no sandbox. It still gets no variable that looks like a secret."""
    if inherited is None:
        inherited = resources.shared(environment)
    kept = {name: value for name, value in inherited.items() if not looks_secret(name)}
    return Launch(command.command, workspace, kept | command.variables)


@asynccontextmanager
async def sandboxed(
    resources: RunResources,
    command: Shell,
    workspace: Path,
    *,
    readable: Sequence[str],
    network: bool,
    inherited: Mapping[str, str] | None = None,
) -> AsyncIterator[Launch]:
    plain = unsandboxed(resources, command, workspace, inherited)
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch, placeholder_folders(workspace):
        rules = await asyncio.to_thread(build_rules, resources, workspace.resolve(), readable)
        rules = replace(rules, network=network, scratch=Path(scratch).resolve())
        temporary = str(rules.scratch) if _MACOS else "/tmp"
        variables = {**plain.environment, "TMPDIR": temporary, "XDG_CACHE_HOME": f"{temporary}/cache"}
        yield Launch([*wrapper(rules), *shell(), command.command], workspace, variables)


def wrapper(rules: SandboxRules) -> list[str]:
    return seatbelt(rules) if _MACOS else bubblewrap(rules)


def looks_secret(name: str) -> bool:
    if name.startswith("GIT_CONFIG_KEY_"):
        return False
    return name in _SOCKET_VARIABLES or not _SECRET_WORDS.isdisjoint(name.upper().split("_"))


@contextmanager
def placeholder_folders(workspace: Path) -> Iterator[None]:
    """Only what exists can be mounted read-only, so create empty folders while any command runs."""
    paths = [workspace / name for name in READ_ONLY_FOLDERS]
    needed = [path for path in paths if path in _placeholders or not os.path.lexists(path)]
    _placeholders.update(needed)
    try:
        for path in needed:
            path.mkdir(exist_ok=True)
        yield
    finally:
        for path in needed:
            _placeholders[path] -= 1
            if not _placeholders[path]:
                del _placeholders[path]
                with suppress(OSError):
                    path.rmdir()


def build_rules(resources: RunResources, workspace: Path, readable: Sequence[str]) -> SandboxRules:
    roots = {workspace, resources.project.resolve(), *(Path(each).resolve() for each in readable)}
    visible = {resources.folder.artifacts.resolve()}
    if active := os.getenv("VIRTUAL_ENV"):  # it may lie in /tmp, which the sandbox empties
        visible.add(Path(active).resolve())
    if repository := resources.shared(find_repository):
        roots |= {repository.root, repository.git(workspace).root}
        visible.add(repository.store)
        visible.update(resources.shared(Dependencies).needed_by(workspace))
    found = {entry for root in roots for entry in _protected_below(root)}
    hidden = {path for path, secret in found if secret} | _always_hidden(resources)
    # Inside the workspace they must be mounted again, read-only. One may be a link to something hidden.
    settings = {path for path, secret in found if not secret and path.is_relative_to(workspace)}
    denied = [path for path in hidden if path.is_relative_to(workspace)]
    visible |= roots | {path for path in settings if not any(map(path.is_relative_to, denied))}
    return SandboxRules(
        workspace, tuple(filter(os.path.exists, visible)), tuple(filter(os.path.exists, hidden))
    )


def _always_hidden(resources: RunResources) -> set[Path]:
    paths = (
        resources.project / STATE_FOLDER,
        copies_folder(),
        socket_folder(),
        os.getenv("SSH_AUTH_SOCK"),
    )
    return {*credentials(), *(Path(path).resolve() for path in paths if path)}


def _protected_below(root: Path) -> Iterator[tuple[Path, bool]]:
    """Yields (path, is_secret) for each secret, and for each read-only folder, such as .git."""
    copies = str(copies_folder())
    for folder, folders, files in os.walk(root):
        parent = folder[len(str(root)) :].split("/")[-2:]
        for name, is_folder in [*((name, True) for name in folders), *((name, False) for name in files)]:
            settings = folded(name) in READ_ONLY_FOLDERS
            denied = why_unreadable([*parent, name], folder=is_folder) is not None
            if settings or denied:
                yield Path(os.path.realpath(f"{folder}/{name}")), not settings
            if is_folder and (denied or name in _PACKAGES or f"{folder}/{name}" == copies):
                folders.remove(name)
