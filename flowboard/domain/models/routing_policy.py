"""The fallback chain of a role that has a routing profile."""

from collections.abc import Sequence
from dataclasses import dataclass

from flowboard.domain.errors import InputError, listed
from flowboard.domain.models.families import family_of
from flowboard.domain.models.model import Candidate, Thinking
from flowboard.domain.models.routing_checks import find_model, preflight
from flowboard.domain.models.thinking import split_level
from flowboard.domain.snapshot import FrozenRole, RoutedModel, RoutingProfile, Snapshot


@dataclass(frozen=True)
class ProfileRouter:
    snapshot: Snapshot
    role: FrozenRole
    profile: RoutingProfile
    thinking: Thinking | None
    producers: Sequence[str]

    def primary(self, chosen: str | None) -> Candidate:
        """The chosen model, which must be a candidate, or else the first candidate that passes its checks."""
        if chosen:
            self._require_candidate(chosen)
            return self.check(chosen)
        reasons = []
        for entry in self.profile.candidates:
            try:
                return self.check(entry.model)
            except InputError as error:
                reasons.append(error.message)
        raise InputError(
            f"no model of the routing profile '{self.profile.name}' may serve: {' '.join(reasons)}"
        )

    def fallbacks(self, primary: Candidate) -> tuple[Sequence[str], int]:
        """The models to fall back to, and how many switches are allowed."""
        preference, profile = self.role.preference, self.profile
        if "fallbackModels" in preference.pinned:
            if profile.approved is not None:
                for name in preference.fallbacks:
                    self._require_candidate(name)
                if not profile.switches:
                    return preference.fallbacks, 0
            return preference.fallbacks, len(preference.fallbacks)
        if profile.whole_pool:
            return [entry.model for entry in profile.candidates if entry.tools], profile.switches
        names = [entry.model for entry in profile.candidates]
        return names[names.index(primary.model.key) + 1 :], profile.switches

    def check(self, written: str) -> Candidate:
        entry = self._entry(written)
        fixed = entry.thinking if entry else None
        stated = self.thinking or split_level(written)[1]
        if fixed and stated and fixed != stated:
            raise InputError(f"the routing profile fixes '{written}' at thinking '{fixed}', not '{stated}'.")
        candidate = preflight(self.snapshot, self.role, written, stated or fixed)
        if problem := self._problem(candidate, entry):
            raise InputError(f"'{candidate.model.key}' {problem}.")
        return candidate

    def _entry(self, written: str) -> RoutedModel | None:
        name = split_level(written)[0]
        key = name if "/" in name else find_model(self.snapshot, name, self.role.preference.provider).key
        return next((entry for entry in self.profile.candidates if entry.model == key), None)

    def _require_candidate(self, written: str) -> None:
        if not self._entry(written):
            kind = "a candidate" if self.profile.approved is None else "an approved candidate"
            names = listed(entry.model for entry in self.profile.candidates)
            raise InputError(
                f"'{written}' is not {kind} of the routing profile '{self.profile.name}': {names}."
            )

    def _problem(self, candidate: Candidate, entry: RoutedModel | None) -> str | None:
        profile, model = self.profile, candidate.model
        takes: tuple[str, ...] = ("text", "image") if model.images else ("text",)
        if entry and entry.inputs:
            takes = entry.inputs
        if model.provider in profile.quarantined:
            return "is from a quarantined provider"
        if lacking := [kind for kind in profile.inputs if kind not in takes]:
            return f"does not take {listed(lacking)} input"
        if entry and profile.needs_tools and entry.tools is False:
            return "cannot call tools"
        if entry and profile.max_level is not None and entry.level > profile.max_level:
            return f"is at level L{entry.level}, above the profile's L{profile.max_level}"
        if family_of(model.key) in map(family_of, self._checked_models()):
            return f"is of the same family ('{family_of(model.key)}') as the work that it would check"
        return None

    def _checked_models(self) -> Sequence[str]:
        if self.profile.other_family_than == "supervisor":
            return [self.snapshot.default_model or ""]
        return self.producers if self.profile.other_family_than else ()


def profile_router(
    snapshot: Snapshot, role: FrozenRole, thinking: Thinking | None, producers: Sequence[str]
) -> ProfileRouter | None:
    """None for a role with no profile, and for a cross-family reviewer that has nothing to review."""
    profile = snapshot.routing.get(role.routing or "")
    if not profile or (profile.other_family_than == "producers" and not producers and not profile.approved):
        return None
    return ProfileRouter(snapshot, role, profile, thinking, producers)
