"""What `--dry-run` prints: the plan, with each node's model and tools."""

import shlex
from collections.abc import Iterator, Mapping

from flowboard.domain.errors import listed
from flowboard.domain.graph.items import ItemsInInput
from flowboard.domain.graph.queues import DEFAULT_QUEUE
from flowboard.domain.graph.spec import SUPERVISOR, ItemsFrom, all_specs
from flowboard.domain.graph.templates import task_of
from flowboard.domain.models.agent_routing import agent_for
from flowboard.domain.models.model import Candidate
from flowboard.domain.result import as_text
from flowboard.domain.rules.conditions import condition_text
from flowboard.domain.rules.contracts import tools_for
from flowboard.domain.rules.role_notes import plan_notes
from flowboard.domain.rules.soft_caps import has_soft_caps
from flowboard.domain.settings import Settings
from flowboard.domain.state import Node, RunState
from flowboard.domain.subgraphs.nesting import workers_of
from flowboard.views.best_of.text import rule_of
from flowboard.views.text.batch_shapes import shape_warnings
from flowboard.views.words import one_line, plural, policy

Chain = tuple[Candidate, ...]


def plan_text(state: RunState, chains: Mapping[str, Chain]) -> str:
    settings = state.settings
    caps = ", ".join(
        f"{name} {cap:.10g}" for name, cap in settings.budget.model_dump(exclude_none=True).items()
    )
    soft = has_soft_caps(state) and (settings.budget.cost or settings.budget.tokens)
    lines = [
        f"Goal: {one_line(state.goal, 400)}",
        f"Concurrency {settings.concurrency} · {'soft ' if soft else ''}budget: {caps or 'none'} · "
        f"allowed: {', '.join(settings.allow) or 'reading only'}",
    ]
    if state.follow_ups:
        lines.insert(1, f"Turn {state.turn}: {one_line(state.request, 400)}")
    if soft:
        lines.append(
            "An outside agent reports what it has spent afterwards, so the run can pass that budget."
        )
    lines += _server_lines(settings)
    if settings.branch:
        lines.append(f"Accepted changes become commits on the branch {settings.branch}.")
    if settings.setup:
        lines.append(f"Each copy of the project is prepared with: {one_line(settings.setup, 200)}")
    if settings.length:
        lines.append(f"The report is to have about {settings.length} words.")
    if settings.outline:
        lines.append(f"Its headings: {one_line('; '.join(each.title for each in settings.outline), 1_000)}")
    own = [node for node in state.nodes.values() if not (node.parent or node.candidate_of)]
    nodes = [each for node in own for each in _with_members(node)]
    if SUPERVISOR in chains:
        nodes.insert(0, state.supervisor)
    for node in nodes:
        group = f", in {one_line(node.spec.group)}" if node.spec.group else ""
        lines += ["", f"{node.id} ({node.spec.executor_name}{group})"]
        lines += [f"  {name:<9}{value}" for name, value in _details(state, node, chains.get(node.id))]
        if node.spec.best_of and node.spec.workers[0].id in chains and node.status != "accepted":
            lines += _candidates(state, node, chains)
        reviewer = node.spec.reviewer
        if reviewer and node.status != "accepted" and reviewer.id in chains:
            runs_on = ", then ".join(map(_model_name, chains[reviewer.id]))
            if agent := agent_for(state.start.snapshot, reviewer):
                runs_on = f"the agent {agent.described}"
            lines.append(f"  reviewer {reviewer.role}, on {runs_on}")
    for warning in shape_warnings(node.spec for node in own):
        lines += ["", *warning]
    if notes := plan_notes(state):
        lines += ["", *(f"! {one_line(note, 600)}" for note in notes)]
    return "\n".join([*lines, "", "Nothing was run, and no request was made."])


def _server_lines(settings: Settings) -> Iterator[str]:
    if settings.temporal:
        queue = settings.queue or DEFAULT_QUEUE
        yield f"Work goes to {settings.temporal}, on the queue {queue} unless a node names another."


def _with_members(node: Node) -> Iterator[Node]:
    yield node
    if node.status != "accepted":
        for spec in all_specs(node.spec.members, f"{node.id}."):
            yield Node(spec, added_by=node.added_by, turn=node.turn)


def _candidates(state: RunState, node: Node, chains: Mapping[str, Chain]) -> Iterator[str]:
    yield f"  tools    {', '.join(tools_for(state, node)) or 'none'}"
    yield f"  best_of  {rule_of(node.spec)}"
    for spec in node.spec.workers:
        runs_on = ", then ".join(map(_model_name, chains.get(spec.id, ())))
        if agent := agent_for(state.start.snapshot, spec):
            runs_on = f"the agent {agent.described}"
        yield f"           - {runs_on}"


def _model_name(link: Candidate) -> str:
    details: list[str] = [link.thinking] if link.thinking else []
    if link.temperature is not None:
        details.append(f"temperature {link.temperature:g}")
    return f"{link.model.key} ({', '.join(details)})" if details else link.model.key


def _details(state: RunState, node: Node, chain: Chain | None) -> Iterator[tuple[str, str]]:
    spec = node.spec
    if node.status == "accepted":
        yield "kept", "its accepted result is kept, at no cost"
        return
    if node.turn < state.turn and node.status != "pending":
        yield "earlier", f"{node.status} in turn {node.turn}"
        return
    if node.children and (kept := [each.id for each in workers_of(state, node) if each.status == "accepted"]):
        yield "kept", f"{listed(kept, 8)}, at no cost"
    if spec.continues:
        yield "after", f"{spec.continues}, whose conversation it goes on from"
    is_member = node.id not in state.nodes and node is not state.supervisor  # its inputs are not the run's
    if task := (spec.task or spec.run or spec.ask) if is_member else task_of(state, node):
        yield "task" if spec.task else spec.traits.field, one_line(task, 200)
    if spec.options:
        yield "options", one_line(", ".join(spec.options), 200)
    if spec.queue and state.settings.temporal:
        yield "queue", spec.queue
    if spec.needs:
        yield "needs", ", ".join(spec.needs)
    if spec.when:
        yield "when", one_line(condition_text(spec.when), 200)
    yield from _structure(state, node, is_member)
    if chain is not None:
        if agent := agent_for(state.start.snapshot, spec):
            yield "agent", f"{agent.described}: {one_line(shlex.join(agent.command), 400)}"
        else:
            yield "model", ", then ".join(map(_model_name, chain))
        yield "tools", ", ".join(tools_for(state, node)) or "none"
    if spec.accept != "auto":
        yield "accept", policy(spec)


def _structure(state: RunState, node: Node, is_member: bool) -> Iterator[tuple[str, str]]:
    spec = node.spec
    if isinstance(spec.for_each, ItemsFrom):
        yield "for_each", f"{spec.for_each.node}.{spec.for_each.path}"
    elif isinstance(spec.for_each, ItemsInInput):
        yield "for_each", f"{{{{ {spec.for_each.input} }}}}"
    elif spec.for_each is not None:
        yield "for_each", f"{plural(len(spec.for_each), 'item')}, each checked"
        for item in spec.for_each[:1] if not (is_member or spec.members) else ():
            yield "first", one_line(task_of(state, node._replace(item=item)), 200)
    for name, value in (spec.arguments or {}).items():
        yield "with", one_line(f"{name}: {as_text(value)}", 200)
    if spec.repeat:
        yield (
            "repeat",
            f"until {condition_text(spec.repeat.until)}, at most {plural(spec.repeat.max, 'round')}",
        )
    if spec.delivers:
        yield "deliver", spec.delivers
