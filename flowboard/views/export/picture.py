"""A run's graph as a picture: a column for each level of dependencies."""

from collections import defaultdict
from graphlib import TopologicalSorter
from html import escape

from rich.cells import cell_len, set_cell_size

from flowboard.domain.graph.templates import label_of
from flowboard.domain.state import Node, RunState
from flowboard.views.export.mermaid import boxes_of, caption_of, style_of
from flowboard.views.results.outcomes import display_status
from flowboard.views.words import GLYPHS, one_line, printable

MAX_BOXES = 60
_WIDTH, _HEIGHT, _ACROSS, _DOWN = 190, 46, 236, 62
_Place = tuple[int, int]


def as_svg(state: RunState, anchors: dict[str, str]) -> str:
    """Empty for a graph that is too large to read as a picture."""
    needs = boxes_of(state)
    nodes = [state.nodes[node_id] for node_id in needs]
    if not 1 < len(nodes) <= MAX_BOXES:
        return ""
    places, routes = _layout(needs)
    width = max(x for x, _ in places.values()) + _WIDTH + 4
    height = max(y for route in [*routes, list(places.values())] for _, y in route) + _HEIGHT + 4
    boxes = (_box(state, node, places[node.id], anchors[node.id]) for node in nodes)
    size = f'viewBox="-2 -2 {width} {height}" style="max-width:{width}px;min-width:{width * 0.7:.0f}px"'
    return f'<svg {size} aria-label="The graph">{"".join(map(_edge, routes))}{"".join(boxes)}</svg>'


def _layout(needs: dict[str, list[str]]) -> tuple[dict[str, _Place], list[list[_Place]]]:
    """Each box's position and each edge's route. An edge gets a free row in the columns that it crosses."""
    column: dict[str, int] = {}
    for node_id in TopologicalSorter(needs).static_order():
        column[node_id] = max((column[need] + 1 for need in needs[node_id]), default=0)
    rows: dict[int, dict[str, int]] = defaultdict(dict)

    def place(number: int, owner: str) -> _Place:
        return number * _ACROSS, rows[number].setdefault(owner, len(rows[number])) * _DOWN

    places = {node_id: place(column[node_id], node_id) for node_id in needs}
    routes = [
        [*(place(number, need) for number in range(column[need], column[node_id])), places[node_id]]
        for node_id in needs
        for need in needs[node_id]
    ]
    return places, routes


def _edge(route: list[_Place]) -> str:
    (x, y), *rest = ((x, y + _HEIGHT // 2) for x, y in route)
    path = f"M{x + _WIDTH},{y}"
    for next_x, next_y in rest:
        middle = next_x - (_ACROSS - _WIDTH) // 2
        path += f" H{x + _WIDTH} C{middle},{y} {middle},{next_y} {next_x},{next_y}"
        x, y = next_x, next_y
    return f'<path d="{path} m-6,-4 l6,4 l-6,4"/>'


def _fitted(text: str, cells: int) -> str:
    text = printable(one_line(text))
    return escape(text if cell_len(text) <= cells else set_cell_size(text, cells - 1) + "…")


def _box(state: RunState, node: Node, place: _Place, anchor: str) -> str:
    label, status = label_of(state, node), display_status(state, node)
    return (
        f'<a href="#{anchor}"><g class="{style_of(status)}" transform="translate{place}">'
        f'<title>{_fitted(label, 160)}</title><rect width="{_WIDTH}" height="{_HEIGHT}" rx="7"/>'
        f'<text x="10" y="19">{GLYPHS[status]} {_fitted(label, 22)}</text>'
        f'<text x="10" y="36" class="note">{_fitted(caption_of(state, node), 30)}</text></g></a>'
    )
