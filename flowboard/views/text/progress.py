"""The lines that a headless run prints as it runs."""

from flowboard.domain import events as ev
from flowboard.domain.graph.spec import SUPERVISOR
from flowboard.domain.messages.terms import term
from flowboard.domain.state import Node, RunState
from flowboard.domain.subgraphs.nesting import is_batch, is_round
from flowboard.i18n import tr, translated, trn
from flowboard.views.best_of.names import is_blind
from flowboard.views.best_of.text import event_words
from flowboard.views.results.draft_notes import draft_notes
from flowboard.views.results.outcomes import change_error, display_status, overruled
from flowboard.views.waits import countdown, wait_data
from flowboard.views.words import FAIL, GLYPHS, OVERRULED, duration, one_line
from flowboard.views.workers import wait_message


def progress_line(state: RunState, event: ev.Event) -> str | None:
    if isinstance(event, ev.ContestEvent) and (said := event_words(event)):
        glyph = GLYPHS["won"] if isinstance(event, ev.CandidatePicked) else GLYPHS["in review"]
        return f"{glyph} {event.node}: {said[0]} ({translated(said[1])})"
    node = state.nodes.get(getattr(event, "node", ""))
    if node and node.candidate_of:
        return _candidate_line(state, node, event)
    if node and is_round(state, node) and isinstance(event, ev.NodeStatusChanged) and event.by == "engine":
        return None  # the next line is about its loop
    return _line(state, event)


def _candidate_line(state: RunState, node: Node, event: ev.Event) -> str | None:
    match event:
        case ev.AttemptFinished(failure=failure) if failure and failure.kind == "cancelled":
            return None  # the next line says that it has lost
        case ev.NodeStatusChanged(to="rejected" | "cancelled"):
            return None
        case ev.AttemptStarted() if is_blind(state, node):
            return _line(state, event.model_copy(update={"model": None}))
        case ev.AttemptSwitched() if is_blind(state, node):
            return "↷ " + tr("{node} falls back to another model", node=node.id)
    return _line(state, event)


def _line(state: RunState, event: ev.Event) -> str | None:
    match event:
        case ev.AttemptStarted(node=node, attempt=attempt, model=model) if not state.node(node).spec.ask:
            return _started(node, attempt, model)
        case ev.AttemptFinished(node=node, failure=failure) if failure:
            return f"{GLYPHS['failed']} {node}: {one_line(failure.message, 400)}"
        case ev.AttemptFinished(node=node, result=result) if result and draft_notes(result):
            return f"! {node}: {'. '.join(draft_notes(result))}"
        case ev.NodeStatusChanged(node=node, to="accepted"):
            return _accepted(state, state.nodes[node], event)
        case ev.NodeStatusChanged(node=node, to=to) if to not in ("pending", "ready", "completed"):
            return f"{GLYPHS[to]} {node} {term(to)}{_took(state, node)}{_because(event.reason)}"
        case ev.NodeReopened(node=node) if state.status == "paused":
            return "↻ " + tr("{node} will be retried when the run is resumed", node=node)
        case ev.NodeReopened(node=node, delay=delay):
            return f"↻ {_retried(node, delay)}{_because(event.feedback)}"
        case ev.AttemptSwitched(node=node, model=model, reason=reason):
            return "↷ " + tr("{node} falls back to {model}", node=node, model=model) + _because(reason)
        case ev.NodesAdded(nodes=nodes, by=by):
            added = trn("the {who} added {n} node", "the {who} added {n} nodes", len(nodes), who=term(by))
            return f"+ {added}{_because(', '.join(spec.id for spec in nodes))}"
        case ev.ChangeStatusChanged(node=node, to="clashed"):
            return "± " + tr("the change of {node}: {stage}", node=node, stage=tr("merge conflict"))
        case ev.ChangeStatusChanged(to="applied" | "undone"):
            return _change_written(state, event)
        case ev.QuestionAsked(node=node, question=question, of=of):
            return "? " + tr("{node} asks the {who}", node=node, who=term(of)) + _because(question.text)
        case ev.DecisionRecorded(target=target, kind=kind, reason=reason):
            return f"§ {target} {term(kind)}{_because(reason)}"
    return _engine_line(event) or _wait_line(state, event) or _acceptance_line(event)


