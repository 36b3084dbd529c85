"""What a person should know of a research draft before the report is delivered."""

from flowboard.domain.errors import listed
from flowboard.domain.result import Result
from flowboard.domain.state import Node, RunState
from flowboard.domain.words import one_line
from flowboard.i18n import tr, trn


def marked_text(state: RunState, node: Node, result: Result) -> str:
    """The text of any of the node's results. A draft has the marks that the report would give it."""
    if not (result.draft_check and result.draft_check.flags):
        return result.text
    # Only runs with a draft pay for importing these.
    from flowboard.research.reports.disclosure import with_all_marks, with_marks
    from flowboard.research.results import ResearchResults

    if result == node.result:
        return with_marks(result.text, ResearchResults(state, node.id))
    return with_all_marks(result.text, result.draft_check)


def draft_notes(result: Result) -> list[str]:
    check = result.draft_check
    if check is None:
        return []
    notes = [
        tr("The writer asks for evidence: {request}", request=one_line(request, 200))
        for request in check.requests
    ]
    if check.flags:
        flagged = listed(one_line(flag.text, 40) for flag in check.flags)
        notes.insert(
            0,
            trn(
                "Code flagged {n} item in the draft: {items}",
                "Code flagged {n} items in the draft: {items}",
                len(check.flags),
                items=flagged,
            ),
        )
    return notes
