"""What a whole batch would take, going by the items that have run."""

from flowboard.domain.rules.advance import outside_sample
from flowboard.domain.state import RunState
from flowboard.domain.usage import NO_USAGE
from flowboard.views import words
from flowboard.views.summary import Totals


def sample_projection(state: RunState) -> str:
    return " ".join(_of_batch(state, node.children) for node in state.nodes.values() if node.children).strip()


def _of_batch(state: RunState, children: tuple[str, ...]) -> str:
    items = [state.nodes[child] for child in children]
    tried = [item for item in items if item.attempts]
    if not tried or not any(outside_sample(state, item) for item in items):
        return ""
    scale = len(items) / len(tried)
    usage = sum((item.usage for item in tried), NO_USAGE)
    whole = Totals(round(usage.tokens * scale), usage.cost * scale, usage.estimated, usage.unpriced)
    seconds = sum(
        (each.ended_at or each.started_at) - each.started_at for item in tried for each in item.attempts
    )
    time = words.duration(seconds * scale / min(state.settings.concurrency, len(items)))
    spend = f", {words.tokens(whole)} tokens, cost {words.cost(whole)}" if usage.tokens else ""
    accepted = sum(item.status == "accepted" for item in tried)
    return (
        f"Sample of {items[0].parent}: {accepted} of {len(tried)} accepted. "
        f"Projected for all {len(items)}: about {time}{spend}."
    )
