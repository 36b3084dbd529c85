"""The figures by which candidates are compared: check, size of diff, time and cost."""

from typing import NamedTuple

from flowboard.domain.best_of import contest
from flowboard.domain.state import Node, RunState
from flowboard.domain.value import Json
from flowboard.i18n import mark, tr, translated, trn
from flowboard.views import words
from flowboard.views.best_of.names import is_blind
from flowboard.views.results.outcomes import check_outcome, display_status

HIDDEN = mark("(hidden)")


class Figures(NamedTuple):
    id: str
    status: str
    check: str
    diff: str
    time: str
    cost: str
    model: str


def figures_of(state: RunState, candidate: Node, seconds: float | None = None) -> Figures:
    """`seconds` is for a board, whose clock goes on between events."""
    if seconds is None:
        seconds = worked(state, candidate)
    usage, attempt = candidate.usage, candidate.last
    model = attempt.model if attempt else None
    if model and candidate.spec.thinking:
        model += f":{candidate.spec.thinking}"
    return Figures(
        id=candidate.id,
        status=display_status(state, candidate),
        check=_check(candidate),
        diff=diff_size(candidate),
        time=words.duration(seconds) if attempt else "",
        cost=words.cost(usage) if usage.tokens or usage.cost or usage.unpriced else "",
        model=translated(HIDDEN) if is_blind(state, candidate) else model or "",
    )


def worked(state: RunState, candidate: Node) -> float:
    return sum(each.seconds(each.ended_at or state.at) for each in candidate.attempts)


def _check(candidate: Node) -> str:
    if candidate.spec.check_command is None:
        return tr("no check")
    return {"pass": tr("passed"), "fail": tr("FAILED"), None: tr("not run")}[check_outcome(candidate.last)]


def diff_size(candidate: Node) -> str:
    result = candidate.result
    if result is None:
        return ""
    change = result.change
    if change is None:
        return tr("no change")
    files = trn("{n} file", "{n} files", len(change.files))
    return files if change.lines is None else f"{files} +{change.lines[0]} -{change.lines[1]}"


def comparison_data(state: RunState, node: Node) -> dict[str, Json] | None:
    """For `status --json`. Each candidate is also among the run's nodes, with its attempts."""
    if node.contest is None:
        return None
    return {
        "winner": node.contest.winner,
        "picker": contest.picker_of(node),
        "candidates": [_candidate_data(state, each) for each in contest.candidates_of(state, node)],
    }


def _candidate_data(state: RunState, candidate: Node) -> dict[str, Json]:
    change = candidate.result.change if candidate.result else None
    added, removed = change.lines if change and change.lines else (None, None)
    usage = candidate.usage
    return {
        "id": candidate.id,
        "status": candidate.status,
        "reason": candidate.reason,
        "check": check_outcome(candidate.last),
        "diff": {"files": len(change.files), "added": added, "removed": removed} if change else None,
        "seconds": round(worked(state, candidate), 3),
        "tokens": None if "tokens" in (usage.unreported or ()) else usage.tokens,
        "cost": None if usage.unpriced else round(usage.cost, 8),
    }


def comparison_table(state: RunState, node: Node) -> str:
    rows = [tuple(name.upper() for name in ("candidate", *Figures._fields[1:]))]
    rows += [tuple(figures_of(state, each)) for each in contest.candidates_of(state, node)]
    widths = [max(len(row[column]) for row in rows) for column in range(len(rows[0]))]
    lines = ("  ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True)) for row in rows)
    return "\n".join(line.rstrip() for line in lines)
