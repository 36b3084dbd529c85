"""The live text of running agents. None of it is in the log, so a replay has none."""

from flowboard.domain.job import LiveText
from flowboard.domain.state import Node

KEPT = 20_000  # characters of each piece; the transcript gets all of it
Piece = tuple[str, str]  # a kind of LiveText, and its text


class Streams:
    def __init__(self) -> None:
        self._pieces: dict[tuple[str, int], tuple[Piece, ...]] = {}
        self._resets: dict[str, int] = {}

    def add(self, live: LiveText) -> None:
        key = (live.node, live.attempt)
        if live.kind == "reset":
            self._pieces.pop(key, None)
            self._resets[live.node] = self.turns(live.node) + 1
            return
        pieces, text = self._pieces.get(key, ()), live.text
        if pieces and pieces[-1][0] == live.kind:
            if live.kind != "progress":
                text = pieces[-1][1] + text
            pieces = pieces[:-1]
        self._pieces[key] = (*pieces[-20:], (live.kind, text[-KEPT:]))

    def clear(self) -> None:
        self._pieces.clear()

    def turns(self, node_id: str) -> int:
        """A number that grows whenever the node's transcript has."""
        return self._resets.get(node_id, 0)

    def of(self, node: Node) -> tuple[Piece, ...]:
        return self._pieces.get((node.id, len(node.attempts)), ()) if node.status == "running" else ()

    def last_line(self, node: Node) -> str:
        pieces = self.of(node)
        return pieces[-1][1][-400:].rstrip().rpartition("\n")[2] if pieces else ""
