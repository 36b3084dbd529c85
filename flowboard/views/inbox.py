"""Everything that waits for a person, each item with the action that resolves it."""

from collections.abc import Iterator
from typing import Literal, NamedTuple

from flowboard.domain.best_of import contest
from flowboard.domain.events import NodeStatus
from flowboard.domain.graph.spec import REVIEW_SUFFIX, SUPERVISOR
from flowboard.domain.messages.actions import NextAction, command_line
from flowboard.domain.messages.message import GENERIC, Message
from flowboard.domain.messages.wording import Reader, named_advice, title
from flowboard.domain.question import Question
from flowboard.domain.rules.pauses import pause_action, status_message
from flowboard.domain.state import ENDED, Node, RunState
from flowboard.domain.value import Json
from flowboard.i18n import mark, translated
from flowboard.views.best_of.text import pick_advice, pick_message
from flowboard.views.names import SCREENS, named_params, planned_name, with_names
from flowboard.views.remedies import on_screen
from flowboard.views.results.outcomes import check_warnings, verdict_action, verdict_of
from flowboard.views.text.gates import delivered_text
from flowboard.views.words import one_line

# `status --json` prints these values. `clash` is a merge conflict.
InboxKind = Literal["plan", "question", "approval", "verdict", "pick", "clash", "retry", "budget", "pause"]
_DELIVERED_CHARACTERS = 1_000  # of each result that a gate shows
_WAITING_STATUSES: tuple[NodeStatus, ...] = ("waiting", "completed", "failed")


class InboxItem(NamedTuple):
    """`title`, `detail` and `command` are words made from `code`, `params` and `action`."""

    kind: InboxKind
    node: str | None
    title: str
    detail: str
    options: tuple[str, ...]
    command: str
    code: str = GENERIC
    params: dict[str, Json] | None = None
    action: NextAction | None = None

    def as_json(self) -> dict[str, Json]:
        return self._asdict() | {"action": self.action.as_json() if self.action else None}


def inbox(state: RunState, reader: Reader = "terminal") -> list[InboxItem]:
    if state.status in ENDED:
        return []
    items = list(_of_run(state, reader))
    for node in (state.supervisor, *state.having(*_WAITING_STATUSES)):
        if item := _of_node(state, node, reader):
            items.append(_with_name(state, item) if reader in SCREENS else item)
    return items


def _with_name(state: RunState, item: InboxItem) -> InboxItem:
    return item._replace(title=title(item.code, named_params(state, item.params or {})))


def waits_for_person(state: RunState, node: Node) -> bool:
    """Whether the inbox has an item for this node."""
    listed = node.id == SUPERVISOR or node.status in _WAITING_STATUSES
    return listed and _of_node(state, node, "plain") is not None


def _item(kind: InboxKind, message: Message, action: NextAction) -> InboxItem:
    return InboxItem(
        kind=kind,
        node=action.node,
        title=title(message.code, message.params),
        detail=translated(message.text),
        options=(),
        command=command_line(action),
        code=message.code,
        params=message.params,
        action=action,
    )


def _of_run(state: RunState, reader: Reader) -> Iterator[InboxItem]:
    if message := _pause_message(state):
        message = with_names(state, message, reader)
        item = _item("budget" if state.cause == "budget" else "pause", message, pause_action(state))
        if reader in SCREENS:
            item = item._replace(detail=on_screen(item.detail))
        yield _with_lines(item, *_ways_on(state, reader))
    if state.proposal:
        nodes = []
        for spec in state.proposal:
            task = one_line(spec.task or spec.run or spec.ask or "")
            name = planned_name(spec, state.proposal) if reader in SCREENS else spec.id
            nodes.append(Message.of("planned_node", node=name, executor=spec.executor_name, task=task))
        message = Message.of("inbox_plan", count=len(nodes), nodes=nodes)
        yield _item("plan", message, NextAction("approve_plan", state.id))


def _with_lines(item: InboxItem, *lines: str) -> InboxItem:
    return item._replace(detail="\n".join(filter(None, (item.detail, *lines))))


def _ways_on(state: RunState, reader: Reader) -> Iterator[str]:
    """What else may end the pause, besides its action."""
    if state.cause == "quality":
        yield named_advice("export", NextAction("export", state.id, args={"format": "markdown"}), reader)
    elif state.cause == "checkout":
        yield named_advice("resume_here", NextAction("resume", state.id, args={"here": True}), reader)
    elif state.cause == "setup":
        if node := node_with_broken_check(state):
            correct = NextAction("set_check", state.id, node.id, missing=("command",))
            yield named_advice("set_check", correct, reader)
        yield named_advice("resume_setup", NextAction("resume", state.id, missing=("setup",)), reader)


def node_with_broken_check(state: RunState) -> Node | None:
    """The node whose check could not start, if that is why the run is paused."""
    if state.code != "check_cannot_start":
        return None
    return state.nodes.get(str((state.params or {}).get("node")))


