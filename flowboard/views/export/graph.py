"""A run's nodes as a graph file that can be run again."""

import shlex

from flowboard.config.graphs.graph_inputs import PLACEHOLDER
from flowboard.config.graphs.requirements import flags_for
from flowboard.config.graphs.schema import EDITOR_LINE
from flowboard.domain.errors import InputError, listed
from flowboard.domain.graph.spec import REVIEW_SUFFIX, agent_specs, all_specs
from flowboard.domain.rules.capabilities import WRITE_TOOLS
from flowboard.domain.settings import Requirement, Settings
from flowboard.domain.state import Node, RunState
from flowboard.domain.value import Json
from flowboard.domain.words import one_line
from flowboard.line_breaks import wrap
from flowboard.research.mode import mode_rules
from flowboard.views.export.graph_nodes import holder_of, tools_had, written_node
from flowboard.views.export.graph_yaml import as_yaml

EXPORT_MARK = "# Exported from the run "


def as_graph(state: RunState) -> str:
    if mode_rules(state).extractive:
        raise InputError("research with no model has no plan to keep. Ask the question again instead.")
    nodes, dropped = _planned(state)
    if not nodes:
        raise InputError(f"'{state.id}' has no nodes yet, so there is no graph to export.")
    requires = _requirements(state, nodes)
    ids = {node.id for node in nodes}
    graph = _goal_and_inputs(state)
    graph["requires"] = requires
    graph |= _settings(state)
    graph["deliver"] = state.deliver if state.deliver in ids else None
    graph["nodes"] = [written_node(state, node) for node in nodes]
    notes = _notes(state, nodes, dropped)
    lines = [
        EDITOR_LINE,
        f"{EXPORT_MARK}{state.id}. Run it with:",
        f"#   {one_line(_command(state, requires))}",
        *(f"# {line}" for note in notes for line in wrap(one_line(note), 108)),
    ]
    return "\n".join([*lines, as_yaml({key: value for key, value in graph.items() if value})])


def _planned(state: RunState) -> tuple[list[Node], list[str]]:
    """The nodes to write, and the ids of those that the supervisor took back."""
    nodes = [node for node in state.nodes.values() if node.status != "superseded" and not holder_of(node)]
    dropped = {node.id for node in nodes if node.status == "cancelled" and node.moved_by == "supervisor"}
    waiting = [node for node in nodes if node.id not in dropped]
    while waiting:
        for dependency in waiting.pop().spec.dependencies:
            if dependency in dropped:
                dropped.remove(dependency)
                waiting.append(state.nodes[dependency])
    return [node for node in nodes if node.id not in dropped], sorted(dropped)


def _goal_and_inputs(state: RunState) -> dict[str, Json]:
    goal, inputs = state.goal, dict(state.start.inputs)
    if any(name in inputs for name in PLACEHOLDER.findall(goal)):  # a goal has no escape for braces
        name = "goal"
        while name in inputs:
            name += "_"
        goal, inputs[name] = f"{{{{ {name} }}}}", goal
    return {"goal": goal, "inputs": inputs}


def _settings(state: RunState) -> dict[str, Json]:
    settings = state.settings
    return {
        "concurrency": settings.concurrency if settings.concurrency != Settings().concurrency else None,
        "provider_concurrency": settings.provider_concurrency,
        "budget": settings.budget.model_dump(exclude_none=True),
        "setup": settings.setup if settings.setup != state.start.snapshot.setup else None,
    }


def _requirements(state: RunState, nodes: list[Node]) -> list[Requirement]:
    tools: set[str] = set()
    for node in nodes:
        for spec in agent_specs([node.spec]):
            if not spec.id.endswith(REVIEW_SUFFIX):
                tools.update(tools_had(state, spec, by_person=node.added_by != "supervisor"))
    requires: list[Requirement] = []
    if tools.intersection(WRITE_TOOLS):
        requires.append("write")
    if "bash" in tools:
        requires.append("shell")
    if state.settings.branch:
        requires.append("branch")
    return requires


def _command(state: RunState, requires: list[Requirement]) -> str:
    flags = [part for source in state.settings.sources for part in ("--sources", source)]
    if state.start.model:
        flags += ["--model", state.start.model]
    if state.start.agent:
        flags += ["--agent", state.start.agent]
    if not state.settings.web:
        flags.append("--no-web")
    return f"flowboard run FILE {flags_for(requires)} {shlex.join(flags)}"


def _notes(state: RunState, nodes: list[Node], dropped: list[str]) -> list[str]:
    notes = []
    by_model = [node.spec for node in nodes if node.added_by == "supervisor"]
    # A saved graph's own commands count too, since the model chose their inputs.
    commands = [spec.id for spec in all_specs(by_model) if spec.traits.runs_shell or spec.check_command]
    if commands:
        notes.append(
            f"READ FIRST: a model wrote the commands of {listed(commands, 20)}. There they were confined. "
            "From this file they run with your rights, outside the sandbox, and `run` works in the project "
            "itself and not in a copy."
        )
    if by_model:
        notes.append(
            "A model wrote the tasks for that run's goal, and they may hold what it had found by then."
        )
    if any(spec.supervised for spec in all_specs(node.spec for node in nodes)):
        notes.append("Where `accept` names the supervisor, a model still judges. It adds no nodes.")
    if mode_rules(state).enforces_quality:
        notes.append(
            "In a graph, research's quality checks are only reported, and do not hold the result back."
        )
    if state.follow_ups:
        notes.append(
            "The run was followed up. This has the nodes of every turn, and only `needs` orders them."
        )
    if dropped:
        notes.append(f"Left out, because the supervisor cancelled them: {listed(dropped, 20)}.")
    return notes
