"""What a run is waiting for and what to do next, derived from its state alone."""

from collections import Counter
from collections.abc import Iterable

from flowboard.domain.best_of import contest
from flowboard.domain.errors import listed
from flowboard.domain.messages.actions import NextAction
from flowboard.domain.messages.terms import term
from flowboard.domain.messages.wording import Reader, named_advice, sentence, with_advice
from flowboard.domain.rules.advance import outside_sample
from flowboard.domain.rules.pauses import pause_action, status_message
from flowboard.domain.rules.planning import unfinished
from flowboard.domain.state import ENDED, FAULTY, Node, RunState
from flowboard.i18n import mark, tr, translated, trn
from flowboard.locations import RUNS_FOLDER
from flowboard.research.mode import mode_rules
from flowboard.views.best_of.text import waiting_text
from flowboard.views.inbox import InboxItem, inbox
from flowboard.views.names import action_with_name, names_of, with_names
from flowboard.views.results.outcomes import (
    display_status,
    unfinished_changes,
    unfinished_message,
    verdict_action,
)
from flowboard.views.waits import current_waits
from flowboard.views.words import FAIL, NO_VERDICT, UNDONE, counted, duration, one_line
from flowboard.views.workers import queue_waits, why_remote

_WAIT = mark("wait for the running nodes")
_AFTER_FINISHING = {
    "check": mark("It has finished, and waits for its check."),
    "review": mark("It has finished, and waits for its review."),
    "auto": mark("It has finished, and waits for its change to be applied."),
    "person": mark("It has finished, and waits for a verdict from the person."),
    "supervisor": mark("It has finished, and waits for a verdict from the supervisor."),
    "rivals": mark("It has finished, and waits for its rivals."),
}


def next_step(state: RunState, alive: bool = True, reader: Reader = "terminal") -> str:
    """One line that says how the run stands and what to do next."""
    if not alive and (text := unfinished_advice(state, reader)):
        return text
    if state.status in ENDED and (changes := unfinished_changes(state)):
        nodes = listed(names_of(state, (change.node for change in changes), reader), 3)
        return tr("Waiting for: the change of {nodes} to be written", nodes=nodes)
    if state.status == "completed":
        path = str(RUNS_FOLDER / state.id / "delivery" / "final.md")
        if state.settings.branch:
            return sentence("next_completed_on_branch", branch=state.settings.branch, path=path)
        return sentence("next_completed", path=path)
    if state.status == "stopped":
        text = sentence("next_stopped")
    elif state.status == "failed":
        cause = with_names(state, status_message(state), reader)
        text = sentence("next_failed", reason=one_line(translated(cause.text), 300))
    elif state.status == "active" and not alive:
        text = sentence("next_interrupted")
    elif items := inbox(state, reader):
        return _waiting_for_person(items)
    elif waits := queue_waits(state):
        return " ".join(wait.text for wait in waits)
    elif state.status == "active":
        return tr("Waiting for: {work}", work=_work_in_progress(state, reader))
    elif state.by_status["running"]:
        text = sentence("next_pausing", count=len(state.by_status["running"]))
    else:
        text = sentence("next_paused")
    return with_advice(text, action_with_name(state, run_action(state, alive), reader), reader)


def unfinished_advice(state: RunState, reader: Reader = "terminal") -> str:
    """For a run with no engine: the applies and undos that are half done, and how to finish them."""
    message = unfinished_message(state)
    if message is None or state.cause == "checkout":  # there they wait for the branch, as the inbox says
        return ""
    advice = named_advice("resume_changes", NextAction("resume", state.id), reader)
    return f"{translated(with_names(state, message, reader).text)} {advice}".rstrip()


def run_action(state: RunState, alive: bool = True) -> NextAction | None:
    """The action that continues a run that is not working. The inbox has those for single nodes."""
    if state.status == "stopped":
        return NextAction("fork", state.id)
    if state.status == "failed":
        return _retry_action(state)
    if state.status == "paused":
        return pause_action(state)
    if state.status == "active" and not alive:
        return NextAction("resume", state.id)
    return None


def _waiting_for_person(items: list[InboxItem]) -> str:
    first = items[0]
    if len(items) == 1:
        waiting = sentence("next_inbox_item", title=first.title)
    else:
        waiting = sentence("next_inbox_items", title=first.title, more=len(items) - 1)
    if first.kind not in ("budget", "pause"):
        return waiting
    return sentence("next_with_reason", waiting=waiting, reason=one_line(first.detail, 300))


