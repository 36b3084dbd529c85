"""From a request to a run folder. Everything is checked first, so that bad input starts nothing."""

import os
import secrets
import time
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from flowboard.config.agents.frozen_agents import named_agents, with_versions
from flowboard.config.daily_cap import CapWatch
from flowboard.config.freeze import freeze, has_model
from flowboard.config.graphs.offered import with_saved_graphs
from flowboard.config.graphs.requirements import check_requirements
from flowboard.config.known_keys import last_known_keys, watch_keys_of
from flowboard.config.providers.credentials import missing_credential
from flowboard.config.secrets import REDACTED, redact
from flowboard.domain import events as ev
from flowboard.domain.apply import apply, begin
from flowboard.domain.commands import Actor
from flowboard.domain.errors import InputError, listed, suggest
from flowboard.domain.graph.ids import slug
from flowboard.domain.graph.spec import NodeSpec, agent_specs, all_specs
from flowboard.domain.models.agent_routing import agent_for
from flowboard.domain.models.model import Candidate
from flowboard.domain.outside_agent import OutsideAgent
from flowboard.domain.rules.admission import Admission, Problem, check_nodes, with_kinds
from flowboard.domain.rules.callers import within_role_limits
from flowboard.domain.settings import Graph, RunRequest, Settings
from flowboard.domain.snapshot import Snapshot
from flowboard.domain.state import RunState
from flowboard.engine.command_checks import cost_cap_problem
from flowboard.engine.outside.checks import agents_problem
from flowboard.engine.project.run_branch import BranchPlan, place_of, plan_branch
from flowboard.engine.starting.candidate_copies import copy_problems
from flowboard.files import sync_path, write_atomically
from flowboard.i18n import joined, mark
from flowboard.remote.starting import placement_notes, remote_agents
from flowboard.research.quality.policy import policy_of
from flowboard.research.sources.library import SourceLibrary
from flowboard.store.artifacts import write_artifact
from flowboard.store.codec import encode, without_keys
from flowboard.store.folder import RunFolder
from flowboard.store.lock import take_lock
from flowboard.store.ownership import mark_own
from flowboard.store.runs import make_folder, run_folder

_LIMITS_LOWERED = "Limits that were above a role's own are lowered to those. Only the person can raise them."
_KEY_IN_TASK = f"The goal or a task holds one of your keys. The run and its agents get {REDACTED} instead."


