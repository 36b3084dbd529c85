"""The configuration checks of `flowboard doctor`. Each problem comes with its remedy."""

import os
from collections.abc import Iterator
from importlib.util import find_spec
from pathlib import Path
from shutil import which
from typing import Literal, NamedTuple

from flowboard.config.models.overview import Overview, load_overview
from flowboard.config.paths import SCOPES, is_plain_file
from flowboard.config.providers.pi_providers import logins_file
from flowboard.config.research import research_settings
from flowboard.domain.errors import InputError, listed
from flowboard.domain.models.thinking import split_level
from flowboard.domain.validation import did_you_mean


class Diagnostic(NamedTuple):
    status: Literal["ok", "warning", "error"]
    subject: str
    message: str


def check_configuration(project: Path) -> list[Diagnostic]:
    try:
        overview = load_overview(project)
        search = research_settings(project)["search"]
    except InputError as error:
        return [Diagnostic("error", "files", str(error))]
    diagnostics = [
        *_files(overview),
        *_trust(overview),
        *_roles(overview),
        *_keys(overview),
        *_extras(overview),
    ]
    provider, variable = search["provider"], search["key_variable"]
    if variable and not os.environ.get(variable):
        diagnostics.append(Diagnostic("warning", "search", f"{provider} needs `export {variable}=…`."))
    else:
        diagnostics.append(Diagnostic("ok", "search", f"web searches go to {provider}."))
    return diagnostics


def _files(overview: Overview) -> Iterator[Diagnostic]:
    config, paths = overview.config, overview.config.paths
    files = [*map(paths.models_file, SCOPES), *map(paths.settings_file, SCOPES)]
    present = [paths.shown(path) for path in files if is_plain_file(path)]
    yield Diagnostic(
        "ok", "files", f"read {', '.join(present)}." if present else "none yet, and none is needed."
    )
    for scope in SCOPES:
        for name in config.files[scope].roles:
            if name not in config.roles:
                message = f"{paths.shown(paths.models_file(scope))} sets '{name}', but there is no such role."
                hint = did_you_mean(name, config.roles) or " Create or remove it."
                yield Diagnostic("warning", "files", message + hint)


def _trust(overview: Overview) -> Iterator[Diagnostic]:
    for request in overview.config.trust.pending:
        yield Diagnostic("warning", "trust", request.refusal)


def _roles(overview: Overview) -> Iterator[Diagnostic]:
    by_problem: dict[str, list[str]] = {}
    for view in overview.roles.values():
        for problem in view.problems:
            by_problem.setdefault(problem, []).append(view.name)
    for problem, names in by_problem.items():
        yield Diagnostic("error", "roles", f"{listed(names, 3)}: {problem}")
    for view in overview.roles.values():
        yield from (Diagnostic("warning", "roles", f"{view.name}: {note}") for note in view.notes)
    if ready := [view.name for view in overview.roles.values() if not view.problems]:
        yield Diagnostic("ok", "roles", f"{len(ready)} of {len(overview.roles)} are ready.")


def _keys(overview: Overview) -> Iterator[Diagnostic]:
    primaries = [view.model for view in overview.roles.values() if view.model]
    fallbacks = [split_level(name)[0] for view in overview.roles.values() for name in view.fallbacks]
    for key in dict.fromkeys([*primaries, *fallbacks]):
        model = overview.snapshot.models.get(key)
        if not model:
            continue
        if reason := overview.missing_key(model):
            yield Diagnostic("error" if key in primaries else "warning", "keys", reason)
        elif model.auth.type == "none":
            yield Diagnostic("ok", "keys", f"{key} needs no key.")
        else:
            yield Diagnostic("ok", "keys", f"{key} has a key.")
    path = logins_file()
    if is_plain_file(path) and path.stat().st_mode & 0o077:
        yield Diagnostic("warning", "keys", f"other users can read your keys. Run `chmod 600 {path}`.")


def _extras(overview: Overview) -> Iterator[Diagnostic]:
    config = overview.config
    for name, reason in config.skills.refused.items():
        yield Diagnostic("warning", "skills", f"{name}: {reason}")
    yield from (Diagnostic("warning", "mcp", error) for error in config.servers.errors)
    tools = (tool for view in overview.roles.values() for tool in view.role.tools if tool.startswith("mcp:"))
    used = {tool.removeprefix("mcp:").partition("/")[0] for tool in tools}
    if used and not find_spec("mcp"):
        yield Diagnostic(
            "error", "mcp", "a role has MCP tools. Install flowboard again with its `mcp` extra."
        )
    for name, server in config.servers.usable.items():
        if name in used and server.command and not server.cwd and not which(server.command):
            yield Diagnostic("error", "mcp", f"the server '{name}' runs {server.command}. Install that.")
