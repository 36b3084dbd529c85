"""The text of `delivery/final.md`."""

from flowboard.domain.concerns import open_concerns
from flowboard.domain.graph.templates import label_of
from flowboard.domain.state import FAULTY, Node, RunState
from flowboard.domain.subgraphs.nesting import ancestors, results_of
from flowboard.research.language import is_chinese
from flowboard.research.mode import mode_rules
from flowboard.research.quality.reviews import writer_under_review
from flowboard.research.reports.report import render_report
from flowboard.views.results.applied import applied_nodes
from flowboard.views.results.measured_work import measured_work
from flowboard.views.turns.summary import Turn, earlier_failures
from flowboard.views.words import one_line


def final_nodes(state: RunState, chosen: str | None = None) -> list[Node]:
    """The node to deliver or, where none is named or it was skipped, every result that nothing built on."""
    chosen = chosen or state.deliver
    if chosen and state.nodes[chosen].status == "accepted":
        return [state.nodes[chosen]]
    results = [node for node in state.nodes.values() if node.status == "accepted" and node.turn == state.turn]
    results = [node for node in results if not _is_inside_graph(state, node)]
    results = [node for node in results if not node.review_of and writer_under_review(state, node) is None]
    used = {dependency for node in results for dependency in node.dependencies}
    # An answer that nothing acted on does not stand in for the work that it was about.
    builders = [node for node in results if node.spec.ask is None or node.id in used]
    used = {dependency for node in builders for dependency in node.dependencies}
    return [node for node in results if node.id not in used]


def _is_inside_graph(state: RunState, node: Node) -> bool:
    return any(each.spec.executor == "graph" for each in ancestors(state, node))


def final_text(
    state: RunState, chosen: str | None = None, summary: str | None = None, *, links: bool = False
) -> str:
    """The result of the current turn."""
    failed = [f"- {one_line(_failure(state, node), 300)}" for node in earlier_failures(state)]
    title = "此前未完成的部分" if is_chinese(state.request) else "Not made good since an earlier turn"
    text = _turn_text(state, chosen, summary, links)
    return _document(text.rstrip(), f"## {title}", "\n".join(failed)) if failed else text


def result_of(state: RunState, turn: Turn) -> str | None:
    """What a turn delivered. None unless it completed."""
    if turn.status != "completed":
        return None
    return final_text(state) if turn.number == state.turn else turn.result


def _failure(state: RunState, node: Node) -> str:
    return f"{label_of(state, node)}, {node.status} in turn {node.turn}: {node.fault}"


def _turn_text(state: RunState, chosen: str | None, summary: str | None, links: bool) -> str:
    summary = summary or state.summary
    measured = ""
    if summary or (state.supervisor_planned and applied_nodes(state)):
        measured = measured_work(state)
    if summary and not (chosen or state.deliver):
        return _document(summary, measured, _left_out(state, [], with_failures=not measured))
    members = [each for node in final_nodes(state, chosen) for each in results_of(state, node)]
    results = [node for node in members if node.status == "accepted"]
    if len(results) == 1:
        body = render_report(state, results[0].id, links=links)
    else:
        sections = (
            f"## {one_line(label_of(state, node))}\n\n{render_report(state, node.id, links=links)}"
            for node in results
        )
        body = "\n\n".join(section.rstrip() for section in sections)
    return _document(summary, body.rstrip(), measured, _left_out(state, members, with_failures=not measured))


def _document(*sections: str | None) -> str:
    return "\n\n".join(filter(None, sections)) + "\n"


def _left_out(state: RunState, members: list[Node], *, with_failures: bool) -> str:
    """Lists what the result does not cover, whether or not its author says so."""
    if mode_rules(state).enforces_quality:
        return ""
    decided = {decision.target for decision in state.decisions}
    if not with_failures:
        lost = []
    elif state.supervisor_planned:
        lost = [node for node in state.of_this_turn("failed") if not _is_inside_graph(state, node)]
    else:
        lost = [node for node in members if node.status in FAULTY]
    lines = [f"{label_of(state, node)}: {node.fault}" for node in lost if node.id not in decided]
    if state.supervisor_planned:
        lines += [concern.text for concern in open_concerns(state)]
    if not lines:
        return ""
    title = "未覆盖的部分" if is_chinese(state.request) else "Not covered"
    return f"## {title}\n\n" + "\n".join(f"- {one_line(line, 300)}" for line in lines)
