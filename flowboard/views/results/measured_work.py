"""The part of a run's result that the engine measured: what was changed, and how it was tested."""

from collections.abc import Iterator

from flowboard.domain.best_of import contest
from flowboard.domain.errors import listed
from flowboard.domain.graph.templates import check_of, label_of, task_of
from flowboard.domain.state import FAULTY, Node, RunState
from flowboard.domain.words import one_line, plural
from flowboard.research.language import is_chinese
from flowboard.views.results.applied import applied_nodes, saw_all, tested_together
from flowboard.views.text.evidence import REVIEW_OUTCOMES, changed_files, is_fail, review_remarks

_MOST_LINES = 50  # of each kind
_ENDINGS = {"failed": "FAILED", "rejected": "was rejected", "cancelled": "was cancelled"}


def measured_work(state: RunState) -> str:
    """Empty if no file was changed, no command ran and nothing went wrong."""
    applied = applied_nodes(state)
    groups = [
        list(_branch(state, applied)),
        [_change_line(state, node) for node in applied if node.turn == state.turn],
        list(_other_changes(state)),
        list(_commands(state, applied)),
        list(_problems(state)),
        list(_remarks(state)),
    ]
    lines = []
    for group in groups:
        lines += group[:_MOST_LINES]
        if len(group) > _MOST_LINES:
            lines.append(f"And {len(group) - _MOST_LINES:,} more like these.")
    if not lines:
        return ""
    title = "引擎记录" if is_chinese(state.request) else "Measured by flowboard"
    return f"## {title}\n\n" + "\n".join(f"- {one_line(line)}" for line in lines)


def _branch(state: RunState, applied: list[Node]) -> Iterator[str]:
    if not {"write", "shell"} & set(state.settings.allow):
        return
    changed = any(node.result and changed_files(node.result) for node in state.of_this_turn("accepted"))
    if state.settings.branch:
        commits = sum(1 for node in applied if node.change and node.change.commit)
        yield f"Branch `{state.settings.branch}`: {plural(commits, 'commit')} with this run's changes."
    if state.follow_ups and not changed:
        yield "No change to a file was accepted in this turn."
    elif not state.settings.branch and not changed:
        yield "No change to a file was accepted."


def _change_line(state: RunState, node: Node) -> str:
    assert node.change is not None and node.result is not None
    commit = f" (commit {node.change.commit[:10]})" if node.change.commit else ""
    files = listed(changed_files(node.result), 20)
    return f"{label_of(state, node)}{commit} changed {files}. {_stages(state, node)}{_rivals(state, node)}"


def _rivals(state: RunState, node: Node) -> str:
    candidates = contest.candidates_of(state, node)
    if not candidates:
        return ""
    passed = sum(map(contest.has_passed, candidates))
    stage = "passed the check" if node.spec.check_command else "finished"
    return f" It is one of {len(candidates)} candidates, of which {passed} {stage}."


def _stages(state: RunState, node: Node) -> str:
    attempt = node.attempts[-1]
    command = one_line(check_of(state, node), 200)
    if attempt.check is None:
        check = "NOT TESTED by a check."
    elif attempt.check.passed:
        check = f"Check `{command}` passed."
    else:
        check = f"Check `{command}` FAILED, and was overruled."
    if attempt.review is None:
        return f"{check} No reviewer read it."
    overruled = "" if attempt.review.outcome == "pass" else ", and was overruled"
    return f"{check} Review {REVIEW_OUTCOMES[attempt.review.outcome]}{overruled}."


def _other_changes(state: RunState) -> Iterator[str]:
    """Results without an applied change that wrote files or had a check or a review."""
    for node in state.nodes.values():
        result, label = node.result, label_of(state, node)
        if result is None or (node.turn < state.turn and not node.undone):
            continue
        files = listed(changed_files(result), 20)
        has_stages = node.spec.check_command or node.spec.review_role
        if node.undone:
            yield f"{label} was UNDONE: its change to {files} is not applied."
        elif files and not result.change and node.status == "accepted":
            yield f"{label} wrote {files}, and no diff was saved. {_stages(state, node)}"
        elif files and not result.change:
            yield f"{label} is {node.status}, but wrote {files}. Outside git, that is not taken back."
        elif node.status == "accepted" and not node.change and has_stages:
            yield f"{label} has no applied change. {_stages(state, node)}"


def _commands(state: RunState, applied: list[Node]) -> Iterator[str]:
    for node in state.of_this_turn("accepted"):
        if node.spec.traits.runs_shell and node.result:
            when = ""
            if applied:
                when = " after the last change" if saw_all(node, applied) else " BEFORE the last change"
            yield f"`{one_line(task_of(state, node), 200)}` succeeded{when}."
    if len(applied) > 1 and not tested_together(state, applied):
        yield f"These {len(applied)} changes were NOT TESTED together."


def _problems(state: RunState) -> Iterator[str]:
    for node in state.nodes.values():
        if node.in_past_round:
            continue
        if node.review_of or (node.turn < state.turn and node.status in FAULTY):
            continue  # an earlier turn's failures have a section of their own
        label, result = label_of(state, node), node.result
        if node.status in ("failed", "rejected", "cancelled"):
            yield f"{label} {_ENDINGS[node.status]}: {one_line(node.fault or '', 200)}"
        elif node.status == "superseded" and node.failure and node.spec.traits.runs_shell:
            yield f"`{one_line(task_of(state, node), 200)}` FAILED, and {node.replaced_by} replaced it."
        elif node.status == "accepted" and result and is_fail(result.verdict):
            yield f"{label} gave the verdict FAIL: {one_line(result.summary, 200)}"
        elif node.status == "accepted" and result and result.partial:
            yield f"{label} is PARTIAL: a limit cut it short."


def _remarks(state: RunState) -> Iterator[str]:
    for node in state.having("accepted"):
        for remark in review_remarks(state, node):
            yield f"NOT FIXED in {label_of(state, node)}, from its reviewer: {remark}"
