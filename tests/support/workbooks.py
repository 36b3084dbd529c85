"""Small real XLSX files."""

import io
import zipfile

from openpyxl import Workbook


def workbook(rows=(), *, merges=(), formats=None, sheets=None, hidden=(), edit=None):
    """One sheet named Data, or `sheets`. `edit` replaces text in the first sheet and the styles."""
    book = Workbook()
    book.remove(book.active)
    for name, content in (sheets or {"Data": rows}).items():
        sheet = book.create_sheet(name)
        sheet.sheet_state = "hidden" if name in hidden else "visible"
        for row in content:
            sheet.append(row)
    for area in merges:
        book.worksheets[0].merge_cells(area)
    for address, number_format in (formats or {}).items():
        book.worksheets[0][address].number_format = number_format
    unused = set(edit or ())
    book.save(saved := io.BytesIO())
    with zipfile.ZipFile(saved) as before, zipfile.ZipFile(file := io.BytesIO(), "w") as after:
        for name in before.namelist():
            text = before.read(name).decode()
            for old, new in (edit or {}).items():
                if old in text and name.endswith(("sheet1.xml", "styles.xml")):
                    text = text.replace(old, new)
                    unused.discard(old)
            after.writestr(name, text)
    assert not unused
    return file.getvalue()
