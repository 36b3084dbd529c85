"""Building an attempt's fallback chain and system prompt from the snapshot and a role."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

from flowboard.domain.errors import InputError, suggest
from flowboard.domain.models.model import Candidate, Thinking
from flowboard.domain.models.routing_checks import preflight
from flowboard.domain.models.routing_policy import profile_router
from flowboard.domain.models.temperature import why_no_temperature
from flowboard.domain.snapshot import FrozenRole, Skill, Snapshot
from flowboard.i18n import joined, mark

_Check = Callable[[str], Candidate]


@dataclass(frozen=True)
class Routing:
    chain: tuple[Candidate, ...] = ()
    error: str | None = None  # why the primary model cannot be used; no fallback replaces it
    dropped: tuple[str, ...] = ()  # the reason for each fallback that was left out


def route(
    snapshot: Snapshot,
    role: str,
    model: str | None = None,
    thinking: Thinking | None = None,
    producers: Sequence[str] = (),
) -> tuple[Candidate, ...]:
    """The primary model, then its fallbacks. `producers` are the models that made this node's inputs."""
    frozen = _role(snapshot, role)
    routing = routing_of(snapshot, frozen, model, thinking, producers)
    problems = list(frozen.problems)
    if routing.error:
        problems += [routing.error, *routing.dropped]
    if problems:
        every = joined(mark("\n  also: "), problems)
        raise InputError(mark("the role '{role}' cannot start: {problems}", role=role, problems=every))
    return tuple(_with_temperature(link, frozen.temperature) for link in routing.chain)


def _with_temperature(link: Candidate, temperature: float | None) -> Candidate:
    if temperature is None or why_no_temperature(link, temperature):
        return link
    return link.model_copy(update={"temperature": temperature})


def notes_of(role: FrozenRole, routing: Routing) -> list[str]:
    """Where a role that is routed so differs from what its configuration asks for."""
    notes = [*(mark("not a fallback: {reason}", reason=reason) for reason in routing.dropped), *role.notes]
    for link in routing.chain:
        if role.temperature is not None and (why := why_no_temperature(link, role.temperature)):
            notes.append(
                mark("its temperature is left out for {key}, which {why}.", key=link.model.key, why=why)
            )
    return notes


def routing_of(
    snapshot: Snapshot,
    role: FrozenRole,
    model: str | None = None,
    thinking: Thinking | None = None,
    producers: Sequence[str] = (),
) -> Routing:
    preference = role.preference
    level = thinking or preference.thinking
    if model == "inherit":
        model = snapshot.default_model
    if router := profile_router(snapshot, role, level, producers):
        pinned = preference.model if "model" in preference.pinned else None
        try:
            primary = router.primary(model or pinned)
            return _chain(primary, *router.fallbacks(primary), router.check)
        except InputError as error:
            return Routing(error=error.message)
    first = model or preference.model or snapshot.default_model
    if not first:
        return Routing(error=snapshot.no_model or mark("it has no model. Give one with --model PROVIDER/ID."))
    check = partial(preflight, snapshot, role, stated=level)
    try:
        return _chain(check(first), preference.fallbacks, len(preference.fallbacks), check)
    except InputError as error:
        others = [name for name in preference.fallbacks if name != first]
        return Routing(error=error.message, dropped=_check_each(others, check)[1])


def _check_each(names: Sequence[str], check: _Check) -> tuple[list[Candidate], tuple[str, ...]]:
    """The models that pass, and the reason for each that does not."""
    passed, reasons = [], []
    for name in names:
        try:
            passed.append(check(name))
        except InputError as error:
            reasons.append(error.message)
    return passed, tuple(reasons)


def _chain(primary: Candidate, fallbacks: Sequence[str], switches: int, check: _Check) -> Routing:
    passed, dropped = _check_each(fallbacks, check)
    chain = {primary.model.key: primary}
    for candidate in passed:
        if primary.model.images and not candidate.model.images:
            dropped += (
                mark(
                    "'{key}' takes no images, and '{other_key}' does.",
                    key=candidate.model.key,
                    other_key=primary.model.key,
                ),
            )
        else:
            chain.setdefault(candidate.model.key, candidate)
    return Routing(tuple(chain.values())[: switches + 1], dropped=dropped)


def _role(snapshot: Snapshot, name: str) -> FrozenRole:
    if name not in snapshot.roles:
        raise InputError(
            mark("there is no role '{name}'.{hint}", name=name, hint=suggest(name, snapshot.roles))
        )
    return snapshot.roles[name]


def denied_families(snapshot: Snapshot, role: str) -> tuple[str, ...]:
    return _role(snapshot, role).deny_families


def skills_of(snapshot: Snapshot, role: str, skills: Sequence[str] | None) -> list[Skill]:
    """A node's list replaces the role's. Skills are files, so they need the `read` tool."""
    frozen = _role(snapshot, role)
    own = {skill.name: skill for skill in frozen.skills}
    known = snapshot.skills | own
    if skills is None:
        inherited = {}
        if frozen.inherits_skills and "read" in frozen.tools:
            inherited = {name: skill for name, skill in snapshot.skills.items() if not skill.hidden}
        return list((inherited | own).values())
    for name in skills:
        if name not in known:
            hint = suggest(name, known) or mark(" A skill is a file .pi/skills/NAME/SKILL.md.")
            raise InputError(mark("there is no skill '{name}'.{hint}", name=name, hint=hint))
    if skills and "read" not in frozen.tools:
        raise InputError(
            mark("the role '{role}' cannot use skills, because it lacks the tool 'read'.", role=role)
        )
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
