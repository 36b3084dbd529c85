"""What a judge is shown of a result: the agent's report, and what the engine measured and saved."""

import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

from flowboard.domain.best_of import contest
from flowboard.domain.concerns import raised_by
from flowboard.domain.errors import listed
from flowboard.domain.graph.templates import check_of, task_of
from flowboard.domain.result import Finding, Result, as_text, read_verdict
from flowboard.domain.rules.contracts import changes_files
from flowboard.domain.rules.reviews import reviewer_of
from flowboard.domain.state import Node, RunState
from flowboard.domain.subgraphs.nesting import children, workers_of
from flowboard.domain.words import one_line, plural
from flowboard.research.claims import claim_id
from flowboard.store.folder import RunFolder
from flowboard.views.facts import IN_PART, settled_facts, verb_of
from flowboard.views.results.draft_notes import marked_text
from flowboard.views.text import excerpts

REVIEW_OUTCOMES = {"pass": "passed", "fail": "FAILED", "error": "gave NO VERDICT"}
_SHORT_BODY = 120  # characters that each part keeps, however little room there is
_PROGRESS_LINE = re.compile(r"^[.sx]+ *\[ *\d+%\]\n", re.MULTILINE)  # as pytest prints them


class Part(NamedTuple):
    heading: str  # one line, worded by the engine
    body: str = ""  # from an agent, a file or a command
    shorten: Callable[[str, int], str] = excerpts.start_of


def whole_text(parts: list[Part]) -> str:
    return _joined(parts, [excerpts.quoted(part.body) for part in parts])


def fitted_text(parts: list[Part], room: int, how_to_read: str) -> str:
    """Every heading, and as much of each body as fits. A cut is announced first."""
    bodies = [excerpts.quoted(part.body) for part in parts]
    whole = _joined(parts, bodies)
    if len(whole) <= room:
        return whole
    notice = f"CUT to fit: not all of this is shown. {how_to_read}"
    room -= len(notice) + sum(len(part.heading) + 2 for part in parts)
    share = max(excerpts.fair_share([len(body) for body in bodies], room), _SHORT_BODY)
    shortened = [part.shorten(body, share) for part, body in zip(parts, bodies, strict=True)]
    if shortened == bodies:
        return whole
    return f"{notice}\n{_joined(parts, shortened)}"


def _joined(parts: list[Part], bodies: list[str]) -> str:
    lines = []
    for part, body in zip(parts, bodies, strict=True):
        lines.append(excerpts.without_tags(one_line(part.heading)))
        if body:
            lines.append(body)
    return "\n".join(lines)


def evidence(state: RunState, node: Node, folder: RunFolder | None) -> list[Part]:
    """All but the task. Without a folder there is no diff."""
    parts = []
    if node.fault and not failed_a_stage(node):
        parts.append(Part(f"It is {node.status}:", node.fault, excerpts.end_of))
    elif node.fault:
        parts.append(Part(f"It is {node.status}: {one_line(node.fault, 160)}"))
    if node.children is not None:
        is_graph = node.spec.for_each is None
        inside = workers_of(state, node) if is_graph else children(state, node)
        rows = "\n".join(f"- {each.id} ({each.status}): {_gist(each)}" for each in inside)
        parts.append(Part("Its nodes:" if is_graph else "Items:", rows))
        if is_graph and node.status == "accepted":
            parts.append(Part("It delivers:", as_text(state.output(node.id)) or "(no output)"))
    if contest.is_open(node):  # an earlier winner's result has been sent back
        names = listed((each.id for each in contest.candidates_of(state, node)), 8)
        return [*parts, Part(f"It has no winner yet. Its candidates: {names}.")]
    result = node.result
    if result is None:
        return parts
    if result.verdict:
        parts.append(Part(f"Verdict: {verdict_words(result.verdict)}"))
    parts += _merge_conflict(node)
    parts.append(Part(f"Measured: {measured_actions(node, result)}"))
    parts += _check(state, node)
    parts += _review(state, node)
    parts += _report(state, node, result)
    if folder is not None:
        parts += change_parts(state, node, result, folder)
    return parts


def task_line(state: RunState, node: Node, most: int = 300) -> Part:
    return Part(f"Task: {one_line(task_of(state, node), most)}")


def failed_a_stage(node: Node) -> bool:
    """Whether its check or its review failed."""
    attempt = node.last
    if attempt is None:
        return False
    if attempt.check and not attempt.check.passed:
        return True
    return attempt.review is not None and attempt.review.outcome == "fail"


def is_fail(verdict: str | None) -> bool:
    return verdict is not None and read_verdict(verdict) == "fail"


def verdict_words(verdict: str) -> str:
    word = one_line(verdict, 80)
    if not is_fail(verdict):
        return word
    if word == "fail":
        word = "FAIL"
    return f"{word} (what it judged did NOT pass)"


def measured_actions(node: Node, result: Result) -> str:
    parts = []
    if node.spec.traits.uses_model and not result.tool_calls:
        parts.append("called no tool")
    facts = settled_facts(result.facts)
    for verb in ("opened", IN_PART, "could not open", "searched for"):
        subjects = dict.fromkeys(one_line(fact.subject, 80) for fact in facts if verb_of(fact) == verb)
        if subjects:
            parts.append(f"{verb} {listed(subjects, 6)}")
    commands = [fact for fact in result.facts if fact.kind == "ran"]
    latest_first = (f"`{_both_ends(fact.subject)}` (exit {fact.detail})" for fact in reversed(commands))
    ran = list(dict.fromkeys(latest_first))
    if ran:
        order = ", latest first" if len(ran) > 1 else ""
        parts.append(f"ran {listed(ran, 6)}{order}")
    changed = changed_files(result)
    if changed:
        parts.append(f"changed {listed(changed, 8)}")
    if node.spec.traits.uses_model and result.tool_calls and not ran:
        parts.append("ran no command")
    if node.last and node.last.check:
        parts.append(f"its check {'passed' if node.last.check.passed else 'failed'}")
    if result.dropped:
        parts.append(f"{plural(len(result.dropped), 'quote')} dropped as not in the source")
    if result.partial:
        parts.append("PARTIAL: a limit cut it short")
    return "; ".join(parts) or "nothing recorded"


