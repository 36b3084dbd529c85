"""Where a sentence's figures stand in what it cites."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

from flowboard.domain.words import one_line
from flowboard.research.checking.figures import Amount, Figure
from flowboard.research.checking.matching import could_replace, hedge_of, matches
from flowboard.research.checking.opposites import is_turned_round
from flowboard.research.checking.passages import Passage

Place = Literal[
    "quoted",
    "near",  # beside a quote, or in the title or heading above it
    "given",  # in the person's question or outline
    "casual",  # nowhere, but it may be the writer's own count
    "distant",  # only somewhere else in a cited source
    "absent",
]
FOUND: tuple[Place, ...] = ("quoted", "near", "given")


@dataclass(frozen=True)
class Support:
    text: str  # that the figures' offsets are in
    figures: Sequence[Figure]  # all those of the sentence
    passages: Sequence[Passage]
    given: Sequence[Figure] = ()

    def place_of(self, figure: Figure) -> Place:
        """A changed figure may stand near its quote by chance, but it leaves the true one there unused.

        So a figure that is not in a quote is trusted only if no unused figure of its sort is.
        """
        if self._match(figure, self._quoted):
            return "quoted"
        is_suspect = self.is_suspect(figure)
        if figure.casual and not is_suspect:
            return "casual"
        if self._match(figure, self.given) and (not is_suspect or self._is_compared(figure)):
            return "given"
        near = [each for passage in self.passages for each in passage.near]
        if any(matches(figure, each) for each in near):
            return "distant" if is_suspect else "near"
        return "distant" if self.elsewhere(figure) else "absent"

    def is_suspect(self, figure: Figure) -> bool:
        return any(could_replace(figure, each) for each in self._unused)

    def is_turned(self, figure: Figure) -> bool:
        """Whether the quotes have this figure, but only with the opposite limit or direction."""
        hedge = hedge_of(self.text, figure)
        turned = [
            is_turned_round(figure, self.text, each, passage.source.text)
            for passage in self.passages
            for each in passage.quoted
            if passage.span.end and matches(figure, each, hedge)
        ]
        return bool(turned) and all(turned)

    def elsewhere(self, figure: Figure) -> str | None:
        """The text around a place at which a cited source has this figure."""
        for source in dict.fromkeys(passage.source for passage in self.passages):
            found = source.find(figure)
            if found:
                return one_line(source.text[max(0, found.start - 80) : found.end + 80].replace("\0", " "))
        return None

    def reading_of(self, operand: Figure) -> Amount:
        """An operand that is written with no unit has the one that its quote gives it."""
        own = operand.amounts[0]
        if own.unit.dimension not in ("", "times"):
            return own
        quoted = self._match(replace(operand, amounts=(Amount(own.value),)), self._quoted)
        if quoted and quoted.amounts[0].value == own.value:
            return quoted.amounts[0]
        return own

    @cached_property
    def _quoted(self) -> list[Figure]:
        return [each for passage in self.passages for each in passage.quoted]

    @cached_property
    def _unused(self) -> list[Figure]:
        ours = [(each, hedge_of(self.text, each)) for each in self.figures]
        used = [each for each in self._quoted if any(matches(one, each, hedge) for one, hedge in ours)]
        places = {(each.start, each.kind) for each in used}  # other readings of the same digits go too
        return [each for each in self._quoted if (each.start, each.kind) not in places]

    def _is_compared(self, figure: Figure) -> bool:
        """Whether the sentence also has a quoted figure of this sort, such as a price beside a budget."""
        return any(each.start != figure.start and could_replace(figure, each) for each in self._repeated)

    @cached_property
    def _repeated(self) -> list[Figure]:
        """The sentence's figures that a quote has, each once."""
        found = (each for each in self.figures if self._match(each, self._quoted))
        return list({replace(each, start=0, end=0, noun=""): each for each in found}.values())

    def _match(self, figure: Figure, candidates: Iterable[Figure]) -> Figure | None:
        hedge = hedge_of(self.text, figure)
        return next((each for each in candidates if matches(figure, each, hedge)), None)
