"""From a snapshot and a role to what an attempt is launched with: its chain of models and its prompt."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

from flowboard.domain.errors import InputError, suggest
from flowboard.domain.models.model import Candidate, Thinking
from flowboard.domain.models.routing_checks import preflight
from flowboard.domain.models.routing_policy import governed
from flowboard.domain.snapshot import FrozenRole, Skill, Snapshot

_Check = Callable[[str], Candidate]


@dataclass(frozen=True)
class Routing:
    chain: tuple[Candidate, ...] = ()
    error: str | None = None  # why the primary model cannot serve; no fallback steps in for it
    dropped: tuple[str, ...] = ()  # why each fallback that is left out is left out


def route(
    snapshot: Snapshot,
    role: str,
    model: str | None = None,
    thinking: Thinking | None = None,
    producers: Sequence[str] = (),
) -> tuple[Candidate, ...]:
    """The model to start on, then those to fall back to. `producers` made what this node is given."""
    frozen = _role(snapshot, role)
    routing = routing_of(snapshot, frozen, model, thinking, producers)
    if faults := [*frozen.problems, *([routing.error, *routing.dropped] if routing.error else [])]:
        raise InputError(f"the role '{role}' cannot start: " + "\n  also: ".join(faults))
    return routing.chain


def routing_of(
    snapshot: Snapshot,
    role: FrozenRole,
    model: str | None = None,
    thinking: Thinking | None = None,
    producers: Sequence[str] = (),
) -> Routing:
    preference = role.preference
    stated = thinking or preference.thinking
    model = snapshot.default_model if model == "inherit" else model
    if policy := governed(snapshot, role, stated, producers):
        try:
            primary = policy.primary(model or (preference.model if "model" in preference.pinned else None))
            return _chain(primary, *policy.fallbacks(primary), policy.check)
        except InputError as error:
            return Routing(error=error.message)
    if not (first := model or preference.model or snapshot.default_model):
        return Routing(error=snapshot.no_model or "it has no model. Give one with --model PROVIDER/ID.")
    check = partial(preflight, snapshot, role, stated=stated)
    try:
        return _chain(check(first), preference.fallbacks, len(preference.fallbacks), check)
    except InputError as error:
        others = [name for name in preference.fallbacks if name != first]
        return Routing(error=error.message, dropped=_sift(others, check)[1])


def _sift(names: Sequence[str], check: _Check) -> tuple[list[Candidate], tuple[str, ...]]:
    passed, reasons = [], []
    for name in names:
        try:
            passed.append(check(name))
        except InputError as error:
            reasons.append(error.message)
    return passed, tuple(reasons)


def _chain(primary: Candidate, fallbacks: Sequence[str], switches: int, check: _Check) -> Routing:
    passed, dropped = _sift(fallbacks, check)
    chain = {primary.model.key: primary}
    for candidate in passed:
        if primary.model.images and not candidate.model.images:
            dropped += (f"'{candidate.model.key}' takes no images, and '{primary.model.key}' does.",)
        else:
            chain.setdefault(candidate.model.key, candidate)
    return Routing(tuple(chain.values())[: switches + 1], dropped=dropped)


def _role(snapshot: Snapshot, name: str) -> FrozenRole:
    if name not in snapshot.roles:
        raise InputError(f"there is no role '{name}'.{suggest(name, snapshot.roles)}")
    return snapshot.roles[name]


def denied_families(snapshot: Snapshot, role: str) -> tuple[str, ...]:
    return _role(snapshot, role).deny_families


def skills_of(snapshot: Snapshot, role: str, skills: Sequence[str] | None) -> list[Skill]:
    """A node's list takes the place of the role's. Skills are files, so they need the `read` tool."""
    frozen = _role(snapshot, role)
    own = {skill.name: skill for skill in frozen.skills}
    known = snapshot.skills | own
    if skills is None:
        inherited = snapshot.skills.items() if frozen.inherits_skills and "read" in frozen.tools else ()
        return list(({name: skill for name, skill in inherited if not skill.hidden} | own).values())
    for name in skills:
        if name not in known:
            hint = suggest(name, known) or " A skill is a file .pi/skills/NAME/SKILL.md."
            raise InputError(f"there is no skill '{name}'.{hint}")
    if skills and "read" not in frozen.tools:
        raise InputError(f"the role '{role}' cannot use skills, because it lacks the tool 'read'.")
    return [known[name] for name in dict.fromkeys(skills)]


def system_prompt(snapshot: Snapshot, role: str, skills: Sequence[str] | None) -> str:
    frozen = _role(snapshot, role)
    parts = [snapshot.base_prompt if frozen.appends else "", frozen.prompt]
    for file in snapshot.context_files:
        if file.scope in frozen.context_scopes:
            parts.append(f"# Instructions from {file.path}\n\n{file.text}")
    if given := skills_of(snapshot, role, skills):
        lines = "\n".join(f"- {skill.name} ({skill.path}): {skill.description}" for skill in given)
        parts.append(
            f"# Skills\n\nWhen one of these fits the task, `read` its file and follow it.\n\n{lines}"
        )
    if frozen.reads:
        parts.append(f"Before you begin, read these files if they exist: {', '.join(frozen.reads)}.")
    return "\n\n".join(part for part in parts if part)
