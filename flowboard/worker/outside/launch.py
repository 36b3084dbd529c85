"""How an agent's program is started: with few variables, and in the sandbox."""

import asyncio
import hashlib
import os
import shutil
import sys
import tempfile
from collections.abc import AsyncIterator, Iterator, Mapping, Sequence
from contextlib import ExitStack, asynccontextmanager, contextmanager, suppress
from dataclasses import replace
from pathlib import Path

from flowboard.config.agents.builtin import built_in_agents
from flowboard.config.known_keys import watch_variables
from flowboard.config.paths import agent_folder, entries_of
from flowboard.config.providers.pi_providers import logins_file, providers_file
from flowboard.domain.job import Shell
from flowboard.domain.outside_agent import OutsideAgent
from flowboard.worker.context import Context
from flowboard.worker.outside.pi import variables_for_pi
from flowboard.worker.outside.policy import may_write
from flowboard.worker.shell.confinement import environment_in_copy
from flowboard.worker.shell.processes import Launch, environment
from flowboard.worker.shell.sandbox import build_rules, looks_secret, placeholder_folders, wrapper
from flowboard.worker.shell.sandbox_rules import EMPTIED, SandboxRules

# No program works without these, and none holds a secret.
BASIC_VARIABLES = ("PATH", "HOME", "USER", "LOGNAME", "SHELL", "LANG", "LC_ALL", "LC_CTYPE", "TZ", "TMPDIR")
_PROJECT_VARIABLES = ("FLOWBOARD_PROJECT", "FLOWBOARD_BRANCH")
_MACOS = sys.platform == "darwin"


@contextmanager
def private_folder(context: Context) -> Iterator[Path]:
    """Not under $TMPDIR, because the path of a socket can have only about 100 bytes."""
    node = os.fsencode(context.resources.folder.path / context.job.contract.node)
    prefix = f"flowboard-agent-{hashlib.sha256(node).hexdigest()[:12]}-"
    for left in Path("/tmp").glob(f"{prefix}*"):  # by an engine that was killed
        with suppress(OSError):
            if left.lstat().st_uid == os.getuid():
                shutil.rmtree(left)
    with tempfile.TemporaryDirectory(prefix=prefix, dir="/tmp", ignore_cleanup_errors=True) as folder:
        yield Path(folder).resolve()


@asynccontextmanager
async def agent_launch(
    context: Context, agent: OutsideAgent, folder: Path, tool_command: Sequence[str], *, sandboxed: bool
) -> AsyncIterator[Launch]:
    """`folder` is this attempt's own, and has the socket of flowboard's tools."""
    variables = await _variables(context, agent)
    if agent.tools_via == "pi":
        variables |= variables_for_pi(folder, tool_command, variables)
    workspace = context.workspace.resolve()
    if not sandboxed:
        yield Launch(agent.command, workspace, variables)
        return
    with ExitStack() as cleanup:
        if may_write(context.job.contract):
            cleanup.enter_context(placeholder_folders(context.workspace))
        rules = await asyncio.to_thread(_rules, context, agent, folder, variables)
        temporary = str(folder / "tmp")
        variables = {"XDG_CACHE_HOME": f"{temporary}/cache", **variables, "TMPDIR": temporary}
        yield Launch([*wrapper(rules), *agent.command], workspace, variables)


def contains_processes(*, sandboxed: bool) -> bool:
    return sandboxed and not _MACOS


async def _variables(context: Context, agent: OutsideAgent) -> dict[str, str]:
    resources = context.resources
    without_keys = resources.shared(environment)
    variables = {
        name: without_keys[name] for name in BASIC_VARIABLES + _PROJECT_VARIABLES if name in without_keys
    }
    if context.workspace != resources.project and context.job.contract.writes:
        in_copy = await environment_in_copy(resources, context.workspace, Shell(command=""))
        variables |= {name: value for name, value in in_copy.items() if without_keys.get(name) != value}
    watch_variables(filter(looks_secret, agent.pass_env))  # or the agent could print them into the transcript
    named = {name: os.environ[name] for name in agent.pass_env if name in os.environ}
    return named | variables | agent.set_env


