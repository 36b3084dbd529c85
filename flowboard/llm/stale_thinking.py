"""Claude rejects its own thinking once anything before it has changed, as when the history is shortened.

The request is then sent again without it, and the reply is marked. Later requests leave out the thinking
before that reply too, so that they begin as that request did, and all newer thinking stays valid.
"""

from collections.abc import Awaitable, Callable
from dataclasses import replace

from flowboard.domain.result import Failure
from flowboard.domain.transcript import Reply
from flowboard.llm.request import Completion, CompletionRequest

_REJECTION = "bound to a different conversation"


async def ask_without_stale_thinking(
    request: CompletionRequest, send: Callable[[CompletionRequest], Awaitable[Completion]]
) -> Completion:
    marked = [
        index
        for index, entry in enumerate(request.entries)
        if isinstance(entry, Reply) and entry.resets_thinking
    ]
    completion = await send(_without_thinking(request, max(marked, default=0)))
    if not (isinstance(completion.outcome, Failure) and _REJECTION in completion.outcome.message):
        return completion
    # One reservation pays for both requests. A rejection is free, unless the provider counted its tokens.
    rejected = completion.at_most or completion.usage
    if 2 * rejected.tokens > request.max_output:
        return completion
    request = replace(request, max_output=request.max_output - rejected.tokens)
    completion = await send(_without_thinking(request, len(request.entries)))
    if rejected.tokens:
        completion = replace(completion, at_most=(completion.at_most or completion.usage) + rejected)
    if isinstance(completion.outcome, Reply):
        return replace(completion, outcome=completion.outcome.model_copy(update={"resets_thinking": True}))
    return completion


def _without_thinking(request: CompletionRequest, end: int) -> CompletionRequest:
    """Replies that name no model are sent without their thinking."""
    earlier = [
        entry.model_copy(update={"model": ""}) if isinstance(entry, Reply) else entry
        for entry in request.entries[:end]
    ]
    return replace(request, entries=[*earlier, *request.entries[end:]])
