"""Which worker has a node's work, and why a remote run waits."""

from flowboard.domain import events as ev
from flowboard.domain.messages.message import Message
from flowboard.domain.state import ENDED, Attempt, Node, RunState
from flowboard.domain.words import plural
from flowboard.i18n import tr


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
        return f"on {attempt.worker}" if attempt.worker else f"waits for a worker on {attempt.queue}"
    if node.id in state.checking:
        for each in state.placements.values():
            if each.node == node.id and each.check:
                return (
                    f"check on {each.worker}" if each.worker else f"check waits for a worker on {each.queue}"
                )
    return ""


def why_remote(state: RunState, attempt: Attempt) -> str:
    if attempt.worker:
        return tr("It is running on {worker}.", worker=attempt.worker)
    waiting = tr("It waits for a worker of the queue {queue}.", queue=attempt.queue)
    return " ".join([waiting, *(wait.text for wait in queue_waits(state))])


def worker_text(attempt: Attempt) -> str:
    if not attempt.worker:
        return ""
    checked = f", checked on {attempt.check_worker}" if attempt.check_worker else ""
    return f"Worker {attempt.worker}, queue {attempt.queue}{checked}"


def event_words(event: ev.Event) -> tuple[str, str] | None:
    match event:
        case ev.WorkSent():
            return "check sent" if event.check else "sent", f"to the queue {event.queue}"
        case ev.WorkTaken():
            return "taken", f"by {event.worker}"
        case ev.WorkSaved():
            return "files saved", plural(len(event.draft.files) if event.draft else 0, "file")
        case ev.WorkEnded():
            return "workflow ended", ""
        case ev.QueueWaiting(code=None):
            return "wait is over", f"for the queue {event.queue}"
        case ev.QueueWaiting():
            return "waits", wait_message(event).text
    return None
