"""The checks that report what code found in the draft.

They are listed only for a draft that has such a record, so a run of an earlier release keeps its result.
"""

from collections.abc import Callable
from functools import partial

from flowboard.domain.draft_check import DraftCheck, FlagKind
from flowboard.domain.errors import listed
from flowboard.domain.words import one_line
from flowboard.i18n import deferred, mark, trn
from flowboard.research.checking.shape import length_range
from flowboard.research.quality.checks import Reading, Rule
from flowboard.research.results import ResearchResults


def _retry(research: ResearchResults, asking: str) -> str:
    assert research.writer is not None
    return mark("Retry {id}, asking it to {asking}.", id=research.writer.id, asking=asking)


def _marked(kinds: tuple[FlagKind, ...], research: ResearchResults, check: DraftCheck) -> Reading:
    marked = [one_line(flag.text, 60) for flag in research.marked if flag.kind in kinds]
    cleared = sum(flag.kind in kinds for flag in check.flags) - len(marked)
    detail = (
        mark("marked in the report: {names}", names=listed(marked, 10)) if marked else mark("none is marked")
    )
    if cleared:
        detail += mark("; the reviewer cleared {cleared}", cleared=cleared)
    return Reading(len(marked), detail, _retry(research, mark("correct, cite or remove each")))


def _requests(research: ResearchResults, check: DraftCheck) -> Reading:
    asked = listed((one_line(request, 200) for request in check.requests), 5)
    action = mark(
        "Add a researcher for it, and then retry the writer. Otherwise the report lists the request."
    )
    return Reading(
        len(check.requests),
        mark("the writer asks for: {asked}", asked=asked) if asked else mark("none was made"),
        action,
    )


def _length(research: ResearchResults, check: DraftCheck) -> Reading | None:
    target = research.state.settings.length
    if target is None:
        return None
    allowed = length_range(target)
    missed_by = max(0, allowed[0] - check.length, check.length - allowed[-1])
    detail = deferred(
        lambda: trn(
            "{n} word, for {least} to {most}",
            "{n} words, for {least} to {most}",
            check.length,
            least=allowed[0],
            most=allowed[-1],
        )
    )
    return Reading(missed_by, detail, _retry(research, mark("write about {target} words", target=target)))


def _outline(research: ResearchResults, check: DraftCheck) -> Reading | None:
    if not research.state.settings.outline:
        return None
    missing = check.missing_headings
    detail = (
        mark("missing or out of order: {names}", names=listed(missing))
        if missing
        else mark("every heading is in its place")
    )
    return Reading(len(missing), detail, _retry(research, mark("follow the outline")))


# By name: the title, and the measure, which gives None if the run did not ask for what it measures.
_CHECKS: dict[str, tuple[str, Callable[[ResearchResults, DraftCheck], Reading | None]]] = {
    "figures": (
        mark("Unsourced figures"),
        partial(_marked, ("figure", "misplaced", "rate", "uncited", "calculation")),
    ),
    "distant-figures": (mark("Distant figures"), partial(_marked, ("distant",))),
    "quotations": (mark("Unsourced quotations"), partial(_marked, ("quotation",))),
    "reasoning": (mark("Doubtful reasoning"), partial(_marked, ("negation", "conclusion"))),
    "evidence-requests": (mark("Evidence asked for"), _requests),
    "length": (mark("Words off the length"), _length),
    "outline": (mark("Headings missed"), _outline),
}
DRAFT_RULES = {name: Rule(title, "count", "max", 0, blocks=False) for name, (title, _) in _CHECKS.items()}


def draft_reading(research: ResearchResults, name: str) -> Reading | None:
    check = research.draft_check
    return _CHECKS[name][1](research, check) if check else None
