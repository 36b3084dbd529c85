"""Calls that a model may not make in the same turn as others whose results it has not seen."""

from flowboard.domain.transcript import Entry, Reply, ToolCall, ToolResult
from flowboard.llm.replies.arguments import read_arguments
from flowboard.llm.replies.json_text import UnreadableJson
from flowboard.worker.agent.conversation import SUBMIT, last_turn

_FINAL_CALLS = (SUBMIT, "complete")


def why_premature(call: ToolCall, entries: list[Entry]) -> str | None:
    """Why a call of the last reply must wait for another turn. Ask when the calls before it have run."""
    turn = last_turn(entries)
    results = [entry for entry in turn if isinstance(entry, ToolResult)]
    if call.name in _FINAL_CALLS:
        failed = [result.name for result in results if result.error and result.name not in _FINAL_CALLS]
        if failed:
            return (
                f"your call of {failed[0]} in this turn failed. Read its result, then call {call.name} again."
            )
    if call.name == "accept" and turn and isinstance(turn[0], Reply):
        answered = {result.call for result in results}
        for other in turn[0].calls:
            if other.name == "get_result" and other.id in answered and _covers(_node(call), _node(other)):
                return "you asked for this result in the same turn. Read it, then give your verdict."
    return None


def _covers(judged: str, read: str) -> bool:
    """A verdict on a `for_each` node is also one on its items, and a pick is one on the rivals."""
    if "+" in judged and judged.rpartition("+")[0] == read.rpartition("+")[0]:
        return True
    return read == judged or read.startswith(f"{judged}.")


def _node(call: ToolCall) -> str:
    try:
        return str(read_arguments(call.arguments).get("node", "")).strip().casefold()
    except UnreadableJson:
        return ""
