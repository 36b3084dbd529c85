"""The figures and rates of one sentence or table row of a draft."""

from collections.abc import Sequence

from flowboard.research.checking.attribution.mentions import Mention, Wording
from flowboard.research.checking.attribution.rates import Rate, rates_in
from flowboard.research.checking.attribution.tables import row_under
from flowboard.research.checking.blocks import Block, Span
from flowboard.research.checking.figures import Figure


def mentions_in(block: Block, span: Span, figures: Sequence[Figure]) -> list[Mention]:
    if block.kind not in ("prose", "row"):
        return []
    wording = Wording(" " * span.start + block.text[span.start : span.end], figures)
    if block.kind == "row":
        return list(wording.in_row(row_under(block.header, block.text)))
    return list(wording.in_sentence(span))


def rates_of(block: Block, mentions: Sequence[Mention]) -> list[Rate]:
    """A figure in a table has the rate in its column's title, which then stands in the figure's place."""
    rates = [each.said for each in mentions if isinstance(each.said, Rate)]
    if block.kind != "row":
        return rates
    row = row_under(block.header, block.text)
    for cell, title in zip(row.cells, row.titles, strict=True):
        said = [each.said for each in mentions if cell.start <= each.said.start < cell.end]
        own = {each.sort for each in said if isinstance(each, Rate)}
        for figure in (each for each in said if isinstance(each, Figure)):
            titled = (each for each in rates_in(title) if each.sort not in own)
            rates += [each._replace(start=figure.start, end=figure.end) for each in titled]
    return rates