@dataclass
class Prepared:
    """A run that exists in memory only."""

    folder: RunFolder
    state: RunState
    events: list[ev.Event]
    chains: dict[str, tuple[Candidate, ...]] = field(default_factory=dict)  # by agent node, and supervisor
    opened: dict[str, str] = field(default_factory=dict)  # sources to save before anything runs
    copies: list[tuple[Path, Path]] = field(default_factory=list)  # the files that a fork copies
    left_out: dict[str, str] = field(default_factory=dict)  # by path: why a review skips a changed file
    warnings: list[str] = field(default_factory=list)  # sentences to show before the run starts
    branch: BranchPlan | None = None
    agents: dict[str, OutsideAgent] = field(default_factory=dict)  # by node, for those whose chain is empty
    remote: set[str] = field(default_factory=set)  # the agent nodes that use a worker's keys

    @classmethod
    def starting(cls, project: Path, start: ev.RunStarted) -> "Prepared":
        watch_keys_of(start.snapshot)
        if start.snapshot.names_agents:
            start = start.model_copy(update={"format": max(start.format, ev.AGENTS_FORMAT)})
        if start.settings.temporal:
            start = start.model_copy(update={"format": max(start.format, ev.REMOTE_FORMAT)})
        first = without_keys(start).model_copy(update={"seq": 1, "at": round(time.time(), 4)})
        prepared = cls(run_folder(project, start.id), begin(first), [first])
        prepared._warn_of_key(start.goal)
        return prepared

    def _warn_of_key(self, text: str) -> None:
        if _KEY_IN_TASK not in self.warnings and last_known_keys().text(text) != text:
            self.warnings.append(_KEY_IN_TASK)

    def record(self, event: ev.Event) -> None:
        if isinstance(event, ev.NodesAdded):
            self._warn_of_key("\n".join(spec.task or "" for spec in event.nodes))
        stamped = without_keys(event).model_copy(update={"seq": self.state.seq + 1, "at": self.state.at})
        apply(self.state, stamped)
        self.events.append(stamped)

    def route(self, nodes: Sequence[NodeSpec]) -> None:
        """Find each agent's models, and refuse a cost cap that would have no effect."""
        state = self.state
        self.warnings += placement_notes(state.settings, nodes)
        self.remote = remote_agents(state.settings, nodes)
        admission = Admission(state, nodes, "person")
        specs = list(agent_specs(nodes))
        if state.supervised:
            specs.append(state.supervisor.spec)
        self.chains = {spec.id: admission.chain(spec) for spec in specs}
        self.agents = {spec.id: agent for spec in specs if (agent := agent_for(state.start.snapshot, spec))}
        budget = state.settings.budget
        models = [link.model for chain in self.chains.values() for link in chain]
        problem = None
        if budget.cost and not budget.tokens:
            problem = cost_cap_problem(models, self.agents.values())
        if message := agents_problem(state, budget, self.agents.values()):
            problem = message.text
        if problem:
            raise InputError(problem)

    def check_writing(self, project: Path, nodes: Sequence[NodeSpec], start: str | None = None) -> None:
        """Check the run's branch, which begins at `start` if new, and warn of writers that cannot write."""
        self.branch = plan_branch(project, self.state, start)
        if self.branch:
            self.warnings += self.branch.warnings
        writers = [spec.id for spec in all_specs(nodes) if _wants_to_write(spec, self.state.start.snapshot)]
        if writers and "write" not in self.state.settings.allow:
            self.warnings.append(
                mark(
                    "Without --allow write, {nodes} cannot edit files. Add it if any should change.",
                    nodes=listed(writers),
                )
            )

    def missing_keys(self) -> list[str]:
        """A message for each first-choice model that has no credential."""
        chains = [chain for node, chain in self.chains.items() if chain and node not in self.remote]
        first = {chain[0].model.key: chain[0].model for chain in chains}
        return list(dict.fromkeys(filter(None, map(missing_credential, first.values()))))


def _wants_to_write(spec: NodeSpec, snapshot: Snapshot) -> bool:
    if not spec.traits.uses_model:
        return False
    tools = snapshot.roles[spec.executor_name].tools if spec.tools is None else spec.tools
    return "write" in tools or "edit" in tools


def new_id(name: str) -> str:
    words = slug(name).lower()[:24].strip("-_.")
    return f"{words or 'run'}-{secrets.token_hex(2)}"


def merged(base: Settings, over: Settings) -> Settings:
    """`base`, overridden by the fields that are explicitly set in `over`."""
    given = {name: getattr(over, name) for name in over.model_fields_set}
    given["budget"] = base.budget.model_copy(update=over.budget.model_dump(exclude_none=True))
    return base.model_copy(update=given)


def with_default_setup(settings: Settings, snapshot: Snapshot) -> Settings:
    """The `setup` of settings.json, unless the run has its own. An empty one of its own means none."""
    if settings.setup is not None:
        return settings
    return settings.model_copy(update={"setup": snapshot.setup})


