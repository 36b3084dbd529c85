"""What a node is told of the results that it waited for, in a bounded number of tokens."""

import json
import re
from collections.abc import Sequence
from itertools import accumulate

from flowboard.domain.job import Input
from flowboard.domain.result import Finding, Result, as_text
from flowboard.domain.state import FAULTY
from flowboard.llm.tokens import estimate
from flowboard.worker.agent.shortening import shortened
from flowboard.worker.artifacts import ArtifactFolder

_MIN_INPUT_TOKENS = 60  # of each input that is shown; past that, fewer are shown
_FRAME_TOKENS = 45  # its closing tag, and the words that say where the rest is
_MAX_NAMED_GAPS = 20
_TAG = re.compile(r"<(?=\s*/?\s*input\b)", re.IGNORECASE)


def missing_inputs(inputs: Sequence[Input]) -> list[str]:
    """A gap for each input that gave nothing."""
    gaps = [
        f"Nothing came from '{each.node}': {_status_and_error(each)}"
        for each in inputs
        if each.status in FAULTY
    ]
    if len(gaps) > _MAX_NAMED_GAPS:
        gaps[_MAX_NAMED_GAPS:] = [f"Nothing came from {len(gaps) - _MAX_NAMED_GAPS} more inputs."]
    return gaps


def _status_and_error(given: Input) -> str:
    reason = (given.error or "").strip().partition("\n")[0][:200]
    return f"{given.status} ({reason})" if reason else given.status


def context_pack(
    inputs: Sequence[Input], tokens: int, folder: ArtifactFolder | None, *, claims: bool = True
) -> str:
    """What does not fit is saved in `folder`, given if the agent can read. Call it in a thread."""
    tags, bodies = [_tag(each) for each in inputs], [_body(each, claims) for each in inputs]
    blocks = [f"{tag}\n{body}\n</input>" for tag, body in zip(tags, bodies, strict=True)]
    gaps = shortened("\n".join(f"- {gap}" for gap in missing_inputs(inputs)), tokens // 5)
    heading = ["# Inputs", *([f"These are gaps. Say so in your result:\n{gaps}"] if gaps else [])]
    tokens -= estimate(gaps)
    if sum(map(estimate, blocks)) <= tokens:
        return "\n\n".join(heading + blocks)
    frames = accumulate(estimate(tag) + _FRAME_TOKENS for tag in tags)
    fitting = [used for count, used in enumerate(frames, 1) if used + count * _MIN_INPUT_TOKENS <= tokens]
    share = _fair_share([estimate(body) for body in bodies[: len(fitting)]], tokens - max(fitting, default=0))
    path = folder.path / folder.save_artifact("\n".join(blocks), ".md") if folder else None
    heading.append(_notice(len(inputs), len(fitting), path))
    line, shown = 1, []
    for tag, body, block in zip(tags[: len(fitting)], bodies, blocks, strict=False):
        lines = block.count("\n") + 1
        where = f"here: read that file with offset {line}, limit {lines}" if path else "to fit the context"
        shown.append(f"{tag}\n{shortened(body, share, where)}\n</input>")
        line += lines
    return "\n\n".join(heading + shown)


def _notice(count: int, shown: int, path: object) -> str:
    cut = "Long inputs are cut short" if shown == count else f"Only the first {shown} of {count:,} inputs fit"
    if path:
        return f"{cut} below. All of them are whole in this file, which you can read: {path}"
    return f"{cut} below. Say so in your result if that may matter."


def _fair_share(sizes: list[int], tokens: int) -> int:
    """The most that any one may have, when the small ones are whole and leave the rest to the large."""
    for done, size in enumerate(sorted(sizes)):
        if size > (share := tokens // (len(sizes) - done)):
            return share
        tokens -= size
    return max(sizes, default=0)


def _tag(given: Input) -> str:
    partial = given.result is not None and given.result.partial
    fields = {
        "node": given.node,
        "label": given.label[:120] if given.label != given.node else "",
        "status": "partial: a limit cut it short"
        if partial
        else given.status
        if given.status != "accepted"
        else "",
    }
    quoted = (f"{name}={json.dumps(value, ensure_ascii=False)}" for name, value in fields.items() if value)
    return f"<input {_TAG.sub('&lt;', ' '.join(quoted))}>"


def _body(given: Input, claims: bool) -> str:
    lines = [] if given.item is None else [f"Item: {json.dumps(given.item, ensure_ascii=False)}"]
    lines += [f"Error: {given.error}"] if given.error else []
    lines += _result_lines(given.result, claims) if given.result else []
    return _TAG.sub("&lt;", "\n".join(lines))  # so that an input cannot seem to end early


def _result_lines(result: Result, claims: bool) -> list[str]:
    output = "" if result.output is None else as_text(result.output)
    lines = [] if output and output.startswith(result.summary.rstrip("…")) else [result.summary]
    lines += [f"Verdict: {result.verdict}"] if result.verdict else []
    lines += [f"Changed files: {', '.join(result.change.files)}"] if result.change else []
    lines += [output] if output else []
    if claims:
        lines += [_finding(number, finding) for number, finding in enumerate(result.findings, 1)]
        lines += [f"Gap: {gap}" for gap in result.gaps] + [f"Conflict: {each}" for each in result.conflicts]
    return lines


def _finding(number: int, finding: Finding) -> str:
    quotes = (
        f'\n  {", ".join(filter(None, (each.source, each.locator)))}: "{each.quote}"'
        for each in finding.evidence
    )
    return f"Finding {number} ({finding.confidence} confidence): {finding.claim}{''.join(quotes)}"
