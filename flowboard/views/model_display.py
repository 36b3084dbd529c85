"""Models and roles as commands and screens show them, and the connection test."""

from collections.abc import Iterable
from typing import NamedTuple

from flowboard.config.models.overview import Overview, RoleView
from flowboard.config.providers.builtin import PROVIDERS
from flowboard.config.secrets import redact
from flowboard.domain.errors import InputError
from flowboard.domain.messages.terms import term
from flowboard.domain.models.model import ModelDef
from flowboard.domain.outside_agent import agent_key
from flowboard.domain.result import Failure
from flowboard.domain.snapshot import Snapshot
from flowboard.i18n import mark, tr, translated
from flowboard.views.words import count, one_line

HEADINGS = (mark("Model"), mark("$/M in, out"), mark("Context"), mark("Key"))


class Offer(NamedTuple):
    model: ModelDef
    has_key: bool
    trusted: bool = True

    @property
    def cells(self) -> tuple[str, str, str, str]:
        key = tr("✓ present") if self.has_key else tr("✗ missing")
        if self.model.auth.type == "none":
            key = tr("not needed")
        if not self.trusted:
            key = tr("✗ not trusted")
        return self.model.key, price(self.model), count(self.model.context_window), key


def price(model: ModelDef) -> str:
    if not model.prices:
        return tr("unknown")
    return tr("free") if model.prices.free else f"{model.prices.input:.3g}, {model.prices.output:.3g}"


def offers(overview: Overview) -> list[Offer]:
    """Every model that can be picked: those with a key first, and among them those already in use."""
    models = overview.config.catalogue.offered(list(PROVIDERS))
    has_key: dict[object, bool] = {}
    found = []
    for model in models:
        endpoint = (model.provider, model.auth, model.base_url)
        if endpoint not in has_key:
            has_key[endpoint] = not overview.missing_key(model)
        found.append(Offer(model, has_key[endpoint]))
    found.sort(key=lambda offer: (not offer.has_key, offer.model.key not in overview.snapshot.models))
    with_key = sum(offer.has_key for offer in found)
    return [*found[:with_key], *untrusted_offers(overview), *found[with_key:]]


def untrusted_offers(overview: Overview) -> list[Offer]:
    return [Offer(model, False, trusted=False) for model in overview.config.catalogue.untrusted]


def matching(found: Iterable[Offer], search: str) -> list[Offer]:
    words = search.casefold().split()
    texts = ((offer, f"{offer.model.key} {offer.model.name}".casefold()) for offer in found)
    return [offer for offer, text in texts if all(word in text for word in words)]


def role_mark(view: RoleView) -> str:
    if view.problems:
        return "✗"
    return "!" if view.missing_key or view.dropped else "✓"


def role_notices(view: RoleView) -> list[tuple[str, str]]:
    """The role's errors and then its warnings, each with its mark."""
    warnings = list(filter(None, [view.missing_key, *view.notes]))
    if view.ignored:
        warnings.append(tr("ignored in its file: {keys}.", keys=", ".join(view.ignored)))
    return [
        *(("✗", translated(problem)) for problem in view.problems),
        *(("!", translated(warning)) for warning in warnings),
    ]


def role_settings(view: RoleView) -> list[tuple[str, str, str]]:
    """Each setting's label, value and origin."""
    origin = {name: term(translated(source)) for name, source in view.origin.items()}
    if view.agent:
        runs_on = (tr("model"), agent_key(view.agent), origin["agent"])
        return [runs_on, (tr("thinking"), tr("the agent's own"), ""), (tr("fallbacks"), tr("none"), "")]
    return [
        (tr("model"), view.model or tr("none"), origin.get("model", "")),
        (tr("thinking"), view.thinking or tr("the model's default"), origin.get("thinking", "")),
        (tr("fallbacks"), " → ".join(view.fallbacks) or tr("none"), origin.get("fallbackModels", "")),
    ]


async def try_connection(model: ModelDef) -> tuple[bool, str]:
    """Make one tiny real request. Returns whether it worked, and a message for the user."""
    from flowboard.config.providers.credentials import resolve_credential
    from flowboard.llm.probe import probe

    try:
        answer = await probe(model, await resolve_credential(model))
    except InputError as error:
        return False, translated(str(error))
    if isinstance(answer, Failure):
        return False, one_line(
            redact(tr("{model} failed: {error}", model=model.key, error=answer.message), Snapshot()), 400
        )
    return True, one_line(
        redact(tr("{model} answered: {answer}", model=model.key, answer=answer), Snapshot())
    )
