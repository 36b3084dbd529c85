"""One role's Markdown file."""

import re
from dataclasses import dataclass, field, replace
from functools import lru_cache
from pathlib import Path
from typing import Literal

from flowboard.config.parsing import front_matter
from flowboard.config.parsing.yaml_text import read_text
from flowboard.config.paths import Scope
from flowboard.config.roles.imported import Source
from flowboard.config.roles.role_fields import RoleFields, Written, canonical, is_setting
from flowboard.config.roles.role_tools import toolset
from flowboard.domain.errors import InputError
from flowboard.domain.graph.spec import SUPERVISOR, Limits
from flowboard.domain.models.model import Thinking
from flowboard.domain.models.temperature import HIGHEST
from flowboard.domain.snapshot import FrozenRole
from flowboard.domain.value import Json

RoleScope = Scope | Literal["built-in"]


@dataclass(frozen=True)
class RoleFile:
    """A broken file is still a role, with a problem and no tools, so that no other takes its name."""

    path: Path
    scope: RoleScope
    role: FrozenRole  # as far as this file alone defines it
    broken: bool = False
    fields: RoleFields = field(default_factory=RoleFields)
    aliases: tuple[str, ...] = ()
    models: tuple[str, ...] = ()  # more than one is an order of preference
    provider: str | None = None
    fallbacks: tuple[str, ...] | None = None
    thinking: Thinking | None = None
    effort: Thinking | None = None  # other programs' name for it; used only if the model has that level
    skills: tuple[str, ...] = ()
    skill_paths: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()
    source: Source | None = None  # set if the file belongs to another program, and so is never written
    agent: str | None = None  # the outside agent that it asks for

    @property
    def name(self) -> str:
        return self.role.name

    @property
    def origin(self) -> str:
        """Where it is from, in a word or two."""
        return f"{self.scope} {self.source}" if self.source else self.scope

    def overridden(self, overrides: list[tuple[Path, dict[str, Json]]]) -> "RoleFile":
        """With `agentOverrides` from settings written over its fields."""
        if self.broken or not overrides:
            return self
        written = dict(self.fields.written)
        for path, values in overrides:
            changed = {canonical(key): Written(key, value, path) for key, value in values.items()}
            written |= {key: value for key, value in changed.items() if key not in ("name", "package")}
        try:
            return _interpret(self.path, self.scope, RoleFields(written), self.role.prompt, self.source)
        except InputError as error:
            return _broken(self.path, self.scope, self.name, error, self.source)


def read_role(path: Path, scope: RoleScope, source: Source | None = None) -> RoleFile:
    text = ""
    try:
        text = read_text(path, front_matter.MAX_BYTES)
        return parse_role(text, path, scope, source)
    except InputError as error:
        return _broken(path, scope, _guess_name(text, path), error, source)


def unread_role(path: Path, scope: RoleScope, source: Source | None, reason: str) -> RoleFile:
    return _broken(path, scope, path.stem, InputError(reason), source)


@lru_cache(maxsize=64)
def parse_role(text: str, path: Path, scope: RoleScope, source: Source | None = None) -> RoleFile:
    """Remembered by its text, so an edited file is always parsed again. It must read nothing else."""
    markdown = front_matter.split(text, path, is_setting)
    fields = RoleFields()
    for key, (value, line) in markdown.fields().items():
        if earlier := fields.written.get(canonical(key)):
            message = f"{key}: line {earlier.line} already sets this, as {earlier.key}. Keep one."
            raise InputError(message, file=path, line=line)
        fields.written[canonical(key)] = Written(key, value, path, line)
    return _interpret(path, scope, fields, markdown.body.strip(), source)


def _guess_name(text: str, path: Path) -> str:
    """The role's name in a file that cannot be parsed."""

    def value(key: str) -> str | None:
        match = re.search(rf"""^{key} *[:：] *["']?([^"'#\r\n]+)""", text, re.MULTILINE | re.IGNORECASE)
        return match[1].strip() if match else None

    return ".".join(filter(None, [value("package"), value("name") or path.stem]))


