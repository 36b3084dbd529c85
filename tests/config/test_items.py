import csv
import io

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from flowboard.config.graphs.graph_file import load_graph
from flowboard.domain.errors import InputError

ROWS = [
    {"id": "007", "name": "Tea, green", "note": "两行\n文字"},
    {"id": "8", "name": 'The "best"', "note": ""},
]
CLEAN = 'id,name,note\n007,"Tea, green","两行\n文字"\n8,"The ""best""",\n'
SEMICOLONS = 'id;name;note\n007;Tea, green;"两行\n文字"\n8;"The ""best""";\n'


@pytest.fixture
def values(project):
    def values(source, files=None, run="x", **inputs):
        for name, text in (files or {}).items():
            (project / name).parent.mkdir(parents=True, exist_ok=True)
            (project / name).write_bytes(text.encode())
        graph = project / "graphs" / "g.yaml"
        graph.parent.mkdir(exist_ok=True)
        graph.write_text(f"inputs: {list(inputs)}\nnodes: [{{id: n, run: '{run}', for_each: '{source}'}}]")
        return [item.value for item in load_graph(graph, inputs, project).nodes[0].for_each]

    return values


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.rstrip(",\n"),
        SEMICOLONS,
        SEMICOLONS.replace(";", "\t"),
        "sep=;\n" + SEMICOLONS,
        "\n,,\n" + CLEAN.replace("\n8", "\n,,\n\n8") + ",,\n",
        "Price list\n" + CLEAN,
        f"```csv\n{CLEAN}```\n",
        "Price list,,\nExported 2026-01-02,,\n,,\n" + CLEAN,
        "Prices, spring, 2026\n\n" + SEMICOLONS,
        "Exported:,2026-01-02,\n,,\n" + CLEAN,
        ' id , name , note \n007 , "Tea, green" , "两行\n文字"\n8, "The ""best""",\n',
        ',id,name,note,,\n,007,"Tea, green","两行\n文字",,\n,8,"The ""best""",,,\n',
        CLEAN.replace("\n8", "\nid,name,note\n8"),
    ],
)
def test_csv_as_spreadsheets_save_it(values, text):
    assert values("rows.CSV", {"rows.CSV": text}) == ROWS


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("url\na;b\nc|d\n", [{"url": "a;b"}, {"url": "c|d"}]),
        ("url\n\na\nb\n", [{"url": "a"}, {"url": "b"}]),
        ("a,b,c\n1\n2\n3,4\n", [{"a": n, "b": b, "c": ""} for n, b in [("1", ""), ("2", ""), ("3", "4")]]),
        (",a\n0,x\n1,y\n", [{"column1": "0", "a": "x"}, {"column1": "1", "a": "y"}]),
        ("a;b\n1,5;2,5\n3,5;4,5\n", [{"a": "1,5", "b": "2,5"}, {"a": "3,5", "b": "4,5"}]),
        ("a,b\nx;y;z,1\np;q;r,2\n", [{"a": "x;y;z", "b": "1"}, {"a": "p;q;r", "b": "2"}]),
    ],
)
def test_odd_tables(values, text, expected):
    assert values("rows.csv", {"rows.csv": text}) == expected


