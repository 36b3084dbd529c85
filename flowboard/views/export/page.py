"""A run as one HTML page: its report, then its details. It has no script, and loads nothing."""

from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path
from string import Template

from flowboard.domain.best_of import contest
from flowboard.domain.graph.spec import REVIEW_SUFFIX
from flowboard.domain.graph.templates import label_of, task_of
from flowboard.domain.messages.message import Message
from flowboard.domain.result import Finding
from flowboard.domain.state import Attempt, Node, RunState
from flowboard.domain.subgraphs.nesting import with_descendants
from flowboard.domain.words import has_spend
from flowboard.research.sources.library import SourceLibrary
from flowboard.views.event_lines import REVIEW_WORDS
from flowboard.views.export.article import article, html_text, markdown_html, panels
from flowboard.views.export.document import Document, cautions
from flowboard.views.export.mermaid import style_of
from flowboard.views.export.picture import as_svg
from flowboard.views.results.draft_notes import marked_text
from flowboard.views.results.outcomes import (
    check_outcome,
    display_status,
    node_count,
    node_warnings,
)
from flowboard.views.words import GLYPHS, RUN_GLYPHS, clip, cost, duration, tokens

_MAX_TASK = 4_000
_RUN_STYLES = {"completed": "good", "failed": "bad", "stopped": "idle"}


def as_html(state: RunState, status: str, library: SourceLibrary | None = None) -> str:
    """Without the run's `library`, a citation opens its quote alone."""
    anchors = {node_id: f"n{number}" for number, node_id in enumerate(state.nodes)}
    document, picture = Document(state), as_svg(state, anchors)
    notices = cautions(state)
    if status != "completed":
        notices.insert(0, f"This run is {status}." if status != "failed" else "This run has failed.")
    return Template(Path(__file__).with_name("page.html").read_text("utf-8")).substitute(
        language="zh-CN" if document.chinese else "",
        goal=html_text(state.goal),
        notices=f'<p class="notice">{html_text(" ".join(notices))}</p>' if notices else "",
        report=article(document),
        quotes="\n".join(panels(document, library)),
        details="运行详情" if document.chinese else "Run details",
        id=html_text(state.id),
        started=f"{datetime.fromtimestamp(state.start.at, UTC):%Y-%m-%d %H:%M} UTC",
        status=f'<b class="pill {_RUN_STYLES.get(status, "busy")}">{RUN_GLYPHS[status]} {status}</b>',
        reason=html_text(Message.stored(state.reason, state.code, state.params).text),
        figures="".join(
            f"<div><dt>{name}</dt><dd>{html_text(value)}</dd></div>" for name, value in _figures(state)
        ),
        graph=picture and f'<h3 class="label">Graph</h3><div class="card scroll">{picture}</div>',
        nodes="\n".join(_rows(state, anchors)) or "<p>Nothing has been planned.</p>",
    )


def _figures(state: RunState) -> list[tuple[str, str]]:
    figures = [
        ("Nodes accepted", f"{len(state.by_status['accepted'])} of {node_count(state)}"),
        ("Working time", duration(state.busy_seconds)),
        ("Tokens", tokens(state.usage)),
        ("Cost", cost(state.usage)),
    ]
    if state.held.tokens:
        figures.append(("Possibly billed", f"{tokens(state.held)} tokens, {cost(state.held)}"))
    if state.settings.branch:
        figures.append(("Branch", state.settings.branch))
    return figures


def _rows(state: RunState, anchors: dict[str, str]) -> Iterator[str]:
    tasks: dict[str | None, list[Node]] = {}
    for node in (
        node for node in state.nodes.values() if not (node.parent or node.review_of or node.candidate_of)
    ):
        for node_id in with_descendants(state, node.id):
            listed = (
                state.nodes.get(each)
                for each in (node_id, *contest.candidate_ids(state.nodes[node_id]), node_id + REVIEW_SUFFIX)
            )
            tasks.setdefault(node.spec.group, []).extend(filter(None, listed))
    for task, nodes in tasks.items():
        if len(tasks) > 1 or task:
            yield f"<h3>{html_text(task or 'Other nodes')}</h3>"
        yield from (_row(state, node, anchors[node.id]) for node in nodes)