def _pause_message(state: RunState) -> Message | None:  # noqa: C901 - a table, with a case for each cause
    match state.cause:
        case "budget":
            return Message.of("inbox_budget", pause=status_message(state))
        case "daily_cap":
            return Message.of("inbox_daily_cap", pause=status_message(state))
        case "worker":
            return Message.of("inbox_worker", pause=status_message(state))
        case "cap":
            return Message.of("inbox_cap", pause=status_message(state))
        case "provider":
            return Message.of("inbox_provider", pause=status_message(state))
        case "failures":
            return Message.of("inbox_failures", pause=status_message(state))
        case "sample":
            return Message.of("inbox_sample", pause=status_message(state))
        case "quality":
            return Message.of("inbox_quality", pause=status_message(state))
        case "disk":
            return Message.of("inbox_disk", pause=status_message(state))
        case "setup":
            return Message.of("inbox_setup", pause=status_message(state))
        case "checkout":
            return Message.of("inbox_checkout", pause=status_message(state))
        case "lost":
            return Message.of("inbox_lost", pause=status_message(state))
        case "reinstall":
            return Message.of("inbox_reinstall", pause=status_message(state))
        case "asked" | "waiting" | None:
            return None


def _of_node(state: RunState, node: Node, reader: Reader) -> InboxItem | None:
    if node.question and node.question.of == "person":
        item = _question(state, node, node.question.question)
        # The board has a dialog for this. A batch's items would each repeat the same results.
        if node.spec.ask is not None and reader == "terminal" and not node.item:
            return _with_lines(item, delivered_text(state, node, _DELIVERED_CHARACTERS))
        return item
    if node.candidate_of:
        return _pick(state, state.nodes[node.candidate_of], node, reader)
    if node.status == "completed" and node.judge == "person":
        return _verdict(state, node, reader)
    if node.awaits_retry and not node.spec.traits.restartable:
        message = Message.of("inbox_interrupted", node=node.id)
        return _item("retry", message, verdict_action("retry", state, node))
    return None


def _question(state: RunState, node: Node, question: Question) -> InboxItem:
    if question.kind == "approval":
        message = Message.of("inbox_approval", node=node.id, text=question.text)
        action = NextAction("answer", state.id, node.id, args={"text": "yes"})
    else:
        message = Message.of("inbox_question", node=node.id, text=question.text)
        action = NextAction("answer", state.id, node.id, missing=("text",))
    return _item(question.kind, message, action)._replace(options=question.options)


def _pick(state: RunState, node: Node, candidate: Node, reader: Reader) -> InboxItem | None:
    """One item for them all, which the first of them brings."""
    if contest.picker_of(node) != "person":
        return None
    options = tuple(each.id for each in contest.survivors(state, node))
    if options[:1] != (candidate.id,):
        return None
    item = _item("pick", pick_message(state, node), NextAction("accept", state.id, missing=("candidate",)))
    lines = [*_check_lines(state, node, reader), *pick_advice(state, node, reader)]
    return _with_lines(item._replace(node=node.id, options=options), *lines)


def _verdict(state: RunState, node: Node, reader: Reader) -> InboxItem:
    if node.change and node.change.to == "clashed":
        message = Message.of("inbox_merge_conflict", node=node.id, error=node.change.detail)
        return _item("clash", message, verdict_action("retry", state, node))
    result, review = node.result, node.attempts[-1].review
    picks = node.spec.accept == "pick" and result and len(result.findings) > 1
    accept = verdict_action("accept", state, node, ("keep",) if picks else ())
    summary = result.summary if result else ""
    if verdict_of(state, node) == "fail":
        summary = mark("Its verdict is fail. {summary}", summary=summary)
    message = Message.of("inbox_verdict", node=node.id, summary=summary)
    if result and result.change:
        message = Message.of("inbox_change", node=node.id, summary=summary, files=result.change.files)
    again = ""
    if review and review.outcome == "error":
        error = one_line(review.report, 300)
        message = Message.of("inbox_review_error", node=node.id, error=error, verdict=message)
        reviewer = state.nodes[node.id + REVIEW_SUFFIX]
        if reviewer.status in ("failed", "cancelled", "accepted"):
            again = named_advice("retry_review", verdict_action("retry", state, reviewer), reader)
    item = _item("verdict", message, accept)
    if result and result.change and reader == "terminal":
        look = named_advice("show_diff", NextAction("show", state.id, node.id), reader)
        item = item._replace(detail=f"{item.detail} {look}")
    return _with_lines(item, *_check_lines(state, node, reader), again)


def _check_lines(state: RunState, node: Node, reader: Reader) -> list[str]:
    warnings = check_warnings(state, [node])
    return [(with_names(state, each) if reader == "board" else each).text for each in warnings]
