"""Each event in a few words."""

from flowboard.domain import events as ev
from flowboard.domain.caller import Caller
from flowboard.domain.errors import listed
from flowboard.domain.messages.message import Message
from flowboard.domain.messages.terms import term
from flowboard.domain.outside_agent import agent_in
from flowboard.domain.state import RunState
from flowboard.domain.words import possibly_billed
from flowboard.i18n import mark, tr, translated
from flowboard.views import words, workers
from flowboard.views.best_of.text import event_words
from flowboard.views.board.replay_log import is_fault
from flowboard.views.names import name_of, names_of, with_names
from flowboard.views.spans import Line, Span, fitted, said
from flowboard.views.styles import STYLES

REVIEW_WORDS = {
    "pass": mark("review passed"),
    "fail": mark("review failed"),
    "error": mark("review not done"),
}


def node_of(event: ev.Event) -> str | None:
    return getattr(event, "node", None)


def event_line(event: ev.Event, started_at: float, width: int, state: RunState | None = None) -> Line:
    """With the state, nodes have the names that the board gives them."""
    verb, detail = describe(event)
    name = node_of(event)
    if state:
        name, detail = name and name_of(state, name), _named_detail(event, state) or detail
    minutes, seconds = divmod(max(0.0, event.at - started_at), 60)
    stamp = [Span(f"{event.seq:>5} {int(minutes):>3}:{seconds:04.1f} ", "faint")] if width >= 50 else []
    node = fitted([said(name or tr("run"), "" if name else "muted")], min(26, width // 4))
    what = [Span(" "), said(verb, _style(event)), Span(" "), said(detail, "muted")]
    return fitted([*stamp, *node, *what], width)


def _named_detail(event: ev.Event, state: RunState) -> str:
    if isinstance(event, ev.RunStatusChanged):
        return translated(with_names(state, Message.stored(event.reason, event.code, event.params)).text)
    if isinstance(event, ev.NodesAdded | ev.PlanProposed):
        return translated(listed(names_of(state, (spec.id for spec in event.nodes))))
    return ""


def describe(event: ev.Event) -> tuple[str, str]:
    """What happened, and its detail."""
    found = _of_run(event) or _of_node(event) or _of_attempt(event) or _of_messages(event)
    found = found or workers.event_words(event)
    verb, detail = found or _of_graph(event) or event_words(event) or (event.type, "")
    return verb, translated(detail)


def _style(event: ev.Event) -> str:
    if is_fault(event):
        return "bad"
    if isinstance(event, ev.RunStatusChanged) and event.to == "completed":
        return "good"
    if isinstance(event, ev.QuestionAsked | ev.PlanProposed | ev.AttemptSwitched | ev.RunRecovered):
        return "warn"
    if isinstance(event, ev.RequestStarted | ev.RequestFinished | ev.UsageReported | ev.UsageUnreported):
        return "muted"
    return STYLES.get(getattr(event, "to", ""), "")


def done_by(what: str, actor: str) -> str:
    if actor == "engine":
        return what
    if actor == "person":
        return tr("{what} by you", what=what)
    return tr("{what} by the supervisor", what=what)


def _of_run(event: ev.Event) -> tuple[str, str] | None:
    match event:
        case ev.RunStarted(caller=Caller(name=name), forked_from=None):
            return tr("started by a model in {host}", host=name), event.goal
        case ev.RunStarted():
            return tr("forked from {run}", run=event.forked_from) if event.forked_from else tr(
                "started"
            ), event.goal
        case ev.RunStatusChanged():
            verb = tr("resumed") if event.to == "active" else term(event.to)
            return done_by(verb, event.by), Message.stored(event.reason, event.code, event.params).text
        case ev.RunAdjusted():
            caps = event.settings.budget.model_dump(exclude_none=True)
            limits = {**caps, "concurrency": event.settings.concurrency}
            if event.settings.setup:
                limits["setup"] = event.settings.setup
            return tr("limits set"), ", ".join(f"{term(name)} {value}" for name, value in limits.items())
        case ev.RunSlept():
            return tr("asleep"), tr("for {time}, not counted as work", time=words.duration(event.seconds))
        case ev.ClockSetBack():
            return tr("clock is behind"), tr(
                "{time} more counted as work", time=words.duration(event.seconds)
            )
        case ev.RunRecovered():
            return tr("recovered"), event.note
        case ev.ProviderWaiting():
            time = words.duration(max(0, event.until - event.at))
            return tr("waits {time} for {model}", time=time, model=event.model), event.error
        case ev.ProviderRecovered():
            return tr("wait is over"), tr("{model} answers again", model=event.model)
        case ev.NodesAdded():
            return done_by(tr("{count} added", count=len(event.nodes)), event.by), listed(
                spec.id for spec in event.nodes
            )
        case ev.PlanProposed():
            return tr("plan proposed"), listed(spec.id for spec in event.nodes)
        case ev.PlanReviewed():
            return tr("plan approved") if event.approved else tr("plan sent back"), event.feedback
    return None


def _of_graph(event: ev.Event) -> tuple[str, str] | None:
    match event:
        case ev.GraphOpened():
            return tr("opened", context="sub-graph"), ", ".join(event.inputs)
        case ev.RoundStarted():
            return tr("round begun"), event.reason or ""
    return None


def _of_node(event: ev.Event) -> tuple[str, str] | None:
    match event:
        case ev.NodeExpanded():
            return tr("expanded"), tr("{count} items", count=len(event.items))
        case ev.NodeStatusChanged():
            return done_by(term(event.to), event.by), event.reason or ""
        case ev.NodeReopened():
            wait = tr("after {time}", time=words.duration(event.delay)) if event.delay else ""
            return done_by(tr("retried"), event.by), event.feedback or wait
        case ev.NodeCarried():
            return tr("kept"), tr("from the forked run")
        case ev.CheckStarted():
            return tr("check started"), ""
        case ev.CheckInterrupted():
            return tr("check interrupted"), tr("it will run again")
        case ev.CheckFinished():
            return tr("check passed") if event.passed else tr("check failed"), event.output[-300:]
        case ev.CheckOutdated():
            return tr("check outdated"), tr("another change was applied meanwhile, so it will run again")
        case ev.CheckChanged():
            return tr("check changed by you"), event.run
        case ev.ReviewRequested():
            return tr("review requested"), tr("from {role}", role=event.reviewer.executor_name)
        case ev.ReviewFinished():
            return translated(REVIEW_WORDS[event.outcome]), event.report[:300]
        case ev.ChangeStatusChanged(to="clashed"):
            return tr("merge conflict"), event.detail
        case ev.ChangeStatusChanged():
            return tr("change {stage}", stage=term(event.to)), " ".join(
                filter(None, [(event.commit or "")[:10], event.detail])
            )
    return None


def _of_attempt(event: ev.Event) -> tuple[str, str] | None:
    match event:
        case ev.AttemptStarted():
            return tr("attempt {number}", number=event.attempt), event.model or ""
        case ev.AttemptSwitched():
            return tr("switched to {model}", model=event.model), event.reason
        case ev.AttemptResumed():
            return tr("resumed"), ""
        case ev.AttemptCheckpointed():
            return tr("checkpoint saved"), ""
        case ev.AttemptFinished(failure=failure) if failure:
            return tr("failed ({kind})", kind=term(failure.kind)), failure.message
        case ev.AttemptFinished(result=result) if result and result.verdict:
            return tr("finished, verdict: {verdict}", verdict=term(result.verdict)), result.summary
        case ev.AttemptFinished():
            return tr("finished"), event.result.summary if event.result else ""
        case ev.RequestStarted():
            return tr("request"), event.model
        case ev.RequestFinished():
            verb = tr("no reply ({kind})", kind=term(event.failure)) if event.failure else tr("reply")
            held = f", {possibly_billed(event.held)}" if event.held else ""
            return verb, f"{words.tokens(event.usage)} tok, {words.cost(event.usage)}{held}"
        case ev.UsageReported(usage=usage) if agent_in(event.model):  # its cost and its tokens come apart
            parts = [usage.tokens and f"{words.tokens(usage)} tok", usage.cost and words.money(usage.cost)]
            return tr("usage"), f"{event.model}: {', '.join(part for part in parts if part)}"
        case ev.UsageUnreported():
            unknown = tr(" and ").join(map(term, event.measures))
            known = tr("{measures} not known in full", measures=unknown) if unknown else tr("all reported")
            return tr("usage"), f"{event.model}: {known}"
        case ev.UsageReported():
            return tr("usage"), f"{event.model}: {words.tokens(event.usage)} tok, {words.cost(event.usage)}"
    return None


def _of_messages(event: ev.Event) -> tuple[str, str] | None:
    match event:
        case ev.QuestionAsked():
            return tr("asked you") if event.of == "person" else tr(
                "asked the supervisor"
            ), event.question.text
        case ev.QuestionAnswered():
            return done_by(tr("answered"), event.by), event.text
        case ev.MessageSent():
            return done_by(tr("message sent"), event.by), event.text
        case ev.RunContinued():
            return tr("followed up by you"), event.text
        case ev.MessagesDelivered():
            return tr("read its messages"), ""
        case ev.DecisionRecorded():
            return done_by(f"{term(event.kind)} {event.target}", event.by), event.reason
    return None