def _rules(context: Context, agent: OutsideAgent, folder: Path, variables: Mapping[str, str]) -> SandboxRules:
    contract = context.job.contract
    settings = [_made(path) for path in _paths(agent.settings_paths)]
    rules = build_rules(context.resources, context.workspace.resolve(), contract.readable)
    rules = replace(rules, hidden=_existing([*rules.hidden, *_other_logins(context, settings)]))
    scratch = folder / "tmp"
    scratch.mkdir(exist_ok=True)
    needed = [
        path
        for path in _programs(agent, variables)
        if _is_emptied(path)
        and not any(map(path.is_relative_to, (*rules.hidden, rules.workspace, *settings)))
    ]
    protected = [(path / name).resolve() for path in settings for name in agent.read_only_names]
    rules = replace(
        rules,
        network=True,
        nests=True,
        sockets=folder,
        workspace_writable=may_write(contract),
        writable=_existing([*settings, scratch]),
        read_only=_existing([*rules.read_only, *needed, folder, *protected]),
    )
    if agent.tools_via == "pi" or any(map(agent_folder().resolve().is_relative_to, rules.writable)):
        return _with_pi_folder(rules)
    return rules


def _other_logins(context: Context, own: Sequence[Path]) -> Iterator[Path]:
    agents = [each.agent for each in built_in_agents().values()]
    agents += (context.resources.snapshot.agents or {}).values()
    for path in _paths([name for agent in agents for name in agent.settings_paths]):
        if not any(path.is_relative_to(each) or each.is_relative_to(path) for each in own):
            yield path


def _with_pi_folder(rules: SandboxRules) -> SandboxRules:
    """Pi's folder is also flowboard's. An agent that could write there could grant itself anything."""
    shared = agent_folder().resolve()
    sessions, login = _made(shared / "sessions"), logins_file().resolve()
    needed = {login, providers_file().resolve(), (shared / "settings.json").resolve()}
    hidden = [path for path in rules.hidden if path not in (*needed, sessions)]
    entries = [path for path in entries_of(shared) if path.resolve() not in (sessions, login, *hidden)]
    if not _MACOS:  # what is not mounted there is absent, and Pi takes that better than a refusal
        hidden = [path for path in hidden if path.parent != shared]
    return replace(
        rules,
        throwaway=(shared,),  # it makes its lock files there
        writable=_existing([*rules.writable, sessions, login]),
        read_only=_existing([*rules.read_only, *entries]),
        hidden=tuple(hidden),
    )


def _programs(agent: OutsideAgent, variables: Mapping[str, str]) -> Iterator[Path]:
    """What the agent and our MCP server need in order to start."""
    named = [*agent.command, *variables.get("PATH", "").split(os.pathsep), sys.executable, sys.base_prefix]
    named += [value for name, value in variables.items() if name != "TMPDIR"]
    for given in filter(os.path.isabs, named):
        for path in (Path(given).parent.resolve() / Path(given).name, Path(given).resolve()):
            installs = [parent.parent for parent in path.parents if parent.name in ("node_modules", "bin")]
            if path.name == "bin":
                installs.append(path.parent)
            yield from filter(_is_emptied, installs)
            yield path.parent if path.is_symlink() else path


def _is_emptied(path: Path) -> bool:
    """Whether it lies where the sandbox shows an empty folder. /run stays closed, because of its sockets."""
    return any(Path(root).resolve() in path.parents for root in EMPTIED if root != "/run")


def _paths(named: Sequence[str]) -> list[Path]:
    return [Path(name).expanduser().resolve() for name in named]


def _made(path: Path) -> Path:
    """Only what exists can be mounted. A name with a suffix is a file, which the agent must do without."""
    if not path.suffix:
        with suppress(OSError):
            path.mkdir(mode=0o700, parents=True, exist_ok=True)
    return path


def _existing(paths: Sequence[Path]) -> tuple[Path, ...]:
    return tuple(dict.fromkeys(filter(os.path.exists, paths)))
