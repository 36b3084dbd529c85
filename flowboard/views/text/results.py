"""A node's result in plain text, for a model or a terminal: its own report, and what the engine measured."""

from flowboard.domain.concerns import raised_by
from flowboard.domain.errors import listed
from flowboard.domain.graph.templates import task_of
from flowboard.domain.result import Finding, Result
from flowboard.domain.state import Node, RunState
from flowboard.research.claims import claim_id
from flowboard.store.folder import RunFolder
from flowboard.views.words import one_line, plural

PAGE = 6000


def measured_actions(node: Node, result: Result) -> str:
    parts = []
    if node.spec.traits.uses_model and not result.tool_calls:
        parts.append("called no tool")
    for kind, verb in (("opened", "opened"), ("open_failed", "could not open"), ("searched", "searched for")):
        subjects = dict.fromkeys(one_line(fact.subject, 80) for fact in result.facts if fact.kind == kind)
        if subjects:
            parts.append(f"{verb} {listed(subjects, 6)}")
    commands = [fact for fact in result.facts if fact.kind == "ran"]
    ran = [f"`{one_line(fact.subject, 80)}` (exit {fact.detail})" for fact in commands]
    if ran:
        order = ", latest first" if len(ran) > 1 else ""
        parts.append(f"ran {listed(reversed(ran), 6)}{order}")
    changed = [fact.subject for fact in result.facts if fact.kind == "changed"]
    if result.change:
        changed = list(result.change.files)
    if changed:
        parts.append(f"changed {listed(dict.fromkeys(changed), 8)}")
    if node.spec.traits.uses_model and result.tool_calls and not ran:
        parts.append("ran no command")
    if node.last and node.last.check:
        parts.append(f"its check {'passed' if node.last.check.passed else 'failed'}")
    if result.dropped:
        parts.append(f"{plural(len(result.dropped), 'quote')} dropped as not in the source")
    if result.partial:
        parts.append("PARTIAL: a limit cut it short")
    return "; ".join(parts) or "nothing recorded"


def account(state: RunState, node: Node) -> str:
    """The node's task and result. The most important parts come first, so it can be cut anywhere."""
    lines = [f"Task: {one_line(task_of(state, node), 300)}"]
    if node.fault:
        lines.append(f"It is {node.status}: {node.fault}")
    if node.children is not None:
        items = (state.nodes[child] for child in node.children)
        lines += [f"- {item.id} ({item.status}): {_gist(item)}" for item in items]
    if result := node.result:
        lines.append(f"Measured: {measured_actions(node, result)}")
        if result.text != result.summary:
            lines.append(f"Summary: {one_line(result.summary, 600)}")
        if result.verdict:
            lines.append(f"Verdict: {result.verdict}")
        lines += [f"{concern.id}: {concern.text}" for concern in raised_by(node)]
        if result.findings:
            lines += ["Findings:", findings_list(node)]
        lines.append(f"Output:\n{result.text}")
    return "\n".join(lines)


def findings_list(node: Node) -> str:
    findings = node.result.findings if node.result else ()
    return "\n".join(_finding(number, found) for number, found in enumerate(findings, 1))


def result_page(state: RunState, node: Node, offset: int, folder: RunFolder | None = None) -> str:
    whole = f"{node.id} is {node.status}.\n{account(state, node)}"
    end = offset + PAGE
    if offset >= len(whole):
        return f"[The result has only {len(whole):,} characters.]"
    if end >= len(whole):
        return whole[offset:]
    return f"{whole[offset:end]}\n[{len(whole) - end:,} characters more: get_result with offset {end}]"


def _gist(node: Node) -> str:
    return one_line(node.result.summary if node.result else node.fault or "")


def _finding(number: int, found: Finding) -> str:
    quotes = "".join(
        f'\n   {each.source}{f", {each.locator}" if each.locator else ""}: "{one_line(each.quote, 240)}"'
        for each in found.evidence
    )
    return (
        f"{number}. {found.claim} ({found.confidence}, {claim_id(found.claim)}){quotes or ' [no evidence]'}"
    )
