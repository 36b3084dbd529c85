"""Setting up the first model: a provider's, or one on a server at an address that the person gives."""

import re
from pathlib import Path
from urllib.parse import urlsplit

from flowboard.config.links import require_trusted_link
from flowboard.config.models.model_edits import Given, save_model, set_role
from flowboard.config.models.model_file import NO_KEY, check_endpoint, read_models
from flowboard.config.paths import ConfigPaths, Scope
from flowboard.domain.errors import InputError
from flowboard.domain.graph.spec import SUPERVISOR
from flowboard.domain.value import Json
from flowboard.i18n import mark

DEFAULT_WINDOW = 32_768  # small, because a local server seldom reports its context size


def server_address(typed: str) -> str:
    """`localhost:11434` stands for `http://localhost:11434/v1`."""
    address = re.sub(r"/(chat/completions|models)$", "", typed.strip().rstrip("/"))
    address = address if "://" in address else f"http://{address}"
    try:
        return address if urlsplit(check_endpoint(address)).path else f"{address}/v1"
    except ValueError:
        raise InputError(
            mark("the address should be like http://localhost:11434/v1, with no password in it.")
        ) from None


def local_model(address: str, model_id: str, window: int = DEFAULT_WINDOW) -> dict[str, Json]:
    """The definition of a keyless, free model that speaks OpenAI's chat API."""
    return {
        "provider": "graph-local",
        "id": model_id,
        "name": model_id,
        "api": "openai-completions",
        "baseUrl": address,
        "input": ["text"],
        "contextWindow": window,
        "maxTokens": min(8192, window // 4),
        "reasoning": False,
        "cost": {"input": 0, "output": 0, "cacheRead": 0, "cacheWrite": 0},
        "auth": {"type": "env", "variable": NO_KEY},
    }


def context_advice(window: int) -> str:
    return mark(
        "The server must be started with a context of {window:,} tokens. Ollama's is often "
        "only 4,096: start it with `OLLAMA_CONTEXT_LENGTH={window} ollama serve`.",
        window=window,
    )


def use_by_default(project: Path, key: str, scope: Scope) -> Path:
    """Sets the supervisor's model, which every role without its own also uses."""
    return set_role(project, {"scope": scope, "role": SUPERVISOR, "value": {"model": key}})


def use_local_model(project: Path, definition: dict[str, Json], scope: Scope) -> Path:
    save_model(project, {"scope": scope, "value": definition})
    return use_by_default(project, f"{definition['provider']}/{definition['id']}", scope)


def starting_definition(project: Path, given: Given) -> dict[str, Json]:
    """The definition that flags are applied to: the model in that scope's file, or else a minimal one."""
    value, paths = given["value"], ConfigPaths(project)
    path = paths.models_file("global" if given.get("scope") == "global" else "project")
    require_trusted_link(paths, path)
    models = read_models(path).models
    if known := models.get(f"{value.get('provider')}/{value.get('id')}"):
        return known.model_dump(by_alias=True, exclude_unset=True)
    return local_model("", value.get("id", ""), value.get("contextWindow", DEFAULT_WINDOW))