@pytest.mark.parametrize(
    ("name", "text", "words"),
    [
        ("r.csv", "a,A \n1,2\n", "r.csv:1: 2 columns are named 'a'"),
        ("r.csv", "a,b\n1,2\n1,2,3\n4,5\n", "r.csv:3: this row has 3 cells"),
        ("r.csv", "a,b\n1,2,3\n4,5,6\n", "r.csv:2: this row has 3 cells"),
        ("r.csv", "name\nTea, green\nMilk\n", "r.csv:2: this row has 2 cells"),
        ("r.csv", 'a,b\n1,2\n3,"open\n5,6\n', "r.csv:3: .*never closes"),
        ("r.csv", "ID,b\n1,2\n1,3\n", "r.csv:3: the id '1' is already on line 2"),
        ("r.csv", "a,b\n", "no rows"),
        ("r.csv", "a,b\nx,1\ny,2\nTotal,3\n", "r.csv:4: the last row looks like a total"),
        ("r.jsonl", "[\n1,\n2\n]", "one JSON list"),
        ("r.jsonl", '{"a": 1}\n\n{"a": \n', "r.jsonl:3: this is not valid JSON"),
        ("r.json", '{"a": [1], "b": [2]}', "exactly one list"),
        ("r.xls", "PK", "Save it as one of those"),
        ("r.xlsx", "PK", "not a readable XLSX"),
    ],
)
def test_an_ambiguous_file_is_refused_with_its_cause(values, name, text, words):
    with pytest.raises(InputError, match=words):
        values(name, {name: text})


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("My links\n\nURL\na\nb\n", [{"URL": "a"}, {"URL": "b"}]),
        ("url\n\na\nb\n", [{"url": "a"}, {"url": "b"}]),
        ("Site,Example\nurl,n\na,1\n", [{"url": "a", "n": "1"}]),
        ("URL\nurl,n\na,1\n", [{"url": "a", "n": "1"}]),
    ],
)
def test_the_columns_that_a_node_uses_tell_the_header_from_a_title(values, text, expected):
    assert values("rows.csv", {"rows.csv": text}, run="echo {{ item.url }}") == expected


def test_other_kinds_of_rows(values):
    expected = [{"a": "x\u2028y"}, {"a": 2}]
    assert values("r.jsonl", {"r.jsonl": '\ufeff{"a": "x\u2028y"}\r\n\r\n{"a": 2}'}) == expected
    assert values("r.json", {"r.json": '{"total": 2, "rows": [{"a": "x\\u2028y"}, {"a": 2}]}'}) == expected
    assert values("r.txt", {"r.txt": "a, b\n\n c \n"}) == ["a, b", "c"]


def test_a_file_is_sought_in_the_project_and_then_beside_the_graph(values):
    assert values("{{ day }}.txt", {"graphs/monday.txt": "beside"}, day="monday") == ["beside"]
    assert values("monday.txt", {"monday.txt": "project"}) == ["project"]
    with pytest.raises(InputError, match=r"Did you mean 'monday\.txt'"):
        values("munday.txt")


def test_a_glob_is_sorted_and_leaves_out_what_git_ignores(values, project):
    names = "b.py a.py a.js src/c.py src/gen/d.py src/e_pb.py src/keep_pb.py .venv/x.py .git/y.py .pi/z.py"
    files = dict.fromkeys(names.split(), "") | {".gitignore": "gen/\n*_pb.py", "src/.gitignore": "!keep_*"}
    found = values("**/*.py", files)
    assert [each["path"] for each in found] == ["a.py", "b.py", "src/c.py", "src/keep_pb.py"]
    assert found[2] == {"path": "src/c.py", "name": "c.py", "stem": "c"}
    (project / "src" / "loop").symlink_to(project)
    assert [each["path"] for each in values("./*.{py,js}")] == ["a.js", "a.py", "b.py"]
    assert [each["path"] for each in values("src/**")] == ["src/c.py", "src/keep_pb.py"]
    assert [each["path"] for each in values(".*/*.py")] == [".venv/x.py"]
    for source, words in {"*.rs": "no file", "../*": "inside the project", "src": "is a folder"}.items():
        with pytest.raises(InputError, match=words):
            values(source)


CELL = st.text(st.sampled_from('ab,;\t"\n 中'), max_size=6).map(lambda text: f"x{text}x")


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(st.tuples(CELL, CELL, CELL), min_size=1, max_size=5), st.sampled_from(",;\t"), st.booleans())
def test_any_table_reads_back_as_written(values, rows, separator, titled):
    text = io.StringIO()
    csv.writer(text, delimiter=separator).writerows([*[("Title", "", "")] * titled, "abc", *rows])
    assert values("r.csv", {"r.csv": text.getvalue()}) == [dict(zip("abc", row, strict=True)) for row in rows]
