"""How well the passages of an extractive report match its question. The report's verdict records it."""

from typing import Literal

from flowboard.domain.state import RunState
from flowboard.research.mode import mode_rules

Match = Literal["close", "weak", "none"]
VERDICTS: dict[Match, str] = {"close": "close match", "weak": "weak match", "none": "no match"}


def report_match(state: RunState) -> Match | None:
    """None for any other kind of run, until the report is written, and if the run did not record it."""
    report = state.nodes.get(state.deliver or "")
    if not (mode_rules(state).extractive and report and report.result):
        return None
    return next((match for match, verdict in VERDICTS.items() if verdict == report.result.verdict), None)


def is_unanswered(state: RunState) -> bool:
    return report_match(state) in ("weak", "none")
