"""Which outside agent a role runs on, if any, and where that was set."""

from typing import NamedTuple

from flowboard.config.agents.settings import NO_AGENT
from flowboard.config.loaded import Config
from flowboard.config.models.precedence import Found, resolve, role_origin
from flowboard.config.paths import SCOPES
from flowboard.config.roles.role_file import RoleFile
from flowboard.domain.graph.spec import SUPERVISOR
from flowboard.domain.snapshot import FrozenRole
from flowboard.i18n import mark


class RunChoice(NamedTuple):
    """--model and --agent."""

    model: str | None = None
    agent: str | None = None


def agent_of(config: Config, file: RoleFile, role: FrozenRole, given: RunChoice) -> Found:
    """`role` has its models already. The value is None if it runs on those."""
    if file.name == SUPERVISOR:
        return _supervisors(config, given)
    own = _own_choice(config, file)
    if own.value:
        return own
    if given.agent:
        return Found(given.agent, "--agent")
    if own.origin or role.preference.model or role.routing:
        return own
    return _supervisors(config, given)._replace(origin=mark("the supervisor's"))


def _supervisors(config: Config, given: RunChoice) -> Found:
    if given.model:
        return Found()
    if given.agent:
        return Found(given.agent, "--agent")
    file = config.roles.get(SUPERVISOR)
    return _own_choice(config, file) if file else Found()


def _own_choice(config: Config, file: RoleFile) -> Found:
    """The project's choice, then the user's, then the role file's. In each an agent comes before a model."""
    resolved = resolve(config, file)
    pinned_in = resolved.scopes["model"] if "model" in resolved.preference.pinned else None
    for scope in SCOPES:
        section = config.settings.files[scope].flowboard
        if section and (name := section.role_agents.get(file.name)):
            return _named(name, f"{scope} settings")
        if pinned_in == scope:
            return Found(None, scope)
    return _named(file.agent, role_origin(file, "agent")) if file.agent else Found()


def _named(name: str, origin: str) -> Found:
    return Found(None if name == NO_AGENT else name, origin)
