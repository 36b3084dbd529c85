"""The outline that a research draft must follow, and what code found in the draft."""

from typing import Literal

from flowboard.domain.value import Value

FlagKind = Literal[
    "figure",  # in no source that its sentence cites
    "distant",  # not in the cited passage, though the source may have it elsewhere
    "misplaced",  # the source says it of something else, and has another that fits the sentence
    "rate",  # a period or a basis, such as "weekly" or "per site", in place of the quote's
    "uncited",  # a figure in a sentence that cites nothing
    "calculation",  # its result is wrong, or an operand has no source
    "quotation",  # in no saved source
    "negation",  # its quote seems to say the opposite
    "conclusion",  # that cites no claim
]


class Heading(Value):
    """One entry of the outline that the person gave."""

    title: str
    level: int = 2
    notes: str = ""  # what the person wrote under it


class Flag(Value):
    """Words of a draft that failed a check."""

    id: str  # f1, f2 and so on, in the draft's order
    kind: FlagKind
    text: str
    sentence: str
    end: int  # where the words end in the draft
    elsewhere: str | None = None  # the source's words around a distant figure, or around a better fit
    comes_to: str | None = None  # of a wrong calculation: the result that its operands give


class DraftCheck(Value):
    """Recorded with the draft, so that the report stays the same under later rules."""

    figures: int = 0  # how many were checked, with dates
    given: int = 0  # figures that only repeat the question or the outline
    quotations: int = 0
    calculations: int = 0
    conclusions: int = 0
    flags: tuple[Flag, ...] = ()
    length: int = 0
    missing_headings: tuple[str, ...] = ()
    requests: tuple[str, ...] = ()  # the evidence that the writer asked for
    announced: bool | None = None  # whether the report says at its top that marks follow
    attributed: bool | None = None  # whether code checked what each figure is said of, and its rate
