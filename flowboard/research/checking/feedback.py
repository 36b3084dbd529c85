"""What the writer and the reviewer are told of the checks."""

from flowboard.domain.draft_check import DraftCheck, Flag, FlagKind, Heading
from flowboard.domain.errors import listed
from flowboard.domain.words import one_line
from flowboard.research.checking.shape import length_range

WRITING_RULES = """\
## What code checks
- Each figure and date must be in a quote that its own sentence or table row cites, in any section. A \
claim's wording is no source: where it differs from its quote, follow the quote.
- Keep each figure with what its quote says it of, in a table its row and column, and keep its period and \
basis, such as "nightly" or "per user".
- Write a figure that you derive as a calculation over cited figures, such as "2.4 TB × 3 = 7.2 TB".
- Quotation marks and block quotes are only for a source's exact words, never for emphasis or a translation.
- You may compare, conclude and recommend. Begin such a paragraph with "Conclusion:" or "Recommendation:" \
(in Chinese, "结论：" or "建议："), and cite the claims that it rests on.
What fails is marked in the report. If the answer needs evidence that you lack, ask for it in `gaps`."""

_FLAG_RULES = """\
## Flagged by code
Each of these is marked in the report unless you clear it. Clear one only if it is right as it stands: add \
{"item": "ID", "reason": "...", "quote": "..."} to `cleared`. The reason is for that item alone, in the \
report's language. The quote is the exact words of a source that bear the sentence out or, for a derived \
figure, a calculation over cited ones. Code checks the sentence again with it, and the report prints both. \
If an item is wrong, say so in `notes`, and the verdict is "revise"."""

_FAULTS: dict[FlagKind, str] = {
    "figure": "is in no source that its sentence cites",
    "distant": "is not in the cited quote",
    "misplaced": "seems to be said of something else in its source",
    "rate": "has another period or basis than its quote gives",
    "uncited": "is a figure in a sentence that cites no claim",
    "calculation": "does not work out from cited figures",
    "quotation": "is given as a quotation, but no saved source has these words",
    "negation": "seems to reverse a negation, a prohibition, a limit or a direction in its quote",
    "conclusion": "is a conclusion that cites no claim",
}
_MAX_NAMED = 40


def described(flag: Flag, label: str = "") -> str:
    """`label` names the sentence for a reader who has it already."""
    line = f"<{flag.text}> {_FAULTS[flag.kind]}."
    if flag.comes_to:
        line += f" With these operands it comes to {flag.comes_to}."
    if label:
        line += f" In the sentence of {label}."
    elif flag.kind not in ("negation", "conclusion"):
        line += f" The sentence: {one_line(flag.sentence, 300)}"
    if flag.elsewhere:
        where = (
            "What fits the sentence better"
            if flag.kind == "misplaced"
            else "That source has it in another place"
        )
        line += f" {where}: …{flag.elsewhere}…"
    return line


def problems_of(check: DraftCheck, length: int | None) -> list[str]:
    """For the writer, which gets one chance to fix them."""
    problems = [described(flag) for flag in check.flags[:_MAX_NAMED]]
    if len(check.flags) > _MAX_NAMED:
        problems.append(f"{len(check.flags) - _MAX_NAMED} more figures or quotations failed in such ways.")
    if problems:
        problems.append("Correct, cite or remove each of these. What is left is marked in the report.")
    if length and check.length not in length_range(length):
        problems.append(f"The report has {check.length} words. {_length_rule(length)}")
    if check.missing_headings:
        missing = listed(check.missing_headings, _MAX_NAMED)
        problems.append(f"These headings of the outline are missing or out of order: {missing}.")
    return problems


def _length_rule(length: int) -> str:
    allowed = length_range(length)
    return (
        f"Write about {length} words, from {allowed[0]} to {allowed[-1]}; a Chinese character counts as one. "
        "If the claims do not fill that, stop short rather than pad."
    )


def shape_rules(length: int | None, outline: tuple[Heading, ...]) -> list[str]:
    """A list that holds the section of a prompt, or an empty one if nothing was asked for."""
    lines = [_length_rule(length)] if length else []
    if outline:
        lines.append(
            "The report must have these headings, word for word and in this order. Any text under one is the "
            "person's note on what belongs there. Where no claim covers a heading, say so under it."
        )
    for heading in outline:
        lines += filter(
            None, [f"    {'#' * heading.level} {heading.title}", heading.notes and f"    {heading.notes}"]
        )
    return ["\n".join(["## The shape that the person asked for", *lines])] if lines else []


def flags_section(entries: list[str]) -> list[str]:
    return ["\n".join([_FLAG_RULES, *entries])] if entries else []
