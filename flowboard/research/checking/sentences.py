"""A block's sentences, each with its figures and quotations."""

import re
from bisect import bisect_left
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple, TypeVar

from flowboard.research.checking.blocks import Block, Span, sentences_of
from flowboard.research.checking.figures import Figure, figures_in
from flowboard.research.checking.passages import declared_units, with_units
from flowboard.research.checking.quotations import quotations_in

_Placed = TypeVar("_Placed", Figure, Span)


class Sentence(NamedTuple):
    block: Block
    span: Span
    figures: list[Figure]
    quotations: list[Span]

    @property
    def start(self) -> int:
        """In the draft."""
        return self.block.start + self.span.start

    @property
    def raw(self) -> str:
        return self.block.raw[self.span.start : self.span.end]


def sentences_in(block: Block) -> Iterator[Sentence]:
    figures = figures_in(block.text)
    if block.kind == "row":
        figures = list(_in_columns(block, figures))
    quotations = quotations_in(block)
    for span in sentences_of(block, [*quotations, *(Span(each.start, each.end) for each in figures)]):
        yield Sentence(block, span, _within(span, figures), _within(span, quotations))


def _within(span: Span, in_order: list[_Placed]) -> list[_Placed]:
    first, last = (bisect_left(in_order, at, key=lambda each: each.start) for at in span)
    return in_order[first:last]


def _in_columns(row: Block, figures: list[Figure]) -> Iterator[Figure]:
    titles = row.header.strip().removeprefix("|").split("|")
    edges = [found.start() for found in re.finditer(r"\|", row.text)]
    if row.text.lstrip().startswith("|"):
        del edges[0]
    for figure in figures:
        column = bisect_left(edges, figure.start)
        yield _under(titles[column], figure) if figure.is_bare and column < len(titles) else figure


def _under(title: str, figure: Figure) -> Figure:
    """A bare number under the title "Size (TB)" is in TB, and in nothing else."""
    declared = with_units(figure, declared_units(title)).amounts[1:]
    if not declared:
        return figure
    scale = declared[0].value / figure.amounts[0].value if declared[0].value else 1
    return replace(figure, amounts=declared, step=figure.step * scale, labels=())
