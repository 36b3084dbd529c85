"""Pi's settings.json: default models, and the limits on which models a role may use."""

from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal

from pydantic import BeforeValidator, Field

from flowboard.config.agents.settings import AgentEntry, ChosenName, EntryName
from flowboard.config.links import require_trusted_link
from flowboard.config.models.model_file import matching
from flowboard.config.parsing.json_file import ConfigObject, read_json
from flowboard.config.paths import SCOPES, ConfigPaths, Scope
from flowboard.config.trust import Trust, TrustRequest
from flowboard.domain.errors import InputError
from flowboard.domain.graph.spec import SUPERVISOR
from flowboard.domain.models.model import Thinking
from flowboard.domain.models.thinking import LEVELS
from flowboard.domain.value import Json
from flowboard.i18n import mark

ANY_ROLE = ""  # stands for a role that no rule names
Family = Annotated[str, matching(r"[-A-Za-z0-9_]+", "should be a family's name, such as gpt")]
_LIMITS = {"model_scope": "modelScope", "max_thinking": "maxThinking", "agent_overrides": "agentOverrides"}
_NO_IDLE_LIMIT = 24 * 3600.0  # an attempt's own time limit comes first


def _as_number(value: Json) -> Json:
    """Pi also takes digits in quotes, and "disabled" for 0."""
    if value == "disabled":
        return 0
    return int(value) if isinstance(value, str) and value.isdecimal() else value


Milliseconds = Annotated[float, Field(ge=0), BeforeValidator(_as_number)]


class RoleScope(ConfigObject):
    allow: list[str] | None = None
    deny_families: list[Family] = Field(default_factory=list)


class ModelScope(RoleScope):
    enforce: bool = False
    agents: dict[str, RoleScope] = Field(default_factory=dict)

    def of(self, role: str) -> list[RoleScope]:
        """The rules for a role. The supervisor is exempt from the general ones."""
        own = [self.agents[role]] if role in self.agents else []
        return own if role == SUPERVISOR else [self, *own]


class SettingsSection(ConfigObject):
    model_scope: ModelScope | None = None
    agent_overrides: dict[str, dict[str, Json]] | None = None
    default_model: str | None = None
    default_provider: str | None = None
    default_thinking: Thinking | Literal[False] | None = None
    max_thinking: Thinking | None = None
    agent_scan_dirs: list[str] | None = None
    disable_builtins: bool | None = None


class OwnSection(ConfigObject):
    """The `flowboard` object, which Pi does not read."""

    setup: str | None = None
    agents: dict[EntryName, AgentEntry] = Field(default_factory=dict)
    role_agents: dict[str, ChosenName] = Field(default_factory=dict)


class SettingsFile(ConfigObject):
    default_provider: str | None = None
    default_model: str | None = None
    default_thinking_level: Thinking | None = None
    http_idle_timeout_ms: Milliseconds | None = None
    skills: list[str] | dict[str, Json] = Field(default_factory=list)
    packages: Json = None
    subagents: SettingsSection | None = None
    graph_agents: SettingsSection | None = None
    flowboard: OwnSection | None = None

    @property
    def section(self) -> SettingsSection:
        return self.graph_agents or self.subagents or SettingsSection.empty()

    def denied(self, role: str) -> set[str]:
        scopes = (part.model_scope for part in (self.subagents, self.graph_agents) if part)
        rules = (rule for scope in scopes if scope for rule in scope.of(role))
        return {family.lower() for rule in rules for family in rule.deny_families}


def _read(path: Path) -> SettingsFile:
    file = read_json(path)
    return file.parse(SettingsFile) if file.data else SettingsFile.empty()


@dataclass(frozen=True)
class PiSettings:
    files: dict[Scope, SettingsFile]
    kept: frozenset[str]  # the user's limits that the project has not been trusted to replace
    setup: str | None = None  # the command that makes a copy of the project ready

    def found(self, key: str) -> list[tuple[Scope, Json]]:
        """The values in effect. The project's replaces the user's, unless the user's is in `kept`."""
        values = [(scope, getattr(self.files[scope].section, key)) for scope in SCOPES]
        present = [(scope, value) for scope, value in values if value is not None]
        return present if key in self.kept else present[:1]

    def top(self, key: str) -> tuple[Scope, Json] | None:
        """A top-level setting, outside `subagents` and `graphAgents`."""
        return next(((scope, value) for scope in SCOPES if (value := getattr(self.files[scope], key))), None)

    def denied(self, role: str) -> tuple[str, ...]:
        return tuple(sorted({family for file in self.files.values() for family in file.denied(role)}))

    def allowed(self, role: str) -> tuple[tuple[str, ...], ...]:
        rules = (rule for _, scope in self.found("model_scope") if scope.enforce for rule in scope.of(role))
        return tuple(tuple(rule.allow) for rule in rules if rule.allow is not None)

    @property
    def max_thinking(self) -> Thinking | None:
        levels: list[Thinking] = [level for _, level in self.found("max_thinking")]
        return min(levels, key=LEVELS.index, default=None)

    @property
    def idle_seconds(self) -> float | None:
        """How long a model's response may be silent. None leaves the default."""
        for scope in SCOPES:
            milliseconds = self.files[scope].http_idle_timeout_ms
            if milliseconds is not None:
                return min(milliseconds / 1000, _NO_IDLE_LIMIT) or _NO_IDLE_LIMIT
        return None

    def switches_off(self, built_in: str) -> bool:
        """As in pi-subagents, an entry in `agentOverrides` of the same or a higher file keeps a role."""
        for scope, off in self.found("disable_builtins"):
            kept = any(scope == "global" or where == "project" for where, _ in self.overrides(built_in))
            return bool(off) and built_in != SUPERVISOR and not kept
        return False

    def overrides(self, role: str) -> list[tuple[Scope, dict[str, Json]]]:
        """Highest precedence last."""
        return [(scope, by_role[role]) for scope, by_role in self.found("agent_overrides") if role in by_role]


def read_settings(paths: ConfigPaths, trust: Trust) -> PiSettings:
    require_trusted_link(paths, paths.settings_file("project"), trust)
    files = {scope: _read(paths.settings_file(scope)) for scope in SCOPES}
    project, user = files["project"].section, files["global"].section
    kept = set()
    for key, name in _LIMITS.items():
        user_value, project_value = getattr(user, key), getattr(project, key)
        restricts = user_value.enforce if isinstance(user_value, ModelScope) else user_value
        if restricts and project_value is not None and project_value != user_value:
            text = mark("replace your own {name} with the one in its .pi/settings.json", name=name)
            if not trust.allows(TrustRequest(text, project.model_dump(include={key}))):
                kept.add(key)
    setup = _setup_in(files["global"])
    if command := _setup_in(files["project"]):
        request = TrustRequest(mark("run `{command}` in each copy of the project", command=command), command)
        if trust.allows(request):
            setup = command
    return PiSettings(files, frozenset(kept), setup)


def _setup_in(file: SettingsFile) -> str | None:
    if file.flowboard is None or file.flowboard.setup is None:
        return None
    return file.flowboard.setup.strip() or None


_last_readable: dict[Path, SettingsFile] = {}


def denied_in_files(paths: ConfigPaths, role: str) -> tuple[str, ...]:
    """A file that cannot be read, as in the middle of an edit, denies what it denied when last read."""
    families: set[str] = set()
    for path in map(paths.settings_file, SCOPES):
        with suppress(InputError):
            _last_readable[path] = _read(path)
        if path in _last_readable:
            families |= _last_readable[path].denied(role)
    return tuple(sorted(families))
