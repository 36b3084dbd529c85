"""An attempt's conversation, with its tool calls folded, followed by its live text."""

import json
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path

from flowboard.domain.errors import InputError
from flowboard.domain.messages.terms import term
from flowboard.domain.result import as_text
from flowboard.domain.state import Attempt, Node
from flowboard.domain.transcript import Entry, Note, Prompt, Reply, Text, Thought, ToolCall, ToolResult
from flowboard.i18n import mark, tr, translated, trn
from flowboard.store.transcripts import read_transcript
from flowboard.views.board.inspector.blocks import GAP, Block
from flowboard.views.board.model import BoardModel
from flowboard.views.board.streams import Piece
from flowboard.views.spans import Span, said

_PROMPTS = {
    "task": mark("Task"),
    "feedback": mark("Feedback"),
    "message": mark("Message"),
    "engine": mark("From flowboard"),
}
_SHORT_PROMPT = 400  # characters; a longer one starts folded


class TranscriptReader:
    """Keeps the transcript that was read last, and reads only what has been added to it."""

    def __init__(self) -> None:
        self._kept: tuple[Path | None, list[Entry], int] = (None, [], 0)

    def entries(self, path: Path) -> list[Entry]:
        known, entries, offset = self._kept if self._kept[0] == path else (path, [], 0)
        added, offset = read_transcript(path, offset)
        self._kept = (known, entries + added, offset)
        return self._kept[1]


def transcript_blocks(
    board_model: BoardModel, node: Node, attempt: Attempt, reader: TranscriptReader
) -> list[Block]:
    try:
        entries = reader.entries(
            board_model.folder.transcript(*(attempt.made_by or (node.id, attempt.number)))
        )
    except InputError as error:
        return [Block(body=str(error), style="bad")]
    if board_model.replay and attempt.ended_at is None:
        entries = [entry for entry in entries if entry.seq <= board_model.state.seq]
    results = {entry.call: entry for entry in entries if isinstance(entry, ToolResult)}
    blocks = [block for at, entry in enumerate(entries) for block in _entry(entry, f"entry.{at}", results)]
    if attempt is node.last:
        blocks += map(_streaming, board_model.streams.of(node))
    return blocks


def _entry(entry: Entry, key: str, results: dict[str, ToolResult]) -> Sequence[Block]:
    match entry:
        case Prompt():
            short = len(entry.text) <= _SHORT_PROMPT
            head = (
                Span(translated(_PROMPTS[entry.origin]), "strong accent"),
                Span(" "),
                said("" if short else entry.text, "muted"),
            )
            return [
                Block(head, entry.text, "muted" if entry.origin == "task" else "", key=key, open=short),
                GAP,
            ]
        case Reply():
            parts = (_part(part, f"{key}.{at}", results) for at, part in enumerate(entry.parts))
            return [block for block in parts if block.head or block.body]
        case Note():
            return [Block(body=entry.text, style="" if entry.topic == "output" else "warn")]
    return ()


def _part(part: Text | Thought | ToolCall, key: str, results: dict[str, ToolResult]) -> Block:
    if isinstance(part, Text):
        return Block(body=part.text.strip(), form="markdown")
    if isinstance(part, Thought):
        gist = (Span(term("thinking") + " ", "muted"), said(part.text, "faint italic"))
        return Block(gist, part.text, "muted italic", key=key, open=False) if part.text.strip() else Block()
    brief, whole = _arguments(part.arguments)
    head = (said(part.name, "code"), Span(" "), said(brief))
    if (result := results.get(part.id)) is None:
        return Block(head, whole, "muted", key=key, open=False, aside=(Span("…", "busy"),))
    body = f"{whole}\n\n{result.text}".strip()
    return Block(head, body, "muted", key=key, open=False, aside=(_outcome(result),))


def _outcome(result: ToolResult) -> Span:
    if result.not_run:  # it was denied, or waits for an approval
        return Span(tr("not run"), "muted")
    if result.error:
        return Span(tr("✗ error"), "bad")
    return Span(trn("{n} line", "{n} lines", result.text.rstrip("\n").count("\n") + 1), "muted")


@lru_cache(maxsize=1024)
def _arguments(written: str) -> tuple[str, str]:
    """A call's arguments on one line, and in full."""
    try:
        given = {name: as_text(value) for name, value in json.loads(written).items()}
    except (ValueError, AttributeError, RecursionError):
        return written, written
    return " ".join(given.values()), "\n".join(f"{name}: {value}" for name, value in given.items())


def _streaming(piece: Piece) -> Block:
    kind, text = piece
    return Block(body=text.strip("\n"), style={"thought": "muted italic", "tool": "code"}.get(kind, ""))
