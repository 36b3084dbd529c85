"""The configuration checks of `flowboard doctor`. Each problem comes with its remedy."""

import os
from collections.abc import Iterator
from pathlib import Path
from shutil import which
from typing import Literal, NamedTuple

from flowboard.config import inventory
from flowboard.config.models.overview import Overview, RoleView, load_overview
from flowboard.config.paths import is_plain_file
from flowboard.config.providers.pi_providers import logins_file
from flowboard.config.research import research_settings
from flowboard.domain.errors import InputError
from flowboard.domain.models.thinking import split_level
from flowboard.domain.rules.role_notes import grouped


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
    config, shown = overview.config, overview.config.paths.shown
    groups = inventory.files_read(config)
    for group in groups:
        yield Diagnostic("ok", "files", f"read {', '.join(map(shown, group))}.")
    if not groups:
        yield Diagnostic("ok", "files", "none yet, and none is needed.")
    yield from (Diagnostic("warning", "files", note) for note in overview.snapshot.notes)
    for path, keys in inventory.ignored_in_settings(config).items():
        yield Diagnostic("warning", "ignored", f"in {shown(path)}: {', '.join(keys)}.")
    for key, places in inventory.ignored_in_roles(config).items():
        yield Diagnostic("warning", "ignored", f"`{key}` in {', '.join(places)}.")


def _trust(overview: Overview) -> Iterator[Diagnostic]:
    overview.config.agents.ask_for_project_files()
    for request in overview.config.trust.pending:
        yield Diagnostic("warning", "trust", request.refusal)


def _own_roles(overview: Overview) -> list[RoleView]:
    """What is wrong with another program's role is only a warning."""
    return [view for view in overview.roles.values() if not view.file.source]


def _roles(overview: Overview) -> Iterator[Diagnostic]:
    own = _own_roles(overview)
    errors = [(view.name, problem) for view in own for problem in view.problems]
    yield from (Diagnostic("error", "roles", line) for line in grouped(errors))
    imported = [view for view in overview.roles.values() if view.file.source]
    warnings = [(view.name, f"cannot start: {problem}") for view in imported for problem in view.problems]
    warnings += [(view.name, note) for view in overview.roles.values() for note in view.notes]
    yield from (Diagnostic("warning", "roles", line) for line in grouped(warnings))
    if ready := [view.name for view in overview.roles.values() if not view.problems]:
        yield Diagnostic("ok", "roles", f"{len(ready)} of {len(overview.roles)} are ready.")


def _keys(overview: Overview) -> Iterator[Diagnostic]:
    primaries = [view.model for view in _own_roles(overview) if view.model]
    named = (name for view in overview.roles.values() for name in (view.model, *view.fallbacks) if name)
    for key in dict.fromkeys([*primaries, *(split_level(name)[0] for name in named)]):
        model = overview.snapshot.models.get(key)
        if not model:
            continue
        if reason := overview.missing_key(model):
            yield Diagnostic("error" if key in primaries else "warning", "keys", reason)
        else:
            yield Diagnostic("ok", "keys", overview.config.catalogue.keys.describe(model))
    path = logins_file()
    if is_plain_file(path) and path.stat().st_mode & 0o077:
        yield Diagnostic("warning", "keys", f"other users can read your keys. Run `chmod 600 {path}`.")


def _is_missing(command: str) -> bool:
    return "${" not in command and not which(command)


def _extras(overview: Overview) -> Iterator[Diagnostic]:
    config = overview.config
    for name, reason in config.skills.refused.items():
        yield Diagnostic("warning", "skills", f"{name}: {reason}")
    yield from (Diagnostic("warning", "mcp", error) for error in config.servers.errors)
    tools = (tool for view in _own_roles(overview) for tool in view.role.tools if tool.startswith("mcp:"))
    used = {tool.removeprefix("mcp:").partition("/")[0] for tool in tools}
    for name, server in config.servers.usable.items():
        if name in used and server.command and not server.cwd and _is_missing(server.command):
            yield Diagnostic("error", "mcp", f"the server '{name}' runs {server.command}. Install that.")
