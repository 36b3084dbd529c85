"""What the engine's parts may ask of the controller, so that none of them imports it."""

from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Protocol

from flowboard.domain.commands import Command, Refusal
from flowboard.domain.events import Event
from flowboard.domain.job import LiveText
from flowboard.domain.runner import SourceStore
from flowboard.domain.state import RunState
from flowboard.engine.error_log import ErrorLog
from flowboard.engine.log_writer import EventLogWriter
from flowboard.engine.spending.budget import BudgetTracker
from flowboard.engine.spending.daily_budget import DailyBudget
from flowboard.engine.spending.provider_gate import ProviderGate
from flowboard.engine.stopping.guard import RunGuard
from flowboard.store.folder import RunFolder


class Engine(Protocol):
    project: Path
    folder: RunFolder
    state: RunState
    budget: BudgetTracker
    gate: ProviderGate
    daily: DailyBudget
    errors: ErrorLog
    guard: RunGuard
    log: EventLogWriter
    sources: SourceStore
    watchers: list[Callable[[LiveText], None]]
    attended: bool
    works: bool
    on_other_branch: bool
    checked_at: float  # for the minutes cap: a later time could include sleep that is not yet in the log

    def commit(self, events: Iterable[Event]) -> None: ...

    async def synced(self) -> None: ...

    async def send(self, command: Command) -> Refusal | None: ...

    async def changes_written(self) -> None: ...

    def task_ended(self, node_id: str | None) -> None: ...
