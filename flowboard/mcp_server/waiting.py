"""`wait`: holds a call until there is something that the caller can act on, or its time is up."""

import asyncio

from flowboard.domain.state import ENDED, RunState
from flowboard.mcp_server import reports
from flowboard.mcp_server.runs import CallerRun
from flowboard.views.inbox import inbox

_POLL_SECONDS = 0.1


async def wait(run: CallerRun, seconds: float) -> str:
    clock = asyncio.get_running_loop().time
    deadline = clock() + seconds
    examined = None
    while clock() < deadline:
        position = await asyncio.to_thread(_position, run)
        if position != examined and await asyncio.to_thread(_has_news, run):
            break
        examined = position
        await asyncio.sleep(_POLL_SECONDS)
    return await asyncio.to_thread(_report, run)


def _position(run: CallerRun) -> tuple[bool, int]:
    alive = run.is_alive()
    with run.current.read() as state:
        return alive, state.seq


def _has_news(run: CallerRun) -> bool:
    alive = run.is_alive()
    with run.current.read() as state:
        if state.status in ENDED:
            return True
        if _news_of(state) - run.reported:
            return True
        if state.held_by_person or (state.busy and alive):
            return False
        # The caller has been told, but nothing will happen until it acts.
        return reports.needs_resume(state, alive) or (
            _is_stuck(state) and bool(reports.awaiting_caller(state))
        )


def _is_stuck(state: RunState) -> bool:
    if state.status == "active" and state.by_status["ready"]:
        return False
    return all(node.judge in ("supervisor", "person", "rivals") for node in state.having("completed"))


def _news_of(state: RunState) -> set[object]:
    """What is worth a model's turn. A node that starts, or is accepted by itself, is not."""
    news: set[object] = {("waits", node.id, node.seq) for node in reports.awaiting_caller(state)}
    news |= {("inbox", item.kind, item.node) for item in inbox(state, "plain")}
    if state.caller_supervises:
        faulty = (node for node in state.having("failed", "rejected") if node.moved_by != "supervisor")
        news |= {("fault", node.id, node.seq) for node in faulty}
        news |= {("message", number) for number in range(len(state.user_messages))}
    if state.status == "paused":
        news.add(("paused", state.cause, state.held_by_person))
    return news


def _report(run: CallerRun) -> str:
    alive = run.is_alive()
    with run.current.read() as state:
        text = reports.changes_page(state, alive, run.reported_seq, run.reported_messages)
        run.reported, run.reported_seq = _news_of(state), state.seq
        run.reported_messages = len(state.user_messages)
    return text
