"""A run's result as Markdown: its delivery or, before that, its latest results as a draft."""

from flowboard.domain.graph.templates import label_of
from flowboard.domain.state import Node, RunState
from flowboard.domain.subgraphs.nesting import results_of, workers_of
from flowboard.research.reports.markdown import as_markdown_text
from flowboard.research.reports.report import render_report
from flowboard.views.results.delivery import final_text
from flowboard.views.turns.conversation import conversation


def report_of(state: RunState, *, links: bool = False) -> str:
    """Of the current turn. Empty when no node has a result. With `links`, citations link to their claims."""
    nodes = [each for node in _furthest(state) for each in _with_results(state, node)]
    if not nodes:
        return ""
    if state.status == "completed":
        return final_text(state, links=links)
    mark, _, first = render_report(state, nodes[0].id, draft=True, links=links).partition("\n\n")
    texts = [first, *(render_report(state, node.id, links=links) for node in nodes[1:])]
    if len(nodes) > 1:
        headings = (f"## {as_markdown_text(label_of(state, node))}" for node in nodes)
        texts = [f"{heading}\n\n{text}" for heading, text in zip(headings, texts, strict=True)]
    return "\n".join(f"{text.rstrip()}\n" for text in (mark, *texts))


def conversation_of(state: RunState, *, links: bool = False) -> str:
    """Each turn's request and result. For a run that was never followed up, its report alone."""
    return conversation(state, report_of(state, links=links))


def _with_results(state: RunState, node: Node) -> list[Node]:
    """The node, or its items, if their results are accepted or await a verdict."""
    nodes = results_of(state, node)
    if node.spec.executor == "graph" and not any(each.result for each in nodes):
        nodes = [each for each in workers_of(state, node) if not each.in_past_round]  # as far as it got
    return [each for each in nodes if each.result and each.status in ("accepted", "completed")]


def _furthest(state: RunState) -> list[Node]:
    top_level = (
        node for node in state.nodes.values() if not (node.parent or node.review_of or node.candidate_of)
    )
    done = {node.id: node for node in top_level if node.turn == state.turn and _with_results(state, node)}
    if state.deliver in done:
        return [done[state.deliver]]
    drafts = [node for node in done.values() if node.spec.kind == "writer"]
    if state.supervisor_planned and drafts:
        return drafts[-1:]
    used = {dependency for node in done.values() for dependency in node.spec.dependencies}
    return [node for node in done.values() if node.id not in used]
