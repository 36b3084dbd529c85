"""The top-level keys of a graph file. Their parsers and their JSON Schema follow from this declaration."""

from typing import Annotated

from flowboard.config.graphs.graph_inputs import declared_inputs
from flowboard.domain.graph.fields import Authored
from flowboard.domain.graph.node_reader import node_list
from flowboard.domain.graph.spec import NodeSpec
from flowboard.domain.settings import Budget, Concurrency, OutageMinutes, Requirement
from flowboard.domain.validation import FieldError
from flowboard.domain.value import Json, Value

MAX_NODES = 50_000
IGNORED_KEYS = r"^(x-|\$schema$)"  # a place for YAML anchors; where a JSON file names its schema


def _node_list(value: Json) -> list[Json]:
    raws = node_list(value)
    if len(raws) > MAX_NODES:
        raise FieldError((), f"{len(raws):,} nodes are over the limit of {MAX_NODES:,}. Use for_each.")
    return raws


class TopLevel(Value):
    """Only a declaration: the reader builds a `Graph` and its `Settings` from the parsed fields."""

    goal: Annotated[str | None, Authored(synonyms=("name", "title"))] = None
    description: str | None = None
    nodes: Annotated[tuple[NodeSpec, ...], Authored(parse=_node_list, synonyms=("steps", "jobs", "tasks"))]
    inputs: Annotated[
        dict[str, Json] | tuple[str, ...] | None,
        Authored(parse=declared_inputs, synonyms=("vars", "variables", "params")),
    ] = None
    requires: tuple[Requirement, ...] | None = None
    deliver: str | None = None
    concurrency: Concurrency | None = None
    provider_concurrency: Concurrency | None = None
    outage_minutes: OutageMinutes | None = None
    wait_for_quota: bool | None = None
    budget: Budget | None = None
    notify: str | None = None
    setup: str | None = None
