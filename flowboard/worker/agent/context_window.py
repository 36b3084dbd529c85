"""Chooses what to send of a transcript: all of it until the window is nearly full, and then much less.

Rare, large cuts keep the start of each request unchanged, so that providers can cache it.
The cuts are saved as a note, and the transcript itself is never shortened.
"""

from collections.abc import Iterator
from dataclasses import asdict, dataclass, replace
from itertools import pairwise

from flowboard.domain.models.model import ModelDef
from flowboard.domain.transcript import Entry, Note, Prompt, Reply
from flowboard.llm.request import Said
from flowboard.llm.tokens import HEADROOM, estimate_entry
from flowboard.worker.agent.conversation import note, since
from flowboard.worker.agent.shortening import STUB_TOKENS, capped, stubbed

_FULL, _AFTER_CUT = 0.85, 0.5  # fractions of the space for input
_AFTER_OVERFLOW = 0.6  # the size of the next request, as a fraction of one that was too long
_LEFT_OUT = "\n\n[Your earliest turns are left out here, to fit the context.]"
_MIN_OUTPUT_TOKENS = 256


def room_for_input(window: int, max_output: int) -> int:
    return window - min(max_output, window // 4)


@dataclass(frozen=True)
class _Cuts:
    """Each of the first three is a position in the transcript, before which something is cut."""

    dropped: int = 0  # whole turns are left out
    stubbed: int = 0  # results, long arguments and reasoning are cut to a few lines
    capped: int = 0  # no result is longer than `cap` tokens
    cap: int = 0
    model: str = ""  # the model whose real context window turned out to be `window`
    window: int = 0


class ContextWindow:
    def __init__(self, entries: list[Entry], task: str) -> None:
        self._entries, self._task = entries, task
        saved = [entry.data for entry in entries if isinstance(entry, Note) and entry.topic == "compaction"]
        self._cuts = _Cuts(**saved[-1]) if saved else _Cuts()
        self._density = 1.0  # the provider's token count for the last request, divided by our estimate
        self._surplus = 0

    def view(self) -> list[Said]:
        return [entry for _, entry in self._shown(self._cuts)]

    def size(self, preamble: int) -> int:
        return preamble + self._size(self._cuts)

    def at_most(self, size: int) -> int:
        """An upper bound on the real token count of a request of this estimated size."""
        return int(size * HEADROOM) + self._surplus

    def calibrate(self, size: int, counted: int) -> None:
        self._density, self._surplus = min(2.0, max(1.0, counted / size)), max(0, counted - size)

    def max_output(self, model: ModelDef, size: int) -> int:
        window = self._window(model)
        spare = max(_MIN_OUTPUT_TOKENS, window // 8, window - int(size * max(HEADROOM, self._density)))
        return min(model.max_tokens, spare)

    def fit(self, model: ModelDef, preamble: int) -> Note | None:
        """Shorten the history if the next request would not fit. The caller saves the note."""
        room = self._room(model)
        if self.size(preamble) <= room * _FULL:
            return None
        return self._cut(self._cuts, room * _AFTER_CUT - preamble, room * _FULL - preamble)

    def overflowed(self, model: ModelDef, preamble: int) -> Note | None:
        """Shrink the request after the provider rejected it as too long. None if that is not possible."""
        size = self.size(preamble)
        asked = self.max_output(model, size)
        window = int(min(self._window(model), size * self._density + asked) * _AFTER_OVERFLOW)
        self._cuts = replace(self._cuts, model=model.key, window=window)
        target = min(self._room(model) * _FULL, size * _AFTER_OVERFLOW) - preamble
        if saved := self._cut(self._cuts, target, target):
            return saved
        lower = self.max_output(model, size)
        if lower < asked:
            return note(
                "compaction", f"Asking for at most {lower:,} tokens, to fit the context.", asdict(self._cuts)
            )
        return None

    def _window(self, model: ModelDef) -> int:
        return self._cuts.window if self._cuts.model == model.key else model.context_window

    def _room(self, model: ModelDef) -> float:
        return room_for_input(self._window(model), model.max_tokens) / self._density

    def _cut(self, cuts: _Cuts, target: float, maximum: float) -> Note | None:
        """Cut old turns until `target` is met. The latest is cut only if it alone exceeds `maximum`."""
        before = self._size(cuts)
        turns = [index for index, entry in enumerate(self._entries) if isinstance(entry, Reply)]
        latest = turns[-1] if turns else 0
        cuts = replace(cuts, capped=len(self._entries), cap=max(STUB_TOKENS, int(maximum)))
        while cuts.cap > STUB_TOKENS and self._size(replace(cuts, dropped=latest)) > maximum:
            cuts = replace(cuts, cap=max(STUB_TOKENS, cuts.cap * 3 // 4))
        reached = self._advance(cuts, replace(cuts, stubbed=latest), turns, target)
        cuts = replace(cuts, stubbed=max(cuts.stubbed, reached))
        reached = self._advance(cuts, replace(cuts, dropped=latest), turns, target)
        cuts = replace(cuts, dropped=max(cuts.dropped, reached))
        after = self._size(cuts)
        if after >= before:
            return None
        self._cuts = cuts
        text = f"The history sent was shortened from about {before:,} to {after:,} tokens."
        return note("compaction", text, asdict(cuts))

    def _advance(self, now: _Cuts, deepest: _Cuts, turns: list[int], target: float) -> int:
        """How far `deepest` must replace `now` to meet the target: a turn's index, at most the latest."""
        sizes, deepest_sizes = self._sizes(now), self._sizes(deepest)
        total, reached = sum(sizes.values()), 0
        for start, end in pairwise([0, *turns]):
            if total <= target:
                break
            total -= sum(sizes.get(index, 0) - deepest_sizes.get(index, 0) for index in range(start, end))
            reached = end
        return reached

    def _sizes(self, cuts: _Cuts) -> dict[int, int]:
        return {index: estimate_entry(entry) for index, entry in self._shown(cuts)}

    def _size(self, cuts: _Cuts) -> int:
        return sum(self._sizes(cuts).values())

    def _shown(self, cuts: _Cuts) -> Iterator[tuple[int, Said]]:
        latest_briefing = len(self._entries) - len(since(self._entries, "restart"))
        left_out = any(isinstance(entry, Reply) for entry in self._entries[: cuts.dropped])
        for index, entry in enumerate(self._entries):
            pinned = isinstance(entry, Prompt) and (entry.origin != "engine" or index == latest_briefing)
            if isinstance(entry, Note) or (index < cuts.dropped and not pinned):
                continue
            if index < cuts.stubbed and not pinned:
                entry = stubbed(entry)
            elif index < cuts.capped:
                entry = capped(entry, cuts.cap, self._task)
            if left_out and index == 0:
                entry = Prompt(text=entry.text + _LEFT_OUT)
            yield index, entry
