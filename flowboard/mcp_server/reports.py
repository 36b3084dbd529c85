"""How a run stands, in words for a caller. Text from agents, files and commands is always quoted.

No report gives the command with which the person answers: a caller may have a shell.
"""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from flowboard.domain import words
from flowboard.domain.errors import listed
from flowboard.domain.rules.callers import caller_may_resume
from flowboard.domain.rules.pauses import status_message
from flowboard.domain.rules.soft_caps import has_soft_caps
from flowboard.domain.state import ENDED, Node, RunState
from flowboard.domain.words import money, one_line, plural
from flowboard.views.best_of.names import without_names
from flowboard.views.inbox import inbox
from flowboard.views.results import outcomes
from flowboard.views.text.excerpts import quoted
from flowboard.views.words import shown_status

ROWS = 40  # of nodes or runs in one reply
_ITEMS = 8  # of questions, warnings and the like


def headline(state: RunState, alive: bool) -> str:
    counts = Counter(outcomes.display_status(state, node) for node in outcomes.listed_nodes(state))
    nodes = ", ".join(f"{count:,} {status}" for status, count in counts.items()) or "no nodes yet"
    return f"Run {state.id} is {shown_status(state, alive)}: {nodes}."


def amounts(caps: dict[str, float]) -> str:
    return ", ".join(money(value) if cap == "cost" else f"{value:,.10g} {cap}" for cap, value in caps.items())


def status_page(state: RunState, alive: bool, offset: int) -> str:
    rows = [_row(state, node) for node in list(outcomes.listed_nodes(state))[offset : offset + ROWS]]
    rest = outcomes.node_count(state) - offset - len(rows)
    if rest > 0:
        rows.append(f"[{rest:,} more: status with offset {offset + len(rows)}]")
    messages = _messages(state.user_messages if state.caller_supervises else ())
    return "\n".join([*overview(state, alive), *messages, *_titled("Nodes:", rows)])


def changes_page(state: RunState, alive: bool, since: int, messages_read: int) -> str:
    changed = [node for node in outcomes.listed_nodes(state) if node.seq > since]
    changed.sort(key=lambda node: not node.fault)  # so that a failure is not among those left out
    rows = [_row(state, node) for node in changed[:ROWS]]
    if len(changed) > ROWS:
        rows.append(f"[{len(changed) - ROWS:,} more: status lists every node]")
    messages = _messages(state.user_messages[messages_read:] if state.caller_supervises else ())
    changes = _titled("Changed:", rows) or ["No node has changed."]
    return "\n".join([*overview(state, alive), *messages, *changes])


def overview(state: RunState, alive: bool) -> Iterator[str]:
    yield headline(state, alive)
    yield _spending(state)
    if state.status in ("paused", "failed") and state.reason:
        yield quoted(one_line(status_message(state).text, 600))
    yield from warnings(state)
    yield from _for_caller(state)
    if titles := [item.title for item in inbox(state, "plain")]:
        told = listed(titles, _ITEMS)  # worded for the person, so "your" is theirs
        yield f"For the person, not for you. The board (flowboard board {state.id}) asks of them: {told}."
    yield f"Next: {next_call(state, alive)}"


def warnings(state: RunState) -> list[str]:
    return quoted_list("Warnings:", [warning.text for warning in outcomes.run_warnings(state)])


def quoted_list(title: str, texts: Sequence[str], most: int = 400) -> list[str]:
    lines = [quoted(one_line(text, most)) for text in texts[:_ITEMS]]
    if len(texts) > _ITEMS:
        lines.append(f"[{len(texts) - _ITEMS:,} more]")
    return _titled(title, lines)


def awaiting_caller(state: RunState) -> list[Node]:
    if not state.caller_supervises or state.status in ENDED:
        return []
    return [node for node in state.having("waiting", "completed") if node.awaits_supervisor]


def next_call(state: RunState, alive: bool) -> str:
    if state.status == "completed":
        return "get_result, with no node, gives the run's result."
    if state.status == "stopped":
        return "nothing. It has ended for good."
    if state.status == "failed":
        return "get_result shows why a node failed. Then retry it, or add a node that `replaces` it."
    if state.held_by_person:
        return "the person has paused it, and only they can resume it. Tell them, or wait."
    if waiting := awaiting_caller(state):
        if waiting[0].status == "waiting":
            return f"answer {waiting[0].id}."
        if owner := waiting[0].candidate_of:
            return f"get_result for {owner}, then accept the best of its candidates."
        return f"get_result for {waiting[0].id}, then accept, reject or retry it."
    if needs_resume(state, alive):
        return "resume, for it to go on."
    if inbox(state, "plain") and not state.busy:
        return "tell the person that it waits for them. You cannot do their part."
    return "wait."


def needs_resume(state: RunState, alive: bool) -> bool:
    """Whether it does nothing until it is resumed, and the caller may do that."""
    if state.status == "active":
        return not alive
    if state.cause == "waiting" and inbox(state, "plain"):
        return False
    return state.status == "paused" and caller_may_resume(state)


def _spending(state: RunState) -> str:
    usage = state.usage
    cost = "an unknown cost" if usage.unpriced else money(usage.cost)
    tokens = f"{usage.tokens:,}"
    if usage.unreported:
        cost, tokens = f"cost {words.cost(usage)}", words.tokens(usage)
    caps = amounts(state.settings.budget.model_dump(exclude_none=True))
    soft = ", soft for outside agents" if caps and has_soft_caps(state) else ""
    return f"Spent: {cost}, {tokens} tokens. Cap: {caps or 'none'}{soft}."


def _for_caller(state: RunState) -> Iterator[str]:
    waiting = awaiting_caller(state)
    if unjudged := [node.id for node in waiting if node.status == "completed"]:
        yield f"For you to judge: {listed(unjudged, ROWS)}."
    asking = [node for node in waiting if node.question]
    for node in asking[:3]:
        assert node.question is not None
        question = node.question.question
        options = f" Options: {listed(question.options, _ITEMS)}" if question.options else ""
        yield f"{node.id} asks you (get_result has it whole):"
        yield quoted(one_line(question.text + options, 800))
    if len(asking) > 3:
        yield f"These ask too: {listed((node.id for node in asking[3:]), ROWS)}."


def _messages(texts: Sequence[str]) -> list[str]:
    lines = [f"- {one_line(text, 1500)}" for text in texts[-3:]]
    if len(texts) > 3:
        lines.insert(0, f"[{plural(len(texts) - 3, 'earlier message')} left out]")
    return _titled("The person wrote to you:", lines)


def _row(state: RunState, node: Node) -> str:
    row = f"{node.id}: {outcomes.display_status(state, node)}"
    if node.moved_by == "person" and node.status in ("accepted", "rejected", "cancelled"):
        row += " by the person"
    if node.status == "completed":
        is_callers = state.caller_supervises and node.awaits_supervisor
        row += f", waits for: {'you' if is_callers else node.judge}"
    if node.attempts:
        row += f" (attempt {len(node.attempts)})"
    gist = without_names(state, node, node.fault or (node.result.summary if node.result else ""))
    return f"{row}\n{quoted(one_line(gist, 140))}" if gist else row


def _titled(title: str, lines: Iterable[str]) -> list[str]:
    lines = list(lines)
    return [title, *lines] if lines else []
