"""A new run, under today's configuration, that keeps what an old one had accepted at some point."""

from collections.abc import Sequence
from graphlib import TopologicalSorter
from itertools import groupby
from pathlib import Path

from flowboard.config.freeze import freeze
from flowboard.domain import events as ev
from flowboard.domain.apply import fold
from flowboard.domain.errors import InputError, suggest
from flowboard.domain.graph.spec import SUPERVISOR, ItemsFrom
from flowboard.domain.rules.admission import check_nodes
from flowboard.domain.rules.lineage import downstream
from flowboard.domain.settings import Settings
from flowboard.domain.state import FAULTY, Node, RunState
from flowboard.engine.checkout import checkout_of
from flowboard.engine.launch import Prepared, merged, new_id
from flowboard.store.folder import RunFolder
from flowboard.store.runs import read_events, read_state


def prepare_fork(
    project: Path,
    origin: RunFolder,
    at: int | None = None,
    redo: Sequence[str] = (),
    *,
    task: str | None = None,
    run_id: str | None = None,
    model: str | None = None,
    settings: Settings | None = None,
) -> Prepared:
    old = _state_at(origin, at)
    again = _to_redo(old, redo, task, old if at is None else read_state(origin))
    nodes = _in_order(old, redo[0] if task else None, task)
    model = model or old.start.model
    wanted = [node.spec.model for node in nodes if node.spec.model]
    settings = merged(old.settings.model_copy(update={"sample": None}), settings or Settings())
    start = old.start.model_copy(
        update={
            "id": run_id or new_id(old.id.rpartition("-")[0] or old.id),
            "place": checkout_of(project),
            "settings": settings,
            "snapshot": freeze(project, model=model, wanted=wanted, web=settings.web),
            "deliver": None if old.supervisor_planned else old.deliver,
            "model": model,
            "forked_from": f"{old.id}@{old.seq}",
        }
    )
    prepared = Prepared.starting(project, start)
    kept = {node.id: node for node in old.having("accepted") if node.id not in again}
    _check(prepared, nodes, kept)
    for actor, group in groupby(nodes, key=lambda node: node.added_by):
        prepared.record(ev.NodesAdded(nodes=tuple(node.spec for node in group), by=actor))
    _carry(prepared, origin, old, nodes, kept)
    prepared.route([node.spec for node in nodes if node.id not in kept])
    return prepared


def _state_at(origin: RunFolder, at: int | None) -> RunState:
    if origin.legacy:
        raise InputError(f"'{origin.id}' is a run of pi-agents-flow, which can be replayed but not forked.")
    events = read_events(origin)
    if at is not None and not 1 <= at <= len(events):
        raise InputError(f"--at takes an event of this run, from 1 to {len(events)}.")
    # A graph's nodes are its second event, and without them a fork would have nothing to do.
    planned = 2 if isinstance(events[0], ev.RunStarted) and not events[0].led else 1
    return fold(events[: max(at or len(events), planned)])


def _to_redo(old: RunState, redo: Sequence[str], task: str | None, latest: RunState) -> set[str]:
    for node_id in redo:
        if node_id not in old.nodes:
            raise InputError(f"at that point there is no node '{node_id}'.{suggest(node_id, old.nodes)}")
    if task and (
        len(redo) != 1 or old.nodes[redo[0]].parent or not old.nodes[redo[0]].spec.traits.uses_model
    ):
        raise InputError("--task goes with one --redo that names an agent node, not one of its items.")
    undone = [node.id for node in latest.nodes.values() if node.change and node.change.to == "undone"]
    # These run again anyway, so a result that made do without them would be stale.
    lost = [node.id for node in old.having(*FAULTY) if node.children is None]
    return downstream(old, [*redo, *lost, *(old.nodes.keys() & undone)])


def _in_order(old: RunState, reworded: str | None, task: str | None) -> list[Node]:
    """The graph's own nodes in their old order, except that none comes before what it waits for."""
    live = {node.id: node for node in old.nodes.values() if not node.parent and node.status != "superseded"}
    if len({node.added_by for node in live.values()}) > 1:
        order = TopologicalSorter({node.id: live.keys() & node.spec.dependencies for node in live.values()})
        live = {node_id: live[node_id] for node_id in order.static_order()}
    return [
        node._replace(
            spec=node.spec.model_copy(
                update={"replaces": None} | ({"task": task} if node.id == reworded else {})
            )
        )
        for node in live.values()
    ]


def _check(prepared: Prepared, nodes: list[Node], kept: dict[str, Node]) -> None:
    """Today's roles and models must serve what is done again. What is kept may have used any."""
    inert = {
        "executor": "command",
        "role": None,
        "task": None,
        "label": None,
        "run": "true",
        "accept": "auto",
    }
    specs = [
        node.spec.model_copy(update={"resolves": None} | (inert if node.id in kept else {})) for node in nodes
    ]
    own = {node.id for node in nodes}
    for spec in specs:
        if item := next((gate for gate in spec.dependencies if gate not in own), None):
            raise InputError(f"'{spec.id}' needs the single item '{item}', and such a run cannot be forked.")
    if problems := check_nodes(prepared.state, specs, "person"):
        raise InputError("\n".join(map(str, problems)))


def _carry(
    prepared: Prepared, origin: RunFolder, old: RunState, nodes: list[Node], kept: dict[str, Node]
) -> None:
    for node in nodes:
        source = node.spec.for_each
        if node.children is not None and not (isinstance(source, ItemsFrom) and source.node not in kept):
            items = tuple(item for child in node.children if (item := old.nodes[child].item))
            prepared.record(ev.NodeExpanded(node=node.id, items=items))
    for node in kept.values():
        if node.id in prepared.state.nodes and node.last and node.result:
            prepared.record(ev.NodeCarried(node=node.id, result=node.result, model=node.last.model))
            if (transcript := origin.transcript(node.id, node.last.number)).exists():
                prepared.copies.append((transcript, prepared.folder.transcript(node.id, 1)))
    for decision in old.decisions:
        about = decision.target.partition(":")[0]
        if decision.kind != "waive" and (about in kept or about not in old.nodes):
            prepared.record(decision)
    for said in old.user_messages:
        prepared.record(ev.MessageSent(node=SUPERVISOR, text=said, by="person"))
    files = [
        path for part in (origin.artifacts, origin.sources) for path in part.rglob("*") if path.is_file()
    ]
    prepared.copies += [(path, prepared.folder.path / path.relative_to(origin.path)) for path in files]
