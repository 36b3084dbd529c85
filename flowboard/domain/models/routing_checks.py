"""Checking that a role may use a given model."""

from fnmatch import fnmatchcase

from flowboard.domain.errors import InputError, listed, suggest
from flowboard.domain.graph.spec import SUPERVISOR
from flowboard.domain.models.families import is_denied
from flowboard.domain.models.model import Candidate, ModelDef, Thinking
from flowboard.domain.models.thinking import is_above, levels_of, split_level
from flowboard.domain.snapshot import FrozenRole, Snapshot


def preflight(snapshot: Snapshot, role: FrozenRole, written: str, stated: Thinking | None) -> Candidate:
    """The model and its level, or an InputError that says why not. `stated` overrides a `:LEVEL`."""
    name, suffix = split_level(written)
    _check_family(role, name)
    model = find_model(snapshot, name, role.preference.provider)
    _check_family(role, model.key)
    _check_scope(snapshot, role, model.key)
    level = stated or suffix or role.preference.role_thinking
    if level:
        _check_level(role, model, level)
        return Candidate(model=model, thinking=level)
    preferred = role.preference.liked_thinking
    if preferred and preferred in levels_of(model) and not is_above(preferred, role.max_thinking):
        return Candidate(model=model, thinking=preferred)
    return Candidate(model=model)


def find_model(snapshot: Snapshot, name: str, provider: str | None = None) -> ModelDef:
    """A bare id is looked up under `provider`, or else under the supervisor's, or else must be unique."""
    name = snapshot.model_aliases.get(name, name)
    if name in snapshot.models:
        return snapshot.models[name]
    default_provider = provider or (snapshot.default_model or "").partition("/")[0]
    if model := snapshot.models.get(f"{default_provider}/{name}"):
        return model
    matches = [] if provider else [model for model in snapshot.models.values() if model.id == name]
    if len(matches) == 1:
        return matches[0]
    if matches:
        raise InputError(f"'{name}' could be {listed(model.key for model in matches)}. Write one in full.")
    known = suggest(name, snapshot.models)
    raise InputError(snapshot.unavailable.get(name) or f"the model '{name}' is not one of this run's.{known}")


def _check_family(role: FrozenRole, key: str) -> None:
    if family := next((family for family in role.deny_families if is_denied(key, [family])), None):
        hint = ""
        if role.name == SUPERVISOR:
            hint = " A project's choice of it needs your trust. Run `flowboard trust`."
        raise InputError(
            f"'{key}' is of the family '{family}', which modelScope.denyFamilies in settings.json forbids."
            + hint
        )


def is_on_list(key: str, allowed: tuple[str, ...], default: str | None) -> bool:
    if "inherit" in allowed and key == default:
        return True
    return any(fnmatchcase(key.lower(), pattern.lower()) for pattern in allowed)


def _check_scope(snapshot: Snapshot, role: FrozenRole, key: str) -> None:
    for allowed in role.allow:
        if not is_on_list(key, allowed, snapshot.default_model):
            permitted = listed(allowed) or "nothing"
            raise InputError(
                f"'{key}' is outside modelScope.allow in settings.json, which has {permitted}. "
                "Your own list also applies to a project's choices until you trust it. Run `flowboard trust`."
            )


def _check_level(role: FrozenRole, model: ModelDef, level: Thinking) -> None:
    levels = levels_of(model)
    if level not in levels:
        raise InputError(
            f"'{model.key}' has no thinking level '{level}'; it has {', '.join(levels) or 'none'}. "
            f"Set one with `flowboard models set --role {role.name} --thinking LEVEL`."
        )
    if is_above(level, role.max_thinking):
        raise InputError(f"thinking '{level}' is above maxThinking ('{role.max_thinking}') in settings.json.")
