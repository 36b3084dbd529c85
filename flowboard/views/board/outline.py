"""A run's nodes as rows: under their tasks, each after its dependencies."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from itertools import groupby
from typing import Literal, NamedTuple

from flowboard.domain.best_of import contest
from flowboard.domain.graph.spec import SUPERVISOR
from flowboard.domain.state import Node, RunState
from flowboard.domain.subgraphs.nesting import ancestors, is_batch, is_subgraph, top_level
from flowboard.views.board.gutter import Gutter
from flowboard.views.turns.summary import heading_of, heading_version

OPEN_ITEMS = 12  # a `for_each` node with more items than this starts folded
OPEN_GRAPHS = 3  # and with more than this, its items do if they are sub-graphs


class OutlineRow(NamedTuple):
    kind: Literal["task", "node", "item"]
    key: str  # a node's id, or one made for a task
    members: tuple[str, ...] = ()  # what folds under it
    folded: bool = False
    task: str | None = None  # the name of the task that it heads
    under: str | None = None  # the key of the row that it folds into
    depth: int = 0  # the number of nodes around it


def in_order(needs: Mapping[str, Collection[str]]) -> list[str]:
    """The keys in their own order, except that each is preceded by what it needs. Cycles are cut."""
    order: list[str] = []
    seen: set[str] = set()
    stack: list[tuple[str | None, Iterator[str]]] = [(None, iter(needs))]
    while stack:
        for key in stack[-1][1]:
            if key not in seen:
                seen.add(key)
                stack.append((key, iter(needs[key])))
                break
        else:
            done, _ = stack.pop()
            if done is not None:
                order.append(done)
    return order


def _has_supervisor(state: RunState) -> bool:
    return state.supervised and not state.start.legacy  # a legacy log has none of its rounds


def _nodes_of(row: OutlineRow) -> tuple[str, ...]:
    if row.kind != "task":
        return (row.key,)
    return row.members if row.folded else ()


class Outline:
    """The shape of a graph. It holds no status, so it lasts until nodes are added."""

    def __init__(self, state: RunState) -> None:
        nodes = state.nodes
        self.size = len(nodes)
        self._supervised = _has_supervisor(state)
        self._headings = heading_version(state)
        self._state, self._nodes = state, nodes
        self._groups: dict[str, str | None] = {}
        self._items: dict[str, list[str]] = {}
        self._reviewers: dict[str, str] = {}  # by the node that each reviews
        for node_id, node in nodes.items():
            if node.review_of:
                self._reviewers[node.review_of[0]] = node_id
            elif node.candidate_of:
                continue  # its node lists it
            elif node.parent:
                self._items.setdefault(node.parent, []).append(node_id)
            else:
                self._groups[node_id] = heading_of(state, node)
        self._needs = {
            node_id: [top_level(state, nodes[each]).id for each in nodes[node_id].spec.dependencies]
            for node_id in self._groups
        }
        self._order = self._by_task()

    def fits(self, state: RunState) -> bool:
        if self._headings != heading_version(state):
            return False
        return self.size == len(state.nodes) and self._supervised == _has_supervisor(state)

    def rows(self, folds: Mapping[str, bool], keep: Callable[[str], bool] | None = None) -> list[OutlineRow]:
        """`folds` holds the person's choices by row key. With `keep`, only its nodes show, unfolded."""
        rows = [OutlineRow("node", SUPERVISOR)] if self._supervised and (not keep or keep(SUPERVISOR)) else []
        for task, run in groupby(self._order, self._groups.__getitem__):
            members = tuple(run)
            key = None if task is None else f"task {members[0]}"  # English: a key
            inside = [row for node_id in members for row in self._node_rows(node_id, key, folds, keep)]
            folded = key is not None and not keep and folds.get(key, False)
            if key and inside:
                rows.append(OutlineRow("task", key, members, folded, task))
            if not folded:
                rows += inside
        return rows

    def gutter(self, rows: list[OutlineRow]) -> Gutter:
        """A folded task has the edges of its nodes."""
        row_nodes = [_nodes_of(row) for row in rows]
        at = {node_id: position for position, ids in enumerate(row_nodes) for node_id in ids}
        needs: list[Collection[int] | None] = []
        for position, ids in enumerate(row_nodes):
            if not ids or ids[0] not in self._needs:
                needs.append(None)
            else:
                sources = (at.get(need, position) for node_id in ids for need in self._needs[node_id])
                needs.append({source for source in sources if source < position})
        return Gutter(needs)

    def enclosing_rows(self, node: Node) -> list[str]:
        """The keys of the rows that must be unfolded for this node to show."""
        if node.review_of:
            node = self._nodes[node.review_of[0]]
        node = self._nodes[node.candidate_of or node.id]
        around = [each.id for each in ancestors(self._state, node)]
        top = around[-1] if around else node.id
        tasks = (row.key for row in self.rows({}) if row.kind == "task" and top in row.members)
        return [*tasks, *reversed(around)]

    def _inside(self, node_id: str) -> tuple[str, ...]:
        """The members of a sub-graph come after their needs."""
        held = self._items.get(node_id, [])
        if not is_subgraph(self._nodes[node_id]):
            return tuple(held)
        own = set(held)
        needs = {each: [need for need in self._nodes[each].spec.dependencies if need in own] for each in held}
        return tuple(in_order(needs))

    def _starts_folded(self, node: Node) -> bool:
        if is_batch(node):
            return len(self._items[node.id]) > OPEN_ITEMS
        if node.item and node.parent:
            return len(self._items[node.parent]) > OPEN_GRAPHS
        return node.status == "superseded"  # such as a round that is over

    def _node_rows(
        self,
        node_id: str,
        under: str | None,
        folds: Mapping[str, bool],
        keep: Callable[[str], bool] | None,
        depth: int = 0,
    ) -> Iterable[OutlineRow]:
        kind: Literal["node", "item"] = "item" if depth else "node"
        held = self._inside(node_id) if node_id in self._items else ()
        folded = bool(held) and not keep and folds.get(node_id, self._starts_folded(self._nodes[node_id]))
        shown = (
            []
            if folded
            else [row for each in held for row in self._node_rows(each, node_id, folds, keep, depth + 1)]
        )
        if shown or not keep or keep(node_id):
            yield OutlineRow(kind, node_id, held, folded, under=under, depth=depth)
            yield from shown
        for candidate in contest.candidate_ids(self._nodes[node_id]):
            if not keep or keep(candidate):
                yield OutlineRow(kind, candidate, under=under, depth=depth)
        reviewer = self._reviewers.get(node_id)
        if reviewer and (not keep or keep(reviewer)):
            yield OutlineRow(kind, reviewer, under=under, depth=depth)

    def _by_task(self) -> list[str]:  # English: keys
        """Keep each task together, unless its nodes and another task's wait for each other in turn."""
        unit = {node_id: f"task {group}" if group else node_id for node_id, group in self._groups.items()}
        unit_needs: dict[str, list[str]] = {}
        for node_id, needs in self._needs.items():
            unit_needs.setdefault(unit[node_id], []).extend([unit[need] for need in needs])
        ranks = {name: rank for rank, name in enumerate(in_order(unit_needs))}
        places: dict[str, tuple[int, int]] = {}
        for node_id in in_order(self._needs):
            rank = ranks[unit[node_id]]
            before = [places[need] for need in self._needs[node_id] if need in places]
            places[node_id] = (max((lap + (other > rank) for lap, other in before), default=0), rank)
        return sorted(places, key=places.__getitem__)
