"""All that waits for a person, each with the command that settles it."""

from collections.abc import Iterator
from shlex import join
from typing import Literal, NamedTuple

from flowboard.domain.errors import listed
from flowboard.domain.state import ENDED, Node, RunState
from flowboard.views.words import one_line, plural

NeedKind = Literal["plan", "question", "approval", "verdict", "clash", "retry", "budget", "pause"]


class InboxItem(NamedTuple):
    kind: NeedKind
    node: str | None
    title: str
    detail: str
    options: tuple[str, ...]
    command: str


def inbox(state: RunState) -> list[InboxItem]:
    if state.status in ENDED:
        return []
    needs = list(_of_run(state))
    for node in (state.supervisor, *state.having("waiting", "completed", "failed")):
        if need := _of_node(state, node):
            needs.append(need)
    return needs


def _of_run(state: RunState) -> Iterator[InboxItem]:
    resume = f"flowboard resume {state.id} {state.cap.flag if state.cap else ''}".rstrip()
    if state.cause == "budget":
        yield InboxItem("budget", None, "a higher budget", state.reason, (), resume)
    elif state.cause == "quality":
        waive = f'flowboard waive {state.id} CHECK "REASON"'
        detail = f"{state.reason}\nRead the draft with: flowboard export {state.id} --format markdown"
        yield InboxItem("pause", None, "the quality blockers", detail, (), waive)
    elif state.cause and state.cause not in ("asked", "waiting"):
        yield InboxItem("pause", None, _PAUSE_TITLES[state.cause], state.reason, (), resume)
    if state.proposal:
        title = f"your review of a plan of {plural(len(state.proposal), 'node')}"
        plan = "\n".join(
            f"{s.id} ({s.executor_name}): {one_line(s.task or s.run or '')}" for s in state.proposal
        )
        yield InboxItem("plan", None, title, plan, (), f"flowboard approve {state.id}")


_PAUSE_TITLES = {
    "provider": "a look at the model's failure",
    "cap": "your word to go past a cap",
    "failures": "a look at the repeated failure",
    "sample": "your word to run the rest",
    "disk": "free disk space",
}


def _of_node(state: RunState, node: Node) -> InboxItem | None:
    def command(verb: str, *more: str) -> str:
        return " ".join([join(["flowboard", verb, state.id, node.id]), *more])

    if node.question and node.question.of == "person":
        asked = node.question.question
        approval = asked.kind == "approval"
        title = f'your {"approval for" if approval else "answer to"} "{node.id}"'
        answer = command("answer", "yes" if approval else '"TEXT"')
        return InboxItem(asked.kind, node.id, title, asked.text, asked.options, answer)
    if node.status == "completed" and node.judge == "person":
        if node.change and node.change.to == "clashed":
            detail = (
                f"{node.change.detail}\nNothing was written. Accept again once that is mended, or reject."
            )
            return InboxItem(
                "clash", node.id, f'a clash in the change of "{node.id}"', detail, (), command("accept")
            )
        keep = (
            ["--keep 1,2"] if node.spec.accept == "pick" and node.result and node.result.findings[1:] else []
        )
        summary = node.result.summary if node.result else ""
        if node.result and (change := node.result.change):
            summary += f"\nIt changes {listed(change.files)}. See the diff with: {command('show')}"
        return InboxItem(
            "verdict", node.id, f'your verdict on "{node.id}"', summary, (), command("accept", *keep)
        )
    if node.awaits_retry and not node.spec.traits.restartable:
        detail = "Its command was cut off, and may have done part of its work. Retry it, or cancel it."
        return InboxItem(
            "retry", node.id, f'your word to run "{node.id}" again', detail, (), command("retry")
        )
    return None
