"""`flowboard usage` as text, in 80 columns, and the lines of `doctor` on the daily cap."""

from collections.abc import Iterator
from pathlib import Path

from rich.cells import cell_len

from flowboard.config.daily_cap import SETTING, cap_file
from flowboard.domain.outside_agent import agent_in
from flowboard.views import words
from flowboard.views.spans import wrapped
from flowboard.views.spending.usage_report import Spend, UsageReport, UsageRow
from flowboard.views.summary import Totals

_WIDTH = 80
_TITLES = ("TOKENS", "COST", "UNPRICED", "POSSIBLY BILLED")
_LEGEND = (
    "UNPRICED: tokens with no known price, which COST leaves out. POSSIBLY BILLED: the most that "
    "requests which were cut off may add. ~ has estimates in it."
)


def usage_text(report: UsageReport) -> str:
    period = report.since if report.since == report.until else f"{report.since} to {report.until}"
    paragraphs = [f"Usage of all your runs, {period}"]
    if not report.rows and not report.problems:
        paragraphs.append("Nothing is recorded for this period.")
    notes = [*(f"! {problem}" for problem in report.problems), today_line(report), report.note]
    if report.rows:
        paragraphs += _tables(report)
        notes.insert(-1, _LEGEND)
    if report.total.used.unreported:
        notes.insert(-1, "An outside agent has not reported all that it used.")
    paragraphs.append("\n".join(line for note in filter(None, notes) for line in wrapped(note, _WIDTH)))
    return "\n\n".join(paragraphs)


def today_line(report: UsageReport) -> str:
    today, cap = report.today, report.daily_cap
    parts = [f"{_spend(today.used)} used"]
    if today.possibly_billed.tokens:
        parts.append(f"{_spend(today.possibly_billed)} possibly billed")
    if today.reserved.tokens:
        parts.append(f"{_spend(today.reserved)} reserved by running requests")
    use = f" Today: {'; '.join(parts)}."
    if report.problems:  # the figures may be too low
        use = ""
    if cap is None:
        return use.lstrip()
    limits = []
    if "cost" in cap:
        limits.append(words.money(cap["cost"]))
    if "tokens" in cap:
        limits.append(f"{words.count(cap['tokens'])} tokens")
    if limits:
        soft = ", and soft for outside agents" if any(agent_in(row.model) for row in report.rows) else ""
        return f"The daily cap is {' and '.join(limits)}{soft}.{use}"
    return f"No daily cap is set ({SETTING} in {_short(str(cap_file()))}).{use}"


def _spend(spend: Spend) -> str:
    tokens = f"{_tokens(spend)} tokens"
    if spend.cost is None and spend.unreported:
        return f"{tokens} at an unknown cost"
    if spend.cost is None:
        return f"{tokens} with no known price"
    return f"{tokens} and {_cost(spend)}"


def _tokens(spend: Spend) -> str:
    return words.tokens(Totals(spend.tokens, unreported=spend.unreported))


def _cost(spend: Spend) -> str:
    if spend.cost is None:
        return "unknown"
    if "cost" in spend.unreported:
        return words.cost(Totals(cost=spend.cost, unreported=spend.unreported))
    return f"{'>' if spend.unpriced_tokens else ''}{words.money(spend.cost)}"


def _tables(report: UsageReport) -> Iterator[str]:
    tables: dict[str, list[tuple[str | None, UsageRow]]] = {
        "DAY": [*((row.day, row) for row in report.by_day), ("Total", report.total)],
        "PROJECT": [(_short(row.project or ""), row) for row in report.by_project],
        "MODEL": [(row.model, row) for row in report.by_model],
    }
    figures = [_TITLES, *(_figures(row) for rows in tables.values() for _, row in rows)]
    widths = [max(map(len, column)) for column in zip(*figures, strict=True)]
    for title, rows in tables.items():
        lines = [_line(name or "", _figures(row), widths) for name, row in rows]
        yield "\n".join([_line(title, _TITLES, widths), *lines])


def _figures(row: UsageRow) -> tuple[str, ...]:
    used, held = row.used, row.possibly_billed
    about = "~" if row.estimated else ""
    return (
        _tokens(used) if "tokens" in used.unreported else about + _tokens(used),
        _cost(used) if used.unpriced_tokens or used.unreported else about + _cost(used),
        words.count(used.unpriced_tokens) if used.unpriced_tokens else "-",
        f"{words.count(held.tokens)}, {_cost(held)}" if held.tokens else "-",
    )


def _line(name: str, figures: tuple[str, ...], widths: list[int]) -> str:
    right = "".join(f"  {figure:>{width}}" for figure, width in zip(figures, widths, strict=True))
    room = max(2, _WIDTH - len(right))
    name = words.printable(" ".join(name.split()))
    if cell_len(name) > room:  # the end of a path or of a model's name tells it from the others
        name = name[-room:]
        while cell_len(name) >= room:
            name = name[1:]
        name = f"…{name}"
    return name + " " * (room - cell_len(name)) + right


def _short(path: str) -> str:
    if Path(path).is_relative_to(Path.home()):
        return str("~" / Path(path).relative_to(Path.home()))
    return path