def _retry_action(state: RunState) -> NextAction:
    failed = [node for node in state.of_this_turn("failed", "rejected", "cancelled") if not node.parent]
    failed = [node for node in failed if not node.review_of]
    if len(failed) == 1 or (failed and not state.by_status["failed"]):
        return verdict_action("retry", state, failed[0])
    return NextAction("retry_failed", state.id)


def _work_in_progress(state: RunState, reader: Reader) -> str:
    parts = [
        tr("{model} to answer again ({error})", model=wait["model"], error=one_line(wait["error"]))
        for wait in current_waits(state)
    ]
    if state.by_status["running"]:
        parts.append(tr("{nodes} to finish", nodes=_few(state, state.by_status["running"], reader)))
    checked = [node.id for node in state.having("completed") if node.judge == "check"]
    if checked:
        parts.append(tr("the check of {nodes}", nodes=_few(state, checked, reader)))
    if state.supervised and (state.supervisor.status == "running" or not parts):
        parts.append(tr("the supervisor to {step}", step=supervisor_step(state, reader)))
    awaits_caller = any(node.awaits_supervisor for node in state.having("waiting", "completed"))
    if state.start.caller and state.caller_supervises and awaits_caller:
        parts.append(
            tr(
                "the model in {host} to {step}",
                host=state.start.caller.name,
                step=supervisor_step(state, reader),
            )
        )
    ready = next(state.having("ready"), None)
    if ready and not parts:
        parts.append(f"{_few(state, [ready.id], reader)}. {why_not_running(state, ready.id, reader)}")
    return tr("; ").join(parts) or tr("the next node to start")


def _few(state: RunState, ids: Iterable[str], reader: Reader) -> str:
    return listed(names_of(state, ids, reader, 3), 3)


def supervisor_step(state: RunState, reader: Reader = "supervisor") -> str:
    """The supervisor's most urgent task, as a marked phrase that follows "to"."""
    asking = [node.id for node in state.having("waiting") if node.awaits_supervisor]
    if asking:
        return mark("answer {nodes}", nodes=_few(state, asking, reader))
    unjudged = [node.id for node in state.having("completed") if node.judge == "supervisor"]
    if unjudged:
        return mark("judge {nodes}", nodes=_few(state, unjudged, reader))
    if not state.nodes and not state.proposal:
        return mark("investigate and plan the first nodes")
    if (
        state.follow_ups
        and not state.proposal
        and all(each.turn < state.turn for each in state.nodes.values())
    ):
        return mark("plan what the follow-up needs")
    stuck = [node.id for node in state.having(*sorted(FAULTY)) if _blocks_something(state, node)]
    if stuck:
        return mark("retry or replace {nodes}, or cancel what waits for it", nodes=_few(state, stuck, reader))
    held = [node.id for node in state.having("ready") if _held_back(state, node)]
    if held:
        return mark(
            "close the conflicts or finish the research that holds back {nodes}",
            nodes=_few(state, held, reader),
        )
    if state.by_status["running"] or state.by_status["ready"] or inbox(state):
        return _WAIT
    if remaining := unfinished(state):
        return mark("finish what is open ({first})", first=remaining[0])
    if not any(state.of_this_turn("accepted")):
        return mark("plan again, as nothing is accepted yet")
    if lacking := _blockers(state):
        return mark("fix what blocks the report ({first})", first=one_line(lacking[0], 240))
    return mark("complete the run, or add what the goal still lacks")


def step_within_round(state: RunState) -> str:  # English: only the supervisor reads it
    """The same for a round in progress, whose briefing lacks the results that arrived since."""
    waiting = [node for node in state.having("waiting", "completed") if node.awaits_supervisor]
    unjudged = [node.id for node in waiting if node.seq < state.round_start_seq]
    if unjudged:
        verb = "waits" if len(unjudged) == 1 else "wait"
        return f"{listed(unjudged, 3)} still {verb} for you"
    if waiting:
        return f"end your round, and you will be shown {listed((node.id for node in waiting), 3)}"
    step = supervisor_step(state)
    return "end your round" if step == _WAIT else step


def _blocks_something(state: RunState, node: Node) -> bool:
    if node.in_past_round:
        return False
    return any(state.nodes[each].status == "pending" for each in state.dependants.get(node.id, ()))


