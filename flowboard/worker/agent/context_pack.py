"""Formats the results of a node's dependencies for its prompt, within a token limit."""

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

_MIN_INPUT_TOKENS = 60  # if each input would get less, fewer inputs are shown
_FRAME_TOKENS = 45  # an input's closing tag, and the note that says where the rest is
_MAX_NAMED_GAPS = 20
_TAG = re.compile(r"<(?=\s*/?\s*input\b)", re.IGNORECASE)


def missing_inputs(inputs: Sequence[Input]) -> list[str]:
    """A gap for each input that has no result."""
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
    """What does not fit is saved in `folder`. Pass None if the agent cannot read files. Blocking."""
    tags, bodies = [_tag(each) for each in inputs], [_body(each, claims) for each in inputs]
    blocks = [f"{tag}\n{body}\n</input>" for tag, body in zip(tags, bodies, strict=True)]
    gaps = shortened("\n".join(f"- {gap}" for gap in missing_inputs(inputs)), tokens // 5)
    heading = ["# Inputs"]
    if gaps:
        heading.append(f"These are gaps. Say so in your result:\n{gaps}")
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
        return f"{cut} below. All of them are in full in this file, which you can read: {path}"
    return f"{cut} below. Say so in your result if that may matter."


def _fair_share(sizes: list[int], tokens: int) -> int:
    """The token limit for each input. Small inputs are kept whole, and the large ones share the rest."""
    for done, size in enumerate(sorted(sizes)):
        if size > (share := tokens // (len(sizes) - done)):
            return share
        tokens -= size
    return max(sizes, default=0)


def _tag(given: Input) -> str:
    status = ""
    if given.result is not None and given.result.partial:
        status = "partial: a limit cut it short"
    elif given.status != "accepted":
        status = given.status
    label = "" if given.label == given.node else given.label[:120]
    fields = {"node": given.node, "label": label, "status": status}
    quoted = (f"{name}={json.dumps(value, ensure_ascii=False)}" for name, value in fields.items() if value)
    return f"<input {_TAG.sub('&lt;', ' '.join(quoted))}>"


def _body(given: Input, claims: bool) -> str:
    lines = []
    if given.item is not None:
        lines.append(f"Item: {json.dumps(given.item, ensure_ascii=False)}")
    if given.error:
        lines.append(f"Error: {given.error}")
    if given.result:
        lines += _result_lines(given.result, claims)
    return _TAG.sub("&lt;", "\n".join(lines))  # so that an input cannot close its own tag


def _result_lines(result: Result, claims: bool) -> list[str]:
    output = "" if result.output is None else as_text(result.output)
    if claims and _only_repeats(result):
        output = ""
    lines = []
    if not output or not output.startswith(result.summary.rstrip("…")):
        lines.append(result.summary)
    if result.verdict:
        lines.append(f"Verdict: {result.verdict}")
    if result.change:
        lines.append(f"Changed files: {', '.join(result.change.files)}")
    if output:
        lines.append(output)
    if claims:
        lines += [_finding(number, finding) for number, finding in enumerate(result.findings, 1)]
        lines += [f"Gap: {gap}" for gap in result.gaps] + [f"Conflict: {each}" for each in result.conflicts]
    return lines


def _only_repeats(result: Result) -> bool:
    """Whether the output only lists the findings, as it also does once a person has picked among them."""
    claims = "\n".join(f"- {finding.claim}" for finding in result.findings)
    return bool(result.output_repeats) or result.output == claims


def _finding(number: int, finding: Finding) -> str:
    rating = f"{finding.confidence} confidence"
    if finding.severity:
        rating = f"{finding.severity} severity, {rating}"
    lines = [f"Finding {number} ({rating}): {finding.claim}"]
    for each in finding.evidence:
        lines.append(f'  {", ".join(filter(None, (each.source, each.locator)))}: "{each.quote}"')
    if finding.unmatched:
        sources = ", ".join(dict.fromkeys(each.source for each in finding.unmatched))
        lines.append(f"  Unchecked: its quote was not found in {sources}.")
    lines += [f"  Also reported as: {claim}" for claim in finding.also or ()]
    return "\n".join(lines)
