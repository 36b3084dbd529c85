"""Quality and benchmarks as plain text, for the command line."""

from collections.abc import Iterator, Mapping

from rich.cells import cell_len

from flowboard.domain.words import one_line
from flowboard.line_breaks import wrap
from flowboard.research.quality.assessment import MARKS, Quality
from flowboard.research.quality.benchmark import Spread, Variant
from flowboard.research.quality.checks import DEFAULT_RULES


def quality_text(quality: Quality) -> str:
    run = quality.research.state.id
    rows = [
        [f"{MARKS[check.standing]} {check.name}", check.figure, check.wanted, one_line(check.detail, 100)]
        for check in quality.checks
    ]
    lines = [f"{run}: {quality.headline}", "", *_table(rows)]
    for title, checks in (("Blockers", quality.having("blocked")), ("Warnings", quality.having("warning"))):
        if checks:
            lines += ["", f"{title}:", *(_item(f"{check.name}: {check.action}") for check in checks)]
    if waived := quality.having("waived"):
        lines += ["", "Waived:", *(_item(f"{check.name}: {check.waiver}") for check in waived)]
    still_open = quality.research.open("conflict") + quality.research.open("gap")
    if still_open:
        lines += ["", "Open:", *(_item(f"{each.id}: {one_line(each.text, 300)}") for each in still_open)]
    if quality.having("blocked"):
        lines += ["", f'To waive a blocker and log the reason: flowboard waive {run} CHECK "REASON"']
        if quality.research.draft:
            lines.append(f"To print the draft, marked as one:     flowboard quality {run} --draft")
    return "\n".join(lines)


def benchmark_text(variants: Mapping[str, Variant]) -> str:
    groups = list(variants.values())
    rows = [["mean ± standard deviation", *variants]]
    rows.append(["runs passed", *(f"{group.passed} of {len(group.runs)}" for group in groups)])
    rows += [
        [metric, *(_spread(metric, group.metrics[metric], len(group.runs)) for group in groups)]
        for metric in groups[0].metrics
    ]
    return "\n".join(_table(rows))


def _spread(metric: str, spread: Spread, runs: int) -> str:
    if spread.mean is None:
        return "not measured"
    share = metric in DEFAULT_RULES and DEFAULT_RULES[metric].unit == "share"
    form = "{:.1%}" if share else {"cost": "${:.4f}", "tokens": "{:,.0f}"}.get(metric, "{:.1f}")
    figures = " ± ".join(form.format(each) for each in (spread.mean, spread.stdev) if each is not None)
    return f"{figures} (n={spread.n})" if spread.n < runs else figures


def _item(text: str) -> str:
    return "  " + "\n    ".join(wrap(" ".join(text.splitlines()), 96))


def _table(rows: list[list[str]]) -> Iterator[str]:
    widths = [max(map(cell_len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        cells = (cell + " " * (width - cell_len(cell)) for cell, width in zip(row, widths, strict=True))
        yield "  ".join(cells).rstrip()
