import json
from datetime import date, datetime, time, timedelta

import pytest

from flowboard.config.graphs.graph_file import load_graph
from flowboard.config.parsing import workbook as reading
from flowboard.config.parsing.cell_text import cell_text
from flowboard.domain.errors import InputError
from tests.support.runs import cli, write_graph
from tests.support.workbooks import workbook

HEAD, BOLT, NUT = ["id", "name", "mass"], ["007", "螺栓", 3], ["008", "Nut", 2.5]
ITEMS = [{"id": "007", "name": "螺栓", "mass": "3"}, {"id": "008", "name": "Nut", "mass": "2.5"}]
TABLE = [HEAD, BOLT, NUT]
SUM = [HEAD, ["007", "螺栓", "=1+2"], NUT]


@pytest.fixture
def read(project):
    def read(data, source="b.xlsx", run="echo {{ item.name }} {{ item.mass }}"):
        (project / source.partition("#")[0].strip()).write_bytes(data)
        graph = write_graph(project, f"nodes:\n- id: n\n  run: {run}\n  for_each: {source}\n")
        loaded = load_graph(graph, {}, project)
        return [item.value for item in loaded.nodes[0].for_each], " ".join(loaded.row_notes)

    return read


@pytest.mark.parametrize(
    ("rows", "options"),
    [
        ([["Parts"], ["As of", date(2026, 1, 2)], [], HEAD, [], BOLT, HEAD, NUT], {"merges": ["A1:C1"]}),
        ([["Parts"], [], *([None] * 4 + [a, None, b, c] for a, b, c in TABLE)], {}),
        ([HEAD, [7, " 螺栓 ", "3"], [8, "Nut", 2.5]], {"formats": {"A2": "000", "A3": "000", "C3": "$0.00"}}),
        (TABLE, {"edit": {"<v>3</v>": "<v>3.0</v>", 'ref="A1:C3"': 'ref="A1"'}}),
        (SUM, {"edit": {"<v></v>": "<v>3</v>"}}),
        ([["id", "Part"], [None, "name", "mass"], BOLT, NUT], {"merges": ["A1:A2", "B1:C1"]}),
    ],
)
def test_a_workbook_as_people_keep_it_gives_the_items_of_a_clean_one(read, rows, options):
    data = workbook(rows, **options)
    assert read(data) == read(data, run="x") == (ITEMS, "")


@pytest.mark.parametrize(
    ("value", "number_format", "text"),
    [
        (0.1 + 0.2, "General", "0.3"),
        (1e-7, "0.00E+00", "0.0000001"),
        (1234.0, "#,##0.00", "1234"),
        (0.07, "0.00%", "7%"),
        (1, "0%", "100%"),
        (7, '0"%"', "7"),
        (12345, "000\\-0000", "001-2345"),
        (1234, '"T-"000', "T-1234"),
        (True, "", "TRUE"),
        (datetime(2026, 1, 1, 23, 59, 59, 999_000), "", "2026-01-02"),
        (datetime(2026, 1, 2, 9, 30), "", "2026-01-02 09:30"),
        (time(9, 30, 5), "", "09:30:05"),
        (timedelta(hours=36), "", "36:00"),
    ],
)
def test_a_value_has_one_spelling(value, number_format, text):
    assert cell_text(value, number_format) == text


@pytest.mark.parametrize(
    ("value", "number_format", "text"),
    [
        ("a_x000D_\nb _xD83D__xDE00_", "General", "a\nb 😀"),
        (datetime(2026, 1, 2, 9, 30), "d/m/yy", "2026-01-02 09:30"),
        (time(9, 30, 5), "h:mm", "09:30:05"),
        (1.5, "[h]:mm", "36:00"),
        (3, '0 "days"', "3"),
        (1e12, "yyyy", "1000000000000"),
        (False, "General", "FALSE"),
    ],
)
def test_a_format_says_what_a_stored_value_is(read, value, number_format, text):
    assert read(workbook([HEAD, [1, "a", value]], formats={"C2": number_format}))[0][0]["mass"] == text


def test_a_zero_beside_other_results_is_a_result(read):
    edit = {"1-1</f><v></v>": "1-1</f><v>0</v>", "1+2</f><v></v>": "1+2</f><v>3</v>"}
    items, _ = read(workbook([HEAD, [1, "a", "=1-1"], [2, "b", "=1+2"]], edit=edit))
    assert [item["mass"] for item in items] == ["0", "3"]


def test_a_date_in_a_built_in_chinese_format_is_a_date(read):
    data = workbook([HEAD, [1, "a", 46053]], formats={"C2": "0.00%"}, edit={'numFmtId="10"': 'numFmtId="31"'})
    assert read(data)[0][0]["mass"] == "2026-01-31"


def test_a_merged_value_belongs_to_each_of_its_rows(read):
    data = workbook([["name", "mass"], ["Bolt", date(2026, 1, 2)], ["Nut"]], merges=["B2:B3"])
    assert [item["mass"] for item in read(data)[0]] == ["2026-01-02"] * 2


