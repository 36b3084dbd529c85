"""Each event in a few words."""

from flowboard.domain import events as ev
from flowboard.domain.caller import Caller
from flowboard.domain.errors import listed
from flowboard.domain.messages.message import Message
from flowboard.domain.outside_agent import agent_in
from flowboard.domain.words import possibly_billed
from flowboard.views import words
from flowboard.views.best_of.text import event_words
from flowboard.views.board.replay_log import is_fault
from flowboard.views.spans import Line, Span, fitted, said
from flowboard.views.styles import STYLES

REVIEW_WORDS = {"pass": "review passed", "fail": "review failed", "error": "review not done"}


def node_of(event: ev.Event) -> str | None:
    return getattr(event, "node", None)


def event_line(event: ev.Event, started_at: float, width: int) -> Line:
    verb, detail = describe(event)
    minutes, seconds = divmod(max(0.0, event.at - started_at), 60)
    stamp = [Span(f"{event.seq:>5} {int(minutes):>3}:{seconds:04.1f} ", "faint")] if width >= 50 else []
    node = fitted([said(node_of(event) or "run", "" if node_of(event) else "muted")], min(16, width // 5))
    what = [Span(" "), said(verb, _style(event)), Span(" "), said(detail, "muted")]
    return fitted([*stamp, *node, *what], width)


def describe(event: ev.Event) -> tuple[str, str]:
    """What happened, and its detail."""
    found = _of_run(event) or _of_node(event) or _of_attempt(event) or _of_messages(event)
    return found or _of_graph(event) or event_words(event) or (event.type, "")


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


def _by(actor: str) -> str:
    return {"engine": "", "person": " by you"}.get(actor, " by the supervisor")


def _of_run(event: ev.Event) -> tuple[str, str] | None:
    match event:
        case ev.RunStarted(caller=Caller(name=name), forked_from=None):
            return f"started by a model in {name}", event.goal
        case ev.RunStarted():
            return f"forked from {event.forked_from}" if event.forked_from else "started", event.goal
        case ev.RunStatusChanged():
            verb = "resumed" if event.to == "active" else event.to
            return verb + _by(event.by), Message.stored(event.reason, event.code, event.params).text
        case ev.RunAdjusted():
            caps = event.settings.budget.model_dump(exclude_none=True)
            limits = {**caps, "concurrency": event.settings.concurrency}
            if event.settings.setup:
                limits["setup"] = event.settings.setup
            return "limits set", ", ".join(f"{name} {value}" for name, value in limits.items())
        case ev.RunSlept():
            return "asleep", f"for {words.duration(event.seconds)}, not counted as work"
        case ev.ClockSetBack():
            return "clock is behind", f"{words.duration(event.seconds)} more counted as work"
        case ev.RunRecovered():
            return "recovered", event.note
        case ev.ProviderWaiting():
            return f"waits {words.duration(max(0, event.until - event.at))} for {event.model}", event.error
        case ev.ProviderRecovered():
            return "wait is over", f"{event.model} answers again"
        case ev.NodesAdded():
            return f"{len(event.nodes)} added{_by(event.by)}", listed(spec.id for spec in event.nodes)
        case ev.PlanProposed():
            return "plan proposed", listed(spec.id for spec in event.nodes)
        case ev.PlanReviewed():
            return "plan approved" if event.approved else "plan sent back", event.feedback
    return None


def _of_graph(event: ev.Event) -> tuple[str, str] | None:
    match event:
        case ev.GraphOpened():
            return "opened", ", ".join(event.inputs)
        case ev.RoundStarted():
            return "round begun", event.reason or ""
    return None


def _of_node(event: ev.Event) -> tuple[str, str] | None:
    match event:
        case ev.NodeExpanded():
            return "expanded", f"{len(event.items)} items"
        case ev.NodeStatusChanged():
            return event.to + _by(event.by), event.reason or ""
        case ev.NodeReopened():
            wait = f"after {words.duration(event.delay)}" if event.delay else ""
            return "retried" + _by(event.by), event.feedback or wait
        case ev.NodeCarried():
            return "kept", "from the forked run"
        case ev.CheckStarted():
            return "check started", ""
        case ev.CheckInterrupted():
            return "check interrupted", "it will run again"
        case ev.CheckFinished():
            return "check passed" if event.passed else "check failed", event.output[-300:]
        case ev.CheckOutdated():
            return "check outdated", "another change was applied meanwhile, so it will run again"
        case ev.CheckChanged():
            return "check changed by you", event.run
        case ev.ReviewRequested():
            return "review requested", f"from {event.reviewer.executor_name}"
        case ev.ReviewFinished():
            return REVIEW_WORDS[event.outcome], event.report[:300]
        case ev.ChangeStatusChanged(to="clashed"):
            return "merge conflict", event.detail
        case ev.ChangeStatusChanged():
            return f"change {event.to}", " ".join(filter(None, [(event.commit or "")[:10], event.detail]))
    return None


def _of_attempt(event: ev.Event) -> tuple[str, str] | None:
    match event:
        case ev.AttemptStarted():
            return f"attempt {event.attempt}", event.model or ""
        case ev.AttemptSwitched():
            return f"switched to {event.model}", event.reason
        case ev.AttemptResumed():
            return "resumed", ""
        case ev.AttemptCheckpointed():
            return "checkpoint saved", ""
        case ev.AttemptFinished(failure=failure) if failure:
            return f"failed ({failure.kind})", failure.message
        case ev.AttemptFinished(result=result) if result and result.verdict:
            return f"finished, verdict: {result.verdict}", result.summary
        case ev.AttemptFinished():
            return "finished", event.result.summary if event.result else ""
        case ev.RequestStarted():
            return "request", event.model
        case ev.RequestFinished():
            verb = f"no reply ({event.failure})" if event.failure else "reply"
            held = f", {possibly_billed(event.held)}" if event.held else ""
            return verb, f"{words.tokens(event.usage)} tok, {words.cost(event.usage)}{held}"
        case ev.UsageReported(usage=usage) if agent_in(event.model):  # its cost and its tokens come apart
            parts = [usage.tokens and f"{words.tokens(usage)} tok", usage.cost and words.money(usage.cost)]
            return "usage", f"{event.model}: {', '.join(part for part in parts if part)}"
        case ev.UsageUnreported():
            unknown = " and ".join(event.measures)
            return "usage", f"{event.model}: {f'{unknown} not known in full' if unknown else 'all reported'}"
        case ev.UsageReported():
            return "usage", f"{event.model}: {words.tokens(event.usage)} tok, {words.cost(event.usage)}"
    return None


def _of_messages(event: ev.Event) -> tuple[str, str] | None:
    match event:
        case ev.QuestionAsked():
            return "asked you" if event.of == "person" else "asked the supervisor", event.question.text
        case ev.QuestionAnswered():
            return "answered" + _by(event.by), event.text
        case ev.MessageSent():
            return "message sent" + _by(event.by), event.text
        case ev.RunContinued():
            return "followed up by you", event.text
        case ev.MessagesDelivered():
            return "read its messages", ""
        case ev.DecisionRecorded():
            return f"{event.kind} {event.target}{_by(event.by)}", event.reason
    return None
