"""The files in `bundles/`. They are derived from the log for users and scripts, and never read back."""

import json
from pathlib import Path

from flowboard.domain.state import RunState
from flowboard.domain.value import Json
from flowboard.files import write_atomically
from flowboard.research.claims import Claim, accepted_research
from flowboard.research.mode import mode_rules
from flowboard.research.prompts.prompt_context import writer_context
from flowboard.research.quality.assessment import assess


def write_bundles(state: RunState, bundles: Path) -> None:
    """Does nothing for a run with no research. It does blocking I/O, so call it off the event loop."""
    claims = bundles / "accepted-claims.json"
    if not mode_rules(state).requires_report and not accepted_research(state) and not claims.exists():
        return
    quality = assess(state)
    research = quality.research
    _write(claims, _as_json({"claims": [_claim(claim) for claim in research.ledger.claims]}))
    _write(bundles / "writer-context.md", f"# {state.request}\n\n{writer_context(research, research.writer)}")
    _write(bundles / "quality-report.json", _as_json(quality.as_json()))


def _claim(claim: Claim) -> dict[str, Json]:
    return claim._asdict() | {"evidence": [each.model_dump() for each in claim.evidence]}


def _as_json(value: Json) -> str:
    return json.dumps(value, ensure_ascii=False, indent=2)


def _write(path: Path, text: str) -> None:
    write_atomically(path, text + "\n", sync=False, mode=None)  # not synced, as the log can rebuild it
