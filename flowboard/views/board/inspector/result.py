"""The result and diff pages: an attempt's own report, and what the engine measured."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence

from flowboard.domain.messages.terms import term
from flowboard.domain.result import Change, Evidence, Fact, Finding, Result
from flowboard.domain.state import Attempt, Node, RunState
from flowboard.i18n import mark, tr, translated, trn
from flowboard.views.board.inspector.blocks import GAP, Block, body_of, section, separated, stored
from flowboard.views.board.model import BoardModel
from flowboard.views.facts import VERBS, settled_facts, verb_of
from flowboard.views.locators import shown_locator
from flowboard.views.names import with_names
from flowboard.views.remedies import on_screen
from flowboard.views.results.draft_notes import draft_notes, marked_text
from flowboard.views.results.outcomes import change_error, destination, node_warnings
from flowboard.views.spans import Span, said

_STAGES = {
    None: (mark("Not applied to {destination}. Accepting applies it; rejecting discards it."), "warn"),
    "applying": (mark("Applying it has not finished."), "busy"),
    "applied": (mark("Applied to {destination}{commit}. It can be undone."), "good"),
    "clashed": (mark("It has a merge conflict with other edits, so nothing was changed."), "bad"),
    "undoing": (mark("Undoing it has not finished."), "busy"),
    "undone": (mark("Undone{commit}. Accepting applies it again."), "warn"),
}
_REVIEWS = {
    "pass": (mark("✓ pass"), "good"),
    "fail": (mark("✗ fail"), "bad"),
    "error": (mark("! could not be done"), "warn"),
}
_OPEN_FILES = 10  # a change to more files than this starts folded


def failure_blocks(attempt: Attempt) -> list[Block]:
    failure = attempt.failure
    if failure is None or failure.kind == "cancelled":
        return []
    is_output = failure.kind in ("exit_code", "timeout")  # a command's own words stay as they are
    return [
        Block(
            (Span(tr("Failed: {reason}", reason=term(failure.kind).replace("_", " ")), "strong bad"),),
            failure.message if is_output else on_screen(failure.message),
        )
    ]


def warning_blocks(board_model: BoardModel, node: Node) -> list[Block]:
    state = board_model.state
    return [Block(body=with_names(state, each).text, style="warn") for each in node_warnings(state, node)]


def result_blocks(board_model: BoardModel, node: Node, attempt: Attempt) -> list[Block]:
    blocks = failure_blocks(attempt)
    if result := attempt.result:
        blocks += [Block(body=text, style="warn") for text in _warnings(board_model.state, node, attempt)]
        if result.tool_calls:
            blocks.append(Block(body=tr("Measured: {facts}.", facts=_counted(result)), style="muted"))
        blocks = separated(blocks, _output_blocks(board_model.state, node, result))
        keep = node.keep if attempt is node.last else None
        blocks += section(tr("Findings"), *_findings(result.findings, keep))
        blocks += section(tr("Gaps"), *_numbered(f"{node.id}:gap", result.gaps))
        blocks += section(tr("Conflicts"), *_numbered(f"{node.id}:conflict", result.conflicts))
        blocks += section(
            tr("Quotes dropped: not in their source"), *(_quote(each) for each in result.dropped)
        )
        blocks = separated(blocks, _stage_blocks(node, attempt))
        blocks += section(tr("What really ran"), *_measured(settled_facts(result.facts)))
        blocks += section(tr("Artifacts"), *_artifacts(board_model, result))
    return blocks


def _stage_blocks(node: Node, attempt: Attempt) -> list[Block]:
    """The check's output and the reviewer's report, or which of them the result waits for."""
    waits_for = node.judge if node.status == "completed" and attempt is node.last else None
    blocks = []
    if check := attempt.check:
        outcome = Span(tr("✓ passed"), "good") if check.passed else Span(tr("✗ failed"), "bad")
        head = (Span(tr("Check") + "  ", "strong accent"), outcome)
        blocks.append(Block(head, check.output, "muted", key="check", open=not check.passed))
    elif waits_for == "check":
        blocks.append(Block((Span(tr("Check") + "  ", "strong accent"), Span(tr("not finished"), "busy"))))
    if review := attempt.review:
        text, style = _REVIEWS[review.outcome]
        head = (Span(tr("Review") + "  ", "strong accent"), Span(translated(text), style))
        blocks.append(Block(head, review.report, key="review"))
    elif waits_for == "review":
        blocks.append(Block((Span(tr("Review") + "  ", "strong accent"), Span(tr("not finished"), "busy"))))
    return blocks


def _has_tools(state: RunState, node: Node) -> bool:
    if node.spec.tools is not None:
        return bool(node.spec.tools)
    role = state.start.snapshot.roles.get(node.spec.role or "")
    return role is None or bool(role.tools)


def _warnings(state: RunState, node: Node, attempt: Attempt) -> list[str]:
    result = attempt.result
    if result is None:
        return []
    found = []
    if attempt.carried:
        found.append(tr("Kept from the run that this one was forked from."))
    if result.partial:
        found.append(tr("Partial: a limit cut the work short."))
    if node.spec.traits.uses_model and attempt.contract and not result.tool_calls and _has_tools(state, node):
        found.append(tr("No tool was called: the model read nothing and ran nothing."))
    if result.dropped:
        found.append(
            tr("{count} of its quotes could not be found in their source.", count=len(result.dropped))
        )
    found += draft_notes(result)
    return found


def _counted(result: Result) -> str:
    """The measured facts in one line."""
    counts: Counter[str] = Counter(map(verb_of, settled_facts(result.facts)))
    counts["changed"] = len({fact.subject for fact in result.facts if fact.kind == "changed"})
    parts = [f"{translated(verb)} {counts[verb]}" for verb in VERBS.values() if counts[verb]]
    if not counts["ran"]:
        parts.append(tr("ran no command"))
    return tr(", ").join([trn("{n} tool call", "{n} tool calls", result.tool_calls), *parts])


def change_blocks(board_model: BoardModel, node: Node, attempt: Attempt, change: Change) -> list[Block]:
    above = [change_status(board_model.state, node, attempt)]
    if attempt is node.last:
        above += warning_blocks(board_model, node)
    patch = body_of(Block(body=stored(board_model.folder, change.patch)))
    files = [part for part in re.split(r"(?m)^(?=diff --git )", patch) if part]
    named = [(part.partition("\n")[0].rpartition(" b/")[2], part) for part in files]
    return [*separated(above, _stage_blocks(node, attempt)), GAP, *file_blocks(named)]


def change_status(state: RunState, node: Node, attempt: Attempt) -> Block:
    event = node.change if attempt is node.last else None
    if event is None and attempt.carried:
        return Block(body=tr("It was made in the run that this one was forked from."), style="muted")
    if node.status == "won" and attempt is node.last:
        return Block(
            body=tr("It won, so this is the change of {node}.", node=node.candidate_of), style="good"
        )
    if event is None and (attempt is not node.last or node.status != "completed"):
        return Block(
            body=tr("Discarded: it was never applied to {destination}.", destination=destination(state)),
            style="muted",
        )
    text, style = _STAGES[event.to if event else None]
    commit = tr(" in commit {commit}", commit=event.commit[:10]) if event and event.commit else ""
    text = tr(text, destination=destination(state), commit=commit)
    if event and not change_error(node, event):
        text += f" {event.detail}"
    return Block(body=text, style=style)


def file_blocks(files: Sequence[tuple[str, str]]) -> list[Block]:
    """A block that folds for each path and its diff."""
    return [_file(name, diff, len(files) <= _OPEN_FILES) for name, diff in files]


def _file(name: str, diff: str, is_open: bool) -> Block:
    first_line, hunks = diff.partition("\n")[0], diff.partition("\n@@")[2]
    counts = Span(f"+{hunks.count(chr(10) + '+')}", "good"), Span(f" -{hunks.count(chr(10) + '-')}", "bad")
    return Block((said(name, "strong"),), diff, form="diff", key=first_line, open=is_open, aside=counts)


def _output_blocks(state: RunState, node: Node, result: Result) -> list[Block]:
    blocks = []
    if result.verdict:
        style = "strong bad" if result.verdict.strip().casefold() == "fail" else "strong"
        blocks.append(Block((Span(tr("Verdict: "), "muted"), said(term(result.verdict), style))))
    if node.spec.traits.runs_shell:
        return [*blocks, Block(body=result.text or tr("It printed nothing."))]
    output, text = result.output, marked_text(state, node, result)
    if output is None or (isinstance(output, str) and output.strip().startswith(result.summary.rstrip("…"))):
        return [*blocks, Block(body=text, form="markdown")]
    shown = Block(body=text, form="markdown" if isinstance(output, str) else "plain")
    return [*blocks, Block(body=result.summary, form="markdown"), *section(tr("Output"), shown)]


def _findings(findings: Iterable[Finding], keep: tuple[int, ...] | None) -> Iterable[Block]:
    for number, finding in enumerate(findings, 1):
        kept = keep is None or number in keep
        note = tr("{level} confidence", level=term(finding.confidence)) if kept else tr("not kept")
        if finding.severity:
            note = tr("{level} severity, {note}", level=term(finding.severity), note=note)
        yield Block(body=f"{number}. {finding.claim} ({note})", style="" if kept else "muted strike")
        yield from (_quote(evidence) for evidence in finding.evidence)


def _quote(evidence: Evidence) -> Block:
    place = said(
        f"{evidence.source}, {shown_locator(evidence.locator)}" if evidence.locator else evidence.source,
        "accent",
    )
    checked = Span(tr("✓ quote found"), "good") if evidence.locator else Span(tr("unverified"), "warn")
    return Block((place,), evidence.quote, "muted italic", aside=(checked,), indent=3)


def _numbered(prefix: str, texts: Iterable[str]) -> Iterable[Block]:
    return (Block((said(f"{prefix}{number}", "warn"),), text) for number, text in enumerate(texts, 1))


def _measured(facts: Sequence[Fact]) -> list[Block]:
    """Commands and edits are always shown; a long list of reads and searches is folded."""
    effects = [Block(body=_fact(fact)) for fact in facts if fact.kind in ("ran", "changed")]
    reads = [_fact(fact) for fact in facts if fact.kind not in ("ran", "changed")]
    if len(reads) <= 8:
        return effects + [Block(body=read, style="muted") for read in reads]
    head = (Span(tr("{count} reads and searches", count=len(reads))),)
    return [*effects, Block(head, "\n".join(reads), "muted", key="facts", open=False)]


def _fact(fact: Fact) -> str:
    text = f"{translated(verb_of(fact))} {fact.subject}"
    if fact.kind == "ran":
        return tr("{command} (exit {code})", command=text, code=fact.detail)
    if fact.detail and fact.kind != "opened":
        return f"{text} ({fact.detail})"
    return text


def _artifacts(board_model: BoardModel, result: Result) -> Iterable[Block]:
    for each in result.artifacts:
        yield Block((said(each.name),), stored(board_model.folder, each.path), key=each.path, open=False)
