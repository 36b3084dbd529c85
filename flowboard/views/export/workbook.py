"""A run's table as an XLSX workbook. No cell is a formula, and text stays text."""

import io
import re
from decimal import Decimal
from typing import Any

from rich.cells import cell_len

from flowboard.domain.errors import InputError
from flowboard.domain.state import RunState
from flowboard.domain.value import Json
from flowboard.views.export.office import stamped, xml_text
from flowboard.views.export.spreadsheet import CUT, cell_text, table_of

_MAX_ROWS, _MAX_COLUMNS = 1_048_576, 16_384
_MAX_UNITS = 32_600  # Excel holds 32,767 UTF-16 units, and an emoji takes two
_EXACT = 10**15  # Excel rounds a number that has more digits
_ESCAPE = re.compile(r"_(?=x[0-9A-Fa-f]{4}_)")  # Excel would show _x0041_ as A


def as_xlsx(state: RunState) -> bytes:
    from openpyxl import Workbook
    from openpyxl.styles import Font
    from openpyxl.utils import get_column_letter

    headings, rows = table_of(state)
    if len(rows) >= _MAX_ROWS or len(headings) > _MAX_COLUMNS:
        limits = f"{_MAX_ROWS:,} rows and {_MAX_COLUMNS:,} columns"
        raise InputError(f"a sheet holds {limits}, and this run has more. Export it as CSV or JSON.")
    book = Workbook(write_only=True)
    book.properties.creator = "flowboard"
    sheet = book.create_sheet("Results")
    sheet.freeze_panes = "A2"
    for number, column in enumerate(zip(headings, *rows[:100], strict=True), 1):
        widest = max(cell_len(cell_text(value)[:60]) for value in column)
        sheet.column_dimensions[get_column_letter(number)].width = min(widest, 60) + 4
        sheet.auto_filter.ref = f"A1:{get_column_letter(number)}{len(rows) + 1}"
    header = [_cell(sheet, name or " ") for name in headings]
    for cell in header:
        cell.font = Font(name="Calibri", size=11, bold=True)
    sheet.append(header)
    for row in rows:
        sheet.append([_cell(sheet, value) for value in row])
    book.save(file := io.BytesIO())
    return stamped(file.getvalue())


def _cell(sheet: Any, value: Json) -> Any:
    from openpyxl.cell import WriteOnlyCell

    if value is None or value == "":
        return None
    if type(value) in (int, float, Decimal) and abs(value) < _EXACT:
        return value
    text = _ESCAPE.sub("_x005F_", xml_text(cell_text(value)))
    units = text.encode("utf-16-le")
    if len(units) > 2 * _MAX_UNITS:
        text = units[: 2 * _MAX_UNITS].decode("utf-16-le", "ignore") + CUT
    cell = WriteOnlyCell(sheet, text)
    cell.data_type = "s"  # openpyxl takes =A1 for a formula, and #N/A for an error
    cell.quotePrefix = True  # and so would Excel, once the cell is edited
    return cell
