"""Tokens and cost by model, by role and by node."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from flowboard.domain.state import RunState
from flowboard.domain.usage import Usage, either
from flowboard.i18n import tr
from flowboard.views import words
from flowboard.views.names import shown_label
from flowboard.views.spans import Line, Span, meter, said, spread


class CostRow(NamedTuple):
    name: str
    usage: Usage | None = None  # None for a heading
    node: str | None = None


def total(usages: Iterable[Usage]) -> Usage:
    """As `sum`, without a new model for each term."""
    terms = list(usages)
    if len(terms) == 1:
        return terms[0]
    return Usage(
        input=sum(term.input for term in terms),
        output=sum(term.output for term in terms),
        cached=sum(term.cached for term in terms),
        cost=sum(term.cost for term in terms),
        estimated=any(term.estimated for term in terms),
        unpriced=any(term.unpriced for term in terms),
        unreported=either(*(term.unreported for term in terms)),
    )


def spending(state: RunState) -> list[CostRow]:
    nodes = [node for node in (state.supervisor, *state.nodes.values()) if node.attempts]
    by_node = {node.id: total(attempt.usage for attempt in node.attempts) for node in nodes}
    by_role = defaultdict(list)
    for node in nodes:
        by_role[node.spec.executor_name].append(by_node[node.id])
    sections = {
        tr("By model"): [CostRow(*entry) for entry in _costliest_first(state.usage_by_model)],
        tr("By role"): [
            CostRow(*entry) for entry in _costliest_first({r: total(u) for r, u in by_role.items()})
        ],
        tr("By node"): [CostRow(node_id, usage, node_id) for node_id, usage in _costliest_first(by_node)],
    }
    if state.held.tokens:
        sections[tr("Possibly billed")] = [CostRow(tr("held against the budget"), state.held)]
    return [row for title, rows in sections.items() if rows for row in (CostRow(title), *rows)]


def spend_titles(width: int) -> Line:
    return _cells([], (tr("IN"), tr("CACHED"), tr("OUT"), tr("COST")), [Span(" " * 10)], width, "faint")


def spend_line(state: RunState, spend: CostRow, width: int) -> Line:
    usage = spend.usage
    if usage is None:
        return [Span(spend.name, "strong")]
    whole = state.usage
    share = usage.cost / whole.cost if whole.cost else usage.tokens / max(1, whole.tokens)
    about = "~" if usage.estimated else ""
    counts = [about + words.count(n) if n else "0" for n in (usage.input, usage.cached, usage.output)]
    if "tokens" in (usage.unreported or ()):
        counts = [f"≥{words.count(n)}" if n else "?" for n in (usage.input, usage.cached, usage.output)]
    name = shown_label(state, state.node(spend.node)) if spend.node else spend.name
    return _cells(
        [Span("  "), said(name)],
        (*counts, words.narrow(words.cost(usage))),
        meter(share, 10, "accent"),
        width,
        "",
    )


def _cells(name: Line, figures: tuple[str, ...], bar: Line, width: int, style: str) -> Line:
    read, cached, written, cost = figures
    text = words.aligned(read, 7) + (words.aligned(cached, 8) if width >= 56 else "")
    right = [Span(text + words.aligned(written, 7) + words.aligned(cost, 13), style)]
    return spread(name, [*right, Span("  "), *bar] if width >= 68 else right, width)


def _costliest_first(usages: Mapping[str, Usage]) -> list[tuple[str, Usage]]:
    spent = [(name, usage) for name, usage in usages.items() if words.has_spend(usage)]
    return sorted(spent, key=lambda entry: (-entry[1].cost, -entry[1].tokens))
