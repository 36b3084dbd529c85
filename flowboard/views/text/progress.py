"""The lines that a headless run prints as it runs."""

from flowboard.domain import events as ev
from flowboard.domain.graph.spec import SUPERVISOR
from flowboard.domain.state import RunState
from flowboard.views.words import GLYPHS, duration, one_line, plural


def progress_line(state: RunState, event: ev.Event) -> str | None:
    match event:
        case ev.AttemptStarted(node=node, attempt=attempt, model=model):
            unit = "round" if node == SUPERVISOR else "attempt"
            count = f"{unit} {attempt}" if attempt > 1 else None
            return f"{GLYPHS['running']} {', '.join(filter(None, [f'{node} started', count, model]))}"
        case ev.AttemptFinished(node=node, failure=failure) if failure:
            return f"{GLYPHS['failed']} {node}: {one_line(failure.message, 400)}"
        case ev.NodeStatusChanged(node=node, to=to) if to not in ("pending", "ready", "completed"):
            return f"{GLYPHS[to]} {node} {to}{_took(state, node)}{_because(event.reason)}"
        case ev.NodeReopened(node=node) if state.status == "paused":
            return f"↻ {node} will be retried when the run is resumed"
        case ev.NodeReopened(node=node, delay=delay):
            when = f" in {duration(delay)}" if delay else ""
            return f"↻ {node} will be retried{when}{_because(event.feedback)}"
        case ev.AttemptSwitched(node=node, model=model, reason=reason):
            return f"↷ {node} falls back to {model}{_because(reason)}"
        case ev.NodesAdded(nodes=nodes, by=by):
            return f"+ the {by} added {plural(len(nodes), 'node')}{_because(', '.join(n.id for n in nodes))}"
        case ev.ChangeStatusChanged(node=node, to="clashed"):
            return f"± the change of {node}: merge conflict"
        case ev.ChangeStatusChanged(node=node, to="applied" | "undone" as to):
            return f"± the change of {node}: {to}"
        case ev.QuestionAsked(node=node, question=question, of=of):
            return f"? {node} asks the {of}{_because(question.text)}"
        case ev.DecisionRecorded(target=target, kind=kind, reason=reason):
            return f"§ {target} {kind}{_because(reason)}"
        case ev.RunRecovered(note=note):
            return f"! Taking over from an engine that ended. {note}".rstrip()
    return None


def _because(reason: str | None) -> str:
    return f": {one_line(reason)}" if reason else ""


def _took(state: RunState, node_id: str) -> str:
    last = state.node(node_id).last
    partial = ", partial" if last and last.result and last.result.partial else ""
    return f" ({duration(last.ended_at - last.started_at)}{partial})" if last and last.ended_at else ""