def _both_ends(command: str) -> str:
    """A long command often writes a file first, and runs the tests last."""
    text = one_line(command)
    if len(text) <= 120:
        return text
    return f"{text[:50]} … {text[-60:]}"


def changed_files(result: Result) -> list[str]:
    if result.change:
        return list(result.change.files)
    return list(dict.fromkeys(fact.subject for fact in result.facts if fact.kind == "changed"))


def review_remarks(state: RunState, node: Node) -> list[str]:
    """What the reviewer of an accepted result found, and nobody was asked to fix."""
    reviewer = reviewer_of(state, node)
    if reviewer is None or reviewer.result is None or reviewer.review_of != (node.id, len(node.attempts)):
        return []
    if reviewer.picks and not node.attempts[-1].review:  # the winner is not the reviewer's pick
        return []
    return [f"({found.counts_as}) {one_line(found.claim, 400)}" for found in reviewer.result.findings]


def findings_list(node: Node) -> str:
    findings = node.result.findings if node.result else ()
    return "\n".join(_finding(number, found) for number, found in enumerate(findings, 1))


def _merge_conflict(node: Node) -> Iterator[Part]:
    change = node.change
    if change is None or change.to != "clashed":
        return
    detail = one_line(change.detail, 400).rstrip(".")
    if not change.conflicts_with:
        yield Part(f"NOT APPLIED: {detail}.")
        return
    yield Part(
        f"MERGE CONFLICT, so nothing of it is applied: {detail}. Changed by: {listed(change.conflicts_with)}."
    )
    yield Part(
        "Accepting it again will not help. `retry` sends it back with the conflicting hunks, and it keeps "
        "its work."
    )


def _check(state: RunState, node: Node) -> Iterator[Part]:
    if node.spec.check_command is None:
        return
    heading = f"Check `{one_line(check_of(state, node), 400)}`"
    check = node.attempts[-1].check
    if check is None:
        yield Part(f"{heading} has NOT RUN on this attempt.")
        return
    outcome = "passed" if check.passed else "FAILED"
    if check.passed and state.check_is_outdated(node):
        outcome += ", before another node's change was applied"
    if check.output.strip():
        yield Part(f"{heading} {outcome}:", _PROGRESS_LINE.sub("", check.output), excerpts.end_of)
    else:
        yield Part(f"{heading} {outcome}, and printed nothing.")


def _review(state: RunState, node: Node) -> Iterator[Part]:
    review = node.attempts[-1].review
    if review is None:
        return
    yield Part(f"Review by {node.spec.review_role} {REVIEW_OUTCOMES[review.outcome]}:", review.report)
    reviewer = reviewer_of(state, node)
    if reviewer and reviewer.result and reviewer.result.gaps:
        yield Part("The reviewer could not check:", "\n".join(reviewer.result.gaps))


def _report(state: RunState, node: Node, result: Result) -> Iterator[Part]:
    if result.text != result.summary:
        yield Part(f"Summary: {one_line(result.summary, 600)}")
    concerns = [f"{concern.id}: {concern.text}" for concern in raised_by(node)]
    if concerns:
        yield Part("Gaps and conflicts:", "\n".join(concerns))
    if result.findings:
        yield Part("Findings:", findings_list(node))
    if result.output_repeats and result.findings:
        return
    shorten = excerpts.end_of if node.spec.traits.runs_shell else excerpts.start_of
    yield Part("Output:", marked_text(state, node, result), shorten)


def change_parts(state: RunState, node: Node, result: Result, folder: RunFolder) -> Iterator[Part]:
    change = result.change
    if change is None:
        if changed_files(result):
            yield Part("No diff was saved. Read the files to see whether they changed.")
        elif node.spec.traits.uses_model and changes_files(state, node):
            yield Part("No change to any file was recorded.")
        return
    yield Part(f"{plural(len(change.files), 'changed file')}:", ", ".join(change.files))
    try:
        diff = excerpts.diff_text(change, folder, state.start.snapshot)
    except OSError as error:
        yield Part(f"Its diff COULD NOT BE READ: {error.strerror}.")
    else:
        yield Part("Diff:", diff, excerpts.diff_excerpt)


def _gist(node: Node) -> str:
    if node.result is None or node.fault:
        return one_line(node.fault or "", 160)
    verdict = "verdict FAIL. " if is_fail(node.result.verdict) else ""
    return verdict + one_line(node.result.summary, 160)


def _finding(number: int, found: Finding) -> str:
    labels: list[str] = [found.confidence, claim_id(found.claim)]
    if found.severity:
        labels.insert(0, f"{found.severity} severity")
    line = f"{number}. {found.claim} ({', '.join(labels)})"
    if not found.evidence:
        return f"{line} [no evidence]"
    for each in found.evidence:
        place = ", ".join(filter(None, [each.source, each.locator]))
        line += f'\n   {place}: "{one_line(each.quote, 240)}"'
    return line
