"""Forks: a new run, under the current configuration, that keeps the results an old one had accepted."""

from collections.abc import Sequence
from graphlib import TopologicalSorter
from itertools import groupby
from pathlib import Path

from flowboard.config.agents.frozen_agents import named_agents, with_versions
from flowboard.config.freeze import freeze
from flowboard.config.graphs.offered import with_saved_graphs
from flowboard.domain import events as ev
from flowboard.domain.apply import fold
from flowboard.domain.errors import InputError, listed, suggest
from flowboard.domain.graph.spec import SUPERVISOR, NodeSpec, When, agent_specs
from flowboard.domain.messages.message import Message
from flowboard.domain.rules.admission import check_nodes
from flowboard.domain.settings import Settings
from flowboard.domain.state import FAULTY, Node, RunState
from flowboard.domain.subgraphs.forking import Redone, structure, to_redo
from flowboard.domain.subgraphs.nesting import top_level
from flowboard.engine.project.run_branch import branch_of, place_of
from flowboard.engine.starting.candidate_copies import copy_problems
from flowboard.engine.starting.launch import Prepared, merged, new_id, with_default_setup
from flowboard.engine.turns.forking import end_of_turn, history_of, refuse_redo_of_history
from flowboard.research.quality.policy import policy_of
from flowboard.store.changes import applied_at
from flowboard.store.folder import RunFolder
from flowboard.store.ownership import require_own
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
    agent: str | None = None,
) -> Prepared:
    old = _state_at(origin, at)
    latest = old if at is None else read_state(origin)
    redone = _to_redo(old, redo, task, latest)
    nodes = _in_order(old, {redo[0]: task} if task else {})
    if not (model or agent):  # a new choice of either replaces the old run's
        model, agent = old.start.model, old.start.agent
    specs = [node.spec for node in nodes]
    wanted = [spec.model for spec in agent_specs(specs) if spec.model]
    inherited = old.settings.model_copy(update={"sample": None})
    if inherited.setup == old.start.snapshot.setup:  # it came from settings.json, which is read again
        inherited = inherited.model_copy(update={"setup": None})
    settings = merged(inherited, settings or Settings())
    snapshot = freeze(
        project, model=model, wanted=wanted, web=settings.web, agent=agent, wanted_agents=named_agents(specs)
    )
    snapshot = with_versions(snapshot, project, specs, planned=old.supervisor_planned)
    if old.supervisor_planned:
        snapshot = with_saved_graphs(snapshot, project, settings, old.start.mode)
    settings = with_default_setup(settings, snapshot)
    start = old.start.model_copy(
        update={
            "id": run_id or new_id(old.id.rpartition("-")[0] or old.id),
            "place": place_of(project, settings),
            "settings": settings,
            "snapshot": snapshot,
            "deliver": None if old.supervisor_planned else old.deliver,
            "model": model,
            "agent": agent,
            "forked_from": f"{old.id}@{old.seq}",
        }
    )
    policy_of(start.snapshot)  # raises for an invalid quality policy
    prepared = Prepared.starting(project, start)
    kept = {node.id: node for node in old.having("accepted") if node.id not in redone.nodes}
    history = history_of(old)
    _check(prepared, old, nodes, kept | history)
    _add_nodes(prepared, old, nodes, redone)
    _carry_over(prepared, origin, old, kept)
    to_run = [node.spec for node in nodes if node.id not in kept and node.id not in history]
    prepared.route(to_run)
    old_branch = branch_of(project, old)
    old_tip = old_branch.tip() if old_branch else None
    prepared.check_writing(project, to_run, start=old_tip)
    _warn_of_missing_changes(prepared, kept, old_tip)
    return prepared


def _warn_of_missing_changes(prepared: Prepared, kept: dict[str, Node], old_tip: str | None) -> None:
    """A kept change is not applied again, and it may have gone to the checkout or to another branch."""
    plan = prepared.branch
    if plan is None:
        return
    missing = []
    for node in kept.values():
        if node.result and node.result.change:
            commit = (node.change.commit if node.change else None) or old_tip
            if commit is None or not plan.branch.is_ancestor(commit, plan.start):
                missing.append(node.id)
    if missing:
        prepared.warnings.append(
            f"The branch '{plan.branch.name}' may lack the kept changes of {listed(missing)}, which this run "
            "does not apply again. Add --redo NODE for any that it lacks."
        )


def _state_at(origin: RunFolder, at: int | None) -> RunState:
    if origin.legacy:
        raise InputError(f"'{origin.id}' is a run of pi-agents-flow, which can be replayed but not forked.")
    require_own(origin)
    events = read_events(origin)
    if at is not None and not 1 <= at <= len(events):
        raise InputError(f"--at takes an event of this run, from 1 to {len(events)}.")
    # A graph's nodes are its second event, and without them a fork would have nothing to do.
    least = 2 if isinstance(events[0], ev.RunStarted) and not events[0].led else 1
    return fold(events[: max(at or len(events), least)])


def _to_redo(old: RunState, redo: Sequence[str], task: str | None, latest: RunState) -> Redone:
    for node_id in redo:
        if node_id not in old.nodes:
            raise InputError(f"at that point there is no node '{node_id}'.{suggest(node_id, old.nodes)}")
        if owner := old.nodes[node_id].candidate_of:
            raise InputError(Message.of("name_its_node", node=node_id, owner=owner).text)
    if task and not (len(redo) == 1 and _is_agent(old.nodes[redo[0]])):
        raise InputError("--task goes with one --redo that names an agent node, not one of its items.")
    undone = [node.id for node in latest.nodes.values() if node.change and node.change.to == "undone"]
    # These run again anyway, so a result that was made without them would be stale.
    failed = [node.id for node in old.having(*FAULTY) if node.children is None and not node.in_past_round]
    refuse_redo_of_history(old, redo)
    history = history_of(old).keys()
    found = to_redo(old, {*redo, *failed, *(old.nodes.keys() & undone)} - history)
    return Redone(found.nodes - history, found.whole - history)


