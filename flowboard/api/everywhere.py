"""The functions that reach this user's runs in every folder."""

from functools import partial

from flowboard.api import checks
from flowboard.api.errors import file_errors
from flowboard.api.threads import block_on
from flowboard.engine.stopping import stop_all as stopping
from flowboard.engine.stopping.stop_all import StopResult
from flowboard.views.run_lists.open_runs import OpenRun, open_runs, working_folder


@file_errors()
def ps() -> list[OpenRun]:
    """Your live runs, and those that wait, in every folder. `open_run(each.path, project=each.project)`."""
    return open_runs(working_folder())


@file_errors()
def stop_all(*, force: bool = False) -> list[StopResult]:
    """Stop every run that `ps` lists. One that could not be stopped raises nothing: read its `stopped`.

    `force` also kills a Python program that hosts a run and does not answer.
    """
    return block_on(partial(stopping.stop_all, working_folder(), force=checks.flag("force", force)))
