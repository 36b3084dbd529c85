"""The export formats, and the JSON export."""

import json
from datetime import UTC, datetime

from flowboard.config.known_keys import known_keys
from flowboard.domain.errors import InputError, suggest
from flowboard.domain.graph.templates import label_of
from flowboard.domain.state import Attempt, Node, RunState
from flowboard.domain.value import Json
from flowboard.domain.words import spend_json
from flowboard.i18n import english
from flowboard.research.sources.library import SourceLibrary
from flowboard.store.folder import RunFolder
from flowboard.store.lock import engine_alive
from flowboard.views.export.document import Document
from flowboard.views.export.mermaid import as_mermaid
from flowboard.views.export.page import as_html
from flowboard.views.export.report import conversation_of, report_of
from flowboard.views.export.spreadsheet import as_csv
from flowboard.views.export.workbook import as_xlsx
from flowboard.views.results import outcomes
from flowboard.views.results.delivery import result_of
from flowboard.views.results.run_diff import run_diff
from flowboard.views.turns.summary import turns_of
from flowboard.views.words import safe_text, shown_status

FORMATS = {
    "json": (".json",),
    "csv": (".csv",),
    "mermaid": (".mmd", ".mermaid"),
    "html": (".html", ".htm"),
    "markdown": (".md", ".markdown"),
    "patch": (".patch", ".diff"),
    "graph": (".yaml", ".yml"),
}
OFFICE_FORMATS = {"docx": (".docx",), "xlsx": (".xlsx",)}  # these are bytes, not text


@english()
def export(state: RunState, folder: RunFolder, format: str) -> str:
    if format == "patch":  # exact. A byte that is not UTF-8 comes back with the handler `surrogateescape`.
        patch = b"".join(file.data for file in run_diff(state, folder, for_git=True))
        return patch.decode("utf-8", "surrogateescape")
    return safe_text(_text(state, folder, format))


@english()
def export_office(state: RunState, format: str) -> bytes:
    known_keys()  # looked up once, for all the pieces of text that are masked
    if format == "xlsx":
        return as_xlsx(state)
    from flowboard.views.export.word import as_docx

    document = Document(state)
    if document.is_empty:
        raise _no_result(state)
    return as_docx(state, document)


def _no_result(state: RunState) -> InputError:
    return InputError(f"no node of '{state.id}' has a result yet. The other formats show its plan.")


def _text(state: RunState, folder: RunFolder, format: str) -> str:
    status = shown_status(state, engine_alive(folder))
    match format:
        case "json":
            return json.dumps(_run(state, status), ensure_ascii=False, indent=2) + "\n"
        case "csv":
            return as_csv(state)
        case "mermaid":
            return as_mermaid(state)
        case "graph":
            from flowboard.views.export.graph import as_graph

            return as_graph(state)
        case "html":
            return as_html(state, status, SourceLibrary(folder.sources))
        case "markdown":
            report = conversation_of(state)
            if not report:
                raise _no_result(state)
            return report
    raise InputError(f"there is no format '{format}'.{suggest(format, FORMATS | OFFICE_FORMATS)}")


def _time(at: float | None) -> str | None:
    return None if at is None else datetime.fromtimestamp(at, UTC).isoformat(timespec="milliseconds")


def _run(state: RunState, status: str) -> dict[str, Json]:
    return {
        "id": state.id,
        "goal": state.goal,
        "status": status,
        "started_at": _time(state.start.at),
        "seconds": round(state.busy_seconds, 3),
        "inputs": state.start.inputs,
        "branch": state.settings.branch,
        "warnings": [warning.as_json() for warning in outcomes.run_warnings(state)],
        "usage": spend_json(state.usage.model_dump()),
        "possibly_billed": spend_json(state.held.model_dump()),
        "report": report_of(state) or None,
        "turns": _turns(state),
        "nodes": {node.id: _node(state, node) for node in state.nodes.values()},
    }


def _turns(state: RunState) -> list[dict[str, Json]]:
    return [
        {
            "turn": turn.number,
            "request": turn.request,
            "status": turn.status,
            "reason": turn.reason or None,
            "started_at": _time(turn.at),
            "result": result_of(state, turn),
        }
        for turn in turns_of(state)
    ]


def _node(state: RunState, node: Node) -> dict[str, Json]:
    fields = {"summary", "findings", "gaps", "conflicts", "verdict", "partial"}
    return {
        "label": label_of(state, node),
        "task": node.spec.group,
        "turn": node.turn,
        "role": node.spec.executor_name,
        "needs": node.spec.dependencies,
        "status": node.status,
        "error": node.fault,
        "check": outcomes.check_outcome(node.last),
        "review": outcomes.review_outcome(node.last),
        "undone": node.undone,
        "commit": node.change.commit if node.change else None,
        **({"candidate_of": node.candidate_of, "reason": node.reason} if node.candidate_of else {}),
        **({"item": node.item.value} if node.item else {}),
        **({} if node.children is None else {"items": node.children}),
        "output": state.output(node.id),
        **(node.result.model_dump(include=fields) if node.result else {}),
        "usage": spend_json(node.usage.model_dump()),
        "possibly_billed": spend_json(node.held.model_dump()),
        "attempts": list(map(_attempt, node.attempts)),
    }


def _attempt(attempt: Attempt) -> dict[str, Json]:
    return {
        "status": attempt.status,
        "model": attempt.model,
        "error": attempt.failure and attempt.failure.message,
        "started_at": _time(attempt.started_at),
        "ended_at": _time(attempt.ended_at),
        "usage": spend_json(attempt.usage.model_dump()),
    }
