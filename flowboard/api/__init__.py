"""The Python API, on which the command line is built. Users import its names from `flowboard` itself."""

from flowboard.api.errors import NothingToReviewError, RefusedError
from flowboard.api.everywhere import ps, stop_all
from flowboard.api.functions import (
    aresearch,
    areview,
    arun,
    aswarm,
    list_runs,
    open_run,
    research,
    review,
    run,
    swarm,
)
from flowboard.api.handle import Run
from flowboard.api.reviews import Review, review_of
from flowboard.api.spending import usage
from flowboard.api.stream import Event, RunStream
from flowboard.api.values import Action, Change, Evidence, Finding, InboxItem, Node, Plan, Reason, Turn, Usage
from flowboard.domain.errors import InputError, RunLostError
from flowboard.engine.stopping.stop_all import StopResult
from flowboard.views.run_lists.open_runs import OpenRun
from flowboard.views.spending.usage_report import Spend, UsageReport, UsageRow

__all__ = [
    "Action",
    "Change",
    "Event",
    "Evidence",
    "Finding",
    "InboxItem",
    "InputError",
    "Node",
    "NothingToReviewError",
    "OpenRun",
    "Plan",
    "Reason",
    "RefusedError",
    "Review",
    "Run",
    "RunLostError",
    "RunStream",
    "Spend",
    "StopResult",
    "Turn",
    "Usage",
    "UsageReport",
    "UsageRow",
    "aresearch",
    "areview",
    "arun",
    "aswarm",
    "list_runs",
    "open_run",
    "ps",
    "research",
    "review",
    "review_of",
    "run",
    "stop_all",
    "swarm",
    "usage",
]
