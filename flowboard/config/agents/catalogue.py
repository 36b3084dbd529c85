"""Every outside agent that has a name here: built in, then the user's settings, then the project's."""

import json
import os
import shlex
from dataclasses import dataclass, field
from pathlib import Path

from flowboard.config.agents.builtin import BuiltIn, built_in_agents
from flowboard.config.agents.programs import find_program, located
from flowboard.config.agents.project_files import untrusted_files
from flowboard.config.agents.settings import KEY_NAME, AgentEntry
from flowboard.config.known_keys import known_keys
from flowboard.config.parsing.json_file import read_json
from flowboard.config.paths import SCOPES, ConfigPaths, Scope
from flowboard.config.pi_settings import PiSettings
from flowboard.config.trust import Trust, TrustRequest
from flowboard.domain.errors import InputError, suggest
from flowboard.domain.outside_agent import OutsideAgent
from flowboard.i18n import mark

_REPLACED = (
    "title",
    "mode",
    "tools_via",
    "reports_cost",
    "reports_tokens",
    "install",
    "login",
    "keeps_cost",
)


@dataclass
class AgentCatalogue:
    project: Path
    trust: Trust
    defined: dict[str, OutsideAgent] = field(default_factory=dict)  # whether or not they are installed
    origin: dict[str, str] = field(default_factory=dict)
    refused: dict[str, str] = field(default_factory=dict)  # why, by name
    also_needs: dict[str, str] = field(default_factory=dict)

    def find(self, name: str) -> OutsideAgent | str:
        """The agent as it is installed, or why it cannot be used. Nothing is run."""
        if name in self.refused:
            return self.refused[name]
        agent = self.defined.get(name)
        if agent is None:
            return (
                f"there is no agent '{name}'.{suggest(name, self.defined)} "
                "Others go under flowboard.agents in settings.json."
            )
        program = find_program(agent.command[0], self.project)
        if program is None:
            return _not_installed(agent, agent.command[0])
        if name in self.also_needs and not find_program(self.also_needs[name], self.project):
            return _not_installed(agent, self.also_needs[name])
        return located(agent, program)

    def for_run(self, name: str) -> OutsideAgent | str:
        """As `find`, but the project's own files for the agent must be trusted too."""
        found = self.find(name)
        if isinstance(found, OutsideAgent):
            for request in untrusted_files(found, self.project, self.trust).values():
                return request.refusal
        return found

    def ask_for_project_files(self) -> None:
        """So that `flowboard trust` lists them. Those of an agent that is not installed matter to nobody."""
        for agent in self.defined.values():
            if find_program(agent.command[0], self.project):
                untrusted_files(agent, self.project, self.trust)

    def installed(self) -> list[OutsideAgent]:
        return [found for found in map(self.find, self.defined) if isinstance(found, OutsideAgent)]

    def lacking_adapter(self) -> list[OutsideAgent]:
        """Built-in agents that the person has, but not the program that makes them speak the protocol."""
        built_in = (agent for name, agent in self.defined.items() if self.origin[name] == "built-in")
        present = (agent for agent in built_in if find_program(agent.name, self.project))
        return [agent for agent in present if isinstance(self.find(agent.name), str)]

    @property
    def key_variables(self) -> set[str]:
        """Those that an entry passes and that are named like keys. Their values are masked."""
        passed = (name for agent in self.defined.values() for name in agent.pass_env)
        return set(filter(KEY_NAME.search, passed))


def _not_installed(agent: OutsideAgent, program: str) -> str:
    remedy = f"Install it, or correct flowboard.agents.{agent.name}.command in settings.json."
    if agent.install:
        remedy = f"Run `{agent.install}`."
    return f"the agent '{agent.name}' needs the program {program}, which was not found. {remedy}"


def read_agents(paths: ConfigPaths, settings: PiSettings, trust: Trust) -> AgentCatalogue:
    catalogue = AgentCatalogue(paths.project, trust)
    for name, built_in in built_in_agents().items():
        catalogue.defined[name], catalogue.origin[name] = _at_home(built_in), "built-in"
        if built_in.also_needs:
            catalogue.also_needs[name] = built_in.also_needs
    for scope in reversed(SCOPES):
        section = settings.files[scope].flowboard
        for name, entry in (section.agents if section else {}).items():
            if problem := _problem(entry, is_new=name not in catalogue.defined):
                raise _error(paths, scope, name, problem)
            agent = _with_entry(catalogue.defined.get(name), name, entry)
            request = _request(agent, entry)
            if scope == "project" and not trust.allows(request):
                catalogue.refused[name] = request.refusal
            catalogue.defined[name], catalogue.origin[name] = agent, f"{scope} settings"
            if entry.command or "PI_ACP_PI_COMMAND" in (*entry.env, *entry.pass_env):
                catalogue.also_needs.pop(name, None)
    return catalogue


def _at_home(built_in: BuiltIn) -> OutsideAgent:
    agent, home = built_in.agent, os.environ.get(built_in.home_variable or "")
    if not home:
        return agent
    moved = str(Path(home).expanduser().absolute())
    return agent.model_copy(update={"settings_paths": (moved, *agent.settings_paths)})


def _problem(entry: AgentEntry, *, is_new: bool) -> str | None:
    if is_new and entry.command is None:
        return 'it is not built in, so it needs a command, such as "command": ["kimi", "acp"].'
    written = json.dumps(entry.model_dump(), ensure_ascii=False)
    if known_keys().text(written) != written:
        return "it holds one of your keys, and is stored with each run. Name the key's variable in passEnv."
    return None


def _error(paths: ConfigPaths, scope: Scope, name: str, message: str) -> InputError:
    return read_json(paths.settings_file(scope)).error(("flowboard", "agents", name), message)


def _with_entry(base: OutsideAgent | None, name: str, entry: AgentEntry) -> OutsideAgent:
    """Variables, paths and options are added to those of the entry below. Other fields replace its own."""
    base = base or OutsideAgent(name=name, title=name, command=())
    changes = entry.model_dump(include=set(_REPLACED), exclude_none=True)
    if entry.command:
        changes = {"command": tuple(entry.command), "version_command": (), "install": ""} | changes
    if entry.version_command:
        changes["version_command"] = tuple(entry.version_command)
    if entry.families is not None:
        changes["families"] = tuple(family.lower() for family in entry.families)
    changes["pass_env"] = tuple(dict.fromkeys([*base.pass_env, *entry.pass_env]))
    changes["settings_paths"] = tuple(dict.fromkeys([*base.settings_paths, *entry.settings_paths]))
    changes["read_only_names"] = tuple(dict.fromkeys([*base.read_only_names, *entry.read_only_names]))
    changes["project_files"] = tuple(dict.fromkeys([*base.project_files, *entry.project_files]))
    if entry.mode:
        changes["working_mode"] = None
    changes["set_env"] = base.set_env | entry.env
    changes["options"] = base.options | entry.options
    return base.model_copy(update=changes)


def _request(agent: OutsideAgent, entry: AgentEntry) -> TrustRequest:
    """The person is shown all that the entry sets, since any of it can change what the program may do."""
    written = entry.model_dump(by_alias=True, exclude_defaults=True)
    text = mark("run `{command}` as the agent '{name}'", command=shlex.join(agent.command), name=agent.name)
    details = [f"{key} {json.dumps(value)}" for key, value in written.items() if key != "command"]
    if details:
        text += mark(", with {settings}", settings=", ".join(details))
    return TrustRequest(text, written)
