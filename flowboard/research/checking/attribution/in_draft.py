"""The figures and rates of one sentence or table row of a draft."""

from bisect import bisect_left
from collections.abc import Sequence

from flowboard.research.checking.attribution.mentions import Mention, Wording
from flowboard.research.checking.attribution.rates import Rate, rates_in
from flowboard.research.checking.attribution.tables import row_under
from flowboard.research.checking.blocks import Block, Span
from flowboard.research.checking.figures import Figure


def mentions_in(block: Block, span: Span, figures: Sequence[Figure]) -> list[Mention]:
    if block.kind == "row":
        return list(Wording(block.text, figures).in_row(row_under(block.header, block.text)))
    if block.kind not in ("prose", "heading"):
        return []
    # The sentence is read alone, so that a long paragraph is not read again for each.
    text = block.text[span.start : span.end]
    wording = Wording(text, [each.moved(-span.start) for each in figures])
    mentions = wording.in_sentence(Span(0, len(text)))
    return [each._replace(said=each.said.moved(span.start)) for each in mentions]


def rates_of(block: Block, mentions: Sequence[Mention]) -> list[Rate]:
    """A figure in a table has the rate in its column's title, which then stands in the figure's place."""
    rates = [each.said for each in mentions if isinstance(each.said, Rate)]
    if block.kind != "row":
        return rates
    row = row_under(block.header, block.text)
    in_order = sorted((each.said for each in mentions), key=lambda each: each.start)
    for cell, title in zip(row.cells, row.titles, strict=True):
        first, last = (bisect_left(in_order, at, key=lambda each: each.start) for at in cell)
        said = in_order[first:last]
        own = {each.sort for each in said if isinstance(each, Rate)}
        for figure in (each for each in said if isinstance(each, Figure)):
            titled = (each for each in rates_in(title) if each.sort not in own)
            rates += [each._replace(start=figure.start, end=figure.end) for each in titled]
    return rates
