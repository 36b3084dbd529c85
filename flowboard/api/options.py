"""The API's keyword arguments. Each has the name and the meaning of a command-line flag."""

import os
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, TypeAlias, TypedDict

if TYPE_CHECKING:
    from flowboard.domain.settings import RunRequest

StrPath: TypeAlias = str | os.PathLike[str]
Paths: TypeAlias = StrPath | Sequence[StrPath]
Names: TypeAlias = str | Sequence[str]
GraphSource: TypeAlias = StrPath | Mapping[str, Any]


class Limits(TypedDict, total=False):
    concurrency: int | None
    max_cost: float | None
    max_tokens: int | None
    max_minutes: float | None
    max_nodes: int | None
    max_attempts: int | None
    outage_minutes: float | None
    wait_for_quota: bool | None


class ResumeOptions(Limits, total=False):
    here: bool
    setup: str | None
    detach: bool


class TurnOptions(Limits, total=False):
    """For a run's first turn, and for each follow-up."""

    model: str | None
    agent: str | None
    allow: Names | None
    provider_concurrency: int | None
    review_plan: bool | None
    notify: str | None
    variant: str | None
    branch: str | None
    temporal: str | None
    queue: str | None
    setup: str | None
    detach: bool


class StartOptions(TurnOptions, total=False):
    """For every way to start a run."""

    id: str | None


class SourceOptions(TypedDict, total=False):
    sources: Paths | None
    no_web: bool
    semantic: bool
    embedding_model: StrPath | None


class ReportOptions(TypedDict, total=False):
    length: int | str | None
    outline: StrPath | None


class SwarmOptions(StartOptions, SourceOptions, total=False):
    pass


class ResearchOptions(SwarmOptions, ReportOptions, total=False):
    extractive: bool


class FollowUpOptions(TurnOptions, SourceOptions, ReportOptions, total=False):
    node: str | None
    here: bool


class RunOptions(SwarmOptions, total=False):
    inputs: Mapping[str, Any] | None
    sample: int | None


class ReviewOptions(StartOptions, total=False):
    base: str | None
    staged: bool
    commit: str | None
    focus: str | None
    fix: bool
    test: str | None
    graph: StrPath | None
    inputs: Mapping[str, Any] | None


class CallerOptions(RunOptions, ResearchOptions, ReviewOptions, total=False):
    """For `flowboard mcp` alone, which keeps each request within its ceiling before that is checked."""

    narrow: "Callable[[RunRequest], RunRequest]"


class ForkOptions(StartOptions, total=False):
    at: int | None
    redo: Names | None
    task: str | None


def as_list(value: Paths | None) -> list[str]:
    """One name or path, or several."""
    if value is None:
        return []
    if isinstance(value, str | os.PathLike):
        return [os.fspath(value)]
    return [os.fspath(each) for each in value]
