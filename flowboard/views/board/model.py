"""A run at one moment, with what several panes derive from it. Live board and replay both draw from this."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from flowboard.domain.best_of import contest
from flowboard.domain.graph.spec import SUPERVISOR
from flowboard.domain.messages.wording import Reader
from flowboard.domain.state import FAULTY, Attempt, Node, RunState
from flowboard.domain.subgraphs.nesting import ancestors
from flowboard.i18n import translated
from flowboard.research.mode import has_research
from flowboard.store.folder import RunFolder
from flowboard.views.board.streams import Streams
from flowboard.views.completion import done_count
from flowboard.views.guidance import next_step
from flowboard.views.inbox import InboxItem, inbox
from flowboard.views.names import with_names
from flowboard.views.results.outcomes import display_status, node_count, run_warnings, verdict_of
from flowboard.views.spans import Span
from flowboard.views.styles import FLAG, STYLES
from flowboard.views.words import GLYPHS, RUN_GLYPHS

_ENOUGH_TO_PROJECT = 3  # finished items


class Progress(NamedTuple):
    done: int
    total: int
    seconds_left: float | None  # only a batch, whose items are alike, can be projected


@dataclass
class BoardModel:
    """Valid for one `state.seq`: make another when the state changes. Only `now` may be changed."""

    state: RunState
    folder: RunFolder
    now: float
    alive: bool
    replay: bool = False
    streams: Streams = field(default_factory=Streams)

    def __post_init__(self) -> None:
        self._seq = self.state.seq

    def stands_for(self, state: RunState, alive: bool = True) -> bool:
        return state is self.state and state.seq == self._seq and alive == self.alive

    @property
    def moment(self) -> object:
        """Equal for as long as nothing has happened and the clock shows the same second."""
        return self.state.seq, self.alive, int(self.now)

    @property
    def reader(self) -> Reader:
        return "plain" if self.replay else "board"

    @cached_property
    def inbox(self) -> list[InboxItem]:
        return inbox(self.state, self.reader)

    @cached_property
    def inbox_nodes(self) -> set[str]:
        return {item.node or SUPERVISOR for item in self.inbox if item.node or item.kind == "plan"}

    @cached_property
    def inbox_holders(self) -> set[str]:
        """`inbox_nodes` and the nodes around them, so that a folded row shows what waits inside."""
        nodes = (self.state.nodes[each] for each in self.inbox_nodes if each in self.state.nodes)
        return self.inbox_nodes | {each.id for node in nodes for each in ancestors(self.state, node)}

    @cached_property
    def guidance(self) -> str:
        return next_step(self.state, self.alive, self.reader)

    @cached_property
    def warnings(self) -> list[str]:
        return [translated(with_names(self.state, warning).text) for warning in run_warnings(self.state)]

    @cached_property
    def qualified(self) -> dict[str, str]:
        """The accepted nodes that are shown as something else, with that status."""
        found = {}
        for node in self.state.having("accepted"):
            result = node.attempts[-1].result if node.attempts else None
            # Most nodes of a large batch are ruled out here, which is quicker.
            if node.change or result is None or result.verdict or not isinstance(node.spec.accept, str):
                found[node.id] = display_status(self.state, node)
        return {node_id: status for node_id, status in found.items() if status != "accepted"}

    @cached_property
    def has_changes(self) -> bool:
        """Whether any change has been applied, now or earlier, in this run or the one that it forks."""
        if self.state.start.forked_from:
            return any(node.result and node.result.change for node in self.state.nodes.values())
        return any(node.change for node in self.state.nodes.values())

    @cached_property
    def researched(self) -> bool:
        return has_research(self.state)

    @cached_property
    def causes(self) -> dict[str, list[str]]:
        """The failed nodes by cause, the most common first."""
        found: dict[str, list[str]] = {}
        for node in self.state.having("failed"):
            if node.failure and not node.in_past_round:
                found.setdefault(node.failure.cause, []).append(node.id)
        return dict(sorted(found.items(), key=lambda entry: -len(entry[1])))

    @cached_property
    def progress(self) -> Progress:
        state = self.state
        total = node_count(state)
        done = done_count(state)
        items = [
            node
            for node in state.nodes.values()
            if node.parent and not (node.spec.holds_nodes or node.contest)
        ]
        worked = [node.attempts[-1] for node in items if node.attempts]
        spent = [last.seconds(last.ended_at) for last in worked if last.ended_at and not last.carried]
        left = sum(node.status in ("pending", "ready", "running") for node in items)
        if not any(node.item for node in state.nodes.values()):
            return Progress(done, total, None)
        if state.status != "active" or not self.alive or not left or len(spent) < _ENOUGH_TO_PROJECT:
            return Progress(done, total, None)
        turns = left / min(left, state.settings.concurrency)
        return Progress(done, total, turns * sum(spent) / len(spent))

    @cached_property
    def _holding_work(self) -> set[str]:
        """The nodes inside which something is running."""
        state = self.state
        return {each.id for node in state.having("running") for each in ancestors(state, node)}

    def glyph(self, node: Node) -> Span:
        if node.id in self.inbox_nodes:
            return Span(FLAG, "warn")
        status = self.status(node)
        if status == "completed":  # the verdict is not the person's
            return Span(FLAG, "muted")
        return Span(GLYPHS.get(status) or RUN_GLYPHS[status], STYLES.get(status, "muted"))

    def status(self, node: Node) -> str:
        """The status to show. It differs from the stored one where that would mislead."""
        if node.status == "running" and not self.alive:
            return "interrupted"
        if node is self.state.supervisor and node.status == "completed":
            return "accepted" if self.state.status == "completed" else "pending"
        working = contest.at_work(self.state, node) if self.alive and contest.is_open(node) else []
        if any(each.status in ("running", "completed") for each in working):
            return "running"
        if node.children and node.status == "pending":
            return "running" if self.alive and node.id in self._holding_work else "pending"
        if node.status == "accepted" and node.children:
            return self.qualified.get(node.id, "accepted")
        return display_status(self.state, node)

    def seconds(self, node: Node) -> float:
        own = (attempt for attempt in node.attempts if not attempt.made_by)
        return sum(attempt.seconds(self.end(node, attempt)) for attempt in own)

    def end(self, node: Node, attempt: Attempt) -> float:
        """When it ended, or how far it has got. The clock stops while it waits for an answer."""
        if attempt.ended_at:
            return attempt.ended_at
        return self.now if attempt.status == "running" else node.since

    def has_problem(self, node: Node) -> bool:
        if node.in_past_round:
            return False
        conflict = node.change is not None and node.change.to == "clashed"
        if verdict_of(self.state, node) == "fail":
            return True
        return node.status in FAULTY or conflict or (node.failure is not None and node.status == "pending")