def prepare(project: Path, request: RunRequest) -> Prepared:
    """Check a request and freeze its configuration. Nothing is written."""
    graph = request.graph
    settings = merged(graph.settings, request.settings)
    check_requirements(graph, settings)
    if not graph.goal.strip():
        raise InputError(mark("the goal is empty. Say what the run is for."))
    if missing := [path for path in settings.sources if not Path(path).exists()]:
        raise InputError(mark("there is no such file or folder. Check --sources."), file=missing[0])
    supervisor_planned = request.mode != "graph"
    chosen = request.model or request.agent
    if request.mode == "research" and (request.extractive or not (chosen or has_model(project))):
        graph = _extractive(graph.goal, settings)
        supervisor_planned = False
    nodes = with_kinds(graph.nodes, request.mode)
    # Like the supervisor, a caller chooses among the models that the person has set up.
    wanted = [] if request.caller else [spec.model for spec in agent_specs(nodes) if spec.model]
    snapshot = freeze(
        project,
        model=request.model,
        wanted=wanted,
        web=settings.web,
        agent=request.agent,
        wanted_agents=named_agents(nodes),
    )
    snapshot = with_versions(snapshot, project, nodes, planned=supervisor_planned)
    if supervisor_planned or request.caller:
        snapshot = with_saved_graphs(snapshot, project, settings, request.mode)
    policy_of(snapshot)  # raises for an invalid quality policy
    CapWatch().current()  # and this for an invalid daily cap
    settings = with_default_setup(settings, snapshot)
    start = ev.RunStarted(
        id=request.id or new_id(Path(graph.file).stem if graph.file else redact(graph.goal, snapshot)),
        mode=request.mode,
        goal=graph.goal,
        led=supervisor_planned,
        place=place_of(project, settings),
        settings=settings,
        snapshot=snapshot,
        inputs=graph.inputs,
        deliver=graph.deliver,
        model=request.model,
        agent=request.agent,
        row_notes=graph.row_notes or None,
        caller=request.caller,
    )
    prepared = Prepared.starting(project, start)
    prepared.warnings += [*graph.row_notes, *graph.notes]
    prepared.opened = request.opened
    author: Actor = "supervisor" if request.caller else "person"
    if request.caller and (lowered := within_role_limits(nodes, snapshot)) != nodes:
        prepared.warnings.append(_LIMITS_LOWERED)
        nodes = lowered
    _raise_problems(graph, check_nodes(prepared.state, nodes, author))
    _raise_problems(graph, copy_problems(prepared.state, nodes, author))
    if nodes:
        prepared.record(ev.NodesAdded(nodes=nodes, by=author))
    if graph.deliver and graph.deliver not in prepared.state.nodes:
        hint = suggest(graph.deliver, prepared.state.nodes)
        message = mark("`deliver` names an unknown node '{node}'.{hint}", node=graph.deliver, hint=hint)
        raise InputError(message, file=graph.file, line=graph.lines.get("/deliver"))
    if settings.sample and all(spec.for_each is None for spec in all_specs(nodes)):
        raise InputError(mark("--sample takes a few items of a `for_each` node, and this run has none."))
    prepared.route(nodes)
    prepared.check_writing(project, nodes)
    return prepared


def _extractive(question: str, settings: Settings) -> Graph:
    from flowboard.research.extractive import extractive_graph

    if not settings.sources:
        raise InputError(
            mark(
                "research with no model quotes from your own files, so name them with --sources PATH. "
                "To research the web, set up a model: flowboard doctor says how."
            )
        )
    if settings.length or settings.outline:
        raise InputError(
            mark(
                "research with no model only quotes passages, so it cannot follow --length or "
                "--outline. Leave them out, or use a model: flowboard doctor says how."
            )
        )
    return extractive_graph(question, settings)


def _raise_problems(graph: Graph, problems: list[Problem]) -> None:
    # A role without a model is a problem of every node that uses it, and is reported once.
    distinct = {problem.message: problem for problem in reversed(problems)}
    errors = [
        graph.error_at(each.node, each.key, str(each)) for each in problems if distinct[each.message] is each
    ]
    if len(errors) == 1:
        raise errors[0]
    if errors:
        raise InputError(joined("\n", map(str, errors)))


def _copy(source: Path, target: Path) -> None:
    """The origin of a fork may have been stored by a release that kept keys."""
    data = source.read_bytes()
    if target.parent.name == "artifacts":
        write_artifact(target, data)
    else:
        write_atomically(target, last_known_keys().data(data))


def create(prepared: Prepared) -> tuple[RunFolder, int]:
    """Write the run's folder and return it with its lock, taken first so that it never looks interrupted."""
    if missing := prepared.missing_keys():
        raise InputError(joined("\n", missing))
    folder = prepared.folder
    make_folder(folder)
    lock = take_lock(folder)
    if lock is None:
        raise InputError(mark("the run '{id}' exists. Choose another --id.", id=folder.id))
    try:
        if folder.events.exists():
            raise InputError(mark("the run '{id}' exists. Choose another --id.", id=folder.id))
        if prepared.branch:
            prepared.branch.create()
        sources = SourceLibrary(folder.sources)
        for path, text in prepared.opened.items():
            sources.save(path, text)
        for source, target in prepared.copies:
            _copy(source, target)
        write_atomically(folder.events, b"".join(map(encode, prepared.events)))
        mark_own(folder)
        sync_path(folder.path)
    except BaseException:
        os.close(lock)
        raise
    return folder, lock
