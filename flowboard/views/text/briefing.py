"""The briefing that starts each round of the supervisor.

It is rebuilt from the state each time, so it survives a restart. It is bounded by the model's window
however large the run is, and what never changes comes first, where a provider can cache it.
"""

from collections.abc import Iterable, Iterator

from flowboard.domain.best_of import contest
from flowboard.domain.concerns import open_concerns
from flowboard.domain.errors import InputError, listed
from flowboard.domain.graph.spec import SUPERVISOR, NodeSpec
from flowboard.domain.graph.templates import task_of
from flowboard.domain.models.agent_routing import agent_for
from flowboard.domain.models.routing import route
from flowboard.domain.result import as_text
from flowboard.domain.rules.admission import with_kinds
from flowboard.domain.rules.capabilities import tools_of
from flowboard.domain.rules.soft_caps import has_soft_caps
from flowboard.domain.snapshot import FrozenRole, Snapshot
from flowboard.domain.state import Node, RunState
from flowboard.domain.subgraphs.nesting import results_of
from flowboard.research.mode import mode_rules
from flowboard.research.prompts.briefing import supervisor_brief, supervisor_status
from flowboard.store.folder import RunFolder
from flowboard.views import words
from flowboard.views.guidance import supervisor_step
from flowboard.views.inbox import inbox
from flowboard.views.text.evidence import REVIEW_OUTCOMES, failed_a_stage, is_fail, review_remarks
from flowboard.views.text.excerpts import without_tags
from flowboard.views.text.judging import Section, new_failures, results_to_judge
from flowboard.views.text.role_list import described_and_named, names_line
from flowboard.views.text.stages import review_briefing as review_briefing
from flowboard.views.turns.briefing import follow_up_brief
from flowboard.views.words import clip, one_line

_MOST_CHARACTERS = 40_000
_MOST_FOR_CHANGES = 48_000
_MOST_PER_ROW = 1000
_WAITS_FOR = {
    "check": "its check",
    "review": "its review",
    "person": "the person",
    "auto": "its change to be applied",
}


def supervisor_briefing(state: RunState, window: int) -> str:
    """The briefing without diffs, which are in the run's folder."""
    return briefing_for_round(state, window, None)[0]


