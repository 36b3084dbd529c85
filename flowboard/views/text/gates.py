"""What a person is shown with a gate's question: the outcome of each node that it waited for."""

from typing import NamedTuple

from flowboard.domain.errors import listed
from flowboard.domain.messages.terms import term
from flowboard.domain.messages.wording import Reader
from flowboard.domain.result import Result
from flowboard.domain.state import Node, RunState
from flowboard.domain.subgraphs.nesting import is_loop, judges_of, results_of
from flowboard.domain.subgraphs.scope import outer_needs
from flowboard.domain.words import both_ends, one_line
from flowboard.i18n import tr
from flowboard.views.names import names_of
from flowboard.views.results.draft_notes import marked_text
from flowboard.views.results.outcomes import check_warnings, display_status

_MOST_NODES = 20
_MOST_FINDINGS = 10
_SHORT_LINES = 8


class Delivered(NamedTuple):
    title: str
    text: str


def delivered_to(state: RunState, gate: Node, most: int, reader: Reader = "terminal") -> list[Delivered]:
    """`most` is the number of characters of each output that are shown."""
    sources = [each for need in outer_needs(state, gate) for each in _with_judges(state, state.nodes[need])]
    names = names_of(state, (node.id for node in sources), reader, _MOST_NODES + 5)
    shown = [
        Delivered(f"{name} ({term(display_status(state, node))})", _outcome(state, node, most))
        for name, node in zip(names, sources[:_MOST_NODES], strict=False)
    ]
    if rest := sources[_MOST_NODES:]:
        shown.append(Delivered(tr("and {count:,} more", count=len(rest)), listed(names[_MOST_NODES:])))
    return shown


def _with_judges(state: RunState, need: Node) -> list[Node]:
    """What it delivers and, of a loop, the verdict that ended it."""
    judges = judges_of(state, need) if is_loop(need) else []
    return list({each.id: each for each in (*results_of(state, need), *judges)}.values()) or [need]


def delivered_text(state: RunState, gate: Node, most: int) -> str:
    lines = []
    for title, text in delivered_to(state, gate, most):
        lines += [tr("From {title}:", title=title), *(f"  {line}" for line in text.splitlines())]
    return "\n".join(lines)


def _outcome(state: RunState, node: Node, most: int) -> str:
    result = node.result
    if result is None or node.fault:
        return both_ends(node.fault or node.reason or "", most)
    lines = [*_cautions(result), *(each.text for each in check_warnings(state, [node]))]
    text = marked_text(state, node, result).strip()
    # A command's summary is its last line, which a long output would put out of sight.
    if node.spec.traits.runs_shell and text.count("\n") >= _SHORT_LINES:
        lines.append(tr("Its last line: {summary}", summary=one_line(result.summary, 300)))
    elif node.spec.traits.uses_model and result.summary.rstrip("…") not in text:
        lines.append(one_line(result.summary, 300))
    lines.append(both_ends(text or result.summary, most))
    if not result.output_repeats:
        lines += [f"- {one_line(found.claim, 200)}" for found in result.findings[:_MOST_FINDINGS]]
        if len(result.findings) > _MOST_FINDINGS:
            lines.append(tr("- and {count} more findings", count=len(result.findings) - _MOST_FINDINGS))
    return "\n".join(lines)


def _cautions(result: Result) -> list[str]:
    lines = []
    if result.partial:
        lines.append(tr("A limit cut its work short."))
    if result.verdict:
        lines.append(tr("Verdict: {verdict}", verdict=one_line(result.verdict, 60)))
    if result.change:
        lines.append(tr("Changed: {names}", names=listed(result.change.files)))
    lines += [tr("Not done: {gap}", gap=one_line(gap, 200)) for gap in result.gaps[:3]]
    return lines
