"""The time and cost of a whole batch, projected from the items that have run."""

from flowboard.domain.best_of import contest
from flowboard.domain.messages.message import Message
from flowboard.domain.rules.advance import outside_sample
from flowboard.domain.state import RunState
from flowboard.domain.usage import NO_USAGE
from flowboard.domain.words import has_spend
from flowboard.views.summary import Totals


def sample_message(state: RunState) -> Message:
    batches = [_of_batch(state, node.children) for node in state.nodes.values() if node.children]
    return Message.of("sample_finished", batches=[batch for batch in batches if batch])


def sample_projection(state: RunState) -> str:
    return sample_message(state).text


def _of_batch(state: RunState, children: tuple[str, ...]) -> Message | None:
    items = [state.nodes[child] for child in children]
    tried = [item for item in items if any(each.attempts for each in contest.spenders_of(state, item))]
    if not tried or not any(outside_sample(state, item) for item in items):
        return None
    node, total = items[0].parent, len(items)
    accepted = sum(item.status == "accepted" for item in tried)
    scale = total / len(tried)
    workers = [each for item in tried for each in contest.spenders_of(state, item)]
    worked = sum(each.seconds(each.ended_at) for node in workers for each in node.attempts if each.ended_at)
    seconds = round(worked * scale / min(state.settings.concurrency, total), 3)
    usage = sum((node.usage for node in workers), NO_USAGE)
    if not has_spend(usage):
        return Message.of(
            "sample_time", node=node, accepted=accepted, tried=len(tried), total=total, seconds=seconds
        )
    whole = Totals(
        round(usage.tokens * scale), usage.cost * scale, usage.estimated, usage.unpriced, usage.unreported
    )
    return Message.of(
        "sample_time_and_cost",
        node=node,
        accepted=accepted,
        tried=len(tried),
        total=total,
        seconds=seconds,
        usage={name: value for name, value in whole._asdict().items() if value is not None},
    )
