"""The outcome of an accept or an undo. An engine answers the command before it has written the change."""

import time
from collections.abc import Sequence

from flowboard.api.errors import MERGE_CONFLICT, RefusedError
from flowboard.api.reader import CurrentState
from flowboard.api.values import action_of
from flowboard.domain.errors import listed
from flowboard.domain.state import Node, RunState
from flowboard.domain.subgraphs.nesting import with_descendants
from flowboard.store.lock import engine_alive
from flowboard.views.guidance import unfinished_advice
from flowboard.views.results.outcomes import unfinished_changes, unfinished_message, verdict_action

_POLL_SECONDS = 0.02


def wait_for_changes(current: CurrentState, since: int) -> None:
    """Until the changes that a person ordered after this event are written, or the engine has gone."""
    while True:
        alive = engine_alive(current.folder)
        with current.read() as state:
            waiting = any(each.seq > since and each.by == "person" for each in unfinished_changes(state))
        if not (alive and waiting):
            return
        time.sleep(_POLL_SECONDS)


def require_applied(state: RunState, node_id: str, since: int) -> None:
    """Raise unless each change of the node or its items that moved after this event is applied."""
    for each in with_descendants(state, state.nodes[node_id].candidate_of or node_id):
        node = state.nodes[each]
        if node.change is None or node.change.to == "applied" or node.change.seq <= since:
            continue
        error = _why_not(state, node)
        params = {"node": each, "error": error}
        opening = "Nothing was applied" if each == node_id else f"The change of '{each}' was not applied"
        if node.change.to == "clashed":
            retry = action_of(verdict_action("retry", state, node))
            raise RefusedError(f"{opening}: {error}", MERGE_CONFLICT, params, retry)
        raise RefusedError(
            error if node.change.to == "applying" else f"{opening}: {error}", "not_applied", params
        )


def require_undone(state: RunState, node_ids: Sequence[str]) -> None:
    undone = [each for each in node_ids if state.nodes[each].undone]
    left = [state.nodes[each] for each in node_ids if each not in undone]
    if not left:
        return
    error = _why_not(state, left[0])
    params = {"node": left[0].id, "error": error, "undone": undone, "left": [node.id for node in left]}
    if undone:
        text = f"only partly undone. Undone: {listed(undone, 20)}. Not undone: {listed(params['left'], 20)}."
        raise RefusedError(f"{text}\n{error}", "partly_undone", params)
    if unfinished_changes(state):
        raise RefusedError(error, "not_undone", params)
    raise RefusedError(f"nothing was undone: {error}", "not_undone", params)


def _why_not(state: RunState, node: Node) -> str:
    assert node.change is not None
    message = unfinished_message(state)
    if message and node.change.to in ("applying", "undoing"):
        return unfinished_advice(state) or message.text
    return node.change.detail
