"""A node's result in plain text, for a terminal or for the supervisor's `get_result`."""

from flowboard.domain.graph.templates import task_of
from flowboard.domain.state import Node, RunState
from flowboard.store.folder import RunFolder
from flowboard.views.best_of.names import unsigned
from flowboard.views.text.evidence import Part, evidence, task_line, whole_text
from flowboard.views.text.evidence import findings_list as findings_list
from flowboard.views.text.evidence import measured_actions as measured_actions

PAGE = 6000
_PAGE_WITH_DIFF = 16_000


def account(state: RunState, node: Node) -> str:
    """The node's task and result, without its diff."""
    parts = [task_line(state, node), *evidence(state, node, None)]
    return "\n".join(text for part in parts for text in (part.heading, part.body) if text)


def result_page(state: RunState, node: Node, offset: int, folder: RunFolder | None = None) -> str:
    """With the run's folder, the result includes its diff."""
    parts = [Part(f"{node.id} is {node.status}."), *unsigned(state, node, evidence(state, node, folder))]
    if task := task_of(state, node):  # a sub-graph has none
        parts.append(Part("Its task was:", task))
    whole = whole_text(parts)
    if offset >= len(whole):
        return f"[The result has only {len(whole):,} characters.]"
    end = offset + (_PAGE_WITH_DIFF if node.result and node.result.change else PAGE)
    page = whole[offset:end]
    if offset and whole[offset - 1] != "\n" and not page.startswith("\n"):
        page = f"| {page}"  # it starts inside a line
    if end >= len(whole):
        return page
    return f"{page}\n[{len(whole) - end:,} characters more: get_result with offset {end}]"