def _row(state: RunState, node: Node, anchor: str) -> str:
    seconds = sum(each.seconds(each.ended_at or state.at) for each in node.attempts)
    used, status = has_spend(node.usage), display_status(state, node)
    cells = {
        "name item" if node.parent else "name": html_text(label_of(state, node)),
        style_of(status): f"{GLYPHS[status]} {status}",
        "note wide": html_text(node.spec.executor_name),
        "track wide": "".join(_bar(state, attempt) for attempt in node.attempts),
        "figure": duration(seconds) if node.attempts else "",
        "figure wide": tokens(node.usage) if used else "",
        "figure price": html_text(cost(node.usage)) if used else "",
    }
    summary = "".join(f'<span class="{kind}">{content}</span>' for kind, content in cells.items())
    body = "".join(f"<h4>{title}</h4>{content}" for title, content in _sections(state, node) if content)
    return f'<details id="{anchor}"><summary>{summary}</summary><div>{body}</div></details>'


def _bar(state: RunState, attempt: Attempt) -> str:
    span = max(state.at - state.start.at, 0.001)
    left = (attempt.started_at - state.start.at) / span
    width = ((attempt.ended_at or state.at) - attempt.started_at) / span
    style = "good" if attempt.status == "completed" else style_of(attempt.status)
    return f'<i class="{style}" style="left:{left:.2%};width:{width:.2%}"></i>'


def _sections(state: RunState, node: Node) -> Iterator[tuple[str, str]]:
    yield "Node", _block(", after ".join(filter(None, (node.id, ", ".join(node.spec.dependencies)))))
    yield "Task", _block(clip(task_of(state, node), _MAX_TASK))
    yield "Reason", _block(node.fault or node.reason or "")
    yield "Warnings", _list([html_text(warning.text) for warning in node_warnings(state, node)])
    if result := node.result:
        prose = not node.spec.traits.runs_shell and isinstance(result.output, str | None)
        title = "Partial result" if result.partial else "Result"
        text = marked_text(state, node, result)
        yield title, markdown_html(text) if prose else _block(text)
        yield "Findings", _list(list(map(_finding, result.findings)))
        yield "Gaps and conflicts", _list(list(map(html_text, (*result.gaps, *result.conflicts))))
        yield "Files changed", _list(list(map(html_text, result.change.files if result.change else ())))
    if node.last and node.last.check:
        yield f"Check: {check_outcome(node.last)}", _block(node.last.check.output or "It printed nothing.")
    if node.last and node.last.review:
        yield REVIEW_WORDS[node.last.review.outcome].capitalize(), _block(node.last.review.report)
    yield "Commit", _block((node.change.commit or "") if node.change else "")
    yield "Attempts", _list(list(map(_attempt, node.attempts)))


def _block(text: str) -> str:
    return text and f"<pre>{html_text(text)}</pre>"


def _list(entries: list[str]) -> str:
    return "<ol>" + "".join(f"<li>{entry}</li>" for entry in entries) + "</ol>" if entries else ""


def _finding(finding: Finding) -> str:
    quotes = (
        f'<blockquote>{html_text(each.quote)}<br><span class="note">'
        f"{html_text(each.source)}, {html_text(each.locator or 'not checked')}</span></blockquote>"
        for each in finding.evidence
    )
    return f'{html_text(finding.claim)} <span class="note">{finding.confidence}</span>{"".join(quotes)}'


def _attempt(attempt: Attempt) -> str:
    parts = (attempt.status, attempt.model, attempt.failure.message if attempt.failure else None)
    return html_text(" · ".join(filter(None, parts)))