def _is_agent(node: Node) -> bool:
    return node.spec.traits.uses_model and not node.parent


def _in_order(old: RunState, new_tasks: dict[str, str]) -> list[Node]:
    """The graph's own nodes in their old order, except that none comes before its dependencies."""
    live = {
        node.id: node
        for node in old.nodes.values()
        if not (node.parent or node.review_of or node.candidate_of) and node.status != "superseded"
    }
    if len({node.added_by for node in live.values()}) > 1 or any(_inner_needs(old, n) for n in live.values()):
        needs = {
            node.id: live.keys() & {top_level(old, old.nodes[each]).id for each in node.spec.dependencies}
            for node in live.values()
        }
        order = TopologicalSorter(needs)
        live = {node_id: live[node_id] for node_id in order.static_order()}
    nodes = []
    for node in live.values():
        update = {"replaces": None, "task": new_tasks.get(node.id, node.spec.task)}
        nodes.append(node._replace(spec=node.spec.model_copy(update=update)))
    return nodes


def _inner_needs(old: RunState, node: Node) -> list[Node]:
    """The items, members, candidates and reviewers among its dependencies."""
    needs = (old.nodes[each] for each in node.spec.dependencies)
    return [each for each in needs if top_level(old, each).id != each.id]


def _stages(old: RunState, nodes: list[Node]) -> list[list[Node]]:
    """A node that needs an item or a member can be added only once that is there."""
    stages: list[list[Node]] = [[]]
    for node in nodes:
        if _inner_needs(old, node):
            stages.append([])
        stages[-1].append(node)
    return stages


def _add_nodes(prepared: Prepared, old: RunState, nodes: list[Node], redone: Redone) -> None:
    for stage in filter(None, _stages(old, nodes)):
        first = stage[0]
        for need in _inner_needs(old, first):
            if need.id not in prepared.state.nodes:
                raise InputError(
                    f"'{first.id}' needs '{need.id}', a part of '{top_level(old, need).id}' that this fork "
                    f"would not keep. Fork with --at, at an event before '{first.id}' was added."
                )
        for actor, group in groupby(stage, key=lambda node: node.added_by):
            prepared.record(ev.NodesAdded(nodes=tuple(node.spec for node in group), by=actor))
        for event in (each for node in stage for each in structure(old, node, redone)):
            prepared.record(event)


def _check(prepared: Prepared, old: RunState, nodes: list[Node], kept: dict[str, Node]) -> None:
    """Check the nodes that will run against the current roles and models. Kept nodes may have used any."""
    no_op = {
        "executor": "command",
        "role": None,
        "task": None,
        "label": None,
        "run": "true",
        "accept": "auto",
        "best_of": None,
        **dict.fromkeys(("use", "used", "nodes", "repeat")),
    }
    inner = {need.id: need for node in nodes for need in _inner_needs(old, node)}
    kept = kept | inner
    specs = []
    for node in nodes:
        spec = node.spec.model_copy(update={"resolves": None, "continues": None})
        if spec.when and spec.when.node in kept:  # its stand-in gives no verdict
            spec = spec.model_copy(update={"when": When(node=spec.when.node)})
        if node.id in kept:
            spec = spec.model_copy(update=no_op)
        specs.append(spec)
    # An item or a member is checked with the node that holds it, so here it only lends its id.
    stand_ins = [NodeSpec(id="inner", run="true").model_copy(update={"id": each}) for each in inner]
    found = check_nodes(prepared.state, [*specs, *stand_ins], "person")
    problems = [each for each in found if each.node not in inner]
    if problems := problems or copy_problems(prepared.state, specs, "person"):
        raise InputError("\n".join(map(str, problems)))


def _carry_results(prepared: Prepared, origin: RunFolder, kept: list[Node]) -> None:
    for node in sorted(kept, key=applied_at):  # the run's diff takes their changes in this order
        if node.id in prepared.state.nodes and node.last and node.result:
            prepared.record(ev.NodeCarried(node=node.id, result=node.result, model=node.last.model))
            transcript = origin.transcript(*(node.last.made_by or (node.id, node.last.number)))
            if transcript.exists():
                prepared.copies.append((transcript, prepared.folder.transcript(node.id, 1)))


def _copy_turn_result(prepared: Prepared, origin: RunFolder, turn: int) -> None:
    if origin.turn_result(turn).is_file():
        prepared.copies.append((origin.turn_result(turn), prepared.folder.turn_result(turn)))


def _carry_over(prepared: Prepared, origin: RunFolder, old: RunState, kept: dict[str, Node]) -> None:
    for turn in range(1, old.turn + 1):
        _carry_results(prepared, origin, [node for node in kept.values() if node.turn == turn])
        if turn < old.turn:
            for event in end_of_turn(old, prepared.state):
                prepared.record(event)
            _copy_turn_result(prepared, origin, turn)
    for decision in old.decisions:
        about = decision.target.partition(":")[0]
        if decision.kind != "waive" and (about in kept or about not in old.nodes):
            prepared.record(decision)
    for message in old.user_messages:
        prepared.record(ev.MessageSent(node=SUPERVISOR, text=message, by="person"))
    files = [
        path for part in (origin.artifacts, origin.sources) for path in part.rglob("*") if path.is_file()
    ]
    prepared.copies += [(path, prepared.folder.path / path.relative_to(origin.path)) for path in files]
