"""The entry point for model requests. Importing an SDK takes seconds, so it is done lazily, in a thread."""

import asyncio
import importlib
import threading
from dataclasses import replace
from functools import cache
from types import ModuleType
from typing import TYPE_CHECKING

from flowboard.current_run import cancel_if_lost
from flowboard.domain.errors import InputError
from flowboard.domain.models.credential import Credential
from flowboard.domain.models.model import Api, ModelDef
from flowboard.domain.result import Failure
from flowboard.llm.failures import redacted
from flowboard.llm.replies.reasoning import with_reasoning_apart
from flowboard.llm.request import Completion, CompletionRequest, Listener

if TYPE_CHECKING:
    from flowboard.llm.endpoint import Endpoint

# Each API's module, and the extra that installs what it imports.
_MODULES: dict[Api, tuple[str, str]] = {
    "openai-completions": ("openai", ""),
    "openai-responses": ("openai", ""),
    "anthropic-messages": ("anthropic", ""),
    "google-generative-ai": ("google", ""),
    "azure-openai-responses": ("openai", "[azure]"),
    "google-vertex": ("google", "[vertex]"),
    "bedrock-converse-stream": ("bedrock", "[bedrock]"),
}
_SPACING_SECONDS = 0.006  # between the starts of requests: about the CPU time of one turn
_importing = threading.Lock()  # pydantic-ai's import cycles can deadlock two threads


@cache
def _load(api: Api) -> ModuleType:
    with _importing:
        module = importlib.import_module(f"flowboard.llm.apis.{_MODULES[api][0]}")
        # pydantic-ai reads usage with these tables, and would otherwise load them on the event loop.
        importlib.import_module("genai_prices.data_snapshot").get_snapshot()
        return module


def _connect(model: ModelDef, credential: Credential) -> "Endpoint | Failure":
    try:
        endpoint: Endpoint = _load(model.api).connect(model, credential)
    except ImportError as error:
        original = error.__cause__ if isinstance(error.__cause__, ImportError) else error
        missing = original.name or error
        advice = f"In flowboard's folder, run: pip install '.{_MODULES[model.api][1]}'"
        return Failure(
            kind="denied", message=f"{model.api} needs a package that is missing ({missing}). {advice}"
        )
    except InputError as error:  # a missing cloud login or an unusable proxy, which a person must put right
        return Failure(kind="auth", message=str(error))
    except Exception as error:  # each SDK has its own errors for a bad address or an absent cloud login
        return Failure(kind="bad_request", message=f"no client could be set up: {error}")
    return endpoint


class Clients:
    """A run's connections: one endpoint for each model and key, with no concurrency limit."""

    def __init__(self) -> None:
        self._endpoints: dict[object, asyncio.Future[Endpoint | Failure]] = {}
        self._next_start = 0.0

    async def connect(self, model: ModelDef, credential: Credential) -> "Endpoint | Failure":
        key = (model.key, credential.key, credential.bearer, *credential.headers.items())
        if key not in self._endpoints:
            self._endpoints[key] = asyncio.ensure_future(asyncio.to_thread(_connect, model, credential))
        endpoint = await asyncio.shield(self._endpoints[key])
        if isinstance(endpoint, Failure) and endpoint.pauses_run:
            self._endpoints.pop(key, None)  # so that a resumed run tries again
        return endpoint

    async def ask(self, request: CompletionRequest, credential: Credential, listen: Listener) -> Completion:
        endpoint = await self.connect(request.candidate.model, credential)
        await self._stagger()
        await cancel_if_lost()
        if isinstance(endpoint, Failure):
            completion = Completion(endpoint)
        else:
            completion = await endpoint.ask(request, listen)
        if isinstance(completion.outcome, Failure):
            return replace(completion, outcome=redacted(completion.outcome, credential))
        return replace(completion, outcome=with_reasoning_apart(completion.outcome, request.entries))

    async def _stagger(self) -> None:
        """Space requests out. Agents that start together stay in step, and would queue for the CPU."""
        now = asyncio.get_running_loop().time()
        start = max(now, self._next_start)
        self._next_start = start + _SPACING_SECONDS
        if start > now:
            await asyncio.sleep(start - now)

    async def aclose(self) -> None:
        while self._endpoints:
            endpoint = await self._endpoints.popitem()[1]
            if not isinstance(endpoint, Failure):
                await endpoint.aclose()
