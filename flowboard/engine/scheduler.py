"""Picks the next ready node to start: the one with the longest chain of dependants."""

import heapq
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from graphlib import TopologicalSorter
from itertools import count

from flowboard.domain.graph.spec import NodeSpec
from flowboard.domain.state import Node, RunState
from flowboard.domain.subgraphs.nesting import ancestors, is_subgraph, local_name, top_level

_Rank = tuple[int, ...]  # the lowest goes first
_Entry = tuple[_Rank, int, str]  # with the order of arrival and the node id


class Scheduler:
    def __init__(
        self,
        state: RunState,
        is_exclusive: Callable[[Node], bool],
        is_held: Callable[[Node], bool] = lambda node: False,
    ) -> None:
        """An exclusive node writes in the project itself. A held one may not start although it is ready."""
        self._state, self._is_exclusive, self._is_held = state, is_exclusive, is_held
        self._queues: dict[bool, list[_Entry]] = {False: [], True: []}
        self._delayed: list[tuple[float, str]] = []
        self._held: dict[str, None] = {}
        self._queued: set[str] = set()
        self._arrivals = count()
        self._remaining: dict[str, int] | None = None
        self._paths_inside: dict[int, tuple[object, dict[str, int]]] = {}

    @property
    def next_time(self) -> float | None:
        """When the first back-off ends."""
        while self._delayed and not self._waits_until(*self._delayed[0]):
            heapq.heappop(self._delayed)
        return self._delayed[0][0] if self._delayed else None

    def graph_changed(self) -> None:
        self._remaining = None

    def offer(self, node: Node, now: float) -> None:
        if node.not_before > now:
            heapq.heappush(self._delayed, (node.not_before, node.id))
        elif node.id not in self._queued:
            self._queued.add(node.id)
            entry = (self._rank(node), next(self._arrivals), node.id)
            heapq.heappush(self._queues[self._is_exclusive(node)], entry)

    def take(self, now: float, *, exclusive_running: bool) -> Node | None:
        self._release(now)
        queues = [self._queues[False]] if exclusive_running else list(self._queues.values())
        while any(queues):
            best_queue = min(filter(None, queues), key=lambda queue: queue[0])
            _, _, node_id = heapq.heappop(best_queue)
            node = self._state.nodes[node_id]
            self._queued.discard(node.id)
            if node.status != "ready" or node.not_before > now:
                continue
            if not self._is_held(node):
                return node
            self._held[node.id] = None
        return None

    def _release(self, now: float) -> None:
        due = [node_id for node_id in self._held if not self._is_held(self._state.nodes[node_id])]
        while self._delayed and self._delayed[0][0] <= now:
            due.append(heapq.heappop(self._delayed)[1])
        for node_id in due:
            self._held.pop(node_id, None)
            self.offer(self._state.nodes[node_id], now)

    def _waits_until(self, time: float, node_id: str) -> bool:
        node = self._state.nodes[node_id]
        return node.status == "ready" and node.not_before == time

    def _rank(self, node: Node) -> _Rank:
        """Paths are counted in nodes, because durations are not known in advance.

        The members of an item go before those of later items, so that a batch finishes row by row.
        """
        if self._remaining is None:
            self._remaining = self._path_lengths()
            for queue in self._queues.values():
                queue[:] = [(self._rank(self._state.nodes[name]), order, name) for _, order, name in queue]
                heapq.heapify(queue)
        state = self._state
        worked_on = (
            state.nodes[node.review_of[0]] if node.review_of else state.nodes[node.candidate_of or node.id]
        )
        outermost, *inside = reversed([worked_on, *ancestors(state, worked_on)])
        rank = [-self._remaining.get(outermost.id, 1)]
        for each in inside:
            if each.item and each.spec.executor == "graph":
                rank.append(each.position)
            elif each.parent and is_subgraph(state.nodes[each.parent]):
                rank.append(-self._member_paths(state.nodes[each.parent].spec)[local_name(each)])
        return tuple(rank)

    def _member_paths(self, spec: NodeSpec) -> dict[str, int]:
        members = spec.members
        if id(members) not in self._paths_inside:  # all the items and rounds of a node share that tuple
            needs = {member.id: member.dependencies for member in members}
            self._paths_inside[id(members)] = (members, _longest_paths(needs))
        return self._paths_inside[id(members)][1]

    def _path_lengths(self) -> dict[str, int]:
        state = self._state
        needs = {
            node.id: [top_level(state, state.nodes[each]).id for each in node.spec.dependencies]
            for node in state.nodes.values()
            if not (node.parent or node.review_of)
        }
        return _longest_paths(needs)


def _longest_paths(needs: Mapping[str, Sequence[str]]) -> dict[str, int]:
    """For each node, the length of the longest chain of nodes that begins with it."""
    lengths: dict[str, int] = defaultdict(lambda: 1)
    for name in reversed(list(TopologicalSorter(needs).static_order())):
        for need in needs.get(name, ()):
            lengths[need] = max(lengths[need], lengths[name] + 1)
    return lengths
