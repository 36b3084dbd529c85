"""Replacing the aliases among a role's models, and saying what became of each."""

from flowboard.config.loaded import Config
from flowboard.config.models.model_aliases import means_default
from flowboard.domain.graph.spec import SUPERVISOR
from flowboard.domain.models.families import is_denied
from flowboard.domain.models.routing_checks import is_on_list
from flowboard.domain.models.thinking import split_level
from flowboard.domain.snapshot import FrozenRole


def with_full_names(config: Config, role: FrozenRole, default: str | None, listed: int) -> FrozenRole:
    """The role's `model` lists this many models. If the first stands for none, the next is used."""
    preference = role.preference
    written = [*filter(None, [preference.model]), *preference.fallbacks]
    if not any(means_default(name) or config.aliases.parse(name) for name in written):
        return role

    def resolve(name: str) -> str | None:
        if means_default(name):
            return default
        return config.aliases.resolve(
            name, provider=preference.provider, beside=default, allows=lambda key: _allows(role, default, key)
        )

    full = {name: resolve(name) for name in written}
    notes = [f"'{name}' stands for {key}." for name, key in full.items() if key not in (None, name)]
    missing = {name: _unresolved(name) for name, key in full.items() if key is None}
    changes: dict[str, object] = {"fallbacks": tuple(filter(None, map(full.get, preference.fallbacks)))}
    if preference.model:
        choices = written[: max(listed, 1)]
        if role.name != SUPERVISOR:
            choices += [name for _, name in config.settings.found("default_model")]
        changes["model"] = next(filter(None, map(resolve, filter(None, choices))), None)
    if preference.model in missing:
        instead = changes["model"] or f"the supervisor's model, {default or 'once that is chosen'}"
        notes.append(f"{missing.pop(preference.model)}, so it runs on {instead}.")
        changes["liked_thinking"] = split_level(preference.model)[1] or preference.liked_thinking
    notes += [f"not a fallback: {reason}." for reason in missing.values()]
    if role.routing and not preference.pinned:
        notes = []  # its routing profile chooses the models
    return role.model_copy(
        update={"preference": preference.model_copy(update=changes), "notes": (*role.notes, *notes)}
    )


def _unresolved(name: str) -> str:
    return f"'{split_level(name)[0]}' stands for no model that has a key and is allowed"


def _allows(role: FrozenRole, default: str | None, key: str) -> bool:
    default = split_level(default or "")[0]
    return not is_denied(key, role.deny_families) and all(
        is_on_list(key, each, default) for each in role.allow
    )
