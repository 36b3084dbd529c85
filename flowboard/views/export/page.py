"""A run as one HTML page. It has no script and loads nothing, and untrusted text in it is escaped."""

from collections.abc import Iterator
from datetime import UTC, datetime
from html import escape
from pathlib import Path
from string import Template

from flowboard.domain.graph.spec import REVIEW_SUFFIX
from flowboard.domain.graph.templates import label_of, task_of
from flowboard.domain.messages.message import Message
from flowboard.domain.result import Finding
from flowboard.domain.state import Attempt, Node, RunState
from flowboard.views.event_lines import REVIEW_WORDS
from flowboard.views.export.mermaid import style_of
from flowboard.views.export.picture import as_svg
from flowboard.views.export.report import report_of
from flowboard.views.outcomes import (
    check_outcome,
    display_status,
    node_count,
    node_warnings,
    run_warnings,
    unfinished_message,
)
from flowboard.views.words import GLYPHS, RUN_GLYPHS, clip, cost, duration, printable, tokens

_MAX_TASK = 4_000
_RUN_STYLES = {"completed": "good", "failed": "bad", "stopped": "idle"}


def as_html(state: RunState, status: str) -> str:
    anchors = {node_id: f"n{number}" for number, node_id in enumerate(state.nodes)}
    report, picture = report_of(state), as_svg(state, anchors)
    return Template(Path(__file__).with_name("page.html").read_text("utf-8")).substitute(
        goal=_text(state.goal),
        id=_text(state.id),
        started=f"{datetime.fromtimestamp(state.start.at, UTC):%Y-%m-%d %H:%M} UTC",
        status=f'<b class="pill {_RUN_STYLES.get(status, "busy")}">{RUN_GLYPHS[status]} {status}</b>',
        reason=_text(_reason(state)),
        figures="".join(
            f"<div><dt>{name}</dt><dd>{_text(value)}</dd></div>" for name, value in _figures(state)
        ),
        graph=picture and f'<h2>Graph</h2><div class="card scroll">{picture}</div>',
        report=report and f'<h2>Result</h2><article class="card">{_markdown(report)}</article>',
        nodes="\n".join(_rows(state, anchors)) or "<p>Nothing has been planned.</p>",
    )


def _reason(state: RunState) -> str:
    stored = Message.stored(state.reason, state.code, state.params)
    messages = [stored, unfinished_message(state), *run_warnings(state)]
    return " ".join(message.text for message in messages if message and message.text)


def _text(text: str) -> str:
    return escape(printable(text))


def _markdown(text: str) -> str:
    """Raw HTML is shown as text, and an image as a link, so that opening the page contacts nobody."""
    from markdown_it import MarkdownIt

    reader = MarkdownIt("js-default", {"breaks": True}).disable("image")
    reader.validateLink = lambda url: url.lower().startswith(("http://", "https://"))  # type: ignore[method-assign]
    return str(reader.render(printable(text)))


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
    for node in (node for node in state.nodes.values() if not node.parent and not node.review_of):
        for node_id in (node.id, *(node.children or ())):
            listed = (state.nodes.get(each) for each in (node_id, node_id + REVIEW_SUFFIX))
            tasks.setdefault(node.spec.group, []).extend(filter(None, listed))
    for task, nodes in tasks.items():
        if len(tasks) > 1 or task:
            yield f"<h3>{_text(task or 'Other nodes')}</h3>"
        yield from (_row(state, node, anchors[node.id]) for node in nodes)


def _row(state: RunState, node: Node, anchor: str) -> str:
    seconds = sum(each.seconds(each.ended_at or state.at) for each in node.attempts)
    used, status = node.usage.tokens, display_status(state, node)
    cells = {
        "name item" if node.parent else "name": _text(label_of(state, node)),
        style_of(status): f"{GLYPHS[status]} {status}",
        "note wide": _text(node.spec.executor_name),
        "track wide": "".join(_bar(state, attempt) for attempt in node.attempts),
        "figure": duration(seconds) if node.attempts else "",
        "figure wide": tokens(node.usage) if used else "",
        "figure price": _text(cost(node.usage)) if used else "",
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
    yield "Warnings", _list([_text(warning.text) for warning in node_warnings(state, node)])
    if result := node.result:
        prose = not node.spec.traits.runs_shell and isinstance(result.output, str | None)
        title = "Partial result" if result.partial else "Result"
        yield title, _markdown(result.text) if prose else _block(result.text)
        yield "Findings", _list(list(map(_finding, result.findings)))
        yield "Gaps and conflicts", _list(list(map(_text, (*result.gaps, *result.conflicts))))
        yield "Files changed", _list(list(map(_text, result.change.files if result.change else ())))
    if node.last and node.last.check:
        yield f"Check: {check_outcome(node.last)}", _block(node.last.check.output or "It printed nothing.")
    if node.last and node.last.review:
        yield REVIEW_WORDS[node.last.review.outcome].capitalize(), _block(node.last.review.report)
    yield "Commit", _block((node.change.commit or "") if node.change else "")
    yield "Attempts", _list(list(map(_attempt, node.attempts)))


def _block(text: str) -> str:
    return text and f"<pre>{_text(text)}</pre>"


def _list(entries: list[str]) -> str:
    return "<ol>" + "".join(f"<li>{entry}</li>" for entry in entries) + "</ol>" if entries else ""


def _finding(finding: Finding) -> str:
    quotes = (
        f'<blockquote>{_text(each.quote)}<br><span class="note">'
        f"{_text(each.source)}, {_text(each.locator or 'not checked')}</span></blockquote>"
        for each in finding.evidence
    )
    return f'{_text(finding.claim)} <span class="note">{finding.confidence}</span>{"".join(quotes)}'


def _attempt(attempt: Attempt) -> str:
    parts = (attempt.status, attempt.model, attempt.failure.message if attempt.failure else None)
    return _text(" · ".join(filter(None, parts)))
