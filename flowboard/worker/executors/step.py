"""Step nodes: work that flowboard does itself, with no model."""

from collections.abc import Awaitable, Callable

from flowboard.domain.job import Outcome
from flowboard.worker.context import Context
from flowboard.worker.steps.extractive import compose_extracts, extract_passages, index_sources
from flowboard.worker.steps.findings import merge_findings

STEPS: dict[str, Callable[[Context], Awaitable[Outcome]]] = {
    "merge-findings": merge_findings,
    "index-sources": index_sources,
    "extract-passages": extract_passages,
    "compose-extracts": compose_extracts,
}


async def run(context: Context) -> Outcome:
    assert context.job.contract.step is not None
    return await STEPS[context.job.contract.step](context)