def briefing_for_round(state: RunState, window: int, folder: RunFolder | None) -> tuple[str, dict[str, int]]:
    """The briefing, and the attempt of each node that it shows. A verdict on any other is refused."""
    room = _room(window)
    room_for_results = int(room * 0.4)
    if any(node.result and node.result.change for node in state.having("completed")):
        room_for_results = min(_MOST_FOR_CHANGES, window // 4)
    nodes = _nodes(state, room // 6, "more; get_result reads any node")
    results = results_to_judge(state, room_for_results, folder)
    parts = [
        briefing_head(state, window),
        _history("Decisions", _decisions(state), room // 16),
        _history("Your notes from earlier rounds, latest last", _notes(state), room // 12),
        nodes.text,
        _section("Open gaps and conflicts", _concerns(state), room // 12, "more"),
        _section("Questions for you", _questions(state), room // 12, "more"),
        _section("Waiting for the person", (item.title for item in inbox(state)), 400, "more"),
        new_failures(state, room // 6),
        results.text,
        supervisor_status(state),
        f"# Now\n{_spend(state)}\nNext: {supervisor_step(state)}.",
    ]
    shown = {node.id: len(node.attempts) for node in (*nodes.shown, *results.shown)}
    return "\n\n".join(filter(None, parts)), shown


def briefing_head(state: RunState, window: int) -> str:
    """The start of the briefing, which stays the same from round to round until the person writes."""
    room = _room(window)
    messages = (clip(text, 2000) for text in reversed(state.user_messages))
    parts = [
        f"# Goal\n{clip(state.request, room // 2)}",
        follow_up_brief(state, room // 4),
        _resources(state, room // 5) if state.supervisor_planned else _JUDGE_ONLY,
        supervisor_brief(state),
        _section("From the person", messages, room // 8, "older"),
    ]
    return "\n\n".join(filter(None, parts))


def _room(window: int) -> int:
    """Chinese takes about a token a character, and the round needs the rest of the window to work in."""
    return min(_MOST_CHARACTERS, int(window * 0.4))


def run_outline(state: RunState) -> str:
    """The supervisor's view in short, for a role whose context is `fork`."""
    parts = [
        f"# The run that you are part of\nIts goal: {clip(state.request, 2000)}",
        _section(
            "From the person", (clip(text, 600) for text in reversed(state.user_messages)), 1200, "older"
        ),
        _section("The supervisor's notes", _notes(state), 1200, "older"),
        _section("Decisions", _decisions(state), 800, "older"),
        _nodes(state, 2500, "more").text,
    ]
    return "\n\n".join(filter(None, parts))


_JUDGE_ONLY = "The person wrote this graph. You only judge the results that are left to you."


def _section(title: str, lines: Iterable[str], room: int, rest: str) -> str:
    kept, left_out = _fitting(lines, room)
    return _bullets(f"# {title}", kept, left_out, rest)


def _history(title: str, latest_first: Iterable[str], room: int) -> str:
    """The latest entries, oldest first: a new one then leaves the text before it as it was."""
    kept, left_out = _fitting(latest_first, room)
    return _bullets(f"# {title}", kept[::-1], left_out, "older")


def _fitting(lines: Iterable[str], room: int) -> tuple[list[str], int]:
    """The first lines that fit, at least one, and the number of the others."""
    kept: list[str] = []
    left_out = 0
    for line in lines:
        if left_out or (kept and len(line) > room):
            left_out += 1
        else:
            kept.append(line)
            room -= len(line) + 3
    return kept, left_out


def _bullets(heading: str, entries: list[str], left_out: int, rest: str) -> str:
    if not entries:
        return ""
    # Further lines of an entry are indented, so that they cannot be taken for headings.
    lines = [heading, *("- " + "\n  ".join(without_tags(entry).splitlines()) for entry in entries)]
    if left_out:
        lines.append(f"({left_out} {rest})")
    return "\n".join(lines)


def _resources(state: RunState, room: int) -> str:
    snapshot, settings = state.start.snapshot, state.settings
    with_research = _may_be_research(state)
    lines = [_roles_section(state, with_research, room)]
    if not with_research and settings.web and _can_start(snapshot, "researcher"):
        lines.append("One more role, `researcher`, is for facts that must come from the web.")
    models = [key for key in snapshot.models if key not in snapshot.unoffered]
    if len(models) > 1:
        lines.append(f"Models that a node may name: {listed(models, 12)}.")
    if snapshot.skills:
        lines.append(f"Skills: {listed(snapshot.skills, 20)}.")
    lines.append(f"Command nodes are {'allowed' if 'shell' in settings.allow else 'not allowed'}.")
    if not {"write", "shell"} & set(settings.allow):
        lines.append("No node can change a file in this run.")
    graphs = _section("Saved graphs, for `use` and `with`", _saved_graphs(state), room // 2, "more")
    return "\n\n".join(filter(None, ["\n".join(lines), graphs]))


def _saved_graphs(state: RunState) -> Iterator[str]:
    for name, graph in state.start.snapshot.graphs.items():
        inputs = (
            key if default is None else f"{key}={one_line(as_text(default), 60)!r}"
            for key, default in graph.inputs.items()
        )
        yield f"{name}({', '.join(inputs)}): {one_line(graph.description, 300)}"


def _may_be_research(state: RunState) -> bool:
    """A run that may change files and has no sources is taken for code work, until it adds research."""
    settings = state.settings
    if mode_rules(state).requires_report or settings.sources:
        return True
    if any(node.spec.kind == "research" for node in state.nodes.values()):
        return True
    return settings.web and not {"write", "shell"} & set(settings.allow)


def _is_research_role(name: str) -> bool:
    return with_kinds([NodeSpec(id=name, role=name)], "swarm")[0].kind != "work"


def _can_start(snapshot: Snapshot, role: str) -> bool:
    try:
        if agent_for(snapshot, NodeSpec(id=role, role=role)):
            return True
        return route(snapshot, role)[0].model.key not in snapshot.unoffered
    except InputError:
        return False


def _roles(state: RunState, with_research: bool) -> Iterator[FrozenRole]:
    snapshot = state.start.snapshot
    for name, role in sorted(snapshot.roles.items()):
        if name == SUPERVISOR or name != role.name or not _can_start(snapshot, name):
            continue
        if with_research or not _is_research_role(name):
            yield role


def _roles_section(state: RunState, with_research: bool, room: int) -> str:
    described, named = described_and_named(list(_roles(state, with_research)), state.request)
    rows, _ = _fitting((_role_row(state, role) for role in described), room)
    others = without_tags(names_line([*described[len(rows) :], *named], room // 4))
    return "\n".join(filter(None, [_bullets("# Roles", rows, 0, ""), others]))


def _role_row(state: RunState, role: FrozenRole) -> str:
    tools = tools_of(NodeSpec(id=SUPERVISOR), role, state.settings, by_person=False)
    return f"{role.name} [{clip(', '.join(tools), 300) or 'no tools'}]: {one_line(role.description, 200)}"


def _notes(state: RunState) -> Iterator[str]:
    rounds = (each for each in reversed(state.supervisor.attempts[-50:]) if each.result)
    if state.follow_ups:  # an earlier note is about a plan that has ended
        rounds = (each for each in rounds if each.started_at >= state.follow_ups[-1].at)
    notes = dict.fromkeys(each.result.summary.strip() for each in rounds if each.result)
    return (clip(note, 1500) for note in notes if note)


def _decisions(state: RunState) -> Iterator[str]:
    return (f"{each.target} {each.kind}: {one_line(each.reason, 200)}" for each in reversed(state.decisions))


def _nodes(state: RunState, room: int, rest: str) -> Section:
    nodes = list(_listed_nodes(state))
    rows, left_out = _fitting((_row(state, node) for node in nodes), room)
    text = _bullets(f"# Nodes\n{_tally(state)}", rows, left_out, rest)
    return Section(text, [node for node in nodes[: len(rows)] if _row_is_enough(node)])


def _row_is_enough(node: Node) -> bool:
    """A row is enough to retry or reject a settled node, but never to have a result accepted unseen."""
    if node.status == "rejected" and node.result:
        return failed_a_stage(node) or (node.moved_by == "supervisor" and not node.result.change)
    return node.status in ("accepted", "rejected", "failed", "cancelled")


def _tally(state: RunState) -> str:
    counts = []
    for status, ids in state.by_status.items():
        count = sum(not (state.nodes[each].review_of or state.nodes[each].candidate_of) for each in ids)
        if count:
            counts.append(f"{count} {'unjudged' if status == 'completed' else status}")
    return ", ".join(counts)


def _listed_nodes(state: RunState) -> Iterator[Node]:
    """Unfinished nodes first, then the accepted ones, latest first."""
    troubled = state.having("failed", "rejected", "cancelled", "waiting")
    unfinished = state.having("completed", "running", "ready", "pending")
    done = reversed(list(state.having("skipped", "accepted")))
    for node in (*troubled, *unfinished, *done):
        if node.status == "completed" and node.judge == "supervisor":
            continue  # it is among the results to judge
        if (node.review_of or node.candidate_of) and node.status != "waiting":
            continue  # its outcome is in the row of the node that it works for
        if node.in_past_round:
            continue
        is_routine = node.status in ("pending", "ready", "running", "completed", "accepted")
        if node.parent and is_routine and not (node.result and is_fail(node.result.verdict)):
            continue
        yield node


def _row(state: RunState, node: Node) -> str:
    executor = node.spec.executor_name
    if node.children is not None:
        held = "item" if node.spec.for_each is not None else "round" if node.spec.repeat else "node"
        executor += f", {words.plural(len(node.children), held)}"
    status: str = node.status
    if node.status == "completed":
        status = f"finished, waits for {_WAITS_FOR[node.judge]}"
    elif node.moved_by == "person":
        status += " by the person"
    if contest.is_open(node):
        status = "waits for a pick" if contest.picker_of(node) else "its candidates are working"
    elif node.status == "pending" and node.spec.dependencies:
        status += f", needs {listed(node.spec.dependencies, 6)}"
    if node.status in ("accepted", "completed"):
        status = ", ".join([status, *_outcomes(node)])
    if node.turn < state.turn:
        executor += f", turn {node.turn}"
    lines = [one_line(f"{node.id} ({executor}) {status}: {_gist(state, node)}", _MOST_PER_ROW)]
    if node.status == "accepted" and _is_news(state, node):
        lines += [f"Its reviewer found, not fixed: {remark}" for remark in review_remarks(state, node)[:3]]
    return "\n".join(lines)


def _outcomes(node: Node) -> Iterator[str]:
    attempt, result = node.last, node.result
    if attempt is None or result is None:
        return
    if is_fail(result.verdict):
        yield "verdict FAIL"
    if attempt.check:
        yield "check passed" if attempt.check.passed else "check FAILED"
    if attempt.review:
        yield f"review {REVIEW_OUTCOMES[attempt.review.outcome]}"
    if result.partial:
        yield "PARTIAL"
    if result.change:
        stage = node.change.to if node.change else "not applied"
        yield f"change to {listed(result.change.files, 4)} {stage.replace('clashed', 'NOT APPLIED')}"
    elif node.spec.check_command or node.spec.review_role:
        yield "no diff"


def _gist(state: RunState, node: Node) -> str:
    # The supervisor may not have seen its task. A sub-graph has none.
    if node.fault and node.turn < state.turn and node.spec.executor != "graph":
        return f"{one_line(node.fault, 240)} (its task: {one_line(task_of(state, node), 200)})"
    if node.fault:
        return one_line(node.fault, 240)
    if node.status == "accepted" and node.spec.executor == "graph" and node.spec.for_each is None:
        given = (each for each in results_of(state, node) if each.result)
        return one_line("; ".join(f"{each.id}: {_gist(state, each)}" for each in given), 600)
    if node.status != "accepted" or node.result is None or not node.result.summary:
        return one_line(task_of(state, node), 120)
    return one_line(node.result.summary, 600 if _is_news(state, node) else 120)


def _is_news(state: RunState, node: Node) -> bool:
    """Whether it was accepted without the supervisor, since its last round."""
    return node.moved_by != "supervisor" and node.seq > state.last_seen_seq and not node.parent


def _concerns(state: RunState) -> Iterator[str]:
    for concern in sorted(open_concerns(state), key=lambda each: each.kind):
        if concern.kind == "gap" and state.nodes[concern.node].review_of:
            continue  # it is shown with the review
        verifier = f" ({concern.verifier} is verifying it)" if concern.verifier else ""
        yield f"{concern.id}{verifier}: {one_line(concern.text, 300)}"


def _questions(state: RunState) -> Iterator[str]:
    for node in state.having("waiting"):
        if node.question and node.question.of == "supervisor":
            asked = node.question.question
            options = f" Options: {' | '.join(asked.options)}" if asked.options else ""
            yield f"{node.id} asks: {one_line(asked.text + options, 800)}"


def _spend(state: RunState) -> str:
    budget, usage = state.settings.budget, state.usage
    soft = "a soft " if has_soft_caps(state) else ""
    token_cap = f" of {soft}{words.count(budget.tokens)}" if budget.tokens else ""
    tokens = f"{words.tokens(usage)}{token_cap} tokens"
    cost = f", {words.cost(usage)} of {soft}{words.money(budget.cost)}" if budget.cost else ""
    minutes = f", {state.busy_seconds / 60:.0f} of {budget.minutes:g} minutes" if budget.minutes else ""
    return f"Used: {tokens}{cost}{minutes}, {len(state.nodes)} of {state.settings.max_nodes} nodes."