def _started(node: str, attempt: int, model: str | None) -> str:
    parts = [tr("{node} started", node=node)]
    if attempt > 1 and node == SUPERVISOR:
        parts.append(tr("round {number}", number=attempt))
    elif attempt > 1:
        parts.append(tr("attempt {number}", number=attempt))
    return f"{GLYPHS['running']} " + tr(", ").join(filter(None, [*parts, model]))


def _retried(node: str, delay: float | None) -> str:
    if delay:
        return tr("{node} will be retried in {time}", node=node, time=duration(delay))
    return tr("{node} will be retried", node=node)


def _wait_line(state: RunState, event: ev.Event) -> str | None:
    if isinstance(event, ev.QueueWaiting):
        return f"! {translated(wait_message(event).text)}" if event.code else None
    if isinstance(event, ev.WorkTaken) and (placement := state.placements.get(event.workflow)):
        what = tr("the check of {nodes}", nodes=event.node) if placement.check else event.node
        return f"{GLYPHS['running']} " + tr("{work} is on {worker}", work=what, worker=event.worker)
    if isinstance(event, ev.ProviderRecovered):
        return "↻ " + tr("{model} answers again", model=event.model)
    if not isinstance(event, ev.ProviderWaiting):
        return None
    if event.given_up:
        return "! " + tr("No more waiting for {model}", model=event.model) + _because(event.error)
    return f"! {countdown(wait_data(state, event), event.at)}"


def _engine_line(event: ev.Event) -> str | None:
    match event:
        case ev.RunSlept(seconds=seconds):
            return "! " + tr("Asleep for {time}, which counts against no time limit.", time=duration(seconds))
        case ev.RunRecovered(note=note):
            return "! " + tr("Taking over from an engine that ended. {note}", note=note).rstrip()
    return None


def _acceptance_line(event: ev.Event) -> str | None:
    match event:
        case ev.CheckStarted(node=node):
            return f"{GLYPHS['in check']} " + tr("{node} is in check", node=node)
        case ev.CheckFinished(node=node, passed=False):
            return f"{GLYPHS['failed']} " + tr("{node} failed its check", node=node)
        case ev.CheckChanged(node=node, run=run):
            return "§ " + tr("the check of {node} is now: {command}", node=node, command=one_line(run))
        case ev.ReviewRequested(node=node):
            return f"{GLYPHS['in review']} " + tr("{node} is in review", node=node)
        case ev.RoundStarted(node=node, reason=reason) if reason:
            return "↻ " + tr("{node} begins another round", node=node) + _because(reason)
        case ev.ReviewFinished():
            return _reviewed(event)
    return None


def _accepted(state: RunState, node: Node, event: ev.NodeStatusChanged) -> str | None:
    if node.review_of:
        return None  # the line for the reviewed node has its verdict
    if is_batch(node) and len(node.children or ()) == 1 and event.by == "engine":
        return None  # the line for its only item has said it
    status = display_status(state, node._replace(status="accepted", change=None))
    line = f"{GLYPHS[status]} {node.id} {term(status)}{_took(state, node.id)}"
    if status == FAIL and node.result:
        return line + _because(node.result.summary)
    if status == OVERRULED and (stages := overruled(node)):
        line += tr(", without a pass from the {stages}", stages=tr(" and ").join(map(term, stages)))
    return line + _because(event.reason)


def _reviewed(event: ev.ReviewFinished) -> str:
    if event.outcome == "pass":
        return f"{GLYPHS['accepted']} " + tr("{node} passed its review", node=event.node)
    if event.outcome == "fail":
        return (
            f"{GLYPHS['failed']} " + tr("{node} failed its review", node=event.node) + _because(event.report)
        )
    return "! " + tr("{node} could not be reviewed", node=event.node) + _because(event.report)


def _change_written(state: RunState, event: ev.ChangeStatusChanged) -> str:
    if error := change_error(state.nodes[event.node], event):
        return f"{GLYPHS['failed']} {one_line(translated(error.text), 400)}"
    commit = (
        tr(" on {branch} ({commit})", branch=state.settings.branch, commit=event.commit[:10])
        if event.commit
        else ""
    )
    return "± " + tr("the change of {node}: {stage}", node=event.node, stage=term(event.to)) + commit


def _because(reason: str | None) -> str:
    return f": {one_line(reason)}" if reason else ""


def _took(state: RunState, node_id: str) -> str:
    last = state.node(node_id).last
    partial = tr(", partial") if last and last.result and last.result.partial else ""
    return f" ({duration(last.seconds(last.ended_at))}{partial})" if last and last.ended_at else ""
