from contextlib import closing

import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from flowboard.research.reports.drafts import read_draft
from flowboard.research.reports.excerpts import block_quote
from flowboard.research.sources.index import SourceIndex
from flowboard.research.sources.passages import LONGEST, passages_of
from flowboard.research.sources.ranking import Query
from flowboard.research.sources.repeats import without_repeats
from flowboard.worker.tools.source_files import list_sources

PIECES = ["word ", "设计。", "\n", "\n\n", "- ", "| ", "```\n", ":", "long " * 100, "x" * 500, " " * 999]


def test_a_passage_knows_its_line_and_headings():
    text = "# Pumps\n## Night\nIt runs.\n\n```sh\n# no heading\n\nrun\n```\n\nDay\n---\n\nIt rests.\n"
    assert [(passage.line, passage.headings, passage.text) for passage in passages_of(text, "a.md")] == [
        (3, ("Pumps", "Night"), "It runs.\n\n```sh\n# no heading\n\nrun\n```"),
        (14, ("Pumps", "Day"), "It rests."),
    ]


def test_the_later_rows_of_a_table_keep_the_names_of_its_columns():
    text = "# Plans\n\n| Plan | Price |\n|---|---|\n" + "| One of the plans | Free for a month |\n" * 20
    first, *later = passages_of(text, "a.md")
    assert (first.headings, {passage.headings for passage in later}) == (
        ("Plans",),
        {("Plans (Plan · Price)",)},
    )


def test_a_comment_in_code_is_no_heading():
    assert [passage.text for passage in passages_of("# Closes the valve\nclose()\n", "a.py")] == [
        "# Closes the valve\nclose()"
    ]


@given(st.lists(st.sampled_from(PIECES), max_size=30).map("".join), st.sampled_from(["a.md", "a.py"]))
def test_passages_are_bounded_and_lose_nothing(text, source):
    passages = list(passages_of(text, source))
    assert "".join("".join(passage.text for passage in passages).split()) == "".join(text.split())
    for passage in passages:
        assert 0 < len(passage.text.strip()) <= LONGEST
        assert passage.text.split("\n")[0] in text.split("\n")[passage.line - 1]


def test_code_is_quoted_with_its_shape_and_without_control_codes():
    _, inner = passages_of("# " + "long " * 40 + "\n\n    if on:\n        say('\x1b[2J')\n", "a.py")
    assert "> if on:\n>     say('\ufffd[2J')" in block_quote(inner.text, "a.py", "c-0000aaaa")


def test_markdown_is_quoted_as_its_reader_sees_it():
    text = (
        "See **the** [guide](a.md) on `a[0]`:\n\n| Key | Use |\n|---|---|\n| `p` | pause |\n\n```sh\nrun\n```"
    )
    assert block_quote(text, "a.md", "c-0000aaaa").split("\n>\n") == [
        "> See the guide on `a[0]`:",
        "> - Key · Use",
        "> - `p` · pause",
        "> ```\n> run\n> ```",
        "> [c-0000aaaa]",
    ]


MARKUP = [
    "# ",
    "[1]",
    "![a](b.png)",
    "<b>",
    "[c-1234abcd]",
    "`",
    "```",
    "\n",
    "\n\n",
    "> ",
    "*",
    "a ",
    "\u2028",
    "\\",
]


@given(
    st.lists(st.sampled_from(MARKUP), max_size=14).map("".join), st.sampled_from(["a.md", "a.txt", "a.py"])
)
def test_nothing_in_a_passage_acts_as_markup_or_as_a_citation(text, source):
    quote = block_quote(f"The valve {text}", source, "c-0000aaaa")
    draft, page = read_draft(quote), MarkdownIt().render(quote)
    assert draft.references == ("c-0000aaaa",) and len(draft.citations) == 1
    assert not any(tag in page for tag in ("<img", "<a ", "<b>", "<h1"))
    assert page.endswith("</blockquote>\n") and "</code>" not in page.partition("[c-0000aaaa]")[2]


def test_a_heading_with_nothing_under_it_is_a_passage():
    text = "# Terms\n## 1. Rent is due in May.\n## 2. Pets\nNone.\n## 3. Notice is 30 days.\n"
    assert [(each.line, each.text, each.headings[-1]) for each in passages_of(text, "a.docx")] == [
        (2, "1. Rent is due in May.", "Terms"),
        (4, "None.", "2. Pets"),
        (5, "3. Notice is 30 days.", "Terms"),
    ]


@pytest.mark.parametrize(
    ("front", "found"),
    [
        ("Contents\n1 Pumps . . . . . 3\n2 Valves . . . . . 4\n3 Seals . . . . . 5", False),
        ("- 1. Pumps\n- 2. Valves\n- 3. Seals", False),
        ("Only these are covered\n- 1. Pumps\n- 2. Valves\n- 3. Seals", True),
        ("Small valves ..... 30\nLarge valves ..... 45\nSpare seals ..... 5", True),
    ],
)
def test_a_table_of_contents_is_no_search_result(project, front, found):
    (project / "a.md").write_text(f"{front}\n\n# 1 Pumps\nOne.\n# 2 Valves\nTwo.\n# 3 Seals\nThree.\n")
    with closing(SourceIndex(project)) as index:
        index.refresh(list_sources([str(project / "a.md")]), lambda *progress: None)
        texts = {hit.passage.text for hit in Query(index, "valves").hits()}
    assert texts - {front} == {"Two."} and (front in texts) == found


RULE = "Restart the server after each change to the settings of the main pump."
MORE = "Valves need 2 checks a year, which their maker carries out at no cost to the owner."
PRICES = "The small plan of the service costs {} dollars, and the large plan of it costs {} dollars."


@pytest.mark.parametrize(
    ("texts", "kept"),
    [
        ([f"{MORE}\n\n- {RULE}", RULE.replace(" to ", "\nto ")], [0]),
        ([RULE, "Other.", f"{RULE} {MORE}"], [2, 1]),
        ([f"{MORE} Do not {RULE}", RULE], [0, 1]),
        ([f"{MORE} Not supported.", "Not supported."], [0, 1]),
        ([PRICES.format(30, 60), PRICES.format(60, 30), PRICES.format(30, 60) + " Yes."], [0, 1]),
    ],
)
def test_a_passage_that_adds_nothing_is_left_out_and_one_that_may_disagree_is_not(texts, kept):
    assert without_repeats(texts, 8) == kept


@pytest.mark.parametrize(
    ("text", "source", "lines"),
    [
        ("只能装入机柜\n功率不得超过", "a.pptx", ["只能装入机柜", "功率不得超过"]),
        ("It is\nwrapped:\nBasic  10\nTeam  50", "a.pdf", ["It is wrapped:", "Basic 10", "Team 50"]),
        ("| Basic | | 10 | |", "a.xlsx", ["- Basic · – · 10"]),
    ],
)
def test_a_quoted_passage_keeps_its_rows_and_columns(text, source, lines):
    assert block_quote(text, source, "1").removesuffix(" [1]")[2:].split("\n>\n> ") == lines
