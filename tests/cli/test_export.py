import csv
import json
from html.parser import HTMLParser

import pytest

from tests.support.legacy import REPORT, write_legacy_run
from tests.support.model_server import ModelServer, call, say
from tests.support.runs import cli, write_graph

MARKUP = '"]; </pre></title><script>alert(1)</script> <img src=x onerror=y> `z` $$a$$ \x1b[31m'


def run(project, nodes, **top):
    return cli("run", write_graph(project, json.dumps({"nodes": nodes, **top}), "graph.json"), "--id", "r")


def table(project):
    assert cli("export", "-o", "out/rows.CSV").exit_code == 0
    assert (project / "out/rows.CSV").read_bytes().startswith(b"\xef\xbb\xbf")
    with (project / "out/rows.CSV").open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.attributes, self.text = set(), [], ""
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.attributes += attributes

    def handle_data(self, data):
        self.text += data


def test_no_cell_is_a_formula_and_numbers_stay_numbers(project):
    values = ["=1+1", " @SUM(A1)", "-2+3", "+cmd", "＝1", "\r=1", "a;=1", "-5", "+1.5", "中文", "x" * 40_000]
    run(project, [{"id": "n", "for_each": [{"=h": each} for each in values], "run": "echo =A1"}])
    rows = table(project)
    assert [row["'=h"] for row in rows[:-1]] == [
        *("'=1+1", "' @SUM(A1)", "'-2+3", "'+cmd", "'＝1", "'\n=1", "a;'=1", "-5", "+1.5", "中文")
    ]
    assert len(rows[-1]["'=h"]) < 32_767
    assert {row["output"] for row in rows} == {"'=A1"}


def test_an_inputs_columns_keep_their_names(project):
    command = """echo '{"topic": "new", "cost": 9, "tags": ["a"]}'"""
    items = [{"Status": "open", "topic": "old"}]
    run(project, [{"id": "n", "for_each": items, "run": command, "output_schema": {"type": "object"}}])
    (row,) = table(project)
    assert list(row.items())[:8] == [
        *(("Status", "open"), ("topic", "old"), ("run.status", "accepted"), ("output.topic", "new")),
        *(("output.cost", "9"), ("tags", '["a"]'), ("error", ""), ("cost", "0")),
    ]


def test_batches_over_the_same_items_share_rows(project):
    first = {"id": "one", "for_each": ["a", "b"], "run": "test {{ item }} = a"}
    run(project, [first, {"id": "two", "for_each": ["a", "b"], "needs": "one", "run": "true"}])
    assert [
        (row["item"], row["one.status"], row["one.error"], row["two.status"]) for row in table(project)
    ] == [
        ("a", "accepted", "", "pending"),
        ("b", "failed", "exit code 1", "pending"),
    ]


def test_an_unfinished_run_exports_its_nodes_and_a_draft(project):
    nodes = [
        {"id": "a", "run": "echo first"},
        {"id": "b", "needs": "a", "run": "echo 结果", "accept": "human"},
    ]
    assert run(project, nodes).exit_code == 3
    assert [(row["node"], row["status"]) for row in table(project)] == [("a", "accepted"), ("b", "completed")]
    data = json.loads(cli("export").stdout)
    assert (data["status"], data["nodes"]["b"]["output"], data["nodes"]["b"]["needs"]) == (
        "paused",
        "结果",
        ["a"],
    )
    draft = cli("export", "--format", "md").stdout
    assert (draft.startswith("> **DRAFT"), draft.endswith("\n\n结果\n")) == (True, True)
    cli("accept", "r", "b")
    cli("resume", "r", "--headless")
    assert cli("export", "--format", "markdown").stdout == "结果\n"


@pytest.fixture
def marked_up(project):
    output = f"**bold** {MARKUP} [a](javascript:alert(1)) ![b](https://example.org/b.png)"
    findings = [{"claim": MARKUP}]
    answer = call("submit_result", summary=MARKUP, output=output, findings=findings, gaps=[MARKUP])
    shared = {"label": MARKUP, "group": MARKUP}
    nodes = [
        {"id": "end", "for_each": [MARKUP, "b"], "run": "echo {{ item }}", **shared},
        {"id": "w", "when": {"node": "end"}, "role": "scout", "task": MARKUP, **shared},
    ]
    with ModelServer(lambda request: say(calls=[answer])) as server:
        server.configure(project)
        assert run(project, nodes, goal=MARKUP).exit_code == 0


def test_html_is_self_contained_and_text_stays_text(marked_up):
    page = Page(cli("export", "--format", "html").stdout)
    assert {"strong", "svg", "details"} <= page.tags
    assert not {"script", "img", "link", "iframe"} & page.tags
    assert not [name for name, _ in page.attributes if name == "src" or name.startswith("on")]
    assert {value for name, value in page.attributes if name == "href" and value[0] != "#"} == {
        "https://example.org/b.png"
    }
    assert "<script>alert(1)</script>" in page.text
    assert "\x1b" not in page.text


def test_mermaid_has_a_box_a_batch_and_text_stays_text(marked_up):
    _, task, batch, writer, _, edge, *_ = cli("export", "--format", "mermaid").stdout.splitlines()
    assert batch.endswith('<br>command · 2 of 2 accepted"]:::good')
    assert edge.strip() == "n0 -.-> n1"
    for line in (task, batch, writer):
        _, label, _ = line.replace("<br>", "").split('"')
        assert "#60;script#62;" in label
        assert not set(label) & set("<>`$[]\x1b")


def test_a_legacy_run_exports_its_report_unchanged(project):
    write_legacy_run(project)
    assert cli("export", "old", "--format", "markdown").stdout == REPORT
    assert "Steel frames lasted forty years." in Page(cli("export", "old", "--format", "html").stdout).text


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        (["--format", "htlm"], "Did you mean 'html'?"),
        (["-o", "out.odt"], "Add --format"),
        (["--format", "xlsx"], "Add -o r.xlsx"),
        (["-o", "out.docx"], "has a result yet"),
        (["-o", "graph.json/out.csv"], "cannot write it"),
        (["-o", "out.md"], "has a result yet"),
    ],
)
def test_a_bad_request_is_refused(project, flags, words):
    run(project, [{"id": "a", "run": "false"}])
    done = cli("export", *flags)
    assert (done.exit_code, words in done.stderr) == (2, True)


def test_an_export_replaces_an_earlier_one_but_not_the_batchs_input(project):
    (project / "rows.csv").write_text(rows := "Stock;\n\nname;count\nbolt;4\n")
    run(project, [{"id": "b", "for_each": "rows.csv", "run": "echo {{ item.name }}"}])
    done = cli("export", "-o", "rows.csv")
    assert (done.exit_code, "the rows of 'b'" in done.stderr) == (2, True)
    assert (project / "rows.csv").read_text() == rows
    assert table(project) == table(project)
