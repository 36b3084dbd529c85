"""Resolving a model's key reference. Keys are looked up when they are needed, and never stored."""

import asyncio
import os
import time
from collections import ChainMap
from dataclasses import dataclass, field, replace

from flowboard.config.models.model_file import is_loopback
from flowboard.config.providers import value_forms
from flowboard.config.providers.builtin import ANTHROPIC_TOKEN, OWN_ENDPOINT_ONLY, PROVIDERS, is_official
from flowboard.config.providers.pi_providers import (
    Login,
    PiProvider,
    logins_file,
    read_logins,
    read_providers,
)
from flowboard.config.secrets import remember
from flowboard.domain.errors import InputError
from flowboard.domain.models.credential import Credential
from flowboard.domain.models.model import AuthRef, ModelDef
from flowboard.i18n import joined, mark

# A password manager may ask for a fingerprint each time, so a command in auth.json runs once.
_from_commands: dict[str, str] = {}

_CLAUDE_PLAN_TOKEN = "sk-ant-oat"
_CLAUDE_PLAN_RULE = mark("Anthropic allows a Claude plan in its own programs only")
_UNUSABLE_SIGN_INS = {
    "anthropic": _CLAUDE_PLAN_RULE,
    "openai": mark("a ChatGPT plan refuses the output limit that flowboard's budget depends on"),
}


@dataclass(frozen=True)
class _Source:
    """Where a key is, before any command has been run for it."""

    form: str = field(default="", repr=False)
    bearer: bool = False
    once: bool = False
    environment: dict[str, str] = field(default_factory=dict, repr=False)
    file: str = ""  # the name of Pi's file that has it
    sign_in: bool = False
    passed_over: str = ""  # why a sign-in that ranks higher is not used

    @property
    def is_claude_plan(self) -> bool:
        key = value_forms.expand(self.form, {**os.environ, **self.environment})
        return key.strip().startswith(_CLAUDE_PLAN_TOKEN)

    @property
    def place(self) -> str:
        return self.file or ", ".join(f"${name}" for name in value_forms.variables_in(self.form))


class Keys:
    """Key lookups against Pi's files, which are read once."""

    def __init__(self) -> None:
        self._providers = read_providers()
        self._logins = read_logins()

    def missing(self, model: ModelDef) -> str | None:
        try:
            source = self.source(model)
        except InputError as error:
            return str(error)
        for form in (source.form, *self.headers(model).values()):
            for name in value_forms.unset_in(form, ChainMap(source.environment, os.environ)):
                needed = mark(
                    "{model} needs ${name}, which is not set. Run `export {name}=…`.",
                    model=model.key,
                    name=name,
                )
                return joined(" ", filter(None, [needed, source.passed_over]))
        return _plan_token_refusal(model) if source.is_claude_plan else None

    def describe(self, model: ModelDef) -> str:
        """Which key or sign-in a model that has one uses."""
        source = self.source(model)
        if source.sign_in:
            return mark("{model} uses Pi's sign-in to {name}.", model=model.key, name=model.auth.name)
        if not source.form:
            return mark("{model} needs no key.", model=model.key)
        found = mark("{model} has a key. It is in {place}.", model=model.key, place=source.place)
        return joined(" ", filter(None, [found, source.passed_over]))

    def ready_providers(self) -> list[str]:
        """The built-in providers that there is a key for."""
        probes = (
            ModelDef(
                provider=name, id="", api=row.api, base_url=row.base_url, auth=AuthRef(type="pi", name=name)
            )
            for name, row in PROVIDERS.items()
        )
        return [probe.provider for probe in probes if not self.missing(probe)]

    def headers(self, model: ModelDef) -> dict[str, str]:
        provider = self._providers.get(model.provider)
        if not provider:
            return {}
        layers = [provider.headers, *(layer.headers for layer in provider.layers(model.id))]
        return {name: form for layer in layers for name, form in layer.items()}

    def source(self, model: ModelDef) -> _Source:
        if model.auth.type == "none":
            return _Source()
        if model.auth.type == "env":
            return _Source(f"${{{model.auth.name}}}")
        name = model.auth.name
        declared = self._providers.get(name) or PiProvider.empty()
        from_file = None
        if declared.api_key:
            from_file = _Source(declared.api_key, declared.auth_header, file="models.json")
        if name in OWN_ENDPOINT_ONLY and not is_official(name, model.base_url):
            if from_file and model.provider == name:  # the user wrote this key beside this address
                return from_file
            raise InputError(
                mark(
                    "the credentials of {name} go to its own endpoint only, not to {base_url}.",
                    name=name,
                    base_url=model.base_url,
                )
            )
        login = self._logins.get(name)
        problem = login and _login_problem(name, login, model)
        if login and not problem:
            return _from_login(name, login, declared.auth_header)
        if problem and not from_file and name not in PROVIDERS:
            raise InputError(problem)
        return replace(from_file or _from_environment(name, model, declared), passed_over=problem or "")