def why_not_running(state: RunState, node_id: str, reader: Reader = "terminal") -> str:
    node = state.node(node_id)
    if node_id not in state.nodes:
        return (
            tr("It is running.") if node.status == "running" else tr("It is idle until something needs it.")
        )
    match node.status:
        case "pending":
            return _why_pending(state, node, reader)
        case "ready":
            return _why_ready(state, node)
        case "running" if node.last and node.last.workflow:
            return why_remote(state, node.last)
        case "running":
            return tr("It is running.")
        case "waiting" if node.question and node.question.of == "supervisor":
            return tr("It waits for an answer from the supervisor.")
        case "waiting":
            return tr("It waits for an answer from the person.")
        case "completed" if node.candidate_of and node.judge != "check":
            waiting = waiting_text(state, state.nodes[node.candidate_of])
            return tr(
                "It has finished. {node}: {waiting}",
                node=_few(state, [node.candidate_of], reader),
                waiting=waiting,
            )
        case "completed":
            return translated(_AFTER_FINISHING[node.judge])
        case "accepted" if display_status(state, node) != "accepted":
            return _accepted_but(display_status(state, node))
        case _:
            return _why_settled(node)


def _why_settled(node: Node) -> str:
    status, why = term(node.status), one_line(node.fault or node.reason or "", 300)
    if node.status in ("won", "lost"):
        return tr("It has {status}: {why}", status=status, why=why)
    if why:
        return tr("It is {status}: {why}", status=status, why=why)
    return tr("It is {status}.", status=status)


def _accepted_but(status: str) -> str:
    sentences = {
        FAIL: tr("It has finished, and its verdict is fail."),
        NO_VERDICT: tr("It has finished, but gave no whole verdict."),
        UNDONE: tr("It was accepted, but its change is undone."),
        "applying": tr("Applying its change has not finished."),
        "undoing": tr("Undoing its change has not finished."),
    }
    return sentences.get(status) or tr("It is {status}.", status=term(status))


def _why_pending(state: RunState, node: Node, reader: Reader) -> str:
    if contest.is_open(node):
        return waiting_text(state, node)
    if outside_sample(state, node):
        return tr("It is outside the sample. Resume the run to do the rest.")
    unaccepted = [each for each in map(state.node, node.spec.dependencies) if each.status != "accepted"]
    if node.children and node.spec.repeat and node.spec.for_each is None:
        return tr("It is in round {number}.", number=len(node.children))
    if not unaccepted and node.children:
        counts = Counter(state.nodes[child].status for child in node.children)
        tally = tr(", ").join(counted(number, status) for status, number in counts.items())
        if node.spec.for_each is None:
            return tr("It waits for its nodes: {tally}.", tally=tally)
        return tr("It waits for its items: {tally}.", tally=tally)
    names = names_of(state, (dependency.id for dependency in unaccepted), reader)
    named = listed(f"{name} ({term(each.status)})" for name, each in zip(names, unaccepted, strict=True))
    if any(dependency.status in FAULTY for dependency in unaccepted):
        return tr("It is blocked until these are retried and accepted: {nodes}.", nodes=named)
    return (
        tr("It needs {nodes} to be accepted first.", nodes=named)
        if unaccepted
        else tr("It is about to be ready.")
    )


def _why_ready(state: RunState, node: Node) -> str:
    if state.status != "active":
        return sentence("run_has_ended", status=state.status)
    if reason := _held_back(state, node):
        return translated(reason)
    if node.failure and node.not_before > state.at:
        return tr(
            "It is retried {delay} after: {error}",
            delay=duration(node.not_before - node.since),
            error=one_line(node.failure.message),
        )
    if len(state.by_status["running"]) >= state.settings.concurrency:
        return trn(
            "No slot is free: the run does {n} node at once.",
            "No slot is free: the run does {n} nodes at once.",
            state.settings.concurrency,
        )
    return tr("It starts as soon as a slot is free; outside git, writers run one at a time.")


# The quality checks are slow to import, so only a research run's board does it.


def _held_back(state: RunState, node: Node) -> str | None:
    if not mode_rules(state).enforces_workflow:
        return None
    from flowboard.research.quality.gates import held_back

    return held_back(state, node)


def _blockers(state: RunState) -> list[str]:
    if not mode_rules(state).enforces_quality:
        return []
    from flowboard.research.quality.gates import blockers

    return blockers(state, None)
