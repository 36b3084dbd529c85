"""A run as a spreadsheet: a row for each input of a batch or, without one, for each node."""

import csv
import io
import json
import re
from collections.abc import Iterator
from decimal import Decimal

from flowboard.domain.best_of import contest
from flowboard.domain.graph.spec import Item
from flowboard.domain.state import Node, RunState
from flowboard.domain.subgraphs.nesting import delivered, enclosing_item, is_batch
from flowboard.domain.usage import NO_USAGE, Usage
from flowboard.domain.value import Json
from flowboard.views.results.draft_notes import marked_text
from flowboard.views.results.outcomes import check_outcome, display_status, listed_nodes, review_outcome

CUT = "… [cut: the JSON export has all of it]"
_MAX_CELL = 32_000  # Excel holds 32,767 characters
_FORMULA = re.compile(r"\s*[=+\-@＝＋－＠]|[\t\r]")
# Where the list separator is a semicolon, Excel begins a new cell after each one.
_INNER_FORMULA = re.compile(r';(?="?[=+\-@])')
_NUMBER = re.compile(r"[-+]?[0-9]+(?:[.,][0-9]+)*(?:[eE][-+]?[0-9]+)?%?")
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")
_INPUT, _STATUS, _OUTPUT, _MEASURED = range(4)
# A column's sort key: its batch, its part of the row, and the batch's prefix with its own name.
_Column = tuple[int, int, str, str]
_Row = dict[_Column, Json]


def table_of(state: RunState) -> tuple[list[str], list[list[Json]]]:
    """The headings and the rows. A cost is a Decimal."""
    batches = [node for node in state.nodes.values() if _gives_rows(state, node)]
    rows = _batch_rows(state, batches) or [_node_row(state, node) for node in listed_nodes(state)]
    columns = sorted(dict.fromkeys(column for row in rows for column in row), key=lambda column: column[:2])
    return _headings(columns), [[row.get(column) for column in columns] for row in rows]


def as_csv(state: RunState) -> str:
    headings, rows = table_of(state)
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerows(map(_cell, row) for row in (headings, *rows))
    return "\ufeff" + text.getvalue()  # without a BOM, Excel garbles all but ASCII


def _gives_rows(state: RunState, node: Node) -> bool:
    """A batch inside an item of another is a part of that item's row."""
    return is_batch(node) and not node.in_past_round and enclosing_item(state, node) is None


def _batch_rows(state: RunState, batches: list[Node]) -> list[_Row]:
    """Batches over the same items share rows, each with columns of its own."""
    rows: dict[tuple[str, str], _Row] = {}
    for number, batch in enumerate(batches):
        prefix = f"{batch.id}." if len(batches) > 1 else ""
        for item, node in _items(state, batch):
            fields = item.value if isinstance(item.value, dict) else {"item": item.value}
            row = rows.setdefault((item.id, json.dumps(item.value)), _input_cells(fields))
            row.update(_outcome(state, node, number, prefix))
    return list(rows.values())


def _items(state: RunState, batch: Node) -> Iterator[tuple[Item, Node]]:
    if batch.children is None:  # it never started, but each of its items still gets a row
        listed = batch.spec.for_each if isinstance(batch.spec.for_each, tuple) else ()
        return ((item, batch) for item in listed)
    return ((node.item, node) for node in map(state.node, batch.children) if node.item)


def _input_cells(fields: dict[str, Json]) -> _Row:
    return {(0, _INPUT, "", name): value for name, value in fields.items()}


def _node_row(state: RunState, node: Node) -> _Row:
    cells = _input_cells({"task": node.spec.group, "role": node.spec.executor_name})
    return cells | _outcome(state, node, 0, "")


def _outcome(state: RunState, node: Node, batch: int, prefix: str) -> _Row:
    is_graph = node.item is not None and node.spec.executor == "graph"
    workers = contest.spenders_of(state, node) if node.item else [node]
    usage = sum((each.usage for each in workers), NO_USAGE)
    held = sum((each.held for each in workers), NO_USAGE)
    output = _graph_fields(state, node) if is_graph else _output_fields(state, node)
    measured: dict[str, Json] = {
        "error": node.reason if node.status == "skipped" else node.fault,
        "cost": _cost(usage),
        "tokens": None if "tokens" in (usage.unreported or ()) else usage.tokens,
        "attempts": sum(len(each.attempts) for each in workers),
        "node": node.id,
    }
    if held.tokens:
        measured |= {"possibly_billed_cost": _cost(held), "possibly_billed_tokens": held.tokens}
    parts = ((_STATUS, {"status": node.status}), (_OUTPUT, output), (_MEASURED, measured))
    return {(batch, part, prefix, name): value for part, fields in parts for name, value in fields.items()}


def _cost(usage: Usage) -> Decimal | None:
    return None if usage.unpriced else Decimal(f"{usage.cost:.6f}".rstrip("0").rstrip("."))


def _graph_fields(state: RunState, item: Node) -> dict[str, Json]:
    """What it delivers, and what speaks against that anywhere inside it."""
    if item.status != "accepted":
        return {}
    given = delivered(state, item)
    if len(given) == 1 and given[0].children is None:
        fields = _output_fields(state, given[0])
    else:
        output = state.output(item.id)
        fields = dict(output) if isinstance(output, dict) else {"output": output}
    if (shown := display_status(state, item)) != "accepted":
        fields["caution"] = shown
    return fields


def _output_fields(state: RunState, node: Node) -> dict[str, Json]:
    result = node.result
    if result is None:
        return {}
    if isinstance(result.output, dict):
        fields = dict(result.output)
    else:
        fields = {"output": marked_text(state, node, result).rstrip("\n")}
    extras = {
        "verdict": result.verdict,
        "findings": "\n".join(finding.claim for finding in result.findings),
        "partial": result.partial,
        "check": check_outcome(node.last),
        "review": review_outcome(node.last),
        "undone": node.undone,
        "commit": node.change.commit if node.change else None,
    }
    return fields | {name: value for name, value in extras.items() if value and name not in fields}


def _headings(columns: list[_Column]) -> list[str]:
    """An input's columns keep their names. Another column with the same name gets a prefix."""
    names: dict[_Column, str] = {}
    taken: set[str] = set()
    for column in sorted(columns, key=lambda column: (column[1] != _INPUT, column[1] == _OUTPUT)):
        _, part, prefix, name = column
        while (prefix + name).casefold() in taken:
            name = {_INPUT: "item.", _OUTPUT: "output."}.get(part, "run.") + name
        names[column] = prefix + name
        taken.add(names[column].casefold())
    return [names[column] for column in columns]


def cell_text(value: Json) -> str:
    if value is None:
        return ""
    text = str(value) if isinstance(value, str | Decimal) else json.dumps(value, ensure_ascii=False)
    return _CONTROL.sub("\ufffd", text.replace("\r\n", "\n").replace("\r", "\n"))


def _cell(value: Json) -> str:
    text = cell_text(value)
    if len(text) > _MAX_CELL:
        text = text[:_MAX_CELL] + CUT
    text = _INNER_FORMULA.sub(";'", text)
    return f"'{text}" if _FORMULA.match(text) and not _NUMBER.fullmatch(text) else text
