"""The MCP servers that roles may name, and how to reach each."""

import asyncio
import os
import shlex
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

from pydantic import AliasChoices, Field, model_validator

from flowboard.config.links import require_trusted_link
from flowboard.config.mcp_variables import expanded, expanded_arguments, without_defaults
from flowboard.config.models.model_file import is_loopback
from flowboard.config.parsing.json_file import ConfigObject, read_json
from flowboard.config.paths import ConfigPaths, Scope, agent_folder
from flowboard.config.providers import value_forms
from flowboard.config.secrets import child_environment, remember
from flowboard.config.trust import Trust, TrustRequest, digest_of
from flowboard.domain.errors import InputError, suggest
from flowboard.domain.snapshot import Snapshot
from flowboard.i18n import mark


class Server(ConfigObject):
    type: str | None = None
    command: str | None = None
    args: list[str] = Field(default_factory=list)
    env: dict[str, str] = Field(default_factory=dict, repr=False)
    cwd: str | None = None
    url: str | None = None
    headers: dict[str, str] = Field(default_factory=dict, repr=False)
    enabled: bool = True
    disabled: bool = False
    timeout: float = Field(default=60, gt=0)

    @model_validator(mode="after")
    def _reachable(self) -> Self:
        if bool(self.command) == bool(self.url):
            raise ValueError("should have either a command or a url")
        return self

    @property
    def identity(self) -> str:
        """The digest that a run freezes. It leaves out keys, so that they can be rotated."""
        return digest_of([self.command, self.args, self.cwd, self.url])

    def request(self, name: str) -> TrustRequest | None:
        """The trust that a project needs in order to define this server."""
        forms = self.env | self.headers
        active = {key: form for key, form in forms.items() if value_forms.is_command(form) or "$" in form}
        if self.url and "${" not in self.url and is_loopback(self.url) and not active:
            return None
        action = (
            mark("run `{command}`", command=shlex.join([self.command, *self.args]))
            if self.command
            else mark("call {url}", url=self.url)
        )
        given = ", ".join(f"{key}={active.get(key, '…')}" for key in forms)
        details = mark(" in {folder}", folder=self.cwd) if self.cwd else ""
        if given:
            details += mark(" with {settings}", settings=given)
        text = mark("{action}{details} as the MCP server '{name}'", action=action, details=details, name=name)
        return TrustRequest(text, self.model_dump())


class ServersFile(ConfigObject):
    servers: dict[str, Server] = Field(
        default_factory=dict, validation_alias=AliasChoices("mcpServers", "mcp-servers")
    )


@dataclass
class Servers:
    usable: dict[str, Server] = field(default_factory=dict)
    refused: dict[str, str] = field(default_factory=dict)  # why, by name
    errors: list[str] = field(default_factory=list)  # any server might be defined in a file that is broken

    def canonical_name(self, name: str) -> str:
        """`mcp__my_docs__find` is a tool of the server `my-docs`."""
        known = [*self.usable, *self.refused]
        if name in known:
            return name
        return next((each for each in known if each.replace("-", "_") == name), name)

    def problem(self, name: str) -> str | None:
        if self.errors:
            return self.errors[0]
        if name in self.refused:
            return self.refused[name]
        if name in self.usable:
            return None
        hint = suggest(name, self.usable) or " Add it to .pi/mcp.json."
        return f"no mcp.json defines the server '{name}'.{hint}"


@dataclass(frozen=True)
class McpLaunch:
    command: str | None
    args: tuple[str, ...]
    env: dict[str, str] = field(repr=False)  # the server's whole environment
    cwd: Path
    url: str | None
    headers: dict[str, str] = field(repr=False)
    timeout: float


def server_files(paths: ConfigPaths) -> dict[Path, Scope]:
    """Lowest precedence first."""
    return {
        Path.home() / ".config/mcp/mcp.json": "global",
        agent_folder() / "mcp.json": "global",
        paths.project / ".mcp.json": "project",
        paths.project / ".pi/mcp.json": "project",
    }


def read_servers(paths: ConfigPaths, trust: Trust) -> Servers:
    found = Servers()
    defined: dict[str, tuple[Server, Scope]] = {}
    for path, scope in server_files(paths).items():
        try:
            require_trusted_link(paths, path, trust)
            file = read_json(path)
            if file.data:
                defined |= {name: (server, scope) for name, server in file.parse(ServersFile).servers.items()}
        except InputError as error:
            found.errors.append(str(error))
    for name, (server, scope) in defined.items():
        request = server.request(name) if scope == "project" else None
        if server.disabled or not server.enabled:
            found.refused[name] = f"the server '{name}' is switched off in its mcp.json."
        elif server.type == "sse":
            found.refused[name] = (
                f"the server '{name}' uses SSE; only stdio and streamable HTTP are supported."
            )
        elif request and not trust.allows(request):
            found.refused[name] = request.refusal
        else:
            found.usable[name] = server
    return found


async def launch_settings(project: Path, snapshot: Snapshot, server: str) -> McpLaunch:
    """Reads the files again, since a run stores nothing that could contain a key."""
    servers = await asyncio.to_thread(lambda: read_servers(ConfigPaths(project), Trust(project)))
    if problem := servers.problem(server):
        raise InputError(problem)
    entry = servers.usable[server]
    if snapshot.mcp.get(server) != entry.identity:
        raise InputError(f"the MCP server '{server}' has changed since this run began. Start a new run.")

    what = f"the MCP server '{server}'"

    async def resolved(forms: dict[str, str]) -> dict[str, str]:
        values = {
            name: await value_forms.resolve(
                without_defaults(form, os.environ), os.environ, f"{name} of {what}"
            )
            for name, form in forms.items()
        }
        remember("", values)
        return values

    own = await resolved(entry.env)
    variables = {**os.environ, **own}
    command = entry.command and expanded(entry.command, variables, what)
    return McpLaunch(
        command=command,
        args=expanded_arguments(command or "", entry.args, variables, what),
        env=child_environment(snapshot) | own,
        cwd=ConfigPaths.named(expanded(entry.cwd or ".", variables, what), project),
        url=entry.url and expanded(entry.url, variables, what),
        headers=await resolved(entry.headers),
        timeout=entry.timeout,
    )
