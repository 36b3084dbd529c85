"""Run graphs of LLM agents and supervise them, from a terminal or from Python.

    run = flowboard.run("audit.yaml", inputs={"target": "src"}, max_cost=2)
    print(run.status, run.output)

The names in `__all__` are the supported Python surface; docs/python.md describes them. They are
imported on first use, so that the command line starts quickly.
"""

from typing import TYPE_CHECKING

from flowboard import aliases

aliases.install()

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

if TYPE_CHECKING:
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
    from flowboard.api.values import (
        Action,
        Change,
        Evidence,
        Finding,
        InboxItem,
        Node,
        Plan,
        Reason,
        Turn,
        Usage,
    )
    from flowboard.domain.errors import InputError, RunLostError
    from flowboard.engine.stopping.stop_all import StopResult
    from flowboard.views.run_lists.open_runs import OpenRun
    from flowboard.views.spending.usage_report import Spend, UsageReport, UsageRow
else:

    def __getattr__(name):
        if name not in __all__:
            raise AttributeError(f"module 'flowboard' has no attribute {name!r}")
        from importlib import import_module

        if name == "research":  # always the subpackage, which is callable
            return import_module("flowboard.research")
        return getattr(import_module("flowboard.api"), name)

    def __dir__():
        return sorted({*globals(), *__all__})
