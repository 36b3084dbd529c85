"""Picks the next ready node to start: the one with the longest chain of dependants."""

import heapq
from collections.abc import Callable
from graphlib import TopologicalSorter
from itertools import count

from flowboard.domain.state import Node, RunState

_Entry = tuple[int, int, str]  # negated path length, order of arrival, node id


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
            entry = (-self._path_length(node), next(self._arrivals), node.id)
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

    def _path_length(self, node: Node) -> int:
        """Counted in nodes, because durations are not known in advance. An item uses its parent's."""
        if self._remaining is None:
            self._remaining = self._path_lengths()
            for queue in self._queues.values():
                queue[:] = [
                    (-self._path_length(self._state.nodes[name]), order, name) for _, order, name in queue
                ]
                heapq.heapify(queue)
        return self._remaining[node.parent or node.id]

    def _path_lengths(self) -> dict[str, int]:
        nodes = self._state.nodes
        dependants_of = {
            node.id: [
                nodes[each].parent or each
                for member in (node.id, *(node.children or ()))
                for each in self._state.dependants.get(member, ())
                if each != node.id
            ]
            for node in nodes.values()
            if not node.parent
        }
        remaining: dict[str, int] = {}
        for node_id in TopologicalSorter(dependants_of).static_order():
            remaining[node_id] = 1 + max((remaining[each] for each in dependants_of[node_id]), default=0)
        return remaining
