"""`ps` as text, in 80 columns. Ids and folders are wrapped and never cut, as they are needed to act."""

from collections.abc import Sequence
from pathlib import Path

from rich.cells import cell_len, chop_cells, set_cell_size

from flowboard.domain.messages.terms import term
from flowboard.domain.words import possibly_billed
from flowboard.i18n import mark, tr, translated
from flowboard.line_breaks import wrap
from flowboard.views import words
from flowboard.views.run_lists.open_runs import OpenRun
from flowboard.views.waits import countdown

NO_RUNS = mark("No run is live or waiting, in any folder.")
_WIDTH = 80
_ID_WIDTH = 32


def open_runs_text(runs: Sequence[OpenRun], now: float) -> str:
    if not runs:
        return translated(NO_RUNS)
    id_width = min(_ID_WIDTH, max(3, *(cell_len(_plain(run.id)) for run in runs)))
    lines = [_row(id_width, tr("RUN"), tr("STATUS"), tr("AGE"), tr("TOKENS"), tr("COST"))]
    for project in dict.fromkeys(run.project for run in runs):
        lines += ["", *chop_cells(_plain(folder_name(project)), _WIDTH)]
        for run in runs:
            if run.project == project:
                lines += _lines_of(run, id_width, now)
    return "\n".join(lines)


def folder_name(folder: Path) -> str:
    home = Path.home()
    return f"~/{folder.relative_to(home)}" if home in folder.parents else str(folder)


def _lines_of(run: OpenRun, id_width: int, now: float) -> list[str]:
    tokens, cost = "", tr("not measured")
    if run.usage:
        tokens, cost = words.narrow(words.tokens(run.usage)), words.narrow(words.cost(run.usage))
    name, lines = _plain(run.id), []
    if cell_len(name) > id_width:
        name, lines = "", _wrapped(name, "  ")
    lines.append(_row(id_width, name, _status(run), words.age(now - run.started_at), tokens, cost))
    lines.append(_cut(f"    {_plain(words.one_line(run.goal))}"))
    if run.possibly_billed and run.possibly_billed.tokens:
        lines.append(f"    {possibly_billed(run.possibly_billed)}")
    for wait in run.waits:
        lines += _wrapped(_plain(countdown(wait, now)), "    ")
    if run.loss:
        lines += _wrapped(_plain(translated(words.stored_text(run.loss))), "    ")
    elif run.status != "active" or run.inbox:
        lines += _wrapped(_plain(words.one_line(run.next, 300)), "    ")
    return lines


def _status(run: OpenRun) -> str:
    return tr("needs you") if run.inbox and run.status == "active" else term(run.status)


def _row(id_width: int, name: str, status: str, age: str, tokens: str, cost: str) -> str:
    figures = f"{words.aligned(age, 5)} {words.aligned(tokens, 9)} {words.aligned(cost, 13)}"
    return f"  {set_cell_size(name, id_width)}  {set_cell_size(status, 11)} {figures}"


def _plain(text: str) -> str:
    return words.printable(text).replace("\n", " ").replace("\t", " ")


def _cut(line: str) -> str:
    return line if cell_len(line) <= _WIDTH else set_cell_size(line, _WIDTH - 1) + "…"


def _wrapped(text: str, indent: str) -> list[str]:
    return [indent + line for line in wrap(" ".join(text.split()), _WIDTH - len(indent)) if line]
