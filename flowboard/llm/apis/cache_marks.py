"""Places Anthropic's fourth cache mark. The others end the tools, the system prompt and the request."""

from flowboard.domain.value import Json


def mark_history(body: dict[str, Json]) -> None:
    """Mark where another request is known to have left an entry.

    Anthropic looks for one only 20 blocks before a mark, which a turn with ten calls already passes.
    """
    from_user = [message["content"] for message in body["messages"] if message["role"] == "user"]
    if len(from_user) > 1:
        block = from_user[-2][-1]  # the end of the last request
    elif len(from_user[0]) > 1:
        block = from_user[0][0]  # what the first prompt shares with other conversations
    else:
        return
    block["cache_control"] = {"type": "ephemeral", "ttl": "5m"}
