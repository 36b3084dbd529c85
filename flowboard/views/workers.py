"""Which worker has a node's work, and why a remote run waits."""

from flowboard.domain import events as ev
from flowboard.domain.messages.message import Message
from flowboard.domain.state import ENDED, Attempt, Node, RunState
from flowboard.i18n import tr, translated, trn


def wait_message(wait: ev.QueueWaiting) -> Message:
    return Message.stored(wait.reason, wait.code, wait.params)


def queue_waits(state: RunState) -> list[Message]:
    """Each is given once: a server that is down holds every queue."""
    if state.status in ENDED:
        return []
    messages = map(wait_message, state.queue_waits.values())
    return list({message.reason: message for message in messages}.values())


def whereabouts(state: RunState, node: Node) -> str:
    """Of the attempt or check that is under way. Empty if it is on the engine's machine."""
    attempt = node.last
    if attempt and node.status == "running" and attempt.workflow:
        if attempt.worker:
            return tr("on {worker}", worker=attempt.worker)
        return tr("waits for a worker on {queue}", queue=attempt.queue)
    if node.id not in state.checking:
        return ""
    for each in state.placements.values():
        if each.node == node.id and each.check:
            if each.worker:
                return tr("check on {worker}", worker=each.worker)
            return tr("check waits for a worker on {queue}", queue=each.queue)
    return ""


def why_remote(state: RunState, attempt: Attempt) -> str:
    if attempt.worker:
        return tr("It is running on {worker}.", worker=attempt.worker)
    waiting = tr("It waits for a worker of the queue {queue}.", queue=attempt.queue)
    return " ".join([waiting, *(translated(wait.text) for wait in queue_waits(state))])


def worker_text(attempt: Attempt) -> str:
    text = tr("Worker {worker}, queue {queue}", worker=attempt.worker, queue=attempt.queue)
    if attempt.check_worker:
        return tr("{place}, checked on {worker}", place=text, worker=attempt.check_worker)
    return text


def event_words(event: ev.Event) -> tuple[str, str] | None:
    match event:
        case ev.WorkSent():
            verb = tr("check sent") if event.check else tr("sent")
            return verb, tr("to the queue {queue}", queue=event.queue)
        case ev.WorkTaken():
            return tr("taken"), tr("by {worker}", worker=event.worker)
        case ev.WorkSaved():
            return tr("files saved"), trn(
                "{n} file", "{n} files", len(event.draft.files) if event.draft else 0
            )
        case ev.WorkEnded():
            return tr("workflow ended"), ""
        case ev.QueueWaiting(code=None):
            return tr("wait is over"), tr("for the queue {queue}", queue=event.queue)
        case ev.QueueWaiting():
            return tr("waits"), wait_message(event).text
    return None
