"""A run's branch when the run starts: checking it, creating it, and warning of what it lacks."""

from dataclasses import dataclass
from pathlib import Path

from flowboard.config.secrets import child_environment
from flowboard.domain.errors import listed
from flowboard.domain.settings import Checkout, Settings
from flowboard.domain.state import RunState
from flowboard.engine.project.checkout import checkout_of
from flowboard.worker.git.branch import Branch


@dataclass(frozen=True)
class BranchPlan:
    branch: Branch
    start: str  # the commit to create it at, if it does not exist
    warnings: list[str]

    def create(self) -> None:
        self.branch.create(self.start)


def place_of(project: Path, settings: Settings) -> Checkout:
    if settings.branch is None:
        return checkout_of(project)
    return Checkout(folder=str(project), any_branch=True)


def branch_of(project: Path, state: RunState) -> Branch | None:
    name = state.settings.branch
    return None if name is None else Branch(project, name, child_environment(state.start.snapshot))


def plan_branch(project: Path, state: RunState, start: str | None = None) -> BranchPlan | None:
    """Check the run's branch, if it has one. Nothing is written. A new one starts at `start`, or at HEAD."""
    branch = branch_of(project, state)
    if branch is None:
        return None
    branch.validate()
    warnings = []
    tip = branch.tip()
    if tip and not branch.contains("HEAD"):
        warnings.append(
            f"The run continues the branch '{branch.name}', which lacks commits of your checkout."
        )
    if paths := branch.uncommitted():
        warnings.append(
            f"Uncommitted work is not part of the branch '{branch.name}', and the run will not see it: "
            f"{listed(paths)}."
        )
    return BranchPlan(branch, tip or start or branch.head(), warnings)
