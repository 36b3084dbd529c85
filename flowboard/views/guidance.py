"""What a run is waiting for and what to do next, derived from its state alone."""

from collections import Counter

from flowboard.domain.best_of import contest
from flowboard.domain.errors import listed
from flowboard.domain.messages.actions import NextAction
from flowboard.domain.messages.wording import Reader, named_advice, sentence, with_advice
from flowboard.domain.rules.advance import outside_sample
from flowboard.domain.rules.pauses import pause_action, status_message
from flowboard.domain.rules.planning import unfinished
from flowboard.domain.state import ENDED, FAULTY, Node, RunState
from flowboard.locations import RUNS_FOLDER
from flowboard.research.quality.gates import blockers, held_back
from flowboard.views.best_of.text import waiting_text
from flowboard.views.inbox import InboxItem, inbox
from flowboard.views.outcomes import display_status, unfinished_changes, unfinished_message, verdict_action
from flowboard.views.waits import current_waits
from flowboard.views.words import FAIL, NO_VERDICT, UNDONE, duration, one_line, plural

_WAIT = "wait for the running nodes"


def next_step(state: RunState, alive: bool = True, reader: Reader = "terminal") -> str:
    """One line that says how the run stands and what to do next."""
    if not alive and (text := unfinished_advice(state, reader)):
        return text
    if state.status in ENDED and (changes := unfinished_changes(state)):
        return f"Waiting for: the change of {listed((change.node for change in changes), 3)} to be written"
    if state.status == "completed":
        path = str(RUNS_FOLDER / state.id / "delivery" / "final.md")
        if state.settings.branch:
            return sentence("next_completed_on_branch", branch=state.settings.branch, path=path)
        return sentence("next_completed", path=path)
    if state.status == "stopped":
        text = sentence("next_stopped")
    elif state.status == "failed":
        text = sentence("next_failed", reason=one_line(status_message(state).text, 300))
    elif state.status == "active" and not alive:
        text = sentence("next_interrupted")
    elif items := inbox(state, reader):
        return _waiting_for_person(items)
    elif state.status == "active":
        return f"Waiting for: {_work_in_progress(state)}"
    elif state.by_status["running"]:
        text = sentence("next_pausing", count=len(state.by_status["running"]))
    else:
        text = sentence("next_paused")
    return with_advice(text, run_action(state, alive), reader)


def unfinished_advice(state: RunState, reader: Reader = "terminal") -> str:
    """For a run with no engine: the applies and undos that are half done, and how to finish them."""
    message = unfinished_message(state)
    if message is None or state.cause == "checkout":  # there they wait for the branch, as the inbox says
        return ""
    advice = named_advice("resume_changes", NextAction("resume", state.id), reader)
    return f"{message.text} {advice}".rstrip()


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


def _work_in_progress(state: RunState) -> str:
    parts = [f"{wait['model']} to answer again ({one_line(wait['error'])})" for wait in current_waits(state)]
    if state.by_status["running"]:
        parts.append(f"{listed(state.by_status['running'], 3)} to finish")
    checked = [node.id for node in state.having("completed") if node.judge == "check"]
    if checked:
        parts.append(f"the check of {listed(checked, 3)}")
    if state.supervised and (state.supervisor.status == "running" or not parts):
        parts.append(f"the supervisor to {supervisor_step(state)}")
    awaits_caller = any(node.awaits_supervisor for node in state.having("waiting", "completed"))
    if state.start.caller and state.caller_supervises and awaits_caller:
        parts.append(f"the model in {state.start.caller.name} to {supervisor_step(state)}")
    ready = next(state.having("ready"), None)
    if ready and not parts:
        parts.append(f"{ready.id}. {why_not_running(state, ready.id)}")
    return "; ".join(parts) or "the next node to start"


