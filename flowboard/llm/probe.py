"""Small real requests that check a model during set-up."""

import asyncio
from contextlib import aclosing

from flowboard.domain.errors import InputError
from flowboard.domain.models.credential import Credential
from flowboard.domain.models.model import Candidate, ModelDef
from flowboard.domain.result import Failure
from flowboard.domain.transcript import Prompt
from flowboard.i18n import mark
from flowboard.llm.client import Clients
from flowboard.llm.request import CompletionRequest

PROBE_SECONDS = 60.0


async def probe(model: ModelDef, credential: Credential) -> str | Failure:
    """The model's reply to a one-line prompt."""
    prompt = Prompt(text="Reply with the one word: ready")
    request = CompletionRequest(
        Candidate(model=model), "", [prompt], min(64, model.max_tokens), seconds=PROBE_SECONDS
    )
    async with aclosing(Clients()) as clients:
        outcome = (await clients.ask(request, credential, lambda *_: None)).outcome
    if not isinstance(outcome, Failure):
        return outcome.text.strip() or mark("(an answer with no text)")
    if outcome.kind == "timeout":
        return Failure(
            kind="timeout",
            message=mark("no answer came in {probe_seconds:g} seconds", probe_seconds=PROBE_SECONDS),
        )
    return outcome


async def served_models(base_url: str) -> list[str]:
    """The ids that an OpenAI-style server lists. No key is sent."""
    return await asyncio.to_thread(_list_models, base_url.rstrip("/") + "/models")


def _list_models(url: str) -> list[str]:
    import httpx2
    from socksio import SOCKSError

    from flowboard.llm.transport import USER_AGENT, checked_proxy
    from flowboard.network import NOT_SOCKS

    try:
        proxy = checked_proxy(url)
        headers = {"user-agent": USER_AGENT}
        response = httpx2.get(url, headers=headers, proxy=proxy, trust_env=False, timeout=10)
        return [str(entry["id"]) for entry in response.raise_for_status().json()["data"] or ()]
    except httpx2.HTTPStatusError as error:
        reason = mark("it answered HTTP {status_code}", status_code=error.response.status_code)
    except (httpx2.HTTPError, httpx2.InvalidURL) as error:
        reason = str(error) or mark("it did not answer")
    except SOCKSError:
        reason = NOT_SOCKS
    except (ValueError, LookupError, TypeError):
        reason = mark("its answer is not a list of models")
    raise InputError(
        mark(
            "no models could be listed at {url}: {reason}. Check that the server runs; its "
            "address usually ends in /v1.",
            url=url,
            reason=reason,
        )
    )