def _login_problem(name: str, login: Login, model: ModelDef) -> str | None:
    unused = mark("Pi's sign-in to {name} is not used", name=name)
    if login.type != "oauth":
        return (
            mark("{unused}: {why}.", unused=unused, why=_CLAUDE_PLAN_RULE)
            if login.key.startswith(_CLAUDE_PLAN_TOKEN)
            else None
        )
    if not is_official(name, model.base_url):
        return mark(
            "{unused}: it goes to its own endpoint only, not to {base_url}.",
            unused=unused,
            base_url=model.base_url,
        )
    if name in _UNUSABLE_SIGN_INS:
        return mark("{unused}: {why}.", unused=unused, why=_UNUSABLE_SIGN_INS[name])
    if not login.access or login.expires <= time.time() * 1000:
        return mark("{unused}: it has expired. Sign in again with Pi (`/login`).", unused=unused)
    return None


def _plan_token_refusal(model: ModelDef) -> str:
    return mark(
        "the key of {model} is a sign-in token, and {claude_plan_rule}. Use an API key.",
        model=model.key,
        claude_plan_rule=_CLAUDE_PLAN_RULE,
    )


def _from_login(name: str, login: Login, bearer: bool) -> _Source:
    if login.type == "oauth":
        return _Source("$TOKEN", bearer=True, environment={"TOKEN": login.access}, sign_in=True)
    variable = f"${PROVIDERS[name].variable}" if name in PROVIDERS else ""
    file = "auth.json" if login.key or login.env else ""
    return _Source(login.key or variable, bearer, once=True, environment=login.env, file=file)


def _from_environment(name: str, model: ModelDef, declared: PiProvider) -> _Source:
    token = _Source(f"${ANTHROPIC_TOKEN}", bearer=True)
    if name == "anthropic" and os.environ.get(ANTHROPIC_TOKEN) and not token.is_claude_plan:
        return token
    if name in PROVIDERS:
        return _Source(f"${PROVIDERS[name].variable}", declared.auth_header)
    if model.provider == name and (is_loopback(model.base_url) or declared.headers):
        return _Source()
    raise InputError(
        mark(
            "{model} needs the key of the provider '{name}'. Add it to {logins_file}, or as apiKey "
            "in the models.json beside that.",
            model=model.key,
            name=name,
            logins_file=logins_file(),
        )
    )


def missing_credential(model: ModelDef) -> str | None:
    """Why there is no key for the model, and how to fix that. It runs no command."""
    try:
        return Keys().missing(model)
    except InputError as error:
        return str(error)


async def resolve_credential(model: ModelDef) -> Credential:
    keys = await asyncio.to_thread(Keys)
    if reason := keys.missing(model):
        raise InputError(reason)
    source = keys.source(model)
    environment = {**os.environ, **source.environment}
    key = _from_commands.get(source.form) if source.once else None
    key = key or (await value_forms.resolve(source.form, environment, f"the key of {model.key}")).strip()
    if source.once and value_forms.is_command(source.form):
        _from_commands[source.form] = key
    headers = {
        name: (await value_forms.resolve(form, environment, f"the header {name} of {model.key}")).strip()
        for name, form in keys.headers(model).items()
    }
    remember(key, headers)
    if any(_CLAUDE_PLAN_TOKEN in value for value in (key, *headers.values())):  # as from a command
        raise InputError(_plan_token_refusal(model))
    # An HTTP library's error about such a value would quote it.
    if not all(value.isascii() and value.isprintable() for value in (key, *headers.values())):
        raise InputError(
            mark(
                "the key or a header of {model} has a line break or a non-ASCII character in it.",
                model=model.key,
            )
        )
    return Credential(key, source.bearer, headers)
