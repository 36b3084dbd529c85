"""Combining each role's file with the models, limits, skills and servers that other files give it."""

from flowboard.config.agents.choice import RunChoice, agent_of
from flowboard.config.loaded import Config
from flowboard.config.models.precedence import Resolved, default_model, resolve
from flowboard.config.pi_settings import ANY_ROLE
from flowboard.config.roles.role_file import RoleFile
from flowboard.config.roles.role_grants import with_granted_tools
from flowboard.config.roles.role_models import with_full_names
from flowboard.config.trust import TrustRequest
from flowboard.domain.errors import listed, suggest
from flowboard.domain.graph.spec import SUPERVISOR
from flowboard.domain.models.families import is_denied
from flowboard.domain.models.thinking import split_level
from flowboard.domain.rules.capabilities import WEB_TOOLS
from flowboard.domain.snapshot import FrozenRole, Preference, Skill
from flowboard.i18n import mark


def frozen_roles(config: Config, model: str | None, agent: str | None = None) -> dict[str, FrozenRole]:
    """By name and by alias. `model` is --model, and `agent` is --agent."""
    default = default_model(config, model).value
    given = RunChoice(model, agent)
    roles = {name: _freeze(config, file, default, given) for name, file in config.roles.items()}
    for name in {file.name for file in config.role_files if file.scope == "built-in"} & roles.keys():
        roles[name] = roles[name].model_copy(update={"origin": "built-in"})
    if (request := _exemption_request(config, model)) and not config.trust.allows(request):
        roles = {name: _without_exemption(config, role) for name, role in roles.items()}
    for name in config.switched_off:
        roles[name] = FrozenRole(name=name, problems=("disableBuiltins in settings.json switches it off.",))
    aliases = _aliases([file for file in config.roles.values() if file.source], roles)
    own = _aliases([file for file in config.roles.values() if not file.source], roles)
    # An exact name wins over an alias, but another program's role must not take a name that is in use.
    taken = {
        name: role for name, role in own.items() if name not in roles or roles[name].origin == "imported"
    }
    return roles | {name: role for name, role in aliases.items() if name not in roles} | taken


def _aliases(files: list[RoleFile], roles: dict[str, FrozenRole]) -> dict[str, FrozenRole]:
    owners_of: dict[str, list[str]] = {}
    for file in files:
        for alias in file.aliases:
            owners_of.setdefault(alias, []).append(file.name)
    aliases = {}
    for alias, owners in owners_of.items():
        ambiguous = FrozenRole(name=alias, problems=(f"it is an alias of several roles: {listed(owners)}.",))
        aliases[alias] = roles[owners[0]] if len(owners) == 1 else ambiguous
    return aliases


def _freeze(config: Config, file: RoleFile, default: str | None, given: RunChoice) -> FrozenRole:
    role = file.role.model_copy(update={"origin": "imported" if file.source else None})
    if file.broken:
        return role
    forced = bool(given.model)
    role = _combined(config, file, with_granted_tools(config, file, role), forced=forced)
    on_models = _with_models(config, file, role, default, forced=forced)
    agent = agent_of(config, file, on_models, given).value
    if agent is None:
        return on_models
    # What became of its models is of no interest, but a node that names a model still gets its fallbacks.
    role = on_models.model_copy(update={"agent": agent, "notes": role.notes})
    if file.name != SUPERVISOR:
        return role
    # The supervisor's exemption is for one model that the person chose, and an agent chooses its own.
    allow = role.allow + config.settings.allowed(ANY_ROLE)
    denied = role.deny_families + config.settings.denied(ANY_ROLE)
    return role.model_copy(update={"allow": allow, "deny_families": denied})


def _with_models(
    config: Config, file: RoleFile, role: FrozenRole, default: str | None, *, forced: bool
) -> FrozenRole:
    if file.name != SUPERVISOR or not default:
        return with_full_names(config, role, default, len(file.models))
    if not forced:
        role = with_full_names(config, role, default, 1)
    preference = _supervisor_preference(role.preference, default, forced=forced)
    return with_full_names(config, role.model_copy(update={"preference": preference}), default, 1)


