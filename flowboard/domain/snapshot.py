"""The configuration that a run freezes at its start. It holds references to keys, never keys."""

from typing import Literal

from flowboard.domain.graph.spec import Limits, UsedGraph
from flowboard.domain.models.model import ModelDef, Thinking
from flowboard.domain.outside_agent import OutsideAgent
from flowboard.domain.value import Json, Value, Words


class Skill(Value):
    name: str
    description: str
    path: str
    hidden: bool = False  # given only to a role or node that names it


class ContextFile(Value):
    """An AGENTS.md or similar file."""

    path: str
    text: str
    scope: Literal["project", "global"]


class Preference(Value):
    """The models that a role asks for, as written: a name may be bare, or end in `:LEVEL`."""

    model: str | None = None
    provider: str | None = None  # of a bare name
    fallbacks: tuple[str, ...] = ()
    thinking: Thinking | None = None  # from graph-models.json: overrides a `:LEVEL`
    role_thinking: Thinking | None = None  # from the role file or settings: a `:LEVEL` overrides it
    liked_thinking: Thinking | None = None  # only a preference: used if the model has that level
    pinned: tuple[str, ...] = ()  # the fields that graph-models.json sets, which override a routing profile


class RoutedModel(Value):
    model: str
    level: int
    thinking: Thinking | None = None
    tools: bool | None = None
    inputs: tuple[str, ...] | None = None


class RoutingProfile(Value):
    """The models that routing-policy.json permits to a role, best first."""

    name: str
    candidates: tuple[RoutedModel, ...]
    switches: int = 0
    whole_pool: bool = False  # every other candidate is a fallback, not only the later ones
    approved: tuple[str, ...] | None = None  # set under `latest-per-tier`
    quarantined: tuple[str, ...] = ()
    inputs: tuple[str, ...] = ()
    needs_tools: bool = False
    max_level: int | None = None
    other_family_than: Literal["producers", "supervisor"] | None = None


class FrozenRole(Value):
    name: str
    description: str = ""
    prompt: str = ""
    tools: tuple[str, ...] = ()  # flowboard's names, and `mcp:SERVER` or `mcp:SERVER/TOOL`
    ask_tools: tuple[str, ...] = ()  # each call of these needs a person's approval
    limits: Limits = Limits()
    context: Literal["fresh", "fork"] = "fresh"
    problems: tuple[str, ...] = ()  # why the role may not be launched
    preference: Preference = Preference()
    routing: str | None = None  # its profile in `Snapshot.routing`
    deny_families: tuple[str, ...] = ()
    allow: tuple[tuple[str, ...], ...] = ()  # a model must be on every one of these lists
    max_thinking: Thinking | None = None
    appends: bool = False  # its prompt follows the base prompt
    context_scopes: tuple[Literal["project", "global"], ...] = ()
    inherits_skills: bool = False
    skills: tuple[Skill, ...] = ()  # those that it names, and those from its own `skillPath`
    reads: tuple[str, ...] = ()  # files that it is told to read first
    temperature: float | None = None
    unnamed_servers: tuple[str, ...] = ()  # those of `tools` that it has only through a bare `mcp`
    origin: Literal["built-in", "imported"] | None = None  # a role that replaces a built-in one counts as one
    notes: tuple[str, ...] = ()  # where it differs from what its file asks for
    agent: str | None = None  # the outside agent that it runs on, in place of the models above


class Snapshot(Value):
    roles: dict[str, FrozenRole] = {}  # by name, and again by each alias
    models: dict[str, ModelDef] = {}
    unavailable: dict[str, str] = {}  # why a model that is named somewhere is not in `models`
    default_model: str | None = None  # the supervisor's, and that of roles that resolve to none
    no_model: Words = ""  # what to do about it, when there is no default
    routing: dict[str, RoutingProfile] = {}
    base_prompt: str = ""
    context_files: tuple[ContextFile, ...] = ()
    skills: dict[str, Skill] = {}
    graphs: dict[str, UsedGraph] = {}  # the saved graphs that nodes added later can `use`
    mcp: dict[str, str] = {}  # a digest of each server's command or address, which may hold a key
    key_variables: tuple[str, ...] = ()  # the variables that the configuration takes keys from
    research: dict[str, Json] = {}  # search service, allowed hosts and quality policy
    setup: str | None = None  # from settings.json, for a run that names no command of its own
    unoffered: tuple[str, ...] = ()  # models with no key that only imported roles name
    model_aliases: dict[str, str] = {}  # what each alias that a node names, such as `opus`, stands for
    notes: tuple[str, ...] = ()  # about the roles' configuration as a whole
    fingerprint: str = ""  # of the files that this was read from, to tell when they have changed
    agents: dict[str, OutsideAgent] | None = None  # the outside agents that the run may use
    unavailable_agents: dict[str, str] | None = None  # why one that is named somewhere is not in `agents`

    @property
    def names_agents(self) -> bool:
        return bool(self.agents) or any(role.agent for role in self.roles.values())
