"""`opus`, `sonnet` and the like: the newest Claude model of that line which the user has a key for."""

import re
from collections.abc import Callable
from functools import cached_property
from typing import NamedTuple

from flowboard.config.models.catalogue import Catalogue
from flowboard.domain.errors import InputError
from flowboard.domain.models.model import ModelDef
from flowboard.domain.models.thinking import split_level

_ALIAS = re.compile(
    r"(?:([^/\s]+)/)?(?:claude-)?(opus|sonnet|haiku|fable)(?:plan)?(?:\[1m\])?", re.IGNORECASE
)
_VERSION = r"\d{1,2}(?:[-.]\d{1,2})?(?!\d)"
_CLAUDE = re.compile(rf"(?:^|[/.])claude-(?:({_VERSION})-)?([a-z]+)(?:-({_VERSION}))?")


class Alias(NamedTuple):
    provider: str | None
    line: str


def means_default(name: str) -> bool:
    return name.lower() in ("inherit", "default")


def _version_in(model: ModelDef, line: str) -> tuple[int, ...] | None:
    match = _CLAUDE.search(model.id.lower())
    if not match or match[2] != line:
        return None
    return tuple(map(int, re.findall(r"\d+", match[1] or match[3] or "")))


class ModelAliases:
    def __init__(self, catalogue: Catalogue) -> None:
        self._catalogue = catalogue

    @cached_property
    def _usable(self) -> list[ModelDef]:
        """Declared models first, since a person who has set up a relay means it to be used."""
        try:
            keys = self._catalogue.keys
            offered = self._catalogue.offered(keys.ready_providers())
            return [model for model in offered if "claude" in model.id.lower() and not keys.missing(model)]
        except InputError:
            return []  # auth.json is broken, which is reported when a key from it is needed

    def parse(self, written: str) -> Alias | None:
        """None for any other name, and for that of a declared model."""
        name = split_level(written)[0]
        match = _ALIAS.fullmatch(name)
        if not match or any(name in (key, key.partition("/")[2]) for key in self._catalogue.declared):
            return None
        return Alias(match[1], match[2].lower())

    def resolve(
        self,
        written: str,
        *,
        provider: str | None = None,
        beside: str | None = None,
        allows: Callable[[str], bool] = lambda _: True,
    ) -> str | None:
        """The full name, with any `:LEVEL`. It must be of `provider`, and that of `beside` is preferred."""
        alias = self.parse(written)
        if not alias:
            return written
        provider = alias.provider or provider
        models = [model for model in self._usable if provider in (None, model.provider)]
        models = [each for each in models if _version_in(each, alias.line) is not None and allows(each.key)]
        if not models:
            return None
        preferred = (beside or "").partition("/")[0]
        models = _of_provider(models, preferred) or _of_provider(models, models[0].provider)
        # Of two with one version, the longer name is a dated, faster or dearer variant.
        newest = max(models, key=lambda model: (_version_in(model, alias.line), -len(model.id)))
        return ":".join(filter(None, [newest.key, split_level(written)[1]]))


def _of_provider(models: list[ModelDef], provider: str) -> list[ModelDef]:
    return [model for model in models if model.provider == provider]