def supervisor_step(state: RunState) -> str:
    """The supervisor's most urgent task, as a phrase that follows "to"."""
    asking = [node.id for node in state.having("waiting") if node.awaits_supervisor]
    if asking:
        return f"answer {listed(asking, 3)}"
    unjudged = [node.id for node in state.having("completed") if node.judge == "supervisor"]
    if unjudged:
        return f"judge {listed(unjudged, 3)}"
    if not state.nodes and not state.proposal:
        return "investigate and plan the first nodes"
    if (
        state.follow_ups
        and not state.proposal
        and all(each.turn < state.turn for each in state.nodes.values())
    ):
        return "plan what the follow-up needs"
    stuck = [node.id for node in state.having(*sorted(FAULTY)) if _blocks_something(state, node)]
    if stuck:
        return f"retry or replace {listed(stuck, 3)}, or cancel what waits for it"
    held = [node.id for node in state.having("ready") if held_back(state, node)]
    if held:
        return f"close the conflicts or finish the research that holds back {listed(held, 3)}"
    if state.by_status["running"] or state.by_status["ready"] or inbox(state):
        return _WAIT
    if remaining := unfinished(state):
        return f"finish what is open ({remaining[0]})"
    if not any(state.of_this_turn("accepted")):
        return "plan again, as nothing is accepted yet"
    if lacking := blockers(state, None):
        return f"fix what blocks the report ({one_line(lacking[0], 240)})"
    return "complete the run, or add what the goal still lacks"


def step_within_round(state: RunState) -> str:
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


def why_not_running(state: RunState, node_id: str) -> str:
    node = state.node(node_id)
    if node_id not in state.nodes:
        return "It is running." if node.status == "running" else "It is idle until something needs it."
    match node.status:
        case "pending":
            return _why_pending(state, node)
        case "ready":
            return _why_ready(state, node)
        case "running":
            return "It is running."
        case "waiting":
            return f"It waits for an answer from the {node.question.of if node.question else 'person'}."
        case "completed" if node.candidate_of and node.judge != "check":
            return (
                f"It has finished. {node.candidate_of}: {waiting_text(state, state.nodes[node.candidate_of])}"
            )
        case "completed":
            waits = {"check": "its check", "review": "its review", "auto": "its change to be applied"}
            return (
                f"It has finished, and waits for {waits.get(node.judge, f'a verdict from the {node.judge}')}."
            )
        case "accepted" if display_status(state, node) != "accepted":
            return _accepted_but(display_status(state, node))
        case _:
            why = node.fault or node.reason
            if node.status in ("won", "lost"):
                return f"It has {node.status}: {one_line(why or '', 300)}"
            return f"It is {node.status}: {one_line(why, 300)}" if why else f"It is {node.status}."


def _accepted_but(status: str) -> str:
    sentences = {
        FAIL: "It has finished, and its verdict is fail.",
        NO_VERDICT: "It has finished, but gave no whole verdict.",
        UNDONE: "It was accepted, but its change is undone.",
        "applying": "Applying its change has not finished.",
        "undoing": "Undoing its change has not finished.",
    }
    return sentences.get(status, f"It is {status}.")


def _why_pending(state: RunState, node: Node) -> str:
    if contest.is_open(node):
        return waiting_text(state, node)
    if outside_sample(state, node):
        return "It is outside the sample. Resume the run to do the rest."
    unaccepted = [each for each in map(state.node, node.spec.dependencies) if each.status != "accepted"]
    if node.children and node.spec.repeat and node.spec.for_each is None:
        return f"It is in round {len(node.children)}."
    if not unaccepted and node.children:
        counts = Counter(state.nodes[child].status for child in node.children)
        held = "nodes" if node.spec.for_each is None else "items"
        return f"It waits for its {held}: {', '.join(f'{n} {status}' for status, n in counts.items())}."
    named = listed(f"{dependency.id} ({dependency.status})" for dependency in unaccepted)
    if any(dependency.status in FAULTY for dependency in unaccepted):
        return f"It is blocked until these are retried and accepted: {named}."
    return f"It needs {named} to be accepted first." if unaccepted else "It is about to be ready."


def _why_ready(state: RunState, node: Node) -> str:
    if state.status != "active":
        return f"The run is {state.status}."
    if reason := held_back(state, node):
        return reason
    if node.failure and node.not_before > state.at:
        return (
            f"It is retried {duration(node.not_before - node.since)} after: {one_line(node.failure.message)}"
        )
    if len(state.by_status["running"]) >= state.settings.concurrency:
        return f"No slot is free: the run does {plural(state.settings.concurrency, 'node')} at once."
    return "It starts as soon as a slot is free; outside git, writers run one at a time."
