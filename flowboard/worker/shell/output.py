"""Captures and truncates output of any length."""

from typing import Literal

MAX_BYTES = 50 * 1024  # the most that a model is shown of one call's output
MAX_LINES = 2000
KEPT_BYTES = 8 << 20  # the most that is kept of one process's output


class Capture:
    """Keeps the start and the end of a stream, and counts the bytes dropped between them."""

    def __init__(self, limit: int = KEPT_BYTES) -> None:
        self._half = limit // 2
        self._head, self._tail = bytearray(), bytearray()
        self.lost = 0

    def __call__(self, data: bytes) -> None:
        room = self._half - len(self._head)
        self._head += data[:room]
        self._tail += data[room:]
        extra = len(self._tail) - self._half
        if extra > 0:
            del self._tail[:extra]
            self.lost += extra

    @property
    def text(self) -> str:
        gap = f"\n[{self.lost:,} bytes left out]\n".encode() if self.lost else b""
        return (self._head + gap + self._tail).decode("utf-8-sig", "replace")


def clip(
    text: str, keep: Literal["start", "end"] = "start", *, size: int = MAX_BYTES, lines: int = MAX_LINES
) -> str:
    """One end of the text, cut between lines unless that would waste half of `size`."""
    data = text.encode("utf-8", "surrogatepass")
    if len(data) <= size and data.count(b"\n") < lines:
        return text
    step = 1 if keep == "start" else -1
    kept = data[::step][:size]
    line_end = kept.rfind(b"\n")
    if len(data) > size and line_end > size // 2:
        kept = kept[:line_end]
    return b"\n".join(kept.split(b"\n")[:lines])[::step].decode("utf-8", "ignore")


def last_line(text: str) -> str:
    return text.rstrip().rpartition("\n")[2].rpartition("\r")[2].strip()[:200]
