"""`get_result`: what a judge must see of a node, and a completed run's result."""

from flowboard.domain.best_of import contest
from flowboard.domain.errors import InputError
from flowboard.domain.graph.templates import task_of
from flowboard.domain.rules.errors import Refused, find_node
from flowboard.domain.state import Node, RunState
from flowboard.mcp_server import reports
from flowboard.mcp_server.runs import CallerRun
from flowboard.store.folder import RunFolder
from flowboard.views.best_of.names import unsigned
from flowboard.views.results import outcomes
from flowboard.views.results.delivery import final_text
from flowboard.views.text.evidence import Part, evidence, fitted_text, task_line, whole_text
from flowboard.views.text.excerpts import quoted

PAGE = 16_000  # characters; hosts cut a longer reply, or put it in a file
_LEAST_ROOM = 1000
_ROOM_FOR_HEADING = 250
_HOW_TO_PICK = "Accept the best candidate by its own id. If none will do, retry or reject their node."


def node_result(run: CallerRun, node_id: str, page: int) -> str:
    """Page 0 has something of every part, however long the others are. Only it permits a verdict."""
    with run.current.read() as state:
        try:
            node = find_node(state, node_id)
        except Refused as refused:
            raise InputError(refused.refusal.text) from None
        if page:
            parts = [*_parts(state, node, run.folder), Part("Its task was:", task_of(state, node))]
            return f"{_heading(state, node)}\n{_page_of(whole_text(parts), page)}"
        items = [state.nodes[child] for child in node.children or contest.candidate_ids(node)]
        unjudged = [item for item in items if item.status == "completed" and item.awaits_supervisor]
        text = _summary(run, state, node, PAGE // 4 if unjudged else PAGE)
        if node.contest and unjudged:  # they are compared, so each has an equal share
            share = (PAGE - len(text)) // len(unjudged) - _ROOM_FOR_HEADING
            return "\n\n".join(
                [text, _HOW_TO_PICK, *(_summary(run, state, each, share) for each in unjudged)]
            )
        for done, item in enumerate(unjudged):
            size = len(whole_text(_parts(state, item, run.folder)))
            room = PAGE - len(text)
            if done and room < size + _LEAST_ROOM:  # an item is never cut to make room for another
                return f"{text}\n\n{len(unjudged) - done:,} more items are shown once these are judged."
            text += f"\n\n{_summary(run, state, item, room)}"
        return text


def run_result(run: CallerRun, page: int) -> str:
    with run.current.read() as state:
        if state.status != "completed":
            raise InputError(f"the run is {state.status}, so it has no result. Name a node.")
        final = run.folder.final
        text = final.read_bytes().decode("utf-8", "replace") if final.exists() else final_text(state)
        return "\n".join([*reports.warnings(state), "Result:", _page_of(quoted(text), max(page, 1))])


def _summary(run: CallerRun, state: RunState, node: Node, room: int) -> str:
    parts = [task_line(state, node, 600), *_parts(state, node, run.folder)]
    text = fitted_text(parts, room, f"get_result with node '{node.id}' and page 1 begins the whole of it.")
    in_a_stage = node.status == "completed" and node.judge in ("check", "review")
    if not (node.mid_attempt or in_a_stage):  # otherwise its result, or a stage's, is still to come
        run.shown[node.id] = len(node.attempts)
    return f"{_heading(state, node)}\n{text}"


def _parts(state: RunState, node: Node, folder: RunFolder) -> list[Part]:
    parts = [Part("Warning:", warning.text) for warning in outcomes.node_warnings(state, node)]
    if node.question:
        question = node.question.question
        parts.append(Part(f"It asks the {node.question.of}:", "\n".join([question.text, *question.options])))
    return [*parts, *unsigned(state, node, evidence(state, node, folder))]


def _heading(state: RunState, node: Node) -> str:
    attempt = f", attempt {len(node.attempts)}" if node.attempts else ""
    waits = f", and waits for: {node.judge}" if node.status == "completed" else ""
    return f"{node.id}{attempt}: {outcomes.display_status(state, node)}{waits}."


def _page_of(text: str, page: int) -> str:
    pages = max(1, -(-len(text) // PAGE))
    if page > pages:
        raise InputError(f"the last page is {pages}.")
    start = (page - 1) * PAGE
    part = text[start : start + PAGE]
    if start and text[start - 1] != "\n" and not part.startswith("\n"):
        part = f"| {part}"  # it starts inside a line
    return part if page == pages else f"{part}\n[Page {page} of {pages}: go on with page {page + 1}]"
