"""Whether a condition holds on a node that has settled.

A condition on a `for_each` node is one on all its items: each must match, but one `fail` is the batch's.
"""

import json
from collections.abc import Iterator, Mapping

from flowboard.domain.errors import InputError, suggest
from flowboard.domain.graph.spec import NodeSpec, When
from flowboard.domain.graph.templates import lookup
from flowboard.domain.messages.message import Message, suggestion
from flowboard.domain.result import Result, read_verdict
from flowboard.domain.state import Node, RunState
from flowboard.domain.subgraphs.nesting import children, is_batch, judges_of, results_of
from flowboard.domain.validation import describe_value
from flowboard.domain.value import Json
from flowboard.domain.words import clip


class _Undecidable(Exception):
    """The result lacks what the condition asks about."""


def unmet(state: RunState, when: When) -> str | None:
    """Why the condition does not hold, or None if it does. One that is `undecidable` does not hold."""
    try:
        return _unmet(state, when)
    except _Undecidable as error:
        return str(error)


def undecidable(state: RunState, when: When) -> str | None:
    """Why the condition is neither true nor false, such as a missing field. That is a failure, not a no."""
    try:
        _unmet(state, when)
    except _Undecidable as error:
        return str(error)
    return None


def can_give_verdict(spec: NodeSpec) -> bool:
    if spec.executor == "graph":
        return all(can_give_verdict(member) for member in spec.members if member.id in spec.judges)
    if spec.traits.uses_model:
        return spec.kind in ("work", "reviewer")
    return spec.step == "merge-findings"


def condition_problems(when: When, subject: NodeSpec) -> Iterator[Message]:
    """Why the condition could never hold on that node, as far as is known before it runs."""
    if when.verdict and not can_give_verdict(subject):
        yield Message.of("gives_no_verdict", node=subject.id)
    giver = _giver_of_output(subject)
    if when.field and giver.ask is not None:
        yield Message.of("answer_has_no_fields", node=subject.id)
    wanted, options = when.equals, giver.options
    if wanted is not None and options and not any(_is_equal(option, wanted) for option in options):
        hint = suggestion(wanted[:80], options)
        yield Message.of("names_no_option", node=subject.id, text=clip(wanted, 60), hint=hint)


def _giver_of_output(spec: NodeSpec) -> NodeSpec:
    """The one member that a sub-graph is sure to deliver, such as the gate of a shared approval."""
    names: tuple[str, ...] = ()
    if spec.delivers:
        names = (spec.delivers,)
    elif spec.repeat is None and not any(member.when for member in spec.members):
        names = spec.judges
    givers = [member for member in spec.members if member.id in names]
    if len(givers) == 1 and givers[0].for_each is None:
        return _giver_of_output(givers[0])
    return spec


def condition_text(when: When) -> str:
    parts = []
    if when.status != ("accepted",) or not when.reads_result:
        parts.append(f"is {' or '.join(when.status)}")
    if when.findings is not None:
        parts.append("has findings" if when.findings else "has no findings")
    if when.verdict:
        parts.append(f"says {when.verdict}")
    if when.equals is not None and when.field:
        parts.append(f"gives {when.field} = {when.equals!r}")
    elif when.equals is not None:
        parts.append(f"gives {when.equals!r}")
    return f"{when.node} {' and '.join(parts)}"


def _unmet(state: RunState, when: When) -> str | None:
    subject = state.nodes[when.node]
    if subject.status not in when.status:
        return f"{subject.id} is {subject.status}"
    if when.findings is None and not when.reads_result:
        return None
    nodes = children(state, subject) if is_batch(subject) and subject.children is not None else [subject]
    if when.findings is not None:
        has_findings = any(node.result and node.result.findings for node in results_of(state, subject))
        if has_findings != when.findings:
            return f"{subject.id} has {'findings' if has_findings else 'no findings'}"
    if not when.reads_result:
        return None
    if not nodes:
        return f"{subject.id} has no items"
    judges = judges_of(state, subject) if when.verdict else []
    if when.verdict and not judges:
        raise _Undecidable(f"no node in {subject.id} gave a verdict")
    for node in (*nodes, *judges):
        is_summed_up = node.children is not None and node.status == "accepted"
        if node.result is None and not is_summed_up:
            return f"{node.id} has no result"
    return _other_verdict(subject, judges, when) or _other_output(state, nodes, when)


def _other_verdict(subject: Node, nodes: list[Node], when: When) -> str | None:
    if when.verdict is None:
        return None
    results = {node.id: node.result for node in nodes if node.result}
    for node_id, result in results.items():
        if reason := _why_failed(result):
            return None if when.verdict == "fail" else f"{node_id} {reason}"
    for node_id, result in results.items():
        if read_verdict(result.verdict) is None:
            raise _Undecidable(f"{node_id} gave no verdict")
        if result.partial:
            raise _Undecidable(f"{node_id} said pass, but a limit cut its work short")
    return None if when.verdict == "pass" else f"{subject.id} said pass"


def _why_failed(result: Result) -> str | None:
    verdict = read_verdict(result.verdict)
    if verdict == "fail":
        return "said fail"
    if verdict == "pass" and any(finding.severity == "high" for finding in result.findings):
        return "said pass, but reported a finding of high severity"
    return None


def _other_output(state: RunState, nodes: list[Node], when: When) -> str | None:
    if when.equals is None:
        return None
    # Every item is read first, so that one which lacks the field is never hidden by one that differs.
    values = {node.id: _compared_value(node.id, state.output(node.id), when.field) for node in nodes}
    for node_id, value in values.items():
        if not _is_equal(value, when.equals):
            name = f"{when.field} of {node_id}" if when.field else f"the output of {node_id}"
            shown = describe_value(value.strip() if isinstance(value, str) else value)
            return f"{name} is {shown}, not {describe_value(when.equals)}"
    return None


def _compared_value(node_id: str, output: Json, field: str | None) -> Json:
    value = output if field is None else _field_of(node_id, output, field)
    if isinstance(value, Mapping | list | tuple):
        name = f"{field} of {node_id}" if field else f"the output of {node_id}"
        raise _Undecidable(f"{name} is {describe_value(value)}. Name one value in it with `field`")
    return value


def _field_of(node_id: str, output: Json, field: str) -> Json:
    if isinstance(output, str):
        try:
            output = json.loads(output.removeprefix("\ufeff"))
        except (ValueError, RecursionError):
            raise _Undecidable(
                f"the output of {node_id} is not JSON, so it has no field '{field}'. "
                "Give that node an `output_schema`"
            ) from None
    try:
        return lookup(field, output)
    except InputError:
        hint = suggest(field, map(str, output)) if isinstance(output, Mapping) else ""
        raise _Undecidable(f"the output of {node_id} has no field '{field}'.{hint}".rstrip(".")) from None


def _is_equal(value: Json, wanted: str) -> bool:
    """`wanted` is always text, because YAML's `3` and `"3"` must not differ where the output is text."""
    if isinstance(value, int | float) and not isinstance(value, bool):
        return _as_number(wanted) == value
    text = value.strip() if isinstance(value, str) else json.dumps(value)
    if wanted.casefold() in ("true", "false"):  # YAML does not keep the spelling of `True`
        return text.casefold() == wanted.casefold()
    return text == wanted


def _as_number(text: str) -> int | float | None:
    for kind in (int, float):  # a float would lose the last digits of a long id
        try:
            return kind(text)
        except ValueError:
            continue
    return None
