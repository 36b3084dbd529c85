"""A block's sentences, each with its figures and quotations."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from flowboard.research.checking.blocks import Block, Span, sentences_of
from flowboard.research.checking.figures import Figure, figures_in
from flowboard.research.checking.passages import declared_units, with_units
from flowboard.research.checking.quotations import quotations_in


class Sentence(NamedTuple):
    block: Block
    span: Span
    figures: list[Figure]
    quotations: list[Span]

    @property
    def raw(self) -> str:
        return self.block.raw[self.span.start : self.span.end]


def sentences_in(block: Block) -> Iterator[Sentence]:
    figures = [_in_column(block, each) for each in figures_in(block.text)]
    quotations = quotations_in(block)
    for span in sentences_of(block, [*quotations, *(Span(each.start, each.end) for each in figures)]):
        yield Sentence(
            block,
            span,
            [each for each in figures if span.start <= each.start < span.end],
            [each for each in quotations if span.start <= each.start < span.end],
        )


def _in_column(block: Block, figure: Figure) -> Figure:
    """A bare number under the title "Size (TB)" is in TB, and in nothing else."""
    if block.kind != "row" or not figure.is_bare:
        return figure
    column = block.text[: figure.start].lstrip().removeprefix("|").count("|")
    titles: Sequence[str] = block.header.strip().removeprefix("|").split("|")
    declared = with_units(figure, declared_units("".join(titles[column : column + 1]))).amounts[1:]
    if not declared:
        return figure
    scale = declared[0].value / figure.amounts[0].value if declared[0].value else 1
    return replace(figure, amounts=declared, step=figure.step * scale, labels=())
