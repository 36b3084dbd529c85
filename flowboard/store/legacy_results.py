"""Converts the results, failures and usage of a pi-agents-flow run."""

import json
from pathlib import Path
from typing import get_args

from flowboard.domain.result import Confidence, Evidence, Fact, Failure, FailureKind, Finding, Result
from flowboard.domain.usage import Usage
from flowboard.domain.value import Json

_MAX_ARTIFACT_BYTES = 16 * 1024 * 1024
_FAILURES: dict[str, FailureKind] = {
    "provider_quota_exhausted": "quota",
    "provider_auth_failed": "auth",
    "provider_rate_limited": "rate_limit",
    "provider_stream_failed": "stream",
    "provider_transport_failed": "connection",
    "provider_unavailable": "unavailable",
    "timeout": "timeout",
    "invalid_result": "invalid_result",
    "output_registration_failed": "invalid_result",
    "preflight_failed": "denied",
    "process_terminated": "interrupted",
    "turn_budget_exhausted": "limit",
    "tool_budget_exhausted": "limit",
}


def legacy_usage(usage: dict[str, Json]) -> Usage:
    """The old format counts cached tokens apart from the input. flowboard includes them in it."""
    cached = usage.get("cacheRead", 0)
    return Usage(
        input=usage.get("input", 0) + cached + usage.get("cacheWrite", 0),
        output=usage.get("output", 0),
        cached=cached,
        cost=usage.get("cost") or 0.0,
        unpriced=not usage.get("cost"),
    )


def legacy_failure(record: dict[str, Json]) -> Failure:
    known = _FAILURES.get((record.get("failure") or {}).get("failureClass", ""), "internal")
    kind = "cancelled" if record["type"] == "node.cancelled" else known
    return Failure(kind=kind, message=record.get("error") or "no reason was recorded")


def legacy_result(record: dict[str, Json], folder: Path) -> Result:
    """The event holds a preview without findings. The full result is an artifact, which may be missing."""
    full = _full_result(record, folder)
    envelope = full or record["result"]
    evidence, diagnostics = envelope.get("evidence") or {}, envelope.get("diagnostics") or {}
    search = evidence.get("search") or {}
    return Result(
        summary=_text(envelope.get("summary"), "text"),
        output=_output(record.get("outputs") or envelope.get("outputs") or {}, folder),
        findings=tuple(map(_finding, evidence.get("findings", ()))),
        gaps=tuple(_text(gap, "question") for gap in diagnostics.get("gaps", ())),
        conflicts=tuple(_text(conflict, "statement") for conflict in diagnostics.get("conflicts", ())),
        verdict=(envelope.get("review") or {}).get("verdict"),
        partial=bool(record.get("resultArtifact")) and full is None,
        facts=(
            *(Fact(kind="searched", subject=query) for query in search.get("queries", ())),
            *(Fact(kind="opened", subject=url) for url in search.get("fetchedUrls", ())),
        ),
        tool_calls=(record.get("usage") or {}).get("toolCalls", 0),
    )


def _full_result(record: dict[str, Json], folder: Path) -> dict[str, Json] | None:
    try:
        full = json.loads(_artifact(record.get("resultArtifact"), folder) or "")
    except (ValueError, RecursionError):
        return None
    return full if isinstance(full, dict) else None


def _artifact(descriptor: Json, folder: Path) -> str | None:
    """Read an artifact by its key, as the recorded path is another machine's. Never outside the folder."""
    if not descriptor:
        return None
    path: Path = (folder / "artifacts" / descriptor["storage"]["key"]).resolve()
    try:
        inside = path.is_relative_to(folder.resolve()) and path.is_file()
        if not inside or path.stat().st_size > _MAX_ARTIFACT_BYTES:
            return None
        return path.read_text("utf-8", "replace")
    except OSError:
        return None


def _output(ports: dict[str, Json], folder: Path) -> Json:
    values = {
        name: _artifact(port.get("artifact"), folder) or port.get("value") for name, port in ports.items()
    }
    if len(values) == 1:
        return next(iter(values.values()))
    return values or None


def _text(value: Json, key: str) -> str:
    if not isinstance(value, dict):
        return str(value or "")
    return str(value.get(key) or json.dumps(value, ensure_ascii=False))


def _finding(finding: dict[str, Json]) -> Finding:
    evidence = (
        Evidence(
            source=each.get("url") or each.get("artifactPath") or each.get("title", ""),
            quote=each.get("quote", ""),
        )
        for each in finding.get("evidence", ())
    )
    confidence = finding["confidence"] if finding.get("confidence") in get_args(Confidence) else "medium"
    return Finding(claim=finding["claim"], confidence=confidence, evidence=tuple(evidence))
