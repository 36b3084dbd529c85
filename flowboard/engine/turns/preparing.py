"""From a follow-up to its command. Everything is checked first, so that bad input changes nothing."""

from dataclasses import dataclass
from pathlib import Path

from flowboard.config.agents.frozen_agents import named_agents, with_versions
from flowboard.config.approval import check_endpoints
from flowboard.config.daily_cap import CapWatch
from flowboard.config.freeze import freeze
from flowboard.config.graphs.offered import with_saved_graphs
from flowboard.config.known_keys import watch_keys_of
from flowboard.domain.commands import Continue, Refusal
from flowboard.domain.errors import InputError
from flowboard.domain.graph.spec import SUPERVISOR, agent_specs
from flowboard.domain.rules.errors import Refused
from flowboard.domain.rules.follow_ups import require_finished
from flowboard.domain.settings import Checkout, FollowUp, Settings
from flowboard.domain.snapshot import FrozenRole, Snapshot
from flowboard.domain.state import RunState
from flowboard.engine.command_checks import validate_command
from flowboard.engine.project.checkout import elsewhere, what_moved
from flowboard.engine.project.run_branch import branch_of, place_of
from flowboard.engine.starting.launch import Prepared, merged
from flowboard.engine.turns.results import result_to_log
from flowboard.research.extractive import follow_up_nodes
from flowboard.research.mode import mode_rules
from flowboard.store.folder import RunFolder
from flowboard.store.ownership import require_own
from flowboard.store.runs import read_state


@dataclass
class PreparedTurn:
    command: Continue
    run: Prepared  # as it will be once the command is logged


def require_continuable(folder: RunFolder) -> None:
    if folder.legacy:
        raise InputError(f"'{folder.id}' is a run of pi-agents-flow. It can be replayed, but not continued.")
    require_own(folder)


def prepare_turn(project: Path, folder: RunFolder, request: FollowUp) -> PreparedTurn | Refusal:
    """Nothing is written. Bad input raises InputError."""
    require_continuable(folder)
    state = read_state(folder)
    try:
        require_finished(state)
    except Refused as refused:
        return refused.refusal
    command = _command(project, folder, state, request)
    events = validate_command(state, command)
    if isinstance(events, Refusal):
        return events
    CapWatch().current()  # raises for an invalid daily cap
    prepared = Prepared(folder, state, [])
    old_branch = branch_of(project, state)
    if (
        old_branch
        and command.settings
        and command.settings.branch == old_branch.name
        and not old_branch.tip()
    ):
        prepared.warnings.append(f"The branch '{old_branch.name}' is gone. It begins again at your checkout.")
    for event in events:
        prepared.record(event)
    nodes = state.follow_ups[-1].nodes
    prepared.route(nodes)
    prepared.check_writing(project, nodes)
    return PreparedTurn(command, prepared)


def _command(project: Path, folder: RunFolder, state: RunState, request: FollowUp) -> Continue:
    settings = _settings(state.settings, request.settings)
    chosen = request.model or request.agent
    quotes_only = mode_rules(state).extractive and not chosen and request.node is None
    if (settings.length or settings.outline) and quotes_only:
        raise InputError("research with no model cannot follow --length or --outline. Add --model.")
    needed = settings.sources if quotes_only else request.settings.sources
    if missing := [path for path in needed if not Path(path).exists()]:
        raise InputError("there is no such file or folder. Check --sources.", file=missing[0])
    frozen = state.start.snapshot
    snapshot = None
    if chosen or not (quotes_only or request.node or _has_supervisor_model(frozen)):
        snapshot = _extended(frozen, _frozen_now(project, state, request, settings))
        watch_keys_of(snapshot)
    if not (state.supervisor_planned or quotes_only or request.node):  # its new supervisor may `use` these
        snapshot = with_saved_graphs(snapshot or frozen, project, settings, state.start.mode)
    return Continue(
        text=request.text,
        node=request.node,
        nodes=follow_up_nodes(request.text, settings, state.turn + 1) if quotes_only else (),
        settings=settings,
        place=_place(project, state, settings, snapshot or frozen, agreed=request.here),
        snapshot=snapshot,
        model=request.model,
        agent=request.agent,
        result=result_to_log(state, folder),
    )


def _settings(old: Settings, given: Settings) -> Settings:
    """Sources and grants are added to. A report's length and outline were for the earlier question."""
    update: dict[str, object] = {
        "sources": tuple(dict.fromkeys((*old.sources, *given.sources))),
        "allow": tuple(dict.fromkeys((*old.allow, *given.allow))),
        "web": old.web and given.web,
        "semantic": given.semantic or old.semantic,
        "length": given.length,
        "outline": given.outline,
        "sample": None,
    }
    if given.setup is not None:
        update["sandboxed_setup"] = None
    return merged(old, given).model_copy(update=update)


def _place(
    project: Path, state: RunState, settings: Settings, snapshot: Snapshot, *, agreed: bool
) -> Checkout:
    moved = elsewhere(project, state.place)
    if moved and not agreed:
        raise InputError(f"{what_moved(state.place, moved)} To go on here all the same, pass --here.")
    if moved:
        # The run may have come with a cloned repository, and could send the person's keys anywhere.
        check_endpoints(project, snapshot)
    return place_of(project, settings)


def _has_supervisor_model(snapshot: Snapshot) -> bool:
    role = snapshot.roles.get(SUPERVISOR)
    return role is not None and bool(
        snapshot.default_model or role.preference.model or role.routing or role.agent
    )


def _frozen_now(project: Path, state: RunState, request: FollowUp, settings: Settings) -> Snapshot:
    specs = [node.spec for node in state.nodes.values() if not node.parent]
    snapshot = freeze(
        project,
        model=request.model,
        wanted=[spec.model for spec in agent_specs(specs) if spec.model],
        web=settings.web,
        agent=request.agent,
        wanted_agents=named_agents(specs),
    )
    snapshot = with_saved_graphs(snapshot, project, settings, state.start.mode)
    return with_versions(snapshot, project, specs, planned=True)


def _extended(frozen: Snapshot, now: Snapshot) -> Snapshot:
    """Today's models, and the roles that the run lacks. A role that it has keeps its prompt and its tools."""
    roles = dict(now.roles)
    for name, role in frozen.roles.items():
        roles[name] = _on_new_models(role, now.roles.get(name, role))
    models = frozen.models | now.models
    update = {
        "roles": roles,
        "models": models,
        "unavailable": {name: why for name, why in now.unavailable.items() if name not in models},
        "default_model": now.default_model,
        "no_model": now.no_model,
        "routing": frozen.routing | now.routing,
        "skills": now.skills | frozen.skills,
        "mcp": now.mcp | frozen.mcp,
        "key_variables": tuple(sorted({*frozen.key_variables, *now.key_variables})),
        "agents": (frozen.agents or {}) | (now.agents or {}) or None,
        "unavailable_agents": now.unavailable_agents,
        "unoffered": now.unoffered,
        "model_aliases": now.model_aliases | frozen.model_aliases,
    }
    return frozen.model_copy(update=update)


def _on_new_models(frozen: FrozenRole, now: FrozenRole) -> FrozenRole:
    update = {
        "preference": now.preference,
        "routing": now.routing,
        "agent": now.agent,
        "allow": tuple(dict.fromkeys((*frozen.allow, *now.allow))),
        "deny_families": tuple(dict.fromkeys((*frozen.deny_families, *now.deny_families))),
    }
    return frozen.model_copy(update=update)