@pytest.mark.parametrize(
    ("rows", "options", "words"),
    [
        ([HEAD, BOLT, ["9", "x", "#DIV/0!"]], {}, "row 3: C3 holds the error #DIV/0!. Correct"),
        (SUM, {}, "row 2: C2 holds a formula that was never calculated"),
        (SUM, {"edit": {"<v></v>": "<v>0</v>"}}, "row 2: C2 holds a formula"),
        ([HEAD, [1.10101199003071e17, "x", 1]], {}, "row 2: A2 holds a number of which Excel kept 15"),
        ([HEAD, BOLT, ["Small parts"], NUT], {"merges": ["A3:C3"]}, "row 3: this row is one merged cell"),
        ([["name", "mass"], ["a", 1, 2]], {"merges": ["B1:C1"]}, "row 1: a column's name is merged"),
        (TABLE, {"merges": ["A1:A30"]}, "row 1: a cell of the header is merged far"),
        ([HEAD, BOLT, BOLT], {}, "row 3: the id '007' is already on row 2"),
        ([*TABLE, ["Total", None, 5.5]], {}, "row 4: the last row looks like a total"),
    ],
)
def test_an_ambiguous_sheet_is_refused_with_its_row(read, rows, options, words):
    with pytest.raises(InputError, match=f"b.xlsx, sheet 'Data', {words}"):
        read(workbook(rows, **options))


@pytest.mark.parametrize(
    ("rows", "options", "words"),
    [
        ([[*HEAD, "x"], [*BOLT, "#N/A"]], {}, "row 2: D2 holds the error #N/A"),
        (TABLE, {"edit": {'<row r="3"': '<row r="3" hidden="1"'}}, "hidden and filtered rows are items"),
        ([*TABLE, [], ["Source: stock"]], {}, "row 5: this row looks like a note"),
    ],
)
def test_what_is_doubtful_is_said(read, rows, options, words):
    assert words in read(workbook(rows, **options))[1]


@pytest.mark.parametrize(
    ("first", "kept", "words"),
    [
        (["", "", "kg"], False, "taken for units (kg)"),
        (["单位", "-", "（万元）"], False, "taken for units"),
        (["6", "Pin", "kg"], True, ""),
        (["A", "Pin", "m"], True, "may hold units"),
        (["", "", "firkins"], True, "may hold units"),
        (["", "Pin", "unknown"], True, ""),
        (["", "m", "4"], True, ""),
    ],
)
def test_units_are_no_item_in_either_format_and_nothing_is_dropped_in_silence(read, first, kept, words):
    rows = [HEAD, first, BOLT, NUT]
    text = "\n".join(",".join(map(str, row)) for row in rows)
    for items, notes in (read(workbook(rows)), read(text.encode(), "b.csv")):
        assert items == [dict(zip(HEAD, first, strict=True))] * kept + ITEMS
        assert words in notes and bool(words) == bool(notes)


def test_a_sheet_is_never_picked_in_silence(read):
    two = workbook(sheets={"May": [HEAD, NUT], "六月 #2": TABLE, "Empty": []})
    with pytest.raises(InputError, match=r"several sheets have data: 'May', '六月 #2'\. .*b.xlsx#May"):
        read(two)
    assert read(two, "b.xlsx#may") == (ITEMS[1:], "")
    with pytest.raises(InputError, match="Did you mean 'May'"):
        read(two, "b.xlsx#Mai")
    with pytest.raises(InputError, match="YAML drops"):
        read(workbook(TABLE), "b.xlsx #May")
    mixed = workbook(sheets={"Notes": [["Read me"]], "Old": [HEAD, NUT], "New": TABLE}, hidden=["Old"])
    items, notes = read(mixed)
    assert items == ITEMS and "sheet 'New', and not 'Notes', 'Old'" in notes
    assert read(mixed, "b.xlsx#Old") == (ITEMS[1:], "")


def test_the_limits_hold(read, monkeypatch):
    with pytest.raises(InputError, match="nested more than"):
        read(workbook(TABLE, edit={"<v>3</v>": "<a>" * 300 + "</a>" * 300}))
    monkeypatch.setattr(reading, "MAX_CELLS", 8)
    with pytest.raises(InputError, match="more than 8 cells"):
        read(workbook(TABLE))


def test_a_guess_is_shown_before_the_run_and_stays_with_it(project, read):
    read(workbook([HEAD, ["", "", "kg"], BOLT]))
    words = "b.xlsx, sheet 'Data', row 2: this row is taken for units"
    assert words in cli("run", "graph.yaml", "--dry-run").stderr
    assert cli("run", "graph.yaml").stdout == "螺栓 3\n"
    (warning,) = json.loads(cli("status", "--json").stdout)["warnings"]
    assert warning["code"] == "rows_guessed" and words in warning["reason"]
