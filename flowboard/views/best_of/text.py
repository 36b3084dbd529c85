"""`best_of` in the lines of a terminal: the inbox, `show`, a dry run and the event log."""

from collections.abc import Iterator

from flowboard.domain import events as ev
from flowboard.domain.best_of import contest
from flowboard.domain.best_of.advance import judge_of
from flowboard.domain.errors import listed
from flowboard.domain.graph.spec import REVIEW_SUFFIX, NodeSpec
from flowboard.domain.messages.actions import NextAction, command_line
from flowboard.domain.messages.message import Message
from flowboard.domain.messages.wording import Reader, named_advice
from flowboard.domain.state import Node, RunState
from flowboard.i18n import mark, tr, translated
from flowboard.views.best_of.comparison import diff_size
from flowboard.views.best_of.names import for_person
from flowboard.views.results.outcomes import verdict_action
from flowboard.views.words import one_line

PICKERS = {"review": mark("the reviewer"), "supervisor": mark("the supervisor"), "person": mark("you")}


def rule_of(spec: NodeSpec) -> str:
    """How many candidates a node has, and how the winner is found."""
    judge = judge_of(spec)
    if judge is None:
        return tr("{count} candidates; the first to pass wins", count=len(spec.variants))
    who = tr("the person") if judge == "person" else PICKERS[judge]
    return tr("{count} candidates; {who} picks", count=len(spec.variants), who=who)


def pick_message(state: RunState, node: Node) -> Message:
    options = []
    for each in contest.survivors(state, node):
        assert each.result is not None
        size = f" ({diff_size(each)})" if each.result.change else ""
        summary = one_line(for_person(state, each, each.result.summary))
        options.append(Message.of("pick_option", node=each.id, summary=summary + size))
    request = node.contest.request if node.contest else None
    if request and request.error:
        return Message.of(
            "inbox_pick_after_error", node=node.id, error=one_line(request.error, 300), candidates=options
        )
    return Message.of("inbox_pick", node=node.id, candidates=options)


def pick_advice(state: RunState, node: Node, reader: Reader) -> Iterator[str]:
    yield named_advice("compare", NextAction("show", state.id, node.id), reader)
    yield named_advice("refuse_all", NextAction("reject", state.id, node.id), reader)
    if node.spec.review_role:
        yield named_advice("retry_review", NextAction("retry", state.id, node.id + REVIEW_SUFFIX), reader)


def pick_commands(state: RunState, node: Node) -> list[str]:
    picks = [verdict_action("accept", state, each) for each in contest.survivors(state, node)]
    refusals = [NextAction(command, state.id, node.id) for command in ("reject", "retry")]
    return [command_line(action) for action in (*picks, *refusals)]


def waiting_text(state: RunState, node: Node) -> str:
    """Why a node whose candidates have started has no result."""
    if picker := contest.picker_of(node):
        who = tr("the person") if picker == "person" else PICKERS[picker]
        return tr(
            "It waits for {who} to pick among {nodes}.",
            who=who,
            nodes=listed(each.id for each in contest.survivors(state, node)),
        )
    working = listed((each.id for each in contest.at_work(state, node)), 8)
    return tr("It waits for its candidates: {nodes}.", nodes=working)


def event_words(event: ev.Event) -> tuple[str, str] | None:
    """What happened, and its detail."""
    match event:
        case ev.CandidatesStarted():
            return tr("candidates started"), translated(listed((entry.id for entry in event.entries), 8))
        case ev.PickRequested():
            among = tr("among {nodes}", nodes=listed(event.shown, 8))
            if event.error:
                among = tr(
                    "{among}, as the reviewer could not: {error}", among=among, error=one_line(event.error)
                )
            return tr("waits for {who} to pick", who=PICKERS[event.judge]), among
        case ev.PickWithdrawn():
            return tr("pick withdrawn"), tr("its candidates have changed")
        case ev.PickRefused():
            return tr("all candidates refused"), one_line(event.report, 300)
        case ev.CandidatePicked():
            return tr("won by {node}", node=event.candidate), one_line(event.reason, 300)
    return None
