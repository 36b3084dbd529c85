"""What a completed run's report admits further down: its marks, and the sources that were not read."""

from flowboard.domain.messages.message import Message
from flowboard.domain.state import RunState
from flowboard.domain.subgraphs.nesting import results_of
from flowboard.research.mode import RESEARCH_KINDS


def report_warnings(state: RunState) -> list[Message]:
    if state.status != "completed":
        return []
    found = []
    if marks := _marks(state):
        found.append(Message.of("report_marked", count=marks))
    return found + _unread(state)


def _unread(state: RunState) -> list[Message]:
    if not any(node.spec.kind in RESEARCH_KINDS for node in state.having("accepted")):
        return []
    # Only runs with research pay for importing these.
    from flowboard.research.claims import accepted_research
    from flowboard.research.reports.unread import MEDIA_REASON, file_coverage, unread_count, unread_sources

    results = [node.result for node in accepted_research(state) if node.result]
    named, files = unread_sources(results), file_coverage(results)
    # Most folders have a picture, and a warning on every run would soon be ignored.
    sources = [each.source for each in named if each.reason != MEDIA_REASON]
    media = max(len(named) - len(sources), files.media if files else 0)
    unread = unread_count(results) - media
    return [Message.of("sources_unread", count=unread, sources=sources)] if unread else []


def _marks(state: RunState) -> int:
    """Of the delivered drafts alone. One that was passed over says nothing of the report."""
    checked = [node for node in state.having("accepted") if node.result and node.result.draft_check]
    if not checked or (state.summary and not state.deliver):
        return 0
    # Only runs with a draft pay for importing these.
    from flowboard.research.results import ResearchResults
    from flowboard.views.results.delivery import final_nodes

    delivered = {each.id for node in final_nodes(state) for each in results_of(state, node)}
    return sum(len(ResearchResults(state, node.id).marked) for node in checked if node.id in delivered)