def _broken(path: Path, scope: RoleScope, name: str, error: InputError, source: Source | None) -> RoleFile:
    return RoleFile(path, scope, FrozenRole(name=name, problems=(str(error),)), broken=True, source=source)


def _interpret(
    path: Path, scope: RoleScope, fields: RoleFields, body: str, source: Source | None
) -> RoleFile:
    name = ".".join(filter(None, [fields.text("package"), fields.text("name") or path.stem]))
    tools = toolset(fields, supervises=name == SUPERVISOR, lenient=source == "claude")
    all_skills = fields.raw("skills") if isinstance(fields.raw("skills"), bool) else None
    forks = fields.choice("defaultContext", ("fresh", "fork")) == "fork" or fields.flag("inheritContext")
    role = FrozenRole(
        name=name,
        description=fields.text("description") or "",
        prompt=fields.text("systemPrompt") or body,
        tools=tuple(tools.tools),
        ask_tools=tuple(tools.ask),
        limits=_limits(fields),
        context="fork" if forks else "fresh",
        problems=(*tools.problems, *_unsupported(fields)),
        appends=fields.choice("systemPromptMode", ("replace", "append")) != "replace",
        context_scopes=_context_scopes(fields),
        inherits_skills=fields.flag("inheritSkills", all_skills is not False),
        reads=tuple(fields.names("defaultReads")),
        temperature=fields.number("temperature", HIGHEST),
    )
    file = RoleFile(path, scope, role, fields=fields, aliases=tuple(fields.names("aliases")), source=source)
    return replace(
        file,
        models=tuple(fields.names("model")),
        agent=(fields.text("agent") or "").lower() or None,
        provider=fields.text("modelProvider"),
        fallbacks=tuple(fields.names("fallbackModels")) if "fallbackModels" in fields else None,
        thinking=fields.level("thinking"),
        effort=None if type(fields.raw("effort")) is int else fields.level("effort"),
        skills=tuple(fields.names("skills")) if all_skills is None else (),
        skill_paths=tuple(fields.names("skillPath")),
        notes=(*tools.notes, *_unread_values(fields)),
    )


def _unread_values(fields: RoleFields) -> list[str]:
    notes = []
    if fields.raw("temperature") is not None and fields.number("temperature", HIGHEST) is None:
        notes.append(f"its temperature is left out: write a number from 0 to {HIGHEST}, such as 0.2.")
    if type(fields.raw("effort")) is int:
        notes.append("its effort is left out: write a level, such as high.")
    return notes


def _context_scopes(fields: RoleFields) -> tuple[Scope, ...]:
    wanted: dict[Scope, bool] = {
        "global": fields.flag("inheritGlobalContext"),
        "project": fields.flag("inheritProjectContext", True) and not fields.flag("omitClaudeMd"),
    }
    return tuple(scope for scope, on in wanted.items() if on)


def _limits(fields: RoleFields) -> Limits:
    milliseconds = fields.count("timeoutMs")
    calls = fields.count("toolBudget", "hard", least=0)
    return Limits(
        turns=fields.count("turnBudget", "maxTurns") or fields.count("maxTurns"),
        tool_calls=fields.count("maxToolCalls", least=0) if calls is None else calls,
        minutes=milliseconds / 60_000 if milliseconds else None,
    )


def _unsupported(fields: RoleFields) -> list[str]:
    """The problems of a role that is disabled, or that needs a feature of another program."""
    found = []
    runner = fields.raw("runner")
    kind = runner.get("type") if isinstance(runner, dict) else runner
    if runner and kind != "pi":
        found.append(fields.error("runner", f"the external runner '{kind}' is not supported."))
    for key in ("extensions", "subagentOnlyExtensions"):
        if fields.raw(key) is not True:
            for extension in fields.names(key):
                found.append(fields.error(key, f"flowboard cannot run the Pi extension '{extension}'."))
    if fields.flag("fast"):
        found.append(fields.error("fast", "this is not supported. Remove it."))
    if fields.flag("disabled"):
        found.append(fields.error("disabled", "the role is switched off."))
    if fields.text("invocation") == "disabled":
        found.append(fields.error("invocation", "the role is switched off."))
    return list(map(str, found))