def _combined(config: Config, file: RoleFile, role: FrozenRole, *, forced: bool) -> FrozenRole:
    resolved, supervises = resolve(config, file), file.name == SUPERVISOR
    skills, skill_problems = _skills(config, file)
    tools = {tool: _canonical_tool(config, tool) for tool in role.tools}
    problems = [*role.problems, *filter(None, [resolved.problem]), *skill_problems]
    problems += _server_problems(config, list(tools.values()))
    problems += [problem for scope, problem in config.contexts.problems if scope in role.context_scopes]
    if any(tool in WEB_TOOLS for tool in tools):
        problems += [request.refusal for request in config.research_requests]
    return role.model_copy(
        update={
            "tools": tuple(dict.fromkeys(tools.values())),
            "ask_tools": tuple(tools[tool] for tool in role.ask_tools),
            "problems": tuple(problems),
            "preference": resolved.preference,
            "routing": None if supervises and forced else config.policy.of_role.get(role.name),
            "deny_families": config.settings.denied(role.name),
            "allow": config.settings.allowed(role.name),
            "max_thinking": None if supervises else config.settings.max_thinking,
            "skills": skills,
        }
    )


def _exemption_request(config: Config, given: str | None) -> TrustRequest | None:
    """The supervisor's model is exempt from the general rules, so a project needs trust to choose it."""
    supervisor = config.roles.get(SUPERVISOR)
    resolved = resolve(config, supervisor) if supervisor else Resolved(Preference())
    default = default_model(config, given)
    # A project can also point the supervisor at one of the user's own profiles.
    has_entry = SUPERVISOR in config.files["project"].roles
    chosen: list[str] = []
    if default.value and not given and (has_entry or default.scope == "project"):
        chosen.append(default.value)
    if has_entry or resolved.scopes.get("fallbackModels") == "project":
        chosen += [config.aliases.resolve(name) or name for name in resolved.preference.fallbacks]
    user_settings = config.settings.files["global"]
    scope = user_settings.section.model_scope
    denied = any(is_denied(name, user_settings.denied(ANY_ROLE)) for name in chosen)
    if denied or (chosen and scope and scope.enforce):
        return TrustRequest(
            mark(
                "run the supervisor on {models}, whatever your own modelScope says", models=", ".join(chosen)
            )
        )
    return None


def _without_exemption(config: Config, role: FrozenRole) -> FrozenRole:
    allow, denied = role.allow, role.deny_families
    if role.name == SUPERVISOR:
        allow, denied = allow + config.settings.allowed(ANY_ROLE), denied + config.settings.denied(ANY_ROLE)
    allow = tuple(tuple(name for name in names if name != "inherit") for names in allow)
    return role.model_copy(update={"allow": allow, "deny_families": denied})


def _supervisor_preference(preference: Preference, default: str, *, forced: bool) -> Preference:
    if not forced:
        return preference.model_copy(update={"model": default})
    # A level that was chosen for another model must not make --model fail, so it becomes a preference.
    preferred = preference.thinking or preference.role_thinking or preference.liked_thinking
    level = split_level(default)[1]
    changes = {"model": default, "thinking": level, "role_thinking": None, "liked_thinking": preferred}
    return preference.model_copy(update=changes)


def _canonical_tool(config: Config, tool: str) -> str:
    if not tool.startswith("mcp:"):
        return tool
    server, slash, name = tool.removeprefix("mcp:").partition("/")
    return f"mcp:{config.servers.canonical_name(server)}{slash}{name}"


def _server_problems(config: Config, tools: list[str]) -> list[str]:
    servers = {tool: tool.removeprefix("mcp:").partition("/")[0] for tool in tools if tool.startswith("mcp:")}
    problems = {tool: config.servers.problem(server) for tool, server in servers.items()}
    return [f"the tool '{tool}' is unresolved: {problem}" for tool, problem in problems.items() if problem]


def _skills(config: Config, file: RoleFile) -> tuple[tuple[Skill, ...], list[str]]:
    own = config.own_skills[file.name]
    known, refused = config.skills.usable | own.usable, config.skills.refused | own.refused
    problems = [
        refused.get(name) or f"there is no skill '{name}'.{suggest(name, known)}"
        for name in file.skills
        if name not in known
    ]
    skills = {name: known[name] for name in file.skills if name in known}
    if file.role.inherits_skills:
        skills |= own.usable
    if "read" in file.role.tools:
        return tuple(skills.values()), problems
    if file.skills:
        problems.append("it names skills, which are files, but lacks the tool 'read'.")
    return (), problems
